/* Batch normalization: y = (x - mean) * scale / sqrt(variance + epsilon) + offset, by channel. */
#include "ops/nn/batch_norm.h"

#include <math.h>

#include "ops/grad.h"
#include "ops/math/cast.h"

enum { OPERANDS = 5, RUNNING_MEAN = 1, RUNNING_VARIANCE, SAVED_MEAN, SAVED_VARIANCE, SPARE };
enum { GRAD_DY, GRAD_X, GRAD_SCALE, GRAD_MEAN, GRAD_VARIANCE };

static tufa_status *count_channels(const op_types *t, int64_t *out) {
    const tensor_shape *x = &t->in[0].shape;
    REQUIRE(x->rank == 4 || x->rank == 5, "x has shape %s, but must have rank 4 or 5",
            SHAPE_TEXT(x));
    *out = format_channels(((const batch_norm_attrs *)t->attrs)->data_format, x);
    return NULL;
}

/* True if the batch's statistics replace the given ones, which may then be empty. */
static bool forgets(const batch_norm_attrs *attrs) {
    return attrs->is_training && attrs->exponential_avg_factor == 1;
}

static tufa_status *norm_shape(const op_types *t) {
    int64_t channels;
    TRY(count_channels(t, &channels));
    for (int i = BATCH_NORM_SCALE; i < (forgets(t->attrs) ? BATCH_NORM_MEAN : OPERANDS); i++)
        TRY(op_expect_shape(t, i, &SHAPE(channels)));
    t->out[0].shape = t->in[0].shape;
    for (int i = RUNNING_MEAN; i < SPARE; i++) t->out[i].shape = t->in[BATCH_NORM_SCALE].shape;
    return NULL;
}

/* Widens the operands, of which the first `images` are in the op's format. */
static tufa_status *load_operands(op_call *call, int images, double **in) {
    int format = ((const batch_norm_attrs *)call->attrs)->data_format;
    for (int i = 0; i < OPERANDS; i++)
        TRY(format_load(&call->in[i], i < images ? format : FORMAT_NHWC, call->scratch, &in[i]));
    return NULL;
}

static tufa_status *measure(const double *x, int64_t rows, int64_t channels, mem_arena *arena,
                            double **mean, double **variance) {
    double *m, *v;
    TRY_NEW(m, arena, channels);
    TRY_NEW(v, arena, channels);
    for (int64_t i = 0; i < rows * channels; i += channels)
        for (int64_t c = 0; c < channels; c++) m[c] += x[i + c];
    for (int64_t c = 0; c < channels; c++) m[c] /= (double)rows;
    for (int64_t i = 0; i < rows * channels; i += channels)
        for (int64_t c = 0; c < channels; c++) v[c] += (x[i + c] - m[c]) * (x[i + c] - m[c]);
    for (int64_t c = 0; c < channels; c++) v[c] /= (double)rows;
    *mean = m, *variance = v;
    return NULL;
}

/* Moves a running statistic toward the batch's, which is first multiplied by `correction`. */
static void update_running(const batch_norm_attrs *attrs, const double *old, const double *batch,
                           double correction, const tensor *out) {
    double factor = attrs->is_training ? attrs->exponential_avg_factor : 0;
    for (int64_t c = 0; c < out->count; c++) {
        double kept = forgets(attrs) ? 0 : (1 - factor) * old[c];
        tensor_set_real(out, c, attrs->is_training ? kept + factor * batch[c] * correction : kept);
    }
}

