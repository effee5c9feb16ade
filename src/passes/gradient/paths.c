/* Which values lie between the sources and the outputs: one search forward and one back. */
#include "ops/control/flow.h"
#include "passes/gradient/tape.h"

typedef struct {
    gradient_tape *tape;
    value_list pending;
} search;

/* Narrow integers may be quantized reals. They stay on the path, where their ops, which have no
 * rules, then refuse; a gradient that stopped at them would be zeros with nothing said. */
static bool can_vary(const ir_value *value) {
    tufa_dtype dtype = value->type.dtype;
    if (dtype_in(dtype, DTYPE(I8) | DTYPE(U8) | DTYPE(I16) | DTYPES_QUANTIZED))
        return !ir_defined_by(value, &op_cast);
    return !dtype || dtype_in(dtype, DTYPES_INEXACT | DTYPES_OBJECT);
}

static tufa_status *mark_varying(search *s, ir_value *value) {
    pointer_map *entries = &s->tape->entries;
    tape_entry *entry;
    if (!can_vary(value) || pointer_map_get(entries, value)) return NULL;
    TRY_NEW(entry, &entries->arena, 1);
    TRY(pointer_map_put(entries, value, entry));
    return LIST_PUSH(&entries->arena, &s->pending, value);
}

static tufa_status *mark_mattering(search *s, ir_value *value) {
    tape_entry *entry = pointer_map_get(&s->tape->entries, value);
    if (!entry || entry->matters) return NULL;
    entry->matters = true;
    return LIST_PUSH(&s->tape->entries.arena, &s->pending, value);
}

static tufa_status *vary_variable(search *s, ir_op *loop, int index) {
    TRY(mark_varying(s, loop->regions[WHILE_BODY]->params[index]));
    return mark_varying(s, &loop->out[index]);
}

static tufa_status *follow_use(search *s, const ir_use *use) {
    ir_op *op = use->op, *parent = op->block->parent;
    if (op->def == &op_while) return vary_variable(s, op, use->index);
    if (op->def == &op_return) {
        if (!parent || !(parent->def->traits & OP_CONDITIONAL)) return NULL;
        if (parent->def == &op_while) return vary_variable(s, parent, use->index);
        return mark_varying(s, &parent->out[use->index]);
    }
    if (op->def->traits & OP_CONDITIONAL) {
        for (int r = 0; r < op->region_count && use->index > 0; r++)
            TRY(mark_varying(s, op->regions[r]->params[use->index - 1]));
    } else if (op->def->grad != grad_stop)
        for (int i = 0; i < op->out_count; i++) TRY(mark_varying(s, &op->out[i]));
    return NULL;
}

static tufa_status *follow_source(search *s, const ir_value *value) {
    const ir_op *op = value->op ?: value->block->parent;
    if (!op) return NULL;
    if (op->def == &op_while) {
        TRY(mark_mattering(s, op->in[value->index]));
        TRY(mark_mattering(s, &op->out[value->index]));
        return mark_mattering(s, op->regions[WHILE_BODY]->last->in[value->index]);
    }
    if (!value->op) {
        /* A list's gradient so far passes through every branch, whether that uses the list or not.
         */
        for (int r = 0; r < op->region_count; r++)
            TRY(mark_mattering(s, op->regions[r]->params[value->index]));
        return mark_mattering(s, op->in[value->index + 1]);
    }
    if (op->def->traits & OP_CONDITIONAL)
        for (int r = 0; r < op->region_count; r++)
            TRY(mark_mattering(s, op->regions[r]->last->in[value->index]));
    else
        for (int i = 0; i < op->in_count; i++) TRY(mark_mattering(s, op->in[i]));
    return NULL;
}

tufa_status *tape_find_paths(gradient_tape *tape, ir_value *const *sources, int source_count,
                             ir_value *const *outputs, int output_count) {
    search s = {.tape = tape};
    for (int i = 0; i < source_count; i++) TRY(mark_varying(&s, sources[i]));
    while (s.pending.count) {
        const ir_value *value = s.pending.items[--s.pending.count];
        IR_EACH_USE(use, value) TRY(follow_use(&s, use));
    }
    for (int i = 0; i < output_count; i++) TRY(mark_mattering(&s, outputs[i]));
    while (s.pending.count) TRY(follow_source(&s, s.pending.items[--s.pending.count]));
    return NULL;
}

tape_entry *tape_on_path(const gradient_tape *tape, const ir_value *value) {
    tape_entry *entry = pointer_map_get(&tape->entries, value);
    return entry && entry->matters ? entry : NULL;
}
