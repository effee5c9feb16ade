#include "export/quantize/rules.h"

enum { I8 = QUANT_INT8, BOTH = QUANT_INT8 | QUANT_INT16, SMALL = QUANT_KEEPS_SMALL };

const quant_rule quant_rule_carrier = {QUANT_CARRIES, .traits = BOTH},
                 quant_rule_port = {QUANT_PORT, .traits = BOTH};

/* clang-format off */
#define WEIGHS(input, bias, channels) {QUANT_WEIGHS, BOTH, GAIN_PRODUCT, input, bias, .axis = channels}
#define COMPUTES(traits, by) {QUANT_COMPUTES, traits, .gain = GAIN_##by}
#define MOVES(own) {QUANT_MOVES, .traits = (own) | SMALL}
#define AVERAGES(own) {QUANT_AVERAGES, .traits = (own) | SMALL}
#define RECTIFIES(traits, ...) \
    {QUANT_COMPUTES, traits, GAIN_LARGEST, .live8 = {__VA_ARGS__}, .live16 = {__VA_ARGS__}}
#define SQUASHES(traits, low, high, ...) {QUANT_SQUASHES, traits, .result = {low, high}, __VA_ARGS__}
#define FLAT_PAST(in8, in16) .live8 = {-(in8), in8}, .live16 = {-(in16), in16}
#define COMPARES COMPUTES(I8 | QUANT_DECIDES, LARGEST)

