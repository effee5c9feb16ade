/* Convolutions and their transposes. */
#include "export/lower/build.h"
#include "export/lower/padding.h"

/* The rank is the op's, if the value's is not known. */
static tensor_shape shape_with_rank(const ir_value *x, int rank) {
    if (x->type.shape.rank != RANK_UNKNOWN) return x->type.shape;
    tensor_shape shape = {.rank = rank};
    for (int i = 0; i < rank; i++) shape.dims[i] = DIM_UNKNOWN;
    return shape;
}

static bool has_channels_last(const ir_op *op) {
    return !format_channels_first(((const window_attrs *)op->attrs)->data_format);
}

/* Under the filter's own name, if it is a constant. */
static ir_value *reorder_filter(ir_builder *b, ir_value *filter, permutation order) {
    ir_origin origin = b->origin;
    if (filter && ir_constant_of(filter)) b->origin = filter->op->origin;
    filter = build_transpose(b, filter, &order);
    b->origin = origin;
    return filter;
}

/* LiteRT's convolutions must have a bias. */
static ir_value *zero_bias(ir_builder *b, ir_value *filter, int axis) {
    return OP(b, fill, OP(b, pack, lower_dim(b, filter, axis)), ir_scalar(b, TUFA_F32, 0));
}

/* A stride longer than the window may leave the last pixels of an axis unread. The XNNPACK of
 * TensorFlow 2.19 then gets SAME padding wrong, unless the filter is 1x1, so they are cut off. */
static ir_value *without_unread(ir_builder *b, const ir_op *op, const tflite_options *options) {
    ir_value *x = op->in[0];
    tensor_shape image = shape_with_rank(op->in[0], 4), filter = shape_with_rank(op->in[1], 4);
    if (filter.dims[0] == 1 && filter.dims[1] == 1) return x;
    const int64_t strides[] = {options->stride_h, options->stride_w},
                  rates[] = {options->dilation_h, options->dilation_w};
    for (int i = 0; i < 2 && options->padding == TFLITE_SAME; i++) {
        int64_t size = image.dims[i + 1], window = (filter.dims[i] - 1) * rates[i] + 1;
        int64_t from_last = dim_is_known(size) ? (size - 1) % strides[i] + 1 : strides[i];
        if (!dim_is_known(filter.dims[i]) || from_last <= window) continue;
        ir_value *stride = lower_int(b, strides[i]), *whole = lower_int(b, INT32_MAX);
        ir_value *last =
            OP(b, floor_div, OP(b, sub, lower_dim(b, x, i + 1), lower_int(b, 1)), stride);
        ir_value *end = OP(b, add, OP(b, mul, last, stride), lower_int(b, window));
        x = OP(b, strided_slice, x, LOWER_INTS(b, 0, 0, 0),
               OP(b, pack, whole, i ? whole : end, i ? end : whole), LOWER_INTS(b, 1, 1, 1));
    }
    return x;
}

/* Sets the options, and gives the input with whatever padding they cannot express. */
static ir_value *padded_input(ir_builder *b, const ir_op *op, int rank, tflite_options *options) {
    tensor_shape image = shape_with_rank(op->in[0], rank),
                 filter = shape_with_rank(op->in[1], rank);
    if (!padding_options(b, op->attrs, &image, filter.dims, options))
        return OP(b, pad, op->in[0], padding_operand(b, op->attrs));
    return rank == 4 ? without_unread(b, op, options) : op->in[0];
}

/* From [h, w, in, multiplier], or [h, w, 1, out], to [1, h, w, out]. */
static ir_value *depthwise_by(ir_builder *b, const ir_op *op, int64_t multiplier) {
    builtin_attrs attrs = builtin_of(TFLITE_DEPTHWISE_CONV_2D);
    attrs.options.depth_multiplier = multiplier;
    ir_value *x = padded_input(b, op, 4, &attrs.options), *filter = op->in[1];
    filter =
        LOWER_RESHAPE(b, filter, lower_int(b, 1), lower_dim(b, filter, 0), lower_dim(b, filter, 1),
                      OP(b, mul, lower_dim(b, filter, 2), lower_dim(b, filter, 3)));
    return BUILTIN_OP(b, &attrs, &op->out->type, x, filter, zero_bias(b, filter, 3));
}

