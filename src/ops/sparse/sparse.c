#include "ops/sparse/sparse.h"

#include "base/sort.h"
#include "ops/array/indices.h"

tufa_status *sparse_expect(const op_types *t, int first) {
    const ir_type *values = &t->in[first + 1], *shape = &t->in[first + 2];
    return op_expect_shape(t, first,
                           &SHAPE(shape_count(&values->shape), shape_count(&shape->shape)));
}

void sparse_set_result(const op_types *t, int first, int step, int64_t rank) {
    t->out[first].shape = SHAPE(DIM_UNKNOWN, rank);
    if (first + 2 * step < t->out_count) t->out[first + 2 * step].shape = SHAPE(rank);
}

tufa_status *sparse_same_rank(const op_types *t) {
    sparse_set_result(t, 0, 1, dim_merge(t->in[0].shape.dims[1], t->in[2].shape.dims[0]));
    return sparse_expect(t, 0);
}

tufa_status *sparse_of(const tensor *indices, const tensor *values, const tensor *shape,
                       sparse_tensor *out) {
    tensor_shape ranked;
    TRY(shape_of_rank(shape->count, &ranked));
    *out = (sparse_tensor){values->count, ranked.rank, indices->data, shape->data, *values};
    for (int axis = 0; axis < out->rank; axis++)
        REQUIRE(out->dims[axis] >= 0, "axis %d of the dense shape is negative", axis);
    return NULL;
}

tufa_status *sparse_from_dense(const op_call *call, const tensor *dense, sparse_tensor *out) {
    int rank = dense->shape.rank;
    tensor indices;
    TRY(op_scratch_tensor(call, TUFA_I64, &SHAPE(dense->count, rank), &indices));
    int64_t *index = indices.data, position[LIMIT_RANK] = {0};
    for (int64_t i = 0; i < dense->count; i++, index += rank) {
        mem_copy(index, position, (size_t)rank * sizeof *index);
        index_advance(&dense->shape, position);
    }
    *out = (sparse_tensor){dense->count, rank, indices.data, dense->shape.dims,
                           tensor_borrow(dense->dtype, SHAPE(dense->count), dense->data)};
    return NULL;
}

static shape_text format_numbers(const int64_t *numbers, int count) {
    tensor_shape shape = {.rank = count};
    mem_copy(shape.dims, numbers, (size_t)count * sizeof *numbers);
    return shape_format(&shape);
}

tufa_status *sparse_check_bounds(const sparse_tensor *s) {
    for (int64_t entry = 0; entry < s->count; entry++) {
        const int64_t *index = sparse_index(s, entry);
        for (int axis = 0; axis < s->rank; axis++)
            REQUIRE(index[axis] >= 0 && index[axis] < s->dims[axis],
                    "indices[%" PRId64 "] = %s is outside shape %s", entry,
                    format_numbers(index, s->rank).chars, format_numbers(s->dims, s->rank).chars);
    }
    return NULL;
}

int sparse_compare(const int64_t *a, const int64_t *b, int depth) {
    for (int axis = 0; axis < depth; axis++)
        if (a[axis] != b[axis]) return a[axis] < b[axis] ? -1 : 1;
    return 0;
}

tufa_status *sparse_check_order(const sparse_tensor *s) {
    for (int64_t entry = 1; entry < s->count; entry++) {
        int order = sparse_compare(sparse_index(s, entry - 1), sparse_index(s, entry), s->rank);
        REQUIRE(order < 0, "indices[%" PRId64 "] = %s is %s", entry,
                format_numbers(sparse_index(s, entry), s->rank).chars,
                order ? "out of order" : "repeated");
    }
    return NULL;
}

static tensor indices_of(const sparse_tensor *s) {
    return tensor_borrow(TUFA_I64, SHAPE(s->count, s->rank), s->indices);
}

tufa_status *sparse_pick(const op_call *call, const int64_t *entries, int64_t count,
                         sparse_tensor *s) {
    tensor all = indices_of(s), indices, values;
    TRY(op_scratch_tensor(call, TUFA_I64, &SHAPE(count, s->rank), &indices));
    TRY(op_scratch_tensor(call, s->values.dtype, &SHAPE(count), &values));
    rows_pick(&indices, &all, entries, count);
    rows_pick(&values, &s->values, entries, count);
    s->count = count, s->indices = indices.data, s->values = values;
    return NULL;
}

static bool index_precedes(const void *context, int64_t a, int64_t b) {
    const sparse_tensor *s = context;
    return sparse_compare(sparse_index(s, a), sparse_index(s, b), s->rank) < 0;
}

tufa_status *sparse_sort(const op_call *call, sparse_tensor *s) {
    int64_t *order;
    TRY(sort_order(s->count, index_precedes, s, call->scratch, &order));
    return sparse_pick(call, order, s->count, s);
}

tufa_status *sparse_edit_indices(const op_call *call, sparse_tensor *s, int64_t **out) {
    tensor indices = indices_of(s);
    TRY(tensor_ints(&indices, call->scratch, out));
    s->indices = *out;
    return NULL;
}

tufa_status *sparse_output(op_call *call, int first, int step, const sparse_tensor *s) {
    tensor parts[] = {indices_of(s), s->values, tensor_borrow(TUFA_I64, SHAPE(s->rank), s->dims)};
    for (int i = 0; i < 3 && first + i * step < call->out_count; i++)
        TRY(tensor_copy(call->env->budget, &parts[i], &call->out[first + i * step]));
    return NULL;
}

bool sparse_next_group(sparse_groups *g) {
    bool found = false;
    for (int side = 0; side < 2; side++) {
        g->begin[side] = g->end[side];
        if (g->begin[side] == g->sides[side].count) continue;
        const int64_t *next = sparse_index(&g->sides[side], g->begin[side]);
        if (!found || sparse_compare(next, g->key, g->depth) < 0) g->key = next;
        found = true;
    }
    for (int side = 0; side < 2; side++)
        while (g->end[side] < g->sides[side].count &&
               !sparse_compare(sparse_index(&g->sides[side], g->end[side]), g->key, g->depth))
            g->end[side]++;
    return found;
}
