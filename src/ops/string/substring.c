/* Measuring strings and cutting pieces out of them. */
#include "ops/ops.h"
#include "ops/pace.h"
#include "ops/string/strings.h"
#include "tensor/walk.h"

static tufa_status *strip_eval(op_call *call) {
    for (int64_t i = 0; i < call->in[0].count; i++)
        strings_of(&call->out[0])[i] = string_strip(strings_of(&call->in[0])[i]);
    return NULL;
}

const op_def op_string_strip = {
    .name = "StringStrip",
    STRING_MAP(DTYPE(STRING)),
    .shape = op_same_shape,
    .eval = strip_eval,
};

enum { UNIT_BYTE, UNIT_CHARACTER };

typedef struct {
    int unit;
} unit_attrs;

#define UNIT_ATTRS OP_ATTRS(unit_attrs, OP_ENUM(unit_attrs, unit, "BYTE UTF8_CHAR", UNIT_BYTE))

/* These ops do not validate UTF-8: a character starts at any byte that does not continue one. */
static bool continues(char byte) { return ((uint8_t)byte & 0xc0) == 0x80; }

static int64_t count_characters(str s) {
    int64_t count = 0;
    for (size_t i = 0; i < s.size; i++) count += !continues(s.data[i]);
    return count;
}

static tufa_status *length_eval(op_call *call) {
    const unit_attrs *attrs = call->attrs;
    const str *in = call->in[0].data;
    int32_t *out = call->out[0].data;
    for (int64_t i = 0; i < call->in[0].count; i++)
        out[i] =
            (int32_t)(attrs->unit == UNIT_BYTE ? (int64_t)in[i].size : count_characters(in[i]));
    return NULL;
}

const op_def op_string_length = {
    .name = "StringLength",
    STRING_MAP(DTYPE(I32)),
    .attrs = UNIT_ATTRS,
    .shape = op_same_shape,
    .eval = length_eval,
};

/* Moves *at by `count` units either way, as far as the string goes. False if it ends first. */
static bool advance(str s, int unit, int64_t count, int64_t *at) {
    int64_t size = (int64_t)s.size;
    if (unit == UNIT_BYTE) {
        int64_t moved = int_clamp(count, -*at, size - *at);
        *at += moved;
        return moved == count;
    }
    for (; count > 0 && *at < size; count--) do
            ++*at;
        while (*at < size && continues(s.data[*at]));
    for (; count < 0 && *at > 0; count++) do
            --*at;
        while (*at > 0 && continues(s.data[*at]));
    return count == 0;
}

static tufa_status *cut(str s, int unit, int64_t position, int64_t length, str *out) {
    int64_t begin = position < 0 ? (int64_t)s.size : 0;
    if (!advance(s, unit, position, &begin))
        return string_fail(s, "has no position %" PRId64, position);
    if (length < 0) { /* what TensorFlow's arithmetic happens to give */
        REQUIRE(unit == UNIT_BYTE || position >= 0, "pos and len are both negative");
        length = unit == UNIT_BYTE ? INT64_MAX : 0;
    }
    int64_t end = begin;
    advance(s, unit, length, &end);
    *out = str_slice(s, (size_t)begin, (size_t)end);
    return NULL;
}

static tufa_status *substr_shape(const op_types *t) {
    TRY(op_expect_shape(t, 2, &t->in[1].shape));
    return shape_broadcast(&t->in[0].shape, &t->in[1].shape, &t->out[0].shape);
}

static tufa_status *substr_eval(op_call *call) {
    const unit_attrs *attrs = call->attrs;
    const str *in = call->in[0].data;
    int64_t *positions, *lengths;
    TRY(tensor_ints(&call->in[1], call->scratch, &positions));
    TRY(tensor_ints(&call->in[2], call->scratch, &lengths));
    tensor_walk w = walk_over(&call->out[0].shape);
    walk_add_broadcast(&w, &call->in[0].shape);
    walk_add_broadcast(&w, &call->in[1].shape);
    WALK_EACH(&w) {
        for (int64_t i = 0, at = w.at[1]; i < w.length; i++, at += w.step[1]) {
            str s = in[w.at[0] + i * w.step[0]], *out = &strings_of(&call->out[0])[w.first + i];
            TRY(cut(s, attrs->unit, positions[at], lengths[at], out));
            TRY(op_pace(call, (int64_t)s.size));
        }
    }
    return NULL;
}

const op_def op_substr = {
    .name = "Substr",
    .inputs = OP_ARGS(ARG("input", DTYPE(STRING)), ARG("pos", DTYPES_INDEX, ARG_T),
                      ARG("len", DTYPES_INDEX, ARG_T)),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING))),
    .attrs = UNIT_ATTRS,
    .traits = OP_SYMBOLIC,
    .shape = substr_shape,
    .eval = substr_eval,
};
