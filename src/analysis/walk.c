/* Taking facts through a block: each op is typed afresh, offered to its rule, and checked. */
#include "analysis/facts.h"
#include "ops/contents.h"

tufa_status *rowwise_retype(ir_op *op) {
    op->is_typed = false;
    return op_infer(op);
}

int rowwise_axis(const sizes *z, const tensor_shape *shape) {
    int found = -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        size_class kind = size_class_of(z, shape->dims[axis]);
        if (kind == SIZE_VARYING || (kind == SIZE_EXTENT && found >= 0)) return -1;
        if (kind == SIZE_EXTENT) found = axis;
    }
    return found;
}

bool site_shares_from(const site *s, int first) {
    for (int i = first; i < s->op->in_count; i++)
        if (!site_is(s, i, FACT_SHARED)) return false;
    return true;
}

int64_t site_attr(const site *s, const char *name) {
    const attr_def *row = attr_find(&s->op->def->attrs, str_of(name));
    const void *value = attr_field(row, s->op->attrs);
    return row->kind == ATTR_BOOL ? *(const bool *)value : *(const int64_t *)value;
}

/* The number of elements that the type can know, or -1. */
static int64_t short_count(const ir_type *type) {
    bool is_short = dtype_in(type->dtype, DTYPES_INDEX) && shape_is_static(&type->shape) &&
                    shape_count(&type->shape) <= IR_MAX_CONTENTS;
    return is_short ? shape_count(&type->shape) : -1;
}

static void set_contents(analysis *a, ir_type *type, const int64_t *elements, int64_t count) {
    type->contents = arena_copy(&a->arena, elements, (size_t)count * sizeof *elements);
    a->sizes.has_failed |= !type->contents;
}

bool site_set_sizes(const site *s, int index, const tensor_shape *elements) {
    ir_type *type = &s->op->out[index].type;
    if (type->shape.rank) type->shape = SHAPE(elements->rank);
    set_contents(s->analysis, type, elements->dims, elements->rank);
    s->out[index].kind = FACT_MIXED;
    return true;
}

/* What is unknown about a value that is not mixed is the same in every batch. */
static void name_unknowns(analysis *a, fact *f, ir_type *type) {
    if (f->kind == FACT_LIST) size_name_unknowns(&a->sizes, &f->items);
    if (f->kind != FACT_SHARED && !fact_has_rows(f)) return;
    size_name_unknowns(&a->sizes, &type->shape);
    int64_t count = short_count(type), elements[IR_MAX_CONTENTS];
    if (f->kind != FACT_SHARED || count <= 0 || type->value) return;
    for (int64_t i = 0; i < count; i++) {
        elements[i] = ir_type_element(type, i);
        if (elements[i] == DIM_UNKNOWN) elements[i] = size_new(&a->sizes, SIZE_FIXED);
    }
    set_contents(a, type, elements, count);
}

static bool has_fixed_contents(const sizes *z, const ir_type *type) {
    int64_t count = short_count(type);
    for (int64_t i = 0; i < count; i++)
        if (size_class_of(z, ir_type_element(type, i)) != SIZE_FIXED) return false;
    return count >= 0;
}

static const rowwise_rule *rule_for(const op_def *def) {
    static const rowwise_rule elementwise = {.apply = rowwise_each_element};
    static const rowwise_rule *const tables[] = {rowwise_shape_rules, rowwise_dense_rules,
                                                 rowwise_state_rules, rowwise_sparse_rules};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const rowwise_rule *rule = tables[i]; rule->ops; rule++)
            if (str_find_word(rule->ops, str_of(def->name)) >= 0) return rule;
    return def->traits & OP_ELEMENTWISE ? &elementwise : NULL;
}

bool rowwise_writes(const ir_op *op) {
    for (int r = 0; r < op->region_count; r++)
        IR_EACH_OP(inner, op->regions[r])
            if (rowwise_writes(inner)) return true;
    return op->def->traits & OP_WRITES_STATE &&
           str_find_word("Assert Print PrintV2 CheckNumerics", str_of(op->def->name)) < 0;
}