static ir_value *depthwise(ir_builder *b, const ir_op *op) {
    int64_t multiplier = shape_last(&op->in[1]->type.shape);
    return multiplier > 0 ? depthwise_by(b, op, multiplier) : NULL;
}

static ir_value *conv2d(ir_builder *b, const ir_op *op) {
    tensor_shape filter = shape_with_rank(op->in[1], 4);
    int64_t channels = shape_last(&op->in[0]->type.shape);
    if (filter.dims[2] == 1 && channels > 1 && filter.dims[3] > 0)
        return depthwise_by(b, op, filter.dims[3] / channels);
    builtin_attrs attrs = builtin_of(TFLITE_CONV_2D);
    ir_value *x = padded_input(b, op, 4, &attrs.options);
    ir_value *ohwi = reorder_filter(b, op->in[1], (permutation){4, {3, 0, 1, 2}});
    return BUILTIN_OP(b, &attrs, &op->out->type, x, ohwi, zero_bias(b, ohwi, 0));
}

static ir_value *conv3d(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = builtin_of(TFLITE_CONV_3D);
    ir_value *x = padded_input(b, op, 5, &attrs.options);
    return BUILTIN_OP(b, &attrs, &op->out->type, x, op->in[1], zero_bias(b, op->in[1], 4));
}

/* ---- Groups, which only CONV_2D has ---- */

static bool is_transposed(const ir_op *op) { return op->in_count == 3; }

/* 1 unless it is known to be more. */
static int64_t group_count(const ir_op *op) {
    const tensor_shape *filter = &op->in[1]->type.shape;
    int64_t channels =
        shape_last(is_transposed(op) ? &op->out->type.shape : &op->in[0]->type.shape);
    if (filter->rank < 2 || channels <= 0 || filter->dims[filter->rank - 2] <= 0) return 1;
    return channels / filter->dims[filter->rank - 2];
}

static ir_value *group_by_group(ir_builder *b, const ir_op *op) {
    split_attrs split = {group_count(op)};
    if (split.num_split < 2) return NULL;
    ir_value **parts = ir_alloc(b, split.num_split + 1, sizeof(ir_value *)),
             *last = lower_int(b, -1);
    ir_value *image = op->in[is_transposed(op) ? 2 : 0], *sizes = NULL;
    ir_op *images = ir_build(b, &op_split, &split, (ir_value *[]){last, image}, 2);
    ir_op *filters = ir_build(b, &op_split, &split, (ir_value *[]){last, op->in[1]}, 2);
    if (is_transposed(op)) {
        ir_value *leading = OP(b, strided_slice, cast_build(b, op->in[0], TUFA_I32),
                               LOWER_INTS(b, 0), LOWER_INTS(b, -1), LOWER_INTS(b, 1));
        sizes = OP(b, concat, leading, OP(b, pack, lower_dim(b, op->in[1], -2)), lower_int(b, 0));
    }
    for (int i = 0; i < split.num_split && !b->error; i++)
        parts[i] = sizes ? IR_BUILD(b, op->def, op->attrs, sizes, &filters->out[i], &images->out[i])
                         : IR_BUILD(b, op->def, op->attrs, &images->out[i], &filters->out[i]);
    if (b->error) return NULL;
    parts[split.num_split] = last;
    return ir_result(ir_build(b, &op_concat, NULL, parts, (int)split.num_split + 1), 0);
}

/* ---- Transposed ---- */

