#include "cli/batch.h"

#include "cli/outputs.h"
#include "cli/progress.h"
#include "data/view.h"

enum { MOST_BYTES = 4 << 20 }; /* of records in a batch that may end anywhere */

/* Gives false, with no error, after the last. */
static tufa_status *read_row(feed *f, batch *b, bool *found) {
    const feed_source *sources = f->sources.items;
    *found = f->rows_left-- > 0;
    if (!*found) return NULL;
    for (size_t i = 0; i < f->sources.count; i++) {
        dataset_row row;
        TRY(dataset_next(sources[i].data, &b->arena, &row));
        REQUIRE(!i || *found == (row.path != NULL), "%s has fewer rows than %s",
                sources[*found ? i : 0].paths.items[0], sources[*found ? 0 : i].paths.items[0]);
        *found = row.path;
        if (*found) TRY(LIST_PUSH(&b->arena, &b->rows, row));
    }
    return NULL;
}

void batch_read(feed *f, batch *out) {
    bool found = f->sources.count, may_end = !f->verdict.obstacle && !f->is_fixed;
    while (found && out->count < f->batch_rows && !(may_end && out->arena.total > MOST_BYTES)) {
        out->error = read_row(f, out, &found);
        found &= !out->error;
        out->count += found;
    }
    out->is_last = !found;
    out->progress = f->sources.count ? dataset_progress(f->sources.items[0].data) : -1;
}

void batch_free(batch *b) {
    tufa_status_free(b->error);
    results_free_chunk(&b->results);
    text_free(&b->rejects);
    arena_free(&b->arena);
    *b = (batch){0};
}

void batch_free_worker(batch_worker *w) {
    for (size_t i = 0; w->values && i < w->recipe->feed->fields.count; i++)
        mem_free(w->values[i].data);
    mem_free(w->values);
    row_scratch_free(&w->scratch);
}

/* A row that was skipped. */
typedef struct {
    tufa_status *error;
    const dataset_row *row;
} reject;

typedef struct {
    const feed *feed;
    batch_worker *worker;
    batch *batch;
    reject *rejects; /* for each row, if they are skipped */

    /* The run that is being gathered. */
    int64_t rows, first_row;
    size_t *sizes; /* of each field's values, up to the last whole row */
    tensor_shape *shapes; /* of each field's rows */
} scorer;

static const dataset_row *row_of(const scorer *s, int64_t index, size_t source) {
    return &s->batch->rows.items[(size_t)index * s->feed->sources.count + source];
}

/* Running out of memory or time is no fault of a row. */
static bool is_fault_of_row(const tufa_status *error) {
    return tufa_status_code(error) != TUFA_RESOURCE_EXHAUSTED && !status_is_halt(error);
}

static tufa_status *refuse_row(scorer *s, int64_t index, size_t source, tufa_status *error) {
    const dataset_row *row = row_of(s, index, source);
    if (!s->rejects || !is_fault_of_row(error)) return dataset_blame(row, error);
    s->rejects[index] = (reject){error, row};
    return NULL;
}

/* *is_sound is false for a row that was skipped. */
static tufa_status *decode(scorer *s, int64_t index, bool *is_sound) {
    *is_sound = !s->rejects || !s->rejects[index].error;
    for (size_t i = 0; *is_sound && i < s->feed->sources.count; i++) {
        const feed_source *source = &s->feed->sources.items[i];
        tufa_status *error = dataset_decode(source->data, row_of(s, index, i), &s->worker->scratch,
                                            s->worker->values + source->first_field);
        *is_sound = !error;
        if (error) return refuse_row(s, index, i, error);
    }
    return NULL;
}

/* Rows of one run must have one shape. Gives the field in which the newest differs, if any. */
static const field *find_misfit(const scorer *s) {
    for (size_t i = 0; i < s->feed->fields.count; i++) {
        const field *f = s->feed->fields.items[i];
        const tensor_shape *newest = &s->worker->values[i].shape;
        if (!f->shape.rank || !feed_takes(f) || shape_is_static(&f->shape)) continue;
        if (!s->rows) s->shapes[i] = *newest;
        else if (!shape_same(&s->shapes[i], newest)) return f;
    }
    return NULL;
}

