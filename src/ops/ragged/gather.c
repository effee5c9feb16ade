/* Picking out the outermost rows of a ragged tensor. */
#include "ops/array/indices.h"
#include "ops/grad.h"
#include "ops/ragged/ragged.h"

typedef struct {
    int64_t PARAMS_RAGGED_RANK, OUTPUT_RAGGED_RANK;
} ragged_gather_attrs;

static tufa_status *gather_shape(const op_types *t) {
    int depth = t->in_count - 2, indices_rank = t->in[depth + 1].shape.rank;
    REQUIRE(depth > 0 && t->out_count == depth + indices_rank,
            "OUTPUT_RAGGED_RANK does not suit %d ragged axes and indices of rank %d", depth,
            indices_rank);
    tensor_shape *values = &t->out[t->out_count - 1].shape;
    *values = t->in[depth].shape;
    values->dims[0] = DIM_UNKNOWN;
    return NULL;
}

static tufa_status *gather_eval(op_call *call) {
    const tensor *indices = &call->in[call->in_count - 1];
    ragged_tensor params;
    row_list list;
    ragged_range *ranges;
    TRY(ragged_of(call->in, call->in_count - 2, call->scratch, &params));
    TRY(rows_by_index(indices, &SHAPE(params.rows[0]), 0, call->scratch, &list));
    if (indices->shape.rank == 0)
        return ragged_take_row(call->env->budget, &params, list.rows[0], call->out);
    TRY_NEW(ranges, call->scratch, list.count);
    for (int64_t i = 0; i < list.count; i++)
        ranges[i] = (ragged_range){&params, list.rows[i], list.rows[i] + 1};
    TRY(ragged_output_uniform(call, &indices->shape));
    return ragged_join(call->env->budget, &params, ranges, list.count,
                       &call->out[indices->shape.rank - 1]);
}

const op_def op_ragged_gather = {
    .name = "RaggedGather",
    .inputs =
        OP_ARGS(RAGGED_SPLITS("params_nested_splits", ragged_gather_attrs, PARAMS_RAGGED_RANK),
                ARG("params_dense_values", DTYPES_RAGGED, ARG_T | ARG_MIN_RANK(1)),
                ARG("indices", DTYPES_INDEX)),
    .outputs =
        OP_ARGS(RAGGED_SPLITS("output_nested_splits", ragged_gather_attrs, OUTPUT_RAGGED_RANK),
                ARG("output_dense_values", 0, ARG_T)),
    .attrs = OP_ATTRS(ragged_gather_attrs, OP_ATTR(ragged_gather_attrs, PARAMS_RAGGED_RANK),
                      OP_ATTR(ragged_gather_attrs, OUTPUT_RAGGED_RANK)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = gather_shape,
    .eval = gather_eval,
    .grad = grad_by_moves,
};
