/* The ops that move elements which LiteRT has, with the dtypes and ranks that its kernels take. */
#include "export/lower/algebra.h"

#define BOOLS DTYPE(BOOL)
#define SHORTS DTYPE(I16)
#define UINTS DTYPE(U32)
#define STRINGS DTYPE(STRING)

/* An op whose last operand is the built-in op's option `axis`. */
static bool axis_as_option(ir_builder *b, const ir_op *op, ir_value **results) {
    builtin_attrs attrs =
        lower_attrs_like(op, op->def == &op_concat ? TFLITE_CONCATENATION : TFLITE_GATHER);
    return match_ints(op->in[op->in_count - 1], 1, &attrs.options.axis) &&
           lower_as(b, op, &attrs, op->in, op->in_count - 1, results);
}

static ir_value *drop_empty_parts(ir_builder *b, const ir_op *op) {
    int axis, count = 0, parts = op->in_count - 1, rank = lower_rank(op->out);
    ir_value **kept = lower_match_axis(op->in[parts], rank, &axis) ? lower_operands(b, op) : NULL;
    for (int i = 0; kept && i < parts; i++)
        if (lower_rank(op->in[i]) != rank || op->in[i]->type.shape.dims[axis])
            kept[count++] = op->in[i];
    return count == 1 || (count && count < parts) ? lower_join_list(b, kept, count, axis) : NULL;
}

static ir_value *mirror_pad(ir_builder *b, const ir_op *op) {
    builtin_attrs attrs = builtin_of(TFLITE_MIRROR_PAD);
    attrs.options.is_symmetric = ((const mirror_pad_attrs *)op->attrs)->mode == MIRROR_SYMMETRIC;
    return BUILTIN_OP(b, &attrs, &op->out->type, op->in[0], lower_to_int32(b, op->in[1]));
}

static ir_value *pad_with_zeros(ir_builder *b, const ir_op *op) {
    return match_splat(op->in[2], 0) ? F2(pad, op->in[0], op->in[1]) : NULL;
}

/* UNPACK fails on an empty tensor, which an open dimension may make it. */
static bool has_elements(const ir_op *op) { return shape_count(&op->in[0]->type.shape) != 0; }

static bool unpack_by_split(ir_builder *b, const ir_op *op, ir_value **results) {
    int64_t axis = ((const unpack_attrs *)op->attrs)->axis;
    ir_op *parts = ir_build(b, &op_split, &(split_attrs){op->out_count},
                            (ir_value *[]){INT(axis), op->in[0]}, 2);
    for (int i = 0; i < op->out_count; i++)
        results[i] = IR_BUILD(b, &op_squeeze, &((squeeze_attrs){{1, &axis}}), ir_result(parts, i));
    return true;
}

static bool split_in_one(ir_builder *b, const ir_op *op, ir_value **results) {
    (void)b;
    results[0] = op->in[op->def == &op_split];
    return op->out_count == 1;
}

static bool is_of_vector(const ir_op *op) { return lower_rank(op->in[0]) == 1; }
static bool is_strict(const ir_op *op) { return !lower_ignores_bad_indices(op); }

static bool is_for_gather_nd(const ir_op *op) {
    return is_strict(op) && shape_last(&op->in[1]->type.shape) != 0;
}

/* With no index, each tuple stands for the whole. */
static ir_value *gather_wholes(ir_builder *b, const ir_op *op) {
    if (shape_last(&op->in[1]->type.shape) != 0) return NULL;
    return F2(broadcast_to, op->in[0],
              LOWER_JOIN(b, lower_dims(b, op->in[1], 0, -1), F1(shape, op->in[0])));
}

static bool has_tuples(const ir_op *op) { return is_strict(op) && lower_rank(op->in[0]) != 1; }

static ir_value *scatter_by_rows(ir_builder *b, const ir_op *op) {
    if (lower_rank(op->in[0]) != 1) return NULL;
    return IR_BUILD(b, op->def, op->attrs, F2(expand_dims, op->in[0], INT(1)), op->in[1],
                    op->in[2]);
}

static bool has_one_axis(const ir_op *op) { return shape_count(&op->in[1]->type.shape) == 1; }

/* The kernel takes several axes only if they are neighbours. */
static ir_value *reverse_each(ir_builder *b, const ir_op *op) {
    int64_t count = shape_count(&op->in[1]->type.shape);
    ir_value *x = op->in[0];
    if (!dim_is_known(count) || count == 1) return NULL;
    for (int i = 0; i < count; i++) x = F2(reverse, x, F1(pack, lower_element(b, op->in[1], i)));
    return x;
}

static ir_value *reverse_by_flags(ir_builder *b, const ir_op *op) {
    return op->in[1]->type.value ? F2(reverse, op->in[0], lower_flat(b, F1(where, op->in[1])))
                                 : NULL;
}

FORMULA(zeros_like, F2(fill, F1(shape, x), NUM(0)))
FORMULA(ones_like, F2(fill, F1(shape, x), NUM(1)))
FORMULA(empty, F2(fill, x, ir_scalar(b, op->out->type.dtype, 0)))

static bool has_axes(const ir_op *op) { return lower_rank(op->in[0]) != 0; }

static ir_value *where_of_scalar(ir_builder *b, const ir_op *op) {
    return has_axes(op) ? NULL
                        : lower_part(b, F1(where, lower_flat(b, op->in[0])), 1, INT(0), INT(0));
}

