#include "ops/ragged/ragged.h"

#include "ops/array/combine.h"

tufa_status *ragged_splits(const tensor *splits, mem_arena *arena, int64_t **out) {
    TRY(tensor_ints(splits, arena, out));
    REQUIRE(splits->count > 0 && (*out)[0] == 0, "row splits must start with 0");
    for (int64_t i = 1; i < splits->count; i++)
        REQUIRE((*out)[i - 1] <= (*out)[i], "row splits fall at position %" PRId64, i);
    return NULL;
}

tufa_status *ragged_of(const tensor *parts, int depth, mem_arena *arena, ragged_tensor *out) {
    REQUIRE(depth < LIMIT_RANK, "%d ragged axes are over the limit of %d", depth, LIMIT_RANK - 1);
    REQUIRE(parts[depth].shape.rank > 0, "a ragged tensor's values cannot be a scalar");
    *out = (ragged_tensor){.depth = depth, .values = &parts[depth]};
    out->rows[depth] = parts[depth].shape.dims[0];
    for (int level = depth - 1; level >= 0; level--) {
        int64_t *splits, rows = parts[level].count - 1;
        TRY(ragged_splits(&parts[level], arena, &splits));
        REQUIRE(splits[rows] == out->rows[level + 1],
                "row splits end at %" PRId64 ", but there are %" PRId64 " rows to split",
                splits[rows], out->rows[level + 1]);
        out->splits[level] = splits, out->rows[level] = rows;
    }
    return NULL;
}

tufa_status *ragged_alloc_splits(mem_budget *budget, int64_t rows, int64_t total, tensor *out) {
    REQUIRE(out->dtype == TUFA_I64 || total <= INT32_MAX,
            "row splits up to %" PRId64 " are too large for int32", total);
    TRY(tensor_alloc(budget, out->dtype, &SHAPE(dim_add(rows, 1)), out));
    tensor_set_int(out, 0, 0);
    return NULL;
}

/* The rows of the next level that a range of this one holds. */
static ragged_range descend(ragged_range range, int level) {
    const int64_t *splits = range.of->splits[level];
    return (ragged_range){range.of, splits[range.begin], splits[range.end]};
}

/* `done` counts the rows that each level of `out` has so far. */
static tufa_status *append_range(ragged_range range, const tensor *out, int64_t *done) {
    int depth = range.of->depth;
    for (int level = 0; level < depth; range = descend(range, level++)) {
        const int64_t *splits = range.of->splits[level];
        for (int64_t row = range.begin; row < range.end; row++)
            tensor_set_int(&out[level], ++done[level],
                           done[level + 1] + splits[row + 1] - splits[range.begin]);
    }
    int64_t width = shape_product(&out[depth].shape, 1, out[depth].shape.rank), at = done[depth];
    done[depth] += range.end - range.begin;
    return combine_run(COMBINE_ASSIGN, &out[depth], at * width, range.of->values,
                       range.begin * width, (range.end - range.begin) * width);
}

tufa_status *ragged_join(mem_budget *budget, const ragged_tensor *like, const ragged_range *ranges,
                         int64_t count, tensor *out) {
    int depth = like->depth;
    int64_t rows[LIMIT_RANK + 1] = {0}, done[LIMIT_RANK + 1] = {0};
    for (int64_t i = 0; i < count; i++) {
        ragged_range range = ranges[i];
        for (int level = 0; level <= depth; level++) {
            rows[level] = dim_add(rows[level], range.end - range.begin);
            if (level < depth) range = descend(range, level);
        }
    }
    tensor_shape shape = like->values->shape;
    shape.dims[0] = rows[depth];
    for (int level = 0; level < depth; level++)
        TRY(ragged_alloc_splits(budget, rows[level], rows[level + 1], &out[level]));
    TRY(tensor_alloc(budget, out[depth].dtype, &shape, &out[depth]));
    for (int64_t i = 0; i < count; i++) TRY(append_range(ranges[i], out, done));
    return NULL;
}

tufa_status *ragged_take_row(mem_budget *budget, const ragged_tensor *r, int64_t row, tensor *out) {
    if (r->depth == 0) {
        TRY(ragged_join(budget, r, &(ragged_range){r, row, row + 1}, 1, out));
        shape_remove(&out->shape, 0);
        return NULL;
    }
    ragged_tensor inner = {.depth = r->depth - 1, .values = r->values};
    memcpy(inner.splits, r->splits + 1, sizeof inner.splits - sizeof *inner.splits);
    memcpy(inner.rows, r->rows + 1, sizeof inner.rows - sizeof *inner.rows);
    ragged_range range = {&inner, r->splits[0][row], r->splits[0][row + 1]};
    return ragged_join(budget, &inner, &range, 1, out);
}

tufa_status *ragged_output_uniform(op_call *call, const tensor_shape *shape) {
    for (int level = 0; level < shape->rank - 1; level++) {
        int64_t rows = shape_product(shape, 0, level + 1), length = shape->dims[level + 1];
        TRY(ragged_alloc_splits(call->env->budget, rows, rows * length, &call->out[level]));
        for (int64_t row = 1; row <= rows; row++)
            tensor_set_int(&call->out[level], row, row * length);
    }
    return NULL;
}
