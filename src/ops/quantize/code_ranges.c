/* Ops that move codes into another range. */
#include <math.h>

#include "ops/quantize/codes.h"

enum { CODES, MIN, MAX, NEW_MIN, NEW_MAX };

#define SUMS CODE_SUMS("input"), CODE_RANGE("input_min", "input_max")
#define NEW_RANGE CODE_RANGE("requested_output_min", "requested_output_max")
#define OUTPUT_RANGE CODE_RANGE("output_min", "output_max")
#define RESULTS OP_ARGS(CODE_BYTES("output"), OUTPUT_RANGE)

static tufa_status *used_range_eval(op_call *call) {
    const int32_t *codes = call->in[CODES].data;
    int64_t lowest = INT32_MAX, highest = INT32_MIN;
    for (int64_t i = 0; i < call->in[CODES].count; i++)
        lowest = int_min(lowest, codes[i]), highest = int_max(highest, codes[i]);
    code_range r = code_range_at(call, CODES, MIN);
    code_range_output(call, fminf(0, code_value(r, (double)lowest)),
                      code_value(r, (double)highest));
    return NULL;
}

const op_def op_requantization_range = {
    .name = "RequantizationRange",
    .inputs = OP_ARGS(SUMS),
    .outputs = OP_ARGS(OUTPUT_RANGE),
    .eval = used_range_eval,
};

/* In fixed point, with arithmetic that wraps. */
static tufa_status *requantize_eval(op_call *call) {
    enum { FRACTION_BITS = 16, ONE = 1 << FRACTION_BITS };
    code_range from = code_range_at(call, CODES, MIN), to = code_range_at(call, CODES, NEW_MIN);
    REQUIRE(to.min <= 0 && to.min <= to.max,
            "requested_output_min must be at most 0, and at most requested_output_max");
    uint64_t scale = 0, offset = ONE / 2;
    float width = to.max - to.min, middle = (from.min + from.max) / 2;
    if (width != 0) {
        scale = (uint64_t)code_integer(255.0 * ONE * (from.max - from.min) / width);
        offset += (uint64_t)code_integer(middle * (float)(255.0 / width) * ONE);
        offset -= (uint64_t)code_integer(round(ONE * (to.min * 255.0) / width));
    }
    const int32_t *x = call->in[CODES].data;
    uint8_t *y = call->out[CODES].data;
    for (int64_t i = 0; i < call->in[CODES].count; i++) {
        int64_t scaled = (int64_t)((uint64_t)x[i] * scale) >> 32;
        y[i] = (uint8_t)int_clamp((int64_t)((uint64_t)scaled + offset) >> FRACTION_BITS, 0, 255);
    }
    code_range_output(call, to.min, to.max);
    return NULL;
}

const op_def op_requantize = {
    .name = "Requantize",
    .inputs = OP_ARGS(SUMS, NEW_RANGE),
    .outputs = RESULTS,
    .traits = OP_ANY_RANK,
    .shape = code_same_shape,
    .eval = requantize_eval,
};

static void shrink_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_op *used = ir_build(b, &op_requantization_range, NULL, op->in, op->in_count);
    ir_value *in[] = {op->in[CODES], op->in[MIN], op->in[MAX], ir_result(used, 0),
                      ir_result(used, 1)};
    ir_op *shrunk = ir_build(b, &op_requantize, NULL, in, COUNT_OF(in));
    for (int i = 0; i < op->out_count; i++) results[i] = ir_result(shrunk, i);
}

const op_def op_quantize_down_and_shrink_range = {
    .name = "QuantizeDownAndShrinkRange",
    .inputs = OP_ARGS(SUMS),
    .outputs = RESULTS,
    .expand = shrink_expand,
};

static tufa_status *convert_eval(op_call *call) {
    code_range from = code_range_at(call, CODES, MIN), to = code_range_at(call, CODES, NEW_MIN);
    uint8_t table[UINT8_MAX + 1], *y = call->out[0].data;
    const uint8_t *x = call->in[CODES].data;
    bool is_same = from.min == to.min && from.max == to.max;
    for (int code = 0; code <= UINT8_MAX; code++)
        table[code] = (uint8_t)(is_same ? code : code_convert(from, to, code));
    for (int64_t i = 0; i < call->in[CODES].count; i++) y[i] = table[x[i]];
    return NULL;
}

const op_def op_convert_codes = {
    .name = "_ConvertCodes",
    .inputs = OP_ARGS(CODE_BYTES("input"), CODE_RANGE("input_min", "input_max"), NEW_RANGE),
    .outputs = OP_ARGS(CODE_BYTES("output")),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = convert_eval,
};

typedef struct {
    int64_t N;
} quantized_concat_attrs;

/* The parts are first moved into a range that holds zero and all of theirs. */
static void concat_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    int count = (op->in_count - 1) / 3;
    ir_value *const *codes = op->in + 1, *const *mins = codes + count, *const *maxes = mins + count;
    ir_value **parts = ir_alloc(b, count + 1, sizeof(ir_value *));
    if (!parts) return;
    ir_value *min = ir_scalar(b, TUFA_F32, 0), *max = ir_scalar(b, TUFA_F32, -INFINITY);
    for (int i = 0; i < count; i++) {
        min = IR_BUILD(b, &op_minimum, NULL, min, mins[i]);
        max = IR_BUILD(b, &op_maximum, NULL, max, maxes[i]);
    }
    for (int i = 0; i < count; i++)
        parts[i] = IR_BUILD(b, &op_convert_codes, NULL, codes[i], mins[i], maxes[i], min, max);
    parts[count] = op->in[0];
    results[CODES] = ir_result(ir_build(b, &op_concat, NULL, parts, count + 1), 0);
    results[MIN] = min, results[MAX] = max;
}

#define PARTS(name, dtypes) ARG(name, dtypes, ARG_LIST, ARG_LENGTH(quantized_concat_attrs, N))

const op_def op_quantized_concat = {
    .name = "QuantizedConcat",
    .inputs = OP_ARGS(ARG("concat_dim", DTYPE(I32)), PARTS("values", DTYPE(QU8)),
                      PARTS("input_mins", DTYPE(F32)), PARTS("input_maxes", DTYPE(F32))),
    .outputs = RESULTS,
    .attrs = OP_ATTRS(quantized_concat_attrs, OP_ATTR(quantized_concat_attrs, N)),
    .expand = concat_expand,
};
