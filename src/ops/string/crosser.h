/* Feature crosses: for each row of a batch, every way to pick one value from each column, either
 * joined into a string or hashed into a number. */
#pragma once

#include "ops/call.h"

typedef struct {
    const tensor *values; /* int64 or string */
    int64_t *splits; /* row r has the values from splits[r] up to splits[r + 1] */
    bool is_sparse;
    /* Each value as it enters a cross; the crosser sets one of the two. */
    uint64_t *hashes;
    const str *words;
} cross_column;

typedef struct {
    cross_column *columns;
    int count;
    int64_t rows;

    str separator; /* for strings; the rest is for numbers */
    int64_t buckets; /* 0 for no limit */
    const int64_t *seed; /* the hash to start from; NULL to start from the first column's */
    const int64_t *sip_key; /* to hash values with SipHash */
} crosser;

/* Each appends a column, for which there must be room. */
tufa_status *crosser_add_dense(crosser *c, const op_call *call, const tensor *matrix);
tufa_status *crosser_add_ragged(crosser *c, const op_call *call, const tensor *values,
                                const tensor *splits);
tufa_status *crosser_add_sparse(crosser *c, const op_call *call, const tensor *indices,
                                const tensor *values, const tensor *shape);

/* Sets one output to the crosses, by its dtype, and gives the splits of their rows. */
tufa_status *crosser_run(crosser *c, op_call *call, int output, int64_t **splits);