/* Whatever is computed from one row and from shared values is that row's. */
static bool is_of_one_row(const site *s) {
    bool has_row = false;
    for (int i = 0; i < s->op->in_count; i++) {
        has_row |= site_is(s, i, FACT_ONE_ROW);
        if (!site_is(s, i, FACT_ONE_ROW) && !site_is(s, i, FACT_SHARED)) return false;
    }
    return has_row && !rowwise_writes(s->op);
}

static void set_all(const site *s, fact_kind kind) {
    for (int i = 0; i < s->op->out_count; i++)
        s->out[i] = (fact){.kind = kind, .items = SHAPE_UNKNOWN};
}

static bool apply_rule(site *s) {
    const rowwise_rule *rule = s->op->faulty ? NULL : rule_for(s->op->def);
    bool is_shared = site_shares_from(s, 0);
    set_all(s, is_shared ? FACT_SHARED : FACT_ROWS);
    if (!rule || (is_shared && !rule->eager)) return is_shared;
    s->detail = rule->detail;
    if (rule->apply(s)) return true;
    set_all(s, FACT_SHARED);
    return is_shared;
}

/* The earliest op to blame. One that only takes sizes is not. */
static const ir_op *cause_of(const site *s, const ir_type *result) {
    for (int i = 0; i < s->op->in_count; i++)
        if (site_fact(s, i)->cause) return site_fact(s, i)->cause;
    return result->contents ? NULL : s->op;
}

static void settle(const site *s, int index) {
    analysis *a = s->analysis;
    fact *f = &s->out[index];
    ir_type *type = &s->op->out[index].type, named = *type;
    if (f->kind == FACT_MIXED && has_fixed_contents(s->sizes, type)) f->kind = FACT_SHARED;
    name_unknowns(a, f, &named);
    const tensor_shape *rows = f->kind == FACT_LIST ? &f->items : &named.shape;
    if (f->kind == FACT_LIST || fact_has_rows(f)) {
        if (rowwise_axis(s->sizes, rows) < 0) f->kind = FACT_MIXED;
        int64_t count = size_guess(s->sizes, size_product(s->sizes, rows, 0, rows->rank));
        a->row_bytes = int_max(a->row_bytes, dim_mul(count, (int64_t)dtype_size(type->dtype)));
    }
    if (f->kind != FACT_MIXED) *type = named;
    f->cause = f->kind != FACT_MIXED || f->is_blank ? NULL : f->cause ?: cause_of(s, type);
}

static tufa_status *visit(site *s) {
    ir_op *op = s->op;
    for (int i = 0; i < op->out_count; i++)
        op->out[i].type = (ir_type){.dtype = op->out[i].type.dtype, .shape = SHAPE_UNKNOWN};
    if (!op->region_count) TRY(rowwise_retype(op));
    if (is_of_one_row(s)) set_all(s, FACT_ONE_ROW);
    else if (op->region_count) TRY(rowwise_walk_regions(s));
    else if (!apply_rule(s)) {
        set_all(s, FACT_MIXED);
        TRY(rowwise_retype(op));
        if (rowwise_writes(op)) s->analysis->stray_write = op;
    }
    for (int i = 0; i < op->out_count; i++) settle(s, i);
    return NULL;
}

tufa_status *rowwise_walk(analysis *a, ir_block *block, const fact *params, fact *results) {
    fact *facts;
    TRY_NEW(facts, &a->arena, block->value_count + 1);
    for (int i = 0; i < block->param_count; i++) {
        facts[block->params[i]->id] = params[i];
        name_unknowns(a, &facts[block->params[i]->id], &block->params[i]->type);
    }
    IR_EACH_OP(op, block) {
        if (a->steps_left-- <= 0)
            return status_unimplemented("its loops are nested too deeply to be followed");
        site s = {a, &a->sizes, op, facts, facts + (op->out_count ? op->out->id : 0), 0};
        if (op->def != &op_return) TRY(visit(&s));
        else
            for (int i = 0; i < op->in_count; i++) results[i] = *site_fact(&s, i);
    }
    return NULL;
}
