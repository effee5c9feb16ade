/* Ops that take or give sparse tensors: those of embedding bags and of CTC decoding. */
#include "export/lower/algebra.h"
#include "ops/math/scan.h"

#define ROWS(x, places) OP(b, gather, x, places, INT(0))
#define WIDE(x) cast_build(b, x, TUFA_I64)

static ir_value *strides_of(ir_builder *b, ir_value *shape) {
    return IR_BUILD(b, &op_cumprod, &((scan_attrs){.exclusive = true, .reverse = true}), shape,
                    INT(0));
}

static bool sparse_reshape(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *from = op->in[1], *to = op->in[2], *one = ir_scalar(b, TUFA_I64, 1);
    ir_value *given = F2(prod, F2(maximum, to, one), INT(0));
    to = SELECT(F2(less, to, ir_scalar(b, TUFA_I64, 0)),
                F2(floor_div, F2(prod, from, INT(0)), given), to);
    ir_value *places = F2(sum, MUL(op->in[0], strides_of(b, from)), INT(1));
    results[1] = to, to = F2(maximum, to, one);
    results[0] =
        F2(floor_mod, F2(floor_div, F2(expand_dims, places, INT(1)), strides_of(b, to)), to);
    return true;
}

static ir_value *column_of(ir_builder *b, ir_value *indices, int column) {
    return lower_to_int32(b, OP(b, gather, indices, INT(column), INT(1)));
}

/* The new entries go last, and then all are put in order of row, which keeps ties in theirs. */
static bool fill_empty_rows(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *rows = column_of(b, op->in[0], 0);
    ir_value *counts = OP(b, unsorted_segment_sum, F1(ones_like, rows), rows,
                          lower_to_int32(b, lower_element(b, op->in[2], 0)));
    results[2] = F2(equal, counts, INT(0));
    ir_value *empty = F1(where, results[2]);
    ir_value *is_first = WIDE(F2(equal, lower_count(b, lower_dim(b, op->in[0], 1)), INT(0)));
    ir_value *indices = LOWER_JOIN(b, op->in[0], MUL(empty, is_first));
    ir_value *values = LOWER_JOIN(b, op->in[1], F2(fill, lower_dims(b, empty, 0, 1), op->in[3]));
    ir_value *keys[] = {F1(neg, column_of(b, indices, 0)), lower_dim(b, indices, 0)};
    ir_value *order = ir_result(ir_build(b, &op_top_k, NULL, keys, 2), 1);
    results[0] = ROWS(indices, order), results[1] = ROWS(values, order);
    results[3] = WIDE(lower_part(b, F1(invert_permutation, order), 0, INT(0), F1(size, rows)));
    return true;
}

static ir_value *times_dense(ir_builder *b, const ir_op *op) {
    int row = ATTR_OF(op, bool, "adjoint_a");
    ir_value *dense = lower_swap_axes(b, op->in[3], 2, 0, ATTR_OF(op, bool, "adjoint_b"));
    ir_value *terms =
        MUL(ROWS(dense, column_of(b, op->in[0], !row)), F2(expand_dims, op->in[1], INT(1)));
    return OP(b, unsorted_segment_sum, terms, column_of(b, op->in[0], row),
              lower_to_int32(b, lower_element(b, op->in[2], row)));
}

static bool greedy_decoder(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *logits = lower_swap_axes(b, op->in[0], 3, 0, 1), *steps = lower_dim(b, logits, 1);
    ir_value *best = lower_to_int32(b, F2(arg_max, logits, INT(2)));
    ir_value *is_live = F2(less, lower_count(b, steps), F2(expand_dims, op->in[1], INT(1)));
    ir_value *blank =
        F2(floor_mod, INT(ATTR_OF(op, int64_t, "blank_index")), lower_dim(b, logits, 2));
    ir_value *is_kept = F2(logical_and, is_live, F2(not_equal, best, blank));
    if (ATTR_OF(op, bool, "merge_repeated")) {
        ir_value *shifted = lower_pad_axis(b, ADD(best, INT(1)), 1, INT(1), INT(0));
        ir_value *previous = SUB(lower_part(b, shifted, 1, INT(0), steps), INT(1));
        is_kept = F2(logical_and, is_kept, F2(not_equal, best, previous));
    }
    ir_value *lengths = F2(cumsum, lower_to_int32(b, is_kept), INT(1));
    ir_value *places = lower_to_int32(b, lower_flat(b, F1(where, lower_flat(b, is_kept))));
    ir_value *parts[] = {F2(floor_div, places, steps),
                         SUB(ROWS(lower_flat(b, lengths), places), INT(1))};
    results[0] = WIDE(lower_swap_axes(b, lower_pack(b, parts, 2), 2, 0, 1));
    results[1] = WIDE(ROWS(lower_flat(b, best), places));
    results[2] = WIDE(OP(b, pack, lower_dim(b, logits, 0), F2(max, lengths, LOWER_INTS(b, 0, 1))));
    ir_value *taken = SELECT(is_live, F2(max, logits, INT(2)), NUM(0));
    results[3] = F2(expand_dims, F1(neg, F2(sum, taken, INT(1))), INT(1));
    return true;
}

static const lower_rule rules[] = {
    {&op_sparse_reshape, .needs_ranks = true, .rewrite_all = sparse_reshape},
    {&op_sparse_fill_empty_rows, MOVABLE, .needs_ranks = true, .rewrite_all = fill_empty_rows},
    RANKED(sparse_tensor_dense_mat_mul, DTYPE(F32), times_dense),
    {&op_ctc_greedy_decoder, DTYPE(F32), .needs_ranks = true, .rewrite_all = greedy_decoder},
};

LOWER_FAMILY(sparse_tensors, rules);
