#include "import/tflite/options.h"

#include "import/tflite/builtins.h"

#define KIND(tag, ops, ...)                                                   \
    {                                                                         \
        ops, tag, COUNT_OF(((tflite_option[]){__VA_ARGS__})), { __VA_ARGS__ } \
    }
#define FIELD(field, flat, ...)                                                                    \
    {                                                                                              \
#field, offsetof(tflite_options, field), ATTR_KIND_OF(((tflite_options *)0)->field), flat, \
            __VA_ARGS__ + 0                                                                        \
    }
#define BYTE(field, ...) FIELD(field, FLAT_I8, __VA_ARGS__)
#define WORD(field, ...) FIELD(field, FLAT_I32, __VA_ARGS__)
#define IGNORED \
    { 0 }

#define ACTIVATION BYTE(activation)
#define ASYMMETRIC BYTE(asymmetric_inputs)
#define STRIDES BYTE(padding), WORD(stride_w), WORD(stride_h)
#define DILATIONS WORD(dilation_w, 1), WORD(dilation_h, 1)
#define LSTM ACTIVATION, WORD(cell_clip), WORD(projection_clip)

/* Kinds that are not here have no fields, or belong to ops that tufa does not run. */
static const tflite_options_kind kinds[] = {
    KIND(1, "CONV_2D", STRIDES, ACTIVATION, DILATIONS, BYTE(bias_type)),
    KIND(2, "DEPTHWISE_CONV_2D", STRIDES, WORD(depth_multiplier), ACTIVATION, DILATIONS),
    KIND(5, "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D", STRIDES, WORD(window_w), WORD(window_h),
         ACTIVATION),
    KIND(6, "SVDF", WORD(rank), ACTIVATION, ASYMMETRIC),
    KIND(7, "RNN", ACTIVATION, ASYMMETRIC),
    KIND(8, "FULLY_CONNECTED", ACTIVATION, BYTE(variant), BYTE(keep_dims), ASYMMETRIC,
         BYTE(bias_type)),
    KIND(9, "SOFTMAX", WORD(beta)),
    KIND(10, "CONCATENATION", WORD(axis), ACTIVATION),
    KIND(11, "ADD", ACTIVATION, BYTE(by_shifts, 1)),
    KIND(12, "L2_NORMALIZATION", ACTIVATION),
    KIND(13, "LOCAL_RESPONSE_NORMALIZATION", WORD(depth_radius), WORD(bias), WORD(alpha),
         WORD(beta)),
    KIND(14, "LSTM", LSTM, BYTE(variant), ASYMMETRIC),
    KIND(15, "RESIZE_BILINEAR", IGNORED, IGNORED, BYTE(align_corners), BYTE(half_pixel_centers)),
    KIND(17, "RESHAPE", WORD(new_shape)),
    KIND(19, "SPACE_TO_DEPTH", WORD(block_size)),
    KIND(21, "MUL", ACTIVATION),
    KIND(23, "GATHER", WORD(axis), WORD(batch_dims)),
    KIND(27, "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL", BYTE(keep_dims)),
    KIND(28, "SUB", ACTIVATION, BYTE(by_shifts, 1)),
    KIND(29, "DIV", ACTIVATION),
    KIND(30, "SQUEEZE", WORD(squeeze_dims)),
    KIND(31, "UNIDIRECTIONAL_SEQUENCE_RNN", BYTE(time_major), ACTIVATION, ASYMMETRIC),
    KIND(32, "STRIDED_SLICE", WORD(begin_mask), WORD(end_mask), WORD(ellipsis_mask),
         WORD(new_axis_mask), WORD(shrink_axis_mask), BYTE(end_is_offset)),
    KIND(35, "SPLIT", WORD(num_split)),
    KIND(37, "CAST", IGNORED, IGNORED),
    KIND(40, "ARG_MAX", BYTE(result_type)),
    KIND(49, "TRANSPOSE_CONV", STRIDES, ACTIVATION, BYTE(bias_type)),
    KIND(50, "SPARSE_TO_DENSE", BYTE(validate_indices)),
    KIND(55, "SHAPE", BYTE(result_type)),
    KIND(57, "ARG_MIN", BYTE(result_type)),
    KIND(58, "FAKE_QUANT", WORD(min), WORD(max), WORD(num_bits), BYTE(narrow_range)),
    KIND(59, "PACK", WORD(count), WORD(axis)),
    KIND(61, "ONE_HOT", WORD(axis)),
    KIND(64, "UNPACK", WORD(num), WORD(axis)),
    KIND(69, "BIDIRECTIONAL_SEQUENCE_LSTM", LSTM, BYTE(merge_outputs), BYTE(time_major, 1),
         ASYMMETRIC),
    KIND(70, "BIDIRECTIONAL_SEQUENCE_RNN", BYTE(time_major), ACTIVATION, BYTE(merge_outputs),
         ASYMMETRIC),
    KIND(71, "UNIDIRECTIONAL_SEQUENCE_LSTM", LSTM, BYTE(time_major), ASYMMETRIC, BYTE(variant)),
    KIND(74, "RESIZE_NEAREST_NEIGHBOR", BYTE(align_corners), BYTE(half_pixel_centers)),
    KIND(75, "LEAKY_RELU", WORD(alpha)),
    KIND(77, "MIRROR_PAD", BYTE(is_symmetric)),
    KIND(79, "SPLIT_V", WORD(num_split)),
    KIND(80, "UNIQUE", BYTE(result_type, 2)),
    KIND(87, "REVERSE_SEQUENCE", WORD(seq_dim), WORD(batch_dim)),
    KIND(92, "IF", WORD(subgraph), WORD(other_subgraph)),
    KIND(93, "WHILE", WORD(subgraph), WORD(other_subgraph)),
    KIND(94, "DEPTH_TO_SPACE", WORD(block_size)),
    KIND(101, "BATCH_MATMUL", BYTE(adj_x), BYTE(adj_y), ASYMMETRIC),
    KIND(102, "CUMSUM", BYTE(exclusive), BYTE(reverse)),
    KIND(103, "CALL_ONCE", WORD(subgraph)),
    KIND(106, "CONV_3D CONV_3D_TRANSPOSE", BYTE(padding), WORD(stride_d), WORD(stride_w),
         WORD(stride_h), ACTIVATION, WORD(dilation_d, 1), DILATIONS),
    KIND(107, "HASHTABLE", WORD(table_id), BYTE(key_type), BYTE(value_type)),
    KIND(111, "VAR_HANDLE", BYTE(container), BYTE(shared_name)),
    KIND(114, "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL", FIELD(seed, FLAT_I64),
         FIELD(seed2, FLAT_I64)),
    KIND(115, "BUCKETIZE", WORD(boundaries)),
    KIND(116, "GELU", BYTE(approximate)),
    KIND(TFLITE_SECOND_UNION + 21, "STABLEHLO_COMPOSITE", IGNORED, WORD(subgraph), IGNORED, IGNORED,
         IGNORED),
};

