#include "wire/text_format.h"

#include "base/limits.h"
#include "wire/encode.h"

typedef ProtobufCFieldDescriptor field_type;
typedef ProtobufCMessageDescriptor message_type;

/* What an Any may hold; others are skipped. */
static const message_type *const any_types[] = {&tf__asset_file_def__descriptor};

typedef struct {
    str source;
    size_t pos;
    int depth;
    text *out;
    bool is_strict;
} parser;

/* ---- Tokens ---- */

enum { END = -1 };

static int current(const parser *p) {
    return p->pos < p->source.size ? (uint8_t)p->source.data[p->pos] : END;
}

static bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static int digit_value(int c) {
    if (c >= '0' && c <= '9') return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z' ? (c | 0x20) - 'a' + 10 : INT32_MAX;
}

static bool is_in_word(int c) {
    return digit_value(c) != INT32_MAX || c == '_' || c == '.' || c == '-' || c == '+' || c == '/';
}

/* The next character that is neither space nor comment. */
static int peek(parser *p) {
    for (bool in_comment = false;; p->pos++) {
        int c = current(p);
        in_comment = (in_comment || c == '#') && c != '\n' && c != END;
        if (!in_comment && !is_space(c)) return c;
    }
}

static bool accept(parser *p, int c) {
    if (peek(p) != c) return false;
    p->pos++;
    return true;
}

/* A name, a number or a type's URL. */
static str take_word(parser *p) {
    peek(p);
    size_t start = p->pos;
    while (is_in_word(current(p))) p->pos++;
    return str_slice(p->source, start, p->pos);
}

static tufa_status *expected(const parser *p, const char *what) {
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < p->pos; i++)
        if (p->source.data[i] == '\n') line++, line_start = i + 1;
    return status_corrupt("line %zu, column %zu: %sexpected %s", line, p->pos - line_start + 1,
                          current(p) == END ? "the text is cut short: " : "", what);
}

/* ---- Strings ---- */

/* Up to `most` digits; false if there is none. */
static bool take_digits(parser *p, int base, int most, uint32_t *out) {
    size_t start = p->pos;
    for (*out = 0; most-- > 0 && digit_value(current(p)) < base; p->pos++)
        *out = *out * (uint32_t)base + (uint32_t)digit_value(current(p));
    return p->pos > start;
}

static void put_utf8(text *out, uint32_t code) {
    int following = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    uint8_t bytes[4] = {(uint8_t)((following ? 0xff80 >> following : 0) | code >> 6 * following)};
    for (int i = 1; i <= following; i++) bytes[i] = 0x80 | (code >> 6 * (following - i) & 0x3f);
    text_append(out, bytes, (size_t)following + 1);
}

/* As in protobuf, the two halves of a surrogate pair are one character. */
static uint32_t join_surrogates(parser *p, uint32_t high) {
    parser ahead = *p;
    uint32_t low;
    ahead.pos += 2;
    if (high >> 10 != 0xd800 >> 10 ||
        !str_starts_with(str_slice(p->source, p->pos, p->source.size), str_of("\\u")) ||
        !take_digits(&ahead, 16, 4, &low) || low >> 10 != 0xdc00 >> 10)
        return high;
    p->pos = ahead.pos;
    return ((high - 0xd7c0) << 10) + (low & 0x3ff);
}

static tufa_status *parse_escape(parser *p) {
    static const char letters[] = "abfnrtv\\?'\"", meanings[] = "\a\b\f\n\r\t\v\\?'\"";
    uint32_t code;
    if (!take_digits(p, 8, 3, &code)) {
        int c = current(p), hex_digits = c == 'U' ? 8 : c == 'u' ? 4 : c == 'x' || c == 'X' ? 2 : 0;
        const char *letter = c > 0 ? strchr(letters, c) : NULL;
        if (!letter && !hex_digits) return expected(p, "an escape");
        p->pos++;
        if (letter) code = (uint8_t)meanings[letter - letters];
        else if (!take_digits(p, 16, hex_digits, &code) || code > 0x10ffff)
            return expected(p, "a character's code");
        if (hex_digits > 2) {
            put_utf8(p->out, join_surrogates(p, code));
            return NULL;
        }
    }
    text_append(p->out, &(uint8_t){(uint8_t)code}, 1);
    return NULL;
}