static tufa_status *norm_eval(op_call *call) {
    const batch_norm_attrs *attrs = call->attrs;
    int64_t channels = call->in[BATCH_NORM_SCALE].count,
            rows = call->in[0].count / int_max(channels, 1);
    double *in[OPERANDS];
    TRY(load_operands(call, 1, in));
    double *x = in[BATCH_NORM_X], *scale = in[BATCH_NORM_SCALE];
    double *mean = in[BATCH_NORM_MEAN], *variance = in[BATCH_NORM_VARIANCE];
    if (attrs->is_training) TRY(measure(x, rows, channels, call->scratch, &mean, &variance));

    double unbiased = (double)rows / (double)int_max(rows - 1, 1);
    update_running(attrs, in[BATCH_NORM_MEAN], mean, 1, &call->out[RUNNING_MEAN]);
    update_running(attrs, in[BATCH_NORM_VARIANCE], variance, unbiased,
                   &call->out[RUNNING_VARIANCE]);
    tensor_store_reals(&call->out[SAVED_MEAN], 0, channels, mean);
    tensor_store_reals(&call->out[SAVED_VARIANCE], 0, channels, variance);
    if (call->out_count > SPARE) tensor_zero(&call->out[SPARE]);

    for (int64_t c = 0; c < channels; c++) scale[c] /= sqrt(variance[c] + attrs->epsilon);
    for (double *row = x; row < x + rows * channels; row += channels)
        for (int64_t c = 0; c < channels; c++)
            row[c] = (row[c] - mean[c]) * scale[c] + in[BATCH_NORM_OFFSET][c];
    return format_store(&call->out[0], attrs->data_format, call->scratch, x);
}

static tufa_status *norm_grad_shape(const op_types *t) {
    int64_t channels;
    TRY(count_channels(t, &channels));
    TRY(op_expect_shape(t, GRAD_X, &t->in[GRAD_DY].shape));
    for (int i = GRAD_SCALE; i < OPERANDS; i++) TRY(op_expect_shape(t, i, &SHAPE(channels)));
    t->out[0].shape = t->in[GRAD_X].shape;
    t->out[1].shape = t->out[2].shape = t->in[GRAD_SCALE].shape;
    t->out[3].shape = t->out[4].shape = SHAPE(0);
    return NULL;
}

static tufa_status *norm_grad_eval(op_call *call) {
    const batch_norm_attrs *attrs = call->attrs;
    int64_t channels = call->in[GRAD_SCALE].count, count = call->in[GRAD_X].count;
    double *in[OPERANDS], *dscale, *doffset;
    TRY(load_operands(call, 2, in));
    TRY_NEW(dscale, call->scratch, channels);
    TRY_NEW(doffset, call->scratch, channels);
    double *x = in[GRAD_X], *dy = in[GRAD_DY], *inverse = in[GRAD_VARIANCE];
    for (int64_t c = 0; c < channels; c++) inverse[c] = 1 / sqrt(inverse[c] + attrs->epsilon);
    for (int64_t i = 0; i < count;)
        for (int64_t c = 0; c < channels; c++, i++) {
            x[i] = (x[i] - in[GRAD_MEAN][c]) * inverse[c];
            dscale[c] += dy[i] * x[i];
            doffset[c] += dy[i];
        }
    /* In training the statistics depend on x too. */
    double share = (double)channels / (double)int_max(count, 1);
    for (int64_t i = 0; i < count;)
        for (int64_t c = 0; c < channels; c++, i++) {
            if (attrs->is_training) dy[i] -= (doffset[c] + x[i] * dscale[c]) * share;
            dy[i] *= in[GRAD_SCALE][c] * inverse[c];
        }
    tensor_store_reals(&call->out[1], 0, channels, dscale);
    tensor_store_reals(&call->out[2], 0, channels, doffset);
    return format_store(&call->out[0], attrs->data_format, call->scratch, dy);
}

