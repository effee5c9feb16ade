/* Giving each empty row of a sparse or ragged tensor one entry, with a default value. A ragged
 * tensor's row numbers are indices of rank 1. */
#include "base/sort.h"
#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/sparse/sparse.h"

static tufa_status *ragged_fill_shape(const op_types *t) {
    t->out[2].shape = SHAPE(ir_type_element(&t->in[2], 0));
    return shape_merge(&t->in[0].shape, &t->in[1].shape, &t->out[3].shape);
}

static tufa_status *sparse_fill_shape(const op_types *t) {
    int64_t rank = t->in[2].shape.dims[0];
    REQUIRE(rank != 0, "dense_shape is empty");
    t->out[0].shape.dims[1] = rank;
    t->out[2].shape = SHAPE(ir_type_element(&t->in[2], 0));
    t->out[3].shape = t->in[1].shape;
    return sparse_expect(t, 0);
}

/* Entries that are neighbours before and after move together: nearly all, if they came sorted. */
static tufa_status *move_entries(const op_call *call, const sparse_tensor *s) {
    const int64_t *places = call->out[3].data;
    for (int64_t first = 0, count; first < s->count; first += count) {
        for (count = 1; first + count < s->count && places[first + count] == places[first] + count;)
            count++;
        memcpy((int64_t *)call->out[0].data + places[first] * s->rank, sparse_index(s, first),
               (size_t)(count * s->rank) * sizeof(int64_t));
        TRY(combine_run(COMBINE_ASSIGN, &call->out[1], places[first], &s->values, first, count));
    }
    return NULL;
}

static tufa_status *place_entries(const op_call *call, const sparse_tensor *s,
                                  const sort_buckets *rows) {
    int64_t *indices = call->out[0].data, *new_places = call->out[3].data, place = 0;
    tensor_zero(&call->out[0]);
    for (int64_t row = 0; row < s->dims[0]; row++) {
        if (rows->starts[row] == rows->starts[row + 1]) {
            indices[place * s->rank] = row;
            TRY(combine_run(COMBINE_ASSIGN, &call->out[1], place++, &call->in[3], 0, 1));
        }
        for (int64_t i = rows->starts[row]; i < rows->starts[row + 1]; i++)
            new_places[rows->order[i]] = place++;
    }
    return move_entries(call, s);
}

static tufa_status *fill_eval(op_call *call) {
    sparse_tensor s;
    sort_buckets rows;
    TRY(sparse_at(call->in, &s));
    TRY(op_allocate(call, 2, &SHAPE(s.dims[0])));
    TRY(sort_into_buckets(s.indices, s.count, s.rank, s.dims[0], call->scratch, &rows), "the row");
    tensor_shape indices = call->in[0].shape;
    bool *is_empty = call->out[2].data;
    for (int64_t row = 0; row < s.dims[0]; row++)
        indices.dims[0] += is_empty[row] = rows.starts[row] == rows.starts[row + 1];
    TRY(op_allocate(call, 0, &indices));
    TRY(op_allocate(call, 1, &SHAPE(indices.dims[0])));
    TRY(op_allocate(call, 3, &SHAPE(s.count)));
    return place_entries(call, &s, &rows);
}

#define INT64_VECTOR(name) ARG(name, DTYPE(I64), ARG_RANK(1))
#define DEFAULT_VALUE ARG("default_value", 0, ARG_T | ARG_RANK(0))
#define FILLS_ROWS(indices)                                                  \
    .outputs = OP_ARGS(indices, SPARSE_VALUES("output_values", 0),           \
                       ARG("empty_row_indicator", DTYPE(BOOL), ARG_RANK(1)), \
                       INT64_VECTOR("reverse_index_map")),                   \
    .traits = OP_DYNAMIC | OP_SYMBOLIC, .eval = fill_eval

const op_def op_sparse_fill_empty_rows = {
    .name = "SparseFillEmptyRows",
    .inputs = OP_ARGS(SPARSE_ARGS("", DTYPES_SPARSE), DEFAULT_VALUE),
    .shape = sparse_fill_shape,
    FILLS_ROWS(SPARSE_INDICES("output_indices")),
    .grad = grad_by_moves,
};

const op_def op_ragged_fill_empty_rows = {
    .name = "RaggedFillEmptyRows",
    .inputs = OP_ARGS(INT64_VECTOR("value_rowids"), SPARSE_VALUES("values", DTYPES_SPARSE),
                      ARG("nrows", DTYPE(I64), ARG_RANK(0)), DEFAULT_VALUE),
    .shape = ragged_fill_shape,
    FILLS_ROWS(INT64_VECTOR("output_value_rowids")),
    .grad = grad_by_moves,
};

static tufa_status *fill_grad_shape(const op_types *t) {
    t->out[0].shape = t->in[0].shape;
    return NULL;
}

static tufa_status *fill_grad_eval(op_call *call) {
    const tensor *gradient = &call->in[1];
    row_list list;
    bool *was_given;
    TRY(rows_by_index(&call->in[0], &gradient->shape, 0, call->scratch, &list));
    rows_pick(&call->out[0], gradient, list.rows, list.count);
    TRY_NEW(was_given, call->scratch, gradient->count);
    for (int64_t i = 0; i < list.count; i++) was_given[list.rows[i]] = true;
    tensor_zero(&call->out[1]);
    for (int64_t i = 0; i < gradient->count; i++)
        if (!was_given[i]) TRY(combine_run(COMBINE_ADD, &call->out[1], 0, gradient, i, 1));
    return NULL;
}

const op_def op_sparse_fill_empty_rows_grad = {
    .name = "SparseFillEmptyRowsGrad",
    .inputs =
        OP_ARGS(INT64_VECTOR("reverse_index_map"), SPARSE_VALUES("grad_values", DTYPES_NUMBER)),
    .outputs =
        OP_ARGS(SPARSE_VALUES("d_values", 0), ARG("d_default_value", 0, ARG_T | ARG_RANK(0))),
    .traits = OP_SYMBOLIC,
    .shape = fill_grad_shape,
    .eval = fill_grad_eval,
};
