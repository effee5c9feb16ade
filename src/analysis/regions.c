/* Facts through branches and loops. The choice of branch and the number of turns must be the same
 * for every batch, except in a loop that takes one row at a time, as tf.map_fn does. */
#include "analysis/facts.h"
#include "ops/control/flow.h"

typedef struct {
    fact *facts;
    ir_type *types;
    int count;
} values;

static tufa_status *new_values(analysis *a, int count, values *out) {
    out->count = count;
    TRY_NEW(out->facts, &a->arena, count);
    TRY_NEW(out->types, &a->arena, count);
    return NULL;
}

static tufa_status *operands_from(const site *s, int first, values *out) {
    TRY(new_values(s->analysis, s->op->in_count - first, out));
    for (int i = 0; i < out->count; i++) {
        out->facts[i] = *site_fact(s, first + i);
        out->types[i] = s->op->in[first + i]->type;
    }
    return NULL;
}

static tufa_status *walk(analysis *a, ir_block *region, const values *in, values *out) {
    const ir_op *returned = ir_return_of(region);
    for (int i = 0; i < in->count; i++) region->params[i]->type = in->types[i];
    TRY(new_values(a, returned->in_count, out));
    TRY(rowwise_walk(a, region, in->facts, out->facts));
    for (int i = 0; i < out->count; i++) out->types[i] = returned->in[i]->type;
    return NULL;
}

/* Keeps the extent that both have along one axis, and forgets other sizes that differ. */
static bool join_rows(const sizes *z, tensor_shape *shape, const tensor_shape *other) {
    int axis = rowwise_axis(z, other);
    bool agrees = axis >= 0 && shape->rank == other->rank && shape->dims[axis] == other->dims[axis];
    *shape = shape_either(shape, other);
    return agrees;
}

static bool join_facts(const sizes *z, fact *f, const fact *other) {
    if (f->is_blank && other->kind == FACT_LIST) *f = *other;
    if (other->is_blank && f->kind == FACT_LIST) return true;
    f->is_blank &= other->is_blank && shape_same(&f->items, &other->items);
    f->covers &= other->covers, f->is_pooled |= other->is_pooled;
    if (f->kind != other->kind || f->target != other->target) return false;
    if (f->kind == FACT_LIST) return join_rows(z, &f->items, &other->items);
    if (f->kind == FACT_SPLITS) return shape_same(&f->items, &other->items);
    f->items = shape_either(&f->items, &other->items);
    return true;
}

static bool is_same_shape(const tensor_shape *a, const tensor_shape *b) {
    return attr_field_equal(ATTR_SHAPE, a, b);
}

/* Makes value i cover the other's too, and tells whether that changed it. */
static bool join(const sizes *z, values *v, const values *other, int i) {
    fact *f = &v->facts[i], before = *f;
    tensor_shape shape = v->types[i].shape;
    bool agrees = join_facts(z, f, &other->facts[i]);
    if (agrees && fact_has_rows(f)) agrees = join_rows(z, &shape, &other->types[i].shape);
    shape = shape_either(&shape, &other->types[i].shape);
    if (!agrees) *f = (fact){.items = SHAPE_UNKNOWN, .cause = f->cause};
    f->cause = f->cause ?: other->facts[i].cause;
    bool has_changed = f->kind != before.kind || f->covers != before.covers ||
                       f->is_pooled != before.is_pooled || f->is_blank != before.is_blank ||
                       !is_same_shape(&f->items, &before.items) ||
                       !is_same_shape(&shape, &v->types[i].shape);
    v->types[i] = (ir_type){.dtype = v->types[i].dtype, .shape = shape};
    return has_changed;
}

static void give_results(const site *s, const values *v) {
    for (int i = 0; i < s->op->out_count; i++)
        s->out[i] = v->facts[i], s->op->out[i].type = v->types[i];
}

static void give_mixed(const site *s) {
    for (int i = 0; i < s->op->out_count; i++) s->out[i] = (fact){.items = SHAPE_UNKNOWN};
    if (rowwise_writes(s->op)) s->analysis->stray_write = s->op;
}

static tufa_status *walk_branches(const site *s) {
    values in, all = {0}, one;
    TRY(operands_from(s, 1, &in));
    for (int r = 0; r < s->op->region_count; r++) {
        TRY(walk(s->analysis, s->op->regions[r], &in, r ? &one : &all));
        for (int i = 0; r && i < all.count; i++) join(s->sizes, &all, &one, i);
    }
    if (all.facts) give_results(s, &all);
    return NULL;
}

