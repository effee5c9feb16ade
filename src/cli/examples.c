#include "cli/examples.h"

#include "base/file.h"
#include "cli/runs.h"
#include "data/rows/number.h"
#include "data/rows/paths.h"
#include "data/view.h"

/* ---- Inputs ---- */

/* NULL for none at all. */
static tufa_status *list_names(cli_args *args, cli_flag flag, const char *const **out) {
    word_list names = {0};
    LIST_EACH(name, &args->values[flag]) TRY(LIST_PUSH(&args->arena, &names, *name));
    if (names.count) TRY(LIST_PUSH(&args->arena, &names, NULL));
    *out = names.items;
    return NULL;
}

/* Rows are read as the first signature's inputs. */
static tufa_status *read_rows(cli_args *args, const array_list *arrays, run_list *out) {
    const char *signature = flag_value(args, FLAG_SIGNATURES), *const * feeds, *const * fetches;
    TRY(list_names(args, FLAG_FEED, &feeds));
    TRY(list_names(args, FLAG_OUTPUTS, &fetches));
    if (signature && !strcmp(signature, "*")) signature = NULL;
    tufa_model *model;
    tufa_entry *entry = NULL;
    TRY(tufa_model_load(args->model, args->options, &model));
    tufa_status *error = tufa_entry_open_tensors(model, signature, feeds, fetches, &entry)
                             ?: runs_read_all(args, entry, arrays, out);
    tufa_entry_free(entry);
    tufa_model_free(model);
    return error;
}

/* What --inputs or --input gives. A run of arrays alone has no count of rows. */
static tufa_status *read_runs(cli_args *args, run_list *out) {
    run_inputs whole = {0};
    job_sources sources;
    size_t before = out->count;
    TRY(job_read_inputs(args, &whole.arrays));
    TRY(job_find_sources(args, &sources));
    TRY(sources.count ? read_rows(args, &whole.arrays, out) : LIST_PUSH(&args->arena, out, whole));
    REQUIRE(out->count > before, "%s has no rows", sources.items[0].patterns.items[0]);
    return NULL;
}

/* The readers look at --inputs, so the path stands in for that. */
static tufa_status *read_runs_at(cli_args *args, const char *path, run_list *out) {
    word_list inputs = args->values[FLAG_INPUTS], input = args->values[FLAG_INPUT];
    args->values[FLAG_INPUTS] = (word_list){&path, 1, 1}, args->values[FLAG_INPUT].count = 0;
    tufa_status *error = read_runs(args, out);
    args->values[FLAG_INPUTS] = inputs, args->values[FLAG_INPUT] = input;
    return error;
}

/* In a folder of arrays, each file is a batch. */
static tufa_status *read_calibration(cli_args *args, const char *path, run_list *out) {
    path_list files = {0};
    size_t before = out->count;
    TRY(paths_expand(path, &args->arena, &files));
    LIST_EACH(each, &files)
        if (paths_kind_by_name(*each) == KIND_ARRAYS) TRY(read_runs_at(args, *each, out));
    return out->count > before ? NULL : read_runs_at(args, path, out);
}

/* ---- Labels ---- */

static tufa_status *parse_labels(const str *words, int64_t count, mem_arena *arena,
                                 tufa_tensor *out) {
    int64_t *numbers; /* and then their count, which is the shape */
    TRY_NEW(numbers, arena, count + 1);
    for (int64_t i = 0; i < count; i++)
        TRY(number_read(number_trim(words[i]), MARK_POINT, TUFA_I64, &numbers[i]));
    numbers[count] = count;
    *out = (tufa_tensor){NULL, TUFA_I64, 1, &numbers[count], numbers};
    return NULL;
}

static tufa_status *read_label_file(const char *path, mem_arena *arena, tufa_tensor *out) {
    if (paths_kind_by_name(path) == KIND_ARRAYS) {
        array_list found = {0};
        TRY(arrays_read(path, arena, &found));
        REQUIRE(found.count == 1 && found.items[0].rank,
                "expected one array, with a row for each example");
        *out = found.items[0];
        return NULL;
    }
    str rest, line;
    LIST(str) lines = {0};
    TRY(file_read_path(path, arena, &rest));
    while (str_next(&rest, '\n', &line)) TRY(LIST_PUSH(arena, &lines, line));
    return parse_labels(lines.items, (int64_t)lines.count, arena, out);
}

