#include "ir/print.h"

#include "base/map.h"
#include "tensor/element.h"

enum { LONGEST_LITERAL = IR_MAX_CONTENTS }; /* elements */

typedef struct {
    text *out;
    unsigned flags;
    int depth;
    mem_arena arena;
    map by_value, taken; /* the names within this block */
    int next_number;
} printer;

static void print_type(text *out, tufa_dtype dtype, const tensor_shape *shape) {
    text_printf(out, "%s%s", dtype_short_name(dtype), SHAPE_TEXT(shape));
}

/* A float always shows that it is one. */
static void print_element(text *out, const tensor *t, int64_t index) {
    size_t start = out->size;
    tensor_format_element(t, index, out);
    const char *digits = text_cstr(out) + start;
    if (dtype_in(t->dtype, DTYPES_FLOAT) && !digits[strspn(digits, "-0123456789")])
        text_add(out, ".0");
}

static void print_elements(text *out, const tensor *t, int axis, int64_t *next) {
    if (axis == t->shape.rank) {
        print_element(out, t, (*next)++);
        return;
    }
    for (int64_t i = 0; i < t->shape.dims[axis]; i++) {
        text_add(out, i ? "," : "[");
        print_elements(out, t, axis + 1, next);
    }
    text_add(out, "]");
}

bool ir_is_short(const tensor *t) {
    return t->data && t->count <= LONGEST_LITERAL &&
           !dtype_in(t->dtype, DTYPES_OBJECT | DTYPES_COMPLEX);
}

void ir_print_tensor(text *out, const tensor *t) {
    if (!ir_is_short(t) || t->count == 0) {
        text_add(out, "...:");
        print_type(out, t->dtype, &t->shape);
        return;
    }
    print_elements(out, t, 0, &(int64_t){0});
    if (!dtype_in(t->dtype, DTYPE(I32) | DTYPE(F32) | DTYPE(BOOL) | DTYPE(STRING)))
        text_printf(out, ":%s", dtype_short_name(t->dtype));
}

static void print_choice(text *out, const char *choices, int index) {
    str rest = str_of(choices), word = {0};
    for (int i = 0; i <= index; i++) str_next(&rest, ' ', &word);
    text_append(out, word.data, word.size);
}

static void print_field(text *out, const attr_def *row, attr_kind kind, const void *field) {
    switch (kind) {
    case ATTR_INT: text_printf(out, "%" PRId64, *(const int64_t *)field); return;
    case ATTR_FLOAT: text_real(out, *(const float *)field, true); return;
    case ATTR_DTYPE: text_add(out, dtype_short_name(*(const tufa_dtype *)field)); return;
    case ATTR_STRING: text_quote(out, *(const str *)field); return;
    case ATTR_SHAPE: text_add(out, SHAPE_TEXT(field)); return;
    case ATTR_BOOL: text_add(out, *(const bool *)field ? "true" : "false"); return;
    case ATTR_TENSOR: ir_print_tensor(out, field); return;
    case ATTR_ENUM: print_choice(out, row->choices, *(const int *)field); return;
    default: break;
    }
    const attr_list *list = field;
    attr_kind item = attr_item_kind(kind);
    text_add(out, "[");
    for (int64_t i = 0; i < list->count; i++) {
        if (i) text_add(out, ",");
        print_field(out, row, item, (const char *)list->items + (size_t)i * attr_size(item));
    }
    text_add(out, "]");
}

static str key_of(const ir_value *const *value) {
    return (str){(const char *)value, sizeof *value};
}

/* The value's own name, with a number after it if that is taken; or just a number. */
static char *fresh_name(printer *p, const ir_value *value) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.";
    char *stem = arena_strdup(&p->arena, value->name ? value->name : ""), *name = stem;
    for (char *c = stem; c && *c; c++)
        if (!strchr(allowed, *c)) *c = '_';
    while (name && (!*name || map_get(&p->taken, str_of(name))))
        name = arena_printf(&p->arena, "%s%s%d", stem, *stem ? "." : "", p->next_number++);
    return name;
}

