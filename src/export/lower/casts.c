/* Casts. */
#include "export/lower/algebra.h"

#define CASTABLE ((DTYPES_REAL & ~DTYPE(U64)) | DTYPE(BOOL) | DTYPE(C64))

static tufa_dtype source_of(const ir_op *op) { return op->in[0]->type.dtype; }
static tufa_dtype target_of(const ir_op *op) { return op->out->type.dtype; }

/* Lowering leaves such pairs between the ops that it widens or narrows. */
static ir_value *skip_exact_cast(ir_builder *b, const ir_op *op) {
    if (source_of(op) == target_of(op)) return op->in[0];
    const ir_op *inner = lower_made_by(op->in[0], TFLITE_CAST);
    if (!inner || ((const cast_attrs *)op->attrs)->Truncate) return NULL;
    bool is_exact = cast_widens(source_of(inner), target_of(inner)) ||
                    (target_of(inner) == TUFA_F64 && dtype_size(source_of(inner)) <= 4 &&
                     (target_of(op) == TUFA_F32 || target_of(op) == source_of(inner)));
    return is_exact ? cast_build(b, inner->in[0], target_of(op)) : NULL;
}

static bool is_built_in(const ir_op *op) {
    bool narrows_floats = dtype_in(source_of(op), DTYPES_INEXACT) &&
                          dtype_in(target_of(op), DTYPES_INEXACT) &&
                          dtype_size(target_of(op)) < dtype_size(source_of(op));
    return dtype_in(target_of(op), CASTABLE) &&
           !(narrows_floats && ((const cast_attrs *)op->attrs)->Truncate);
}

/* Among integers, uint64 has the bits that int64 would. */
static ir_value *by_way_of_int64(ir_builder *b, const ir_op *op) {
    bool from_unsigned = source_of(op) == TUFA_U64;
    if (!dtype_in(from_unsigned ? target_of(op) : source_of(op), DTYPES_INTEGER | DTYPE(BOOL)) ||
        (!from_unsigned && target_of(op) != TUFA_U64))
        return NULL;
    if (from_unsigned) return cast_build(b, lower_bitcast(b, op->in[0], TUFA_I64), target_of(op));
    return lower_bitcast(b, cast_build(b, op->in[0], TUFA_I64), TUFA_U64);
}

static ir_value *undo_bitcast(ir_builder *b, const ir_op *op) {
    (void)b;
    const ir_op *inner = lower_made_by(op->in[0], TFLITE_BITCAST);
    if (source_of(op) == target_of(op)) return op->in[0];
    return inner && source_of(inner) == target_of(op) ? inner->in[0] : NULL;
}

static bool gives_number(const ir_op *op) { return dtype_in(target_of(op), DTYPES_NUMBER); }

static const lower_rule rules[] = {
    {&op_cast, .rewrite = skip_exact_cast},
    {&op_cast, CASTABLE, .when = is_built_in, .code = TFLITE_CAST},
    {&op_cast, .rewrite = by_way_of_int64},
    {&op_bitcast, .rewrite = undo_bitcast},
    {&op_bitcast, DTYPES_NUMBER, .when = gives_number, .code = TFLITE_BITCAST},
};

LOWER_FAMILY(casts, rules);
