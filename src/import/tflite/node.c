#include "import/tflite/node.h"

#include "ops/lite/quantize.h"
#include "ops/state/variable.h"

static const tflite_tensor *required(const tflite_node *n, tflite_tensors list, int index,
                                     const char *side) {
    static const tflite_tensor missing = {.name = ""};
    const tflite_tensor *t = tflite_tensor_at(list, index);
    if (!t) ir_check(n->b, status_invalid("%s %d is missing", side, index));
    return t ? t : &missing;
}

const tflite_tensor *node_operand(const tflite_node *n, int index) {
    return required(n, n->op->in, index, "input");
}
const tflite_tensor *node_result(const tflite_node *n, int index) {
    return required(n, n->op->out, index, "output");
}

ir_value *node_in(tflite_node *n, int index) {
    const tflite_tensor *t = node_operand(n, index);
    if (n->b->error) return NULL;
    if (!n->in[index]) n->in[index] = tflite_value_of(n->b, t);
    return n->in[index];
}

ir_value **node_all_in(tflite_node *n) {
    ir_value **in = ir_alloc(n->b, n->op->in.count + 1, sizeof *in);
    for (int i = 0; in && i < n->op->in.count; i++) in[i] = node_in(n, i);
    return n->b->error ? NULL : in;
}

void node_give(tflite_node *n, ir_op *op) {
    for (int i = 0; i < n->op->out.count; i++) n->out[i] = ir_result(op, i);
}

lite_quant node_quant(const tflite_node *n, const tflite_tensor *t) {
    if (t->scales.count == 1) return (lite_quant){t->scales.items[0], t->zero_points.items[0]};
    ir_check(n->b, status_invalid("tensor \"%s\" needs one scale, but has %" PRId64, t->name,
                                  t->scales.count));
    return (lite_quant){1, 0};
}

static tufa_status *fill_attrs(const tflite_node *n, const op_def *def, bool with_options,
                               const node_setting *list, void **out) {
    TRY(attr_defaults(&def->attrs, n->scratch, out));
    for (const attr_def *row = def->attrs.rows;
         with_options && row < def->attrs.rows + def->attrs.count; row++) {
        attr_value value;
        if (tflite_find_option(n->options, row->name, &value)) TRY(attr_set(row, *out, value));
    }
    for (; list && list->name; list++) {
        const attr_def *row = attr_find(&def->attrs, str_of(list->name));
        if (!row) return status_internal("%s has no attribute %s", def->name, list->name);
        TRY(attr_set(row, *out, list->value));
    }
    return NULL;
}

void *node_attrs(const tflite_node *n, const op_def *def, bool with_options,
                 const node_setting *list) {
    void *attrs = NULL;
    if (def->attrs.count || list) ir_check(n->b, fill_attrs(n, def, with_options, list, &attrs));
    return attrs;
}

ir_value *node_dim(const tflite_node *n, ir_value *x, int axis) {
    if (x && axis < x->type.shape.rank && dim_is_known(x->type.shape.dims[axis]))
        return node_int(n, x->type.shape.dims[axis]);
    return EMIT_WITH(n, strided_slice, ATTRS(ATTR("shrink_axis_mask", int64_t, 1)),
                     EMIT(n, shape, x), NODE_INTS(n, axis), NODE_INTS(n, axis + 1),
                     NODE_INTS(n, 1));
}

ir_value *node_clamp(const tflite_node *n, ir_value *x, double low, double high) {
    tufa_dtype dtype = x && dtype_in(x->type.dtype, DTYPES_REAL) ? x->type.dtype : TUFA_F32;
    x = EMIT(n, maximum, x, ir_scalar(n->b, dtype, low));
    return EMIT(n, minimum, x, ir_scalar(n->b, dtype, high));
}

ir_value *node_activate(const tflite_node *n, ir_value *x) {
    switch (n->options->activation) {
    case LITE_RELU: return EMIT(n, relu, x);
    case LITE_RELU_N1_TO_1: return node_clamp(n, x, -1, 1);
    case LITE_RELU6: return EMIT(n, relu6, x);
    case TFLITE_TANH_ACTIVATION: return EMIT(n, tanh, x);
    default: return x;
    }
}

ir_value *node_dequantized(tflite_node *n, int index) {
    const tflite_tensor *t = node_operand(n, index);
    lite_quantize_attrs attrs = {t->scales, t->zero_points, t->quantized_axis, TUFA_F32};
    ir_value *x = node_in(n, index);
    return tflite_is_quantized(t) ? IR_BUILD(n->b, &op_lite_dequantize, &attrs, x) : x;
}

static ir_value *state_handle(ir_builder *b, const tflite_tensor *t) {
    variable_attrs attrs = {str_of("state"), str_of(t->name), t->dtype, t->shape};
    return ir_result(ir_build(b, &op_var_handle, &attrs, NULL, 0), 0);
}

void tflite_write_state(ir_builder *b, const tflite_tensor *t, ir_value *value) {
    IR_BUILD(b, &op_assign_variable, NULL, state_handle(b, t), value);
}

static ir_value *constant_as_stored(ir_builder *b, const tflite_tensor *t) {
    ir_value *value = ir_constant(b, &t->value);
    if (t->layout == TFLITE_AS_STORED) return value;
    int64_t back[4];
    for (int i = 0; i < 4; i++) back[tflite_layout_axes(t->layout)[i]] = i;
    return IR_BUILD(b, &op_transpose, NULL, value, ir_ints(b, TUFA_I32, SHAPE(4), back));
}

ir_value *tflite_value_of(ir_builder *b, const tflite_tensor *t) {
    if (t->is_variable)
        return IR_BUILD(b, &op_read_variable, &(variable_read_attrs){t->dtype}, state_handle(b, t));
    if (t->value.dtype) return constant_as_stored(b, t);
    /* A constant without elements has no bytes to show that it is one. */
    if (shape_count(&t->shape) == 0 && !dtype_in(t->dtype, DTYPES_OBJECT)) {
        tensor empty = tensor_borrow(t->dtype, t->shape, "");
        return ir_constant(b, &empty);
    }
    ir_check(b,
             status_invalid(
                 "tensor \"%s\" has no value: it is not fed, and no op before its use computes it",
                 t->name));
    return NULL;
}

ir_value *tflite_scalar(ir_builder *b, ir_value *x) {
    if (!x || x->type.shape.rank == 0) return x;
    return IR_BUILD(b, &op_reshape, NULL, x, ir_ints(b, TUFA_I32, SHAPE(0), (int64_t[]){0}));
}
