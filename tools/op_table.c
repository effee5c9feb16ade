/* Prints the table of ops as JSON, for the tests and for docs/ops.md. */
#include <stdio.h>

#include "data/json.h"
#include "export/lower/rules.h"
#include "ops/signature.h"
#include "passes/support/list_family.h"

/* An op's family is the folder of the ops.def that lists it. */
static const struct {
    const op_def *def;
    const char *listed_in;
} rows[] = {
#define OP(name) {&op_##name, __FILE__},
#include "ops/ops.def"
};

static str folder_of(const char *path) {
    const char *end = strrchr(path, '/'), *start = end;
    while (start > path && start[-1] != '/') start--;
    return (str){start, (size_t)(end - start)};
}

static void print_words(text *out, const char *key, const char *words) {
    text_printf(out, ", \"%s\": [", key);
    str rest = str_of(words ? words : ""), word;
    for (int i = 0; str_next(&rest, ' ', &word); i++) {
        text_add(out, i ? ", " : "");
        json_string(out, word);
    }
    text_add(out, "]");
}

static void print_aliases(text *out, const op_def *def) {
    text_add(out, ", \"aliases\": [");
    for (int i = 1; op_name_at(def, i); i++)
        text_printf(out, "%s\"%s\"", i > 1 ? ", " : "", op_name_at(def, i));
    text_add(out, "]");
}

static void print_args(text *out, const char *key, const op_args *args) {
    text_printf(out, ", \"%s\": [", key);
    for (int i = 0; i < args->count; i++) {
        const op_arg *arg = &args->args[i];
        text_printf(out, "%s{\"name\": \"%s\", \"list\": %s}", i ? ", " : "", arg->name,
                    arg->flags & ARG_LIST ? "true" : "false");
    }
    text_add(out, "]");
}

/* Floats and shapes are strings, since JSON has no infinity. An enum is its position. */
static void print_value(text *out, attr_kind kind, const void *value) {
    switch (kind) {
    case ATTR_INT: text_printf(out, "%" PRId64, *(const int64_t *)value); break;
    case ATTR_ENUM: text_printf(out, "%d", *(const int *)value); break;
    case ATTR_FLOAT: text_printf(out, "\"%.9g\"", *(const float *)value); break;
    case ATTR_DTYPE: text_printf(out, "%d", (int)*(const tufa_dtype *)value); break;
    case ATTR_STRING: json_string(out, *(const str *)value); break;
    case ATTR_SHAPE: text_printf(out, "\"%s\"", SHAPE_TEXT(value)); break;
    case ATTR_BOOL: text_add(out, *(const bool *)value ? "true" : "false"); break;
    default: text_add(out, "null");
    }
}

static void print_list(text *out, attr_kind item, const attr_list *list) {
    text_add(out, "[");
    for (int64_t i = 0; i < list->count; i++) {
        text_add(out, i ? ", " : "");
        print_value(out, item, (const char *)list->items + (size_t)i * attr_size(item));
    }
    text_add(out, "]");
}

static void print_attr(text *out, const attr_def *row) {
    text_printf(out, "{\"name\": \"%s\", \"type\": \"%s\"", row->name,
                signature_kind_name(row->kind));
    print_words(out, "choices", row->choices);
    if (row->fallback) {
        text_add(out, ", \"default\": ");
        if (attr_is_list(row->kind)) print_list(out, attr_item_kind(row->kind), row->fallback);
        else print_value(out, row->kind, row->fallback);
    }
    text_add(out, "}");
}

/* Whether `tufa convert` takes at least some forms of the op. */
static bool converts(const op_def *def, str family) {
    static const op_def *const by_passes[] = {&op_const,
                                              &op_call_function,
                                              &op_no_op,
                                              &op_assert,
                                              &op_print,
                                              &op_check_numerics,
                                              &op_hash_table,
                                              &op_lookup_table_find,
                                              &op_lookup_table_size,
                                              &op_fake_quant_with_min_max_args,
                                              &op_quantize_and_dequantize_v1,
                                              &op_quantize_and_dequantize_v2,
                                              &op_quantize_and_dequantize_v3};
    for (size_t i = 0; i < COUNT_OF(by_passes); i++)
        if (def == by_passes[i]) return true;
    for (tufa_dtype dtype = 0; dtype < (tufa_dtype)DTYPE_COUNT; dtype++)
        if (lower_rule_for(def, dtype)) return true;
    return list_op_of(&(ir_op){.def = def}) ||
           (def->expand && !str_equal(family, str_of("quantize")));
}

static void print_op(text *out, const op_def *def, str family) {
    text_printf(out, "{\"name\": \"%s\", \"family\": \"%.*s\"", def->name, STR_ARGS(family));
    text_printf(out, ", \"gradient\": \"%s\"", def->grad ? "rule" : def->expand ? "parts" : "");
    text_printf(out, ", \"converts\": %s", converts(def, family) ? "true" : "false");
    print_aliases(out, def);
    print_words(out, "regions", def->regions);
    print_args(out, "inputs", &def->inputs);
    print_args(out, "outputs", &def->outputs);
    text_add(out, ", \"attrs\": [");
    for (int i = 0; i < def->attrs.count; i++) {
        text_add(out, i ? ", " : "");
        print_attr(out, &def->attrs.rows[i]);
    }
    text_add(out, "]}");
}

int main(void) {
    text out = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        text_add(&out, i ? ",\n" : "[\n");
        print_op(&out, rows[i].def, folder_of(rows[i].listed_in));
    }
    bool failed = out.failed || printf("%s\n]\n", text_cstr(&out)) < 0;
    text_free(&out);
    return failed;
}
