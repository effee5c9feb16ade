#include "cli/job.h"

#include <stdio.h>

#include "api/tooling.h"
#include "base/file.h"
#include "cli/choices.h"
#include "data/escape.h"

static void print_ir(void *context, const char *pass, str ir) {
    (void)context;
    text safe = {0};
    escape_text(&safe, ir, ESCAPE_LINES);
    fprintf(stderr, "// after %s\n%s\n", pass, safe.failed ? "out of memory" : text_cstr(&safe));
    text_free(&safe);
}

/* The file of NAME=FILE; or NULL for a bare file, whose own name may have a "=". */
static const char *named_file(const char *input) {
    const char *equals = strchr(input, '=');
    return equals && file_kind_of(input) == FILE_ABSENT ? equals + 1 : NULL;
}

/* Damaged arrays are known by name, so that their reader says what is wrong. */
static bool is_array(const char *path) {
    return paths_kind_by_name(path) == KIND_ARRAYS ||
           paths_kind_of_file(path, &(const char *){0}) == KIND_ARRAYS;
}

static tufa_status *split_input(const char *input, mem_arena *arena, const char **name,
                                const char **path) {
    *name = NULL, *path = named_file(input) ?: input;
    if (*path != input) TRY_ALLOC(*name = arena_copy(arena, input, (size_t)(*path - 1 - input)));
    return NULL;
}

tufa_status *job_find_sources(cli_args *args, job_sources *out) {
    job_source all = {0};
    *out = (job_sources){0};
    LIST_EACH(path, &args->values[FLAG_INPUTS])
        if (!is_array(*path)) TRY(LIST_PUSH(&args->arena, &all.patterns, *path));
    if (all.patterns.count) return LIST_PUSH(&args->arena, out, all);
    LIST_EACH(input, &args->values[FLAG_INPUT]) {
        job_source one = {0};
        const char *path;
        TRY(split_input(*input, &args->arena, &one.name, &path));
        TRY(LIST_PUSH(&args->arena, &one.patterns, path));
        if (!is_array(path)) TRY(LIST_PUSH(&args->arena, out, one));
    }
    return NULL;
}

static tufa_status *check_row_flags(cli_args *args) {
    job_sources sources;
    TRY(choices_of_rows(args, &(dataset_options){0}));
    TRY(flag_count(args, FLAG_BATCH_SIZE, &(int64_t){0}));
    TRY(job_find_sources(args, &sources));
    bool has_rows = sources.count || flag_value(args, FLAG_CALIBRATION);
    for (cli_flag flag = 0; !has_rows && flag < FLAG_LIMIT; flag++)
        REQUIRE(!flag_is_in(FLAGS_OF_ROWS, flag) || !flag_value(args, flag),
                "--%s is for tables, pictures and sound, and none is given", flag_name(args, flag));
    return NULL;
}

tufa_status *job_check(cli_args *args) {
    const word_list *inputs = &args->values[FLAG_INPUT];
    REQUIRE(!inputs->count || !flag_value(args, FLAG_INPUTS), "use --inputs or --input, not both");
    LIST_EACH(input, inputs)
        REQUIRE(inputs->count == 1 || named_file(*input),
                "with several inputs, name each: --input NAME=%s", *input);
    TRY(check_row_flags(args));
    if (!flag_value(args, FLAG_PRINT_IR)) return NULL;
    tooling_ir_watcher *watcher;
    TRY_NEW(watcher, &args->arena, 1);
    *watcher = (tooling_ir_watcher){flag_value(args, FLAG_PRINT_IR), print_ir, NULL};
    return tooling_watch_ir(args->options, watcher);
}

static tufa_status *refuse_overwriting(const cli_args *args, const char *input) {
    static const cli_flag outputs[] = {FLAG_OUTPUT, FLAG_REJECTS, FLAG_GRADIENTS,
                                       FLAG_TFLITE, FLAG_DRAWING, FLAG_TRACE};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const char *path = flag_value(args, outputs[i]);
        REQUIRE(!path || !paths_are_same(path, input),
                "%s is also an input, and would be overwritten; write somewhere else", path);
    }
    return NULL;
}

