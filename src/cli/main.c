#include <signal.h>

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
};

int main(int argc, char **argv) {
    /* A limit on file size then fails the write, and the unfinished file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    watchdog_watch_this_thread();
    return command_main(&program, argv + (argc > 0));
}
