/* The Levenshtein distance between the sequences along the last axis of two sparse tensors. */
#include "ops/array/compare.h"
#include "ops/ops.h"
#include "ops/sparse/sparse.h"

typedef struct {
    bool normalize;
} edit_distance_attrs;

enum { HYPOTHESIS, TRUTH };

static tufa_status *edit_distance_shape(const op_types *t) {
    TRY(sparse_expect(t, 0));
    TRY(sparse_expect(t, 3));
    return op_expect_shape(t, 5, &t->in[2].shape);
}

/* costs[j] is the distance from the hypothesis so far to the first j elements of the truth. */
static tufa_status *levenshtein(const sparse_groups *g, int64_t *costs) {
    const tensor *hypothesis = &g->sides[HYPOTHESIS].values, *truth = &g->sides[TRUTH].values;
    int64_t length = sparse_group_size(g, TRUTH);
    for (int64_t j = 0; j <= length; j++) costs[j] = j;
    for (int64_t i = g->begin[HYPOTHESIS]; i < g->end[HYPOTHESIS]; i++) {
        int64_t diagonal = costs[0]++;
        for (int64_t j = 0; j < length; j++) {
            int64_t replace = diagonal + !element_equal(hypothesis, i, truth, g->begin[TRUTH] + j);
            diagonal = costs[j + 1];
            costs[j + 1] = int_min(replace, 1 + int_min(costs[j], diagonal));
        }
        TRY(caps_check_time());
    }
    return NULL;
}

static tufa_status *edit_distance_eval(op_call *call) {
    sparse_groups g = {.depth = (int)call->in[2].count - 1};
    tensor_shape shape = {.rank = g.depth};
    for (int side = 0; side < 2; side++) {
        TRY(sparse_at(&call->in[3 * side], &g.sides[side]));
        for (int axis = 0; axis < g.depth; axis++)
            shape.dims[axis] = int_max(shape.dims[axis], g.sides[side].dims[axis]);
        TRY(sparse_check_bounds(&g.sides[side]));
    }
    REQUIRE(g.depth >= 1, "the sparse tensors must have rank 2 or more");
    int64_t *costs;
    TRY_NEW(costs, call->scratch, g.sides[TRUTH].count + 1);
    TRY(op_allocate(call, 0, &shape));
    tensor_zero(&call->out[0]);
    bool normalize = ((const edit_distance_attrs *)call->attrs)->normalize;
    while (sparse_next_group(&g)) {
        int64_t length = sparse_group_size(&g, TRUTH);
        TRY(levenshtein(&g, costs));
        tensor_set_real(&call->out[0], sparse_position(g.key, &shape),
                        (double)costs[length] / (normalize ? (double)length : 1));
    }
    return NULL;
}

const op_def op_edit_distance = {
    .name = "EditDistance",
    .inputs = OP_ARGS(SPARSE_ARGS("hypothesis_", DTYPES_COMPARABLE), SPARSE_ARGS("truth_", 0)),
    .outputs = OP_ARGS(ARG("output", DTYPE(F32))),
    .attrs = OP_ATTRS(edit_distance_attrs, OP_ATTR(edit_distance_attrs, normalize, true)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = edit_distance_shape,
    .eval = edit_distance_eval,
};
