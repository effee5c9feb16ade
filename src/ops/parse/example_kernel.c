/* One pass over the records finds each wanted feature's bytes. Then each feature in turn is decoded
 * straight into its results. */
#include "ops/parse/example_kernel.h"

#include "ops/parse/example_spec.h"

/* One feature of a whole batch. A cell is a Feature message: a record's, or in a list a step's. */
typedef struct {
    op_call *call;
    const example_feature *feature;
    tensor_shape batch;
    int64_t records;
    const str *cells; /* with NULL data where a record lacks the feature */
    int64_t *cell_splits; /* record r has the cells from cell_splits[r] up to cell_splits[r + 1] */
    int64_t most_cells;
    int64_t *value_splits; /* likewise, each cell's values */
    int64_t most_values;
} column;

static bool is_list(const column *c) { return c->feature->part == EXAMPLE_FEATURE_LISTS; }
static tensor *result(const column *c, int position) { return &c->call->out[position]; }

#define IN_RECORD(record) "record %" PRId64, record

static tufa_status *split_steps(column *c) {
    const str *lists = c->cells;
    bool required = c->feature->kind == FEATURE_DENSE && !c->feature->optional;
    for (int64_t r = 0, count; r < c->records; r++) {
        REQUIRE(lists[r].data || !required, "it is required, but record %" PRId64 " lacks it", r);
        TRY(example_steps(lists[r], NULL, &count), IN_RECORD(r));
        c->cell_splits[r + 1] = c->cell_splits[r] + count;
        c->most_cells = int_max(c->most_cells, count);
    }
    str *steps;
    TRY_NEW(steps, c->call->scratch, c->cell_splits[c->records]);
    for (int64_t r = 0, count; r < c->records; r++)
        TRY(example_steps(lists[r], steps + c->cell_splits[r], &count));
    c->cells = steps;
    return NULL;
}

static tufa_status *count_values(column *c) {
    TRY_NEW(c->value_splits, c->call->scratch, c->cell_splits[c->records] + 1);
    for (int64_t r = 0; r < c->records; r++)
        for (int64_t i = c->cell_splits[r], count; i < c->cell_splits[r + 1]; i++) {
            TRY(example_values(c->cells[i], c->feature->dtype, NULL, 0, &count), IN_RECORD(r));
            c->value_splits[i + 1] = c->value_splits[i] + int_max(count, 0);
            c->most_values = int_max(c->most_values, count);
        }
    return NULL;
}

/* ---- Dense ---- */

static tufa_status *read_fixed_cell(const column *c, str cell, int64_t width, void *into) {
    const example_feature *f = c->feature;
    int64_t count;
    TRY(example_values(cell, f->dtype, into, width, &count));
    if (count == EXAMPLE_NO_LIST && !is_list(c)) {
        REQUIRE(f->fallback->count, "it is missing, and has no default");
        memcpy(into, f->fallback->data, tensor_bytes(f->fallback));
        return NULL;
    }
    REQUIRE(int_max(count, 0) == width, "it has %" PRId64 " values, but must have shape %s",
            int_max(count, 0), SHAPE_TEXT(f->shape));
    return NULL;
}

/* Lists of fewer steps than the longest are padded with zeros. */
static tufa_status *write_fixed(const column *c) {
    const example_feature *f = c->feature;
    tensor_shape shape = c->batch;
    if (is_list(c)) TRY(shape_append(&shape, c->most_cells));
    TRY(shape_append_range(&shape, f->shape, 0, f->shape->rank));
    TRY(op_allocate(c->call, f->results.values, &shape));
    const tensor *out = result(c, f->results.values);
    if (is_list(c)) tensor_zero(out);
    int64_t width = shape_count(f->shape);
    for (int64_t r = 0; r < c->records; r++)
        for (int64_t i = c->cell_splits[r], at = r * c->most_cells; i < c->cell_splits[r + 1]; i++)
            TRY(read_fixed_cell(c, c->cells[i], width, tensor_at(out, at++ * width)), IN_RECORD(r));
    if (f->results.steps < 0) return NULL;
    TRY(op_allocate(c->call, f->results.steps, &c->batch));
    for (int64_t r = 0; r < c->records; r++)
        tensor_set_int(result(c, f->results.steps), r, c->cell_splits[r + 1] - c->cell_splits[r]);
    return NULL;
}

static tufa_status *write_padded(const column *c) {
    const example_feature *f = c->feature;
    int64_t stride = shape_product(f->shape, 1, f->shape->rank);
    for (int64_t r = 0; r < c->records; r++) {
        int64_t count = c->value_splits[r + 1] - c->value_splits[r];
        REQUIRE(!count || (stride && count % stride == 0),
                "record %" PRId64 " has %" PRId64 " values, which cannot take shape %s", r, count,
                SHAPE_TEXT(f->shape));
    }
    tensor_shape shape = c->batch;
    TRY(shape_append(&shape, c->most_values / int_max(stride, 1)));
    TRY(shape_append_range(&shape, f->shape, 1, f->shape->rank));
    TRY(op_allocate(c->call, f->results.values, &shape));
    size_t size = dtype_size(f->dtype);
    for (int64_t r = 0, count; r < c->records; r++) {
        char *row = tensor_at(result(c, f->results.values), r * c->most_values);
        TRY(example_values(c->cells[r], f->dtype, row, c->most_values, &count));
        for (int64_t i = int_max(count, 0); i < c->most_values; i++)
            memcpy(row + i * size, f->fallback->data, size);
    }
    return NULL;
}

