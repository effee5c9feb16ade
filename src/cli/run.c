#include "cli/command.h"
#include "cli/job.h"
#include "cli/score.h"
#include "cli/shard.h"
#include "cli/show.h"
#include "data/view.h"

static tufa_status *run_check(cli_args *args) {
    TRY(choices_of_results(args, &(result_choices){0}));
    TRY(shard_from_flag(args, &(shard){0}));
    return job_check(args);
}

/* numpy pads strings with NUL bytes, and so cannot tell them from a string's own. */
static tufa_status *warn_of_final_nul(const tufa_tensor *array, mem_arena *arena) {
    tensor t;
    TRY(view_as_tensor(array, &t));
    for (int64_t i = 0; t.dtype == TUFA_STRING && i < t.count; i++) {
        if (!str_ends_with(((const str *)t.data)[i], (str){"", 1})) continue;
        const char *warning = arena_printf(
            arena, "warning: numpy drops the NUL bytes that end strings of \"%s\"", array->name);
        TRY_ALLOC(warning);
        command_tell("%s", warning);
        break;
    }
    return NULL;
}

static tufa_status *deliver(cli_args *args, const tufa_result *result, text *out) {
    const char *path = flag_value(args, FLAG_OUTPUT);
    array_list outputs = {0};
    for (const tufa_tensor *output; (output = tufa_result_output(result, outputs.count));) {
        TRY(LIST_PUSH(&args->arena, &outputs, *output));
        TRY(path ? warn_of_final_nul(output, &args->arena) : show_array(out, output));
    }
    return path ? arrays_write(path, &outputs) : NULL;
}

static tufa_status *run_entry(cli_args *args, tufa_entry *entry, const array_list *inputs,
                              text *out) {
    const char *path = flag_value(args, FLAG_OUTPUT);
    if (path) TRY(arrays_check_writable(path, tufa_entry_signature(entry)->output_count));
    tufa_result *result;
    TRY(tufa_run(entry, inputs->items, inputs->count, &result));
    tufa_status *error = deliver(args, result, out);
    tufa_result_free(result);
    return error;
}

/* Arrays alone are run once and shown as arrays, unless a table of results is asked for. */
static tufa_status *run_execute(cli_args *args, text *out) {
    array_list inputs;
    job_sources sources;
    result_choices wanted;
    TRY(choices_of_results(args, &wanted));
    TRY(job_find_sources(args, &sources));
    TRY(job_read_inputs(args, &inputs));
    tufa_entry *entry;
    tufa_status *error = job_open(args, &inputs, &entry);
    if (!error && (sources.count || wanted.needs_rows))
        error = score(args, entry, &inputs, &wanted);
    else if (!error) error = run_entry(args, entry, &inputs, out);
    tufa_entry_free(entry);
    return error;
}

const cli_command command_run = {
    .name = "run",
    .summary = "Run a model on tables, pictures, sound or arrays, and print or save the results.",
    .examples =
        "  tufa run saved_model --inputs customers.csv --keep id --output scores.csv\n"
        "  tufa run classifier --inputs photos --size 224x224 --top 3 --labels labels.txt\n"
        "  tufa run saved_model --inputs batch.npz --output results.npz\n"
        "  tufa run frozen.pb --input x:0=x.npy --const is_training=false --fetch logits:0\n",
    .flags = FLAGS_OF_JOB | FLAGS_OF_RESULTS | FLAG(HELP),
    .check = run_check,
    .execute = run_execute,
};
