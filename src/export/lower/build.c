#include "export/lower/build.h"

#include "ops/math/complex_parts.h"

ir_value *lower_dim(ir_builder *b, ir_value *x, int axis) {
    int rank = lower_rank(x), at = axis < 0 ? axis + rank : axis;
    if (at >= 0 && at < rank && dim_is_known(x->type.shape.dims[at]))
        return lower_int(b, x->type.shape.dims[at]);
    return IR_BUILD(b, &op_strided_slice, &(strided_slice_attrs){.shrink_axis_mask = 1},
                    OP(b, shape, x), LOWER_INTS(b, axis), LOWER_INTS(b, axis + 1),
                    LOWER_INTS(b, 1));
}

ir_value *lower_dims(ir_builder *b, ir_value *x, int begin, int end) {
    return OP(b, strided_slice, OP(b, shape, x), LOWER_INTS(b, begin), LOWER_INTS(b, end),
              LOWER_INTS(b, 1));
}

ir_value *lower_extent(ir_builder *b, ir_value *x, int begin, int end) {
    ir_value *open = NULL;
    int64_t known = 1;
    for (int axis = begin; x && axis < end; axis++)
        if (axis < lower_rank(x) && dim_is_known(x->type.shape.dims[axis]))
            known *= x->type.shape.dims[axis];
        else open = open ? OP(b, mul, open, lower_dim(b, x, axis)) : lower_dim(b, x, axis);
    if (!open || !known) return lower_int(b, known);
    return known == 1 ? open : OP(b, mul, open, lower_int(b, known));
}

ir_value *lower_count(ir_builder *b, ir_value *limit) {
    return OP(b, range, lower_int(b, 0), limit, lower_int(b, 1));
}

ir_value *lower_pack(ir_builder *b, ir_value *const *values, int count) {
    return ir_result(ir_build(b, &op_pack, NULL, values, count), 0);
}

ir_value *lower_join_list(ir_builder *b, ir_value **values, int count, int axis) {
    if (b->error) return NULL;
    if (count == 1) return values[0];
    values[count] = lower_int(b, axis);
    return ir_result(ir_build(b, &op_concat, NULL, values, count + 1), 0);
}

ir_value *lower_element(ir_builder *b, ir_value *vector, int index) {
    return OP(b, gather, vector, lower_int(b, index), lower_int(b, 0));
}

ir_value *lower_flat(ir_builder *b, ir_value *x) {
    return lower_rank(x) == 1 ? x : OP(b, reshape, x, LOWER_INTS(b, -1));
}

ir_value *lower_part(ir_builder *b, ir_value *x, int axis, ir_value *begin, ir_value *end) {
    int count = axis < 0 ? 1 - axis : axis + 1, at = axis < 0 ? 1 : axis;
    int64_t others = ((1 << count) - 1) & ~(1 << at), ones[LIMIT_RANK + 1];
    ir_value *begins[LIMIT_RANK + 1], *ends[LIMIT_RANK + 1];
    for (int i = 0; i < count; i++) {
        begins[i] = i == at ? begin : lower_int(b, 0), ends[i] = i == at ? end : begins[i];
        ones[i] = 1;
    }
    strided_slice_attrs attrs = {others, others, .ellipsis_mask = axis < 0};
    return IR_BUILD(b, &op_strided_slice, &attrs, x, lower_pack(b, begins, count),
                    lower_pack(b, ends, count), ir_ints(b, TUFA_I32, SHAPE(count), ones));
}

ir_value *lower_pad_axis(ir_builder *b, ir_value *x, int axis, ir_value *before, ir_value *after) {
    ir_value *rows[LIMIT_RANK];
    for (int i = 0; i < lower_rank(x); i++)
        rows[i] = i == axis ? OP(b, pack, before, after) : LOWER_INTS(b, 0, 0);
    return OP(b, pad, x, lower_pack(b, rows, lower_rank(x)));
}

ir_value *lower_around(ir_builder *b, ir_value *x, int rank, int axis) {
    return LOWER_RESHAPE(b, x, lower_extent(b, x, 0, axis), lower_dim(b, x, axis),
                         lower_extent(b, x, axis + 1, rank));
}

ir_value *lower_put_back(ir_builder *b, ir_value *x, int rank, int axis, ir_value *y,
                         ir_value *dims) {
    return OP(b, reshape, y,
              LOWER_JOIN(b, lower_dims(b, x, 0, axis), dims, lower_dims(b, x, axis + 1, rank)));
}

ir_value *lower_swap_axes(ir_builder *b, ir_value *x, int rank, int first, int second) {
    permutation order = {rank, {0}};
    for (int i = 0; i < rank; i++) order.axes[i] = i == first ? second : i == second ? first : i;
    return first == second ? x : build_transpose(b, x, &order);
}