static bool is_number(const ir_value *value, int64_t number) {
    return value->type.value && value->type.value->count == 1 &&
           dtype_in(value->type.dtype, DTYPES_INDEX) && ir_type_element(&value->type, 0) == number;
}

/* A variable that goes 0, 1, 2. */
static bool is_counter(const ir_op *loop, int index) {
    const ir_block *body = loop->regions[WHILE_BODY];
    const ir_op *sum = ir_defined_by(ir_return_of(body)->in[index], &op_add);
    return sum && is_number(loop->in[index], 0) && sum->in[0] == body->params[index] &&
           ir_constant_of(sum->in[1]) && is_number(sum->in[1], 1);
}

/* The size that the condition holds its counters under, if that is all it does; else unknown. */
static int64_t bound_of(const ir_op *loop, const ir_value *condition, int depth) {
    const ir_op *both = ir_defined_by(condition, &op_logical_and);
    if (both && depth) {
        int64_t first = bound_of(loop, both->in[0], depth - 1);
        return first == bound_of(loop, both->in[1], depth - 1) ? first : DIM_UNKNOWN;
    }
    const ir_op *less = ir_defined_by(condition, &op_less);
    if (!less || less->in[0]->op || less->in[1]->op || !is_counter(loop, less->in[0]->index) ||
        !flow_is_invariant(loop, less->in[1]->index))
        return DIM_UNKNOWN;
    const ir_type *bound = &loop->in[less->in[1]->index]->type;
    return bound->shape.rank ? DIM_UNKNOWN : ir_type_element(bound, 0);
}

/* A list, or a tensor array's flow, that changes only by an item's being set. */
static bool is_filled(const ir_op *loop, int index) {
    const ir_block *body = loop->regions[WHILE_BODY];
    const ir_value *next = ir_return_of(body)->in[index];
    const ir_op *set = ir_defined_by(next, &op_tensor_list_set_item);
    const ir_op *write = ir_defined_by(next, &op_tensor_array_write);
    return (set && set->in[0] == body->params[index]) ||
           (write && write->in[write->in_count - 1] == body->params[index]);
}

/* In a loop over rows, nothing but a list with an item for each may pass from turn to turn. */
static void enter_loop(const site *s, int64_t over, values *state) {
    for (int i = 0; i < state->count; i++) {
        if (flow_is_invariant(s->op, i)) continue;
        fact *f = &state->facts[i];
        state->types[i] = ir_type_plain(&state->types[i]);
        if (!over || (f->is_blank && f->items.dims[0] == over && is_filled(s->op, i))) continue;
        *f = is_counter(s->op, i) ? (fact){.kind = FACT_COUNTER, .target = over}
                                  : (fact){.items = SHAPE_UNKNOWN, .cause = s->op};
    }
}

/* Each join only forgets, so the search ends. */
static tufa_status *walk_loop(const site *s) {
    const ir_op *loop = s->op;
    int64_t over = bound_of(loop, ir_return_of(loop->regions[WHILE_COND])->in[0], 2);
    if (size_class_of(s->sizes, over) != SIZE_EXTENT) over = 0;
    values state, next;
    TRY(operands_from(s, 0, &state));
    enter_loop(s, over, &state);
    for (bool has_changed = true; has_changed;) {
        TRY(walk(s->analysis, loop->regions[WHILE_BODY], &state, &next));
        has_changed = false;
        for (int i = 0; i < state.count; i++)
            if (!flow_is_invariant(loop, i) && state.facts[i].kind != FACT_COUNTER)
                has_changed |= join(s->sizes, &state, &next, i);
    }
    TRY(walk(s->analysis, loop->regions[WHILE_COND], &state, &next));
    if (!over && next.facts[0].kind != FACT_SHARED) {
        give_mixed(s);
        return NULL;
    }
    for (int i = 0; i < state.count; i++)
        if (state.facts[i].kind == FACT_COUNTER) state.facts[i].kind = FACT_MIXED;
    give_results(s, &state);
    return NULL;
}

tufa_status *rowwise_walk_regions(const site *s) {
    const op_def *def = s->op->def;
    /* An inner loop over rows would pair them with the row of the outer one. */
    bool has_one_row = false;
    for (int i = 0; i < s->op->in_count; i++) has_one_row |= site_fact(s, i)->kind >= FACT_COUNTER;
    if (def == &op_while && !has_one_row) return walk_loop(s);
    if ((def == &op_if || def == &op_case) && site_is(s, 0, FACT_SHARED)) return walk_branches(s);
    give_mixed(s);
    return NULL;
}
