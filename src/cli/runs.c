#include "cli/runs.h"

#include "cli/gather.h"
#include "cli/progress.h"
#include "data/view.h"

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
static tufa_status *copy_run(gatherer *g, mem_arena *arena, array_list *out) {
    array_list inputs = {0};
    TRY(gather_inputs(g, &inputs));
    for (size_t i = out->count; i < inputs.count; i++) TRY(add_copy(inputs.items[i], arena, out));
    return NULL;
}

static tufa_status *copy_first_run(gatherer *g, mem_arena *arena, array_list *out) {
    TRY(gather_start(g));
    TRY(gather_rows(g, &(int64_t){0}, g->batch->count));
    return copy_run(g, arena, out);
}

static tufa_status *copy_runs(gatherer *g, mem_arena *arena, run_list *out) {
    TRY(gather_start(g));
    for (int64_t next = 0; next < g->batch->count;) {
        TRY(gather_rows(g, &next, g->batch->count));
        run_inputs run = {.rows = g->rows, .rows_fed = gather_rows_fed(g)};
        LIST_EACH(array, g->feed->arrays) TRY(LIST_PUSH(arena, &run.arrays, *array));
        TRY(copy_run(g, arena, &run.arrays));
        for (size_t i = 0; i < g->feed->fields.count; i++) {
            const field *f = g->feed->fields.items[i];
            tufa_tensor kept = {f->name, TUFA_STRING, 1, &g->rows, g->worker->values[i].data};
            if (f->role == FIELD_KEPT) TRY(add_copy(kept, arena, &run.arrays));
        }
        TRY(LIST_PUSH(arena, out, run));
    }
    return NULL;
}

tufa_status *runs_read_all(cli_args *args, tufa_entry *entry, const array_list *arrays,
                           run_list *out) {
    feed f;
    batch_worker w = {.recipe = &(batch_recipe){.feed = &f}};
    tufa_status *error = feed_open(args, entry, arrays, NULL, &f);
    for (bool is_last = false; !error && !is_last;) {
        batch b = {0};
        batch_read(&f, &b);
        error =
            b.error
                ?: copy_runs(&(gatherer){.feed = &f, .worker = &w, .batch = &b}, &args->arena, out);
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
    gatherer g = {.feed = &f, .worker = &w, .batch = &b};
    if (!error) error = copy_first_run(&g, &args->arena, inputs);
    if (!error && !is_only) error = tell_of_first(g.rows, &args->arena);
    batch_free_worker(&w);
    batch_free(&b);
    feed_close(&f);
    return error;
}

tufa_status *runs_read_first(cli_args *args, tufa_entry *entry, array_list *inputs) {
    return take_run(args, entry, false, inputs);
}

tufa_status *runs_read_as_one(cli_args *args, tufa_entry *entry, array_list *inputs) {
    return take_run(args, entry, true, inputs);
}
