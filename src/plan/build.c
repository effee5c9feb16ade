/* Walks a function and gives each op to the lowering that takes it. */
#include "base/rehearsal.h"
#include "ops/extent.h"
#include "ops/ops.h"
#include "plan/lower.h"

typedef struct {
    const op_def *def;
    bool (*takes)(const ir_op *op); /* NULL for always */
    tufa_status *(*lower)(planner *p, const ir_op *op, plan_chain chain);
} lowering;

/* For float32 ops with no empty operand. The first row that takes an op has it. */
static const lowering lowerings[] = {
    {&op_mat_mul, NULL, lower_mat_mul},
    {&op_batch_mat_mul, NULL, lower_mat_mul},
    {&op_conv2d, takes_winograd, lower_winograd},
    {&op_conv2d, takes_groups_of_one, lower_window},
    {&op_conv2d, takes_conv, lower_conv},
    {&op_conv3d, takes_conv, lower_conv},
    {&op_conv2d_backprop_input, takes_transposed_conv, lower_transposed_conv},
    {&op_depthwise_conv2d, takes_window, lower_window},
    {&op_depthwise_conv2d, takes_conv, lower_conv},
    {&op_max_pool, takes_window, lower_window},
    {&op_avg_pool, takes_window, lower_window},
    {&op_softmax, NULL, lower_softmax},
    {&op_log_softmax, NULL, lower_softmax},
    {&op_normalize, NULL, lower_normalize},
    {&op_resize_bilinear, takes_resize, lower_resize},
    {&op_resize_nearest_neighbor, takes_resize, lower_resize},
    {&op_sum, takes_reduce, lower_reduce},
    {&op_mean, takes_reduce, lower_reduce},
    {&op_max, takes_reduce, lower_reduce},
    {&op_min, takes_reduce, lower_reduce},
};

static const lowering *find_lowering(const ir_op *op) {
    if (!fused_is_float(op)) return NULL;
    for (const lowering *row = lowerings; row < lowerings + COUNT_OF(lowerings); row++)
        if (row->def == op->def && (!row->takes || row->takes(op))) return row;
    return NULL;
}

static tufa_status *lower_op(planner *p, const ir_op *op);

/* As one step, unless no tuned kernel takes its producer. */
static tufa_status *lower_chain(planner *p, plan_chain chain) {
    const ir_op *first = chain.ops[0];
    if (!fused_is_producer(first)) return lower_map(p, chain);
    const lowering *producer = find_lowering(first);
    if (producer) return producer->lower(p, first, (plan_chain){chain.ops + 1, chain.count - 1});
    for (int i = 0; i < chain.count; i++) TRY(lower_op(p, chain.ops[i]));
    return NULL;
}

static tufa_status *check_empty_operands(const ir_op *op) {
    bool has_work = false;
    for (int i = 0; i < op->out_count; i++) has_work |= shape_count(&op->out[i].type.shape) != 0;
    for (int i = 0; has_work && i < op->in_count; i++)
        if (!shape_count(&op->in[i]->type.shape)) TRY(extent_check(op, &op->in[i]->type.shape));
    return NULL;
}

static tufa_status *lower_fused(planner *p, const ir_op *op) {
    const ir_block *region = op->regions[0];
    const ir_op *ops[FUSED_MAX_OPS];
    plan_chain chain = {ops, 0};
    for (int i = 0; i < op->in_count; i++)
        p->views[region->params[i]->id] = p->views[op->in[i]->id];
    for (const ir_op *inner = region->first; inner != region->last; inner = inner->next) {
        TRY(check_empty_operands(inner));
        if (inner->def == &op_const) TRY(lower_op(p, inner));
        else if (chain.count < FUSED_MAX_OPS) ops[chain.count++] = inner;
    }
    if (!chain.count) return status_internal("a fused region is empty");

    TRY(op->def == &op_attention ? lower_attention(p, chain) : lower_chain(p, chain));
    p->views[op->out->id] = p->views[region->last->in[0]->id];
    return NULL;
}

static tufa_status *lower_op(planner *p, const ir_op *op) {
    p->clock++;
    TRY(check_empty_operands(op));
    if (op->def == &op_const)
        return plan_hold(p, ir_constant_of(op->out), &p->views[op->out->id].ref);
    if (op->def == &op_fused || op->def == &op_attention) return lower_fused(p, op);
    if (op->def->traits & OP_VIEW) return plan_reshape(p, op->out, op->in[0]);
    if (op->def == &op_gather) return lower_gather(p, op);
    if (op->def == &op_scan) return lower_scan(p, op);
    if (op->def == &op_concat) return lower_concat(p, op);
    plan_lowering *quantized = lite_lowering_of(op);
    if (quantized) return quantized(p, op);
    if (takes_move(op)) return lower_move(p, op);
    const lowering *row = find_lowering(op);
    if (row) return row->lower(p, op, (plan_chain){0});
    plan_chain alone = {&op, 1};
    return map_takes(alone) ? lower_map(p, alone) : lower_reference(p, op);
}

