/* Base64 in its URL-safe alphabet. */
#include "ops/ops.h"
#include "ops/string/strings.h"

typedef struct {
    bool pad;
} base64_attrs;

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static tufa_status *encode(const op_call *call, str in, str *out) {
    const base64_attrs *attrs = call->attrs;
    int64_t digits = int_ceil_div(4 * (int64_t)in.size, 3);
    int64_t size = attrs->pad ? int_round_up(digits, 4) : digits;
    char *at;
    TRY(op_scratch(call, size, 1, &at));
    *out = (str){at, (size_t)size};
    memset(at + digits, '=', (size_t)(size - digits));
    uint32_t bits = 0;
    int pending = 0;
    for (size_t i = 0; i < in.size; i++) {
        bits = bits << 8 | (uint8_t)in.data[i];
        for (pending += 8; pending >= 6;) *at++ = ALPHABET[bits >> (pending -= 6) & 63];
    }
    if (pending) *at = ALPHABET[bits << (6 - pending) & 63];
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

/* `values` has -1 for each byte that is not a digit. */
static tufa_status *decode(const op_call *call, const int8_t *values, str in, str *out) {
    size_t digits = in.size;
    if (in.size % 4 == 0 && str_ends_with(in, str_of("=")))
        digits -= str_ends_with(in, str_of("==")) ? 2 : 1;
    if (digits % 4 == 1) return string_fail(in, "has a length that base64 never has");
    char *at;
    TRY(op_scratch(call, (int64_t)(digits * 3 / 4), 1, &at));
    *out = (str){at, digits * 3 / 4};
    uint32_t bits = 0;
    for (size_t i = 0, pending = 0; i < digits; i++) {
        int8_t value = values[(uint8_t)in.data[i]];
        if (value < 0) return string_fail(in, "is not URL-safe base64 at byte %zu", i);
        bits = bits << 6 | (uint8_t)value;
        if ((pending += 6) >= 8) *at++ = (char)(bits >> (pending -= 8));
    }
    return NULL;
}

static tufa_status *decode_eval(op_call *call) {
    int8_t values[256];
    memset(values, -1, sizeof values);
    for (int i = 0; ALPHABET[i]; i++) values[(uint8_t)ALPHABET[i]] = (int8_t)i;
    for (int64_t i = 0; i < call->in[0].count; i++)
        TRY(decode(call, values, strings_of(&call->in[0])[i], &strings_of(&call->out[0])[i]));
    return NULL;
}

const op_def op_decode_base64 = {
    .name = "DecodeBase64",
    STRING_MAP(DTYPE(STRING)),
    .shape = op_same_shape,
    .eval = decode_eval,
};
