/* Lower and upper case: of ASCII alone, or by Unicode's full mappings in no particular language. */
#include <utf8proc.h>

#include "ops/ops.h"
#include "ops/string/encoding.h"
#include "ops/string/strings.h"

typedef struct {
    str encoding;
} case_attrs;

/* A character with what lies on either side of it. */
typedef struct {
    int32_t character;
    bool follows_cased;
    str rest;
} char_in_text;

typedef struct {
    char first, last; /* the ASCII letters that change */
    void (*write)(char_in_text at, text *out);
} case_row;

static bool is_cased(int32_t c) {
    utf8proc_category_t category = utf8proc_category(c);
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
           category == UTF8PROC_CATEGORY_LT;
}

/* Marks, modifiers and the punctuation that occurs inside words. */
static bool is_case_ignorable(int32_t c) {
    utf8proc_category_t category = utf8proc_category(c);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK || c == '\'' || c == '.' || c == ':' || c == u'·' ||
           c == u'‘' || c == u'’';
}

static int32_t read_or_replace(str *rest) {
    int32_t c = encoding_read(ENCODING_UTF8, rest);
    return c == CHAR_MALFORMED ? CHAR_REPLACEMENT : c;
}

static bool ends_word(char_in_text at) {
    int32_t next = ' ';
    while (at.rest.size && is_case_ignorable(next = read_or_replace(&at.rest))) continue;
    return at.follows_cased && !is_cased(next);
}

static void write_lower(char_in_text at, text *out) {
    if (at.character == u'İ') text_add(out, "i\u0307");
    else if (at.character == u'Σ' && ends_word(at)) text_add(out, "ς");
    else encoding_write(1, utf8proc_tolower(at.character), out);
}

/* The letters whose upper case is several characters, such as ß, are those that fold to several. */
static void write_upper(char_in_text at, text *out) {
    int32_t folded[4];
    utf8proc_ssize_t count =
        utf8proc_decompose_char(at.character, folded, COUNT_OF(folded), UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > (int)COUNT_OF(folded) ||
        utf8proc_category(at.character) == UTF8PROC_CATEGORY_LU)
        folded[0] = at.character, count = 1;
    for (int i = 0; i < count; i++) encoding_write(1, utf8proc_toupper(folded[i]), out);
}

static tufa_status *write_unicode(const op_call *call, const void *context, int64_t i, text *out) {
    const case_row *row = context;
    char_in_text at = {.rest = strings_of(&call->in[0])[i]};
    /* TensorFlow reads a C string here, which a NUL ends. */
    while (at.rest.size && (at.character = read_or_replace(&at.rest))) {
        row->write(at, out);
        if (!is_case_ignorable(at.character)) at.follows_cased = is_cased(at.character);
    }
    return NULL;
}

static tufa_status *write_ascii(const op_call *call, const void *context, int64_t i, text *out) {
    const case_row row = *(const case_row *)context;
    str in = strings_of(&call->in[0])[i];
    text_append(out, in.data, in.size);
    for (char *c = out->data, *end = c ? c + out->size : c; c != end; c++)
        *c ^= *c >= row.first && *c <= row.last ? 'a' - 'A' : 0;
    return NULL;
}

static tufa_status *case_shape(const op_types *t) {
    const case_attrs *attrs = t->attrs;
    REQUIRE(!attrs->encoding.size || str_is(attrs->encoding, "utf-8"),
            "encoding must be empty or \"utf-8\"");
    return op_same_shape(t);
}

static tufa_status *case_eval(op_call *call) {
    const case_attrs *attrs = call->attrs;
    return string_fill(call, attrs->encoding.size ? write_unicode : write_ascii,
                       call->op->def->row);
}

#define CHANGE_CASE(op_name, ...)                                                      \
    {                                                                                  \
        .name = op_name, STRING_MAP(DTYPE(STRING)),                                    \
        .attrs = OP_ATTRS(case_attrs, OP_ATTR(case_attrs, encoding, OP_STRING(""))),   \
        .row = &(const case_row){__VA_ARGS__}, .shape = case_shape, .eval = case_eval, \
    }

const op_def op_string_lower = CHANGE_CASE("StringLower", 'A', 'Z', write_lower);
const op_def op_string_upper = CHANGE_CASE("StringUpper", 'a', 'z', write_upper);
