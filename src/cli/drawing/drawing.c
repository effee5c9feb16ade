#include "cli/drawing/drawing.h"

#include "cli/invent.h"
#include "cli/runs.h"
#include "cli/show.h"
#include "command/command.h"

enum { DEFAULT_RUNS = 20 };

/* Made-up inputs may keep a loop from ever ending. */
static const char DEFAULT_TIMEOUT[] = "60";

/* A model that cannot compile or run is still worth drawing. */
static tufa_status *note_problem(drawing *d, const char *what, tufa_status *error) {
    if (!error) return NULL;
    d->problem = arena_printf(d->source.arena, "%s: %s", what, tufa_status_message(error));
    tufa_status_free(error);
    TRY_ALLOC(d->problem);
    command_tell_lines(d->problem);
    return NULL;
}

static tufa_status *describe_inputs(const array_list *inputs, bool is_made_up, drawing *d) {
    text words = {0};
    text_add(&words, !inputs->count ? "none" : is_made_up ? "random " : "");
    LIST_EACH(input, inputs) {
        if (input != inputs->items) text_add(&words, ", ");
        show_type(&words, input);
    }
    d->inputs = words.failed ? NULL : arena_strdup(d->source.arena, text_cstr(&words));
    text_free(&words);
    return d->inputs ? NULL : status_no_memory();
}

/* The first run makes the plans. Those after it show their steps, timed or not. */
static tufa_status *run(cli_args *args, tufa_entry *entry, array_list *inputs, drawing *d) {
    bool is_made_up = !inputs->count, is_timed = flag_value(args, FLAG_PROFILE);
    int64_t asked;
    tufa_result *result;
    TRY(flag_count(args, FLAG_DRAWN_RUNS, &asked));
    if (is_made_up) TRY(invent_inputs(entry, &args->arena, inputs));
    TRY(tufa_run(entry, inputs->items, inputs->count, &result));
    tufa_result_free(result);
    int64_t runs = is_timed ? asked ?: DEFAULT_RUNS : 1;
    TRY(tooling_profile_runs(
        &(tooling_profile_request){entry, inputs->items, inputs->count, runs, false}, &args->arena,
        &d->profile));
    d->timed_runs = is_timed ? runs : 0;
    return describe_inputs(inputs, is_made_up, d);
}

static tufa_status *name_ports(const tufa_signature *signature, tooling_graph *graph) {
    size_t inputs = 0, outputs = 0;
    LIST_EACH(node, &graph->nodes) {
        if (node->parent != TOOLING_NO_NODE) continue;
        const tufa_tensor *port = node->kind == TOOLING_INPUT    ? &signature->inputs[inputs++]
                                  : node->kind == TOOLING_OUTPUT ? &signature->outputs[outputs++]
                                                                 : NULL;
        if (port) TRY_ALLOC(node->what.name = arena_strdup(graph->arena, port->name));
    }
    return NULL;
}

static tufa_status *draw_entry(cli_args *args, tufa_entry *entry, array_list *inputs, drawing *d) {
    const tufa_signature *signature = tufa_entry_signature(entry);
    TRY_ALLOC(d->signature = arena_strdup(&args->arena, signature->name));
    TRY(runs_read_first(args, entry, inputs));
    bool is_given = inputs->count;
    tufa_status *failure = run(args, entry, inputs, d);
    if (is_given) TRY(failure);
    else
        TRY(note_problem(d,
                         "some steps and shapes are missing, since the model does not run on "
                         "made-up inputs; give --inputs",
                         failure));
    TRY(tooling_compiled_graph(entry, &d->profile, &d->compiled));
    TRY(name_ports(signature, &d->source));
    return name_ports(signature, &d->compiled);
}

tufa_status *drawing_make(cli_args *args, drawing *out) {
    *out = (drawing){args->model, "", .source.arena = &args->arena, .compiled.arena = &args->arena};
    array_list inputs;
    tufa_entry *entry;
    if (!flag_value(args, FLAG_TIMEOUT))
        TRY(tufa_options_set(args->options, "timeout", DEFAULT_TIMEOUT));
    tooling_watch_source(args->options, &out->source);
    TRY(job_read_inputs(args, &inputs));
    tufa_status *error = job_open(args, inputs.count ? &inputs : NULL, &entry);
    if (!error) error = draw_entry(args, entry, &inputs, out);
    else if (!entry && out->source.nodes.count)
        error = note_problem(out, "the model does not compile", error);
    tufa_entry_free(entry);
    return error;
}
