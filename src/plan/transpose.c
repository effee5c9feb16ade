/* Transpose, as a view. */
#include "plan/lower.h"

bool takes_transpose(const ir_op *op) { return op->in[1]->type.value; }

tufa_status *lower_transpose(planner *p, const ir_op *op, plan_chain chain) {
    (void)chain;
    const int rank = op->out->type.shape.rank;
    int64_t strides[LIMIT_RANK], permuted[LIMIT_RANK];
    plan_ref in;
    TRY(plan_read_view(p, op->in[0], &in, strides));
    for (int i = 0; i < rank; i++)
        permuted[i] = strides[(tensor_int(op->in[1]->type.value, i) + rank) % rank];
    return plan_alias(p, op->out, in, 0, permuted);
}
