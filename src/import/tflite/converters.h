/* The converters that builtins.def names, by file. */
#pragma once

#include "import/tflite/builtins.h"
#include "ops/control/unsupported.h"
#include "ops/lite/product.h"

/* math.c */
tflite_converter tflite_div, tflite_clamp, tflite_prelu, tflite_hard_swish, tflite_gelu,
    tflite_softmax, tflite_l2_normalize;

/* quantized.c */
tflite_converter tflite_quantize, tflite_dequantize, tflite_quantized_unary,
    tflite_quantized_binary, tflite_quantized_compare, tflite_quantized_normalize,
    tflite_quantized_reduce, tflite_quantized_resize;

/* array.c */
tflite_converter tflite_reshape, tflite_concat, tflite_select, tflite_reduce, tflite_gather,
    tflite_embedding, tflite_strided_slice, tflite_pad, tflite_mirror_pad, tflite_space_to_batch,
    tflite_non_max_suppression;

/* products.c */
tflite_converter tflite_conv, tflite_depthwise_conv, tflite_transposed_conv, tflite_conv3d,
    tflite_transposed_conv3d, tflite_pool, tflite_l2_pool, tflite_fully_connected,
    tflite_batch_mat_mul;

/* What the filter tells of a product's attributes. They are complete for a hybrid product. */
lite_product_attrs tflite_filter_attrs(const tflite_node *n, int filter);

/* Rows of float32 times the transpose of a float or quantized operand, plus a bias if not NULL. */
ir_value *tflite_dense(tflite_node *n, ir_value *rows, int filter, ir_value *bias);

/* A transposed convolution in float, whose filter is operand 1. `bias` may be NULL. */
ir_value *tflite_transposed_product(tflite_node *n, ir_value *shape, ir_value *x, ir_value *bias);

ir_value *tflite_float_pool(const tflite_node *n, const op_def *def, ir_value *x);

/* svdf.c */
tflite_converter tflite_svdf;

/* mediapipe.c */
tflite_converter tflite_transposed_conv_with_bias, tflite_pool_with_indices, tflite_unpool;

/* recurrent.c */
tflite_converter tflite_lstm, tflite_bidirectional_lstm, tflite_rnn, tflite_bidirectional_rnn;

/* state.c */
tflite_converter tflite_if, tflite_while, tflite_call, tflite_call_once, tflite_variable,
    tflite_table, tflite_table_size;

/* custom.c */
tflite_converter tflite_custom;
/* Gives the stand-in for a custom or Flex op its attributes. */
void tflite_describe_custom(tflite_node *n, unsupported_attrs *attrs);
