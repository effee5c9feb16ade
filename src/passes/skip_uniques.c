/* A sparse embedding lookup gathers each distinct id's row, and then picks among those rows. That
 * spares a parameter server's network. Here, finding the distinct ids costs more than the rest. */
#include "passes/passes.h"
#include "passes/support/match.h"

/* With y, i = unique(ids), row i[k] of gather(table, y) is row ids[k] of the table. */
static ir_value *pick_from_table(ir_builder *b, const ir_op *op) {
    const ir_op *rows = ir_defined_by(op->in[0], &op_gather),
                *unique = ir_defined_by(op->in[1], &op_unique);
    if (!rows || !unique || rows->in[1] != &unique->out[0] || op->in[1] != &unique->out[1] ||
        !match_lookup(rows) || !dtype_in(unique->in[0]->type.dtype, DTYPES_INDEX))
        return NULL;
    ir_value *const in[] = {rows->in[0], unique->in[0], op->in[2], op->in[op->in_count - 1]};
    return ir_result(ir_build(b, op->def, op->attrs, in, op->in_count), 0);
}

static ir_value *gather_from_table(ir_builder *b, const ir_op *op) {
    return match_lookup(op) ? pick_from_table(b, op) : NULL;
}

static const pass_rule rules[] = {
    {&op_gather, gather_from_table},
    {&op_sparse_segment_sum, pick_from_table},
    {&op_sparse_segment_mean, pick_from_table},
    {&op_sparse_segment_sqrt_n, pick_from_table},
    {&op_sparse_segment_sum_with_num_segments, pick_from_table},
    {&op_sparse_segment_mean_with_num_segments, pick_from_table},
    {&op_sparse_segment_sqrt_n_with_num_segments, pick_from_table},
};
const pass_def pass_skip_uniques = PASS_OF_RULES("skip-uniques", rules);
