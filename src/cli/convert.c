#include "cli/command.h"
#include "cli/examples.h"
#include "cli/job.h"
#include "cli/show.h"

static tufa_status *convert_check(cli_args *args) {
    REQUIRE(flag_value(args, FLAG_TFLITE), "name the file to write: --output FILE.tflite");
    const char *suffix = strrchr(flag_value(args, FLAG_TFLITE), '.') ?: "";
    REQUIRE(str_find_word(".pb .pbtxt .onnx .keras .h5", str_of(suffix)) < 0,
            "tufa writes .tflite files, and not %s", suffix);
    REQUIRE(!flag_value(args, FLAG_TRUTH) || flag_value(args, FLAG_INPUTS) ||
                flag_value(args, FLAG_INPUT) || flag_value(args, FLAG_CALIBRATION),
            "--labels needs the examples that they belong to: --inputs or --calibration");
    return job_check(args);
}

static tufa_status *convert_execute(cli_args *args, text *out) {
    example_batches batches;
    TRY(examples_read(args, &batches));
    tufa_report *report;
    TRY(examples_blame(args, tufa_convert(args->model, args->options, batches.items, batches.count,
                                          flag_value(args, FLAG_TFLITE), &report)));
    show_lines(out, tufa_report_text(report));
    tufa_report_free(report);
    return NULL;
}

const cli_command command_convert = {
    .name = "convert",
    .summary = "Write a model as a .tflite file, and check that it gives the same answers.",
    .examples =
        "  tufa convert saved_model --output model.tflite\n"
        "  tufa convert frozen.pb --shape x=1,224,224,3 --fetch logits:0 --output model.tflite\n"
        "  tufa convert saved_model --quantize int8 --calibration examples.npz --output "
        "int8.tflite\n",
    .flags = FLAGS_FROM(TFLITE, SHAPE) | FLAGS_OF_QUANTIZING | FLAGS_OF_TARGETS | FLAG(HELP) |
             (FLAGS_OF_JOB &
              ~(FLAG(SIGNATURE) | FLAG(FETCH) | FLAG(KEEP) | FLAG(DEVICES) | FLAG(REFERENCE))),
    .check = convert_check,
    .execute = convert_execute,
};
