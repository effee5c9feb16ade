/* Tensors as serialized TensorProto messages. */
#include "ops/ops.h"
#include "ops/string/strings.h"
#include "wire/tensor_proto.h"

#define STORED_DTYPES (DTYPES_PLAIN | DTYPE(STRING))

typedef struct {
    tufa_dtype out_type;
} parse_tensor_attrs;

static tufa_status *read_tensor(op_call *call) {
    const parse_tensor_attrs *attrs = call->attrs;
    const Tf__Tensor *proto;
    TRY(wire_decode(wire_over(&tf__tensor__descriptor, strings_of(&call->in[0])[0]), call->scratch,
                    &proto));
    TRY(wire_tensor(proto, call->env->budget, &call->out[0]));
    REQUIRE(call->out[0].dtype == attrs->out_type, "the tensor is %s, but out_type is %s",
            dtype_name(call->out[0].dtype), dtype_name(attrs->out_type));
    return NULL;
}

static tufa_status *parse_tensor_eval(op_call *call) { return status_of_input(read_tensor(call)); }

const op_def op_parse_tensor = {
    .name = "ParseTensor",
    .inputs = OP_ARGS(ARG("serialized", DTYPE(STRING), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", STORED_DTYPES, 0, ARG_DTYPE(parse_tensor_attrs, out_type))),
    .attrs = OP_ATTRS(parse_tensor_attrs, OP_ATTR(parse_tensor_attrs, out_type)),
    .traits = OP_DYNAMIC,
    .eval = parse_tensor_eval,
};

static tufa_status *set_elements(const op_call *call, const tensor *t, Tf__Tensor *proto) {
    if (t->dtype != TUFA_STRING) {
        proto->tensor_content = (ProtobufCBinaryData){tensor_bytes(t), t->data};
        return NULL;
    }
    TRY_NEW(proto->string_val, call->scratch, t->count);
    proto->n_string_val = (size_t)t->count;
    for (int64_t i = 0; i < t->count; i++)
        proto->string_val[i] =
            (ProtobufCBinaryData){strings_of(t)[i].size, (uint8_t *)strings_of(t)[i].data};
    return NULL;
}

static tufa_status *serialize_eval(op_call *call) {
    const tensor *t = &call->in[0];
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
    TRY(set_elements(call, t, &proto));

    size_t size = protobuf_c_message_get_packed_size(&proto.base);
    REQUIRE(size <= INT32_MAX, "the tensor is too large for a protobuf message");
    uint8_t *bytes;
    TRY(op_scratch(call, (int64_t)size, 1, &bytes));
    strings_of(&call->out[0])[0] =
        (str){(char *)bytes, protobuf_c_message_pack(&proto.base, bytes)};
    return NULL;
}

const op_def op_serialize_tensor = {
    .name = "SerializeTensor",
    .inputs = OP_ARGS(ARG("tensor", STORED_DTYPES)),
    .outputs = OP_ARGS(ARG("serialized", DTYPE(STRING), ARG_RANK(0))),
    .eval = serialize_eval,
};