static bool has_wide_indices(const ir_op *op) {
    return dtype_in(op->in[0]->type.dtype, DTYPES_INDEX);
}

static ir_value *widen_indices(ir_builder *b, const ir_op *op) {
    return has_wide_indices(op) ? NULL
                                : build_like(b, op, op->attrs, cast_build(b, op->in[0], TUFA_I32));
}

static ir_value *widen_positions(ir_builder *b, const ir_op *op) {
    ir_value **in = dtype_in(op->in[1]->type.dtype, DTYPES_INDEX) ? NULL : lower_operands(b, op);
    if (in) in[1] = cast_build(b, in[1], TUFA_I32);
    return in ? ir_result(ir_build(b, op->def, op->attrs, in, op->in_count), 0) : NULL;
}

static const lower_rule rules[] = {
    {&op_transpose, MOVABLE | SHORTS | BOOLS, 6, .code = TFLITE_TRANSPOSE, .as_int32 = 2},
    {&op_pad, MOVABLE, 5, .code = TFLITE_PAD, .as_int32 = 2},
    {&op_pad_v2, MOVABLE, .rewrite = pad_with_zeros},
    {&op_pad_v2, MOVABLE, 5, .code = TFLITE_PADV2, .as_int32 = 2},
    {&op_mirror_pad, MOVABLE | SHORTS, .rewrite = mirror_pad},
    {&op_concat, MOVABLE | SHORTS | UINTS | BOOLS, .rewrite = drop_empty_parts},
    {&op_concat, MOVABLE | SHORTS | UINTS | BOOLS, 6, .rewrite_all = axis_as_option},
    {&op_gather, MOVABLE | SHORTS | BOOLS, .rewrite = widen_positions},
    {&op_gather, MOVABLE | SHORTS | BOOLS, .rewrite_all = axis_as_option},
    {&op_gather, STRINGS, .when = is_of_vector, .rewrite_all = axis_as_option},
    {&op_gather_nd, MOVABLE | SHORTS | BOOLS | STRINGS, .when = is_for_gather_nd,
     .code = TFLITE_GATHER_ND},
    {&op_gather_nd, MOVABLE | SHORTS | BOOLS | STRINGS, .rewrite = gather_wholes},
    {&op_pack, MOVABLE | SHORTS | UINTS, .code = TFLITE_PACK},
    {&op_unpack, (MOVABLE | SHORTS | BOOLS) & ~DTYPE(I64), .when = has_elements,
     .code = TFLITE_UNPACK},
    {&op_unpack, MOVABLE, .rewrite_all = unpack_by_split},
    {&op_split, MOVABLE | SHORTS, .rewrite_all = split_in_one},
    {&op_split, MOVABLE | SHORTS, 6, .code = TFLITE_SPLIT},
    {&op_split_v, MOVABLE | SHORTS, .rewrite_all = split_in_one},
    {&op_split_v, MOVABLE | SHORTS, .code = TFLITE_SPLIT_V, .as_int32 = 2},
    {&op_xla_dynamic_update_slice, (MOVABLE | BOOLS) & ~DTYPE(U8),
     .code = TFLITE_DYNAMIC_UPDATE_SLICE, .as_int32 = 4},
    {&op_reverse, MOVABLE | SHORTS | BOOLS, 8, .when = has_one_axis, .code = TFLITE_REVERSE_V2,
     .as_int32 = 2},
    {&op_reverse, MOVABLE | SHORTS | BOOLS, .rewrite = reverse_each},
    {&op_reverse_v1, .rewrite = reverse_by_flags},
    {&op_reverse_sequence, (MOVABLE | SHORTS) & ~DTYPE(I8), .code = TFLITE_REVERSE_SEQUENCE},
    {&op_fill, (MOVABLE | SHORTS | BOOLS | STRINGS) & ~DTYPE(U8), .code = TFLITE_FILL},
    {&op_zeros_like, DTYPE(F32) | DTYPES_INDEX, .code = TFLITE_ZEROS_LIKE},
    {&op_zeros_like, DTYPES_NUMBER | BOOLS, .rewrite = zeros_like},
    {&op_ones_like, DTYPES_NUMBER | BOOLS, .rewrite = ones_like},
    {&op_empty, .rewrite = empty},
    {&op_tile, MOVABLE | BOOLS | STRINGS, .code = TFLITE_TILE},
    {&op_broadcast_to, MOVABLE | SHORTS | UINTS | BOOLS, 8, .code = TFLITE_BROADCAST_TO},
    {&op_broadcast_args, .code = TFLITE_BROADCAST_ARGS},
    {&op_one_hot, MOVABLE | BOOLS, .rewrite = widen_indices},
    {&op_one_hot, MOVABLE | BOOLS, .code = TFLITE_ONE_HOT},
    {&op_where, MOVABLE | UINTS | BOOLS, .when = has_axes, .code = TFLITE_WHERE},
    {&op_where, MOVABLE | UINTS | BOOLS, .rewrite = where_of_scalar},
    {&op_scatter_nd, MOVABLE | BOOLS, .when = has_tuples, .code = TFLITE_SCATTER_ND, .as_int32 = 5},
    {&op_scatter_nd, MOVABLE | BOOLS, .rewrite = scatter_by_rows},
};

LOWER_FAMILY(array, rules);