/* Decodes rows from *next on, for as long as they can share a run. */
static tufa_status *gather(scorer *s, int64_t *next, int64_t end) {
    field_values *values = s->worker->values;
    size_t fields = s->feed->fields.count;
    arena_free(&s->worker->scratch.arena);
    for (size_t i = 0; i < fields; i++) values[i].size = s->sizes[i] = 0;
    for (s->rows = 0; *next < end && s->rows < s->feed->run_rows; ++*next) {
        bool is_sound;
        TRY(decode(s, *next, &is_sound));
        const field *misfit = is_sound && s->feed->has_open_shapes ? find_misfit(s) : NULL;
        if (is_sound && !misfit && !s->rows++) s->first_row = *next;
        for (size_t i = 0; i < fields; i++)
            values[i].size = s->sizes[i] = is_sound && !misfit ? values[i].size : s->sizes[i];
        if (misfit && feed_is_separable(s->feed)) break;
        if (misfit)
            TRY(refuse_row(s, *next, 0,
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

static int64_t rows_fed(const scorer *s) { return s->feed->is_fixed ? s->feed->run_rows : s->rows; }

static tufa_status *list_inputs(scorer *s, array_list *out) {
    mem_arena *arena = &s->worker->scratch.arena;
    REQUIRE(rows_fed(s) == s->rows || feed_is_separable(s->feed),
            "the model takes exactly %" PRId64 " rows at a time, which leaves %" PRId64 " over. "
            "Padding could change their results: %s",
            rows_fed(s), s->rows, s->feed->verdict.obstacle);
    LIST_EACH(array, s->feed->arrays) TRY(LIST_PUSH(arena, out, *array));
    for (size_t i = 0; i < s->feed->fields.count; i++) {
        const field *f = s->feed->fields.items[i];
        if (!feed_takes(f)) continue;
        tensor_shape *shape;
        TRY_NEW(shape, arena, 1);
        *shape = shape_is_static(&f->shape) ? f->shape : s->shapes[i];
        if (f->has_batch_axis) TRY(shape_insert(shape, 0, rows_fed(s)));
        if (f->is_whole_table) TRY(shape_whole_table(f, shape));
        TRY(pad(&s->worker->values[i], s->rows, rows_fed(s)));
        TRY(LIST_PUSH(
            arena, out,
            (tufa_tensor){f->name, f->dtype, shape->rank, shape->dims, s->worker->values[i].data}));
    }
    return NULL;
}

static tufa_status *score_range(scorer *s, int64_t begin, int64_t end);

/* Halving finds the rows that the model refuses, if it treats each on its own. */
static tufa_status *find_culprits(scorer *s, int64_t end, tufa_status *error) {
    int64_t begin = s->first_row, middle = (begin + end) / 2;
    if (!s->rows || !feed_is_separable(s->feed) || !is_fault_of_row(error)) return error;
    if (s->rows == 1) return refuse_row(s, begin, 0, error);
    tufa_status_free(error);
    TRY(score_range(s, begin, middle));
    return score_range(s, middle, end);
}

static tufa_status *run(scorer *s, int64_t end) {
    batch_worker *w = s->worker;
    array_list inputs = {0};
    tufa_result *result;
    TRY(list_inputs(s, &inputs));
    tufa_status *error = tufa_run(s->feed->entry, inputs.items, inputs.count, &result);
    if (error) return find_culprits(s, end, error);
    finished_run done = {s->feed, &w->recipe->ranking, w->values, result, s->rows, rows_fed(s)};
    result_columns columns = {0};
    error = outputs_as_columns(&done, &w->scratch.arena, &columns);
    if (!error) error = results_encode(w->recipe->format, &columns, done.rows, &s->batch->results);
    tufa_result_free(result);
    return error;
}

static tufa_status *score_range(scorer *s, int64_t begin, int64_t end) {
    while (begin < end) {
        TRY(gather(s, &begin, end));
        if (s->rows) TRY(run(s, begin));
    }
    return NULL;
}

static tufa_status *start(scorer *s) {
    size_t fields = s->feed->fields.count;
    batch_worker *w = s->worker;
    if (!w->values) TRY_ALLOC(w->values = mem_zalloc((fields + 1) * sizeof *w->values));
    if (w->recipe->skips && !s->feed->is_whole_table)
        TRY_NEW(s->rejects, &s->batch->arena, s->batch->count);
    TRY_NEW(s->sizes, &s->batch->arena, fields);
    TRY_NEW(s->shapes, &s->batch->arena, fields);
    return NULL;
}

static void list_reject(batch *b, const reject *r) {
    csv_put_text(&b->rejects, str_of(r->row->path));
    text_printf(&b->rejects, ",%.0" PRId64 ",", r->row->line);
    csv_put_text(&b->rejects, str_of(tufa_status_message(r->error)));
    text_add(&b->rejects, ",");
    csv_put_text(&b->rejects, dataset_row_text(r->row));
    text_add(&b->rejects, "\n");
    b->rejected++;
}

/* A fault among the rows comes before one that ended their reading. */
void batch_score(batch_worker *w, batch *b) {
    scorer s = {.feed = w->recipe->feed, .worker = w, .batch = b};
    if (b->error && !feed_is_separable(s.feed)) return;
    tufa_status *error = start(&s);
    if (!error) error = s.feed->sources.count ? score_range(&s, 0, b->count) : run(&s, 0);
    for (int64_t i = 0; s.rejects && i < b->count; i++) {
        if (s.rejects[i].error) list_reject(b, &s.rejects[i]);
        tufa_status_free(s.rejects[i].error);
    }
    if (!error) error = text_status(&b->rejects);
    if (!error) return;
    tufa_status_free(b->error);
    b->error = error;
}

static tufa_status *add_copy(tufa_tensor array, mem_arena *arena, array_list *out) {
    tensor view, copy = {0};
    TRY(view_as_tensor(&array, &view));
    TRY(tensor_copy(NULL, &view, &copy));
    TRY(arena_adopt(arena, copy.owner));
    TRY_ALLOC(array.shape = arena_copy(arena, view.shape.dims, sizeof view.shape.dims));
    TRY_ALLOC(array.name = arena_strdup(arena, array.name));
    array.data = copy.data;
    return LIST_PUSH(arena, out, array);
}

/* `out` has the feed's arrays already. */
static tufa_status *copy_run(scorer *s, mem_arena *arena, array_list *out) {
    array_list inputs = {0};
    TRY(list_inputs(s, &inputs));
    for (size_t i = out->count; i < inputs.count; i++) TRY(add_copy(inputs.items[i], arena, out));
    return NULL;
}

static tufa_status *copy_first_run(scorer *s, mem_arena *arena, array_list *out) {
    TRY(start(s));
    TRY(gather(s, &(int64_t){0}, s->batch->count));
    return copy_run(s, arena, out);
}

static tufa_status *copy_runs(scorer *s, mem_arena *arena, batch_runs *out) {
    TRY(start(s));
    for (int64_t next = 0; next < s->batch->count;) {
        TRY(gather(s, &next, s->batch->count));
        batch_run run = {.rows = s->rows, .rows_fed = rows_fed(s)};
        LIST_EACH(array, s->feed->arrays) TRY(LIST_PUSH(arena, &run.arrays, *array));
        TRY(copy_run(s, arena, &run.arrays));
        for (size_t i = 0; i < s->feed->fields.count; i++) {
            const field *f = s->feed->fields.items[i];
            tufa_tensor kept = {f->name, TUFA_STRING, 1, &s->rows, s->worker->values[i].data};
            if (f->role == FIELD_KEPT) TRY(add_copy(kept, arena, &run.arrays));
        }
        TRY(LIST_PUSH(arena, out, run));
    }
    return NULL;
}

tufa_status *batch_all_runs(cli_args *args, tufa_entry *entry, const array_list *arrays,
                            batch_runs *out) {
    feed f;
    batch_worker w = {.recipe = &(batch_recipe){.feed = &f}};
    tufa_status *error = feed_open(args, entry, arrays, NULL, &f);
    for (bool is_last = false; !error && !is_last;) {
        batch b = {0};
        batch_read(&f, &b);
        error =
            b.error
                ?: copy_runs(&(scorer){.feed = &f, .worker = &w, .batch = &b}, &args->arena, out);
        is_last = b.is_last, b.error = NULL;
        batch_free(&b);
    }
    batch_free_worker(&w);
    feed_close(&f);
    return error;
}

static tufa_status *tell_of_first(int64_t rows, mem_arena *arena) {
    const char *note = arena_printf(arena, "timing the first batch, of %" PRId64 " row%s", rows,
                                    rows == 1 ? "" : "s");
    TRY_ALLOC(note);
    progress_tell(note);
    return NULL;
}

static tufa_status *read_every_row(feed *f, batch *b) {
    if (!f->is_fixed && !f->is_alone) f->run_rows = FEED_WHOLE;
    f->batch_rows = FEED_WHOLE;
    f->verdict.obstacle = "they are all one run";
    batch_read(f, b);
    REQUIRE(b->count <= f->run_rows, "there are %" PRId64 " rows, and one run takes %" PRId64,
            b->count, f->run_rows);
    return NULL;
}

static tufa_status *take_run(cli_args *args, tufa_entry *entry, bool is_only, array_list *inputs) {
    job_sources sources;
    TRY(job_find_sources(args, &sources));
    if (!sources.count) return NULL;
    feed f;
    batch b = {0};
    batch_worker w = {.recipe = &(batch_recipe){.feed = &f}};
    tufa_status *error = feed_open(args, entry, inputs, NULL, &f);
    if (!error && is_only) error = read_every_row(&f, &b);
    else if (!error) batch_read(&f, &b);
    if (!error) error = b.error, b.error = NULL;
    scorer s = {.feed = &f, .worker = &w, .batch = &b};
    if (!error) error = copy_first_run(&s, &args->arena, inputs);
    if (!error && !is_only) error = tell_of_first(s.rows, &args->arena);
    batch_free_worker(&w);
    batch_free(&b);
    feed_close(&f);
    return error;
}

tufa_status *batch_first_run(cli_args *args, tufa_entry *entry, array_list *inputs) {
    return take_run(args, entry, false, inputs);
}

tufa_status *batch_only_run(cli_args *args, tufa_entry *entry, array_list *inputs) {
    return take_run(args, entry, true, inputs);
}
