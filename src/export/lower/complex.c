/* Complex numbers. LiteRT can only take them apart, so ops work on the parts. Each result is put
 * together again, and that step dies if the next op takes it apart in turn. */
#include "export/lower/algebra.h"
#include "ops/linalg/mat_mul.h"

static tufa_dtype part_dtype(const ir_value *z) {
    return z->type.dtype == TUFA_C64 ? TUFA_F32 : TUFA_F64;
}

static ir_value *join(ir_builder *b, const ir_op *op) {
    ir_value *parts[] = {op->in[0], op->in[1]};
    lower_broadcast(b, parts, 2);
    return lower_bitcast(b, IR_BUILD(b, &op_pack, &(pack_attrs){-1}, parts[0], parts[1]),
                         op->out->type.dtype);
}

/* The real number that this was cast from, or NULL. */
static ir_value *as_real(ir_value *z) {
    const ir_op *cast = lower_made_by(z, TFLITE_CAST);
    return cast && cast->in[0]->type.dtype == part_dtype(z) ? cast->in[0] : NULL;
}

static ir_value *known_part(ir_builder *b, const ir_op *op) {
    const ir_op *joined = lower_made_by(op->in[0], TFLITE_BITCAST);
    const ir_op *pair = joined ? lower_made_by(joined->in[0], TFLITE_PACK) : NULL;
    ir_value *real = as_real(op->in[0]);
    if (real) return op->def == &op_real ? real : F1(zeros_like, real);
    int64_t axis = pair ? builtin_attrs_of(pair)->options.axis : 0;
    if (!pair || (axis != -1 && axis != lower_rank(pair->in[0])) ||
        pair->out->type.dtype != part_dtype(op->in[0]))
        return NULL;
    return pair->in[op->def == &op_imag];
}

/* For an op that is linear in its complex operands, or only moves their elements. */
static bool part_by_part(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_op *halves[2];
    for (int half = 0; half < 2; half++) {
        ir_value **in = lower_operands(b, op);
        for (int i = 0; in && i < op->in_count; i++)
            if (dtype_in(in[i]->type.dtype, DTYPES_COMPLEX)) in[i] = half ? IM(in[i]) : RE(in[i]);
        halves[half] = ir_build(b, op->def, op->attrs, in, op->in_count);
    }
    for (int i = 0; i < op->out_count; i++)
        results[i] = COMPLEX(ir_result(halves[0], i), ir_result(halves[1], i));
    return true;
}

static bool is_linear(const ir_op *op) {
    static const op_def *const linear[] = {
        &op_add,
        &op_sub,
        &op_neg,
        &op_add_n,
        &op_bias_add,
        &op_sum,
        &op_mean,
        &op_cumsum,
        &op_select,
        &op_select_v2,
        &op_fill,
        &op_zeros_like,
        &op_one_hot,
        &op_scatter_nd,
        &op_tensor_scatter_update,
        &op_tensor_scatter_add,
        &op_tensor_scatter_sub,
        &op_segment_sum,
        &op_unsorted_segment_sum,
    };
    for (size_t i = 0; i < COUNT_OF(linear); i++)
        if (op->def == linear[i]) return true;
    return op->def->traits & OP_MOVES && !(op->def->traits & OP_VIEW) &&
           op->def != &op_conjugate_transpose && lower_rule_for(op->def, TUFA_F32);
}

/* Of Mul, or of a matrix product, where an adjoint conjugates. */
static ir_value *product(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *y = op->in[1];
    if (op->def == &op_batch_mat_mul && mat_mul_transposes(op, 0)) x = F1(conj, x);
    if (op->def == &op_batch_mat_mul && mat_mul_transposes(op, 1)) y = F1(conj, y);
    if (b->error) return NULL;
#define TIMES(x, y) IR_BUILD(b, op->def, op->attrs, x, y)
    if (as_real(x)) return COMPLEX(TIMES(as_real(x), RE(y)), TIMES(as_real(x), IM(y)));
    if (as_real(y)) return COMPLEX(TIMES(RE(x), as_real(y)), TIMES(IM(x), as_real(y)));
    return COMPLEX(SUB(TIMES(RE(x), RE(y)), TIMES(IM(x), IM(y))),
                   ADD(TIMES(RE(x), IM(y)), TIMES(IM(x), RE(y))));
#undef TIMES
}