static bool at_string(parser *p) { return peek(p) == '"' || peek(p) == '\''; }

/* Strings that follow one another are one. */
static tufa_status *parse_strings(parser *p) {
    while (at_string(p)) {
        int quote = current(p), c;
        p->pos++;
        do {
            size_t start = p->pos;
            while ((c = current(p)) != quote && c != '\\' && c != '\n' && c != END) p->pos++;
            text_append(p->out, p->source.data + start, p->pos - start);
            if (c == '\n' || c == END) return expected(p, "a closing quote");
            p->pos++;
            if (c == '\\') TRY(parse_escape(p));
        } while (c != quote);
    }
    return NULL;
}

/* ---- Numbers ---- */

/* Decimal, hexadecimal or octal, within the range of `bits` bits. */
static bool read_integer(str word, bool is_signed, int bits, uint64_t *out) {
    parser p = {.source = word};
    bool negative = is_signed && accept(&p, '-');
    int base = current(&p) == '0' ? 8 : 10;
    if (base == 8 && word.size > p.pos + 1 && (word.data[p.pos + 1] | 0x20) == 'x')
        base = 16, p.pos += 2;
    if (current(&p) == END) return false;
    uint64_t value = 0;
    for (; current(&p) != END; p.pos++) {
        int digit = digit_value(current(&p));
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *out = negative ? 0 - value : value;
    return value <= (UINT64_MAX >> (64 - bits + is_signed)) + negative;
}

static bool read_real(str word, bool is_float, uint64_t *bits) {
    if (word.size > 1 && (word.data[word.size - 1] | 0x20) == 'f' &&
        (word.data[word.size - 2] | 0x20) != 'n')
        word.size--; /* the suffix of "1.5f", but not the end of "inf" */
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {0};
    bool good = is_float ? str_to_float(word, &value.narrow) : str_to_double(word, &value.wide);
    *bits = value.bits;
    return good;
}

static bool read_enum(str word, const ProtobufCEnumDescriptor *type, uint64_t *out) {
    for (unsigned i = 0; i < type->n_values; i++) {
        *out = (uint64_t)type->values[i].value;
        if (str_is(word, type->values[i].name)) return true;
    }
    return read_integer(word, true, 32, out);
}

static bool read_scalar(str word, const field_type *field, uint64_t *out) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32: return read_integer(word, true, 32, out);
    case PROTOBUF_C_TYPE_INT64: return read_integer(word, true, 64, out);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32: return read_integer(word, false, 32, out);
    case PROTOBUF_C_TYPE_UINT64: return read_integer(word, false, 64, out);
    case PROTOBUF_C_TYPE_FLOAT: return read_real(word, true, out);
    case PROTOBUF_C_TYPE_DOUBLE: return read_real(word, false, out);
    case PROTOBUF_C_TYPE_ENUM: return read_enum(word, field->descriptor, out);
    case PROTOBUF_C_TYPE_BOOL:
        *out = str_find_word("true True t 1", word) >= 0;
        return *out || str_find_word("false False f 0", word) >= 0;
    default: return false;
    }
}

static tufa_status *parse_scalar(parser *p, const field_type *field) {
    str word = take_word(p);
    uint64_t value = 0;
    if (!word.size || (field && !read_scalar(word, field, &value))) {
        p->pos -= word.size;
        return expected(p, "a value of the field's type");
    }
    if (!field) return NULL;
    wire_type type = WIRE_VARINT;
    if (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_FIXED32)
        type = WIRE_FIXED32;
    if (field->type == PROTOBUF_C_TYPE_DOUBLE) type = WIRE_FIXED64;
    wire_put_varint(p->out, (uint64_t)field->id << 3 | type);
    if (type == WIRE_VARINT) wire_put_varint(p->out, value);
    else text_append(p->out, &value, type == WIRE_FIXED32 ? 4 : 8);
    return NULL;
}

/* ---- Messages. Where a field or its type is unknown, it is NULL. ---- */

static tufa_status *parse_fields(parser *p, const message_type *type, int closer);

static bool at_message(parser *p) { return peek(p) == '{' || peek(p) == '<'; }

