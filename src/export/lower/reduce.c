/* Reductions, scans, and ops that order or search along an axis. */
#include "ops/math/reduce.h"

#include "export/lower/algebra.h"
#include "ops/math/scan.h"

#define ARITHMETIC (DTYPE(F32) | DTYPES_INDEX)
#define BYTES (DTYPE(I8) | DTYPE(U8))

static const reduce_attrs keeping = {.keep_dims = true};

/* Over no axes, or over axes of one element. */
static ir_value *reduce_nothing(ir_builder *b, const ir_op *op) {
    const tensor_shape *shape = &op->in[0]->type.shape;
    const tensor *axes = op->in[1]->type.value;
    if (!shape->rank || !shape_count(&op->in[1]->type.shape)) return op->in[0];
    if (!axes || shape->rank == RANK_UNKNOWN || axes->count > LIMIT_RANK) return NULL;
    int64_t list[LIMIT_RANK];
    match_ints(op->in[1], axes->count, list);
    for (int i = 0; i < axes->count; i++)
        if (shape->dims[(list[i] + shape->rank) % shape->rank] != 1) return NULL;
    if (((const reduce_attrs *)op->attrs)->keep_dims) return op->in[0];
    return IR_BUILD(b, &op_squeeze, &((squeeze_attrs){{axes->count, list}}), op->in[0]);
}

FORMULA(euclidean_norm, F1(sqrt, IR_BUILD(b, &op_sum, op->attrs, F1(square, x), y)))

/* The first place at which the extreme is found. */
static ir_value *place_of_extreme(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *axis = lower_to_int32(b, op->in[1]);
    ir_value *extreme = IR_BUILD(b, op->def == &op_arg_max ? &op_max : &op_min, &keeping, x, axis);
    return IR_BUILD(b, &op_arg_max, op->attrs, F2(equal, x, extreme), axis);
}

/* In as many steps as the length has bits: each joins an element with one twice as far back. */
static ir_value *product_by_doubling(ir_builder *b, const ir_op *op, int axis, int64_t length) {
    const scan_attrs *attrs = op->attrs;
    int64_t pads[2 * LIMIT_RANK] = {0};
    ir_value *x = op->in[0];
    for (int64_t far = !attrs->exclusive; far < length; far = far ? 2 * far : 1) {
        int64_t step = int_max(far, 1), first = attrs->reverse ? step : 0;
        pads[2 * axis + attrs->reverse] = step;
        ir_value *amounts = ir_ints(b, TUFA_I32, SHAPE(lower_rank(op->in[0]), 2), pads);
        ir_value *moved =
            lower_part(b, OP(b, pad_v2, x, amounts, NUM(1)), axis, INT(first), INT(first + length));
        x = far ? MUL(x, moved) : moved;
    }
    return x;
}

/* For an open length: each element has a masked copy of the axis. */
static ir_value *product_by_masks(ir_builder *b, const ir_op *op, int axis) {
    const scan_attrs *attrs = op->attrs;
    int rank = lower_rank(op->in[0]);
    ir_value *places = lower_count(b, lower_dim(b, op->in[0], axis));
    if (attrs->reverse) places = F1(neg, places);
    ir_value *counts = lower_binary(b, attrs->exclusive ? &op_less : &op_less_equal, places,
                                    F2(expand_dims, places, INT(1)));
    ir_value *x = F2(expand_dims, lower_swap_axes(b, op->in[0], rank, axis, rank - 1), INT(-2));
    return lower_swap_axes(b, F2(prod, SELECT(counts, x, NUM(1)), INT(-1)), rank, axis, rank - 1);
}

static ir_value *cumprod(ir_builder *b, const ir_op *op) {
    int axis;
    if (!lower_match_axis(op->in[1], lower_rank(op->in[0]), &axis)) return NULL;
    int64_t length = op->in[0]->type.shape.dims[axis];
    return dim_is_known(length) ? product_by_doubling(b, op, axis, length)
                                : product_by_masks(b, op, axis);
}

/* RANGE adds its step again and again, and so drifts unless the numbers are whole. */
static bool counts_whole_numbers(const ir_op *op) {
    return op->out->type.dtype != TUFA_F32 ||
           (match_splat(op->in[0], 0) && match_splat(op->in[2], 1));
}

static ir_value *steps_from(ir_builder *b, ir_value *start, ir_value *step, ir_value *count) {
    return ADD(MUL(cast_build(b, lower_count(b, count), TUFA_F32), step), start);
}

static ir_value *float_range(ir_builder *b, const ir_op *op) {
    ir_value *count = F1(ceil, F1(abs, DIV(SUB(op->in[1], op->in[0]), op->in[2])));
    return steps_from(b, op->in[0], op->in[2], cast_build(b, count, TUFA_I32));
}

static ir_value *lin_space(ir_builder *b, const ir_op *op) {
    ir_value *count = lower_to_int32(b, op->in[2]), *gaps = F2(maximum, SUB(count, INT(1)), INT(1));
    ir_value *step = DIV(SUB(op->in[1], op->in[0]), cast_build(b, gaps, TUFA_F32));
    return SELECT(F2(equal, lower_count(b, count), gaps), op->in[1],
                  steps_from(b, op->in[0], step, count));
}

