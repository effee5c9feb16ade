#include "ops/signature.h"

#include <stdlib.h>

#include "ops/ops.h"
#include "wire/encode.h"

/* Has one or the other. */
typedef struct {
    const op_def *def;
    const char *name;
} member;

typedef struct {
    const member *members; /* ends with an empty one */
    const char *text;
    bool is_stateful;
} row;

static const row rows[] = {
#define SIGNATURE(members, text) {(const member[]){members{0}}, text, false},
#define STATEFUL(members, text) {(const member[]){members{0}}, text, true},
#define INTERNAL(members)
#define OP(id) {&op_##id, NULL},
#define ALIAS(id, name) {NULL, name},
#define NODE(name) {NULL, name},
#include "ops/ops.def"
};

static const char *name_of(const member *m) { return m->def ? m->def->name : m->name; }

static const struct {
    const char *name;
    dtype_set members;
} dtype_groups[] = {
    {"float", DTYPES_FLOAT},         {"complex", DTYPES_COMPLEX},   {"inexact", DTYPES_INEXACT},
    {"signed", DTYPES_SIGNED},       {"unsigned", DTYPES_UNSIGNED}, {"integer", DTYPES_INTEGER},
    {"index", DTYPES_INDEX},         {"real", DTYPES_REAL},         {"number", DTYPES_NUMBER},
    {"quantized", DTYPES_QUANTIZED},
};

/* Cuts a string at a mark, and gives what follows that; NULL if it has none. */
static char *cut(char *string, const char *mark) {
    char *at = strstr(string, mark);
    if (at) *at = '\0';
    return at ? at + strlen(mark) : NULL;
}

/* ---- Attributes ---- */

static dtype_set dtypes_named(str words) {
    dtype_set set = 0;
    for (str word; str_next(&words, ',', &word);) {
        if (dtype_from_name(word)) set |= (dtype_set)1 << dtype_from_name(word);
        for (size_t i = 0; i < COUNT_OF(dtype_groups); i++)
            if (str_is(word, dtype_groups[i].name)) set |= dtype_groups[i].members;
    }
    return set;
}

static void parse_item(attr_kind kind, str word, void *out) {
    if (kind == ATTR_INT) str_to_int(word, out);
    else if (kind == ATTR_FLOAT) str_to_float(word, out);
    else if (kind == ATTR_DTYPE) *(tufa_dtype *)out = dtype_from_name(word);
    else if (kind == ATTR_BOOL) *(bool *)out = str_is(word, "true");
    else if (kind == ATTR_SHAPE) *(tensor_shape *)out = word.size ? SHAPE_UNKNOWN : SHAPE_SCALAR;
    else *(str *)out = word;
}

static tufa_status *parse_list(attr_kind kind, str words, char separator, mem_arena *arena,
                               Tf__AttrValue **out) {
    char *items;
    TRY_ALLOC(items = arena_alloc(arena, words.size, attr_size(kind)));
    attr_list list = {0, items};
    for (str word; str_next(&words, separator, &word);)
        parse_item(kind, word, items + (size_t)list.count++ * attr_size(kind));
    return signature_value((attr_value){attr_list_kind(kind), &list}, arena, out);
}

static tufa_status *parse_value(const char *kind_name, bool is_list, str words, mem_arena *arena,
                                Tf__AttrValue **out) {
    int position = str_find_word("int float type string shape", str_of(kind_name));
    attr_kind kind = position < 0 ? ATTR_BOOL : (attr_kind)position;
    if (is_list) return parse_list(kind, words, ',', arena, out);
    void *item;
    TRY_ALLOC(item = arena_alloc(arena, 1, attr_size(kind)));
    parse_item(kind, words, item);
    return signature_value((attr_value){kind, item}, arena, out);
}

static tufa_status *parse_allowed(const char *kind, str words, mem_arena *arena,
                                  Tf__AttrValue **out) {
    if (!strstr(kind, "type")) return parse_list(ATTR_STRING, words, ',', arena, out);
    tufa_dtype *dtypes;
    TRY_NEW(dtypes, arena, DTYPE_COUNT);
    attr_dtypes list = {0, dtypes};
    for (dtype_set left = dtypes_named(words); left; left &= left - 1)
        dtypes[list.count++] = (tufa_dtype)__builtin_ctz(left);
    return signature_value((attr_value){ATTR_DTYPES, &list}, arena, out);
}

/* Its kind, choices and default are those that the op's definition states. */
static tufa_status *inherit_attr(const op_def *def, mem_arena *arena, Tf__AttrDef *attr) {
    const attr_def *stated = def ? attr_find(&def->attrs, str_of(attr->name)) : NULL;
    if (!stated) return status_internal("the definition has no attribute %s", attr->name);
    attr->type = (char *)signature_kind_name(stated->kind);
    if (stated->choices)
        TRY(parse_list(ATTR_STRING, str_of(stated->choices), ' ', arena, &attr->allowed_values));
    void *defaults;
    if (!stated->fallback) return NULL;
    TRY(attr_defaults(&def->attrs, arena, &defaults));
    return signature_field(stated, defaults, arena, &attr->default_value);
}

