/* Strings to code points, and back. */
#include "ops/ops.h"
#include "ops/string/encoding.h"
#include "ops/string/strings.h"

enum { ERRORS_STRICT, ERRORS_REPLACE, ERRORS_IGNORE };
enum { CHAR_DROPPED = -2 };

typedef struct {
    str input_encoding;
    int output_encoding; /* the logarithm of its unit's size */
    int errors;
    int64_t replacement_char;
    bool replace_control_characters;
    tufa_dtype Tsplits;
} unicode_attrs;

#define ERROR_ATTRS                                                          \
    OP_ENUM(unicode_attrs, errors, "strict replace ignore", ERRORS_REPLACE), \
        OP_ATTR(unicode_attrs, replacement_char, CHAR_REPLACEMENT)
#define INPUT_ATTRS                                      \
    ERROR_ATTRS, OP_ATTR(unicode_attrs, input_encoding), \
        OP_ATTR(unicode_attrs, replace_control_characters, false)
#define OUTPUT_ATTR OP_ENUM(unicode_attrs, output_encoding, "UTF-8 UTF-16-BE UTF-32-BE")

static tufa_status *check_replacement(const unicode_attrs *attrs) {
    REQUIRE(attrs->replacement_char >= 0 && attrs->replacement_char <= CHAR_LAST,
            "replacement_char is not a code point");
    return NULL;
}

static tufa_status *check_input(const unicode_attrs *attrs) {
    char_encoding encoding;
    TRY(encoding_named(attrs->input_encoding, &encoding));
    return check_replacement(attrs);
}

/* The next character after the op's handling of errors, which may give CHAR_DROPPED. */
static tufa_status *read_character(const unicode_attrs *attrs, char_encoding encoding, str *rest,
                                   int32_t *out) {
    *out = encoding_read(encoding, rest);
    bool malformed = *out == CHAR_MALFORMED;
    REQUIRE(!malformed || attrs->errors != ERRORS_STRICT, "a string is not valid %.*s",
            STR_ARGS(attrs->input_encoding));
    if (malformed || (attrs->replace_control_characters && *out < ' '))
        *out = attrs->errors == ERRORS_IGNORE ? CHAR_DROPPED : (int32_t)attrs->replacement_char;
    return NULL;
}

static tufa_status *decode_shape(const op_types *t) {
    t->out[0].shape = SHAPE(dim_add(shape_count(&t->in[0].shape), 1));
    return check_input(t->attrs);
}

/* Sets the row splits, and the characters and their offsets if there is room for them yet. */
static tufa_status *decode_all(const op_call *call, int32_t *characters, int64_t *offsets) {
    const unicode_attrs *attrs = call->attrs;
    char_encoding named;
    TRY(encoding_named(attrs->input_encoding, &named));
    int64_t count = 0;
    tensor_set_int(&call->out[0], 0, 0);
    for (int64_t row = 0; row < call->in[0].count; row++) {
        str whole = strings_of(&call->in[0])[row], rest = whole;
        char_encoding encoding = encoding_begin(named, &rest);
        for (size_t offset = 0; rest.size; offset = whole.size - rest.size) {
            int32_t c;
            TRY(read_character(attrs, encoding, &rest, &c));
            if (c == CHAR_DROPPED) continue;
            if (characters) characters[count] = c;
            if (offsets) offsets[count] = (int64_t)offset;
            count++;
        }
        REQUIRE(attrs->Tsplits == TUFA_I64 || count <= INT32_MAX, "too long for int32 splits");
        tensor_set_int(&call->out[0], row + 1, count);
    }
    return NULL;
}

static tufa_status *decode_eval(op_call *call) {
    int64_t rows = call->in[0].count;
    TRY(op_allocate(call, 0, &SHAPE(rows + 1)));
    TRY(decode_all(call, NULL, NULL));
    for (int i = 1; i < call->out_count; i++)
        TRY(op_allocate(call, i, &SHAPE(tensor_int(&call->out[0], rows))));
    return decode_all(call, call->out[1].data, call->out_count > 2 ? call->out[2].data : NULL);
}

