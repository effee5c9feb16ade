/* The last resort for an op whose rules do not take its dtype: another dtype stands in. */
#include "export/lower/dtypes.h"

#include "export/lower/algebra.h"

#define SMALL_INTEGERS (DTYPE(I8) | DTYPE(U8) | DTYPE(I16) | DTYPE(U16))

/* Each holds every value of the dtype, but for float64's. Integers wrap as they are cast back. */
static const tufa_dtype stand_ins[DTYPE_COUNT][3] = {
    [TUFA_BOOL] = {TUFA_I8, TUFA_I32}, [TUFA_I8] = {TUFA_I32, TUFA_I64},
    [TUFA_U8] = {TUFA_I32, TUFA_I64},  [TUFA_I16] = {TUFA_I32, TUFA_I64},
    [TUFA_U16] = {TUFA_I32, TUFA_I64}, [TUFA_U32] = {TUFA_I64},
    [TUFA_F16] = {TUFA_F32},           [TUFA_BF16] = {TUFA_F32},
    [TUFA_F64] = {TUFA_F32},
};

static bool is_data(const ir_op *op, int index) { return ir_operand_arg(op, index)->flags & ARG_T; }

static bool is_plain(const ir_op *op) {
    return op->in_count && !op->region_count && !(op->def->traits & OP_EFFECTS) &&
           op->def != &op_cast && op->def != &op_bitcast;
}

static bool has_data(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (is_data(op, i)) return true;
    return false;
}

static bool widen(ir_builder *b, const ir_op *op, ir_value **results) {
    bool gives_limits = op->def == &op_unsorted_segment_max || op->def == &op_unsorted_segment_min;
    if (gives_limits && lower_main_dtype(op) != TUFA_F64) return false;
    const tufa_dtype *wider = stand_ins[lower_main_dtype(op)];
    while (*wider && !lower_rule_for(op->def, *wider)) wider++;
    ir_value **in = *wider ? lower_operands(b, op) : NULL;
    if (!in) return false;
    for (int i = 0; i < op->in_count; i++)
        if (has_data(op) ? is_data(op, i) : !i) in[i] = cast_build(b, in[i], *wider);
    return lower_again(b, op, in, results);
}

/* These kernels take no small integers but quantized ones. Floats hold those exactly. */
static bool as_floats(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value **in = lower_operands(b, op);
    if (!in) return false;
    in[0] = cast_build(b, in[0], TUFA_F32);
    return lower_again(b, op, in, results);
}

static bool ignores_sign(const ir_op *op) {
    static const op_def *const modular[] = {&op_add,        &op_sub,      &op_mul,       &op_add_n,
                                            &op_sum,        &op_prod,     &op_cumsum,    &op_equal,
                                            &op_not_equal,  &op_select,   &op_select_v2, &op_fill,
                                            &op_zeros_like, &op_ones_like};
    for (size_t i = 0; i < COUNT_OF(modular); i++)
        if (op->def == modular[i]) return true;
    return op->def->traits & OP_MOVES;
}

static bool as_signed(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value **in = lower_rule_for(op->def, TUFA_I64) ? lower_operands(b, op) : NULL;
    if (!in) return false;
    for (int i = 0; i < op->in_count; i++)
        if (is_data(op, i)) in[i] = cast_build(b, in[i], TUFA_I64);
    return lower_again(b, op, in, results);
}

/* LiteRT can do little with strings but gather them from a vector. So their positions are moved. */
static bool move_positions(ir_builder *b, const ir_op *op, ir_value **results) {
    int data = -1;
    if (!(op->def->traits & OP_MOVES) || op->def == &op_pad || !lower_rule_for(op->def, TUFA_I32))
        return false;
    for (int i = 0; i < op->in_count; i++) {
        if (is_data(op, i) && data >= 0) return false;
        if (is_data(op, i)) data = i;
    }
    if (data < 0 || (op->def == &op_gather && lower_rank(op->in[0]) == 1)) return false;
    ir_value **in = lower_operands(b, op), *x = op->in[data];
    if (!in) return false;
    in[data] = F2(reshape, lower_count(b, F1(size, x)), F1(shape, x));
    ir_op *moved = ir_build(b, op->def, op->attrs, in, op->in_count);
    for (int i = 0; i < op->out_count; i++)
        results[i] = OP(b, gather, lower_flat(b, x), ir_result(moved, i), INT(0));
    return true;
}

static const lower_rule rules[] = {
    {&op_max_pool, SMALL_INTEGERS, .rewrite_all = as_floats},
    {NULL, DTYPES_REAL | DTYPE(BOOL), .when = is_plain, .rewrite_all = widen},
    {NULL, DTYPE(U64), .when = ignores_sign, .rewrite_all = as_signed},
    {NULL, DTYPE(STRING), .rewrite_all = move_positions},
};

LOWER_FAMILY(dtypes, rules);

const ir_op *lower_find_narrowed(const ir_block *block) {
    IR_EACH_OP(op, block) {
        for (int r = 0; r < op->region_count; r++) {
            const ir_op *within = lower_find_narrowed(op->regions[r]);
            if (within) return within;
        }
        tufa_dtype dtype = lower_main_dtype(op);
        if (dtype_in(dtype, DTYPE(F64) | DTYPE(C128)) && is_plain(op) && op->def != &op_return &&
            !(op->def->traits & (OP_VIEW | OP_SHAPE_ONLY)) && lower_rule_for(op->def, TUFA_F32))
            return op;
    }
    return NULL;
}
