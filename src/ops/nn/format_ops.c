/* Carrying axis numbers and per-axis values from one data format to another. */
#include "ops/ops.h"

typedef struct {
    str src_format, dst_format;
} format_attrs;

static int64_t place_in(str format, char letter) {
    const char *found = memchr(format.data, letter, format.size);
    return found ? found - format.data : -1;
}

static tufa_status *check_formats(const op_types *t) {
    const format_attrs *attrs = t->attrs;
    str from = attrs->src_format, to = attrs->dst_format;
    bool valid = (from.size == 4 || from.size == 5) && to.size == from.size;
    for (int64_t i = 0; valid && i < (int64_t)from.size; i++)
        valid = place_in(from, from.data[i]) == i && place_in(to, from.data[i]) >= 0;
    REQUIRE(valid, "\"%.*s\" and \"%.*s\" are not two orders of the same 4 or 5 axes",
            STR_ARGS(from), STR_ARGS(to));
    return op_same_shape(t);
}

static tufa_status *dim_map_eval(op_call *call) {
    const format_attrs *attrs = call->attrs;
    for (int64_t i = 0; i < call->in[0].count; i++) {
        int axis;
        TRY(shape_axis(tensor_int(&call->in[0], i), (int)attrs->src_format.size, &axis));
        tensor_set_int(&call->out[0], i, place_in(attrs->dst_format, attrs->src_format.data[axis]));
    }
    return NULL;
}

static tufa_status *permute_shape(const op_types *t) {
    TRY(check_formats(t));
    const tensor_shape *x = &t->in[0].shape;
    int64_t rank = (int64_t)((const format_attrs *)t->attrs)->src_format.size;
    REQUIRE((x->dims[0] == rank || x->dims[0] == rank - 2) &&
                (x->rank == 1 || (x->rank == 2 && x->dims[1] == 2)),
            "x has shape %s, but must have an item or a pair for each axis, or each spatial one",
            SHAPE_TEXT(x));
    return NULL;
}

/* The letters of the axes that x describes, which may be only the spatial ones. */
static str described(str format, int64_t count, char *room) {
    str kept = {room, 0};
    for (size_t i = 0; i < format.size; i++)
        if (count == (int64_t)format.size || place_in(str_of("DHW"), format.data[i]) >= 0)
            room[kept.size++] = format.data[i];
    return kept;
}

static tufa_status *permute_eval(op_call *call) {
    const format_attrs *attrs = call->attrs;
    const tensor *x = &call->in[0];
    int64_t count = x->shape.dims[0], width = x->count / count;
    char room[2][5];
    str from = described(attrs->src_format, count, room[0]),
        to = described(attrs->dst_format, count, room[1]);
    REQUIRE((int64_t)from.size == count, "the formats do not have %" PRId64 " spatial axes", count);
    for (int64_t i = 0; i < count; i++)
        memcpy(tensor_at(&call->out[0], place_in(to, from.data[i]) * width),
               tensor_at(x, i * width), width * dtype_size(x->dtype));
    return NULL;
}

#define FORMAT_OP(flags)                                                                  \
    .inputs = OP_ARGS(ARG("x", DTYPES_INDEX, ARG_T | flags)),                             \
    .outputs = OP_ARGS(ARG("y", 0, ARG_T)),                                               \
    .attrs = OP_ATTRS(format_attrs, OP_ATTR(format_attrs, src_format, OP_STRING("NHWC")), \
                      OP_ATTR(format_attrs, dst_format, OP_STRING("NCHW")))

const op_def op_data_format_dim_map = {
    .name = "DataFormatDimMap",
    FORMAT_OP(0),
    .shape = check_formats,
    .eval = dim_map_eval,
};

const op_def op_data_format_vec_permute = {
    .name = "DataFormatVecPermute",
    FORMAT_OP(ARG_MIN_RANK(1)),
    .shape = permute_shape,
    .eval = permute_eval,
};