/* Puts `rate - 1` zeros between neighbours along an axis of a filter whose shape is known. */
static ir_value *spread(ir_builder *b, ir_value *filter, int axis, int64_t rate) {
    if (!filter || rate == 1) return filter;
    tensor_shape shape = filter->type.shape, corner = {.rank = shape.rank};
    int64_t pads[2 * LIMIT_RANK] = {0}, size = shape.dims[axis];
    pads[2 * (axis + 1) + 1] = rate - 1;
    filter = OP(b, pad, OP(b, expand_dims, filter, lower_int(b, axis + 1)),
                ir_ints(b, TUFA_I32, SHAPE(shape.rank + 1, 2), pads));
    shape.dims[axis] = size * rate;
    filter = build_reshape(b, filter, &shape);
    shape.dims[axis] -= rate - 1;
    return OP(b, slice, filter, ir_ints(b, TUFA_I32, SHAPE(shape.rank), corner.dims),
              ir_ints(b, TUFA_I32, SHAPE(shape.rank), shape.dims));
}

static ir_value *without_dilation(ir_builder *b, const ir_op *op) {
    window_attrs attrs = *(const window_attrs *)op->attrs;
    attr_ints rates = attrs.dilations;
    ir_value *filter = op->in[1];
    for (int axis = 1; axis < rates.count - 1; axis++)
        filter = spread(b, filter, axis - 1, rates.items[axis]);
    if (filter == op->in[1]) return NULL;
    attrs.dilations.items = (const int64_t[]){1, 1, 1, 1, 1};
    return IR_BUILD(b, op->def, &attrs, op->in[0], filter, op->in[2]);
}

static bool is_plain_transpose(const ir_op *op) {
    const tensor_shape *filter = &op->in[1]->type.shape;
    return has_channels_last(op) && shape_is_static(filter) &&
           shape_same(&op->in[0]->type.shape, &SHAPE(filter->rank));
}

/* Padding that the forward convolution would add is cut from a larger result. */
static ir_value *crop_larger(ir_builder *b, const ir_op *op, ir_value *sizes) {
    window_attrs attrs = *(const window_attrs *)op->attrs;
    ir_value *pads = padding_operand(b, &attrs), *one = lower_int(b, 1);
    attrs.padding = PADDING_VALID, attrs.explicit_paddings.count = 0;
    ir_value *larger = OP(b, add, sizes, OP(b, sum, pads, one));
    ir_value *y = IR_BUILD(b, op->def, &attrs, larger, op->in[1], op->in[2]);
    return OP(b, slice, y, OP(b, gather, pads, lower_int(b, 0), one), sizes);
}

static ir_value *transposed(ir_builder *b, const ir_op *op) {
    int rank = op->in[1]->type.shape.rank;
    builtin_attrs attrs = builtin_of(rank == 4 ? TFLITE_TRANSPOSE_CONV : TFLITE_CONV_3D_TRANSPOSE);
    tensor_shape image = shape_with_rank(op->out, rank);
    ir_value *sizes = cast_build(b, op->in[0], TUFA_I32), *filter = op->in[1];
    if (!padding_options(b, op->attrs, &image, filter->type.shape.dims, &attrs.options))
        return crop_larger(b, op, sizes);
    if (rank == 4) filter = reorder_filter(b, filter, (permutation){4, {2, 0, 1, 3}});
    return BUILTIN_OP(b, &attrs, &op->out->type, sizes, filter, op->in[2]);
}

static const lower_rule rules[] = {
    {&op_conv2d, DTYPE(F32), .when = has_channels_last, .rewrite = conv2d},
    {&op_depthwise_conv2d, DTYPE(F32), .when = has_channels_last, .rewrite = depthwise},
    {&op_conv3d, .when = has_channels_last, .rewrite = group_by_group},
    {&op_conv3d, DTYPE(F32), .when = has_channels_last, .rewrite = conv3d},
    {&op_conv2d_backprop_input, .when = is_plain_transpose, .rewrite = without_dilation},
    {&op_conv2d_backprop_input, .when = is_plain_transpose, .rewrite = group_by_group},
    {&op_conv2d_backprop_input, DTYPE(F32), .when = is_plain_transpose, .rewrite = transposed},
    {&op_conv3d_backprop_input, .when = is_plain_transpose, .rewrite = without_dilation},
    {&op_conv3d_backprop_input, .when = is_plain_transpose, .rewrite = group_by_group},
    {&op_conv3d_backprop_input, DTYPE(F32), .when = is_plain_transpose, .rewrite = transposed},
};

LOWER_FAMILY(conv, rules);
