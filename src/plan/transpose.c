/* Transpose, shared between threads along its longest outer axis. */
#include "ops/array/transpose.h"

#include "plan/lower.h"
#include "tensor/walk.h"

typedef struct {
    plan_ref in, out;
    tensor_shape shape; /* of the output, with axes merged */
    int64_t in_strides[LIMIT_RANK], out_strides[LIMIT_RANK];
    int axis; /* a unit is one index along it */
} transpose_step;

static void transpose_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const transpose_step *s = args;
    tensor_shape part = s->shape;
    part.dims[s->axis] = end - first;
    walk_copy(&part, sizeof(float),
              (float *)frame->memory[s->out] + first * s->out_strides[s->axis], s->out_strides,
              (const float *)frame->memory[s->in] + first * s->in_strides[s->axis], s->in_strides);
}

tufa_status *plan_transpose(planner *p, const ir_op *op, const tensor_shape *shape,
                            const int64_t *strides, plan_ref in, plan_ref out) {
    tensor_walk w = walk_over(shape);
    walk_add(&w, strides);
    walk_simplify(&w);
    transpose_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (transpose_step){.in = in, .out = out, .shape = w.shape};
    memcpy(s->in_strides, w.strides[0], sizeof s->in_strides);
    shape_strides(&s->shape, s->out_strides);
    for (int axis = 1; axis < w.shape.rank - 1; axis++)
        if (w.shape.dims[axis] > w.shape.dims[s->axis]) s->axis = axis;
    double cycles_each = s->in_strides[w.shape.rank - 1] == 1 ? 0.5 : 2;
    return plan_add_step(p, op, transpose_work, s, w.shape.dims[s->axis],
                         (double)shape_count(shape) * cycles_each);
}

bool takes_transpose(const ir_op *op) { return op->in[1]->type.value; }

tufa_status *lower_transpose(planner *p, const ir_op *op, plan_chain chain) {
    (void)chain;
    int64_t permuted[LIMIT_RANK];
    transpose_strides(&op->in[0]->type.shape, op->in[1]->type.value, permuted);
    plan_ref in, out;
    TRY(plan_read(p, op->in[0], &in));
    TRY(plan_write(p, op->out, &out));
    return plan_transpose(p, op, &op->out->type.shape, permuted, in, out);
}
