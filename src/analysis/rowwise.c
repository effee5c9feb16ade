#include "analysis/rowwise.h"

#include "analysis/facts.h"
#include "ops/contents.h"
#include "passes/passes.h"

enum { STEPS_FOR_EACH_OP = 64 };

/* They leave weights alone, and ops as the model has them. */
static const pass_def *const tidy[] = {
    &pass_inline,        &pass_decompose,
    &pass_simplify,      &pass_fold_small_constants,
    &pass_prune_regions, &pass_sink_constants,
    &pass_prune_regions, &pass_fold_small_constants,
    &pass_simplify,      NULL,
};

/* Those that only read what no run changes, or whose state ends with the run. */
static bool is_harmless(const ir_op *op) {
    str name = str_of(op->def->name);
    return !(op->def->traits & OP_EFFECTS) ||
           (op->def->traits & OP_WRITES_STATE && !op->region_count && !rowwise_writes(op)) ||
           str_starts_with(name, str_of("TensorArray")) ||
           str_find_word("VarHandleOp VariableV2 ReadVariableOp ResourceGather ResourceGatherNd "
                         "VariableShape VarIsInitializedOp HashTableV2 MutableHashTableV2 "
                         "MutableHashTableOfTensorsV2 MutableDenseHashTableV2 LookupTableFindV2 "
                         "LookupTableSizeV2 LookupTableExportV2 ReadFile",
                         name) >= 0;
}

static const ir_op *find_state(const ir_block *block) {
    IR_EACH_OP(op, block) {
        const ir_op *found = is_harmless(op) ? NULL : op;
        for (int r = 0; !found && r < op->region_count; r++) found = find_state(op->regions[r]);
        if (found) return found;
    }
    return NULL;
}

static void type_inputs(analysis *a, ir_block *body, const batching_input *inputs, fact *facts) {
    a->rows = size_new(&a->sizes, SIZE_EXTENT);
    for (int i = 0; i < body->param_count; i++) {
        ir_type *type = &body->params[i]->type;
        facts[i] = (fact){.kind = inputs[i].has_rows ? FACT_ROWS : FACT_SHARED};
        type->shape = inputs[i].shape;
        if (inputs[i].has_rows) {
            a->fixed_batch = int_max(a->fixed_batch, type->shape.dims[0]);
            type->shape.dims[0] = a->rows;
        }
        size_name_unknowns(&a->sizes, &type->shape);
    }
}

static tufa_status *blame(const ir_op *op, const char *what) {
    const char *node = op->origin.node;
    return status_unimplemented("%s%s%s%s %s", op->def->name, node ? " at node \"" : "", node ?: "",
                                node ? "\"" : "", what);
}

/* An obstacle is TUFA_UNIMPLEMENTED. */
static tufa_status *judge(analysis *a, ir_func *func, const batching_input *inputs,
                          batching_verdict *out) {
    ir_block *body = func->body;
    fact *params, *results;
    TRY_NEW(params, &a->arena, body->param_count);
    type_inputs(a, body, inputs, params);
    TRY(op_infer_block(body));
    TRY(pass_run_pipeline(tidy, &(pass_context){.func = func}));
    const ir_op *stateful = find_state(body), *returned = ir_return_of(body);
    out->has_state = stateful;
    if (stateful) return blame(stateful, "has state, or draws random numbers");
    a->steps_left = STEPS_FOR_EACH_OP * func->ops_built;
    TRY_NEW(results, &a->arena, returned->in_count);
    TRY(rowwise_walk(a, body, params, results));
    if (a->sizes.has_failed) return status_no_memory();
    for (int i = 0; i < returned->in_count; i++) {
        const ir_value *result = returned->in[i];
        const ir_op *cause = results[i].cause ?: result->op;
        out->is_shared[i] = results[i].kind == FACT_SHARED;
        bool has_rows = results[i].kind == FACT_ROWS && result->type.shape.dims[0] == a->rows;
        if (has_rows || out->is_shared[i] || !cause) continue;
        return blame(cause, results[i].kind == FACT_ROWS ? "gives no result for each row"
                                                         : "may mix rows");
    }
    out->row_bytes = a->row_bytes;
    return a->stray_write ? blame(a->stray_write, "may mix rows") : NULL;
}

tufa_status *rowwise_analyse(ir_func *func, const batching_input *inputs, mem_arena *arena,
                             batching_verdict *out) {
    *out = (batching_verdict){.has_state = true};
    TRY_NEW(out->is_shared, arena, ir_return_of(func->body)->in_count);
    analysis a = {.sizes.arena = &a.arena};
    tufa_status *error = judge(&a, func, inputs, out);
    arena_free(&a.arena);
    if (!error) return NULL;
    out->obstacle = arena_strdup(arena, tufa_status_message(error));
    TRY(status_unless_harmless(error));
    return out->obstacle ? NULL : status_no_memory();
}
