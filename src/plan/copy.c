/* Copies between strided views, shared between threads along the longest outer axis. */
#include "plan/planner.h"
#include "tensor/walk.h"

typedef struct {
    plan_ref from, to;
    tensor_shape shape; /* with axes merged */
    int64_t element_size, from_strides[LIMIT_RANK], to_strides[LIMIT_RANK];
    int axis; /* a unit is one index along it */
} copy_step;

static void copy_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const copy_step *s = args;
    tensor_shape part = s->shape;
    part.dims[s->axis] = end - first;
    const int64_t start = first * s->element_size;
    walk_copy(&part, (size_t)s->element_size,
              (char *)frame->memory[s->to] + start * s->to_strides[s->axis], s->to_strides,
              (const char *)frame->memory[s->from] + start * s->from_strides[s->axis],
              s->from_strides);
}

static void run_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const copy_step *s = args;
    const int64_t start = first * s->element_size;
    memmove((char *)frame->memory[s->to] + start, (const char *)frame->memory[s->from] + start,
            (size_t)((end - first) * s->element_size));
}

tufa_status *plan_copy(planner *p, const ir_op *op, const ir_type *box, plan_view from,
                       plan_view to) {
    if (!shape_count(&box->shape)) return NULL;
    tensor_walk w = walk_over(&box->shape);
    walk_add(&w, from.strides);
    walk_add(&w, to.strides);
    walk_simplify(&w);
    copy_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (copy_step){from.ref, to.ref, w.shape, .element_size = (int64_t)dtype_size(box->dtype)};
    memcpy(s->from_strides, w.strides[0], sizeof s->from_strides);
    memcpy(s->to_strides, w.strides[1], sizeof s->to_strides);
    const int last = w.shape.rank - 1;
    for (int axis = 1; axis < last; axis++)
        if (w.shape.dims[axis] > w.shape.dims[s->axis]) s->axis = axis;
    const bool has_runs = s->from_strides[last] == 1 && s->to_strides[last] == 1;
    const double cycles_each = has_runs ? (double)s->element_size / 8 : 2;
    return plan_add_step(p, (plan_step){op, "copy", s, has_runs && !last ? run_work : copy_work,
                                        w.shape.dims[s->axis],
                                        .cycles = (double)shape_count(&box->shape) * cycles_each});
}
