/* Sum, Mean, Max and Min over neighbouring axes, seen as the middle of [outer, length, inner]. */
#include "ops/math/reduce.h"

#include "plan/lower.h"

enum { UNIT_COLUMNS = 64 };

typedef struct {
    int64_t outer, length, inner;
} reduce_extent;

typedef struct {
    plan_ref in, out;
    reduce_extent extent;
    reduce_function function;
    float divisor;
} reduce_step;

static void reduce_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const reduce_step *s = args;
    const int64_t length = s->extent.length, inner = s->extent.inner;
    const int64_t across = int_ceil_div(inner, UNIT_COLUMNS);
    for (int64_t unit = first; unit < end; unit++) {
        int64_t outer = unit / across, column = unit % across * UNIT_COLUMNS;
        frame->kernels->reduce(
            &(reduce_block){s->function, length, inner, int_min(UNIT_COLUMNS, inner - column),
                            (const float *)frame->memory[s->in] + outer * length * inner + column,
                            (float *)frame->memory[s->out] + outer * inner + column, s->divisor});
    }
}

/* False if a kept axis lies between reduced ones. */
static bool find_extent(const ir_op *op, reduce_extent *out) {
    const tensor_shape *shape = &op->in[0]->type.shape;
    const tensor *axes = op->in[1]->type.value;
    unsigned mask = 0;
    tufa_status *error = axes ? reduce_axes_mask(axes, shape->rank, &mask) : NULL;
    bool adjacent = axes && !error;
    tufa_status_free(error);
    *out = (reduce_extent){1, 1, 1};
    for (int i = 0; i < shape->rank; i++) {
        bool reduced = mask >> i & 1;
        adjacent &= !reduced || shape->dims[i] == 1 || out->inner == 1;
        *(reduced ? &out->length : out->length > 1 ? &out->inner : &out->outer) *= shape->dims[i];
    }
    return adjacent;
}

bool takes_reduce(const ir_op *op) {
    reduce_extent extent;
    return find_extent(op, &extent) && extent.length > 1;
}

tufa_status *lower_reduce(planner *p, const ir_op *op, plan_chain chain) {
    (void)chain;
    reduce_step *s;
    TRY_NEW(s, p->arena, 1);
    find_extent(op, &s->extent);
    s->function = op->def == &op_max ? REDUCE_MAX : op->def == &op_min ? REDUCE_MIN : REDUCE_SUM;
    s->divisor = op->def == &op_mean ? (float)s->extent.length : 1;
    TRY(plan_read(p, op->in[0], &s->in));
    TRY(plan_write(p, op->out, &s->out));
    int64_t units = s->extent.outer * int_ceil_div(s->extent.inner, UNIT_COLUMNS);
    return plan_add_step(p, (plan_step){op, "reduce", s, reduce_work, units,
                                        .cycles = (double)shape_count(&op->in[0]->type.shape) / 4 +
                                                  60 * (double)units});
}
