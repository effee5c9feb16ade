/* Keras lets an index count from the end with `where(i < 0, i + n, i)` before every lookup. That is
 * three passes over the indices, on kernels written for any dtype and any broadcast. */
#include "passes/passes.h"
#include "passes/support/match.h"

static ir_value *wrap_indices(ir_builder *b, const ir_op *op) {
    const ir_op *test = ir_defined_by(op->in[0], &op_less),
                *sum = ir_defined_by(op->in[1], &op_add);
    ir_value *indices = op->in[2];
    if (!test || !sum || test->in[0] != indices || sum->in[0] != indices ||
        !dtype_in(indices->type.dtype, DTYPES_INDEX) || !match_splat(test->in[1], 0) ||
        test->in[1]->type.shape.rank != 0 || sum->in[1]->type.shape.rank != 0)
        return NULL;
    return IR_BUILD(b, &op_wrap_indices, NULL, indices, sum->in[1]);
}

static const pass_rule rules[] = {{&op_select_v2, wrap_indices}};
const pass_def pass_wrap_indices = PASS_OF_RULES("wrap-indices", rules);