static const quant_rule rules[] = {
    [TFLITE_CONV_2D] = WEIGHS(0, 2, 0),
    [TFLITE_DEPTHWISE_CONV_2D] = WEIGHS(0, 2, 3),
    [TFLITE_FULLY_CONNECTED] = WEIGHS(0, 2, 0),
    [TFLITE_TRANSPOSE_CONV] = WEIGHS(2, 3, 0),

    [TFLITE_ADD] = COMPUTES(BOTH | SMALL, LARGEST),
    [TFLITE_SUB] = COMPUTES(BOTH, LARGEST),
    [TFLITE_MUL] = COMPUTES(BOTH | SMALL, PRODUCT),
    [TFLITE_BATCH_MATMUL] = COMPUTES(BOTH | SMALL, PRODUCT),
    [TFLITE_SQUARED_DIFFERENCE] = COMPUTES(I8, SQUARE),
    [TFLITE_MEAN] = COMPUTES(BOTH | SMALL, LARGEST),
    [TFLITE_SUM] = COMPUTES(I8 | SMALL, LARGEST),
    [TFLITE_DIV] = COMPUTES(QUANT_HAS_POLE, NONE),
    [TFLITE_SQRT] = COMPUTES(SMALL, NONE),
    [TFLITE_RSQRT] = COMPUTES(BOTH | QUANT_HAS_POLE, NONE),
    [TFLITE_LOG] = COMPUTES(BOTH | QUANT_HAS_POLE, NONE),
    [TFLITE_EXP] = COMPUTES(BOTH, NONE),
    [TFLITE_ABS] = COMPUTES(BOTH, LARGEST),

    [TFLITE_RELU] = RECTIFIES(BOTH, 0, INFINITY),
    [TFLITE_RELU6] = RECTIFIES(BOTH, 0, 6),
    [TFLITE_RELU_N1_TO_1] = RECTIFIES(I8, -1, 1),
    [TFLITE_RELU_0_TO_1] = RECTIFIES(I8, 0, 1),
    [TFLITE_HARD_SWISH] = RECTIFIES(I8, -3, INFINITY),
    [TFLITE_GELU] = RECTIFIES(I8, -4, INFINITY),
    [TFLITE_ELU] = RECTIFIES(I8, -7, INFINITY),
    [TFLITE_LEAKY_RELU] = COMPUTES(BOTH, LARGEST),
    [TFLITE_PRELU] = COMPUTES(I8, LARGEST),
    [TFLITE_LOGISTIC] = SQUASHES(BOTH, 0, 1, FLAT_PAST(6.5, 11.5)),
    [TFLITE_TANH] = SQUASHES(BOTH, -1, 1, FLAT_PAST(3.25, 6)),
    [TFLITE_SOFTMAX] = SQUASHES(BOTH, 0, 1),
    [TFLITE_LOG_SOFTMAX] = SQUASHES(I8, -255 / 16.0, 1 / 16.0),
    [TFLITE_L2_NORMALIZATION] = SQUASHES(I8, -1, 1),
    [TFLITE_FAKE_QUANT] = {QUANT_MARKS, .traits = BOTH},

    [TFLITE_EQUAL] = COMPARES,
    [TFLITE_NOT_EQUAL] = COMPARES,
    [TFLITE_LESS] = COMPARES,
    [TFLITE_LESS_EQUAL] = COMPARES,
    [TFLITE_GREATER] = COMPARES,
    [TFLITE_GREATER_EQUAL] = COMPARES,
    [TFLITE_ARG_MAX] = COMPUTES(I8, NONE),
    [TFLITE_ARG_MIN] = COMPUTES(I8, NONE),

    [TFLITE_AVERAGE_POOL_2D] = AVERAGES(BOTH),
    [TFLITE_RESIZE_BILINEAR] = AVERAGES(BOTH),
    [TFLITE_TOPK_V2] = AVERAGES(BOTH), /* clamping would change its indices */
    [TFLITE_MAXIMUM] = MOVES(BOTH | QUANT_CLAMPS),
    [TFLITE_MINIMUM] = MOVES(BOTH | QUANT_CLAMPS),
    [TFLITE_BATCH_TO_SPACE_ND] = MOVES(BOTH),
    [TFLITE_BROADCAST_TO] = MOVES(BOTH),
    [TFLITE_CONCATENATION] = MOVES(BOTH),
    [TFLITE_DEPTH_TO_SPACE] = MOVES(I8),
    [TFLITE_DYNAMIC_UPDATE_SLICE] = MOVES(I8),
    [TFLITE_EXPAND_DIMS] = MOVES(BOTH),
    [TFLITE_FILL] = MOVES(BOTH),
    [TFLITE_GATHER] = MOVES(BOTH),
    [TFLITE_GATHER_ND] = MOVES(BOTH),
    [TFLITE_MAX_POOL_2D] = MOVES(BOTH),
    [TFLITE_MIRROR_PAD] = MOVES(BOTH),
    [TFLITE_PACK] = MOVES(BOTH),
    [TFLITE_PAD] = MOVES(BOTH),
    [TFLITE_PADV2] = MOVES(BOTH),
    [TFLITE_REDUCE_MAX] = MOVES(BOTH),
    [TFLITE_REDUCE_MIN] = MOVES(BOTH),
    [TFLITE_RESHAPE] = MOVES(BOTH),
    [TFLITE_RESIZE_NEAREST_NEIGHBOR] = MOVES(BOTH),
    [TFLITE_REVERSE_V2] = MOVES(BOTH),
    [TFLITE_SELECT] = MOVES(BOTH),
    [TFLITE_SELECT_V2] = MOVES(BOTH),
    [TFLITE_SLICE] = MOVES(BOTH),
    [TFLITE_SPACE_TO_BATCH_ND] = MOVES(BOTH),
    [TFLITE_SPACE_TO_DEPTH] = MOVES(I8),
    [TFLITE_SPLIT] = MOVES(BOTH),
    [TFLITE_SPLIT_V] = MOVES(BOTH),
    [TFLITE_SQUEEZE] = MOVES(BOTH),
    [TFLITE_STRIDED_SLICE] = MOVES(BOTH),
    [TFLITE_TILE] = MOVES(I8),
    [TFLITE_TRANSPOSE] = MOVES(BOTH),
    [TFLITE_UNPACK] = MOVES(BOTH),
};
/* clang-format on */

const quant_rule *quant_rule_of(int code) {
    static const quant_rule none;
    return (size_t)code < COUNT_OF(rules) ? &rules[code] : &none;
}

quant_format quant_squashed_format(const quant_rule *rule, tufa_dtype dtype) {
    if (dtype == TUFA_I16) return (quant_format){dtype, 0x1p-15f, 0};
    double step = (rule->result.high - rule->result.low) / 256;
    return (quant_format){dtype, (float)step, INT8_MIN - llround(rule->result.low / step)};
}
