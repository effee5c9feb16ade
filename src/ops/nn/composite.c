/* Ops that are a few others in one: retired ones, and those that TensorFlow's optimizers leave in
 * a graph. They are taken apart, so that tufa's own fusions see them. */
#include "ops/array/attrs.h"
#include "ops/image/resize.h"
#include "ops/linalg/mat_mul.h"
#include "ops/math/activation.h"
#include "ops/nn/batch_norm.h"
#include "ops/nn/bias.h"
#include "ops/nn/window.h"

typedef struct {
    union {
        window_attrs window;
        mat_mul_attrs product;
    };
    attr_strings fused_ops;
    float epsilon, leakyrelu_alpha;
} fused_attrs;

/* Applies one of the fused ops to x. Those with more operands take them from `*next` on. */
static ir_value *apply_fused(ir_builder *b, const ir_op *op, str name, ir_value *x, int *next) {
    const fused_attrs *attrs = op->attrs;
    int format = op->def->row == &op_mat_mul ? FORMAT_NHWC : attrs->window.data_format;
    const struct {
        const char *name;
        const op_def *def;
        const void *attrs;
    } steps[] = {
        {"BiasAdd", &op_bias_add, &(bias_attrs){format}},
        {"FusedBatchNorm", &op_fused_batch_norm,
         &(batch_norm_attrs){attrs->epsilon, 1, format, false}},
        {"LeakyRelu", &op_leaky_relu, &(leaky_relu_attrs){attrs->leakyrelu_alpha}},
        {"Add", &op_add, NULL},
        {"Relu", &op_relu, NULL},
        {"Relu6", &op_relu6, NULL},
        {"Elu", &op_elu, NULL},
        {"Tanh", &op_tanh, NULL},
        {"Sigmoid", &op_sigmoid, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!str_is(name, steps[i].name)) continue;
        ir_value *in[BATCH_NORM_VARIANCE + 1] = {x};
        int count = 1;
        while (count < steps[i].def->inputs.count && *next < op->in_count)
            in[count++] = op->in[(*next)++];
        return ir_result(ir_build(b, steps[i].def, steps[i].attrs, in, count), 0);
    }
    ir_check(b, status_unimplemented("fused_ops holds %.*s", STR_ARGS(name)));
    return NULL;
}

static void fused_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    const fused_attrs *attrs = op->attrs;
    int next = 2;
    results[0] = IR_BUILD(b, op->def->row, attrs, op->in[0], op->in[1]);
    for (int64_t i = 0; i < attrs->fused_ops.count; i++)
        results[0] = apply_fused(b, op, attrs->fused_ops.items[i], results[0], &next);
    if (next < op->in_count)
        ir_check(b, status_invalid("it has more args than its fused_ops take"));
}

#define FLOATS(name) ARG(name, DTYPES_FLOAT, ARG_T)
#define FUSED(base, first, second, result, ...)                                            \
    .inputs = OP_ARGS(FLOATS(first), FLOATS(second), ARG("args", DTYPES_FLOAT, ARG_LIST)), \
    .outputs = OP_ARGS(FLOATS(result)),                                                    \
    .attrs = OP_ATTRS(fused_attrs, OP_ATTR(fused_attrs, fused_ops, 0),                     \
                      OP_ATTR(fused_attrs, epsilon, 1e-4f),                                \
                      OP_ATTR(fused_attrs, leakyrelu_alpha, 0.2f), __VA_ARGS__),           \
    .row = &(base), .expand = fused_expand

const op_def op_fused_conv2d = {
    .name = "_FusedConv2D",
    FUSED(op_conv2d, "input", "filter", "output", WINDOW_EXPLICIT, WINDOW_FORMAT_2D,
          OP_ATTR(window_attrs, dilations, OP_INTS(1, 1, 1, 1))),
};

const op_def op_fused_mat_mul = {
    .name = "_FusedMatMul",
    FUSED(op_mat_mul, "a", "b", "product", OP_ATTR(mat_mul_attrs, transpose_a, false),
          OP_ATTR(mat_mul_attrs, transpose_b, false)),
};

