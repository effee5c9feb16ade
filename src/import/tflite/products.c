/* Convolutions, pools and matrix products. In float each is TensorFlow's op, then a bias, then an
 * activation; with a quantized filter it is one Lite op. */
#include "import/tflite/converters.h"
#include "ops/linalg/mat_mul.h"
#include "ops/lite/pool.h"

/* A list with an item for each axis of an image, of which `rank` are spatial. */
static attr_ints per_axis(const tflite_node *n, int rank, int64_t depth, int64_t height,
                          int64_t width) {
    int64_t all[] = {1, rank == 3 ? depth : 1, height, width, 1};
    const int64_t *items = arena_copy(n->scratch, all + 3 - rank, (size_t)(rank + 2) * sizeof *all);
    return ir_check(n->b, items ? NULL : status_no_memory()) ? (attr_ints){rank + 2, items}
                                                             : (attr_ints){0};
}

static window_attrs strided_window(const tflite_node *n, int rank) {
    const tflite_options *o = n->options;
    if (o->padding != TFLITE_SAME && o->padding != TFLITE_VALID)
        ir_check(n->b, status_invalid("padding %" PRId64 " is neither SAME nor VALID", o->padding));
    return (window_attrs){.strides = per_axis(n, rank, o->stride_d, o->stride_h, o->stride_w),
                          .padding = o->padding == TFLITE_SAME ? PADDING_SAME : PADDING_VALID,
                          .data_format = FORMAT_NHWC};
}

static window_attrs dilated_window(const tflite_node *n, int rank) {
    window_attrs window = strided_window(n, rank);
    window.dilations =
        per_axis(n, rank, n->options->dilation_d, n->options->dilation_h, n->options->dilation_w);
    return window;
}

static window_attrs pool_window(const tflite_node *n) {
    window_attrs window = strided_window(n, 2);
    window.ksize = per_axis(n, 2, 1, n->options->window_h, n->options->window_w);
    return window;
}

static ir_value *plus(const tflite_node *n, ir_value *x, ir_value *bias) {
    return bias ? EMIT(n, add, x, bias) : x;
}

static ir_value *finish(tflite_node *n, ir_value *x, int bias) {
    return node_activate(n, plus(n, x, node_optional(n, bias)));
}

static bool has_quantized_filter(const tflite_node *n) {
    return tflite_is_quantized(node_operand(n, 1));
}

lite_product_attrs tflite_filter_attrs(const tflite_node *n, int filter) {
    const tflite_tensor *t = node_operand(n, filter);
    for (int64_t i = 1; i < t->zero_points.count; i++)
        if (t->zero_points.items[i] != t->zero_points.items[0])
            ir_check(n->b, status_unimplemented("the channels of \"%s\" have different zero points",
                                                t->name));
    return (lite_product_attrs){.filter_scales = t->scales,
                                .filter_zero_point =
                                    t->zero_points.count ? t->zero_points.items[0] : 0,
                                .asymmetric = n->options->asymmetric_inputs,
                                .dtype = TUFA_F32};
}

static lite_product_attrs product_attrs(const tflite_node *n, int input) {
    const tflite_tensor *x = node_operand(n, input), *y = node_result(n, 0);
    lite_product_attrs attrs = tflite_filter_attrs(n, 1);
    attrs.activation = (int)n->options->activation;
    attrs.dtype = y->dtype;
    if (x->dtype == TUFA_F32) return attrs;
    attrs.input = node_quant(n, x), attrs.output = node_quant(n, y);
    attrs.wide = x->dtype == TUFA_I16 && tflite_dtype(n->options->bias_type) != TUFA_I32;
    return attrs;
}

/* `extra` and `bias` may be NULL. A hybrid op takes its filter as symmetric int8, whatever the
 * file calls it. */
static ir_value *lite_product_of(const tflite_node *n, const op_def *def, lite_product_attrs attrs,
                                 ir_value *x, ir_value *filter, ir_value *extra, ir_value *bias) {
    if (attrs.dtype == TUFA_F32) attrs.filter_zero_point = 0;
    if (attrs.dtype == TUFA_F32 && filter && filter->type.dtype == TUFA_U8)
        filter = node_cast(n, filter, TUFA_I8);
    ir_value *in[4] = {x, filter};
    int count = 2;
    if (extra) in[count++] = extra;
    if (bias) in[count++] = bias;
    return ir_result(ir_build(n->b, def, &attrs, in, count), 0);
}