void lower_broadcast(ir_builder *b, ir_value **values, int count) {
    if (b->error) return;
    ir_value *shape = NULL, *whole = NULL;
    for (int i = 0; i < count && !whole; i++) {
        whole = values[i];
        for (int k = 0; k < count && whole; k++)
            if (values[k] != whole &&
                !match_broadcasts_to(&values[k]->type.shape, &whole->type.shape))
                whole = NULL;
    }
    for (int i = 0; i < count && !whole; i++)
        shape = i ? OP(b, broadcast_args, shape, OP(b, shape, values[i])) : OP(b, shape, values[i]);
    if (whole) shape = OP(b, shape, whole);
    for (int i = 0; i < count; i++)
        if (values[i] != whole) values[i] = OP(b, broadcast_to, values[i], shape);
}

ir_value *lower_bitcast(ir_builder *b, ir_value *x, tufa_dtype dtype) {
    return IR_BUILD(b, &op_bitcast, &(bitcast_attrs){dtype}, x);
}

ir_value *lower_complex(ir_builder *b, ir_value *re, ir_value *im) {
    complex_attrs attrs = {re && re->type.dtype == TUFA_F64 ? TUFA_C128 : TUFA_C64};
    return IR_BUILD(b, &op_make_complex, &attrs, re, im);
}

ir_value *lower_complex_part(ir_builder *b, const op_def *part, ir_value *z) {
    return IR_BUILD(b, part,
                    &(complex_attrs){z && z->type.dtype == TUFA_C128 ? TUFA_F64 : TUFA_F32}, z);
}

ir_value **lower_operands(ir_builder *b, const ir_op *op) {
    ir_value **in = ir_alloc(b, op->in_count, sizeof(ir_value *));
    for (int i = 0; in && i < op->in_count; i++) in[i] = op->in[i];
    return in;
}

bool lower_cast_results(ir_builder *b, const ir_op *op, ir_op *built, ir_value **results) {
    for (int i = 0; built && i < op->out_count; i++)
        results[i] = cast_build(b, &built->out[i], op->out[i].type.dtype);
    return built;
}

bool lower_again(ir_builder *b, const ir_op *op, ir_value *const *in, ir_value **results) {
    return lower_cast_results(b, op, ir_build(b, op->def, op->attrs, in, op->in_count), results);
}

const ir_op *lower_made_by(ir_value *x, int code) {
    const ir_op *op = x ? builtin_unaliased(x)->op : NULL;
    const builtin_attrs *attrs = builtin_attrs_of(op);
    return attrs && attrs->code == code ? op : NULL;
}

bool lower_knows_more(const tensor_shape *shape, const ir_value *x) {
    const tensor_shape *own = &x->type.shape;
    if (shape->rank != own->rank) return shape->rank != RANK_UNKNOWN;
    for (int i = 0; i < shape->rank; i++)
        if (dim_merge(own->dims[i], shape->dims[i]) != own->dims[i]) return true;
    return false;
}

ir_value *lower_to_operand(ir_builder *b, const ir_op *op) {
    (void)b;
    return op->in[0];
}

ir_value *lower_alias(ir_builder *b, ir_value *x, const ir_type *type) {
    if (x && !lower_knows_more(&type->shape, x)) return x;
    builtin_attrs attrs = builtin_of(BUILTIN_ALIAS);
    return BUILTIN_OP(b, &attrs, type, x);
}

bool lower_ignores_bad_indices(const ir_op *op) {
    return str_equal(((const index_policy_attrs *)op->attrs)->bad_indices_policy, str_of("IGNORE"));
}

bool lower_keeps_shape(const ir_op *op) {
    return shape_same(&op->in[0]->type.shape, &op->out->type.shape);
}

bool lower_match_axis(const ir_value *value, int rank, int *out) {
    int64_t axis;
    if (!match_ints(value, 1, &axis) || axis < -rank || axis >= rank) return false;
    *out = (int)(axis + rank) % rank;
    return true;
}

bool lower_fits_int32(ir_value *x) {
    const ir_op *cast = lower_made_by(x, TFLITE_CAST);
    if (cast)
        return cast->in[0]->type.dtype == TUFA_I32 ||
               cast_widens(cast->in[0]->type.dtype, TUFA_I32);
    if (!x->type.value && !x->type.contents)
        return lower_made_by(x, TFLITE_SHAPE) || lower_made_by(x, TFLITE_ARG_MAX) ||
               lower_made_by(x, TFLITE_ARG_MIN) || lower_made_by(x, TFLITE_WHERE);
    for (int64_t i = 0; i < shape_count(&x->type.shape); i++) {
        int64_t element = ir_type_element(&x->type, i);
        if (!dim_is_symbol(element) && (element < -INT32_MAX || element > INT32_MAX)) return false;
    }
    return true;
}
