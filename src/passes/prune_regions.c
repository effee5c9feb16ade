/* Drops the operands and results of branches and loops that nothing needs. */
#include "ops/control/flow.h"
#include "passes/dead_code.h"
#include "passes/passes.h"
#include "passes/support/region.h"

/* Which of a region's parameters and results stay. For a loop the two are one array. */
typedef struct {
    bool *params, *results;
} keep_set;

/* The values of a loop's body that are found to be needed, and those not yet followed up. */
typedef struct {
    bool *needed;
    const ir_value **pending;
    int pending_count;
} liveness;

static void need(liveness *live, const ir_value *value) {
    if (!live->needed[value->id]) live->pending[live->pending_count++] = value;
    live->needed[value->id] = true;
}

/* All of an op's results count as needed at once, so that its operands are visited once. */
static void need_op(liveness *live, const ir_op *op) {
    for (int i = 0; i < op->out_count; i++) live->needed[op->out[i].id] = true;
    for (int i = 0; i < op->in_count; i++) need(live, op->in[i]);
}

/* A variable is needed if the condition, an effect, a user of the loop or the next value of a
 * needed variable depends on it. Parameters have the first ids, so the answer is that array. */
static bool *needed_variables(const ir_op *loop, mem_arena *scratch) {
    ir_block *body = loop->regions[WHILE_BODY];
    ir_number(body);
    liveness live = {arena_alloc(scratch, (size_t)body->value_count, sizeof(bool)),
                     arena_alloc(scratch, (size_t)body->value_count, sizeof(ir_value *)), 0};
    if (!live.needed || !live.pending) return NULL;
    for (int i = 0; i < loop->in_count; i++)
        if (loop->out[i].uses || loop->regions[WHILE_COND]->params[i]->uses)
            need(&live, body->params[i]);
    IR_EACH_OP(op, body)
        if (ir_effects(op) & OP_WRITES_STATE) need_op(&live, op);
    while (live.pending_count) {
        const ir_value *value = live.pending[--live.pending_count];
        if (value->op) need_op(&live, value->op);
        else need(&live, ir_return_of(body)->in[value->index]);
    }
    return live.needed;
}

/* False if memory ran out. */
static bool choose(const ir_op *op, mem_arena *scratch, keep_set *keep) {
    if (op->def == &op_while) return (keep->params = keep->results = needed_variables(op, scratch));
    keep->params = arena_alloc(scratch, (size_t)op->in_count, sizeof(bool));
    keep->results = arena_alloc(scratch, (size_t)op->out_count, sizeof(bool));
    if (!keep->params || !keep->results) return false;
    for (int i = 0; i < op->out_count; i++) keep->results[i] = op->out[i].uses;
    for (int r = 0; r < op->region_count; r++)
        for (int i = 0; i < op->in_count - 1; i++)
            keep->params[i] |= op->regions[r]->params[i]->uses != NULL;
    return true;
}

static bool keeps_all(const bool *keep, int count) { return !memchr(keep, false, (size_t)count); }

/* `to` may be `from`. */
static int select_kept(const bool *keep, ir_value *const *from, int count, ir_value **to) {
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (keep[i]) to[kept++] = from[i];
    return kept;
}

static bool rebuild(ir_builder *b, ir_op *op, const keep_set *keep, ir_value **room) {
    int first = op->def != &op_while;
    for (int r = 0; r < op->region_count; r++) {
        ir_block *region = op->regions[r];
        if (op->def != &op_while || r == WHILE_BODY) {
            int count = select_kept(keep->results, region->last->in, op->out_count, room);
            pass_set_results(b, region, room, count);
        }
        if (b->error) return false;
        pass_erase_dead_ops(region);
        region->param_count =
            select_kept(keep->params, region->params, region->param_count, region->params);
        for (int i = 0; i < region->param_count; i++) region->params[i]->index = i;
    }
    room[0] = first ? op->in[0] : NULL;
    int count =
        first + select_kept(keep->params, op->in + first, op->in_count - first, room + first);
    ir_op *pruned = pass_rebuild(b, op, room, count);
    for (int i = 0, kept = 0; pruned && i < op->out_count; i++)
        room[i] = keep->results[i] ? &pruned->out[kept++] : NULL;
    return pruned && pass_replace_op(op, room);
}

/* The operand that a result is sure to be, or NULL. */
static ir_value *passed_through(const ir_op *op, int index) {
    if (op->def == &op_while) return flow_is_invariant(op, index) ? op->in[index] : NULL;
    int param = ir_return_of(op->regions[0])->in[index]->index;
    for (int r = 0; r < op->region_count; r++) {
        const ir_value *result = ir_return_of(op->regions[r])->in[index];
        if (result->op || result->index != param) return NULL;
    }
    return op->in[1 + param];
}

static bool prune(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    if (!(op->def->traits & OP_CONDITIONAL)) return false;
    for (int i = 0; i < op->out_count; i++) {
        ir_value *operand = passed_through(op, i);
        if (operand) ir_replace(&op->out[i], operand);
    }
    mem_arena scratch = {0};
    keep_set keep = {0};
    ir_value **room =
        arena_alloc(&scratch, (size_t)op->in_count + (size_t)op->out_count + 1, sizeof(ir_value *));
    bool changed = false;
    if (!room || !choose(op, &scratch, &keep)) ir_check(b, status_no_memory());
    else if (!keeps_all(keep.params, op->regions[0]->param_count) ||
             !keeps_all(keep.results, op->out_count))
        changed = rebuild(b, op, &keep, room);
    arena_free(&scratch);
    return changed;
}

const pass_def pass_prune_regions = {.name = "prune-regions", .visit = prune};
