#include "cli/batch.h"

#include "cli/gather.h"
#include "cli/outputs.h"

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

static tufa_status *score_range(gatherer *g, int64_t begin, int64_t end);

/* Halving finds the rows that the model refuses, if it treats each on its own. */
static tufa_status *find_culprits(gatherer *g, int64_t end, tufa_status *error) {
    int64_t begin = g->first_row, middle = (begin + end) / 2;
    if (!g->rows || !feed_is_separable(g->feed) || !gather_is_fault_of_row(error)) return error;
    if (g->rows == 1) return gather_refuse_row(g, begin, 0, error);
    tufa_status_free(error);
    TRY(score_range(g, begin, middle));
    return score_range(g, middle, end);
}

static tufa_status *run(gatherer *g, int64_t end) {
    batch_worker *w = g->worker;
    array_list inputs = {0};
    tufa_result *result;
    TRY(gather_inputs(g, &inputs));
    tufa_status *error = tufa_run(g->feed->entry, inputs.items, inputs.count, &result);
    if (error) return find_culprits(g, end, error);
    finished_run done = {g->feed, &w->recipe->ranking, w->values, result,
                         g->rows, gather_rows_fed(g)};
    result_columns columns = {0};
    error = outputs_as_columns(&done, &w->scratch.arena, &columns);
    if (!error) error = results_encode(w->recipe->format, &columns, done.rows, &g->batch->results);
    tufa_result_free(result);
    return error;
}

static tufa_status *score_range(gatherer *g, int64_t begin, int64_t end) {
    while (begin < end) {
        TRY(gather_rows(g, &begin, end));
        if (g->rows) TRY(run(g, begin));
    }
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
    gatherer g = {.feed = w->recipe->feed, .worker = w, .batch = b};
    if (b->error && !feed_is_separable(g.feed)) return;
    tufa_status *error = gather_start(&g);
    if (!error) error = g.feed->sources.count ? score_range(&g, 0, b->count) : run(&g, 0);
    for (int64_t i = 0; g.rejects && i < b->count; i++) {
        if (g.rejects[i].error) list_reject(b, &g.rejects[i]);
        tufa_status_free(g.rejects[i].error);
    }
    if (!error) error = text_status(&b->rejects);
    if (!error) return;
    tufa_status_free(b->error);
    b->error = error;
}