static tufa_status *read_arrays(cli_args *args, const char *path, array_list *out) {
    TRY(refuse_overwriting(args, path));
    return arrays_read(path, &args->arena, out);
}

static tufa_status *read_input(cli_args *args, const char *input, array_list *out) {
    mem_arena *arena = &args->arena;
    const char *path, *name;
    TRY(split_input(input, arena, &name, &path));
    if (!is_array(path)) return NULL;
    array_list found = {0};
    TRY(read_arrays(args, path, &found));
    REQUIRE(found.count == 1, "%s has %zu arrays, and --input takes one; use --inputs", path,
            found.count);
    found.items[0].name = name;
    return LIST_PUSH(arena, out, found.items[0]);
}

tufa_status *job_read_inputs(cli_args *args, array_list *out) {
    *out = (array_list){0};
    LIST_EACH(path, &args->values[FLAG_INPUTS])
        if (is_array(*path)) TRY(read_arrays(args, *path, out));
    LIST_EACH(input, &args->values[FLAG_INPUT]) TRY(read_input(args, *input, out));
    return NULL;
}

static bool is_unnamed(const array_list *inputs) {
    return inputs && inputs->count == 1 && !inputs->items[0].name;
}

static tufa_status *require_one_input(const tufa_signature *signature) {
    if (signature->input_count == 1) return NULL;
    text message = {0};
    text_printf(&message, "the model takes %zu inputs, so one unnamed array does not suit it",
                signature->input_count);
    for (size_t i = 0; i < signature->input_count; i++)
        text_printf(&message, "%s --input %s=FILE", i ? "" : "; give", signature->inputs[i].name);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

/* None at all stands for the signature's own. */
static tufa_status *list_feeds(cli_args *args, const array_list *inputs, word_list *out) {
    job_sources sources;
    TRY(job_find_sources(args, &sources));
    if (sources.count ? !sources.items[0].name : !inputs || is_unnamed(inputs)) return NULL;
    LIST_EACH(source, &sources) TRY(LIST_PUSH(&args->arena, out, source->name));
    for (size_t i = 0; inputs && i < inputs->count; i++)
        TRY(LIST_PUSH(&args->arena, out, inputs->items[i].name));
    return LIST_PUSH(&args->arena, out, NULL);
}

/* What numpy.savez calls an array that was given no keyword. */
static tufa_status *blame_savez(const array_list *inputs, tufa_status *error) {
    const char *first = inputs && inputs->count ? inputs->items[0].name : NULL;
    if (tufa_status_code(error) != TUFA_NOT_FOUND || strcmp(first ?: "", "arr_0")) return error;
    return status_wrap(error, "name the arrays, as in numpy.savez(FILE, NAME=array)");
}

static tufa_status *open_entry(cli_args *args, tufa_model *model, const array_list *inputs,
                               tufa_entry **out) {
    word_list feeds = {0}, fetches = {0};
    TRY(list_feeds(args, inputs, &feeds));
    LIST_EACH(name, &args->values[FLAG_FETCH]) TRY(LIST_PUSH(&args->arena, &fetches, *name));
    if (fetches.count) TRY(LIST_PUSH(&args->arena, &fetches, NULL));
    const char *signature = flag_value(args, FLAG_SIGNATURE);
    TRY(blame_savez(inputs,
                    tufa_entry_open_tensors(model, signature, feeds.items, fetches.items, out)));
    return is_unnamed(inputs) ? require_one_input(tufa_entry_signature(*out)) : NULL;
}

tufa_status *job_open(cli_args *args, const array_list *inputs, tufa_entry **out) {
    tufa_model *model;
    *out = NULL;
    TRY(refuse_overwriting(args, args->model));
    TRY(tufa_model_load(args->model, args->options, &model));
    tufa_status *error = open_entry(args, model, inputs, out);
    tufa_model_free(model);
    return error;
}
