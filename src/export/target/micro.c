/* What LiteRT for Microcontrollers runs on its reference kernels. It ignores op versions. */
#include "export/target/support.h"
#include "ops/control/unsupported.h"

#define F32 DTYPE(F32)
#define I16 DTYPE(I16)
#define I32 DTYPE(I32)
#define I64 DTYPE(I64)
#define BOOL DTYPE(BOOL)
#define TO_8 (F32 | DTYPE(I8))
#define TO_16 (TO_8 | I16)
#define TO_32 (TO_16 | I32)
#define TO_64 (TO_32 | I64)
#define CASTS (TO_32 | DTYPE(U32))

static const char *weights(const export_node *n) {
    bool is_hybrid = n->out.items[0]->dtype == TUFA_F32 && n->in.items[1]->dtype != TUFA_F32;
    return is_hybrid ? "it cannot mix floats with integer weights; use --quantize int8" : NULL;
}

static const char *cast(const export_node *n) {
    return dtype_in(n->out.items[0]->dtype, CASTS) ? NULL : "it gives no bool, uint8 or 64 bits";
}

static const char *dequantize(const export_node *n) {
    return n->in.items[0]->scales.count > 1 ? "it takes only one scale" : NULL;
}

static const char *gives_i32(const export_node *n) {
    return n->out.items[0]->dtype == TUFA_I32 ? NULL : "it gives only int32";
}

static const char *i32_indices(const export_node *n) {
    return n->in.items[1]->dtype == TUFA_I32 ? NULL : "its indices or axis must be int32";
}

static const char *position(const export_node *n) { return gives_i32(n) ?: i32_indices(n); }

/* It would take these masks for zero. */
static const char *plain_slice(const export_node *n) {
    return n->options.ellipsis_mask || n->options.new_axis_mask ? "it has no ellipsis or new axes"
                                                                : NULL;
}

/* clang-format off */
#define OP(name, adder, types, ...) [TFLITE_##name] = {.dtypes = (types), .call = #adder, __VA_ARGS__}
#define FIXED(operands) .constants = (operands)
#define IF(function) .objection = function
#define RANK(most) .most_rank = most
enum { FIRST = OPERAND(0), SECOND = OPERAND(1), LATER = OPERAND(1) | OPERAND(2) | OPERAND(3) };

