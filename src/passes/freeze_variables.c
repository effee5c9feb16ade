/* Turns each variable that the function only reads into a constant.
 *
 * Handles alias if they name one variable. A handle that goes anywhere but straight into a read has
 * escaped, and its variable counts as written; sink-constants first brings handles to the reads
 * within regions. A handle that comes from outside may name any variable at all. */
#include "ops/state/variable.h"
#include "passes/passes.h"
#include "passes/support/pointer_map.h"

typedef struct {
    resource_table *resources;
    pointer_map written;
    bool any_may_be_written;
} write_set;

static bool only_reads(const ir_op *user) {
    if (user->def == &op_return || user->region_count || user->def->traits & OP_WRITES_STATE)
        return false;
    for (int i = 0; i < user->out_count; i++)
        if (!dtype_in(user->out[i].type.dtype, DTYPES_PLAIN | DTYPE(STRING))) return false;
    return true;
}

static bool may_be_written_through(const ir_value *value) {
    if (value->type.dtype != TUFA_RESOURCE) return false;
    IR_EACH_USE(use, value)
        if (!only_reads(use->op)) return true;
    return false;
}

static tufa_status *find_writes(write_set *set, const ir_block *block) {
    for (int i = 0; i < block->param_count && !block->parent; i++)
        set->any_may_be_written |= may_be_written_through(block->params[i]);
    IR_EACH_OP(op, block) {
        for (int r = 0; r < op->region_count; r++) TRY(find_writes(set, op->regions[r]));
        if (op->def == &op_read_variable)
            set->any_may_be_written |= may_be_written_through(op->out);
        if (!variable_is_named_by(op) || !may_be_written_through(op->out)) continue;
        variable *v;
        TRY(variable_named_by(set->resources, op, &v));
        TRY(pointer_map_put(&set->written, v, v));
    }
    return NULL;
}

static bool freeze(pass_context *context, ir_builder *b, ir_op *op) {
    const write_set *set = context->state;
    bool reads = op->def == &op_read_variable;
    if (!reads && op->def != &op_var_is_initialized) return false;
    variable *v;
    tensor value;
    if (!variable_is_named_by(op->in[0]->op) || !only_reads(op) ||
        !ir_check(b, variable_named_by(set->resources, op->in[0]->op, &v)) ||
        pointer_map_get(&set->written, v) || !variable_freeze(v, &value))
        return false;
    ir_value *constant = NULL;
    if (!reads) constant = ir_scalar(b, TUFA_BOOL, 1);
    else if (value.dtype == op->out->type.dtype) constant = ir_constant(b, &value);
    tensor_release(&value);
    if (constant) ir_replace(op->out, constant);
    return constant != NULL;
}

static tufa_status *run(pass_context *context) {
    if (!context->resources) return NULL;
    write_set set = {.resources = context->resources};
    tufa_status *error = find_writes(&set, context->func->body);
    for (ir_func *const *peer = context->peers; peer && *peer && !error; peer++)
        error = find_writes(&set, (*peer)->body);
    if (!error && !set.any_may_be_written)
        error = pass_sweep(&pass_freeze_variables, context, &set);
    arena_free(&set.written.arena);
    return error;
}

const pass_def pass_freeze_variables = {.name = "freeze-variables", .visit = freeze, .run = run};
