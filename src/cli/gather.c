#include "cli/gather.h"

tufa_status *gather_start(gatherer *g) {
    size_t fields = g->feed->fields.count;
    batch_worker *w = g->worker;
    if (!w->values) TRY_ALLOC(w->values = mem_zalloc((fields + 1) * sizeof *w->values));
    if (w->recipe->skips && !g->feed->is_whole_table)
        TRY_NEW(g->rejects, &g->batch->arena, g->batch->count);
    TRY_NEW(g->sizes, &g->batch->arena, fields);
    TRY_NEW(g->shapes, &g->batch->arena, fields);
    return NULL;
}

static const dataset_row *row_of(const gatherer *g, int64_t index, size_t source) {
    return &g->batch->rows.items[(size_t)index * g->feed->sources.count + source];
}

tufa_status *gather_refuse_row(gatherer *g, int64_t index, size_t source, tufa_status *error) {
    const dataset_row *row = row_of(g, index, source);
    if (!g->rejects || !gather_is_fault_of_row(error)) return dataset_blame(row, error);
    g->rejects[index] = (reject){error, row};
    return NULL;
}

/* *is_sound is false for a row that was skipped. */
static tufa_status *decode(gatherer *g, int64_t index, bool *is_sound) {
    *is_sound = !g->rejects || !g->rejects[index].error;
    for (size_t i = 0; *is_sound && i < g->feed->sources.count; i++) {
        const feed_source *source = &g->feed->sources.items[i];
        tufa_status *error = dataset_decode(source->data, row_of(g, index, i), &g->worker->scratch,
                                            g->worker->values + source->first_field);
        *is_sound = !error;
        if (error) return gather_refuse_row(g, index, i, error);
    }
    return NULL;
}

/* Rows of one run must have one shape. Gives the field in which the newest differs, if any. */
static const field *find_misfit(const gatherer *g) {
    for (size_t i = 0; i < g->feed->fields.count; i++) {
        const field *f = g->feed->fields.items[i];
        const tensor_shape *newest = &g->worker->values[i].shape;
        if (!f->shape.rank || !feed_takes(f) || shape_is_static(&f->shape)) continue;
        if (!g->rows) g->shapes[i] = *newest;
        else if (!shape_same(&g->shapes[i], newest)) return f;
    }
    return NULL;
}

tufa_status *gather_rows(gatherer *g, int64_t *next, int64_t end) {
    field_values *values = g->worker->values;
    size_t fields = g->feed->fields.count;
    arena_free(&g->worker->scratch.arena);
    for (size_t i = 0; i < fields; i++) values[i].size = g->sizes[i] = 0;
    for (g->rows = 0; *next < end && g->rows < g->feed->run_rows; ++*next) {
        bool is_sound;
        TRY(decode(g, *next, &is_sound));
        const field *misfit = is_sound && g->feed->has_open_shapes ? find_misfit(g) : NULL;
        if (is_sound && !misfit && !g->rows++) g->first_row = *next;
        for (size_t i = 0; i < fields; i++)
            values[i].size = g->sizes[i] = is_sound && !misfit ? values[i].size : g->sizes[i];
        if (misfit && feed_is_separable(g->feed)) break;
        if (misfit)
            TRY(gather_refuse_row(
                g, *next, 0,
                status_invalid("\"%s\" has another shape than in the rows before, with "
                               "which it must share a batch",
                               misfit->name)));
    }
    return NULL;
}

/* A fixed batch is filled up with its last row. */
static tufa_status *pad(field_values *values, int64_t rows, int64_t wanted) {
    size_t size = values->size / (size_t)int_max(rows, 1);
    for (; rows < wanted && size; rows++) {
        char *room;
        TRY_ALLOC(room = field_extend(values, size));
        memcpy(room, room - size, size);
    }
    return NULL;
}

static tufa_status *shape_whole_table(const field *f, tensor_shape *shape) {
    tensor_shape table = *shape;
    bool is_vector = f->declared.rank == 1 && table.dims[0] > 1 && table.dims[1] > 1;
    REQUIRE(!is_vector && (field_fits(&f->declared, &table, shape) ||
                           field_fits(&f->declared, &SHAPE(shape_count(&table)), shape)),
            "the table has %" PRId64 " rows of %" PRId64 " columns, but input \"%s\" is %s",
            table.dims[0], table.dims[1], f->name, SHAPE_TEXT(&f->declared));
    return NULL;
}

tufa_status *gather_inputs(gatherer *g, array_list *out) {
    mem_arena *arena = &g->worker->scratch.arena;
    REQUIRE(gather_rows_fed(g) == g->rows || feed_is_separable(g->feed),
            "the model takes exactly %" PRId64 " rows at a time, which leaves %" PRId64 " over. "
            "Padding could change their results: %s",
            gather_rows_fed(g), g->rows, g->feed->verdict.obstacle);
    LIST_EACH(array, g->feed->arrays) TRY(LIST_PUSH(arena, out, *array));
    for (size_t i = 0; i < g->feed->fields.count; i++) {
        const field *f = g->feed->fields.items[i];
        if (!feed_takes(f)) continue;
        tensor_shape *shape;
        TRY_NEW(shape, arena, 1);
        *shape = shape_is_static(&f->shape) ? f->shape : g->shapes[i];
        if (f->has_batch_axis) TRY(shape_insert(shape, 0, gather_rows_fed(g)));
        if (f->is_whole_table) TRY(shape_whole_table(f, shape));
        TRY(pad(&g->worker->values[i], g->rows, gather_rows_fed(g)));
        TRY(LIST_PUSH(
            arena, out,
            (tufa_tensor){f->name, f->dtype, shape->rank, shape->dims, g->worker->values[i].data}));
    }
    return NULL;
}
