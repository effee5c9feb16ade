#include "cli/command.h"
#include "cli/summary.h"

static tufa_status *inspect_execute(cli_args *args, text *out) {
    tooling_summary summary;
    tufa_status *error = tooling_inspect(args->model, args->options, &summary);
    if (!error) (flag_value(args, FLAG_JSON) ? summary_as_json : summary_as_text)(&summary, out);
    tooling_summary_free(&summary);
    return error;
}

const cli_command command_inspect = {
    .name = "inspect",
    .summary = "Show a model's signatures, size and ops, and whether tufa can run it.",
    .examples = "  tufa inspect saved_model\n"
                "  tufa inspect model.tflite --json\n",
    .flags = FLAG(TAGS) | FLAG(JSON) | FLAG(HELP),
    .execute = inspect_execute,
};