static const target_op ops[] = {
    OP(ABS, Abs, TO_16),
    OP(ADD, Add, TO_32),
    OP(ADD_N, AddN, TO_8),
    OP(ARG_MAX, ArgMax, TO_8, IF(position)),
    OP(ARG_MIN, ArgMin, TO_8, IF(position)),
    OP(ASSIGN_VARIABLE, AssignVariable, DTYPES_ANY),
    OP(AVERAGE_POOL_2D, AveragePool2D, TO_16),
    OP(BATCH_MATMUL, BatchMatMul, TO_16, IF(weights)),
    OP(BATCH_TO_SPACE_ND, BatchToSpaceNd, TO_8),
    OP(BROADCAST_ARGS, BroadcastArgs, I32 | I64),
    OP(BROADCAST_TO, BroadcastTo, DTYPES_PLAIN, RANK(5), FIXED(SECOND)),
    OP(CALL_ONCE, CallOnce, DTYPES_ANY),
    OP(CAST, Cast, CASTS | BOOL, IF(cast)),
    OP(CEIL, Ceil, F32),
    OP(CONCATENATION, Concatenation, TO_64 | BOOL),
    OP(CONV_2D, Conv2D, TO_16, IF(weights)),
    OP(COS, Cos, F32),
    OP(CUMSUM, CumSum, TO_8),
    OP(DEPTHWISE_CONV_2D, DepthwiseConv2D, TO_16, IF(weights)),
    OP(DEPTH_TO_SPACE, DepthToSpace, TO_8),
    OP(DEQUANTIZE, Dequantize, DTYPE(I8) | DTYPE(U8) | I16, IF(dequantize)),
    OP(DIV, Div, TO_8 | I32),
    OP(DYNAMIC_UPDATE_SLICE, DynamicUpdateSlice, TO_32),
    OP(ELU, Elu, TO_8),
    OP(EMBEDDING_LOOKUP, EmbeddingLookup, TO_8, .operand = 1),
    OP(EQUAL, Equal, TO_8 | I32 | I64 | BOOL),
    OP(EXP, Exp, F32),
    OP(FILL, Fill, TO_32, .operand = 1, FIXED(FIRST)),
    OP(FLOOR, Floor, F32),
    OP(FLOOR_DIV, FloorDiv, F32),
    OP(FLOOR_MOD, FloorMod, F32),
    OP(FULLY_CONNECTED, FullyConnected, TO_16, IF(weights)),
    OP(GATHER, Gather, TO_8, IF(i32_indices)),
    OP(GATHER_ND, GatherNd, TO_8, IF(i32_indices)),
    OP(GREATER, Greater, TO_64),
    OP(GREATER_EQUAL, GreaterEqual, TO_8 | I32 | I64),
    OP(HARD_SWISH, HardSwish, TO_8),
    OP(IF, If, DTYPES_ANY),
    OP(L2_NORMALIZATION, L2Normalization, TO_8, RANK(4)),
    OP(L2_POOL_2D, L2Pool2D, F32),
    OP(LEAKY_RELU, LeakyRelu, TO_16),
    OP(LESS, Less, TO_8 | I32 | I64),
    OP(LESS_EQUAL, LessEqual, TO_8 | I32 | I64),
    OP(LOG, Log, F32),
    OP(LOGICAL_AND, LogicalAnd, BOOL),
    OP(LOGICAL_NOT, LogicalNot, BOOL),
    OP(LOGICAL_OR, LogicalOr, BOOL),
    OP(LOGISTIC, Logistic, TO_16),
    OP(LOG_SOFTMAX, LogSoftmax, TO_8),
    OP(MAXIMUM, Maximum, TO_64),
    OP(MAX_POOL_2D, MaxPool2D, TO_16),
    OP(MEAN, Mean, TO_16, RANK(5), FIXED(SECOND)),
    OP(MINIMUM, Minimum, TO_64),
    OP(MIRROR_PAD, MirrorPad, TO_8, FIXED(SECOND)),
    OP(MUL, Mul, TO_32),
    OP(NEG, Neg, F32),
    OP(NOT_EQUAL, NotEqual, TO_8 | I32 | I64 | BOOL),
    OP(PACK, Pack, TO_64),
    OP(PAD, Pad, TO_32, FIXED(SECOND)),
    OP(PADV2, PadV2, TO_32, FIXED(SECOND)),
    OP(PRELU, Prelu, TO_16),
    OP(QUANTIZE, Quantize, TO_32 | DTYPE(U8)),
    OP(READ_VARIABLE, ReadVariable, DTYPES_ANY),
    OP(REDUCE_ALL, ReduceAll, BOOL, RANK(5), FIXED(SECOND)),
    OP(REDUCE_MAX, ReduceMax, TO_8, RANK(5), FIXED(SECOND)),
    OP(REDUCE_MIN, ReduceMin, TO_8, RANK(5), FIXED(SECOND)),
    OP(RELU, Relu, TO_16),
    OP(RELU6, Relu6, TO_16),
    OP(RESHAPE, Reshape, DTYPES_PLAIN),
    OP(RESIZE_BILINEAR, ResizeBilinear, TO_8, FIXED(SECOND)),
    OP(RESIZE_NEAREST_NEIGHBOR, ResizeNearestNeighbor, TO_16, FIXED(SECOND)),
    OP(REVERSE_V2, ReverseV2, TO_16),
    OP(ROUND, Round, F32),
    OP(RSQRT, Rsqrt, TO_16),
    OP(SELECT_V2, SelectV2, TO_16, .operand = 1),
    OP(SHAPE, Shape, DTYPES_PLAIN, IF(gives_i32)),
    OP(SIN, Sin, F32),
    OP(SLICE, Slice, TO_32 | BOOL, RANK(5)),
    OP(SOFTMAX, Softmax, TO_16),
    OP(SPACE_TO_BATCH_ND, SpaceToBatchNd, TO_8),
    OP(SPACE_TO_DEPTH, SpaceToDepth, TO_8),
    OP(SPLIT, Split, TO_32, .operand = 1, FIXED(FIRST)),
    OP(SPLIT_V, SplitV, TO_32, FIXED(LATER)),
    OP(SQRT, Sqrt, F32),
    OP(SQUARE, Square, F32),
    OP(SQUARED_DIFFERENCE, SquaredDifference, TO_32),
    OP(STRIDED_SLICE, StridedSlice, TO_32 | BOOL, RANK(4), FIXED(LATER), IF(plain_slice)),
    OP(SUB, Sub, TO_16),
    OP(SUM, Sum, TO_16, RANK(5), FIXED(SECOND)),
    OP(TANH, Tanh, TO_16),
    OP(TRANSPOSE, Transpose, TO_16, RANK(5), FIXED(SECOND)),
    OP(TRANSPOSE_CONV, TransposeConv, TO_16, .operand = 2, IF(weights)),
    OP(UNIDIRECTIONAL_SEQUENCE_LSTM, UnidirectionalSequenceLSTM, TO_16, IF(weights)),
    OP(UNPACK, Unpack, TO_32),
    OP(VAR_HANDLE, VarHandle, DTYPES_ANY),
    OP(WHILE, While, DTYPES_ANY),
    OP(ZEROS_LIKE, ZerosLike, TO_8 | I32 | I64),
};
/* clang-format on */

static void micro_object(const export_node *node, text *out) {
    if (!node->custom_name || unsupported_flex_name(node->custom_name))
        target_object(ops, COUNT_OF(ops), node, out);
    LIST_EACH(t, &node->out)
        if (!out->size && (*t)->dtype != TUFA_RESOURCE && !shape_is_static(&(*t)->shape))
            text_add(out, "the shape of its result is not fixed");
}

static void list_resolver(const map *customs, const bool *is_used, text *out) {
    size_t count = customs->count;
    for (size_t code = 0; code < COUNT_OF(ops); code++) count += is_used[code];
    text_printf(out, "Register its ops with:\n  tflite::MicroMutableOpResolver<%zu> resolver;\n",
                count ?: 1);
    for (size_t code = 0; code < COUNT_OF(ops); code++)
        if (is_used[code]) text_printf(out, "  resolver.Add%s();\n", ops[code].call);
    for (size_t i = 0; i < customs->capacity; i++)
        if (customs->slots[i].value)
            text_say(out, "  resolver.AddCustom(\"%s\", /* your kernel */);\n",
                     (const char *)customs->slots[i].value);
}

tufa_status *micro_judge(conversion *c) {
    target_gaps gaps = {0};
    bool is_used[COUNT_OF(ops)] = {0}, is_lacking;
    map customs = {0};
    LIST_EACH(g, &c->model->subgraphs)
        LIST_EACH(node, &(*g)->nodes) {
            const char *custom = (*node)->custom_name;
            TRY(target_try(micro_object, *node, &c->arena, &gaps, &is_lacking));
            if (custom) TRY(map_put(&customs, &c->arena, str_of(custom), (void *)custom));
            else if (!is_lacking) is_used[(*node)->code] = true;
        }
    TRY(target_refuse("LiteRT for Microcontrollers cannot run:", &gaps));
    list_resolver(&customs, is_used, c->report);
    return NULL;
}
