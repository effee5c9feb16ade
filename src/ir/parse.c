#include "ir/parse.h"

#include "base/list.h"
#include "base/map.h"
#include "ir/builder.h"
#include "ir/scan.h"

typedef struct {
    ir_scanner s;
    ir_op_lookup *lookup;
    ir_func *func;
    int depth;
} parser;

typedef struct {
    ir_builder b;
    map values; /* by name */
} scope;

/* One op, as far as it has been read. */
typedef struct {
    LIST(str) results;
    const op_def *def;
    LIST(ir_value *) in;
    void *attrs;
    bool *attr_given;
    LIST(ir_block *) regions;
} statement;

static tufa_status *parse_block(parser *p, ir_block *block);

static void skip_blank_lines(parser *p) {
    while (scan_accept(&p->s, "\n")) continue;
}

static tufa_status *parse_name(parser *p, str *out) {
    TRY(scan_expect(&p->s, "%"));
    REQUIRE((*out = scan_word(&p->s)).size, "expected a name");
    return NULL;
}

static tufa_status *define(parser *p, scope *within, str name, ir_value *value) {
    REQUIRE(!map_get(&within->values, name), "%%%.*s is defined twice", STR_ARGS(name));
    TRY_ALLOC(value->name = arena_copy(&p->func->arena, name.data, name.size));
    return map_put(&within->values, p->s.arena, name, value);
}

static tufa_status *parse_operand(parser *p, scope *within, ir_value **out) {
    if (scan_peek(&p->s) == '%') {
        str name;
        TRY(parse_name(p, &name));
        REQUIRE((*out = map_get(&within->values, name)), "%%%.*s is not defined in this block",
                STR_ARGS(name));
        return NULL;
    }
    tensor constant;
    TRY(scan_tensor(&p->s, &constant));
    *out = ir_constant(&within->b, &constant);
    return ir_finish(&within->b);
}

static tufa_status *parse_argument(parser *p, scope *within, statement *op) {
    size_t start = p->s.pos;
    str name = scan_word(&p->s);
    if (scan_accept(&p->s, "=")) {
        const attr_def *row = attr_find(&op->def->attrs, name);
        REQUIRE(row, "%s has no attribute \"%.*s\"", op->def->name, STR_ARGS(name));
        op->attr_given[row - op->def->attrs.rows] = true;
        return scan_attr(&p->s, row, op->attrs);
    }
    p->s.pos = start;
    ir_value *operand = NULL;
    TRY(parse_operand(p, within, &operand));
    return LIST_PUSH(p->s.arena, &op->in, operand);
}

static bool at_arrow(parser *p) {
    ir_scanner ahead = p->s;
    return scan_accept(&ahead, "->");
}

static tufa_status *parse_arguments(parser *p, scope *within, statement *op) {
    const attr_table *table = &op->def->attrs;
    TRY(attr_defaults(table, p->s.arena, &op->attrs));
    TRY_NEW(op->attr_given, p->s.arena, table->count);
    char next = scan_peek(&p->s);
    for (bool more = next != '\n' && next != '(' && !at_arrow(p); more;
         more = scan_accept(&p->s, ","))
        TRY(parse_argument(p, within, op));
    for (int i = 0; i < table->count; i++)
        REQUIRE(op->attr_given[i] || table->rows[i].fallback, "%s needs the attribute %s",
                op->def->name, table->rows[i].name);
    return NULL;
}

static tufa_status *parse_head(parser *p, statement *op) {
    for (bool more = scan_peek(&p->s) == '%'; more; more = scan_accept(&p->s, ",")) {
        str name;
        TRY(parse_name(p, &name));
        TRY(LIST_PUSH(p->s.arena, &op->results, name));
    }
    if (op->results.count) TRY(scan_expect(&p->s, "="));
    str name = scan_word(&p->s);
    op->def = str_is(name, "return") ? &op_return : p->lookup(name);
    REQUIRE(op->def, "there is no op \"%.*s\"", STR_ARGS(name));
    return NULL;
}

