/* Elementwise ops on quantized numbers. A unit is a run of elements. */
#include "ops/lite/binary.h"
#include "ops/lite/quantize.h"
#include "ops/ops.h"
#include "plan/lite/lite.h"

enum { UNIT = 512 };

typedef struct {
    int64_t count;
    lite_input x, y;
    plan_ref out;
    union {
        int_binary binary;
        int_quantizer quantizer;
        float scale;
    };
} map_step;

static int64_t element_at(const map_step *s, int64_t unit) {
    return int_min(unit * UNIT, s->count);
}

static tufa_status *add_step(planner *p, const ir_op *op, map_step *s, const char *kernel,
                             step_work *work, double cycles_each) {
    s->count = shape_count(&op->out->type.shape);
    TRY(plan_write(p, op->out, &s->out));
    return plan_add_step(p, (plan_step){op, kernel, s, work, int_ceil_div(s->count, UNIT),
                                        .cycles = (double)s->count * cycles_each});
}

static void binary_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const map_step *s = args;
    int_binary b = s->binary;
    b.x.array = lite_input_array(&s->x, frame), b.y.array = lite_input_array(&s->y, frame);
    b.out = frame->memory[s->out];
    frame->kernels->integer->binary(&b, element_at(s, first), element_at(s, end));
}

/* False unless the axes along which the operand repeats are neighbours. */
static bool describe_broadcast(const tensor_shape *whole, const tensor_shape *shape,
                               int_operand *out) {
    int64_t strides[LIMIT_RANK];
    shape_broadcast_strides(shape, whole->rank, strides);
    *out = (int_operand){.inner = 1, .repeats = 1};
    int axis = whole->rank - 1;
    for (; axis >= 0 && (strides[axis] || whole->dims[axis] == 1); axis--)
        out->inner *= whole->dims[axis];
    for (; axis >= 0 && (!strides[axis] || whole->dims[axis] == 1); axis--)
        out->repeats *= whole->dims[axis];
    return shape_count(shape) * out->repeats == shape_count(whole);
}

tufa_status *lower_lite_binary(planner *p, const ir_op *op) {
    static const int_binary_function functions[] = {
        [LITE_ADD] = BINARY_ADD,
        [LITE_SUB] = BINARY_SUB,
        [LITE_SQUARED_DIFFERENCE] = BINARY_SQUARED_DIFFERENCE,
        [LITE_MUL] = BINARY_MUL,
        [LITE_PRELU] = BINARY_PRELU,
    };
    const double largest = 0x1p30; /* of any number that takes a multiplier */
    const lite_binary_attrs *a = op->attrs;
    const ir_type *type = &op->out->type;
    const lite_multipliers m = lite_binary_multipliers(a, type->dtype);
    int_binary b = {functions[a->function],
                    .gain_bits = m.gain ? __builtin_ctz((unsigned)m.gain) : 0,
                    .for_x = lite_multiplier(m.x),
                    .for_y = lite_multiplier(m.y),
                    .for_result = lite_multiplier(m.output),
                    .encoding = lite_encoding(type->dtype, a->output, a->activation)};
    /* Shifts to the left could make a sum of any size. */
    const bool may_wrap = a->by_shifts && (m.x.shift > 0 || m.y.shift > 0);
    if (a->function == LITE_DIV || may_wrap || !lite_multiplier_fits(m.x, largest) ||
        !lite_multiplier_fits(m.y, largest) || !lite_multiplier_fits(m.output, largest) ||
        !describe_broadcast(&type->shape, &op->in[0]->type.shape, &b.x) ||
        !describe_broadcast(&type->shape, &op->in[1]->type.shape, &b.y))
        return lower_reference(p, op);
    map_step *s;
    TRY_NEW(s, p->arena, 1);
    s->binary = b;
    TRY(lite_plan_input(p, op->in[0], a->x.zero_point, &s->x));
    TRY(lite_plan_input(p, op->in[1], a->y.zero_point, &s->y));
    return add_step(p, op, s, "int binary", binary_work, 1.5);
}

static void table_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const map_step *s = args;
    const int64_t at = element_at(s, first);
    frame->kernels->integer->look_up(
        frame->memory[s->y.ref], (const uint8_t *)frame->memory[s->x.ref] + at,
        (uint8_t *)frame->memory[s->out] + at, element_at(s, end) - at);
}

tufa_status *lower_lite_table(planner *p, const ir_op *op) {
    map_step *s;
    TRY_NEW(s, p->arena, 1);
    TRY(plan_read(p, op->in[0], &s->x.ref));
    TRY(plan_read(p, op->in[1], &s->y.ref));
    return add_step(p, op, s, "int table", table_work, 0.4);
}

static void quantize_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const map_step *s = args;
    frame->kernels->integer->quantize(&s->quantizer, frame->memory[s->x.ref], frame->memory[s->out],
                                      element_at(s, first), element_at(s, end));
}

static void dequantize_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const map_step *s = args;
    const int_array in = lite_input_array(&s->x, frame);
    frame->kernels->integer->dequantize(&in, s->scale, frame->memory[s->out], element_at(s, first),
                                        element_at(s, end));
}

tufa_status *lower_lite_conversion(planner *p, const ir_op *op) {
    const lite_quantize_attrs *a = op->attrs;
    const bool quantizes = op->def == &op_lite_quantize;
    const tufa_dtype dtype = quantizes ? a->dtype : op->in[0]->type.dtype;
    const int64_t zero_point = a->zero_points.items[0];
    if (a->scales.count > 1 || lite_clamp(zero_point, lite_dtype_range(dtype)) != zero_point)
        return lower_reference(p, op);
    map_step *s;
    TRY_NEW(s, p->arena, 1);
    if (quantizes) {
        s->quantizer =
            (int_quantizer){true, a->scales.items[0], 0,
                            lite_encoding(dtype, (lite_quant){1, zero_point}, LITE_NO_ACTIVATION)};
        TRY(plan_read(p, op->in[0], &s->x.ref));
        return add_step(p, op, s, "quantize", quantize_work, 0.7);
    }
    s->scale = a->scales.items[0];
    TRY(lite_plan_input(p, op->in[0], zero_point, &s->x));
    return add_step(p, op, s, "dequantize", dequantize_work, 0.4);
}
