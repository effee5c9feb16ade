/* Numbers to text, and back. */
#include "ops/string/number.h"

#include "base/decimal.h"
#include "ops/ops.h"
#include "ops/string/strings.h"

static bool parse_number(str s, tufa_dtype dtype, void *out) {
    int64_t number = 0;
    uint64_t magnitude = 0;
    switch (dtype) {
    case TUFA_F32: return str_to_float(s, out);
    case TUFA_F64: return str_to_double(s, out);
    case TUFA_I64: return str_to_int(s, out);
    case TUFA_U64: return str_to_uint(s, out);
    case TUFA_I32:
        return str_to_int(s, &number) && !__builtin_add_overflow(number, 0, (int32_t *)out);
    case TUFA_U32:
        return str_to_uint(s, &magnitude) && !__builtin_add_overflow(magnitude, 0, (uint32_t *)out);
    default: return false;
    }
}

tufa_status *number_parse_element(str s, const tensor *into, int64_t index) {
    if (into->dtype == TUFA_STRING) strings_of(into)[index] = s;
    else if (!parse_number(string_strip(s), into->dtype, tensor_at(into, index)))
        return string_fail(s, "is not a valid %s", dtype_name(into->dtype));
    return NULL;
}

typedef struct {
    tufa_dtype out_type;
} to_number_attrs;

static tufa_status *to_number_eval(op_call *call) {
    for (int64_t i = 0; i < call->in[0].count; i++)
        TRY(number_parse_element(strings_of(&call->in[0])[i], &call->out[0], i));
    return NULL;
}

const op_def op_string_to_number = {
    .name = "StringToNumber",
    .inputs = OP_ARGS(ARG("string_tensor", DTYPE(STRING))),
    .outputs =
        OP_ARGS(ARG("output", DTYPE(F32) | DTYPE(F64) | DTYPES_INDEX | DTYPE(U32) | DTYPE(U64), 0,
                    ARG_DTYPE(to_number_attrs, out_type))),
    .attrs = OP_ATTRS(to_number_attrs, OP_ATTR(to_number_attrs, out_type, TUFA_F32)),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = to_number_eval,
};

typedef struct {
    int64_t precision, width;
    bool scientific, shortest;
    str fill; /* one of printf's flags */
} as_string_attrs;

static tufa_status *as_string_shape(const op_types *t) {
    const as_string_attrs *attrs = t->attrs;
    REQUIRE(dtype_in(t->in[0].dtype, DTYPES_INEXACT | DTYPE(STRING)) ||
                !(attrs->scientific || attrs->shortest || attrs->precision >= 0),
            "precision, scientific and shortest do not apply to %s", dtype_name(t->in[0].dtype));
    REQUIRE(!(attrs->scientific && attrs->shortest), "scientific and shortest are both set");
    REQUIRE(!attrs->fill.size || (attrs->fill.size == 1 && memchr(" +-0#", attrs->fill.data[0], 5)),
            "fill must be empty, a space, or one of + - 0 #");
    REQUIRE(attrs->width <= LIMIT_FIELD_WIDTH && attrs->precision <= LIMIT_FIELD_WIDTH,
            "width and precision must not pass %d", LIMIT_FIELD_WIDTH);
    return op_same_shape(t);
}

/* `format` takes a width, a precision and a value of the widest type of the element's kind. */
typedef struct {
    char format[16];
    int width, precision;
} number_style;

static number_style style_of(const as_string_attrs *attrs, tufa_dtype dtype) {
    number_style style = {"%", (int)int_max(attrs->width, 0), (int)int_max(attrs->precision, -1)};
    const char *conversion = dtype_in(dtype, DTYPES_SIGNED)     ? "*.*" PRId64
                             : dtype_in(dtype, DTYPES_UNSIGNED) ? "*.*" PRIu64
                             : attrs->shortest                  ? "*.*g"
                             : attrs->scientific                ? "*.*e"
                                                                : "*.*f";
    mem_copy(style.format + 1, attrs->fill.data, attrs->fill.size);
    memcpy(style.format + 1 + attrs->fill.size, conversion, strlen(conversion) + 1);
    return style;
}

static void write_padded(const number_style *style, str s, text *out) {
    if (style->width && style->precision >= 0)
        s.size = (size_t)int_min((int64_t)s.size, style->precision);
    int padding = (int)int_max(style->width - (int64_t)s.size, 0);
    bool pads_right = style->format[1] == '-';
    text_printf(out, "%*s", pads_right ? 0 : padding, "");
    text_append(out, s.data, s.size);
    text_printf(out, "%*s", pads_right ? padding : 0, "");
}

/* Hashing layers pass every integer feature through here, so it goes without printf. */
static void write_decimal(int64_t value, text *out) {
    char digits[DECIMAL_ROOM];
    text_append(out, digits, (size_t)(decimal_write_int(value, digits) - digits));
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* style_of builds it from checked parts */
#define WRITE_STYLED(out, style, value) \
    text_printf(out, (style)->format, (style)->width, (style)->precision, value)

static tufa_status *write_element(const op_call *call, const void *context, int64_t i, text *out) {
    const number_style *style = context;
    const tensor *x = &call->in[0];
    if (x->dtype == TUFA_STRING) write_padded(style, strings_of(x)[i], out);
    else if (x->dtype == TUFA_BOOL) text_add(out, tensor_int(x, i) ? "true" : "false");
    else if (dtype_in(x->dtype, DTYPES_SIGNED) && !style->width && style->format[1] == '*')
        write_decimal(tensor_int(x, i), out);
    else if (dtype_in(x->dtype, DTYPES_INTEGER)) WRITE_STYLED(out, style, tensor_int(x, i));
    else if (dtype_in(x->dtype, DTYPES_FLOAT)) WRITE_STYLED(out, style, tensor_real(x, i));
    else {
        text_add(out, "(");
        WRITE_STYLED(out, style, creal(tensor_complex(x, i)));
        text_add(out, ",");
        WRITE_STYLED(out, style, cimag(tensor_complex(x, i)));
        text_add(out, ")");
    }
    return NULL;
}
#pragma GCC diagnostic pop

static tufa_status *as_string_eval(op_call *call) {
    number_style style = style_of(call->attrs, call->in[0].dtype);
    return string_fill(call, write_element, &style);
}

const op_def op_as_string = {
    .name = "AsString",
    .inputs = OP_ARGS(ARG("input", DTYPES_NUMBER | DTYPE(BOOL) | DTYPE(STRING))),
    .outputs = OP_ARGS(ARG("output", DTYPE(STRING))),
    .attrs = OP_ATTRS(
        as_string_attrs, OP_ATTR(as_string_attrs, precision, -1),
        OP_ATTR(as_string_attrs, scientific, false), OP_ATTR(as_string_attrs, shortest, false),
        OP_ATTR(as_string_attrs, width, -1), OP_ATTR(as_string_attrs, fill, OP_STRING(""))),
    .traits = OP_ANY_RANK,
    .shape = as_string_shape,
    .eval = as_string_eval,
};