static tufa_status *parse_attr(const op_def *def, char *word, mem_arena *arena, Tf__AttrDef **out) {
    TRY(wire_new(&tf__attr_def__descriptor, arena, out));
    Tf__AttrDef *attr = *out;
    char *least = cut(word, ">="), *fallback = cut(least ? least : word, "=");
    cut(word, "}");
    char *allowed = cut(word, "{"), *kind = cut(word, ":");
    bool is_inherited = word[0] == '.';
    attr->name = word + is_inherited;
    attr->type = kind = kind ? kind : "type";
    bool is_list = cut(kind, "]");
    if (is_list) TRY_ALLOC(attr->type = arena_printf(arena, "list(%s)", ++kind));
    attr->has_minimum = least && str_to_int(str_of(least), &attr->minimum);
    if (is_inherited) TRY(inherit_attr(def, arena, attr));
    if (allowed) TRY(parse_allowed(attr->type, str_of(allowed), arena, &attr->allowed_values));
    if (fallback) TRY(parse_value(kind, is_list, str_of(fallback), arena, &attr->default_value));
    return NULL;
}

const Tf__AttrDef *signature_attr(const Tf__OpDef *signature, const char *name) {
    for (size_t i = 0; i < signature->n_attr; i++)
        if (!strcmp(signature->attr[i]->name, name)) return signature->attr[i];
    return NULL;
}

/* ---- Arguments and rows ---- */

static tufa_status *parse_arg(const Tf__OpDef *op, char *word, mem_arena *arena,
                              Tf__Argument **out) {
    TRY(wire_new(&tf__argument__descriptor, arena, out));
    Tf__Argument *arg = *out;
    char *type = cut(word, ":");
    arg->name = word;
    if (!type) type = "T";
    type += arg->is_ref = type[0] == '&';
    char *item = cut(type, "*");
    if (item) arg->number_attr = type, type = item;
    const Tf__AttrDef *attr = signature_attr(op, type);
    if (!attr) arg->type = (Tf__DataType)dtype_from_name(str_of(type));
    else if (strcmp(attr->type, "type")) arg->type_list_attr = type;
    else arg->type_attr = type;
    return NULL;
}

static tufa_status *parse_args(const Tf__OpDef *op, char *words, mem_arena *arena,
                               Tf__Argument ***out, size_t *count) {
    TRY_NEW(*out, arena, strlen(words) / 2 + 1);
    for (char *word; (word = strtok_r(words, " ", &words));)
        TRY(parse_arg(op, word, arena, &(*out)[(*count)++]));
    return NULL;
}

static tufa_status *parse_row(const row *r, str name, mem_arena *arena, Tf__OpDef **out) {
    TRY(wire_new(&tf__op_def__descriptor, arena, out));
    Tf__OpDef *op = *out;
    char *inputs;
    TRY_ALLOC(op->name = arena_copy(arena, name.data, name.size));
    TRY_ALLOC(inputs = arena_strdup(arena, r->text));
    op->is_stateful = r->is_stateful;
    const op_def *def = op_find(name);
    char *attrs = cut(inputs, "|"), *outputs = cut(inputs, "->");
    if (attrs) TRY_NEW(op->attr, arena, strlen(attrs) / 2);
    for (char *word; attrs && (word = strtok_r(attrs, " ", &attrs));)
        TRY(parse_attr(def, word, arena, &op->attr[op->n_attr++]));
    TRY(parse_args(op, inputs, arena, &op->input_arg, &op->n_input_arg));
    return outputs ? parse_args(op, outputs, arena, &op->output_arg, &op->n_output_arg) : NULL;
}

static const row *find_row(str name) {
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (const member *m = rows[i].members; name_of(m); m++)
            if (str_is(name, name_of(m))) return &rows[i];
    return NULL;
}

bool signature_exists(str name) { return find_row(name); }

tufa_status *signature_find(str name, mem_arena *arena, Tf__OpDef **out) {
    const row *r = find_row(name);
    *out = NULL;
    return r ? parse_row(r, name, arena, out) : NULL;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(Tf__OpDef *const *)a)->name, (*(Tf__OpDef *const *)b)->name);
}

tufa_status *signature_list(mem_arena *arena, Tf__OpList **out) {
    LIST(Tf__OpDef *) all = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (const member *m = rows[i].members; name_of(m); m++) {
            Tf__OpDef *op;
            TRY(parse_row(&rows[i], str_of(name_of(m)), arena, &op));
            TRY(LIST_PUSH(arena, &all, op));
        }
    if (all.items) qsort(all.items, all.count, sizeof *all.items, compare_names);
    TRY(wire_new(&tf__op_list__descriptor, arena, out));
    (*out)->op = all.items, (*out)->n_op = all.count;
    return NULL;
}