/* ---- Sparse and ragged ---- */

static tufa_status *write_values(const column *c) {
    int position = c->feature->results.values;
    int64_t cells = c->cell_splits[c->records];
    TRY(op_allocate(c->call, position, &SHAPE(c->value_splits[cells])));
    for (int64_t i = 0, count; i < cells; i++)
        TRY(example_values(c->cells[i], c->feature->dtype,
                           tensor_at(result(c, position), c->value_splits[i]),
                           c->value_splits[i + 1] - c->value_splits[i], &count));
    return NULL;
}

/* Writes those of a value's three coordinates that the feature has, and gives their end. */
static int64_t *put_index(const column *c, int64_t *at, int64_t record, int64_t step,
                          int64_t value) {
    if (c->batch.rank) *at++ = record;
    if (is_list(c)) *at++ = step;
    *at++ = value;
    return at;
}

static tufa_status *write_indices(const column *c) {
    const feature_results *results = &c->feature->results;
    int64_t rank = c->batch.rank + is_list(c) + 1;
    TRY(op_allocate(c->call, results->indices, &SHAPE(result(c, results->values)->count, rank)));
    TRY(op_allocate(c->call, results->shape, &SHAPE(rank)));
    put_index(c, result(c, results->shape)->data, c->records, c->most_cells, c->most_values);
    int64_t *at = result(c, results->indices)->data;
    for (int64_t r = 0; r < c->records; r++)
        for (int64_t i = c->cell_splits[r]; i < c->cell_splits[r + 1]; i++)
            for (int64_t k = 0; k < c->value_splits[i + 1] - c->value_splits[i]; k++)
                at = put_index(c, at, r, i - c->cell_splits[r], k);
    return NULL;
}

static tufa_status *write_splits(const column *c, int position, const int64_t *splits,
                                 int64_t rows) {
    REQUIRE(result(c, position)->dtype == TUFA_I64 || splits[rows] <= INT32_MAX,
            "it has too many values for int32 splits");
    TRY(op_allocate(c->call, position, &SHAPE(rows + 1)));
    tensor_store_ints(result(c, position), 0, rows + 1, splits);
    return NULL;
}

static tufa_status *write_column(column *c) {
    const example_feature *f = c->feature;
    if (is_list(c)) {
        TRY_NEW(c->cell_splits, c->call->scratch, c->records + 1);
        TRY(split_steps(c));
    }
    if (f->kind == FEATURE_DENSE && !feature_varies(f)) return write_fixed(c);
    TRY(count_values(c));
    if (f->kind == FEATURE_DENSE) return write_padded(c);
    TRY(write_values(c));
    if (f->kind == FEATURE_SPARSE) return write_indices(c);
    if (is_list(c)) TRY(write_splits(c, f->results.steps, c->cell_splits, c->records));
    return write_splits(c, f->results.value_splits, c->value_splits, c->cell_splits[c->records]);
}

/* ---- The batch ---- */

/* Maps each key of one part to its bytes in each record. */
static tufa_status *index_records(const op_call *call, const example_spec *spec, example_part part,
                                  map *cells) {
    const tensor *records = &call->in[0];
    for (const example_feature *f = spec->items; f < spec->items + spec->count; f++) {
        if (f->part != part) continue;
        str *room;
        TRY(op_scratch(call, records->count, sizeof *room, &room));
        TRY(map_put(cells, call->scratch, f->key, room));
    }
    for (int64_t r = 0; r < records->count && cells->count; r++)
        TRY(example_index(((const str *)records->data)[r], part, cells, r),
            "record %" PRId64 " is not a serialized tf.Example or tf.SequenceExample", r);
    return NULL;
}

static tufa_status *parse_part(op_call *call, const example_spec *spec, example_part part) {
    map cells = {0};
    TRY(index_records(call, spec, part, &cells));
    column blank = {.call = call, .batch = call->in[0].shape, .records = call->in[0].count};
    if (part == EXAMPLE_FEATURES) {
        blank.most_cells = 1;
        TRY_NEW(blank.cell_splits, call->scratch, blank.records + 1);
        for (int64_t r = 0; r <= blank.records; r++) blank.cell_splits[r] = r;
    }
    for (const example_feature *f = spec->items; f < spec->items + spec->count; f++) {
        if (f->part != part) continue;
        column c = blank;
        c.feature = f;
        c.cells = map_get(&cells, f->key);
        TRY(write_column(&c), "feature \"%.*s\"", STR_ARGS(f->key));
        TRY(caps_check_time());
    }
    return NULL;
}

tufa_status *example_eval(op_call *call) {
    example_spec spec;
    TRY(example_spec_of(call->op->def, call->attrs, call->in, call->scratch, &spec));
    TRY(status_of_input(parse_part(call, &spec, EXAMPLE_FEATURES)));
    return status_of_input(parse_part(call, &spec, EXAMPLE_FEATURE_LISTS));
}
