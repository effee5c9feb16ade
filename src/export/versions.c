#include "export/versions.h"

enum { F16 = TUFA_F16, BF16 = TUFA_BF16, F32 = TUFA_F32, F64 = TUFA_F64, C64 = TUFA_C64 };
enum { I8 = TUFA_I8, I16 = TUFA_I16, I32 = TUFA_I32, I64 = TUFA_I64, BOOL = TUFA_BOOL };
enum { U8 = TUFA_U8, U16 = TUFA_U16, U32 = TUFA_U32, STRING = TUFA_STRING };

/* What an op gained when, up to LiteRT 2.19. */
typedef struct {
    uint8_t by_dtype[DTYPE_COUNT]; /* of one operand */
    int operand;
    struct {
        int version;
        bool (*is_used)(const export_node *node);
    } features[6];
} history;

static const export_tensor absent;

static const export_tensor *in(const export_node *n, size_t index) {
    return export_operand(n, index) ?: &absent;
}

static const export_tensor *out(const export_node *n) {
    return n->out.count ? n->out.items[n->out.count - 1] : &absent;
}

static bool is_broadcast_in_5d(const export_node *n) {
    return out(n)->shape.rank > 4 && !shape_same(&in(n, 0)->shape, &in(n, 1)->shape);
}

static bool is_hybrid(const export_node *n) {
    return out(n)->dtype == TUFA_F32 && in(n, 1)->dtype == TUFA_I8;
}

static bool is_grouped(const export_node *n) {
    const tensor_shape *image = &in(n, 0)->shape, *filter = &in(n, 1)->shape;
    return image->rank == 4 && filter->rank == 4 && dim_is_known(image->dims[3]) &&
           image->dims[3] != filter->dims[3];
}

static bool scales_up(const export_node *n) {
    return in(n, 0)->scales.count && in(n, 1)->scales.count && out(n)->scales.count &&
           *in(n, 0)->scales.items * *in(n, 1)->scales.items / *out(n)->scales.items >= 1;
}

#define FEATURE(name, condition) \
    static bool name(const export_node *n) { return condition; }
#define GIVES(dtypes) dtype_in(out(n)->dtype, dtypes)

FEATURE(always, n)
FEATURE(is_5d, in(n, 0)->shape.rank > 4)
FEATURE(is_6d, in(n, 0)->shape.rank > 5)
FEATURE(is_not_4d, in(n, 0)->shape.rank != 4)
FEATURE(gives_5d, out(n)->shape.rank > 4)
FEATURE(is_not_bool, in(n, 0)->dtype != TUFA_BOOL)
FEATURE(is_plain_i16, in(n, 0)->dtype == TUFA_I16 && !in(n, 0)->scales.count)
FEATURE(has_i16_indices, in(n, 1)->dtype == TUFA_I16)
FEATURE(has_i64_start, in(n, 2)->dtype == TUFA_I64)
FEATURE(gives_i8, GIVES(DTYPE(I8)))
FEATURE(gives_i16, GIVES(DTYPE(I16)))
FEATURE(gives_u16, GIVES(DTYPE(U16)))
FEATURE(gives_u32, GIVES(DTYPE(U32)))
FEATURE(gives_f16_or_f64, GIVES(DTYPE(F16) | DTYPE(F64)))
FEATURE(gives_bf16, GIVES(DTYPE(BF16)))
FEATURE(takes_channels, in(n, 0)->scales.count > 1)
FEATURE(gives_channels, out(n)->scales.count > 1)
FEATURE(weighs_channels, GIVES(DTYPE(F32)) && in(n, 1)->scales.count > 1)
FEATURE(is_asymmetric, is_hybrid(n) && n->options.asymmetric_inputs)
FEATURE(types_its_bias, GIVES(DTYPE(I16)) && n->options.bias_type)
FEATURE(has_two_operands, n->in.count == 2)
FEATURE(has_fourth_operand, export_operand(n, 3))
FEATURE(has_activation, n->options.activation)
FEATURE(is_dilated, n->options.dilation_h != 1 || n->options.dilation_w != 1)
FEATURE(keeps_dims, n->options.keep_dims)
FEATURE(has_batch_dims, n->options.batch_dims)
FEATURE(is_narrow, n->options.narrow_range)
FEATURE(centres_pixels, n->options.half_pixel_centers)
FEATURE(aligns_corners, n->options.align_corners)
FEATURE(adds_axes, n->options.ellipsis_mask || n->options.new_axis_mask)
FEATURE(ends_by_offset, n->options.end_is_offset)

/* clang-format off */
#define BY(...) .by_dtype = {__VA_ARGS__}
#define INT8 BY([I8] = 2)
#define INT8_INT16 BY([I8] = 2, [I16] = 3)
#define WITH(...) .features = {__VA_ARGS__}

