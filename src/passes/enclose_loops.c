/* Wraps each loop that looks counted, with the lists that it uses, in a _Loop. Whether it is one is
 * settled by scan-loops, on concrete shapes; a loop that is not then runs as it was written. */
#include <stdlib.h>

#include "ops/control/flow.h"
#include "ops/control/scan.h"
#include "passes/passes.h"
#include "passes/support/loop.h"
#include "passes/support/outline.h"

/* The ops that go into one _Loop. */
typedef struct {
    ir_op *loop;
    ir_op *ops[64];
    size_t count;
} enclosure;

static bool is_plain(const ir_value *value) { return dtype_in(value->type.dtype, DTYPES_PLAIN); }

static bool holds(const enclosure *e, const ir_op *op) {
    for (size_t i = 0; i < e->count; i++)
        if (e->ops[i] == op) return true;
    return false;
}

static bool add(enclosure *e, ir_op *op) {
    if (holds(e, op)) return true;
    if (e->count == COUNT_OF(e->ops)) return false;
    e->ops[e->count++] = op;
    return true;
}

static bool add_list_op(enclosure *e, ir_op *op) {
    return op && (op == e->loop || loop_list_op_of(op)) && add(e, op);
}

/* Everything gathers where the loop stands, so later ops must not wait for anything after it. */
static bool add_source(enclosure *e, const ir_value *operand) {
    ir_op *source = operand->op;
    if (!is_plain(operand)) return add_list_op(e, source);
    if (!source || source->def == &op_const || source->id <= e->loop->id) return true;
    return source->def == &op_range ? add(e, source) : add_list_op(e, source);
}

static bool add_users(enclosure *e, const ir_value *result) {
    IR_EACH_USE(use, result)
        if ((!is_plain(result) || use->op->id < e->loop->id) && !add_list_op(e, use->op))
            return false;
    return true;
}

static bool gather_ops(enclosure *e) {
    add(e, e->loop);
    for (size_t i = 0; i < e->count; i++) {
        const ir_op *op = e->ops[i];
        for (int j = 0; j < op->in_count; j++)
            if (!add_source(e, op->in[j])) return false;
        for (int j = 0; j < op->out_count; j++)
            if (!add_users(e, &op->out[j])) return false;
    }
    return true;
}

static bool is_size_operand(const ir_op *op, int index) {
    const loop_list_op *list_op = loop_list_op_of(op);
    if (list_op) return index != list_op->data && dtype_in(op->in[index]->type.dtype, DTYPES_INDEX);
    return ir_operand_arg(op, index)->flags & ARG_DECIDES_SHAPE;
}

/* Marks the values whose elements decide a shape, a position in a list or a marked value. False if
 * an op could not be planned, or if an item of a list is among those values. */
static bool mark_sizes(const ir_block *block, bool *is_size) {
    for (const ir_op *op = block->last->previous; op; op = op->previous) {
        bool on_list = loop_list_op_of(op), gives_size = false;
        if (!on_list && op->def != &op_const && !pass_is_plannable(op)) return false;
        for (int i = 0; i < op->out_count; i++) gives_size |= is_size[op->out[i].id];
        if (gives_size && (on_list || op->region_count)) return false;
        for (int i = 0; i < op->in_count && !(op->def->traits & OP_SHAPE_ONLY); i++)
            is_size[op->in[i]->id] |= gives_size || is_size_operand(op, i);
    }
    return true;
}

/* Sets *out to a flag for each variable, or to NULL if the loop is not counted. */
static tufa_status *find_sizes(const ir_op *loop, mem_arena *scratch, bool **out) {
    const ir_block *cond = loop->regions[WHILE_COND], *body = loop->regions[WHILE_BODY];
    bool *in_cond, *in_body;
    TRY_NEW(in_cond, scratch, cond->value_count);
    TRY_NEW(in_body, scratch, body->value_count);
    in_cond[cond->last->in[0]->id] = true;
    bool counted = mark_sizes(cond, in_cond);
    mem_copy(in_body, in_cond, (size_t)loop->in_count * sizeof *in_body); /* the parameters */
    counted = counted && mark_sizes(body, in_body);
    for (int i = 0; i < loop->in_count; i++)
        counted &= !in_body[i] || flow_is_invariant(loop, i) || loop_increment_of(loop, i);
    *out = counted ? in_body : NULL;
    return NULL;
}

static bool is_size_param(const ir_value *param, const ir_op *loop, const bool *is_size) {
    IR_EACH_USE(use, param)
        if (use->op == loop ? is_size[use->index] : is_size_operand(use->op, use->index))
            return true;
    return false;
}

static tufa_status *put_sizes_first(ir_op *whole, const ir_op *loop, const bool *is_size) {
    ir_value **params = whole->regions[0]->params;
    loop_attrs *attrs;
    TRY_NEW(attrs, &whole->block->func->arena, 1);
    for (int i = 0; i < whole->in_count; i++) {
        if (!is_size_param(params[i], loop, is_size)) continue;
        int first = (int)attrs->sizes++;
        ir_value *operand = whole->in[i], *param = params[i];
        ir_set_operand(whole, i, whole->in[first]);
        ir_set_operand(whole, first, operand);
        (params[i] = params[first])->index = i;
        (params[first] = param)->index = first;
    }
    whole->attrs = attrs;
    return NULL;
}

static int by_position(const void *a, const void *b) {
    return (*(ir_op *const *)a)->id - (*(ir_op *const *)b)->id;
}

static tufa_status *enclose(const outliner *o, ir_op *loop) {
    enclosure e = {.loop = loop};
    bool *is_size;
    TRY(find_sizes(loop, o->scratch, &is_size));
    if (!is_size || !gather_ops(&e)) return NULL;
    qsort(e.ops, e.count, sizeof *e.ops, by_position);
    ir_op *after = loop->next;
    int position = loop->id;
    while (holds(&e, after)) after = after->next;
    for (size_t i = 0; i < e.count; i++) ir_move(e.ops[i], o->block, after);
    TRY(outline(o, e.ops, e.count, &op_loop, NULL));
    after->previous->id = position;
    return put_sizes_first(after->previous, loop, is_size);
}

static tufa_status *enclose_in(ir_block *block, mem_arena *scratch) {
    LIST(ir_op *) loops = {0};
    IR_EACH_OP(op, block) {
        for (int r = 0; r < op->region_count; r++) TRY(enclose_in(op->regions[r], scratch));
        if (op->def == &op_while && !op->faulty) TRY(LIST_PUSH(scratch, &loops, op));
    }
    outliner o;
    if (loops.count) TRY(outline_start(block, scratch, &o));
    LIST_EACH(loop, &loops) TRY(enclose(&o, *loop));
    return NULL;
}

static tufa_status *enclose_loops(pass_context *context) {
    mem_arena scratch = {0};
    tufa_status *error = enclose_in(context->func->body, &scratch);
    arena_free(&scratch);
    return error;
}

const pass_def pass_enclose_loops = {.name = "enclose-loops", .run = enclose_loops};
