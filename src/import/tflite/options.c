#include "import/tflite/options.h"

enum { MOST_FIELDS = 8 };

typedef struct {
    const char *name; /* NULL for a field that changes nothing */
    size_t offset;
    attr_kind kind;
    flat_type type; /* of a number in the file */
    int64_t fallback;
} option_field;

/* The fields in the schema's order. */
typedef struct options_kind {
    int tag, count;
    option_field fields[MOST_FIELDS];
} options_kind;

#define KIND(tag, ...)                                                  \
    {                                                                   \
        tag, COUNT_OF(((option_field[]){__VA_ARGS__})), { __VA_ARGS__ } \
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
static const options_kind kinds[] = {
    /* Conv2D */ KIND(1, STRIDES, ACTIVATION, DILATIONS, BYTE(bias_type)),
    /* DepthwiseConv2D */ KIND(2, STRIDES, WORD(depth_multiplier), ACTIVATION, DILATIONS),
    /* Pool2D */ KIND(5, STRIDES, WORD(window_w), WORD(window_h), ACTIVATION),
    /* RNN */ KIND(7, ACTIVATION, ASYMMETRIC),
    /* FullyConnected */
    KIND(8, ACTIVATION, BYTE(variant), BYTE(keep_dims), ASYMMETRIC, BYTE(bias_type)),
    /* Softmax */ KIND(9, WORD(beta)),
    /* Concatenation */ KIND(10, WORD(axis), ACTIVATION),
    /* Add */ KIND(11, ACTIVATION, BYTE(by_shifts, 1)),
    /* L2Norm */ KIND(12, ACTIVATION),
    /* LocalResponseNorm */ KIND(13, WORD(depth_radius), WORD(bias), WORD(alpha), WORD(beta)),
    /* LSTM */ KIND(14, LSTM, BYTE(variant), ASYMMETRIC),
    /* ResizeBilinear */ KIND(15, IGNORED, IGNORED, BYTE(align_corners), BYTE(half_pixel_centers)),
    /* Reshape */ KIND(17, WORD(new_shape)),
    /* SpaceToDepth */ KIND(19, WORD(block_size)),
    /* Mul */ KIND(21, ACTIVATION),
    /* Gather */ KIND(23, WORD(axis), WORD(batch_dims)),
    /* Reducer */ KIND(27, BYTE(keep_dims)),
    /* Sub */ KIND(28, ACTIVATION, BYTE(by_shifts, 1)),
    /* Div */ KIND(29, ACTIVATION),
    /* Squeeze */ KIND(30, WORD(squeeze_dims)),
    /* SequenceRNN */ KIND(31, BYTE(time_major), ACTIVATION, ASYMMETRIC),
    /* StridedSlice */
    KIND(32, WORD(begin_mask), WORD(end_mask), WORD(ellipsis_mask), WORD(new_axis_mask),
         WORD(shrink_axis_mask), BYTE(end_is_offset)),
    /* Split */ KIND(35, WORD(num_split)),
    /* Cast */ KIND(37, IGNORED, IGNORED),
    /* ArgMax */ KIND(40, IGNORED),
    /* TransposeConv */ KIND(49, STRIDES, ACTIVATION, BYTE(bias_type)),
    /* SparseToDense */ KIND(50, BYTE(validate_indices)),
    /* Shape */ KIND(55, IGNORED),
    /* ArgMin */ KIND(57, IGNORED),
    /* FakeQuant */ KIND(58, WORD(min), WORD(max), WORD(num_bits), BYTE(narrow_range)),
    /* Pack */ KIND(59, IGNORED, WORD(axis)),
    /* OneHot */ KIND(61, WORD(axis)),
    /* Unpack */ KIND(64, WORD(num), WORD(axis)),
    /* BidirectionalLSTM */ KIND(69, LSTM, BYTE(merge_outputs), BYTE(time_major, 1), ASYMMETRIC),
    /* BidirectionalRNN */ KIND(70, BYTE(time_major), ACTIVATION, BYTE(merge_outputs), ASYMMETRIC),
    /* UnidirectionalLSTM */ KIND(71, LSTM, BYTE(time_major), ASYMMETRIC, BYTE(variant)),
    /* ResizeNearestNeighbor */ KIND(74, BYTE(align_corners), BYTE(half_pixel_centers)),
    /* LeakyRelu */ KIND(75, WORD(alpha)),
    /* MirrorPad */ KIND(77, BYTE(is_symmetric)),
    /* SplitV */ KIND(79, WORD(num_split)),
    /* Unique */ KIND(80, IGNORED),
    /* ReverseSequence */ KIND(87, WORD(seq_dim), WORD(batch_dim)),
    /* If */ KIND(92, WORD(subgraph), WORD(other_subgraph)),
    /* While */ KIND(93, WORD(subgraph), WORD(other_subgraph)),
    /* DepthToSpace */ KIND(94, WORD(block_size)),
    /* BatchMatMul */ KIND(101, BYTE(adj_x), BYTE(adj_y), ASYMMETRIC),
    /* Cumsum */ KIND(102, BYTE(exclusive), BYTE(reverse)),
    /* CallOnce */ KIND(103, WORD(subgraph)),
    /* Conv3D */
    KIND(106, BYTE(padding), WORD(stride_d), WORD(stride_w), WORD(stride_h), ACTIVATION,
         WORD(dilation_d, 1), DILATIONS),
    /* Hashtable */ KIND(107, WORD(table_id), BYTE(key_type), BYTE(value_type)),
    /* VarHandle */ KIND(111, BYTE(container), BYTE(shared_name)),
    /* Random */ KIND(114, FIELD(seed, FLAT_I64), FIELD(seed2, FLAT_I64)),
    /* Bucketize */ KIND(115, WORD(boundaries)),
    /* Gelu */ KIND(116, BYTE(approximate)),
    /* Composite */
    KIND(TFLITE_SECOND_UNION + 21, IGNORED, WORD(subgraph), IGNORED, IGNORED, IGNORED),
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

static tufa_status *read_field(const option_field *f, flat_table table, int number,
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
        const option_field *field = &out->kind->fields[i];
        if (field->name) TRY(read_field(field, table, i, arena, (char *)out + field->offset));
    }
    return NULL;
}

bool tflite_find_option(const tflite_options *options, const char *name, attr_value *out) {
    for (int i = 0; options->kind && i < options->kind->count; i++) {
        const option_field *field = &options->kind->fields[i];
        *out = (attr_value){field->kind, (const char *)options + field->offset};
        if (field->name && !strcmp(field->name, name)) return true;
    }
    return false;
}

tufa_dtype tflite_dtype(int64_t type) {
    static const tufa_dtype dtypes[] = {
        TUFA_F32,     TUFA_F16, TUFA_I32, TUFA_U8,  TUFA_I64,  TUFA_STRING, TUFA_BOOL,
        TUFA_I16,     TUFA_C64, TUFA_I8,  TUFA_F64, TUFA_C128, TUFA_U64,    TUFA_RESOURCE,
        TUFA_VARIANT, TUFA_U32, TUFA_U16, TUFA_I8,  TUFA_BF16,
    };
    return type >= 0 && type < (int64_t)COUNT_OF(dtypes) ? dtypes[type] : TUFA_NO_DTYPE;
}
