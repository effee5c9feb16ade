/* Quantized pools, means and sums. A unit is a block of the channels of one output row. */
#include "ops/lite/pool.h"

#include "ops/lite/reduce.h"
#include "plan/lite/lite.h"

enum {
    BLOCK_CHANNELS = 256,
    VECTOR_CHANNELS = 32, /* fewer take as long, unless one is summed along the lanes */
};

typedef struct {
    int_pool_row row; /* but for its place */
    lite_input input;
    plan_ref out;
} pool_step;

static void pool_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const pool_step *s = args;
    int_pool_row r = s->row;
    const int64_t blocks = int_ceil_div(r.channels, BLOCK_CHANNELS);
    const int64_t row_size = r.x.output * r.channels * int_type_size(r.encoding.type);
    for (int64_t unit = first; unit < end; unit++) {
        const int64_t line = unit / blocks, image = line / r.y.output;
        r.image = lite_input_from(&s->input, frame, image * r.y.input * r.x.input * r.channels);
        r.row = line % r.y.output;
        r.first_channel = unit % blocks * BLOCK_CHANNELS;
        r.end_channel = int_min(r.first_channel + BLOCK_CHANNELS, r.channels);
        r.out = (char *)frame->memory[s->out] + line * row_size;
        frame->kernels->integer->pool(&r);
    }
}

/* For so many channels of one output row. */
static double row_cycles(const int_pool_row *r, int64_t channels) {
    if (r->function != POOL_SCALED_SUM || channels > 1)
        channels = int_max(channels, VECTOR_CHANNELS);
    return (double)r->x.output * (double)channels * (1 + plan_taps_inside(&r->y, &r->x) / 8);
}

static double largest_sum(const ir_op *op, const int_pool_row *r) {
    return plan_taps_inside(&r->y, &r->x) * (op->out->type.dtype == TUFA_I16 ? 1 << 15 : 1 << 8);
}

static tufa_status *add_step(planner *p, const ir_op *op, const int_pool_row *r,
                             int64_t zero_point) {
    const int64_t results = shape_count(&op->out->type.shape);
    pool_step *s;
    TRY_NEW(s, p->arena, 1);
    s->row = *r;
    TRY(lite_plan_input(p, op->in[0], zero_point, &s->input));
    TRY(plan_write(p, op->out, &s->out));
    const int64_t lines = results / r->channels / r->x.output;
    return plan_add_step(p, (plan_step){op, "int pool", s, pool_work,
                                        lines * int_ceil_div(r->channels, BLOCK_CHANNELS),
                                        .cycles = (double)lines * row_cycles(r, r->channels)});
}

tufa_status *lower_lite_pool(planner *p, const ir_op *op) {
    const lite_pool_attrs *a = op->attrs;
    window_geometry g;
    TRY(window_resolve(&a->window, &op->in[0]->type.shape, NULL, &g));
    int_pool_row r = {a->function == LITE_POOL_MAX ? POOL_MAX : POOL_AVERAGE,
                      .channels = g.channels,
                      .encoding = lite_encoding(op->out->type.dtype, a->output, a->activation)};
    r.encoding.zero_point = 0; /* the numbers keep theirs */
    plan_window_axes(&g, &r.y, &r.x);
    if (r.function == POOL_AVERAGE && largest_sum(op, &r) >= 0x1p23) return lower_reference(p, op);
    if (!plan_window_stays_near(&g) ||
        row_cycles(&r, int_min(r.channels, BLOCK_CHANNELS)) > PLAN_CYCLES_PER_LOOK)
        return lower_reference(p, op);
    return add_step(p, op, &r, 0);
}

/* Neighbouring axes are one window, over an image of one row. */
tufa_status *lower_lite_reduce(planner *p, const ir_op *op) {
    const lite_reduce_attrs *a = op->attrs;
    const tensor_shape *shape = &op->in[0]->type.shape;
    const tensor *axes = op->in[1]->type.value;
    unsigned mask = 0;
    if (axes) TRY(lite_reduce_axes(axes, shape->rank, &mask));
    if (!mask || a->function == LITE_PRODUCT) return lower_reference(p, op);
    const int first = __builtin_ctz(mask), end = first + __builtin_popcount(mask);
    const int64_t length = shape_product(shape, first, end);
    const fixed_multiplier m = lite_reduce_multiplier(a, length);
    const int_pool_row r = {POOL_SCALED_SUM,
                            .y = {1, 1, 1, 1, 1, 0},
                            .x = {length, 1, length, 1, 1, 0},
                            .channels = shape_product(shape, end, shape->rank),
                            .multiplier = lite_multiplier(m),
                            .encoding =
                                lite_encoding(op->out->type.dtype, a->output, LITE_NO_ACTIVATION)};
    const double largest = largest_sum(op, &r);
    if (mask >> end || largest > INT32_MAX || !lite_multiplier_fits(m, largest))
        return lower_reference(p, op);
    return add_step(p, op, &r, a->input.zero_point);
}
