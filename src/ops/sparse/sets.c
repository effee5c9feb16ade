/* Ops that see the values along a tensor's last axis as a set. */
#include "base/sort.h"
#include "ops/array/combine.h"
#include "ops/array/compare.h"
#include "ops/ops.h"
#include "ops/sparse/sparse.h"

typedef struct {
    enum { SET_A_MINUS_B, SET_B_MINUS_A, SET_INTERSECTION, SET_UNION } set_operation;
    bool validate_indices;
} set_attrs;

static bool member_precedes(const void *context, int64_t a, int64_t b) {
    const sparse_tensor *s = context;
    int order = sparse_compare(sparse_index(s, a), sparse_index(s, b), s->rank - 1);
    return order ? order < 0 : element_less(&s->values, a, &s->values, b);
}

/* Reads the operand at *next, and leaves each set in order and without repeats. */
static tufa_status *take_sets(const op_call *call, bool is_sparse, int *next, sparse_tensor *s) {
    const tensor *operand = &call->in[*next];
    *next += is_sparse ? 3 : 1;
    TRY(is_sparse ? sparse_at(operand, s) : sparse_from_dense(call, operand, s));
    REQUIRE(s->rank >= 2, "a tensor of sets must have rank 2 or more");
    TRY(sparse_check_bounds(s));
    if (((const set_attrs *)call->attrs)->validate_indices) TRY(sparse_check_order(s));
    int64_t *order, count = 0;
    TRY(sort_order(s->count, member_precedes, s, call->scratch, &order));
    for (int64_t i = 0; i < s->count; i++)
        if (!count || member_precedes(s, order[count - 1], order[i])) order[count++] = order[i];
    return sparse_pick(call, order, count, s);
}

static tufa_status *set_size_shape(const op_types *t) { return sparse_expect(t, 0); }

static tufa_status *set_size_eval(op_call *call) {
    sparse_tensor s;
    tensor_shape shape;
    TRY(take_sets(call, true, &(int){0}, &s));
    TRY(shape_from_dims(s.dims, s.rank - 1, &shape));
    TRY(op_allocate(call, 0, &shape));
    tensor_zero(&call->out[0]);
    for (sparse_groups g = {.sides = {s}, .depth = shape.rank}; sparse_next_group(&g);)
        tensor_set_int(&call->out[0], sparse_position(g.key, &shape), sparse_group_size(&g, 0));
    return NULL;
}

#define DTYPES_MEMBER (DTYPES_INTEGER | DTYPE(STRING))
#define DENSE_SETS(name) ARG(name, DTYPES_MEMBER, ARG_T)
#define SPARSE_SETS(name) SPARSE_ARGS(name "_", DTYPES_MEMBER)

const op_def op_set_size = {
    .name = "SetSize",
    .inputs = OP_ARGS(SPARSE_SETS("set")),
    .outputs = OP_ARGS(ARG("size", DTYPE(I32))),
    .attrs = OP_ATTRS(set_attrs, OP_ATTR(set_attrs, validate_indices, true)),
    .traits = OP_DYNAMIC | OP_SYMBOLIC,
    .shape = set_size_shape,
    .eval = set_size_eval,
};

/* Each sparse operand is three tensors, and a dense one comes before a sparse one. */
static bool is_sparse_side(int in_count, int side) { return in_count >= (side ? 4 : 6); }

static tufa_status *set_operation_shape(const op_types *t) {
    if (is_sparse_side(t->in_count, 0)) TRY(sparse_expect(t, 0));
    if (is_sparse_side(t->in_count, 1)) TRY(sparse_expect(t, t->in_count - 3));
    sparse_set_result(
        t, 0, 1, is_sparse_side(t->in_count, 0) ? t->in[2].shape.dims[0] : t->in[0].shape.rank);
    return NULL;
}

