#include "cli/command.h"
#include "cli/job.h"
#include "cli/show.h"

static tufa_status *convert_check(cli_args *args) {
    REQUIRE(flag_value(args, FLAG_TFLITE), "name the file to write: --output FILE.tflite");
    return job_check(args);
}

static tufa_status *convert_execute(cli_args *args, text *out) {
    array_list inputs;
    TRY(job_read_inputs(args, &inputs));
    tufa_batch batch = {TUFA_FOR_CHECKING, inputs.items, inputs.count, NULL};
    tufa_report *report;
    TRY(tufa_convert(args->model, args->options, &batch, inputs.count > 0,
                     flag_value(args, FLAG_TFLITE), &report));
    show_lines(out, tufa_report_text(report));
    tufa_report_free(report);
    return NULL;
}

const cli_command command_convert = {
    .name = "convert",
    .summary = "Write a model as a .tflite file, and check that it gives the same answers.",
    .examples =
        "  tufa convert saved_model --output model.tflite\n"
        "  tufa convert frozen.pb --shape x=1,224,224,3 --fetch logits:0 --output model.tflite\n",
    .flags = FLAG(SIGNATURES) | FLAG(TAGS) | FLAG(FEED) | FLAG(OUTPUTS) | FLAG(SHAPE) |
             FLAG(CONST) | FLAG(INPUTS) | FLAG(INPUT) | FLAG(TFLITE) | FLAG(NO_CHECK) |
             FLAG(THREADS) | FLAG(MAX_MEMORY) | FLAG(TIMEOUT) | FLAG(ALLOW_READ) | FLAG(PRINT_IR) |
             FLAG(SPARSE) | FLAG(HELP),
    .check = convert_check,
    .execute = convert_execute,
};
