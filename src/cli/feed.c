#include "cli/feed.h"

#include "cli/progress.h"

enum {
    MOST_ROWS = 1024, /* in a run; more gain nothing, and leave the cache */
    MOST_FILES = 16,
    LARGEST_TENSOR = 2 << 20, /* bytes that a run aims to stay within */
    FEWEST_ROWS = 256, /* of a table that a thread takes at once, if they are small */
};

static const tufa_tensor *array_for(const feed *f, const field *input) {
    LIST_EACH(array, f->arrays)
        if (array->name && !strcmp(array->name, input->name)) return array;
    return NULL;
}

static tufa_status *open_source(cli_args *args, feed *f, const job_source *given, const field *all,
                                feed_source *out) {
    for (size_t i = 0; i < tufa_entry_signature(f->entry)->input_count; i++)
        if (given->name ? !strcmp(all[i].name, given->name) : !array_for(f, &all[i]))
            TRY(LIST_PUSH(&args->arena, &out->inputs, all[i]));
    REQUIRE(out->inputs.count, "the model has no input left for %s", given->patterns.items[0]);
    LIST_EACH(pattern, &given->patterns) TRY(paths_expand(*pattern, &args->arena, &out->paths));
    TRY(dataset_open(&out->paths, out->inputs.items, out->inputs.count, &out->options, &out->data));
    out->first_field = f->fields.count;
    f->has_file_rows |= dataset_has_file_rows(out->data);
    LIST_EACH(found, dataset_fields(out->data)) TRY(LIST_PUSH(&args->arena, &f->fields, found));
    return NULL;
}

/* The first source names the rows. */
static tufa_status *open_sources(cli_args *args, feed *f, const job_sources *given,
                                 const result_choices *results, const field *inputs) {
    dataset_options options;
    TRY(choices_of_rows(args, &options));
    options.is_named = flag_value(args, FLAG_INPUT);
    if (results) {
        options.keeps_json = results->format == RESULTS_JSONL;
        options.names_files = !results->path || arrays_format_of(results->path) != ARRAYS_NPY;
        options.names_records = options.names_files && results->rejects_path;
    }
    TRY_NEW(f->sources.items, &args->arena, given->count);
    LIST_EACH(source, given) {
        feed_source *opened = &f->sources.items[f->sources.count++];
        opened->options = options;
        TRY(open_source(args, f, source, inputs, opened));
        options.keep.count = options.names_files = options.names_records = false;
        if (dataset_has_file_rows(opened->data)) options.media = (media_options){0};
    }
    return NULL;
}

/* Finds whether the model has a batch of its own, and whether each row may have its own shape. */
static tufa_status *survey_fields(feed *f) {
    LIST_EACH(item, &f->fields) {
        const field *input = *item;
        if (!feed_takes(input)) continue;
        f->is_whole_table |= input->is_whole_table;
        f->has_open_shapes |= !shape_is_static(&input->shape);
        int64_t batch = input->declared.rank > 0 ? input->declared.dims[0] : DIM_UNKNOWN;
        if (!input->has_batch_axis) batch = 1;
        if (!dim_is_known(batch) || input->is_whole_table) continue;
        REQUIRE(batch && (!f->is_fixed || batch == f->run_rows),
                "input \"%s\" takes %" PRId64 " row%s at a time, which the others do not",
                input->name, batch, batch == 1 ? "" : "s");
        f->is_fixed = true, f->run_rows = batch;
    }
    f->is_alone = f->run_rows == 1;
    return NULL;
}

static tufa_status *describe_input(const feed *f, const field *input, batching_input *out) {
    const tufa_tensor *array = array_for(f, input);
    *out = (batching_input){.shape = input->declared};
    if (array) return shape_from_dims(array->shape, array->rank, &out->shape);
    LIST_EACH(fed, &f->fields) {
        if (!feed_takes(*fed) || (*fed)->name != input->name || f->is_alone) continue;
        *out = (batching_input){(*fed)->shape, true};
        TRY(shape_insert(&out->shape, 0, f->is_fixed ? f->run_rows : DIM_UNKNOWN));
    }
    return NULL;
}

