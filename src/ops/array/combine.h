/* Updating a tensor's elements in place with those of another of the same dtype. */
#pragma once

#include "ops/array/indices.h"

typedef enum {
    COMBINE_ASSIGN,
    COMBINE_ADD,
    COMBINE_SUB,
    COMBINE_MUL,
    COMBINE_DIV,
    COMBINE_MIN,
    COMBINE_MAX,
} combine_kind;

/* The dtypes that a kind takes. */
#define COMBINE_DTYPES(kind) \
    ((kind) == COMBINE_ASSIGN ? DTYPES_ANY : (kind) < COMBINE_MIN ? DTYPES_NUMBER : DTYPES_REAL)

/* For an op whose `.row` is its kind. */
#define COMBINE_ROW(kind) \
    .row = &(const combine_kind) { kind }
static inline combine_kind combine_kind_of(const op_call *call) {
    return *(const combine_kind *)call->op->def->row;
}

/* to[at + i] = to[at + i] (kind) from[first + i], for i below `count`. */
tufa_status *combine_run(combine_kind kind, const tensor *to, int64_t at, const tensor *from,
                         int64_t first, int64_t count);

static inline tufa_status *combine_all(combine_kind kind, const tensor *to, const tensor *from) {
    return combine_run(kind, to, 0, from, 0, to->count);
}

/* Updates each listed row of `to` with the next row of `from`. */
tufa_status *combine_rows(combine_kind kind, const tensor *to, const row_list *list,
                          const tensor *from);