tufa_status *lower_block(planner *p, const ir_block *block) {
    TRY(plan_find_homes(p, block));
    for (const ir_op *op = block->first; op != block->last; op = op->next)
        TRY(ir_blame(op, caps_check_time() ?: lower_op(p, op)));
    return NULL;
}

/* False for what is left of a loop that could not be counted, and for a slice whose place changes
 * from trip to trip: only its shape rule would check that. */
static bool is_settled(const ir_op *op) {
    const ir_op *around = op->block->parent;
    for (int i = 0; i < op->in_count && around && around->def == &op_scan; i++)
        if (ir_operand_arg(op, i)->flags & ARG_DECIDES_SHAPE && !op->in[i]->type.value)
            return false;
    if (op->region_count)
        return !op->faulty &&
               (op->def == &op_fused || op->def == &op_attention || op->def == &op_scan);
    return !op->faulty && (op->def == &op_const || !(op->def->traits & (OP_DYNAMIC | OP_EFFECTS)));
}

/* Gives values ids that are unique through the regions. False if the block cannot be planned. */
static bool number_values(ir_block *block, int *count) {
    for (int i = 0; i < block->param_count; i++) block->params[i]->id = (*count)++;
    IR_EACH_OP(op, block) {
        if (!is_settled(op)) return false;
        for (int r = 0; r < op->region_count; r++)
            if (!number_values(op->regions[r], count)) return false;
        for (int i = 0; i < op->out_count; i++) {
            if (!shape_is_static(&op->out[i].type.shape)) return false;
            op->out[i].id = (*count)++;
        }
    }
    return true;
}

/* A result is written straight into its output tensor, unless it is a view. */
static tufa_status *place_results(planner *p, const ir_op *returned) {
    TRY_NEW(p->plan->results, p->arena, returned->in_count);
    p->clock++;
    for (int i = 0; i < returned->in_count; i++) {
        const ir_value *value = returned->in[i];
        const plan_view view = p->views[value->id];
        p->plan->results[i] = view.ref;
        if (p->plan->buffers.items[view.ref].kind == BUFFER_PART) {
            plan_touch(p, view.ref);
            TRY(plan_temporary(p, 0, &p->plan->results[i]));
            p->views[value->id] = (plan_view){.ref = p->plan->results[i]};
            TRY(plan_copy(p, value->op, &value->type, view, p->views[value->id]));
        }
        plan_buffer *buffer = &p->plan->buffers.items[p->plan->results[i]];
        if (buffer->kind == BUFFER_ARENA) *buffer = (plan_buffer){BUFFER_OUTPUT, .index = i};
    }
    return NULL;
}

static tufa_status *build(plan *made, int value_count, mem_arena *scratch) {
    const ir_block *body = made->func->body;
    planner p = {.plan = made, .arena = &made->arena};
    TRY_NEW(p.views, scratch, value_count);
    TRY_NEW(p.homes, scratch, value_count);
    TRY(LIST_PUSH(p.arena, &made->buffers, (plan_buffer){0}));
    for (int i = 0; i < body->param_count; i++) {
        p.views[body->params[i]->id].ref = (plan_ref)made->buffers.count;
        TRY(LIST_PUSH(p.arena, &made->buffers, (plan_buffer){BUFFER_INPUT, .index = i}));
    }
    TRY(lower_block(&p, body));
    TRY(place_results(&p, body->last));
    TRY(plan_join_bands(made, scratch));
    TRY(plan_pack_constants(made, scratch));
    TRY(plan_list_moving(made));
    return plan_lay_out(made, scratch);
}

static void plan_destroy(object *self) {
    plan *p = (plan *)self;
    arena_free(&p->arena);
    ir_func_free(p->func);
    mem_free(p);
}

static const object_class plan_class = {"plan", plan_destroy};

tufa_status *plan_build(ir_func *func, const plan_target *target, plan **out) {
    int value_count = 0;
    bool is_static = number_values(func->body, &value_count);
    plan *made = *out = is_static ? mem_alloc(sizeof *made) : NULL;
    if (!made) {
        ir_func_free(func);
        return is_static ? status_no_memory() : NULL;
    }
    *made = (plan){.func = func, .target = *target};
    object_init(&made->base, &plan_class);
    mem_arena scratch = {0};
    tufa_status *error = build(made, value_count, &scratch);
    arena_free(&scratch);
    rehearsal_note(func->budget, made->arena.total + func->arena.total);
    if (error) {
        object_release(made);
        *out = NULL;
    }
    return error;
}