static tufa_status *analyse(feed *f, const field *inputs, mem_arena *arena) {
    size_t count = tufa_entry_signature(f->entry)->input_count;
    batching_input *described;
    TRY_NEW(described, arena, count);
    for (size_t i = 0; i < count; i++) TRY(describe_input(f, &inputs[i], &described[i]));
    return tooling_analyse_rows(f->entry, described, arena, &f->verdict);
}

static int64_t bytes_of_row(const feed *f) {
    int64_t bytes = int_max(f->verdict.row_bytes, 1);
    LIST_EACH(input, &f->fields)
        bytes = int_max(bytes, dim_mul(shape_count(&(*input)->shape), sizeof(float)));
    return bytes;
}

/* No choice depends on the threads, so neither do the results. */
static tufa_status *choose_batches(cli_args *args, feed *f, const field *inputs) {
    int64_t asked, fitting = f->has_file_rows ? MOST_FILES : MOST_ROWS;
    TRY(flag_count(args, FLAG_BATCH_SIZE, &asked));
    TRY(survey_fields(f));
    f->is_whole_table |= !f->sources.count;
    if (f->is_whole_table) {
        REQUIRE(!asked && !flag_value(args, FLAG_KEEP),
                "the whole table is one input, so --keep and --batch-size do not apply");
        f->verdict.obstacle = "the table is one input";
        f->is_fixed = f->is_alone = false, f->run_rows = f->batch_rows = FEED_WHOLE;
        return NULL;
    }
    REQUIRE(!asked || !f->is_fixed || asked == f->run_rows,
            "--batch-size %" PRId64 ": the model takes %" PRId64 " at a time", asked, f->run_rows);
    TRY(analyse(f, inputs, &args->arena));
    while (fitting > 1 && bytes_of_row(f) > LARGEST_TENSOR / fitting) fitting /= 2;
    if (f->has_file_rows && f->has_open_shapes) fitting = 1;
    if (!f->is_fixed) f->run_rows = asked ?: f->verdict.obstacle ? FEED_WHOLE : fitting;
    f->batch_rows = f->run_rows * int_max(1, int_min(fitting, FEWEST_ROWS) / f->run_rows);
    return NULL;
}

tufa_status *feed_open(cli_args *args, tufa_entry *entry, const array_list *arrays,
                       const result_choices *results, feed *out) {
    *out = (feed){.entry = entry, .arrays = arrays, .rows_left = INT64_MAX};
    job_sources given;
    field *inputs;
    TRY(job_find_sources(args, &given));
    TRY(tooling_input_fields(entry, &args->arena, &inputs));
    TRY(choices_for_fields(args, inputs, tufa_entry_signature(entry)->input_count));
    TRY(open_sources(args, out, &given, results, inputs));
    return choose_batches(args, out, inputs);
}

void feed_close(feed *f) {
    LIST_EACH(source, &f->sources) dataset_close(source->data);
}

tufa_status *feed_explain(const feed *f, mem_arena *arena) {
    const char *obstacle = f->verdict.obstacle, *message;
    if (f->is_whole_table || !obstacle || (f->is_alone && !f->verdict.has_state)) return NULL;
    if (f->run_rows == FEED_WHOLE)
        message = arena_printf(arena,
                               "running all rows as one batch, in memory, because they may not be "
                               "independent: %s. To run them N at a time all the same, say "
                               "--batch-size N",
                               obstacle);
    else
        message = arena_printf(arena,
                               "running the rows %" PRId64 " at a time, in order; a row's results "
                               "may depend on other rows: %s",
                               f->run_rows, obstacle);
    TRY_ALLOC(message);
    progress_tell(message);
    return NULL;
}