/* The types of results follow from the ops, so those in the text are only for its reader. */
static tufa_status *skip_types(parser *p) {
    ir_type type;
    for (bool more = scan_accept(&p->s, "->"); more; more = scan_accept(&p->s, ","))
        TRY(scan_type(&p->s, &type.dtype, &type.shape));
    return NULL;
}

static tufa_status *parse_op(parser *p, scope *within) {
    statement op = {0};
    TRY(parse_head(p, &op));
    TRY(parse_arguments(p, within, &op));
    while (scan_peek(&p->s) == '(') {
        ir_block *region;
        TRY(ir_block_new(p->func, &region));
        TRY(parse_block(p, region));
        TRY(LIST_PUSH(p->s.arena, &op.regions, region));
    }
    TRY(skip_types(p));
    ir_op *built = ir_build_with_regions(&within->b, op.def, op.attrs, op.in.items,
                                         (int)op.in.count, op.regions.items, (int)op.regions.count);
    if (!built) return ir_finish(&within->b);
    REQUIRE((size_t)built->out_count == op.results.count, "%s has %d results, not %zu",
            op.def->name, built->out_count, op.results.count);
    for (size_t i = 0; i < op.results.count; i++)
        TRY(define(p, within, op.results.items[i], &built->out[i]));
    return scan_expect(&p->s, "\n");
}

static tufa_status *parse_params(parser *p, scope *within) {
    TRY(scan_expect(&p->s, "("));
    for (bool more = scan_peek(&p->s) != ')'; more; more = scan_accept(&p->s, ",")) {
        str name;
        ir_type type = {0};
        ir_value *param;
        TRY(parse_name(p, &name));
        TRY(scan_expect(&p->s, ":"));
        TRY(scan_type(&p->s, &type.dtype, &type.shape));
        TRY(ir_add_param(within->b.block, type, &param));
        TRY(define(p, within, name, param));
    }
    return scan_expect(&p->s, ")");
}

static tufa_status *parse_block(parser *p, ir_block *block) {
    scope within = {.b = ir_builder_at_end(block)};
    REQUIRE(++p->depth <= LIMIT_NESTING, "regions are nested deeper than %d", LIMIT_NESTING);
    TRY(parse_params(p, &within));
    TRY(scan_expect(&p->s, "{"));
    for (skip_blank_lines(p); !ir_return_of(block); skip_blank_lines(p)) TRY(parse_op(p, &within));
    p->depth--;
    return scan_expect(&p->s, "}");
}

static tufa_status *parse_func(parser *p) {
    skip_blank_lines(p);
    TRY(scan_expect(&p->s, "func @"));
    str word = scan_word(&p->s);
    char *name;
    TRY_ALLOC(name = arena_copy(p->s.arena, word.data, word.size));
    TRY(ir_func_new(name, NULL, &p->func));
    TRY(parse_block(p, p->func->body));
    skip_blank_lines(p);
    REQUIRE(p->s.pos == p->s.source.size, "there is more after the function");
    ir_number(p->func->body);
    return NULL;
}

static tufa_status *locate(const ir_scanner *s, tufa_status *error) {
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < s->pos; i++)
        if (s->source.data[i] == '\n') line++, line_start = i + 1;
    return status_wrap(error, "%zu:%zu", line, s->pos - line_start + 1);
}

tufa_status *ir_parse(str source, ir_op_lookup *lookup, ir_func **out) {
    mem_arena scratch = {0};
    parser p = {.s = {.source = source, .arena = &scratch}, .lookup = lookup};
    tufa_status *error = parse_func(&p);
    arena_free(&scratch);
    if (error) ir_func_free(p.func);
    *out = error ? NULL : p.func;
    return error ? locate(&p.s, error) : NULL;
}