static ir_value *float_filter(tflite_node *n, tflite_layout layout) {
    const tflite_tensor *t = node_operand(n, 1);
    if (t->value.dtype && t->layout == layout && !n->in[1]) return ir_constant(n->b, &t->value);
    return EMIT(n, transpose, node_in(n, 1),
                ir_ints(n->b, TUFA_I32, SHAPE(4), tflite_layout_axes(layout)));
}

/* LiteRT's older hybrid kernel, for one scale and one group, has no zero point. */
static bool takes_asymmetric_input(const tflite_tensor *x, const tflite_tensor *filter) {
    for (int64_t i = 1; i < filter->scales.count; i++)
        if (filter->scales.items[i] != filter->scales.items[0]) return true;
    return x->declared.rank == 4 &&
           !dim_compatible(shape_last(&x->declared), shape_last(&filter->shape));
}

static void quantized_conv(tflite_node *n, const op_def *def, bool asymmetric) {
    lite_product_attrs attrs = product_attrs(n, 0);
    attrs.window = dilated_window(n, 2), attrs.asymmetric = asymmetric;
    n->out[0] =
        lite_product_of(n, def, attrs, node_in(n, 0), node_in(n, 1), NULL, node_optional(n, 2));
}

void tflite_conv(tflite_node *n) {
    if (has_quantized_filter(n)) {
        quantized_conv(n, &op_lite_conv2d,
                       takes_asymmetric_input(node_operand(n, 0), node_operand(n, 1)));
        return;
    }
    window_attrs window = dilated_window(n, 2);
    n->out[0] = finish(
        n, IR_BUILD(n->b, &op_conv2d, &window, node_in(n, 0), float_filter(n, TFLITE_AS_HWIO)), 2);
}

void tflite_depthwise_conv(tflite_node *n) {
    if (has_quantized_filter(n)) {
        quantized_conv(n, &op_lite_depthwise_conv2d, true);
        return;
    }
    /* The multiplier in the options is wrong in some files, so it is the last resort. */
    const tensor_shape *declared = &node_operand(n, 0)->declared;
    bool known = declared->rank == 4 && dim_is_known(declared->dims[3]);
    ir_value *filter = node_in(n, 1);
    filter = NODE_RESHAPE(n, filter, node_dim(n, filter, 1), node_dim(n, filter, 2),
                          node_int(n, known ? declared->dims[3] : -1),
                          node_int(n, known ? -1 : n->options->depth_multiplier));
    window_attrs window = dilated_window(n, 2);
    n->out[0] = finish(n, IR_BUILD(n->b, &op_depthwise_conv2d, &window, node_in(n, 0), filter), 2);
}

ir_value *tflite_transposed_product(tflite_node *n, ir_value *shape, ir_value *x, ir_value *bias) {
    window_attrs window = strided_window(n, 2);
    ir_value *filter = float_filter(n, TFLITE_AS_HWOI);
    return plus(n, IR_BUILD(n->b, &op_conv2d_backprop_input, &window, shape, filter, x), bias);
}

/* The operands of both transposed convolutions are the result's shape, filter, input and bias. */
void tflite_transposed_conv(tflite_node *n) {
    ir_value *shape = node_in(n, 0), *x = node_in(n, 2);
    if (!has_quantized_filter(n)) {
        n->out[0] = node_activate(n, tflite_transposed_product(n, shape, x, node_optional(n, 3)));
        return;
    }
    lite_product_attrs attrs = product_attrs(n, 2);
    attrs.window = strided_window(n, 2), attrs.asymmetric = true;
    n->out[0] = lite_product_of(n, &op_lite_transposed_conv2d, attrs, x, node_in(n, 1), shape,
                                node_optional(n, 3));
}

void tflite_conv3d(tflite_node *n) {
    window_attrs window = dilated_window(n, 3);
    n->out[0] = finish(n, IR_BUILD(n->b, &op_conv3d, &window, node_in(n, 0), node_in(n, 1)), 2);
}

