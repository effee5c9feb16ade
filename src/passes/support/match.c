#include "passes/support/match.h"

#include "ops/array/attrs.h"

bool match_splat(const ir_value *value, double number) {
    const tensor *t = value->type.value;
    if (!t || !dtype_in(t->dtype, DTYPES_REAL)) return false;
    for (int64_t i = 0; i < t->count; i++)
        if (tensor_real(t, i) != number) return false;
    return true;
}

bool match_scalar(const ir_value *value, double *out) {
    const tensor *t = value->type.value;
    if (!t || t->count != 1 || !dtype_in(t->dtype, DTYPES_REAL)) return false;
    *out = tensor_real(t, 0);
    return true;
}

bool match_ints(const ir_value *value, int64_t count, int64_t *out) {
    const tensor *t = value->type.value;
    if (!t || t->count != count) return false;
    tensor_load_ints(t, 0, count, out);
    return true;
}

bool match_broadcasts_to(const tensor_shape *shape, const tensor_shape *target) {
    if (shape->rank == RANK_UNKNOWN || shape->rank > int_max(target->rank, 0)) return false;
    const int64_t *aligned = target->dims + int_max(target->rank, 0) - shape->rank;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] != 1 && !dim_same(shape->dims[i], aligned[i])) return false;
    return true;
}

ir_value *match_transpose(const ir_value *value, permutation *out) {
    const ir_op *op = ir_defined_by(value, &op_transpose);
    if (!op) return NULL;
    out->rank = op->in[0]->type.shape.rank;
    if (!match_ints(op->in[1], out->rank, out->axes)) return NULL;
    for (int i = 0; i < out->rank; i++) out->axes[i] += out->axes[i] < 0 ? out->rank : 0;
    return op->in[0];
}

ir_value *build_transpose(ir_builder *b, ir_value *x, const permutation *perm) {
    return IR_BUILD(b, &op_transpose, NULL, x, ir_ints(b, TUFA_I32, SHAPE(perm->rank), perm->axes));
}

bool match_static_view(const ir_op *op) {
    return op && op->def->traits & OP_VIEW && !op->faulty &&
           op->in[0]->type.dtype == op->out->type.dtype &&
           shape_is_static(&op->in[0]->type.shape) && shape_is_static(&op->out->type.shape) &&
           (op->in_count == 1 || ir_constant_of(op->in[1]));
}

ir_value *build_reshape(ir_builder *b, ir_value *x, const tensor_shape *shape) {
    if (!x || shape_same(&x->type.shape, shape)) return x;
    return IR_BUILD(b, &op_reshape, NULL, x, ir_ints(b, TUFA_I64, SHAPE(shape->rank), shape->dims));
}

static bool is_height(int64_t axis) { return axis == 1 || axis == -3; }

ir_value *match_sequence_as_image(const ir_value *image) {
    const ir_op *op = ir_defined_by(image, &op_expand_dims);
    int64_t axis;
    bool fits = op && image->type.shape.rank == 4 && match_ints(op->in[1], 1, &axis);
    return fits && is_height(axis) ? op->in[0] : NULL;
}

ir_value *match_image_as_sequence(const ir_value *sequence) {
    const ir_op *op = ir_defined_by(sequence, &op_squeeze);
    if (!op || op->in[0]->type.shape.rank != 4) return NULL;
    const attr_ints *axes = &((const squeeze_attrs *)op->attrs)->squeeze_dims;
    return axes->count == 1 && is_height(axes->items[0]) ? op->in[0] : NULL;
}

bool match_lookup(const ir_op *op) {
    return op->def == &op_gather && match_splat(op->in[2], 0) &&
           !((const gather_attrs *)op->attrs)->batch_dims;
}

ir_value *build_like(ir_builder *b, const ir_op *op, const void *attrs, ir_value *first) {
    ir_value **in = ir_alloc(b, op->in_count, sizeof(ir_value *));
    if (!in) return NULL;
    for (int i = 0; i < op->in_count; i++) in[i] = i ? op->in[i] : first;
    return ir_result(ir_build(b, op->def, attrs, in, op->in_count), 0);
}