/* Appends the present group's result to *result, whose indices are `indices`. */
static tufa_status *merge_sets(const set_attrs *attrs, const sparse_groups *g,
                               sparse_tensor *result, int64_t *indices) {
    static const struct {
        bool only_a, only_b, both;
    } keeps[] = {[SET_A_MINUS_B] = {true, false, false},
                 [SET_B_MINUS_A] = {false, true, false},
                 [SET_INTERSECTION] = {false, false, true},
                 [SET_UNION] = {true, true, true}};
    const tensor *a = &g->sides[0].values, *b = &g->sides[1].values;
    int operation = attrs->set_operation;
    for (int64_t i = g->begin[0], j = g->begin[1], size = 0; i < g->end[0] || j < g->end[1];) {
        bool in_a = j == g->end[1] || (i < g->end[0] && !element_less(b, j, a, i));
        bool in_b = i == g->end[0] || (j < g->end[1] && !element_less(a, i, b, j));
        if (!in_b   ? keeps[operation].only_a
            : !in_a ? keeps[operation].only_b
                    : keeps[operation].both) {
            int64_t *index = &indices[result->count * result->rank];
            memcpy(index, g->key, (size_t)g->depth * sizeof *index);
            index[g->depth] = size++;
            TRY(combine_run(COMBINE_ASSIGN, &result->values, result->count++, in_a ? a : b,
                            in_a ? i : j, 1));
        }
        i += in_a, j += in_b;
    }
    return NULL;
}

static tufa_status *set_operation_eval(op_call *call) {
    sparse_groups g = {0};
    for (int side = 0, next = 0; side < 2; side++)
        TRY(take_sets(call, is_sparse_side(call->in_count, side), &next, &g.sides[side]), "set%d",
            side + 1);
    const sparse_tensor *a = &g.sides[0], *b = &g.sides[1];
    g.depth = a->rank - 1;
    REQUIRE(a->rank == b->rank && !sparse_compare(a->dims, b->dims, g.depth),
            "set1 and set2 may differ only in their last dimension");
    int64_t dims[LIMIT_RANK] = {0}, *indices;
    memcpy(dims, a->dims, (size_t)g.depth * sizeof *dims);
    TRY_NEW(indices, call->scratch, (a->count + b->count) * a->rank);
    sparse_tensor result = {.rank = a->rank, .indices = indices, .dims = dims};
    TRY(op_scratch_tensor(call, a->values.dtype, &SHAPE(a->count + b->count), &result.values));
    while (sparse_next_group(&g)) {
        int64_t before = result.count;
        TRY(merge_sets(call->attrs, &g, &result, indices));
        dims[g.depth] = int_max(dims[g.depth], result.count - before);
    }
    result.values = tensor_borrow(result.values.dtype, SHAPE(result.count), result.values.data);
    return sparse_output(call, 0, 1, &result);
}

#define SET_OPERATION(first, second)                                                              \
    .inputs = OP_ARGS(first("set1"), second("set2")),                                             \
    .outputs = OP_ARGS(SPARSE_ARGS("result_", 0)),                                                \
    .attrs = OP_ATTRS(set_attrs, OP_ENUM(set_attrs, set_operation, "a-b b-a intersection union"), \
                      OP_ATTR(set_attrs, validate_indices, true)),                                \
    .traits = OP_DYNAMIC | OP_SYMBOLIC, .shape = set_operation_shape, .eval = set_operation_eval

const op_def op_dense_to_dense_set_operation = {.name = "DenseToDenseSetOperation",
                                                SET_OPERATION(DENSE_SETS, DENSE_SETS)};
const op_def op_dense_to_sparse_set_operation = {.name = "DenseToSparseSetOperation",
                                                 SET_OPERATION(DENSE_SETS, SPARSE_SETS)};
const op_def op_sparse_to_sparse_set_operation = {.name = "SparseToSparseSetOperation",
                                                  SET_OPERATION(SPARSE_SETS, SPARSE_SETS)};
