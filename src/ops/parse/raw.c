/* The bytes of strings, read as numbers. */
#include "ops/ops.h"
#include "ops/string/strings.h"
#include "tensor/convert.h"

typedef struct {
    tufa_dtype out_type;
    bool little_endian;
} raw_attrs;

static tufa_status *shape_for_length(const tensor_shape *strings, tufa_dtype dtype, int64_t length,
                                     tensor_shape *out) {
    int64_t size = (int64_t)dtype_size(dtype);
    REQUIRE(!dim_is_known(length) || length % size == 0,
            "%" PRId64 " bytes are not a whole number of %s elements", length, dtype_name(dtype));
    *out = *strings;
    return shape_append(out, dim_is_known(length) ? length / size : DIM_UNKNOWN);
}

/* Each string is cut, or padded with zeros, to the length of the output's rows. */
static tufa_status *copy_rows(op_call *call) {
    const raw_attrs *attrs = call->attrs;
    const tensor *out = &call->out[0];
    size_t size = dtype_size(out->dtype), length = (size_t)shape_last(&out->shape) * size;
    uint8_t *bytes = out->data;
    for (int64_t i = 0; i < call->in[0].count; i++) {
        str s = strings_of(&call->in[0])[i];
        size_t copied = s.size < length ? s.size : length;
        mem_copy(bytes + i * length, s.data, copied);
        memset(bytes + i * length + copied, 0, length - copied);
    }
    if (out->dtype == TUFA_BOOL)
        for (int64_t i = 0; i < out->count; i++) bytes[i] = bytes[i] != 0;
    if (!attrs->little_endian)
        tensor_swap_bytes(bytes, tensor_bytes(out),
                          dtype_in(out->dtype, DTYPES_COMPLEX) ? size / 2 : size);
    return NULL;
}

static tufa_status *raw_shape(const op_types *t) {
    return shape_for_length(&t->in[0].shape, t->out[0].dtype, DIM_UNKNOWN, &t->out[0].shape);
}

static tufa_status *raw_eval(op_call *call) {
    const tensor *in = &call->in[0];
    size_t length = in->count ? strings_of(in)[0].size : 0;
    for (int64_t i = 1; i < in->count; i++)
        REQUIRE(strings_of(in)[i].size == length,
                "string %" PRId64 " has %zu bytes, but the first has %zu", i,
                strings_of(in)[i].size, length);
    tensor_shape shape;
    TRY(shape_for_length(&in->shape, call->out[0].dtype, (int64_t)length, &shape));
    TRY(op_allocate(call, 0, &shape));
    return copy_rows(call);
}

#define GIVES_NUMBERS                                                                           \
    .outputs =                                                                                  \
        OP_ARGS(ARG("output", DTYPES_NUMBER | DTYPE(BOOL), 0, ARG_DTYPE(raw_attrs, out_type))), \
    .attrs =                                                                                    \
        OP_ATTRS(raw_attrs, OP_ATTR(raw_attrs, out_type), OP_ATTR(raw_attrs, little_endian, true))

const op_def op_decode_raw = {
    .name = "DecodeRaw",
    .inputs = OP_ARGS(ARG("bytes", DTYPE(STRING))),
    GIVES_NUMBERS,
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = raw_shape,
    .eval = raw_eval,
};

static tufa_status *padded_shape(const op_types *t) {
    int64_t length = ir_type_element(&t->in[1], 0);
    REQUIRE(!dim_is_known(length) || length > 0, "fixed_length must be positive");
    return shape_for_length(&t->in[0].shape, t->out[0].dtype, length, &t->out[0].shape);
}

const op_def op_decode_padded_raw = {
    .name = "DecodePaddedRaw",
    .inputs = OP_ARGS(ARG("input_bytes", DTYPE(STRING)),
                      ARG("fixed_length", DTYPE(I32), ARG_PARTIAL | ARG_RANK(0))),
    GIVES_NUMBERS,
    .traits = OP_SYMBOLIC,
    .shape = padded_shape,
    .eval = copy_rows,
};
