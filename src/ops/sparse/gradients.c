/* Gradients of sparse ops whose result has some of an operand's entries, in the same order. */
#include "ops/ops.h"
#include "ops/sparse/sparse.h"

/* Operand 0 has a gradient for each of the indices in the last operand. */
enum { GRADIENT, FIRST_INDICES, START, RESULT_INDICES };

static tufa_status *add_grad_shape(const op_types *t) {
    int64_t rank = t->in[RESULT_INDICES].shape.dims[1];
    for (int i = 0; i < t->out_count; i++) {
        t->out[i].shape = SHAPE(t->in[FIRST_INDICES + i].shape.dims[0]);
        TRY(op_expect_shape(t, FIRST_INDICES + i, &SHAPE(DIM_UNKNOWN, rank)));
    }
    return op_expect_shape(t, GRADIENT, &SHAPE(t->in[RESULT_INDICES].shape.dims[0]));
}

static tufa_status *slice_grad_shape(const op_types *t) {
    TRY(op_expect_shape(t, START, &SHAPE(t->in[RESULT_INDICES].shape.dims[1])));
    return add_grad_shape(t);
}

/* `kept` holds the indices that have a gradient. Each other entry gets zero. */
static void spread_gradient(const op_call *call, int side, const int64_t *kept, bool only_these) {
    const tensor *gradient = &call->in[GRADIENT], *out = &call->out[side];
    const int64_t *index = call->in[FIRST_INDICES + side].data;
    int rank = (int)call->in[RESULT_INDICES].shape.dims[1];
    tensor_zero(out);
    for (int64_t i = 0, k = 0; i < out->count && k < gradient->count;) {
        int order = sparse_compare(index + i * rank, kept + k * rank, rank);
        if (order == 0)
            memcpy(tensor_at(out, i++), tensor_at(gradient, k++), dtype_size(out->dtype));
        else if (order < 0 || only_these) i++;
        else k++;
    }
}

static tufa_status *add_grad_eval(op_call *call) {
    for (int side = 0; side < 2; side++)
        spread_gradient(call, side, call->in[RESULT_INDICES].data, false);
    return NULL;
}

static tufa_status *slice_grad_eval(op_call *call) {
    const tensor *start = &call->in[START];
    int64_t *kept;
    TRY(tensor_ints(&call->in[RESULT_INDICES], call->scratch, &kept));
    for (int64_t i = 0; i < call->in[RESULT_INDICES].count; i++)
        REQUIRE(!__builtin_add_overflow(kept[i], tensor_int(start, i % start->count), &kept[i]),
                "an index overflows");
    spread_gradient(call, 0, kept, true);
    return NULL;
}

#define VALUES(name) SPARSE_VALUES(name, DTYPES_NUMBER)

const op_def op_sparse_add_grad = {
    .name = "SparseAddGrad",
    .inputs = OP_ARGS(VALUES("backprop_val_grad"), SPARSE_INDICES("a_indices"),
                      SPARSE_INDICES("b_indices"), SPARSE_INDICES("sum_indices")),
    .outputs = OP_ARGS(VALUES("a_val_grad"), VALUES("b_val_grad")),
    .traits = OP_SYMBOLIC,
    .shape = add_grad_shape,
    .eval = add_grad_eval,
};

const op_def op_sparse_slice_grad = {
    .name = "SparseSliceGrad",
    .inputs = OP_ARGS(VALUES("backprop_val_grad"), SPARSE_INDICES("input_indices"),
                      SPARSE_SHAPE("input_start"), SPARSE_INDICES("output_indices")),
    .outputs = OP_ARGS(VALUES("val_grad")),
    .traits = OP_SYMBOLIC,
    .shape = slice_grad_shape,
    .eval = slice_grad_eval,
};
