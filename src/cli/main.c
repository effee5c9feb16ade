#include <signal.h>

#include "base/caps.h"
#include "base/size.h"
#include "cli/command.h"
#include "cli/watchdog.h"

static const cli_command *const commands[] = {&command_inspect, &command_run,     &command_bench,
                                              &command_grad,    &command_convert, &command_diff,
                                              &command_devices, &command_sync};

static const cli_handover handovers[] = {
    {"serve", "Serve models over REST and gRPC, in place of TensorFlow Serving.", "tufa-serve",
     "tufa-serve", "tensorflow_model_server"},
    {"kube", "Run models on Kubernetes.", "tufa-serve", "tufa-kube", NULL},
};

/* Each model has a budget of this size. Inputs and the encoding of results share one more. */
static tufa_status *execute_within_cap(const cli_command *command, cli_args *args, text *out) {
    enum {
        SMALLEST = 16 << 20
    }; /* reading a table takes a few megabytes, however small the model */
    int64_t cap = 0;
    LIST_EACH(given, &args->values[FLAG_MAX_MEMORY]) TRY(size_parse(*given, &cap));
    return CAPS_WITHIN(cap ? (size_t)int_max(cap, SMALLEST) : 0, command->execute(args, out));
}

static const cli_program program = {
    .name = "tufa",
    .summary =
        "tufa runs TensorFlow models without TensorFlow.\n\nUsage: tufa COMMAND MODEL [flags]",
    .footer =
        "MODEL is a SavedModel folder, or a .pb, .pbtxt or .tflite file.\n"
        "`tufa COMMAND --help` shows examples, and flags with their defaults in parentheses.\n"
        "`tufa --version` shows the version.",
    .flags = cli_flags,
    .groups = cli_flag_groups,
    .commands = commands,
    .command_count = COUNT_OF(commands),
    .handovers = handovers,
    .handover_count = COUNT_OF(handovers),
    .execute = execute_within_cap,
};

int main(int argc, char **argv) {
    /* A limit on file size then fails the write, and the unfinished file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    watchdog_watch_this_thread();
    return command_main(&program, argv + (argc > 0));
}