static const history histories[] = {
    [TFLITE_ABS] = {BY([I8] = 2, [U8] = 2, [I16] = 3, [I32] = 5), WITH({4, is_plain_i16})},
    [TFLITE_ADD] = {BY([I8] = 2, [I16] = 3, [I64] = 4), WITH({5, is_plain_i16})},
    [TFLITE_ARG_MAX] = {BY([I8] = 2, [BOOL] = 3)},
    [TFLITE_ARG_MIN] = {BY([I8] = 2, [BOOL] = 3)},
    [TFLITE_AVERAGE_POOL_2D] = {INT8_INT16},
    [TFLITE_BATCH_MATMUL] = {INT8_INT16, WITH({4, is_asymmetric})},
    [TFLITE_BATCH_TO_SPACE_ND] = {BY([I8] = 2, [I16] = 4), WITH({3, is_not_4d})},
    [TFLITE_BROADCAST_TO] = {BY([I8] = 3, [I16] = 3), WITH({2, always})},
    [TFLITE_CAST] = {BY([U32] = 2, [I8] = 3, [U16] = 4, [F16] = 5, [F64] = 5, [BF16] = 7),
        WITH({2, gives_u32}, {3, gives_i8}, {4, gives_u16}, {5, gives_f16_or_f64}, {7, gives_bf16})},
    [TFLITE_CONCATENATION] = {BY([I8] = 2, [I16] = 3, [U32] = 4)},
    [TFLITE_CONV_2D] = {BY([I8] = 3, [I16] = 4),
        WITH({2, is_hybrid}, {5, weighs_channels}, {6, is_grouped}, {8, types_its_bias})},
    [TFLITE_DEPTHWISE_CONV_2D] = {BY([I8] = 3, [I16] = 5),
        WITH({2, is_dilated}, {4, is_hybrid}, {6, weighs_channels})},
    [TFLITE_DEPTH_TO_SPACE] = {INT8},
    [TFLITE_DEQUANTIZE] = {BY([I8] = 2, [I16] = 3, [F16] = 3), WITH({5, takes_channels})},
    [TFLITE_DIV] = {WITH({2, is_broadcast_in_5d})},
    [TFLITE_DYNAMIC_UPDATE_SLICE] = {BY([F16] = 3), WITH({2, has_i64_start})},
    [TFLITE_EMBEDDING_LOOKUP] = {BY([I8] = 3), .operand = 1, WITH({4, weighs_channels})},
    [TFLITE_EQUAL] = {BY([I8] = 2, [STRING] = 3, [I16] = 4)},
    [TFLITE_EXP] = {BY([I8] = 2, [I16] = 2)},
    [TFLITE_FAKE_QUANT] = {WITH({2, is_narrow})},
    [TFLITE_FILL] = {BY([BOOL] = 2, [STRING] = 2, [I8] = 3, [I16] = 3, [F16] = 4), .operand = 1},
    [TFLITE_FLOOR_DIV] = {BY([F32] = 2, [I8] = 3, [I16] = 3)},
    [TFLITE_FLOOR_MOD] = {BY([I8] = 2, [I16] = 2)},
    [TFLITE_FULLY_CONNECTED] = {BY([I8] = 4, [I16] = 7),
        WITH({3, is_hybrid}, {5, keeps_dims}, {6, has_two_operands}, {9, is_asymmetric},
             {11, types_its_bias}, {12, weighs_channels})},
    [TFLITE_GATHER] = {BY([I8] = 2, [BOOL] = 3, [I16] = 4),
        WITH({5, has_batch_dims}, {6, has_i16_indices})},
    [TFLITE_GATHER_ND] = {BY([STRING] = 2, [I16] = 3, [BOOL] = 5), WITH({4, has_i16_indices})},
    [TFLITE_GELU] = {BY([I8] = 2, [U8] = 2)},
    [TFLITE_GREATER] = {INT8},
    [TFLITE_GREATER_EQUAL] = {INT8_INT16},
    [TFLITE_L2_NORMALIZATION] = {INT8},
    [TFLITE_LEAKY_RELU] = {BY([I16] = 2)},
    [TFLITE_LESS] = {INT8_INT16},
    [TFLITE_LESS_EQUAL] = {INT8},
    [TFLITE_LOG] = {BY([I8] = 2, [I16] = 2)},
    [TFLITE_LOGISTIC] = {INT8_INT16},
    [TFLITE_LOG_SOFTMAX] = {INT8},
    [TFLITE_MAXIMUM] = {BY([I8] = 2, [I16] = 4), WITH({3, is_broadcast_in_5d})},
    [TFLITE_MAX_POOL_2D] = {INT8_INT16},
    [TFLITE_MEAN] = {INT8_INT16},
    [TFLITE_MINIMUM] = {BY([I8] = 2, [I16] = 4), WITH({3, is_broadcast_in_5d})},
    [TFLITE_MIRROR_PAD] = {INT8_INT16},
    [TFLITE_MUL] = {BY([I8] = 2, [I16] = 4, [I64] = 5, [C64] = 6, [U32] = 7),
        WITH({3, scales_up}, {7, is_plain_i16})},
    [TFLITE_NOT_EQUAL] = {BY([I8] = 2, [STRING] = 3)},
    [TFLITE_PACK] = {BY([I8] = 2, [I16] = 3, [U32] = 4)},
    [TFLITE_PAD] = {INT8_INT16, WITH({4, is_5d})},
    [TFLITE_PADV2] = {INT8_INT16, WITH({4, is_5d})},
    [TFLITE_QUANTIZE] = {WITH({2, gives_i16}, {3, gives_channels})},
    [TFLITE_RANGE] = {BY([I64] = 2)},
    [TFLITE_REDUCE_MAX] = {INT8_INT16},
    [TFLITE_REDUCE_MIN] = {INT8_INT16},
    [TFLITE_REDUCE_PROD] = {BY([I8] = 2, [I16] = 2)},
    [TFLITE_RELU] = {BY([I8] = 2, [U8] = 2, [I16] = 3)},
    [TFLITE_RELU6] = {INT8_INT16},
    [TFLITE_RESIZE_BILINEAR] = {BY([I8] = 2, [I16] = 4), WITH({3, centres_pixels})},
    [TFLITE_RESIZE_NEAREST_NEIGHBOR] = {BY([I8] = 2, [I16] = 4),
        WITH({3, centres_pixels}, {3, aligns_corners})},
    [TFLITE_REVERSE_V2] = {BY([BOOL] = 2, [I8] = 3)},
    [TFLITE_RSQRT] = {INT8_INT16},
    [TFLITE_SELECT] = {BY([I8] = 2, [U32] = 4), .operand = 1, WITH({3, gives_5d})},
    [TFLITE_SELECT_V2] = {BY([U32] = 2), .operand = 1},
    [TFLITE_SIGN] = {BY([I32] = 2)},
    [TFLITE_SLICE] = {BY([I8] = 2, [STRING] = 3, [I16] = 4, [U32] = 6), WITH({5, is_5d})},
    [TFLITE_SOFTMAX] = {INT8_INT16},
    [TFLITE_SPACE_TO_BATCH_ND] = {BY([I8] = 2, [I16] = 4), WITH({3, is_not_4d})},
    [TFLITE_SPACE_TO_DEPTH] = {INT8},
    [TFLITE_SPARSE_TO_DENSE] = {BY([I64] = 2, [I8] = 3, [U8] = 3), .operand = 2},
    [TFLITE_SPLIT] = {BY([I8] = 2, [I32] = 3, [I16] = 4), .operand = 1},
    [TFLITE_SPLIT_V] = {INT8},
    [TFLITE_SQUARED_DIFFERENCE] = {INT8},
    [TFLITE_SQUEEZE] = {BY([STRING] = 2)},
    [TFLITE_STRIDED_SLICE] = {BY([I8] = 2, [BOOL] = 3, [STRING] = 5, [U32] = 7),
        WITH({4, is_5d}, {6, adds_axes}, {8, ends_by_offset})},
    [TFLITE_SUB] = {BY([I8] = 2, [I64] = 4, [I16] = 5), WITH({3, is_broadcast_in_5d})},
    [TFLITE_SUM] = {INT8},
    [TFLITE_TANH] = {INT8_INT16},
    [TFLITE_TILE] = {BY([STRING] = 2, [I8] = 3)},
    [TFLITE_TOPK_V2] = {INT8_INT16, WITH({3, has_i16_indices}, {3, gives_i16})},
    [TFLITE_TRANSPOSE] = {BY([I8] = 2, [BOOL] = 3, [I16] = 5), WITH({4, is_5d}, {6, is_6d})},
    [TFLITE_TRANSPOSE_CONV] = {INT8, 1,
        WITH({3, has_fourth_operand}, {4, has_activation}, {5, types_its_bias})},
    [TFLITE_UNPACK] = {BY([I8] = 2, [U8] = 2, [BOOL] = 3, [I16] = 4)},
    [TFLITE_WHERE] = {WITH({2, is_not_bool})},
};
/* clang-format on */

/* XNNPACK knows sparse weights only by this very number, and would otherwise read them as dense. */
enum { SPARSE_FULLY_CONNECTED = 8 };

int export_op_version(const export_node *node) {
    if ((size_t)node->code >= COUNT_OF(histories)) return 1;
    if (node->code == TFLITE_FULLY_CONNECTED && in(node, 1)->sparsity)
        return SPARSE_FULLY_CONNECTED;
    const history *h = &histories[node->code];
    int64_t version = int_max(1, h->by_dtype[in(node, (size_t)h->operand)->dtype]);
    for (size_t i = 0; i < COUNT_OF(h->features) && h->features[i].is_used; i++)
        if (h->features[i].is_used(node)) version = int_max(version, h->features[i].version);
    return (int)version;
}
