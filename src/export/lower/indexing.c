/* Ops that work out positions, and gather by them. */
#include "export/lower/algebra.h"
#include "ops/math/scan.h"
#include "tensor/element.h"

static ir_value *roll(ir_builder *b, const ir_op *op) {
    const tensor *axes = op->in[2]->type.value;
    ir_value *x = op->in[0], *shifts = lower_flat(b, op->in[1]);
    for (int i = 0; axes && i < axes->count; i++) {
        int axis = (int)tensor_int(axes, i);
        ir_value *size = lower_dim(b, op->in[0], axis), *shift = lower_element(b, shifts, i);
        ir_value *period = cast_build(b, F2(maximum, size, INT(1)), op->in[1]->type.dtype);
        ir_value *cut = SUB(size, lower_to_int32(b, F2(floor_mod, shift, period)));
        x = OP(b, concat, lower_part(b, x, axis, cut, size), lower_part(b, x, axis, INT(0), cut),
               INT(axis));
    }
    return axes ? x : NULL;
}

/* The other forms of Unique, where they are over a vector. */
static bool unique(ir_builder *b, const ir_op *op, ir_value **results) {
    if (lower_rank(op->in[0]) != 1) return false;
    ir_op *plain = ir_build(b, &op_unique, NULL, op->in, 1);
    ir_value *values = ir_result(plain, 0), *ids = ir_result(plain, 1);
    results[0] = values, results[1] = cast_build(b, ids, op->out[1].type.dtype);
    if (op->out_count > 2)
        results[2] =
            cast_build(b, OP(b, unsorted_segment_sum, F1(ones_like, ids), ids, F1(size, values)),
                       op->out[2].type.dtype);
    return true;
}

static bool list_diff(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *is_new =
        F2(all, F2(not_equal, F2(expand_dims, op->in[0], INT(1)), op->in[1]), INT(1));
    ir_value *places = lower_flat(b, F1(where, is_new));
    results[0] = OP(b, gather, op->in[0], places, INT(0));
    results[1] = cast_build(b, places, op->out[1].type.dtype);
    return true;
}

static bool concat_offset(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *rank = lower_dim(b, op->in[1], 0), *offset = F1(zeros_like, op->in[1]);
    ir_value *is_axis = F2(equal, lower_count(b, rank), F2(floor_mod, op->in[0], rank));
    for (int i = 0; i < op->out_count; i++) {
        results[i] = offset;
        offset = SELECT(is_axis, ADD(offset, op->in[i + 1]), offset);
    }
    return true;
}

static ir_value *unravel_index(ir_builder *b, const ir_op *op) {
    ir_value *dims = op->in[1];
    ir_value *strides =
        IR_BUILD(b, &op_cumprod, &((scan_attrs){.exclusive = true, .reverse = true}), dims, INT(0));
    if (lower_rank(op->in[0]))
        strides = F2(expand_dims, strides, INT(1)), dims = F2(expand_dims, dims, INT(1));
    return F2(floor_mod, F2(floor_div, op->in[0], strides), dims);
}

static ir_value *turned(ir_builder *b, ir_value *x, int by) {
    return OP(b, gather, x, LOWER_INTS(b, by, (by + 1) % 3, (by + 2) % 3), INT(-1));
}

FORMULA(cross, SUB(MUL(turned(b, x, 1), turned(b, y, 2)), MUL(turned(b, x, 2), turned(b, y, 1))))

#define UNIQUE_DTYPES (DTYPE(F32) | DTYPES_SIGNED | DTYPE(U8))

static const lower_rule rules[] = {
    {&op_roll, DTYPES_PLAIN, .rewrite = roll},
    {&op_unique, UNIQUE_DTYPES, .code = TFLITE_UNIQUE},
    {&op_unique_v2, UNIQUE_DTYPES, .rewrite_all = unique},
    {&op_unique_with_counts, UNIQUE_DTYPES, .rewrite_all = unique},
    {&op_list_diff, .rewrite_all = list_diff},
    {&op_concat_offset, .rewrite_all = concat_offset},
    RANKED(unravel_index, 0, unravel_index),
    {&op_cross, DTYPE(F32) | DTYPES_INDEX, .rewrite = cross},
};

LOWER_FAMILY(indexing, rules);
