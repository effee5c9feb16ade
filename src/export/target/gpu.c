/* What LiteRT's GPU delegate takes, with its default options. */
#include "export/target/support.h"

#define REAL (DTYPE(F32) | DTYPE(F16) | DTYPE(I8) | DTYPE(U8))
enum { MOST_RANK = 4 };

static const tensor_shape *shape_of(const export_node *n, size_t operand) {
    return &n->in.items[operand]->shape;
}

/* Until a run resizes them, open dimensions are 1. */
static int64_t dim_of(const tensor_shape *shape, int axis) {
    return dim_is_known(shape->dims[axis]) ? shape->dims[axis] : 1;
}

static const char *broadcast(const export_node *n) {
    bool is_swapped = shape_of(n, 0)->rank < shape_of(n, 1)->rank;
    const tensor_shape *high = shape_of(n, is_swapped), *low = shape_of(n, !is_swapped);
    if (low->rank <= 1 || low->rank == high->rank) return NULL;
    bool is_single = dim_of(high, 0) == 1;
    bool fits = low->rank == 3 ? is_single
                               : (is_single && dim_of(low, 0) == 1 && dim_of(low, 1) == 1) ||
                                     (dim_of(high, 0) == dim_of(low, 0) &&
                                      shape_last(high) == shape_last(low));
    return high->rank == 4 && fits ? NULL : "it cannot broadcast between these ranks";
}

static const char *product(const export_node *n) {
    const tensor_shape *a = shape_of(n, 0), *b = shape_of(n, 1);
    bool a_spreads = false, b_spreads = false;
    for (int i = 0; i < a->rank && a->rank == b->rank; i++)
        a_spreads |= dim_of(a, i) < dim_of(b, i), b_spreads |= dim_of(b, i) < dim_of(a, i);
    return a_spreads && b_spreads ? "it cannot broadcast both operands" : broadcast(n);
}

static const char *cast(const export_node *n) {
    dtype_set both = 1u << n->in.items[0]->dtype | 1u << n->out.items[0]->dtype;
    return both & ~(DTYPE(F32) | DTYPE(I32)) && both & ~(DTYPE(F32) | DTYPE(BOOL))
               ? "it casts only between float32 and int32 or bool"
               : NULL;
}

/* The tensors are numbered. */
static const char *comparison(const export_node *n) {
    return n->out.items[0]->use_count == 1 ? NULL : "its result may have only one use";
}

static const char *depthwise(const export_node *n) {
    return shape_last(shape_of(n, 0)) == 1 ||
                   dim_same(shape_last(shape_of(n, 0)), shape_last(shape_of(n, 1)))
               ? NULL
               : "a depth multiplier needs an image of one channel";
}

static const char *gather(const export_node *n) {
    return shape_of(n, 1)->rank == 1 && n->in.items[1]->dtype == TUFA_I32
               ? NULL
               : "its indices must be an int32 vector";
}

static const char *image_or_rows(const export_node *n) {
    if (n->options.is_symmetric) return "it pads only by reflection";
    if (n->options.ellipsis_mask || n->options.new_axis_mask || n->options.shrink_axis_mask)
        return "it cannot add or drop axes";
    return shape_of(n, 0)->rank >= 3 ? NULL : "its rank must be 3 or 4";
}

static const char *one_hot(const export_node *n) {
    const tensor_shape *shape = shape_of(n, 0);
    for (int i = shape->rank == 4; i < shape->rank - 1; i++)
        if (dim_of(shape, i) != 1) return "its indices must be one row";
    return n->options.axis == -1 && n->out.items[0]->dtype == TUFA_F32
               ? NULL
               : "it gives only float32, along the last axis";
}

static const char *pair(const export_node *n) {
    return n->in.count == 2 ? NULL : "it takes only two operands";
}

static const char *selection_of(const export_node *n) {
    const tensor_shape *result = &n->out.items[0]->shape;
    for (size_t i = 1; i <= 2; i++) {
        const tensor_shape *shape = shape_of(n, i);
        bool is_single = shape->rank <= 1 && shape_count(shape) == 1;
        if (!is_single && (shape->rank != result->rank || !shape_compatible(shape, result)))
            return "it broadcasts only scalars";
        if (shape->rank == 2 && !export_is_constant(n->in.items[i]))
            return "it does not choose among computed matrices";
    }
    return NULL;
}

static const char *unit_beta(const export_node *n) {
    return n->options.beta == 1 ? NULL : "its beta must be 1";
}