typedef struct {
    window_attrs window;
    int mode;
    bool resize_align_corners;
} pad_conv_attrs;

static void pad_conv_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    const pad_conv_attrs *attrs = op->attrs;
    ir_value *x = op->in[0], *paddings = op->in[op->in_count - 2],
             *filter = op->in[op->in_count - 1];
    if (op->def == &op_fused_resize_and_pad_conv2d)
        x = IR_BUILD(b, &op_resize_bilinear,
                     &(resize_attrs){.align_corners = attrs->resize_align_corners}, x, op->in[1]);
    x = IR_BUILD(b, &op_mirror_pad, &(mirror_pad_attrs){attrs->mode}, x, paddings);
    results[0] = IR_BUILD(b, &op_conv2d, &attrs->window, x, filter);
}

#define SINGLES(name) ARG(name, DTYPE(F32), ARG_T)
#define PAD_CONV_ROWS WINDOW_PLAIN, OP_ENUM(pad_conv_attrs, mode, "REFLECT SYMMETRIC")

const op_def op_fused_pad_conv2d = {
    .name = "FusedPadConv2D",
    .inputs = OP_ARGS(FLOATS("input"), ARG("paddings", DTYPE(I32)), FLOATS("filter")),
    .outputs = OP_ARGS(FLOATS("output")),
    .attrs = OP_ATTRS(pad_conv_attrs, PAD_CONV_ROWS),
    .expand = pad_conv_expand,
};

const op_def op_fused_resize_and_pad_conv2d = {
    .name = "FusedResizeAndPadConv2D",
    .inputs = OP_ARGS(SINGLES("input"), ARG("size", DTYPE(I32)), ARG("paddings", DTYPE(I32)),
                      SINGLES("filter")),
    .outputs = OP_ARGS(SINGLES("output")),
    .attrs = OP_ATTRS(pad_conv_attrs, PAD_CONV_ROWS,
                      OP_ATTR(pad_conv_attrs, resize_align_corners, false)),
    .expand = pad_conv_expand,
};

typedef struct {
    float variance_epsilon;
    bool scale_after_normalization;
} global_norm_attrs;

static void global_norm_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    const global_norm_attrs *attrs = op->attrs;
    ir_value *mean = op->in[1], *variance = op->in[2], *offset = op->in[3], *scale = op->in[4];
    if (!attrs->scale_after_normalization) scale = IR_BUILD(b, &op_ones_like, NULL, mean);
    batch_norm_attrs norm = {.epsilon = attrs->variance_epsilon, .exponential_avg_factor = 1};
    results[0] = IR_BUILD(b, &op_fused_batch_norm, &norm, op->in[0], scale, offset, mean, variance);
}

const op_def op_batch_norm_with_global_normalization = {
    .name = "BatchNormWithGlobalNormalization",
    .inputs = OP_ARGS(SINGLES("t"), SINGLES("m"), SINGLES("v"), SINGLES("beta"), SINGLES("gamma")),
    .outputs = OP_ARGS(SINGLES("result")),
    .attrs = OP_ATTRS(global_norm_attrs, OP_ATTR(global_norm_attrs, variance_epsilon),
                      OP_ATTR(global_norm_attrs, scale_after_normalization)),
    .expand = global_norm_expand,
};

static void l2_loss_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *flat =
        IR_BUILD(b, &op_reshape, NULL, op->in[0], ir_ints(b, TUFA_I32, SHAPE(1), (int64_t[]){-1}));
    ir_value *sum =
        IR_BUILD(b, &op_sum, NULL, IR_BUILD(b, &op_square, NULL, flat), ir_scalar(b, TUFA_I32, 0));
    results[0] = IR_BUILD(b, &op_mul, NULL, sum, ir_scalar(b, op->in[0]->type.dtype, 0.5));
}

const op_def op_l2_loss = {
    .name = "L2Loss",
    .inputs = OP_ARGS(FLOATS("t")),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(0))),
    .expand = l2_loss_expand,
};