static void norm_rule(op_grad *g) {
    const batch_norm_attrs *attrs = g->op->attrs;
    if (!grad_of_first_only(g)) return;
    ir_value *x = g->x[BATCH_NORM_X], *scale = g->x[BATCH_NORM_SCALE];
    ir_value *mean = attrs->is_training ? &g->op->out[SAVED_MEAN] : g->x[BATCH_NORM_MEAN];
    ir_value *variance =
        attrs->is_training ? &g->op->out[SAVED_VARIANCE] : g->x[BATCH_NORM_VARIANCE];
    ir_op *back = ir_build(g->b, &op_fused_batch_norm_grad, attrs,
                           (ir_value *[]){g->dy[0], x, scale, mean, variance}, OPERANDS);
    for (int i = 0; i < OPERANDS; i++)
        g->dx[i] = i < BATCH_NORM_MEAN ? ir_result(back, i) : grad_zeros_like(g, g->x[i]);
    if (attrs->is_training) return;

    ir_value *spread = PLUS(variance, ir_scalar(g->b, TUFA_F32, attrs->epsilon));
    ir_value *gain = TIMES(scale, MAKE(rsqrt, spread));
    ir_value *pull = OVER(TIMES(g->dx[BATCH_NORM_SCALE], scale), spread);
    g->dx[BATCH_NORM_MEAN] = MAKE(neg, TIMES(g->dx[BATCH_NORM_OFFSET], gain));
    g->dx[BATCH_NORM_VARIANCE] = TIMES(pull, ir_scalar(g->b, TUFA_F32, -0.5));
    /* The usual case then needs no x, and fuses. */
    if (!format_channels_first(attrs->data_format))
        g->dx[BATCH_NORM_X] = TIMES(g->dy[0], cast_build(g->b, gain, x->type.dtype));
}

#define IMAGE(name) ARG(name, DTYPE(F16) | DTYPE(BF16) | DTYPE(F32), ARG_T)
#define VECTOR(name) ARG(name, DTYPE(F32), ARG_RANK(1))
#define SHARED_ROWS                                                                          \
    OP_ATTR(batch_norm_attrs, epsilon, 1e-4f), OP_ATTR(batch_norm_attrs, is_training, true), \
        OP_ENUM(batch_norm_attrs, data_format, "NHWC NCHW NDHWC NCDHW", FORMAT_NHWC)

#define NORM(...)                                                                          \
    .inputs = OP_ARGS(IMAGE("x"), VECTOR("scale"), VECTOR("offset"), VECTOR("mean"),       \
                      VECTOR("variance")),                                                 \
    .outputs = OP_ARGS(IMAGE("y"), VECTOR("batch_mean"), VECTOR("batch_variance"),         \
                       VECTOR("reserve_space_1"), VECTOR("reserve_space_2"), __VA_ARGS__), \
    .attrs = OP_ATTRS(batch_norm_attrs, SHARED_ROWS,                                       \
                      OP_ATTR(batch_norm_attrs, exponential_avg_factor, 1)),               \
    .traits = OP_SYMBOLIC, .shape = norm_shape, .eval = norm_eval, .grad = norm_rule

#define NORM_GRAD(first_spare, second_spare, ...)                                                  \
    .inputs = OP_ARGS(IMAGE("y_backprop"), IMAGE("x"), VECTOR("scale"), VECTOR("reserve_space_1"), \
                      VECTOR("reserve_space_2"), __VA_ARGS__),                                     \
    .outputs = OP_ARGS(IMAGE("x_backprop"), VECTOR("scale_backprop"), VECTOR("offset_backprop"),   \
                       VECTOR(first_spare), VECTOR(second_spare)),                                 \
    .attrs = OP_ATTRS(batch_norm_attrs, SHARED_ROWS), .traits = OP_SYMBOLIC,                       \
    .shape = norm_grad_shape, .eval = norm_grad_eval

const op_def op_fused_batch_norm = {.name = "FusedBatchNormV2", NORM()};

const op_def op_fused_batch_norm_v3 = {
    .name = "FusedBatchNormV3",
    NORM(ARG("reserve_space_3", DTYPE(F32), ARG_RANK(0))),
};

const op_def op_fused_batch_norm_grad = {
    .name = "FusedBatchNormGradV2",
    NORM_GRAD("reserve_space_3", "reserve_space_4"),
};

const op_def op_fused_batch_norm_grad_v3 = {
    .name = "FusedBatchNormGradV3",
    NORM_GRAD("reserve_space_4", "reserve_space_5", ARG("reserve_space_3", DTYPE(F32))),
};
