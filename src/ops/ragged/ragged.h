/* A ragged tensor travels as one vector of row splits for each ragged axis, outermost first, and
 * then its values. Row r of a level holds rows splits[r] up to splits[r + 1] of the next. */
#pragma once

#include "ops/call.h"

typedef struct {
    int depth; /* the number of ragged axes */
    const int64_t *splits[LIMIT_RANK];
    int64_t rows[LIMIT_RANK + 1]; /* of each level, and then of the values */
    const tensor *values;
} ragged_tensor;

#define DTYPES_RAGGED (DTYPES_PLAIN | DTYPE(STRING))

/* A list of row splits whose length is an attribute. */
#define RAGGED_SPLITS(name, attrs, depth, ...) \
    ARG(name, DTYPES_INDEX, ARG_U | ARG_LIST | ARG_RANK(1), ARG_LENGTH(attrs, depth), __VA_ARGS__)

/* Widens row splits into the arena, and checks that they start at 0 and never fall. */
tufa_status *ragged_splits(const tensor *splits, mem_arena *arena, int64_t **out);

/* Checks and borrows `depth` vectors of splits and the values after them. */
tufa_status *ragged_of(const tensor *parts, int depth, mem_arena *arena, ragged_tensor *out);

/* Some of the outermost rows of a ragged tensor. */
typedef struct {
    const ragged_tensor *of;
    int64_t begin, end;
} ragged_range;

/* Makes the splits and values of the ranges joined end to end, in `out`, where their dtypes are set
 * already. Each range has the depth, and its values the inner shape, of `like`. */
tufa_status *ragged_join(mem_budget *budget, const ragged_tensor *like, const ragged_range *ranges,
                         int64_t count, tensor *out);

/* The same for what one outermost row holds, which has one axis less. */
tufa_status *ragged_take_row(mem_budget *budget, const ragged_tensor *r, int64_t row, tensor *out);

/* Allocates splits for `rows` rows that cover `total`, which must fit their dtype. */
tufa_status *ragged_alloc_splits(mem_budget *budget, int64_t rows, int64_t total, tensor *out);

/* Sets the first rank - 1 outputs to the splits that spell out a dense shape. */
tufa_status *ragged_output_uniform(op_call *call, const tensor_shape *shape);
