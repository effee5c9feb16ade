/* Biases, norms and losses that no pass has folded away. */
#include "export/lower/algebra.h"
#include "ops/nn/batch_norm.h"
#include "ops/nn/bias.h"
#include "ops/nn/format.h"
#include "ops/quantize/fake_quant.h"

/* A vector of channels, shaped to broadcast against operand 0. */
static ir_value *along_channels(ir_builder *b, const ir_op *op, int format, ir_value *x) {
    for (int axis = 2; format_channels_first(format) && axis < lower_rank(op->in[0]); axis++)
        x = F2(expand_dims, x, INT(-1));
    return x;
}

static ir_value *other_axes(ir_builder *b, const ir_op *op, int format) {
    int rank = lower_rank(op->in[0]), channels = format_channel_axis(format, rank);
    int64_t axes[LIMIT_RANK];
    for (int i = 0; i < rank - 1; i++) axes[i] = i + (i >= channels);
    return ir_ints(b, TUFA_I32, SHAPE(rank - 1), axes);
}

#define BIAS_FORMAT(op) (((const bias_attrs *)(op)->attrs)->data_format)

static bool knows_channels(const ir_op *op) {
    return lower_rank(op->in[0]) != RANK_UNKNOWN || !format_channels_first(BIAS_FORMAT(op));
}

FORMULA(bias_add, ADD(x, along_channels(b, op, BIAS_FORMAT(op), y)))
FORMULA(bias_add_grad, F2(sum, x, other_axes(b, op, BIAS_FORMAT(op))))

static ir_value *moving_average(ir_builder *b, const ir_op *op, ir_value *old, ir_value *latest) {
    double share = ((const batch_norm_attrs *)op->attrs)->exponential_avg_factor;
    return share == 1 ? latest : ADD(MUL(old, NUM(1 - share)), MUL(latest, NUM(share)));
}

static bool batch_norm(ir_builder *b, const ir_op *op, ir_value **results) {
    const batch_norm_attrs *attrs = op->attrs;
    int format = attrs->data_format;
    ir_value *x = op->in[BATCH_NORM_X], *mean = op->in[BATCH_NORM_MEAN],
             *variance = op->in[BATCH_NORM_VARIANCE];
    results[1] = mean, results[2] = variance;
    if (attrs->is_training) mean = F2(mean, x, other_axes(b, op, format));
    ir_value *centred = SUB(x, along_channels(b, op, format, mean));
    if (attrs->is_training) {
        ir_value *rows = cast_build(
            b, F2(prod, OP(b, gather, F1(shape, x), other_axes(b, op, format), INT(0)), INT(0)),
            TUFA_F32);
        variance = F2(mean, F1(square, centred), other_axes(b, op, format));
        ir_value *unbiased = MUL(variance, DIV(rows, F2(maximum, SUB(rows, NUM(1)), NUM(1))));
        results[1] = moving_average(b, op, results[1], mean);
        results[2] = moving_average(b, op, results[2], unbiased);
    }
    ir_value *gain = MUL(op->in[BATCH_NORM_SCALE], F1(rsqrt, ADD(variance, NUM(attrs->epsilon))));
    results[0] = ADD(MUL(centred, along_channels(b, op, format, gain)),
                     along_channels(b, op, format, op->in[BATCH_NORM_OFFSET]));
    results[3] = mean, results[4] = variance;
    if (op->out_count > 5) results[5] = NUM(0);
    return true;
}

static bool cross_entropy(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *in[] = {op->in[0], op->in[1]};
    bool is_sparse = op->def == &op_sparse_softmax_cross_entropy_with_logits;
    if (is_sparse) in[1] = OP(b, one_hot, in[1], lower_dim(b, in[0], 1), NUM(1), NUM(0));
    else lower_broadcast(b, in, 2);
    ir_value *logs = F1(log_softmax, in[0]);
    ir_value *terms = is_sparse
                          ? IR_BUILD(b, &op_gather, &(gather_attrs){1}, logs, op->in[1], INT(1))
                          : F2(sum, MUL(logs, in[1]), INT(1));
    results[0] = F1(neg, terms), results[1] = SUB(F1(softmax, in[0]), in[1]);
    return true;
}

/* For a range that is computed, or one for each channel. Each step is TensorFlow's, since it
 * decides which way a value goes. */
static ir_value *fake_quant(ir_builder *b, const ir_op *op) {
    const fake_quant_attrs *attrs = op->attrs;
    ir_value *min = op->in[1], *max = op->in[2], *half = NUM(0.5);
    ir_value *lowest = NUM(attrs->narrow_range), *highest = NUM((1 << attrs->num_bits) - 1);
    ir_value *step = DIV(SUB(max, min), SUB(highest, lowest)),
             *rate = DIV(SUB(highest, lowest), SUB(max, min));
    ir_value *zero = F1(
        floor, ADD(F2(maximum, F2(minimum, SUB(lowest, DIV(min, step)), highest), lowest), half));
    ir_value *low = MUL(SUB(lowest, zero), step), *high = MUL(SUB(highest, zero), step);
    ir_value *above = SUB(F2(maximum, F2(minimum, op->in[0], high), low), low);
    ir_value *steps =
        op->def == &op_fake_quant_with_min_max_vars ? DIV(above, step) : MUL(above, rate);
    ir_value *y = MUL(F1(floor, ADD(SUB(steps, SUB(zero, lowest)), half)), step);
    return SELECT(F2(logical_and, F2(equal, min, NUM(0)), F2(equal, max, NUM(0))), NUM(0), y);
}

static const lower_rule rules[] = {
    {&op_fake_quant_with_min_max_vars, .rewrite = fake_quant},
    {&op_fake_quant_with_min_max_vars_per_channel, .rewrite = fake_quant},
    {&op_bias_add, DTYPES_NUMBER, .when = knows_channels, .rewrite = bias_add},
    RANKED(bias_add_grad, DTYPE(F32) | DTYPES_INDEX, bias_add_grad),
    {&op_fused_batch_norm, DTYPE(F32), .needs_ranks = true, .rewrite_all = batch_norm},
    {&op_fused_batch_norm_v3, DTYPE(F32), .needs_ranks = true, .rewrite_all = batch_norm},
    {&op_lrn, DTYPE(F32), .code = TFLITE_LOCAL_RESPONSE_NORMALIZATION},
    {&op_softmax_cross_entropy_with_logits, DTYPE(F32), .rewrite_all = cross_entropy},
    {&op_sparse_softmax_cross_entropy_with_logits, DTYPE(F32), .rewrite_all = cross_entropy},
};

LOWER_FAMILY(layers, rules);
