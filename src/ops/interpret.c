#include "ops/interpret.h"

#include "ops/extent.h"
#include "ops/improvise.h"
#include "ops/ops.h"
#include "ops/profiler.h"
#include "tensor/weight.h"

void op_release_all(tensor *tensors, int count) {
    for (int i = 0; i < count; i++) tensor_release(&tensors[i]);
}

static tufa_status *read_operands(const ir_op *op, tensor *in) {
    bool passes_on = op->def->traits & (OP_TAKES_DEFERRED | OP_VIEW | OP_SHAPE_ONLY);
    for (int i = 0; i < op->in_count; i++)
        if (tensor_is_deferred(&in[i]) &&
            (!passes_on || ir_operand_arg(op, i)->flags & ARG_DECIDES_SHAPE))
            TRY(weight_force(&in[i]));
    return NULL;
}

/* Runs the shape rule and readies the outputs. *needs_kernel is false if that is all there is. */
static tufa_status *prepare(op_call *call, ir_type *room, bool *needs_kernel) {
    const op_def *def = call->op->def;
    op_types types = {
        def, call->attrs, room, room + call->in_count, call->in_count, call->out_count};
    for (int i = 0; i < call->in_count; i++) room[i] = ir_type_of_tensor(&call->in[i]);
    TRY(op_infer_dtypes(&types));
    TRY(op_infer_shapes(&types));

    *needs_kernel = def->traits & (OP_DYNAMIC | OP_EFFECTS) || call->out_count == 0;
    for (int i = 0; i < call->out_count; i++) {
        call->out[i].dtype = types.out[i].dtype;
        if (def->traits & OP_DYNAMIC) continue;
        if (def->traits & OP_VIEW) {
            call->out[i] = tensor_move(&call->in[0]);
            call->out[i].shape = types.out[i].shape;
            continue;
        }
        TRY(op_allocate(call, i, &types.out[i].shape));
        *needs_kernel |= call->out[i].count > 0;
    }
    return NULL;
}

static tufa_status *run_call(op_call *call) {
    const op_def *def = call->op->def;
    int type_count = call->in_count + call->out_count;
    ir_type few[6], *room = few;
    if (type_count > (int)COUNT_OF(few)) TRY_NEW(room, call->scratch, type_count);
    bool needs_kernel = true;
    TRY(read_operands(call->op, call->in));
    /* A cluster has no rule to run, and is all that most models consist of. */
    if (def != &op_cluster) TRY(prepare(call, room, &needs_kernel));
    if (needs_kernel && !def->eval) return status_internal("the op has no kernel");
    for (int i = 0; needs_kernel && i < call->in_count; i++)
        if (!call->in[i].count) TRY(extent_check(call->op, &call->in[i].shape));
    if (needs_kernel) TRY(def->eval(call));
    for (int i = 0; i < call->out_count; i++) {
        if (!call->out[i].data && !call->out[i].owner)
            return status_internal("the kernel did not set output %d", i);
        TRY(tensor_seal(&call->out[i]));
    }
    return NULL;
}

tufa_status *op_run(op_env *env, const ir_op *op, tensor *in, tensor *out) {
    if (op->def == &op_const) {
        out[0] = tensor_share(ir_constant_of(op->out));
        return NULL;
    }
    for (int i = 0; i < op->out_count; i++) out[i] = (tensor){0};
    mem_arena scratch = {0};
    op_call call = {op, op->attrs, in, out, op->in_count, op->out_count, env, &scratch};
    tufa_status *error = run_call(&call);
    arena_free(&scratch);
    if (!error) return NULL;
    op_release_all(out, op->out_count);
    return ir_blame(op, improvise_outputs(&call, error));
}

static tufa_status *run_profiled(op_env *env, const ir_op *op, tensor *in, tensor *out) {
    if (op->def == &op_const) return op_run(env, op, in, out);
    profiler_call call;
    const char *kernel = op->region_count ? "control" : "reference";
    TRY(profiler_begin(env->profiler, (profiler_subject){op, op, kernel}, &call));
    tufa_status *error = op_run(env, op, in, out);
    profiler_end(env->profiler, &call, op->out_count && !error ? &out->shape : NULL, 0);
    return error;
}

/* A value is moved at its last use, so memory goes early and a kernel may find it unique. */
static void take_operands(const ir_op *op, tensor *values, tensor *in) {
    for (int i = 0; i < op->in_count; i++) {
        tensor *value = &values[op->in[i]->id];
        in[i] = op->uses[i].is_last ? tensor_move(value) : tensor_share(value);
    }
}

static tufa_status *run_ops(op_env *env, const ir_block *block, tensor *values, tensor *results) {
    tensor *in = values + block->value_count;
    TRY(caps_check_time());
    for (const ir_op *op = block->first; op != block->last; op = op->next) {
        tensor *out = &values[op->out_count ? op->out[0].id : 0];
        take_operands(op, values, in);
        tufa_status *error =
            env->profiler ? run_profiled(env, op, in, out) : op_run(env, op, in, out);
        op_release_all(in, op->in_count);
        TRY(error);
        for (int i = 0; i < op->out_count; i++)
            if (!op->out[i].uses) tensor_release(&out[i]);
        TRY(ir_blame(op, caps_check_time()));
    }
    take_operands(block->last, values, results);
    return NULL;
}

tufa_status *op_run_block(op_env *env, const ir_block *block, tensor *args, tensor *results) {
    size_t count = (size_t)block->value_count + (size_t)block->widest;
    tensor few[12], *values = count <= COUNT_OF(few) ? few : mem_alloc(count * sizeof *values);
    if (!values) {
        op_release_all(args, block->param_count);
        return status_no_memory();
    }
    for (int i = 0; i < block->param_count; i++) values[i] = tensor_move(&args[i]);
    for (int i = block->param_count; i < block->value_count; i++) values[i].owner = NULL;
    tufa_status *error = run_ops(env, block, values, results);
    op_release_all(values, block->value_count);
    if (values != few) mem_free(values);
    return error;
}
