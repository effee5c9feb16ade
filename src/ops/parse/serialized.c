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
    REQUIRE(proto->dtype, "the tensor has no dtype");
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

static tufa_status *keep(const op_call *call, const text *message, str *out) {
    TRY(text_status(message));
    REQUIRE(message->size <= INT32_MAX, "the tensor is too large for a protobuf message");
    char *bytes;
    TRY(op_scratch(call, (int64_t)message->size, 1, &bytes));
    *out = (str){memcpy(bytes, message->data, message->size), message->size};
    return NULL;
}

tufa_status *serialized_write(const op_call *call, const tensor *t, bool packed, str *out) {
    text message = {0};
    wire_put_tensor(&message, t, packed || t->dtype != TUFA_STRING);
    tufa_status *error = keep(call, &message, out);
    text_free(&message);
    return error;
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
