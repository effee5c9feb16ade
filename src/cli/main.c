#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/handover.h"
#include "cli/show.h"

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

static const cli_command *const commands[] = {&command_inspect, &command_run,     &command_bench,
                                              &command_grad,    &command_convert, &command_devices,
                                              &command_sync};

static const cli_handover handovers[] = {
    {"serve", "Serve models over REST and gRPC, in place of TensorFlow Serving", "tufa-serve",
     "tensorflow_model_server"},
};

static void describe_program(text *out) {
    text_add(out, "tufa runs TensorFlow models without TensorFlow.\n\n"
                  "Usage: tufa COMMAND MODEL [flags]\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        text_printf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    for (size_t i = 0; i < COUNT_OF(handovers); i++)
        text_printf(out, "  %-10s%s\n", handovers[i].name, handovers[i].summary);
    text_add(out,
             "\nMODEL is a SavedModel folder, or a .pb, .pbtxt or .tflite file.\n"
             "`tufa COMMAND --help` shows flags and examples; `tufa --version` the version.\n");
}

static void describe_command(const cli_command *command, text *out) {
    const char *operands = command->operands ?: "MODEL";
    text_printf(out, "%s\n\nUsage: tufa %s %s%s[flags]\n\n", command->summary, command->name,
                operands, *operands ? " " : "");
    flags_describe(command->flags, out);
    text_printf(out, "\nExamples:\n%s", command->examples);
}

/* Reports and frees the error, if there is one. */
static int conclude(tufa_status *error, int failure) {
    if (!error) return EXIT_DONE;
    show_message(tufa_status_message(error));
    tufa_status_free(error);
    return failure;
}

static tufa_status *check_operands(const char *names, const word_list *given) {
    size_t count = 0;
    for (str rest = str_of(names), name; str_next(&rest, ' ', &name); count++)
        REQUIRE(count < given->count, "%.*s is missing", STR_ARGS(name));
    REQUIRE(count == given->count, "\"%s\" was not expected", given->items[count]);
    return NULL;
}

static tufa_status *check(const cli_command *command, cli_args *args) {
    if (command->operands) TRY(check_operands(command->operands, &args->operands));
    else
        REQUIRE(args->model, "name a model: a SavedModel folder, or a .pb, .pbtxt or .tflite file");
    return command->check ? command->check(args) : NULL;
}

static int perform(const cli_command *command, char **words, cli_args *args, text *out) {
    tufa_status *misuse = flags_parse(words, command->flags, !command->operands, args);
    if (!misuse && flag_value(args, FLAG_HELP)) {
        describe_command(command, out);
        return EXIT_DONE;
    }
    if (!misuse) misuse = check(command, args);
    if (!misuse) return conclude(command->execute(args, out), EXIT_FAILED);
    conclude(misuse, EXIT_USAGE);
    fprintf(stderr, "See `tufa %s --help`.\n", command->name);
    return EXIT_USAGE;
}

static tufa_status *refuse_command(const char *word) {
    text message = {0};
    if (word) text_printf(&message, "there is no command \"%s\"\n\n", word);
    else text_add(&message, "name a command\n\n");
    describe_program(&message);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

static int dispatch(char **words, cli_args *args, text *out) {
    for (const cli_handover *to = handovers; to < handovers + COUNT_OF(handovers); to++)
        if (to->alias && !strcmp(program_invocation_short_name, to->alias))
            return conclude(handover_exec(to, to->alias, words), EXIT_FAILED);
    const char *first = words[0];
    if (!first) return conclude(refuse_command(NULL), EXIT_USAGE);
    bool wants_help = str_find_word("help --help -h", str_of(first)) >= 0;
    const char *name = wants_help && words[1] ? words[1] : first;
    char **rest = (wants_help ? (char *[]){NULL, "--help", NULL} : words) + 1;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(name, commands[i]->name)) return perform(commands[i], rest, args, out);
    for (const cli_handover *to = handovers; to < handovers + COUNT_OF(handovers); to++)
        if (!strcmp(name, to->name))
            return conclude(handover_exec(to, to->program, rest), EXIT_FAILED);
    if (wants_help) describe_program(out);
    else if (!strcmp(first, "--version")) text_printf(out, "tufa %s\n", tufa_version());
    else return conclude(refuse_command(first), EXIT_USAGE);
    return EXIT_DONE;
}

static tufa_status *print(const text *out) {
    TRY(text_status(out));
    if (fwrite(text_cstr(out), 1, out->size, stdout) == out->size && !fflush(stdout)) return NULL;
    return status_wrap(status_from_errno(errno), "writing to standard output");
}

int main(int argc, char **argv) {
    /* A limit on file size then fails the write, and the unfinished file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    cli_args args = {0};
    text out = {0};
    int status = dispatch(argv + (argc > 0), &args, &out);
    if (status == EXIT_DONE) status = conclude(print(&out), EXIT_FAILED);
    text_free(&out);
    flags_free(&args);
    return status;
}