static ir_value *count_along(ir_builder *b, ir_value *truths, tufa_dtype dtype) {
    return cast_build(b, F2(sum, cast_build(b, truths, TUFA_I32), INT(-1)), dtype);
}

FORMULA(search_sorted,
        count_along(b,
                    lower_binary(b, op->def == &op_lower_bound ? &op_less : &op_less_equal,
                                 F2(expand_dims, x, INT(1)), F2(expand_dims, y, INT(2))),
                    op->out->type.dtype))

/* LiteRT's kernel crashes when asked for none of a row, so it is asked for one. */
static bool top_k_or_none(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *x = op->in[0];
    int64_t known = ir_type_element(&op->in[1]->type, 0);
    if (known > 0 || dim_same(known, shape_last(&x->type.shape))) return false;
    int last = lower_rank(x) - 1;
    ir_value *k = lower_to_int32(b, op->in[1]);
    ir_value *in[] = {x, F2(maximum, k, F2(minimum, lower_dim(b, x, last), INT(1)))};
    ir_type types[] = {{.dtype = x->type.dtype, .shape = x->type.shape},
                       {.dtype = TUFA_I32, .shape = x->type.shape}};
    types[0].shape.dims[last] = types[1].shape.dims[last] = DIM_UNKNOWN;
    builtin_attrs attrs = builtin_of(TFLITE_TOPK_V2);
    ir_op *top = builtin_build(b, &attrs, in, 2, types, 2);
    for (int i = 0; i < 2; i++)
        results[i] =
            cast_build(b, lower_part(b, ir_result(top, i), last, INT(0), k), op->out[i].type.dtype);
    return true;
}

static ir_value *in_top_k(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *targets = lower_to_int32(b, op->in[1]);
    ir_value *safe = F2(maximum, F2(minimum, targets, SUB(lower_dim(b, x, 1), INT(1))), INT(0));
    ir_value *own =
        IR_BUILD(b, &op_gather, &(gather_attrs){1}, x, F2(expand_dims, safe, INT(1)), INT(1));
    ir_value *better = count_along(b, F2(greater, x, own), op->in[2]->type.dtype);
    ir_value *is_sound =
        F2(logical_and, F2(equal, safe, targets), F2(all, F1(is_finite, x), INT(1)));
    return F2(logical_and, F2(less, better, op->in[2]), is_sound);
}

static ir_value *nth_element(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *n = op->in[1];
    ir_value *count = ATTR_OF(op, bool, "reverse") ? ADD(n, INT(1)) : SUB(lower_dim(b, x, -1), n);
    return F2(min, F2(top_k, x, count), INT(-1));
}

#define REDUCE(name, dtypes, CODE)                               \
    {&op_##name, dtypes, .rewrite = reduce_nothing}, {           \
        &op_##name, dtypes, .code = TFLITE_##CODE, .as_int32 = 2 \
    }
#define PLACE(name, CODE)                                                              \
    {&op_##name, DTYPE(F32) | DTYPE(I32) | BYTES | DTYPE(BOOL), .code = TFLITE_##CODE, \
     .as_int32 = 2, .gives = DTYPES_INDEX},                                            \
    {                                                                                  \
        &op_##name, DTYPE(I64), .rewrite = place_of_extreme                            \
    }

static const lower_rule rules[] = {
    REDUCE(mean, ARITHMETIC, MEAN),
    REDUCE(sum, ARITHMETIC, SUM),
    REDUCE(prod, ARITHMETIC, REDUCE_PROD),
    REDUCE(max, ARITHMETIC | BYTES | DTYPE(I16), REDUCE_MAX),
    REDUCE(min, ARITHMETIC | BYTES | DTYPE(I16), REDUCE_MIN),
    REDUCE(any, 0, REDUCE_ANY),
    REDUCE(all, 0, REDUCE_ALL),
    PLACE(arg_max, ARG_MAX),
    PLACE(arg_min, ARG_MIN),
    {&op_euclidean_norm, DTYPE(F32), .rewrite = euclidean_norm},
    {&op_cumsum, ARITHMETIC, .code = TFLITE_CUMSUM, .as_int32 = 2},
    RANKED(cumprod, ARITHMETIC, cumprod),
    {&op_top_k, ARITHMETIC | BYTES | DTYPE(I16), .needs_ranks = true, .rewrite_all = top_k_or_none},
    {&op_top_k, ARITHMETIC | BYTES | DTYPE(I16), .code = TFLITE_TOPK_V2, .as_int32 = 2,
     .gives = DTYPE(I32)},
    {&op_in_top_k, .rewrite = in_top_k},
    {&op_nth_element, ARITHMETIC, .rewrite = nth_element},
    {&op_lower_bound, ARITHMETIC, .rewrite = search_sorted},
    {&op_upper_bound, ARITHMETIC, .rewrite = search_sorted},
    {&op_range, ARITHMETIC, .when = counts_whole_numbers, .code = TFLITE_RANGE},
    {&op_range, DTYPE(F32), .rewrite = float_range},
    {&op_lin_space, DTYPE(F32), .rewrite = lin_space},
};

LOWER_FAMILY(reduce, rules);
