/* MediaPipe's custom ops. Their options are a C struct of int32 numbers, as it lay in memory. */
#include "import/tflite/converters.h"
#include "wire/flatbuffer.h"

enum { PADDING, STRIDE_W, STRIDE_H, WINDOW_W, WINDOW_H, ACTIVATION };
enum { RAW_SAME = 1 }; /* and then VALID */

/* Gives the node the options of a built-in op, which last as long as its scratch. */
static bool read_options(tflite_node *n, bool has_window) {
    tflite_options *o = arena_alloc(n->scratch, 1, sizeof *o);
    if (!ir_check(n->b, o ? NULL : status_no_memory()) || !o) return false;
    flat_reader reader = flat_reader_over(n->op->custom_options);
    int64_t fields[ACTIVATION + 1] = {0};
    for (size_t i = 0; i <= (has_window ? ACTIVATION : STRIDE_H); i++)
        fields[i] = flat_read(&reader, 4 * i, FLAT_I32);
    *o = (tflite_options){.padding = fields[PADDING] - RAW_SAME + TFLITE_SAME,
                          .stride_w = fields[STRIDE_W],
                          .stride_h = fields[STRIDE_H],
                          .window_w = fields[WINDOW_W],
                          .window_h = fields[WINDOW_H]};
    n->options = o;
    if (fields[ACTIVATION]) n->declined = "with a fused activation";
    else if (has_window && (o->window_w != o->stride_w || o->window_h != o->stride_h))
        n->declined = "with a window that differs from its stride";
    return ir_check(n->b, flat_finish(&reader)) && !n->declined;
}

/* The file's own shapes tell by how much the result exceeds a multiple of the input. */
static ir_value *upsampled(tflite_node *n, int axis, int64_t stride) {
    const tensor_shape *x = &node_operand(n, 0)->shape, *y = &node_result(n, 0)->shape;
    int64_t excess = y->dims[axis] - dim_mul(x->dims[axis], int_max(stride, 1));
    ir_value *scaled = EMIT(n, mul, node_dim(n, node_in(n, 0), axis), node_int(n, stride));
    return EMIT(n, add, scaled, node_int(n, excess));
}

void tflite_transposed_conv_with_bias(tflite_node *n) {
    if (node_operand(n, 0)->shape.rank != 4 || node_result(n, 0)->shape.rank != 4)
        n->declined = "without the shapes of its images";
    if (n->declined || !read_options(n, false)) return;
    ir_value *x = node_in(n, 0);
    ir_value *shape = EMIT(n, pack, node_dim(n, x, 0), upsampled(n, 1, n->options->stride_h),
                           upsampled(n, 2, n->options->stride_w), node_dim(n, node_in(n, 2), 0));
    n->out[0] = tflite_transposed_product(n, shape, x, node_in(n, 2));
}

/* An index counts through its window row by row, and is held as a float with 0.1 added. */
void tflite_pool_with_indices(tflite_node *n) {
    if (!read_options(n, true)) return;
    ir_value *x = node_in(n, 0), *y = n->out[0] = tflite_float_pool(n, &op_max_pool, x);
    ir_value *batch = node_dim(n, y, 0), *rows = node_dim(n, y, 1), *columns = node_dim(n, y, 2);
    ir_value *channels = node_dim(n, y, 3);
    ir_value *height = node_int(n, n->options->window_h),
             *width = node_int(n, n->options->window_w);
    x = NODE_RESHAPE(n, x, batch, rows, height, columns, width, channels);
    x = EMIT(n, transpose, x, NODE_INTS(n, 0, 1, 3, 5, 2, 4));
    x = NODE_RESHAPE(n, x, batch, rows, columns, channels, EMIT(n, mul, height, width));
    n->out[1] = EMIT(n, add, node_cast(n, EMIT(n, arg_max, x, node_int(n, 4)), TUFA_F32),
                     node_real(n, 0.1));
}

void tflite_unpool(tflite_node *n) {
    /* LiteRT's perception op of this name has integers, which count through the whole image. */
    if (node_operand(n, 1)->dtype != TUFA_F32) n->declined = "with integer indices";
    if (n->declined || !read_options(n, true)) return;
    ir_value *x = node_in(n, 0), *one = node_int(n, 1);
    ir_value *batch = node_dim(n, x, 0), *rows = node_dim(n, x, 1), *columns = node_dim(n, x, 2);
    ir_value *channels = node_dim(n, x, 3);
    ir_value *height = node_int(n, n->options->window_h),
             *width = node_int(n, n->options->window_w);
    ir_value *spread = EMIT(n, pack, batch, rows, one, columns, one, channels);
    ir_value *places = EMIT(n, range, node_int(n, 0), EMIT(n, mul, height, width), one);
    ir_value *is_chosen =
        EMIT(n, equal, EMIT(n, reshape, node_cast(n, node_in(n, 1), TUFA_I32), spread),
             NODE_RESHAPE(n, places, height, one, width, one));
    ir_value *y = EMIT(n, select_v2, is_chosen, EMIT(n, reshape, x, spread), node_real(n, 0));
    n->out[0] = NODE_RESHAPE(n, y, batch, EMIT(n, mul, rows, height), EMIT(n, mul, columns, width),
                             channels);
}