#define DECODE(op_name, ...)                                                                      \
    {                                                                                             \
        .name = op_name, .inputs = OP_ARGS(ARG("input", DTYPE(STRING))),                          \
        .outputs = OP_ARGS(                                                                       \
            ARG("row_splits", DTYPES_INDEX, ARG_RANK(1), ARG_DTYPE(unicode_attrs, Tsplits)),      \
            ARG("char_values", DTYPE(I32), ARG_RANK(1)), __VA_ARGS__),                            \
        .attrs = OP_ATTRS(unicode_attrs, INPUT_ATTRS, OP_ATTR(unicode_attrs, Tsplits, TUFA_I64)), \
        .traits = OP_DYNAMIC | OP_SYMBOLIC, .shape = decode_shape, .eval = decode_eval,           \
    }

const op_def op_unicode_decode = DECODE("UnicodeDecode");
const op_def op_unicode_decode_with_offsets =
    DECODE("UnicodeDecodeWithOffsets", ARG("char_to_byte_starts", DTYPE(I64), ARG_RANK(1)));

static tufa_status *transcode_shape(const op_types *t) {
    TRY(check_input(t->attrs));
    return op_same_shape(t);
}

static tufa_status *write_transcoded(const op_call *call, const void *context, int64_t i,
                                     text *out) {
    const unicode_attrs *attrs = call->attrs;
    str rest = strings_of(&call->in[0])[i];
    char_encoding encoding = encoding_begin(*(const char_encoding *)context, &rest);
    for (int32_t c; rest.size;) {
        TRY(read_character(attrs, encoding, &rest, &c));
        if (c != CHAR_DROPPED) encoding_write(1 << attrs->output_encoding, c, out);
    }
    return NULL;
}

static tufa_status *transcode_eval(op_call *call) {
    const unicode_attrs *attrs = call->attrs;
    char_encoding encoding;
    TRY(encoding_named(attrs->input_encoding, &encoding));
    return string_fill(call, write_transcoded, &encoding);
}

const op_def op_unicode_transcode = {
    .name = "UnicodeTranscode",
    STRING_MAP(DTYPE(STRING)),
    .attrs = OP_ATTRS(unicode_attrs, INPUT_ATTRS, OUTPUT_ATTR),
    .shape = transcode_shape,
    .eval = transcode_eval,
};

static tufa_status *encode_shape(const op_types *t) {
    REQUIRE(t->in[1].shape.dims[0] != 0, "input_splits must not be empty");
    t->out[0].shape = SHAPE(dim_add(t->in[1].shape.dims[0], -1));
    return check_replacement(t->attrs);
}

static bool is_code_point(int32_t c) { return c >= 0 && c <= CHAR_LAST; }

static bool is_character(int32_t c) {
    bool is_noncharacter = (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe;
    return is_code_point(c) && !char_is_surrogate(c) && !is_noncharacter;
}

static tufa_status *write_encoded(const op_call *call, const void *context, int64_t row,
                                  text *out) {
    const unicode_attrs *attrs = call->attrs;
    const int64_t *splits = context;
    for (int64_t i = splits[row]; i < splits[row + 1]; i++) {
        int32_t c = ((const int32_t *)call->in[0].data)[i];
        if (!is_character(c)) {
            REQUIRE(attrs->errors != ERRORS_STRICT, "%" PRId32 " is not a Unicode character", c);
            if (attrs->errors == ERRORS_REPLACE) c = (int32_t)attrs->replacement_char;
        }
        if (is_code_point(c)) encoding_write(1 << attrs->output_encoding, c, out);
    }
    return NULL;
}

static tufa_status *encode_eval(op_call *call) {
    int64_t *splits;
    TRY(string_row_splits(call, &call->in[1], call->in[0].count, &splits));
    return string_fill(call, write_encoded, splits);
}

const op_def op_unicode_encode = {
    .name = "UnicodeEncode",
    .inputs = OP_ARGS(ARG("input_values", DTYPE(I32), ARG_RANK(1)),
                      ARG("input_splits", DTYPES_INDEX, ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING), ARG_RANK(1))),
    .attrs = OP_ATTRS(unicode_attrs, ERROR_ATTRS, OUTPUT_ATTR),
    .traits = OP_SYMBOLIC,
    .shape = encode_shape,
    .eval = encode_eval,
};
