/* Max and average pools. */
#include <float.h>

#include "export/lower/build.h"
#include "export/lower/padding.h"

static bool is_over_pixels(const ir_op *op) {
    const window_attrs *attrs = op->attrs;
    return !format_channels_first(attrs->data_format) && attrs->ksize.count &&
           attrs->ksize.items[attrs->ksize.count - 1] == 1;
}

/* After a ReLU, zeros do as well as the lowest float, and can be quantized. */
static ir_value *pad_below_all(ir_builder *b, const ir_op *op) {
    const builtin_attrs *before = builtin_attrs_of(op->in[0]->op);
    ir_value *pads = padding_operand(b, op->attrs);
    if (before &&
        (before->options.activation == LITE_RELU || before->options.activation == LITE_RELU6 ||
         before->code == TFLITE_RELU || before->code == TFLITE_RELU6))
        return OP(b, pad, op->in[0], pads);
    return OP(b, pad_v2, op->in[0], pads, ir_scalar(b, TUFA_F32, -FLT_MAX));
}

static ir_value *pool2d(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs =
        builtin_of(op->def == &op_max_pool ? TFLITE_MAX_POOL_2D : TFLITE_AVERAGE_POOL_2D);
    ir_value *x = op->in[0];
    tensor_shape image = x->type.shape;
    if (image.rank == RANK_UNKNOWN) ir_check(b, shape_of_rank(4, &image));
    if (!padding_options(b, op->attrs, &image, NULL, &attrs.options)) x = pad_below_all(b, op);
    /* XNNPACK may leave the result of a pool that does nothing unwritten. */
    const tflite_options *o = &attrs.options;
    if (o->window_h == 1 && o->window_w == 1 && o->stride_h == 1 && o->stride_w == 1) return x;
    return BUILTIN_OP(b, &attrs, &op->out->type, x);
}

static ir_value *window_from_operands(ir_builder *b, const ir_op *op) {
    int64_t sizes[4], strides[4];
    if (!match_ints(op->in[1], 4, sizes) || !match_ints(op->in[2], 4, strides)) return NULL;
    window_attrs attrs = *(const window_attrs *)op->attrs;
    attrs.ksize = (attr_ints){4, sizes}, attrs.strides = (attr_ints){4, strides};
    return IR_BUILD(b, &op_max_pool, &attrs, op->in[0]);
}

/* A 2-D pool by two axes of the window; axis 0 has a size of one. */
static ir_value *pool_by(ir_builder *b, const ir_op *op, ir_value *x, int rows, int columns) {
    const window_attrs *from = op->attrs;
    const int64_t *sizes = from->ksize.items, *strides = from->strides.items;
    window_attrs attrs = {.ksize = {OP_INTS(1, sizes[rows], sizes[columns], 1)},
                          .strides = {OP_INTS(1, strides[rows], strides[columns], 1)},
                          .padding = from->padding};
    return IR_BUILD(b, op->def == &op_max_pool3d ? &op_max_pool : &op_avg_pool, &attrs, x);
}

/* Both kinds of pool are separable: first each slice, and then across the slices. */
static ir_value *pool3d(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *batch = lower_dim(b, x, 0), *depth = lower_dim(b, x, 1);
    ir_value *channels = lower_dim(b, x, 4);
    x = LOWER_RESHAPE(b, x, OP(b, mul, batch, depth), lower_dim(b, x, 2), lower_dim(b, x, 3),
                      channels);
    x = pool_by(b, op, x, 2, 3);
    ir_value *height = lower_dim(b, x, 1), *width = lower_dim(b, x, 2);
    x = pool_by(b, op, LOWER_RESHAPE(b, x, batch, depth, OP(b, mul, height, width), channels), 1,
                0);
    return LOWER_RESHAPE(b, x, batch, lower_dim(b, x, 1), height, width, channels);
}

/* TensorFlow allows this only alone, and with windows that tile the channels. */
static ir_value *across_channels(ir_builder *b, const ir_op *op) {
    const window_attrs *attrs = op->attrs;
    if (format_channels_first(attrs->data_format) || attrs->ksize.count != 4) return NULL;
    ir_value *x = op->in[0], *size = lower_int(b, attrs->ksize.items[3]);
    x = LOWER_RESHAPE(b, x, lower_dim(b, x, 0), lower_dim(b, x, 1), lower_dim(b, x, 2),
                      OP(b, floor_div, lower_dim(b, x, 3), size), size);
    return OP(b, max, x, lower_int(b, -1));
}

static const lower_rule rules[] = {
    {&op_max_pool, DTYPE(F32), .when = is_over_pixels, .rewrite = pool2d},
    {&op_avg_pool, DTYPE(F32), .when = is_over_pixels, .rewrite = pool2d},
    {&op_max_pool, DTYPE(F32), .rewrite = across_channels},
    {&op_max_pool_v2, .rewrite = window_from_operands},
    {&op_max_pool3d, .when = is_over_pixels, .rewrite = pool3d},
    {&op_avg_pool3d, .when = is_over_pixels, .rewrite = pool3d},
};

LOWER_FAMILY(pool, rules);
