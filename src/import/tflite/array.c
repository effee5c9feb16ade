/* Ops that rearrange elements, where operands or options differ from TensorFlow's. */
#include "import/tflite/converters.h"
#include "ops/image/non_max_suppression.h"
#include "ops/lite/unary.h"

/* The shape is an operand if that is a vector, and otherwise an option, in which [0] is a scalar's.
 */
void tflite_reshape(tflite_node *n) {
    const tflite_tensor *operand = tflite_tensor_at(n->op->in, 1);
    attr_ints option = n->options->new_shape;
    if (option.count == 1 && option.items[0] == 0) option.count = 0;
    bool by_operand = operand && operand->dtype == TUFA_I32 &&
                      (operand->shape.rank == 1 || (!operand->shape.rank && !operand->value.dtype));
    ir_value *shape =
        by_operand ? node_in(n, 1) : ir_ints(n->b, TUFA_I32, SHAPE(option.count), option.items);
    n->out[0] = EMIT(n, reshape, node_in(n, 0), shape);
}

/* The parts of a uint8 concatenation may have scales of their own. LiteRT ignores those of int16.
 */
static ir_value *on_result_scale(tflite_node *n, int index) {
    const tflite_tensor *x = node_operand(n, index), *y = node_result(n, 0);
    if (!tflite_is_quantized(x) || !tflite_is_quantized(y) || y->dtype == TUFA_I16)
        return node_in(n, index);
    lite_unary_attrs attrs = {.function = LITE_RESCALE_IN_FLOAT,
                              .input = node_quant(n, x),
                              .output = node_quant(n, y),
                              .dtype = y->dtype};
    bool same = attrs.input.scale == attrs.output.scale &&
                attrs.input.zero_point == attrs.output.zero_point;
    return same ? node_in(n, index) : IR_BUILD(n->b, &op_lite_unary, &attrs, node_in(n, index));
}

void tflite_concat(tflite_node *n) {
    int count = n->op->in.count;
    ir_value **in = node_all_in(n);
    if (n->options->activation) n->declined = "with a fused activation";
    if (!in || n->declined) return;
    for (int i = 0; i < count; i++) in[i] = on_result_scale(n, i);
    in[count] = node_int(n, n->options->axis);
    n->out[0] = count == 1 ? in[0] : ir_result(ir_build(n->b, &op_concat, NULL, in, count + 1), 0);
}

/* A condition of one element may choose between scalars, whatever its shape. */
void tflite_select(tflite_node *n) {
    ir_value *condition = node_in(n, 0), *x = node_in(n, 1);
    if (x && x->type.shape.rank == 0) condition = tflite_scalar(n->b, condition);
    n->out[0] = EMIT(n, select, condition, x, node_in(n, 2));
}

/* LiteRT takes an axis that is named twice as named once. */
static ir_value *distinct_axes(tflite_node *n) {
    ir_value *axes = node_in(n, 1);
    const tensor *given = axes ? ir_constant_of(axes) : NULL;
    const int rank = node_operand(n, 0)->declared.rank;
    if (!given || given->dtype != TUFA_I32 || !given->data) return axes;
    int64_t kept[LIMIT_RANK], count = 0;
    for (int64_t i = 0, seen = 0; i < given->count; i++) {
        int64_t axis = tensor_int(given, i);
        if (axis < -rank || axis >= rank) return axes;
        int64_t bit = INT64_C(1) << (axis + rank) % rank;
        if (!(seen & bit)) kept[count++] = axis;
        seen |= bit;
    }
    return count == given->count ? axes : ir_ints(n->b, TUFA_I32, SHAPE(count), kept);
}

void tflite_reduce(tflite_node *n) {
    if (node_has(n, 1)) n->in[1] = distinct_axes(n);
    tflite_convert_directly(n);
}

void tflite_gather(tflite_node *n) {
    n->out[0] =
        EMIT_WITH_OPTIONS(n, gather, node_in(n, 0), node_in(n, 1), node_int(n, n->options->axis));
}

/* Rows of a quantized table are dequantized after they are chosen. They have no zero point. */
void tflite_embedding(tflite_node *n) {
    const tflite_tensor *table = node_operand(n, 1);
    ir_value *ids = node_in(n, 0), *rows = EMIT(n, gather, node_in(n, 1), ids, node_int(n, 0));
    n->out[0] = rows;
    if (!tflite_is_quantized(table) || node_result(n, 0)->dtype != TUFA_F32) return;
    if (table->dtype == TUFA_U8) rows = node_cast(n, rows, TUFA_I8);
    tensor_shape shape = {(int)int_max(table->shape.rank, 1), {table->scales.count}};
    for (int i = 1; i < shape.rank; i++) shape.dims[i] = 1;
    tensor all_scales = tensor_borrow(TUFA_F32, shape, table->scales.items);
    ir_value *scales = ir_constant(n->b, &all_scales);
    if (table->scales.count > 1) scales = EMIT(n, gather, scales, ids, node_int(n, 0));
    n->out[0] = EMIT(n, mul, node_cast(n, rows, TUFA_F32), scales);
}

void tflite_strided_slice(tflite_node *n) {
    ir_value *begin = node_in(n, 1), *end = node_in(n, 2);
    if (n->options->end_is_offset) end = EMIT(n, add, begin, end);
    n->out[0] = EMIT_WITH_OPTIONS(n, strided_slice, node_in(n, 0), begin, end, node_in(n, 3));
}

/* Quantized numbers are padded with their zero point. */
static ir_value *pad(tflite_node *n, ir_value *paddings) {
    const tflite_tensor *y = node_result(n, 0);
    if (!tflite_is_quantized(y)) return EMIT(n, pad, node_in(n, 0), paddings);
    ir_value *zero = ir_scalar(n->b, y->dtype, (double)node_quant(n, y).zero_point);
    return EMIT(n, pad_v2, node_in(n, 0), paddings, zero);
}

void tflite_pad(tflite_node *n) { n->out[0] = pad(n, node_in(n, 1)); }

void tflite_space_to_batch(tflite_node *n) {
    ir_value *spatial = node_in(n, 2);
    ir_value *around = ir_ints(n->b, TUFA_I32, SHAPE(2, 2), (int64_t[]){1, 1, 0, 0});
    ir_value *padded = pad(n, EMIT(n, pad, spatial, around));
    n->out[0] = EMIT(n, space_to_batch_nd, padded, node_in(n, 1), EMIT(n, zeros_like, spatial));
}

void tflite_mirror_pad(tflite_node *n) {
    str mode = str_of(n->options->is_symmetric ? "SYMMETRIC" : "REFLECT");
    n->out[0] =
        EMIT_WITH(n, mirror_pad, ATTRS(ATTR("mode", str, mode)), node_in(n, 0), node_in(n, 1));
}

/* The fourth version has no sigma, and gives no scores. */
void tflite_non_max_suppression(tflite_node *n) {
    bool is_soft = n->op->code == TFLITE_NON_MAX_SUPPRESSION_V5;
    ir_value *in[6] = {node_in(n, 0), node_in(n, 1)};
    for (int i = 2; i < 6; i++)
        in[i] = i < 5 || is_soft ? tflite_scalar(n->b, node_in(n, i)) : node_real(n, 0);
    nms_attrs attrs = {.pad_to_max_output_size = true};
    ir_op *op = ir_build(n->b, &op_lite_non_max_suppression, &attrs, in, COUNT_OF(in));
    node_give(n, op);
    if (!is_soft) n->out[1] = ir_result(op, 2);
}
