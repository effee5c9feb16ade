#include "ops/string/crosser.h"

#include <endian.h>

#include "base/hash.h"
#include "ops/pace.h"
#include "ops/string/strings.h"

static tufa_status *add_column(crosser *c, const op_call *call, const tensor *values,
                               int64_t rows) {
    REQUIRE(rows >= 0, "an input has %" PRId64 " rows", rows);
    REQUIRE(!c->count || rows == c->rows, "one input has %" PRId64 " rows, and another %" PRId64,
            c->rows, rows);
    c->rows = rows;
    cross_column *column = &c->columns[c->count++];
    column->values = values;
    return op_scratch(call, dim_add(rows, 1), sizeof(int64_t), &column->splits);
}

tufa_status *crosser_add_dense(crosser *c, const op_call *call, const tensor *matrix) {
    cross_column *column = &c->columns[c->count];
    TRY(add_column(c, call, matrix, matrix->shape.dims[0]));
    for (int64_t row = 0; row <= c->rows; row++) column->splits[row] = row * matrix->shape.dims[1];
    return NULL;
}

tufa_status *crosser_add_ragged(crosser *c, const op_call *call, const tensor *values,
                                const tensor *splits) {
    cross_column *column = &c->columns[c->count];
    TRY(add_column(c, call, values, splits->count - 1));
    return string_row_splits(call, splits, values->count, &column->splits);
}

tufa_status *crosser_add_sparse(crosser *c, const op_call *call, const tensor *indices,
                                const tensor *values, const tensor *shape) {
    REQUIRE(shape_same(&indices->shape, &SHAPE(values->count, 2)) && shape->count == 2,
            "indices %s, values %s and shape %s are not those of a sparse matrix",
            SHAPE_TEXT(&indices->shape), SHAPE_TEXT(&values->shape), SHAPE_TEXT(&shape->shape));
    cross_column *column = &c->columns[c->count];
    TRY(add_column(c, call, values, tensor_int(shape, 0)));
    column->is_sparse = true;
    const int64_t *index = indices->data;
    int64_t at = 0;
    for (int64_t row = 0; row < c->rows; column->splits[++row] = at)
        while (at < values->count && index[2 * at] == row) at++;
    REQUIRE(at == values->count, "sparse index %" PRId64 " is out of order or out of range", at);
    return NULL;
}

/* Integers enter as they are, except that SparseCrossHashed, which has no seed, hashes the lower
 * half of a sparse column's. */
static uint64_t hash_value(const crosser *c, const cross_column *column, int64_t i) {
    uint32_t lower;
    str bytes = {(const char *)&lower, sizeof lower};
    if (column->values->dtype == TUFA_STRING) bytes = strings_of(column->values)[i];
    else if (c->seed || !column->is_sparse) return ((const uint64_t *)column->values->data)[i];
    else lower = htole32((uint32_t)tensor_int(column->values, i));
    return c->sip_key ? hash_sip(bytes, c->sip_key[0], c->sip_key[1]) : hash_fingerprint(bytes);
}

static tufa_status *set_hashes(const crosser *c, const op_call *call, cross_column *column) {
    if (c->sip_key && !column->is_sparse && column->values->dtype != TUFA_STRING)
        return status_unimplemented("TensorFlow defines no strong hash of a dense integer column");
    TRY_NEW(column->hashes, call->scratch, column->values->count);
    for (int64_t i = 0; i < column->values->count; i++)
        column->hashes[i] = hash_value(c, column, i);
    return NULL;
}

static tufa_status *set_words(const op_call *call, cross_column *column) {
    column->words = column->values->data;
    if (column->values->dtype == TUFA_STRING) return NULL;
    str *words;
    TRY_NEW(words, call->scratch, column->values->count);
    for (int64_t i = 0; i < column->values->count; i++) {
        const char *digits = arena_printf(call->scratch, "%" PRId64, tensor_int(column->values, i));
        TRY_ALLOC(digits);
        words[i] = str_of(digits);
    }
    column->words = words;
    return NULL;
}

static int64_t hash_cross(const crosser *c, const int64_t *picks) {
    uint64_t hash = c->seed ? (uint64_t)*c->seed : c->columns[0].hashes[picks[0]];
    for (int i = c->seed ? 0 : 1; i < c->count; i++)
        hash = hash_fingerprint_pair(hash, c->columns[i].hashes[picks[i]]);
    return (int64_t)(hash % (uint64_t)(c->buckets > 0 ? c->buckets : INT64_MAX));
}

/* The last column's pick changes fastest. */
static void next_picks(const crosser *c, int64_t row, int64_t *picks) {
    for (int i = c->count - 1; i >= 0 && ++picks[i] == c->columns[i].splits[row + 1]; i--)
        picks[i] = c->columns[i].splits[row];
}

static tufa_status *write_crosses(const crosser *c, const op_call *call, const int64_t *splits,
                                  const tensor *out) {
    int64_t *picks;
    str *parts;
    TRY_NEW(picks, call->scratch, c->count);
    TRY_NEW(parts, call->scratch, c->count);
    for (int64_t row = 0; row < c->rows; row++) {
        for (int i = 0; i < c->count; i++) picks[i] = c->columns[i].splits[row];
        for (int64_t at = splits[row]; at < splits[row + 1]; at++, next_picks(c, row, picks)) {
            if (out->dtype == TUFA_I64) {
                ((int64_t *)out->data)[at] = hash_cross(c, picks);
                TRY(op_pace(call, INT64_C(10) * c->count));
                continue;
            }
            for (int i = 0; i < c->count; i++) parts[i] = c->columns[i].words[picks[i]];
            TRY(string_join(call, parts, c->count, c->separator, &strings_of(out)[at]));
        }
    }
    return NULL;
}

tufa_status *crosser_run(crosser *c, op_call *call, int output, int64_t **splits) {
    const tensor *out = &call->out[output];
    for (int i = 0; i < c->count; i++)
        TRY(out->dtype == TUFA_I64 ? set_hashes(c, call, &c->columns[i])
                                   : set_words(call, &c->columns[i]));
    TRY_NEW(*splits, call->scratch, c->rows + 1);
    for (int64_t row = 0; row < c->rows; row++) {
        int64_t count = 1;
        for (int i = 0; i < c->count; i++)
            count = dim_mul(count, c->columns[i].splits[row + 1] - c->columns[i].splits[row]);
        (*splits)[row + 1] = dim_add((*splits)[row], count);
    }
    TRY(op_allocate(call, output, &SHAPE((*splits)[c->rows])));
    return write_crosses(c, call, *splits, out);
}