/* clang-format off */
#define OP(name, version, ...) [TFLITE_##name] = {.dtypes = REAL, .most_version = version, .most_rank = MOST_RANK, __VA_ARGS__}
#define ON(name, types, version, ...) [TFLITE_##name] = {.dtypes = types, .most_version = version, .most_rank = MOST_RANK, __VA_ARGS__}
#define FIXED(operands) .constants = (operands)
#define IF(function) .objection = function
enum { ANY = 0, SECOND = OPERAND(1), LATER = OPERAND(1) | OPERAND(2) | OPERAND(3) };

static const target_op ops[] = {
    OP(ABS, 2), OP(COS, 2), OP(ELU, 2), OP(EXP, 2), OP(FLOOR, 2), OP(GELU, 2), OP(LOG, 2),
    OP(LOGISTIC, 2), OP(NEG, 2), OP(RSQRT, 2), OP(SIGN, 2), OP(SIN, 2), OP(SQRT, 2), OP(SQUARE, 2),
    OP(TANH, 2), OP(RELU, 2), OP(RELU6, 2), OP(LEAKY_RELU, 2), OP(RELU_N1_TO_1, ANY),
    OP(HARD_SWISH, ANY), OP(PRELU, 1, FIXED(SECOND)), OP(SOFTMAX, 2, IF(unit_beta)),

    OP(ADD, 2, IF(broadcast)), OP(MUL, 3, IF(product)), OP(ADD_N, 2, IF(pair)), OP(SUB, 2),
    OP(DIV, 2), OP(FLOOR_DIV, 2), OP(FLOOR_MOD, 2), OP(MAXIMUM, 2), OP(MINIMUM, 2), OP(POW, 2),
    OP(SQUARED_DIFFERENCE, 2),

    OP(EQUAL, 2, IF(comparison)), OP(NOT_EQUAL, 2, IF(comparison)), OP(LESS, 2, IF(comparison)),
    OP(LESS_EQUAL, 2, IF(comparison)), OP(GREATER, 2, IF(comparison)),
    OP(GREATER_EQUAL, 2, IF(comparison)), ON(LOGICAL_AND, DTYPE(BOOL), 2),
    OP(SELECT, 1, .operand = 1, IF(selection_of)), OP(SELECT_V2, 1, .operand = 1, IF(selection_of)),

    OP(CONV_2D, 6), OP(DEPTHWISE_CONV_2D, 6, IF(depthwise)), OP(FULLY_CONNECTED, 9),
    OP(TRANSPOSE_CONV, 3, .operand = 2, FIXED(OPERAND(0))), OP(BATCH_MATMUL, ANY),
    OP(AVERAGE_POOL_2D, 2), OP(MAX_POOL_2D, 2),

    OP(MEAN, ANY, FIXED(SECOND)), OP(SUM, ANY, FIXED(SECOND)), OP(REDUCE_MAX, ANY, FIXED(SECOND)),
    OP(REDUCE_MIN, ANY, FIXED(SECOND)), OP(REDUCE_PROD, ANY, FIXED(SECOND)),
    ON(CUMSUM, DTYPE(F32), 1, FIXED(SECOND)),

    OP(CONCATENATION, 2), OP(PACK, ANY), OP(UNPACK, ANY), OP(SPLIT, ANY, .operand = 1),
    OP(SPLIT_V, ANY), OP(RESHAPE, 1, FIXED(SECOND)), OP(TRANSPOSE, 4, FIXED(SECOND)),
    OP(TILE, ANY, FIXED(SECOND)), OP(DEPTH_TO_SPACE, ANY), OP(SPACE_TO_DEPTH, 2),
    OP(RESIZE_BILINEAR, 3, FIXED(SECOND)), OP(RESIZE_NEAREST_NEIGHBOR, 3, FIXED(SECOND)),
    OP(PAD, 2, FIXED(LATER), IF(image_or_rows)), OP(PADV2, 2, FIXED(LATER), IF(image_or_rows)),
    OP(MIRROR_PAD, 2, FIXED(LATER), IF(image_or_rows)), OP(SLICE, 2, FIXED(LATER), IF(image_or_rows)),
    OP(STRIDED_SLICE, 4, FIXED(LATER), IF(image_or_rows)), OP(GATHER, 1, IF(gather)),
    ON(ONE_HOT, DTYPE(I32), 1, FIXED(LATER), IF(one_hot)),

    ON(CAST, DTYPES_ANY, ANY, IF(cast)), OP(QUANTIZE, 2), OP(DEQUANTIZE, 3), OP(DENSIFY, 1),
};
/* clang-format on */

void gpu_object(const export_node *node, text *out) {
    target_object(ops, COUNT_OF(ops), node, out);
}
