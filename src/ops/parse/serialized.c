#include "ops/parse/serialized.h"

#include "ops/ops.h"
#include "ops/string/strings.h"
#include "wire/tensor_proto.h"

#define STORED_DTYPES (DTYPES_PLAIN | DTYPE(STRING))

typedef struct {
    tufa_dtype out_type;
} parse_tensor_attrs;

tufa_status *serialized_read(const op_call *call, str message, tensor *out) {
    const Tf__Tensor *proto;
    TRY(status_of_input(
        wire_decode(wire_over(&tf__tensor__descriptor, message), call->scratch, &proto)));
    return status_of_input(wire_tensor(proto, call->env->budget, out));
}

static tufa_status *parse_tensor_eval(op_call *call) {
    const parse_tensor_attrs *attrs = call->attrs;
    TRY(serialized_read(call, strings_of(&call->in[0])[0], &call->out[0]));
    REQUIRE(call->out[0].dtype == attrs->out_type, "the tensor is %s, but out_type is %s",
            dtype_name(call->out[0].dtype), dtype_name(attrs->out_type));
    return NULL;
}

const op_def op_parse_tensor = {
    .name = "ParseTensor",
    .inputs = OP_ARGS(ARG("serialized", DTYPE(STRING), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", STORED_DTYPES, 0, ARG_DTYPE(parse_tensor_attrs, out_type))),
    .attrs = OP_ATTRS(parse_tensor_attrs, OP_ATTR(parse_tensor_attrs, out_type)),
    .traits = OP_DYNAMIC,
    .eval = parse_tensor_eval,
};

/* Every length as a varint, and then every string. */
static tufa_status *pack_strings(const op_call *call, const tensor *t, ProtobufCBinaryData *out) {
    enum { LONGEST_VARINT = 10 };
    const str *strings = strings_of(t);
    int64_t room = 0;
    for (int64_t i = 0; i < t->count; i++) room += LONGEST_VARINT + (int64_t)strings[i].size;
    TRY(op_scratch(call, room, 1, &out->data));
    for (int64_t i = 0; i < t->count; i++) {
        size_t rest = strings[i].size;
        for (; rest >= 0x80; rest >>= 7) out->data[out->len++] = (uint8_t)(rest | 0x80);
        out->data[out->len++] = (uint8_t)rest;
    }
    for (int64_t i = 0; i < t->count; out->len += strings[i++].size)
        mem_copy(out->data + out->len, strings[i].data, strings[i].size);
    return NULL;
}

static tufa_status *set_elements(const op_call *call, const tensor *t, bool packed,
                                 Tf__Tensor *proto) {
    if (t->dtype != TUFA_STRING) {
        proto->tensor_content = (ProtobufCBinaryData){tensor_bytes(t), t->data};
        return NULL;
    }
    if (packed) return pack_strings(call, t, &proto->tensor_content);
    TRY_NEW(proto->string_val, call->scratch, t->count);
    proto->n_string_val = (size_t)t->count;
    for (int64_t i = 0; i < t->count; i++)
        proto->string_val[i] =
            (ProtobufCBinaryData){strings_of(t)[i].size, (uint8_t *)strings_of(t)[i].data};
    return NULL;
}

tufa_status *serialized_write(const op_call *call, const tensor *t, bool packed, str *out) {
    Tf__Shape__Dim dims[LIMIT_RANK], *listed[LIMIT_RANK];
    for (int i = 0; i < t->shape.rank; i++) {
        tf__shape__dim__init(listed[i] = &dims[i]);
        dims[i].size = t->shape.dims[i];
    }
    Tf__Shape shape = TF__SHAPE__INIT;
    shape.n_dim = (size_t)t->shape.rank;
    shape.dim = listed;
    Tf__Tensor proto = TF__TENSOR__INIT;
    proto.dtype = (Tf__DataType)t->dtype;
    proto.tensor_shape = &shape;
    TRY(set_elements(call, t, packed, &proto));

    size_t size = protobuf_c_message_get_packed_size(&proto.base);
    REQUIRE(size <= INT32_MAX, "the tensor is too large for a protobuf message");
    uint8_t *bytes;
    TRY(op_scratch(call, (int64_t)size, 1, &bytes));
    *out = (str){(char *)bytes, protobuf_c_message_pack(&proto.base, bytes)};
    return NULL;
}

static tufa_status *serialize_eval(op_call *call) {
    return serialized_write(call, &call->in[0], false, strings_of(&call->out[0]));
}

const op_def op_serialize_tensor = {
    .name = "SerializeTensor",
    .inputs = OP_ARGS(ARG("tensor", STORED_DTYPES)),
    .outputs = OP_ARGS(ARG("serialized", DTYPE(STRING), ARG_RANK(0))),
    .eval = serialize_eval,
};
