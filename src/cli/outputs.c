#include "cli/outputs.h"

/* The first axis of the first output that has one. */
static int64_t rows_of_outputs(const tufa_result *result) {
    const tufa_tensor *output;
    for (size_t i = 0; (output = tufa_result_output(result, i)); i++)
        if (output->rank && output->shape[0]) return output->shape[0];
    return 1;
}

static bool is_batched(const feed *f) {
    LIST_EACH(input, &f->fields)
        if (feed_takes(*input) && (*input)->has_batch_axis) return true;
    return !f->is_alone;
}

static tufa_status *column_of(const finished_run *run, size_t index, result_column *out) {
    const tufa_tensor *output = tufa_result_output(run->result, index);
    const feed *f = run->feed;
    *out = (result_column){.name = output->name, .dtype = output->dtype, .data = output->data};
    TRY(shape_from_dims(output->shape, output->rank, &out->shape));
    bool has_rows = output->rank && output->shape[0] == run->rows_fed && is_batched(f);
    if (!f->is_alone && !f->verdict.obstacle) {
        if (!has_rows && !f->verdict.is_shared[index])
            return status_internal("output \"%s\" has lost its rows", output->name);
        has_rows = !f->verdict.is_shared[index];
    }
    if (has_rows) shape_remove(&out->shape, 0);
    out->is_shared = !has_rows && !f->is_alone;
    return NULL;
}

/* A kept column gives way to a result of the same name. */
static tufa_status *add_carried(const finished_run *run, const result_columns *results,
                                mem_arena *arena, result_columns *out) {
    for (size_t i = 0; !run->feed->is_whole_table && i < run->feed->fields.count; i++) {
        const field *f = run->feed->fields.items[i];
        if (f->role == FIELD_INPUT) continue;
        result_column column = {.name = f->name, .dtype = f->dtype, .data = run->values[i].data};
        column.is_json = run->feed->sources.items[0].options.keeps_json;
        LIST_EACH(result, results)
            if (!strcmp(result->name, f->name))
                TRY_ALLOC(column.name = arena_printf(arena, "input_%s", f->name));
        TRY(LIST_PUSH(arena, out, column));
    }
    return NULL;
}

tufa_status *outputs_as_columns(finished_run *run, mem_arena *arena, result_columns *out) {
    result_columns outputs = {0}, results = {0};
    if (run->feed->is_whole_table) run->rows = run->rows_fed = rows_of_outputs(run->result);
    bool has_rows = false;
    for (size_t i = 0; tufa_result_output(run->result, i); i++) {
        result_column column;
        TRY(column_of(run, i, &column));
        TRY(LIST_PUSH(arena, &outputs, column));
        has_rows |= !column.is_shared;
    }
    TRY(ranking_apply(run->ranking, &outputs, run->rows, arena, &results));
    TRY(add_carried(run, &results, arena, out));
    /* A summary of a whole table is not repeated for each of its rows. */
    if (!has_rows && !out->count && run->feed->verdict.obstacle) run->rows = 1;
    LIST_EACH(result, &results) TRY(LIST_PUSH(arena, out, *result));
    return NULL;
}
