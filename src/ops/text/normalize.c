/* Unicode's normal forms. As in TensorFlow, malformed bytes pass through a form that composes, and
 * are replaced in the others. */
#include <strings.h>
#include <utf8proc.h>

#include "base/list.h"
#include "data/utf8.h"
#include "ops/ops.h"
#include "ops/pace.h"
#include "ops/string/encoding.h"
#include "ops/string/strings.h"

typedef struct {
    str normalization_form;
} normalize_attrs;

typedef LIST(int32_t) characters;

typedef struct {
    utf8proc_option_t form;
    characters *pending; /* decomposed and in order, but not yet composed */
} normalizer;

static int class_of(int32_t c) { return utf8proc_get_property(c)->combining_class; }

/* A mark goes before those of a higher class. */
static tufa_status *add_in_order(const op_call *call, characters *list, int32_t c) {
    TRY(LIST_PUSH(call->scratch, list, c));
    size_t at = list->count - 1;
    for (int own = class_of(c); own && at && class_of(list->items[at - 1]) > own; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = c;
    return op_pace(call, 20 * (int64_t)(list->count - at));
}

static tufa_status *add_decomposed(const op_call *call, const normalizer *n, int32_t c) {
    int32_t parts[32]; /* the longest decomposition has 18 */
    utf8proc_ssize_t count = utf8proc_decompose_char(c, parts, COUNT_OF(parts), n->form, NULL);
    REQUIRE(count >= 0 && count <= (int)COUNT_OF(parts), "cannot decompose U+%04" PRIX32, c);
    for (int i = 0; i < count; i++) TRY(add_in_order(call, n->pending, parts[i]));
    return NULL;
}

static void flush(const normalizer *n, text *out) {
    characters *list = n->pending;
    utf8proc_ssize_t count =
        utf8proc_normalize_utf32(list->items, (utf8proc_ssize_t)list->count, n->form);
    for (utf8proc_ssize_t i = 0; i < count; i++) encoding_write(1, list->items[i], out);
    list->count = 0;
}

static tufa_status *write_normal(const op_call *call, const void *context, int64_t i, text *out) {
    const normalizer *n = context;
    str in = strings_of(&call->in[0])[i];
    for (size_t at = 0, start = 0; at < in.size; start = at) {
        int32_t c = utf8_read(in, &at);
        if (c == UTF8_MALFORMED && n->form & UTF8PROC_DECOMPOSE) c = UTF8_INVALID;
        if (c != UTF8_MALFORMED) {
            TRY(add_decomposed(call, n, c));
            continue;
        }
        flush(n, out);
        text_append(out, in.data + start, at - start);
    }
    flush(n, out);
    return NULL;
}

static tufa_status *normalize_to(op_call *call, utf8proc_option_t form) {
    return string_fill(call, write_normal, &(normalizer){form | UTF8PROC_STABLE, &(characters){0}});
}

/* 0 if the name is no form's. */
static utf8proc_option_t form_of(const normalize_attrs *attrs) {
    static const struct {
        const char *name;
        utf8proc_option_t form;
    } forms[] = {{"NFC", UTF8PROC_COMPOSE},
                 {"NFD", UTF8PROC_DECOMPOSE},
                 {"NFKC", UTF8PROC_COMPOSE | UTF8PROC_COMPAT},
                 {"NFKD", UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT}};
    for (size_t i = 0; i < COUNT_OF(forms) && attrs->normalization_form.size; i++)
        if (!strcasecmp(attrs->normalization_form.data, forms[i].name)) return forms[i].form;
    return 0;
}

static tufa_status *normalize_shape(const op_types *t) {
    REQUIRE(form_of(t->attrs), "normalization_form must be NFC, NFD, NFKC or NFKD");
    return op_same_shape(t);
}

static tufa_status *normalize_eval(op_call *call) {
    return normalize_to(call, form_of(call->attrs));
}

const op_def op_normalize_utf8 = {
    .name = "NormalizeUTF8",
    STRING_MAP(DTYPE(STRING)),
    .attrs = OP_ATTRS(normalize_attrs, OP_ATTR(normalize_attrs, normalization_form)),
    .shape = normalize_shape,
    .eval = normalize_eval,
};

static tufa_status *case_fold_eval(op_call *call) {
    return normalize_to(call,
                        UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

const op_def op_case_fold_utf8 = {
    .name = "CaseFoldUTF8",
    STRING_MAP(DTYPE(STRING)),
    .shape = op_same_shape,
    .eval = case_fold_eval,
};
