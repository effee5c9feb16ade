#include "cli/command.h"
#include "cli/job.h"
#include "cli/once.h"
#include "cli/score.h"
#include "cli/shard.h"

static tufa_status *run_check(cli_args *args) {
    TRY(choices_of_results(args, &(result_choices){0}));
    TRY(shard_from_flag(args, &(shard){0}));
    return job_check(args);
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
    else if (!error) error = once_run(args, entry, &inputs, flag_value(args, FLAG_OUTPUT), out);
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