void tflite_transposed_conv3d(tflite_node *n) {
    window_attrs window = dilated_window(n, 3);
    n->out[0] = finish(n,
                       IR_BUILD(n->b, &op_conv3d_backprop_input, &window, node_in(n, 0),
                                node_in(n, 1), node_in(n, 2)),
                       3);
}

ir_value *tflite_float_pool(const tflite_node *n, const op_def *def, ir_value *x) {
    window_attrs window = pool_window(n);
    return IR_BUILD(n->b, def, &window, x);
}

void tflite_pool(tflite_node *n) {
    if (!tflite_is_quantized(node_operand(n, 0))) {
        n->out[0] = node_activate(n, tflite_float_pool(n, n->rule->op, node_in(n, 0)));
        return;
    }
    lite_pool_attrs attrs = {pool_window(n),
                             n->rule->op == &op_max_pool ? LITE_POOL_MAX : LITE_POOL_AVERAGE,
                             (int)n->options->activation, node_quant(n, node_result(n, 0))};
    n->out[0] = IR_BUILD(n->b, &op_lite_pool, &attrs, node_in(n, 0));
}

void tflite_l2_pool(tflite_node *n) {
    ir_value *mean = tflite_float_pool(n, &op_avg_pool, EMIT(n, square, node_in(n, 0)));
    n->out[0] = node_activate(n, EMIT(n, sqrt, mean));
}

ir_value *tflite_dense(tflite_node *n, ir_value *rows, int filter, ir_value *bias) {
    if (tflite_is_quantized(node_operand(n, filter)))
        return lite_product_of(n, &op_lite_mat_mul, tflite_filter_attrs(n, filter), rows,
                               node_in(n, filter), NULL, bias);
    return plus(n,
                IR_BUILD(n->b, &op_mat_mul, &(mat_mul_attrs){.transpose_b = true}, rows,
                         node_in(n, filter)),
                bias);
}

void tflite_fully_connected(tflite_node *n) {
    if (n->options->variant) {
        n->declined = "with shuffled weights";
        return;
    }
    ir_value *x = node_in(n, 0), *filter = node_in(n, 1), *bias = node_optional(n, 2);
    ir_value *rows = NODE_RESHAPE(n, x, node_int(n, -1), node_dim(n, filter, 1));
    n->out[0] = has_quantized_filter(n) ? lite_product_of(n, &op_lite_mat_mul, product_attrs(n, 0),
                                                          rows, filter, NULL, bias)
                                        : node_activate(n, tflite_dense(n, rows, 1, bias));
    if (!n->options->keep_dims) return;
    ir_value *leading = EMIT(n, strided_slice, EMIT(n, shape, x), NODE_INTS(n, 0), NODE_INTS(n, -1),
                             NODE_INTS(n, 1));
    ir_value *shape =
        EMIT(n, concat, leading, EMIT(n, pack, node_dim(n, filter, 0)), node_int(n, 0));
    n->out[0] = EMIT(n, reshape, n->out[0], shape);
}

static ir_value *matrices(tflite_node *n, int index, bool transposed) {
    int rank = (int)int_max(node_operand(n, index)->shape.rank, 2);
    if (!transposed) return node_in(n, index);
    int64_t axes[LIMIT_RANK];
    for (int i = 0; i < rank; i++) axes[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    return EMIT(n, transpose, node_in(n, index), ir_ints(n->b, TUFA_I32, SHAPE(rank), axes));
}

void tflite_batch_mat_mul(tflite_node *n) {
    bool widens = node_operand(n, 1)->dtype != TUFA_I32 && node_result(n, 0)->dtype == TUFA_I32;
    if (widens && (tflite_is_quantized(node_operand(n, 0)) || has_quantized_filter(n)))
        n->declined = "from quantized numbers to int32";
    else if (widens)
        n->out[0] = EMIT_WITH_OPTIONS(n, batch_mat_mul, node_cast(n, node_in(n, 0), TUFA_I32),
                                      node_cast(n, node_in(n, 1), TUFA_I32));
    else if (!has_quantized_filter(n)) tflite_convert_directly(n);
    else
        n->out[0] = lite_product_of(n, &op_lite_mat_mul, product_attrs(n, 0),
                                    matrices(n, 0, n->options->adj_x),
                                    matrices(n, 1, !n->options->adj_y), NULL, NULL);
}
