/* Sum, Mean, Max and Min. A step reduces the middle of [outer, length, inner], and an op takes one
 * for each run of neighbouring axes. How it is staged depends only on its shape. */
#include "ops/math/reduce.h"

#include "plan/lower.h"

enum {
    UNIT_COLUMNS = 64,
    UNIT_ELEMENTS = 2048, /* of rows that are runs */
    FEW_UNITS = 8,
    LARGE = 1 << 15, /* elements that repay a further step */
};

typedef struct {
    plan_ref in, out;
    reduce_extent extent;
    reduce_function function;
    float divisor;
    int64_t width, across; /* results in a unit, and units in a row of results */
} reduce_step;

static void reduce_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const reduce_step *s = args;
    const int64_t length = s->extent.length, inner = s->extent.inner;
    for (int64_t unit = first; unit < end; unit++) {
        int64_t outer = unit / s->across, column = unit % s->across * s->width;
        int64_t left = (inner == 1 ? s->extent.outer : inner) - column;
        const float *in = frame->memory[s->in];
        frame->kernels->reduce(
            &(reduce_block){s->function, length, inner, int_min(s->width, left),
                            in + (inner == 1 ? column * length : outer * length * inner + column),
                            (float *)frame->memory[s->out] + outer * inner + column, s->divisor});
    }
}

/* Reduces *values, and points that at the result. The last stage writes the op's own. */
static tufa_status *add_stage(planner *p, const ir_op *op, reduce_extent e, plan_ref *values) {
    const int64_t results = shape_count(&op->out->type.shape);
    const bool is_last = e.outer * e.inner == results;
    reduce_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (reduce_step){.in = *values, .extent = e, .divisor = 1};
    s->function = op->def == &op_max ? REDUCE_MAX : op->def == &op_min ? REDUCE_MIN : REDUCE_SUM;
    const int64_t terms = shape_count(&op->in[0]->type.shape) / results;
    if (is_last && op->def == &op_mean) s->divisor = (float)terms;
    s->width = e.inner == 1 ? int_ceil_div(UNIT_ELEMENTS, e.length) : UNIT_COLUMNS;
    s->across = int_ceil_div(e.inner == 1 ? e.outer : e.inner, s->width);
    TRY(is_last ? plan_write(p, op->out, &s->out)
                : plan_temporary(p, e.outer * e.inner * (int64_t)sizeof(float), &s->out));
    *values = s->out;
    const int64_t units = s->across * (e.inner == 1 ? 1 : e.outer);
    const double cycles = (double)e.outer * ((double)e.length * (double)e.inner / 4 + 10);
    return plan_add_step(
        p, (plan_step){op, "reduce", s, reduce_work, units, .cycles = cycles + 60 * (double)units});
}

static int64_t largest_divisor(int64_t n, int64_t most) {
    while (n % most) most--;
    return most;
}

/* A long reduction with few results goes by way of partial ones: parts of its length for threads to
 * share, and several narrow rows side by side to fill the vectors. */
static tufa_status *add_stages(planner *p, const ir_op *op, reduce_extent e, plan_ref *values) {
    if (e.length * e.inner >= LARGE && e.length >= 16 * UNIT_COLUMNS) {
        bool few = e.outer * int_ceil_div(e.inner, UNIT_COLUMNS) < FEW_UNITS;
        int64_t abreast = e.inner > 1 ? largest_divisor(e.length, int_max(32 / e.inner, 1)) : 1;
        int64_t parts = few ? largest_divisor(e.length / abreast, FEW_UNITS) : 1;
        reduce_extent first = {e.outer * parts, e.length / parts / abreast, e.inner * abreast};
        if (parts * abreast > 1) {
            TRY(add_stage(p, op, first, values));
            e.length = parts * abreast;
        }
    }
    return add_stage(p, op, e, values);
}

bool takes_reduce(const ir_op *op) {
    return op->in[1]->type.value &&
           shape_count(&op->out->type.shape) < shape_count(&op->in[0]->type.shape);
}

tufa_status *lower_reduce(planner *p, const ir_op *op, plan_chain chain) {
    (void)chain;
    tensor_shape shape = op->in[0]->type.shape;
    unsigned axes;
    plan_ref values;
    TRY(reduce_axes_mask(op->in[1]->type.value, shape.rank, &axes));
    TRY(plan_read(p, op->in[0], &values));
    for (reduce_extent e; (e = reduce_first_run(&shape, axes)).length > 1;)
        TRY(add_stages(p, op, e, &values));
    return NULL;
}
