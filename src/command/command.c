#include "command/command.h"

#include <errno.h>
#include <stdio.h>

#include "base/suggest.h"
#include "data/escape.h"

#define HELP_WORDS "help --help -h"

void command_tell_lines(const char *message) {
    text safe = {0};
    escape_text(&safe, str_of(message), ESCAPE_LINES);
    fprintf(stderr, "tufa: %s%s", safe.failed ? "out of memory" : text_cstr(&safe),
            str_ends_with(text_str(&safe), str_of("\n")) ? "" : "\n");
    text_free(&safe);
}

void command_tell(const char *format, ...) {
    text message = {0};
    va_list args;
    va_start(args, format);
    text_vsay(&message, format, args);
    va_end(args);
    command_tell_lines(message.failed ? "out of memory" : text_cstr(&message));
    text_free(&message);
}

static void describe_program(const cli_program *p, text *out) {
    text_printf(out, "%s\n\n", p->summary);
    for (size_t i = 0; i < p->command_count; i++)
        text_printf(out, "  %-11s%s\n", p->commands[i]->name, p->commands[i]->summary);
    for (size_t i = 0; i < p->handover_count; i++)
        text_printf(out, "  %-11s%s\n", p->handovers[i].name, p->handovers[i].summary);
    text_printf(out, "\n%s\n", p->footer);
}

static void describe_command(const cli_program *p, const cli_command *command, text *out) {
    const char *operands = command->operands ?: "MODEL";
    text_printf(out, "%s\n\nUsage: %s %s %s%s[flags]\n\n", command->summary, p->name, command->name,
                operands, *operands ? " " : "");
    flags_describe(p->flags, p->groups, command->flags, out);
    text_printf(out, "\nExamples:\n%s", command->examples);
}

/* Reports and frees the error, if there is one. */
static int conclude(tufa_status *error, int failure) {
    if (!error) return EXIT_DONE;
    command_tell_lines(tufa_status_message(error));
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

static tufa_status *execute(const cli_program *p, const cli_command *command, cli_args *args,
                            text *out) {
    return p->execute ? p->execute(command, args, out) : command->execute(args, out);
}

static int perform(const cli_program *p, const cli_command *command, char **words, cli_args *args,
                   text *out) {
    tufa_status *misuse = flags_parse(words, p->flags, command->flags, !command->operands, args);
    if (!misuse && flag_value(args, FLAG_HELP)) {
        describe_command(p, command, out);
        return EXIT_DONE;
    }
    if (!misuse) misuse = check(command, args);
    if (!misuse) return conclude(execute(p, command, args, out), EXIT_FAILED);
    conclude(misuse, EXIT_USAGE);
    fprintf(stderr, "See `%s %s --help`.\n", p->name, command->name);
    return EXIT_USAGE;
}

static tufa_status *refuse_command(const cli_program *p, const char *word) {
    text message = {0};
    suggestion near = suggest_for(str_of(word ?: ""));
    for (size_t i = 0; i < p->command_count; i++) suggest_offer(&near, "%s", p->commands[i]->name);
    for (size_t i = 0; i < p->handover_count; i++) suggest_offer(&near, "%s", p->handovers[i].name);
    suggest_offer(&near, "--help");
    suggest_offer(&near, "--version");
    if (word) text_say(&message, "there is no command \"%s\"%s\n\n", word, near.hint);
    else text_add(&message, "name a command\n\n");
    describe_program(p, &message);
    return text_to_long_error(&message, TUFA_INVALID_ARGUMENT);
}

static int dispatch(const cli_program *p, char **words, cli_args *args, text *out) {
    for (size_t i = 0; i < p->handover_count; i++) {
        const cli_handover *to = &p->handovers[i];
        if (to->alias && !strcmp(program_invocation_short_name, to->alias))
            return conclude(handover_exec(to, to->alias, words), EXIT_FAILED);
    }
    const char *first = words[0];
    if (!first) return conclude(refuse_command(p, NULL), EXIT_USAGE);
    bool wants_help = str_find_word(HELP_WORDS, str_of(first)) >= 0;
    const char *name = wants_help && words[1] ? words[1] : first;
    /* "help kube install" is "kube help install". */
    char *nested = wants_help && words[1] ? words[2] : NULL;
    char **rest = (wants_help ? (char *[]){NULL, "--help", nested, NULL} : words) + 1;
    for (size_t i = 0; i < p->command_count; i++)
        if (!strcmp(name, p->commands[i]->name)) return perform(p, p->commands[i], rest, args, out);
    for (size_t i = 0; i < p->handover_count; i++) {
        const cli_handover *to = &p->handovers[i];
        if (!strcmp(name, to->name))
            return conclude(handover_exec(to, to->started_as, rest), EXIT_FAILED);
    }
    if (str_find_word(HELP_WORDS, str_of(name)) >= 0) describe_program(p, out);
    else if (!strcmp(name, "--version")) text_printf(out, "tufa %s\n", tufa_version());
    else return conclude(refuse_command(p, name), EXIT_USAGE);
    return EXIT_DONE;
}

static tufa_status *print(const text *out) {
    TRY(text_status(out));
    if (fwrite(text_cstr(out), 1, out->size, stdout) == out->size && !fflush(stdout)) return NULL;
    return status_wrap(status_from_errno(errno), "writing to standard output");
}

int command_main(const cli_program *program, char **words) {
    cli_args args = {0};
    text out = {0};
    int status = dispatch(program, words, &args, &out);
    if (status == EXIT_DONE) status = conclude(print(&out), EXIT_FAILED);
    text_free(&out);
    flags_free(&args);
    return status;
}
