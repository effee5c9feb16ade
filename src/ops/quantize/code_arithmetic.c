/* Products and sums of eight-bit codes, which give 32-bit codes. */
#include <math.h>

#include "ops/linalg/mat_mul.h"
#include "ops/nn/window.h"
#include "ops/quantize/codes.h"
#include "tensor/walk.h"

enum { X, Y, MIN_X, MAX_X, MIN_Y, MAX_Y };

#define OPERANDS \
    CODE_BYTES("x"), CODE_BYTES("y"), CODE_RANGE("min_x", "max_x"), CODE_RANGE("min_y", "max_y")
#define RESULTS(codes, min, max) OP_ARGS(CODE_SUMS(codes), CODE_RANGE(min, max))

static tufa_status *center_shape(const op_types *t) {
    for (int side = X; side <= Y; side++) t->out[side].shape = t->in[side].shape;
    return NULL;
}

static tufa_status *center_eval(op_call *call) {
    float step = 1;
    for (int side = X; side <= Y; side++) {
        code_range r = code_range_at(call, side, MIN_X + 2 * side);
        const uint8_t *codes = call->in[side].data;
        double zero = code_nearest(r, 0), *steps = call->out[side].data;
        for (int64_t i = 0; i < call->in[side].count; i++) steps[i] = codes[i] - zero;
        step *= (r.max - r.min) / UINT8_MAX;
    }
    code_range_output(call, step * (float)INT32_MIN, step * (float)INT32_MAX);
    return NULL;
}

/* Each factor as steps from zero, in doubles so that sums of products are exact; and the range of
 * such sums. */
const op_def op_center_codes = {
    .name = "_CenterCodes",
    .inputs = OP_ARGS(OPERANDS),
    .outputs = OP_ARGS(ARG("x", DTYPE(F64)), ARG("y", DTYPE(F64)), CODE_RANGE("min", "max")),
    .traits = OP_ANY_RANK,
    .shape = center_shape,
    .eval = center_eval,
};

static tufa_status *narrow_eval(op_call *call) {
    const double *sums = call->in[0].data;
    uint32_t *codes = call->out[0].data;
    for (int64_t i = 0; i < call->in[0].count; i++) codes[i] = (uint32_t)code_integer(sums[i]);
    return NULL;
}

const op_def op_narrow_to_codes = {
    .name = "_NarrowToCodes",
    .inputs = OP_ARGS(ARG("sums", DTYPE(F64))),
    .outputs = OP_ARGS(CODE_SUMS("codes")),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = narrow_eval,
};

/* The row is the op that multiplies, which takes the same attributes. */
static void product_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_op *centered = ir_build(b, &op_center_codes, NULL, op->in, op->in_count);
    ir_value *sums = IR_BUILD(b, op->def->row, op->def->attrs.count ? op->attrs : NULL,
                              ir_result(centered, X), ir_result(centered, Y));
    results[0] = IR_BUILD(b, &op_narrow_to_codes, NULL, sums);
    results[1] = ir_result(centered, 2), results[2] = ir_result(centered, 3);
}

#define MULTIPLIES(multiply) \
    .inputs = OP_ARGS(OPERANDS), .row = &(multiply), .expand = product_expand

const op_def op_quantized_conv2d = {
    .name = "QuantizedConv2D",
    .outputs = RESULTS("output", "min_output", "max_output"),
    .attrs =
        OP_ATTRS(window_attrs, WINDOW_PLAIN, OP_ATTR(window_attrs, dilations, OP_INTS(1, 1, 1, 1))),
    MULTIPLIES(op_conv2d),
};

const op_def op_quantized_mat_mul = {
    .name = "QuantizedMatMul",
    .outputs = RESULTS("out", "min_out", "max_out"),
    .attrs = OP_ATTRS(mat_mul_attrs, OP_ATTR(mat_mul_attrs, transpose_a, false),
                      OP_ATTR(mat_mul_attrs, transpose_b, false)),
    MULTIPLIES(op_mat_mul),
};

