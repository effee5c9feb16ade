/* Counting a loop's trips, from counters that its condition compares with constants. Every number
 * followed fits in 32 bits, so nothing wraps, here or in the loop. */
#include "ops/control/flow.h"
#include "passes/support/loop.h"

enum { UNSURE = -1 };
#define FOR_EVER INT64_MAX

static bool fits(int64_t number) { return number >= INT32_MIN && number <= INT32_MAX; }

static bool is_one_integer(const ir_value *value) {
    return dtype_in(value->type.dtype, DTYPES_INDEX) && shape_count(&value->type.shape) == 1;
}

static progression progression_of(int64_t start, int64_t step) {
    return (progression){fits(start) && fits(step), start, step};
}

static progression constant_of(const ir_value *value) {
    int64_t number = 0;
    bool known = is_one_integer(value) && match_ints(value, 1, &number);
    return known ? progression_of(number, 0) : (progression){0};
}

int64_t loop_increment_of(const ir_op *loop, int variable) {
    const ir_block *body = loop->regions[WHILE_BODY];
    const ir_value *param = body->params[variable], *next = body->last->in[variable];
    const ir_op *op = next->op;
    if (!ir_defined_by(next, &op_add) && !ir_defined_by(next, &op_sub)) return 0;
    progression by = constant_of(op->in[1]);
    if (op->in[0] != param || !by.known || op->in[1]->type.shape.rank) return 0;
    return op->def == &op_add ? by.start : -by.start;
}

static progression follow_op(const ir_op *op, const progression *values) {
    if (op->faulty || !op->in_count || !is_one_integer(op->out)) return (progression){0};
    progression a = values[op->in[0]->id], b = values[op->in[op->in_count - 1]->id];
    if (op->def == &op_cast || op->def->traits & OP_VIEW) return a;
    if (!a.known || !b.known) return (progression){0};
    if (op->def == &op_add) return progression_of(a.start + b.start, a.step + b.step);
    if (op->def == &op_sub) return progression_of(a.start - b.start, a.step - b.step);
    return (progression){0};
}

/* NULL if memory ran out. */
static progression *follow_counters(mem_arena *scratch, const ir_op *loop, const ir_block *block) {
    progression *values = arena_alloc(scratch, (size_t)block->value_count, sizeof *values);
    if (!values) return NULL;
    for (int i = 0; i < block->param_count; i++) {
        values[i] = constant_of(loop->in[i]);
        values[i].step = loop_increment_of(loop, i);
        values[i].known &= values[i].step || flow_is_invariant(loop, i);
    }
    IR_EACH_OP(op, block)
        if (op->out_count == 1)
            values[op->out->id] =
                op->out->type.value ? constant_of(op->out) : follow_op(op, values);
    return values;
}

/* How many trips pass before low + margin < high is first false. */
static int64_t trips_while_below(progression low, progression high, int margin) {
    if (!low.known || !high.known) return UNSURE;
    int64_t gap = high.start - low.start - margin, closing = low.step - high.step;
    return gap <= 0 ? 0 : closing <= 0 ? FOR_EVER : int_ceil_div(gap, closing);
}

/* The same for any op of a condition, given the answers for those before it. */
static int64_t trips_while(const ir_op *op, const progression *values, const int64_t *trips) {
    const ir_type *type = &op->out->type;
    if (op->faulty || type->dtype != TUFA_BOOL || shape_count(&type->shape) != 1) return UNSURE;
    if (type->value) return tensor_int(type->value, 0) ? FOR_EVER : 0;
    if (!op->in_count) return UNSURE;
    int x = op->in[0]->id, y = op->in[op->in_count - 1]->id;
    if (op->def->traits & OP_VIEW) return trips[x];
    if (op->def == &op_logical_and) return int_min(trips[x], trips[y]);
    if (op->def == &op_less) return trips_while_below(values[x], values[y], 0);
    if (op->def == &op_less_equal) return trips_while_below(values[x], values[y], -1);
    if (op->def == &op_greater) return trips_while_below(values[y], values[x], 0);
    if (op->def == &op_greater_equal) return trips_while_below(values[y], values[x], -1);
    return UNSURE;
}

static bool none_wraps(const ir_block *block, const progression *values, int64_t trips) {
    for (const progression *v = values; v < values + block->value_count; v++)
        if (v->known && !fits(v->start + v->step * trips)) return false;
    return true;
}

bool loop_count_trips(ir_builder *b, mem_arena *scratch, counted_loop *loop) {
    const ir_block *cond = loop->op->regions[WHILE_COND], *body = loop->op->regions[WHILE_BODY];
    const progression *tested = follow_counters(scratch, loop->op, cond);
    loop->values = follow_counters(scratch, loop->op, body);
    int64_t *trips = arena_alloc(scratch, (size_t)cond->value_count, sizeof *trips);
    if (!tested || !loop->values || !trips) return ir_check(b, status_no_memory());
    for (int i = 0; i < cond->value_count; i++) trips[i] = UNSURE;
    IR_EACH_OP(op, cond) {
        if (op->def->traits & OP_EFFECTS || op->region_count) return false;
        if (op->out_count == 1) trips[op->out->id] = trips_while(op, tested, trips);
    }
    /* A condition that is not a scalar is true whenever it is not empty. */
    const ir_value *verdict = cond->last->in[0];
    loop->trips = verdict->type.shape.rank ? UNSURE : trips[verdict->id];
    return loop->trips > 0 && fits(loop->trips) && none_wraps(cond, tested, loop->trips) &&
           none_wraps(body, loop->values, loop->trips);
}
