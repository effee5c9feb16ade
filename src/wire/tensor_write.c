/* Tensors as protobuf, straight from their elements. */
#include "tensor/element.h"
#include "wire/encode.h"
#include "wire/tensor_proto.h"

enum { SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3, DIM_SIZE = 1 };

void wire_put_shape(text *out, const tensor_shape *shape) {
    for (int i = 0; i < shape->rank; i++) {
        size_t dim = wire_begin(out, SHAPE_DIM);
        wire_put_int(out, DIM_SIZE, int_max(shape->dims[i], -1));
        wire_end(out, dim);
    }
    wire_put_int(out, SHAPE_UNKNOWN_RANK, shape->rank == RANK_UNKNOWN);
}

/* Every length as a varint, and then every string. */
static void put_string_content(text *out, const str *strings, int64_t count) {
    text lengths = {0};
    size_t size = 0;
    for (int64_t i = 0; i < count; size += strings[i++].size)
        wire_put_varint(&lengths, strings[i].size);
    wire_put_head(out, WIRE_TENSOR_CONTENT, lengths.size + size);
    text_append(out, lengths.data, lengths.size);
    out->failed |= lengths.failed;
    text_free(&lengths);
    for (int64_t i = 0; i < count; i++) text_append(out, strings[i].data, strings[i].size);
}

uint32_t wire_list_of(tufa_dtype dtype) {
    static const uint8_t numbers[DTYPE_COUNT] = {
        [TUFA_F32] = 5,   [TUFA_F64] = 6,   [TUFA_STRING] = 8, [TUFA_C64] = 9,
        [TUFA_I64] = 10,  [TUFA_BOOL] = 11, [TUFA_C128] = 12,  [TUFA_F16] = 13,
        [TUFA_BF16] = 13, [TUFA_U32] = 16,  [TUFA_U64] = 17};
    enum { INT_VAL = 7 };
    return numbers[dtype] ?: INT_VAL;
}

static void put_varints(text *out, tensor t) {
    if (t.dtype == TUFA_F16 || t.dtype == TUFA_BF16) t.dtype = TUFA_U16;
    for (int64_t i = 0; i < t.count; i++) wire_put_varint(out, (uint64_t)tensor_int(&t, i));
}

void wire_put_tensor(text *out, const tensor *t, bool as_content) {
    wire_put_int(out, WIRE_TENSOR_DTYPE, t->dtype);
    size_t shape = wire_begin(out, WIRE_TENSOR_SHAPE);
    wire_put_shape(out, &t->shape);
    wire_end(out, shape);
    if (!t->count) return;
    const uint32_t number = as_content ? WIRE_TENSOR_CONTENT : wire_list_of(t->dtype);
    if (t->dtype == TUFA_STRING && as_content) {
        put_string_content(out, t->data, t->count);
    } else if (t->dtype == TUFA_STRING) {
        for (int64_t i = 0; i < t->count; i++)
            wire_put_string(out, number, ((const str *)t->data)[i]);
    } else if (as_content || dtype_in(t->dtype, DTYPES_LISTED_AS_BYTES)) {
        wire_put_string(out, number, (str){t->data, tensor_bytes(t)});
    } else {
        size_t list = wire_begin(out, number);
        put_varints(out, *t);
        wire_end(out, list);
    }
}