static tufa_status *parse_message(parser *p, const message_type *type) {
    if (!at_message(p)) return expected(p, "\"{\"");
    if (++p->depth > LIMIT_NESTING) return expected(p, "less nesting");
    TRY(parse_fields(p, type, p->source.data[p->pos++] == '{' ? '}' : '>'));
    p->depth--;
    return NULL;
}

static tufa_status *parse_value(parser *p, const field_type *field) {
    bool is_message = field ? field->type == PROTOBUF_C_TYPE_MESSAGE : at_message(p);
    bool is_string =
        field ? field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES
              : at_string(p);
    if (!is_message && !is_string) return parse_scalar(p, field);
    if (is_string && !at_string(p)) return expected(p, "a string");
    size_t before = p->out->size, start = wire_begin(p->out, field ? field->id : 0);
    TRY(is_string ? parse_strings(p) : parse_message(p, field ? field->descriptor : NULL));
    TRY(text_status(p->out));
    REQUIRE(p->out->size - start <= INT32_MAX, "a field is larger than protobuf's limit of 2 GiB");
    wire_end(p->out, start);
    if (!field) p->out->size = before;
    return NULL;
}

/* "[type.googleapis.com/NAME] { ... }" within an Any; elsewhere an extension, which is skipped. */
static tufa_status *parse_bracketed(parser *p, const message_type *type) {
    str url = take_word(p);
    if (!accept(p, ']')) return expected(p, "\"]\"");
    accept(p, ':');
    for (size_t i = 0; i < COUNT_OF(any_types) && type == &tf__any__descriptor; i++) {
        if (!str_ends_with(url, str_of(any_types[i]->short_name))) continue;
        field_type value = *wire_field(type, str_of("value"));
        value.type = PROTOBUF_C_TYPE_MESSAGE;
        value.descriptor = any_types[i];
        return parse_value(p, &value);
    }
    return parse_value(p, NULL);
}

static tufa_status *refuse_name(parser *p, const message_type *type, str name) {
    text names = {0};
    for (unsigned i = 0; i < type->n_fields; i++)
        text_printf(&names, "%s%s",
                    !i                       ? ""
                    : i + 1 < type->n_fields ? ", "
                                             : " or ",
                    type->fields[i].name);
    p->pos -= name.size;
    tufa_status *error = expected(p, text_cstr(&names));
    text_free(&names);
    return error;
}

static tufa_status *parse_field(parser *p, const message_type *type) {
    if (accept(p, '[')) return parse_bracketed(p, type);
    str name = take_word(p);
    if (!name.size) return expected(p, "a field's name");
    const field_type *field = type ? wire_field(type, name) : NULL;
    if (p->is_strict && type && type->n_fields && !field) return refuse_name(p, type, name);
    if (!accept(p, ':') && !at_message(p) && peek(p) != '[') return expected(p, "\":\" or \"{\"");
    if (!accept(p, '[')) return parse_value(p, field);
    if (accept(p, ']')) return NULL;
    do TRY(parse_value(p, field));
    while (accept(p, ','));
    return accept(p, ']') ? NULL : expected(p, "\",\" or \"]\"");
}

static tufa_status *parse_fields(parser *p, const message_type *type, int closer) {
    while (!accept(p, closer)) {
        if (peek(p) == END) return expected(p, closer == '}' ? "\"}\"" : "\">\"");
        TRY(parse_field(p, type));
        if (!accept(p, ',')) accept(p, ';');
    }
    return NULL;
}

static parser parser_over(str source, text *out) {
    str byte_order_mark = str_of("\xef\xbb\xbf");
    return (parser){source, str_starts_with(source, byte_order_mark) ? 3 : 0, .out = out};
}

tufa_status *wire_from_text(const message_type *type, str source, text *out) {
    parser p = parser_over(source, out);
    TRY(parse_fields(&p, type, END));
    return text_status(out);
}

tufa_status *wire_from_strict_text(const message_type *type, str source, text *out) {
    parser p = parser_over(source, out);
    p.is_strict = true;
    TRY(parse_fields(&p, type, END));
    return text_status(out);
}

bool wire_is_text(str head) {
    for (size_t i = 0; i < head.size; i++)
        if ((uint8_t)head.data[i] < ' ' && !is_space(head.data[i])) return false;
    return true;
}

str wire_first_name(str head) {
    parser p = parser_over(head, NULL);
    return take_word(&p);
}
