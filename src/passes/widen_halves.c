/* Only float32 has tuned kernels, so a float16 or bfloat16 op runs as a float32 one whose result
 * is rounded, as TensorFlow's is. Between two such ops the value then never narrows. */
#include "ops/control/fused.h"
#include "ops/math/cast.h"
#include "ops/nn/window.h"
#include "passes/passes.h"
#include "passes/support/pointer_map.h"

static bool is_half(const ir_value *value) {
    return dtype_in(value->type.dtype, DTYPE(F16) | DTYPE(BF16));
}

static bool is_tuned(const ir_op *op) {
    static const op_def *const defs[] = {
        &op_mat_mul,
        &op_batch_mat_mul,
        &op_einsum,
        &op_conv2d,
        &op_conv3d,
        &op_depthwise_conv2d,
        &op_conv2d_backprop_input,
        &op_max_pool,
        &op_avg_pool,
        &op_softmax,
        &op_log_softmax,
        &op_resize_nearest_neighbor,
        &op_fused_batch_norm,
        &op_fused_batch_norm_v3,
        &op_sum,
        &op_mean,
        &op_max,
        &op_min,
    };
    for (size_t i = 0; i < COUNT_OF(defs); i++)
        if (op->def == defs[i]) return true;
    return fused_row(op) >= 0;
}

static const ir_op *plain_cast(const ir_value *value) {
    const ir_op *cast = ir_defined_by(value, &op_cast);
    return cast && !((const cast_attrs *)cast->attrs)->Truncate ? cast : NULL;
}

static bool is_narrowed(const ir_value *value) {
    return is_half(value) && plain_cast(value) && value->op->in[0]->type.dtype == TUFA_F32;
}

/* `exact` holds the narrowed values that lost nothing. */
static ir_value *widen(const pointer_map *exact, ir_builder *b, ir_value *half) {
    if (!is_narrowed(half)) return cast_build(b, half, TUFA_F32);
    ir_value *wide = half->op->in[0];
    if (pointer_map_get(exact, half)) return wide;
    return IR_BUILD(b, half->type.dtype == TUFA_F16 ? &op_round_to_half : &op_round_to_bfloat, NULL,
                    wide);
}

/* A pool starts from the lowest finite value of its own dtype. */
static ir_value *narrow(ir_builder *b, const ir_op *op, ir_value *wide, tufa_dtype dtype) {
    if (op->def == &op_max_pool)
        wide = IR_BUILD(b, &op_maximum, NULL, wide, ir_scalar(b, TUFA_F32, window_lowest(dtype)));
    return cast_build(b, wide, dtype);
}

static bool widen_op(pointer_map *exact, ir_builder *b, ir_op *op, bool moves) {
    ir_value **in = ir_alloc(b, op->in_count, sizeof(ir_value *));
    for (int i = 0; in && i < op->in_count; i++)
        in[i] = is_half(op->in[i]) ? widen(exact, b, op->in[i]) : op->in[i];
    ir_op *wide = in ? ir_build(b, op->def, op->attrs, in, op->in_count) : NULL;
    for (int i = 0; wide && i < op->out_count; i++) {
        ir_value *result = narrow(b, op, &wide->out[i], op->out[i].type.dtype);
        if (!result) break;
        if (moves) ir_check(b, pointer_map_put(exact, result, result));
        ir_replace(&op->out[i], result);
    }
    return !b->error;
}

/* A move follows its operand, so that a table of halves stays one. */
static bool visit(pass_context *context, ir_builder *b, ir_op *op) {
    bool reads_half = false, reads_narrowed = false;
    for (int i = 0; i < op->in_count; i++) {
        if (!op->in[i]->type.dtype) return false; /* a program's own kernel may give a half */
        reads_half |= is_half(op->in[i]), reads_narrowed |= is_narrowed(op->in[i]);
    }
    if (op->def->traits & (OP_MOVES | OP_VIEW))
        return reads_narrowed && widen_op(context->state, b, op, true);
    if (op->def != &op_cast)
        return reads_half && is_tuned(op) && widen_op(context->state, b, op, false);
    if (!reads_narrowed || !plain_cast(op->out)) return false;
    ir_value *result = cast_build(b, widen(context->state, b, op->in[0]), op->out->type.dtype);
    if (result) ir_replace(op->out, result);
    return result;
}

static tufa_status *run(pass_context *context) {
    pointer_map exact = {0};
    tufa_status *error = pass_sweep(&pass_widen_halves, context, &exact);
    arena_free(&exact.arena);
    return error;
}

const pass_def pass_widen_halves = {.name = "widen-halves", .visit = visit, .run = run};