/* Takes the next rows off the front of `rest`. */
static tufa_status *take_rows(tensor *rest, int64_t rows, mem_arena *arena, tufa_tensor *out) {
    tensor_shape *shape;
    REQUIRE(rows <= rest->shape.dims[0], "there are fewer than the examples");
    TRY_ALLOC(shape = arena_copy(arena, &rest->shape, sizeof *shape));
    shape->dims[0] = rows, rest->shape.dims[0] -= rows;
    *out = (tufa_tensor){NULL, rest->dtype, shape->rank, shape->dims, rest->data};
    rest->data = tensor_at(rest, shape_count(shape));
    return NULL;
}

static tufa_status *labels_from_file(const char *path, const run_list *runs, mem_arena *arena,
                                     tufa_tensor *out) {
    tufa_tensor all;
    tensor rest;
    TRY(read_label_file(path, arena, &all));
    TRY(view_as_tensor(&all, &rest));
    LIST_EACH(run, runs) {
        const tufa_tensor *first = run->arrays.items;
        int64_t rows = run->rows ?: run->arrays.count && first->rank ? first->shape[0] : 1;
        TRY(take_rows(&rest, rows, arena, out++));
    }
    REQUIRE(!rest.shape.dims[0], "there are %" PRId64 " more than the examples",
            rest.shape.dims[0]);
    return NULL;
}

/* The array or column is no input, so it leaves the run. *out is left alone if there is none. */
static tufa_status *take_named(const char *name, array_list *arrays, mem_arena *arena,
                               tufa_tensor *out) {
    for (size_t i = 0; i < arrays->count; i++) {
        if (strcmp(arrays->items[i].name ?: "", name)) continue;
        *out = arrays->items[i], arrays->items[i] = arrays->items[--arrays->count];
        if (out->dtype == TUFA_STRING && out->rank == 1)
            return parse_labels(out->data, out->shape[0], arena, out);
    }
    return NULL;
}

static tufa_status *find_labels(const char *given, run_list *runs, mem_arena *arena,
                                tufa_tensor *out) {
    if (file_kind_of(given) != FILE_ABSENT) return labels_from_file(given, runs, arena, out);
    LIST_EACH(run, runs) {
        TRY(take_named(given, &run->arrays, arena, out));
        REQUIRE(out++->dtype, "there is no file, array or column of that name");
    }
    return NULL;
}

/* ---- Batches ---- */

/* A run that was filled up would count its last example many times, so it has no labels. */
static tufa_status *add_batches(cli_args *args, tufa_batch_use use, const char *labelled_by,
                                run_list *runs, example_batches *out) {
    tufa_tensor *labels;
    TRY_NEW(labels, &args->arena, runs->count);
    if (labelled_by)
        TRY(find_labels(labelled_by, runs, &args->arena, labels), "--labels %s", labelled_by);
    for (size_t i = 0; i < runs->count; i++) {
        const run_inputs *run = &runs->items[i];
        bool is_labelled = labelled_by && run->rows == run->rows_fed;
        TRY(LIST_PUSH(&args->arena, out,
                      (tufa_batch){use, run->arrays.items, run->arrays.count,
                                   is_labelled ? &labels[i] : NULL}));
    }
    return NULL;
}

/* The labels are those of the data to check on, or if there is none, of the calibration data. */
tufa_status *examples_read(cli_args *args, example_batches *out) {
    const char *labels = flag_value(args, FLAG_TRUTH);
    bool has_checks = flag_value(args, FLAG_INPUTS) || flag_value(args, FLAG_INPUT);
    run_list checks = {0}, calibration = {0};
    *out = (example_batches){0};
    if (labels && file_kind_of(labels) == FILE_ABSENT)
        TRY(LIST_PUSH(&args->arena, &args->values[FLAG_KEEP], labels));
    if (has_checks) TRY(read_runs(args, &checks));
    if (has_checks) args->values[FLAG_KEEP].count = 0;
    LIST_EACH(path, &args->values[FLAG_CALIBRATION])
        TRY(read_calibration(args, *path, &calibration), "calibration data");
    TRY(add_batches(args, TUFA_FOR_CHECKING, has_checks ? labels : NULL, &checks, out));
    return add_batches(args, TUFA_FOR_CALIBRATION, has_checks ? NULL : labels, &calibration, out);
}

tufa_status *examples_blame(const cli_args *args, tufa_status *error) {
    bool is_about_one =
        error && args->values[FLAG_CALIBRATION].count == 1 &&
        str_starts_with(str_of(tufa_status_message(error)), str_of("calibration data"));
    return is_about_one ? status_wrap(error, "%s", flag_value(args, FLAG_CALIBRATION)) : error;
}
