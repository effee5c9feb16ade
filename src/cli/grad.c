#include "cli/command.h"
#include "cli/job.h"
#include "cli/once.h"
#include "cli/runs.h"
#include "data/output.h"
#include "data/saliency.h"

static tufa_status *element_wanted(const cli_args *args, int64_t *out) {
    const char *value = flag_value(args, FLAG_ELEMENT);
    *out = -1;
    REQUIRE(!value || (str_to_int(str_of(value), out) && *out >= 0),
            "--element \"%s\": expected a whole number from 0", value);
    return NULL;
}

static bool is_picture(const char *path) {
    return path && str_ends_with(str_of(path), str_of(".png"));
}

static tufa_status *grad_check(cli_args *args) {
    const char *path = flag_value(args, FLAG_GRADIENTS);
    REQUIRE(!path || is_picture(path) || arrays_format_of(path) != ARRAYS_UNKNOWN,
            "--output \"%s\": the name must end in .npz, .npy or .png", path);
    TRY(element_wanted(args, &(int64_t){0}));
    return job_check(args);
}

static tufa_status *open_gradient(cli_args *args, const tufa_entry *forward, tufa_entry **out) {
    word_list *wrt = &args->values[FLAG_WRT];
    int64_t element;
    TRY(element_wanted(args, &element));
    if (wrt->count) TRY(LIST_PUSH(&args->arena, wrt, NULL));
    return tufa_entry_open_gradient(forward, flag_value(args, FLAG_OF), element, wrt->items, out);
}

static tufa_status *draw(tufa_entry *entry, const array_list *inputs, const char *path) {
    const size_t gradients = tufa_entry_signature(entry)->output_count;
    REQUIRE(gradients == 1, "%s can show one gradient, not %zu; choose it with --wrt", path,
            gradients);
    TRY(output_check(path));
    tufa_result *result;
    TRY(tufa_run(entry, inputs->items, inputs->count, &result));
    tufa_status *error = saliency_write(path, tufa_result_output(result, 0));
    tufa_result_free(result);
    return error;
}

static tufa_status *run(cli_args *args, tufa_entry *entry, const array_list *inputs, text *out) {
    const char *path = flag_value(args, FLAG_GRADIENTS);
    if (is_picture(path)) return draw(entry, inputs, path);
    return once_run(args, entry, inputs, path, out);
}

static tufa_status *grad_execute(cli_args *args, text *out) {
    const char *of = flag_value(args, FLAG_OF);
    array_list inputs;
    tufa_entry *forward, *gradient = NULL;
    /* What only the other outputs need then plays no part. */
    if (of) TRY(LIST_PUSH(&args->arena, &args->values[FLAG_FETCH], of));
    TRY(job_read_inputs(args, &inputs));
    tufa_status *error = job_open(args, &inputs, &forward);
    if (!error) error = open_gradient(args, forward, &gradient);
    if (!error) error = runs_read_as_one(args, forward, &inputs);
    if (!error) error = run(args, gradient, &inputs, out);
    tufa_entry_free(gradient);
    tufa_entry_free(forward);
    return error;
}

const cli_command command_grad = {
    .name = "grad",
    .summary = "Find how an output changes with an input, or draw a picture's saliency.",
    .examples =
        "  tufa grad saved_model --inputs batch.npz --of price --wrt features --output d.npz\n"
        "  tufa grad classifier --inputs cat.jpg --element 281 --output saliency.png\n"
        "  tufa grad frozen.pb --inputs batch.npz --of loss:0 --wrt conv1/Relu:0\n",
    .flags = (FLAGS_OF_JOB & ~(FLAG(DEVICES) | FLAG(BATCH_SIZE) | FLAG(KEEP))) | FLAG(OF) |
             FLAG(ELEMENT) | FLAG(WRT) | FLAG(GRADIENTS) | FLAG(HELP),
    .check = grad_check,
    .execute = grad_execute,
};