tufa_status *tflite_copy_ints(flat_vector v, mem_arena *arena, attr_ints *out) {
    int64_t *items;
    TRY_NEW(items, arena, v.count);
    for (size_t i = 0; i < v.count; i++) items[i] = flat_int_at(v, i);
    *out = (attr_ints){(int64_t)v.count, items};
    return NULL;
}

tufa_status *tflite_copy_floats(flat_vector v, mem_arena *arena, attr_floats *out) {
    float *items;
    TRY_NEW(items, arena, v.count);
    for (size_t i = 0; i < v.count; i++) items[i] = flat_float_at(v, i);
    *out = (attr_floats){(int64_t)v.count, items};
    return NULL;
}

tufa_status *tflite_copy_string(str s, mem_arena *arena, str *out) {
    TRY_ALLOC(out->data = arena_copy(arena, s.data, s.size));
    out->size = s.size;
    return NULL;
}

static tufa_status *read_field(const tflite_option *f, flat_table table, int number,
                               mem_arena *arena, void *into) {
    switch (f->kind) {
    case ATTR_INTS: return tflite_copy_ints(flat_items(table, number, f->type), arena, into);
    case ATTR_FLOATS: return tflite_copy_floats(flat_items(table, number, FLAT_F32), arena, into);
    case ATTR_STRING: return tflite_copy_string(flat_string(table, number), arena, into);
    case ATTR_FLOAT: *(float *)into = flat_float(table, number); return NULL;
    case ATTR_BOOL: *(bool *)into = flat_int(table, number, f->type, f->fallback); return NULL;
    default: *(int64_t *)into = flat_int(table, number, f->type, f->fallback); return NULL;
    }
}

tufa_status *tflite_read_options(int tag, flat_table table, mem_arena *arena, tflite_options *out) {
    *out = (tflite_options){.container = str_of(""), .shared_name = str_of("")};
    for (size_t i = 0; i < COUNT_OF(kinds) && table.at; i++)
        if (kinds[i].tag == tag) out->kind = &kinds[i];
    int count = out->kind ? out->kind->count : 0;
    out->is_newer = tag && flat_has_from(table, count);
    for (int i = 0; i < count; i++) {
        const tflite_option *field = &out->kind->fields[i];
        if (field->name) TRY(read_field(field, table, i, arena, (char *)out + field->offset));
    }
    return NULL;
}

tflite_options tflite_options_for(int code) {
    tflite_options options = {.container = str_of(""), .shared_name = str_of("")};
    str name = str_of(tflite_builtin_name(code) ?: "");
    for (size_t i = 0; i < COUNT_OF(kinds) && !options.kind; i++)
        if (str_find_word(kinds[i].ops, name) >= 0) options.kind = &kinds[i];
    for (int i = 0; options.kind && i < options.kind->count; i++) {
        const tflite_option *field = &options.kind->fields[i];
        if (field->fallback && field->kind == ATTR_INT)
            *(int64_t *)((char *)&options + field->offset) = field->fallback;
    }
    return options;
}

bool tflite_find_option(const tflite_options *options, const char *name, attr_value *out) {
    for (int i = 0; options->kind && i < options->kind->count; i++) {
        const tflite_option *field = &options->kind->fields[i];
        *out = (attr_value){field->kind, (const char *)options + field->offset};
        if (field->name && !strcmp(field->name, name)) return true;
    }
    return false;
}

static const tufa_dtype dtypes[] = {
    TUFA_F32,     TUFA_F16, TUFA_I32, TUFA_U8,  TUFA_I64,  TUFA_STRING, TUFA_BOOL,
    TUFA_I16,     TUFA_C64, TUFA_I8,  TUFA_F64, TUFA_C128, TUFA_U64,    TUFA_RESOURCE,
    TUFA_VARIANT, TUFA_U32, TUFA_U16, TUFA_I8,  TUFA_BF16,
};

tufa_dtype tflite_dtype(int64_t type) {
    return type >= 0 && type < (int64_t)COUNT_OF(dtypes) ? dtypes[type] : TUFA_NO_DTYPE;
}

int tflite_type_of(tufa_dtype dtype) {
    for (size_t type = 0; type < COUNT_OF(dtypes); type++)
        if (dtypes[type] == dtype) return (int)type;
    return -1;
}