static ir_value *over_real(ir_builder *b, ir_value *z, ir_value *divisor) {
    return COMPLEX(DIV(RE(z), divisor), DIV(IM(z), divisor));
}

#define SIZE(z) lower_complex_part(b, &op_complex_abs, z)
#define ANGLE(z) F2(atan2, IM(z), RE(z))

/* Dividing twice by the size cannot overflow as its square would. */
static ir_value *quotient(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0], *y = op->in[1];
    if (as_real(y)) return over_real(b, x, as_real(y));
    ir_value *size = SIZE(y);
    return over_real(b, MUL(x, F1(conj, over_real(b, y, size))), size);
}

static ir_value *from_polar(ir_builder *b, ir_value *size, ir_value *angle) {
    return COMPLEX(MUL(size, F1(cos, angle)), MUL(size, F1(sin, angle)));
}

static ir_value *cast(ir_builder *b, const ir_op *op) {
    ir_value *x = op->in[0];
    tufa_dtype dtype = op->out->type.dtype, part = part_dtype(op->out);
    if (!dtype_in(x->type.dtype, DTYPES_COMPLEX))
        return dtype == TUFA_C128 ? COMPLEX(cast_build(b, x, part), ir_scalar(b, part, 0)) : NULL;
    if (!dtype_in(dtype, DTYPES_COMPLEX)) return cast_build(b, RE(x), dtype);
    return COMPLEX(cast_build(b, RE(x), part), cast_build(b, IM(x), part));
}

FORMULA(angle, ANGLE(x))
FORMULA(conjugate, COMPLEX(RE(x), F1(neg, IM(x))))
FORMULA(conjugate_transpose,
        F2(transpose, dtype_in(x->type.dtype, DTYPES_COMPLEX) ? F1(conj, x) : x, y))
FORMULA(square, MUL(x, x))
FORMULA(reciprocal, DIV(NUM(1), x))
FORMULA(exponential, from_polar(b, F1(exp, RE(x)), IM(x)))
FORMULA(logarithm, COMPLEX(F1(log, SIZE(x)), ANGLE(x)))
FORMULA(root, from_polar(b, F1(sqrt, SIZE(x)), MUL(ANGLE(x), ir_scalar(b, part_dtype(x), 0.5))))
FORMULA(equal, F2(logical_and, F2(equal, RE(x), RE(y)), F2(equal, IM(x), IM(y))))
FORMULA(not_equal, F1(logical_not, F2(equal, x, y)))

static bool is_binary(const ir_op *op) { return op->in_count == 2; }

static const lower_rule rules[] = {
    {&op_make_complex, .rewrite = join},
    {&op_real, .rewrite = known_part},
    {&op_real, .code = TFLITE_REAL},
    {&op_imag, .rewrite = known_part},
    {&op_imag, .code = TFLITE_IMAG},
    {&op_complex_abs, .code = TFLITE_COMPLEX_ABS},
    {&op_angle, .rewrite = angle},
    {&op_conj, .rewrite = conjugate},
    {&op_conjugate_transpose, .rewrite = conjugate_transpose},
    {&op_cast, .rewrite = cast},
    {&op_mul, DTYPES_COMPLEX, .rewrite = product},
    {&op_mat_mul, DTYPES_COMPLEX, .rewrite = product},
    {&op_batch_mat_mul, DTYPES_COMPLEX, .rewrite = product},
    {&op_einsum, DTYPES_COMPLEX, .when = is_binary, .rewrite = product},
    {&op_real_div, DTYPES_COMPLEX, .rewrite = quotient},
    {&op_div, DTYPES_COMPLEX, .rewrite = quotient},
    {&op_square, DTYPES_COMPLEX, .rewrite = square},
    {&op_reciprocal, DTYPES_COMPLEX, .rewrite = reciprocal},
    {&op_exp, DTYPES_COMPLEX, .rewrite = exponential},
    {&op_log, DTYPES_COMPLEX, .rewrite = logarithm},
    {&op_sqrt, DTYPES_COMPLEX, .rewrite = root},
    {&op_equal, DTYPES_COMPLEX, .rewrite = equal},
    {&op_not_equal, DTYPES_COMPLEX, .rewrite = not_equal},
    {NULL, DTYPES_COMPLEX, .when = is_linear, .rewrite_all = part_by_part},
};

LOWER_FAMILY(complex, rules);
