#include "ops/array/indices.h"

tufa_status *rows_by_index(const tensor *indices, const tensor_shape *shape, int axis,
                           mem_arena *arena, row_list *out) {
    int64_t *rows;
    TRY(tensor_ints(indices, arena, &rows));
    *out = (row_list){indices->count, shape_product(shape, axis + 1, shape->rank), rows};
    for (int64_t i = 0; i < out->count; i++)
        REQUIRE(out->rows[i] >= 0 && out->rows[i] < shape->dims[axis],
                "indices[%" PRId64 "] = %" PRId64 " is not in [0, %" PRId64 ")", i, out->rows[i],
                shape->dims[axis]);
    return NULL;
}

static tufa_status *ignores_bad_indices(const index_policy_attrs *attrs, bool *out) {
    str policy = attrs ? attrs->bad_indices_policy : (str){0};
    REQUIRE(!policy.size || str_find_word("DEFAULT ERROR IGNORE", policy) >= 0,
            "bad_indices_policy \"%.*s\" is not DEFAULT, ERROR or IGNORE", STR_ARGS(policy));
    *out = str_is(policy, "IGNORE");
    return NULL;
}

static int64_t row_of_tuple(const int64_t *tuple, int depth, const tensor_shape *shape) {
    int64_t row = 0;
    for (int axis = 0; axis < depth; axis++) {
        if (tuple[axis] < 0 || tuple[axis] >= shape->dims[axis]) return ROW_IGNORED;
        row = row * shape->dims[axis] + tuple[axis];
    }
    return row;
}

tufa_status *rows_by_tuple(const tensor *indices, const tensor_shape *shape,
                           const index_policy_attrs *policy, mem_arena *arena, row_list *out) {
    int depth = (int)shape_last(&indices->shape);
    bool ignore = false;
    int64_t *tuples, *rows;
    TRY(ignores_bad_indices(policy, &ignore));
    TRY(tensor_ints(indices, arena, &tuples));
    int64_t count = shape_product(&indices->shape, 0, indices->shape.rank - 1);
    TRY_NEW(rows, arena, count);
    *out = (row_list){count, shape_product(shape, depth, shape->rank), rows};
    for (int64_t i = 0; i < count; i++) {
        rows[i] = row_of_tuple(tuples + i * depth, depth, shape);
        if (rows[i] != ROW_IGNORED || ignore) continue;
        tensor_shape tuple;
        TRY(shape_from_dims(tuples + i * depth, depth, &tuple));
        return status_invalid("indices[%" PRId64 "] = %s is outside shape %s", i,
                              SHAPE_TEXT(&tuple), SHAPE_TEXT(shape));
    }
    return NULL;
}

tufa_status *rows_shape(const tensor_shape *indices, const tensor_shape *shape, tensor_shape *out) {
    int64_t depth = shape_last(indices);
    *out = SHAPE_UNKNOWN;
    if (!dim_is_known(depth)) return NULL;
    REQUIRE(depth <= shape->rank, "indices of shape %s name more axes than shape %s has",
            SHAPE_TEXT(indices), SHAPE_TEXT(shape));
    TRY(shape_from_dims(indices->dims, indices->rank - 1, out));
    return shape_append_range(out, shape, (int)depth, shape->rank);
}

ALWAYS_INLINE void copy_listed(const row_list *list, size_t size, char *to, const char *from) {
    for (int64_t i = 0; i < list->count; i++, to += size) {
        if (list->rows[i] == ROW_IGNORED) memset(to, 0, size);
        else memcpy(to, from + (size_t)list->rows[i] * size, size);
    }
}

void rows_gather(const row_list *list, size_t element_size, void *to, const void *from) {
    size_t size = (size_t)list->row_length * element_size;
    /* A constant size turns each memcpy into one move. */
    if (size == 4) copy_listed(list, 4, to, from);
    else if (size == 8) copy_listed(list, 8, to, from);
    else copy_listed(list, size, to, from);
}

void rows_pick(const tensor *to, const tensor *from, const int64_t *rows, int64_t count) {
    row_list list = {count, shape_product(&from->shape, 1, from->shape.rank), rows};
    rows_gather(&list, dtype_size(from->dtype), to->data, from->data);
}