static tufa_status *print_definition(printer *p, const ir_value *value) {
    char *name;
    const ir_value **key;
    TRY_ALLOC(name = fresh_name(p, value));
    TRY_ALLOC(key = arena_copy(&p->arena, &value, sizeof value));
    text_printf(p->out, "%%%s", name);
    TRY(map_put(&p->taken, &p->arena, str_of(name), name));
    return map_put(&p->by_value, &p->arena, key_of(key), name);
}

static bool is_literal(const ir_value *value) {
    const tensor *constant = ir_constant_of(value);
    return constant && ir_is_short(constant);
}

static void print_operand(printer *p, const ir_value *value) {
    const char *name = map_get(&p->by_value, key_of(&value));
    if (is_literal(value)) ir_print_tensor(p->out, ir_constant_of(value));
    else text_printf(p->out, "%%%s", name ? name : "<undefined>");
}

void ir_print_attrs(const ir_op *op, const char *separator, text *out) {
    for (int i = 0; i < op->def->attrs.count; i++) {
        const attr_def *row = &op->def->attrs.rows[i];
        const void *field = attr_field(row, op->attrs);
        if (row->fallback && attr_field_equal(row->kind, field, row->fallback)) continue;
        text_printf(out, "%s%s=", separator, row->name);
        print_field(out, row, row->kind, field);
        separator = ", ";
    }
}

static void print_arguments(printer *p, const ir_op *op) {
    const char *separator = " ";
    for (int i = 0; i < op->in_count; i++, separator = ", ") {
        text_add(p->out, separator);
        print_operand(p, op->in[i]);
    }
    ir_print_attrs(op, separator, p->out);
}

static void print_notes(printer *p, const ir_op *op) {
    for (int i = 0; i < op->out_count && p->flags & IR_PRINT_TYPES; i++) {
        text_add(p->out, i ? ", " : " -> ");
        print_type(p->out, op->out[i].type.dtype, &op->out[i].type.shape);
    }
    if (!(p->flags & IR_PRINT_ORIGINS) || !op->origin.node) return;
    text_add(p->out, "  # ");
    text_quote(p->out, str_of(op->origin.node));
    if (!op->origin.function) return;
    text_add(p->out, " in ");
    text_quote(p->out, str_of(op->origin.function));
}

static tufa_status *print_block(const ir_block *block, unsigned flags, int depth, text *out);

static tufa_status *print_op(printer *p, const ir_op *op) {
    text_printf(p->out, "%*s", 2 * p->depth, "");
    for (int i = 0; i < op->out_count; i++) {
        TRY(print_definition(p, &op->out[i]));
        text_add(p->out, i + 1 < op->out_count ? ", " : " = ");
    }
    text_add(p->out, op->def == &op_return ? "return" : op->def->name);
    print_arguments(p, op);
    for (int r = 0; r < op->region_count; r++) {
        text_add(p->out, " ");
        TRY(print_block(op->regions[r], p->flags, p->depth, p->out));
    }
    print_notes(p, op);
    text_add(p->out, "\n");
    return NULL;
}

static tufa_status *print_params_and_ops(printer *p, const ir_block *block) {
    text_add(p->out, "(");
    for (int i = 0; i < block->param_count; i++) {
        if (i) text_add(p->out, ", ");
        TRY(print_definition(p, block->params[i]));
        text_add(p->out, ": ");
        print_type(p->out, block->params[i]->type.dtype, &block->params[i]->type.shape);
    }
    text_add(p->out, ") {\n");
    for (const ir_op *op = block->first; op; op = op->next)
        if (op->def != &op_const || !is_literal(op->out)) TRY(print_op(p, op));
    text_printf(p->out, "%*s}", 2 * (p->depth - 1), "");
    return NULL;
}

static tufa_status *print_block(const ir_block *block, unsigned flags, int depth, text *out) {
    printer p = {.out = out, .flags = flags, .depth = depth + 1};
    tufa_status *error = print_params_and_ops(&p, block);
    arena_free(&p.arena);
    return error;
}

void ir_print(const ir_func *func, unsigned flags, text *out) {
    text_printf(out, "func @%s", func->name);
    tufa_status *error = print_block(func->body, flags, 0, out);
    text_add(out, "\n");
    out->failed |= error != NULL;
    tufa_status_free(error);
}
