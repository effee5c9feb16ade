/* Base64 in its URL-safe alphabet. */
#include "data/base64.h"
#include "ops/ops.h"
#include "ops/string/strings.h"

typedef struct {
    bool pad;
} base64_attrs;

static tufa_status *encode(const op_call *call, str in, str *out) {
    const base64_attrs *attrs = call->attrs;
    char *digits;
    TRY(op_scratch(call, (int64_t)base64_size(in.size, attrs->pad), 1, &digits));
    base64_encode(in, BASE64_URL_SAFE, attrs->pad, digits);
    *out = (str){digits, base64_size(in.size, attrs->pad)};
    return NULL;
}

static tufa_status *encode_eval(op_call *call) {
    for (int64_t i = 0; i < call->in[0].count; i++)
        TRY(encode(call, strings_of(&call->in[0])[i], &strings_of(&call->out[0])[i]));
    return NULL;
}

const op_def op_encode_base64 = {
    .name = "EncodeBase64",
    STRING_MAP(DTYPE(STRING)),
    .attrs = OP_ATTRS(base64_attrs, OP_ATTR(base64_attrs, pad, false)),
    .shape = op_same_shape,
    .eval = encode_eval,
};

static tufa_status *decode(const op_call *call, str in, str *out) {
    char *bytes;
    TRY(op_scratch(call, (int64_t)(in.size * 3 / 4), 1, &bytes));
    tufa_status *fault = base64_decode(in, BASE64_URL_SAFE, bytes, out);
    tufa_status *error = fault ? string_fail(in, "%s", tufa_status_message(fault)) : NULL;
    tufa_status_free(fault);
    return error;
}

static tufa_status *decode_eval(op_call *call) {
    for (int64_t i = 0; i < call->in[0].count; i++)
        TRY(decode(call, strings_of(&call->in[0])[i], &strings_of(&call->out[0])[i]));
    return NULL;
}

const op_def op_decode_base64 = {
    .name = "DecodeBase64",
    STRING_MAP(DTYPE(STRING)),
    .shape = op_same_shape,
    .eval = decode_eval,
};