const op_def op_quantized_mul = {
    .name = "QuantizedMul",
    .outputs = RESULTS("z", "min_z", "max_z"),
    MULTIPLIES(op_mul),
};

/* For each operand, what each of its codes adds to the result's. */
typedef uint32_t addend_tables[2][UINT8_MAX + 1];

static void add_by_tables(const op_call *call, addend_tables tables) {
    const uint8_t *x = call->in[X].data, *y = call->in[Y].data;
    uint32_t *sums = call->out[0].data;
    tensor_walk w = walk_over(&call->out[0].shape);
    for (int side = X; side <= Y; side++) walk_add_broadcast(&w, &call->in[side].shape);
    WALK_EACH(&w)
        for (int64_t i = 0; i < w.length; i++)
            sums[w.first + i] =
                tables[X][x[w.at[X] + i * w.step[X]]] + tables[Y][y[w.at[Y] + i * w.step[Y]]];
}

/* Sets the result's range to `headroom` times the largest magnitude in the operands'. */
static code_range choose_sum_range(const op_call *call, float headroom) {
    float largest = 0;
    for (int i = MIN_X; i <= MAX_Y; i++)
        largest = fmaxf(largest, fabsf((float)tensor_real(&call->in[i], 0)));
    code_range_output(call, -largest * headroom, largest * headroom);
    return code_range_of(TUFA_QI32, -largest * headroom, largest * headroom);
}

static tufa_status *add_shape(const op_types *t) {
    return shape_broadcast(&t->in[X].shape, &t->in[Y].shape, &t->out[0].shape);
}

/* One operand that is a single number is converted exactly; others go by whole steps. */
static tufa_status *add_eval(op_call *call) {
    code_range to = choose_sum_range(call, 1 << 14);
    int single = call->in[X].count == 1 ? X : call->in[Y].count == 1 ? Y : -1;
    addend_tables tables;
    for (int side = X; side <= Y; side++) {
        code_range from = code_range_at(call, side, MIN_X + 2 * side);
        double first = code_nearest(to, code_value(from, 0));
        double step = code_nearest(to, code_value(from, 1)) - first;
        for (int code = 0; code <= UINT8_MAX; code++) {
            double addend =
                side == single ? code_nearest(to, code_value(from, code)) : first + code * step;
            tables[side][code] = (uint32_t)(int32_t)code_clamp(to, addend);
        }
    }
    add_by_tables(call, tables);
    return NULL;
}

const op_def op_quantized_add = {
    .name = "QuantizedAdd",
    .inputs = OP_ARGS(OPERANDS),
    .outputs = RESULTS("z", "min_z", "max_z"),
    .traits = OP_SYMBOLIC,
    .shape = add_shape,
    .eval = add_eval,
};

static tufa_status *bias_add_shape(const op_types *t) {
    REQUIRE(t->in[X].shape.rank >= 2, "the input must have at least two axes");
    t->out[0].shape = t->in[X].shape;
    return op_expect_shape(t, Y, &SHAPE(shape_last(&t->in[X].shape)));
}

static tufa_status *bias_add_eval(op_call *call) {
    code_range to = choose_sum_range(call, 1 << 17);
    uint32_t zero = (uint32_t)(int32_t)code_clamp(to, code_nearest(to, 0));
    addend_tables tables;
    for (int side = X; side <= Y; side++) {
        code_range from = code_range_at(call, side, MIN_X + 2 * side);
        for (int code = 0; code <= UINT8_MAX; code++)
            tables[side][code] = (uint32_t)code_convert(from, to, code) + (side == Y ? zero : 0);
    }
    add_by_tables(call, tables);
    return NULL;
}

const op_def op_quantized_bias_add = {
    .name = "QuantizedBiasAdd",
    .inputs = OP_ARGS(OPERANDS),
    .outputs = RESULTS("output", "min_out", "max_out"),
    .traits = OP_SYMBOLIC,
    .shape = bias_add_shape,
    .eval = bias_add_eval,
};
