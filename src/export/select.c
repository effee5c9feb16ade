/* Which parts of the source become signatures, and with what shapes. */
#include "export/conversion.h"
#include "ops/ops.h"

static tufa_status *terminated(conversion *c, const string_list *list, const char *const **out) {
    const char **items = NULL;
    if (list->count) TRY_NEW(items, &c->arena, list->count + 1);
    for (size_t i = 0; i < list->count; i++) items[i] = list->items[i];
    *out = items;
    return NULL;
}

/* Data to check on comes before calibration data. */
static const tufa_batch *first_example(const conversion *c) {
    const tufa_batch *found = NULL;
    for (size_t i = 0; i < c->request->batch_count; i++) {
        const tufa_batch *batch = &c->request->batches[i];
        if (batch->inputs && (!found || batch->use < found->use)) found = batch;
    }
    return found;
}

static bool is_input(import_ports ports, const char *name) {
    for (int i = 0; i < ports.count; i++)
        if (!strcmp(name, ports.items[i].key) || !strcmp(name, ports.items[i].tensor)) return true;
    return false;
}

/* An example for `tufa run` may feed tensors that need no feeding, such as a placeholder with a
 * default. The file could not be checked on it unless it took them too. */
static tufa_status *take_example_feeds(conversion *c, export_signature *s) {
    const tufa_batch *example = first_example(c);
    string_list names = {0};
    bool has_others = false;
    for (size_t i = 0; example && i < example->input_count; i++) {
        if (!example->inputs[i].name) return NULL;
        has_others |= !is_input(s->spec.ends.inputs, example->inputs[i].name);
        TRY(LIST_PUSH(&c->arena, &names, example->inputs[i].name));
    }
    if (!has_others) return NULL;
    export_signature fed = *s;
    TRY(terminated(c, &names, &fed.wanted.feeds));
    tufa_status *error = select_entry(c->source, &fed.wanted, &c->arena, &fed.spec);
    if (!error) *s = fed;
    return status_unless_harmless(error);
}

static tufa_status *add_signature(conversion *c, const char *name, bool is_alone) {
    export_signature s = {.wanted.signature = name};
    TRY(terminated(c, &c->settings->feeds, &s.wanted.feeds));
    TRY(terminated(c, &c->settings->fetches, &s.wanted.fetches));
    TRY(terminated(c, c->request->constants, &s.wanted.constants));
    program_spec spec;
    TRY(select_entry(c->source, &s.wanted, &c->arena, &spec));
    s.spec = spec;
    if (is_alone && !s.wanted.feeds) TRY(take_example_feeds(c, &s));
    s.name = *s.spec.ends.name ? s.spec.ends.name : "serving_default";
    s.inputs = s.spec.ends.inputs, s.outputs = s.spec.ends.outputs;
    s.inputs.count -= s.spec.fixed_count;
    REQUIRE(s.outputs.count, "signature \"%s\" has no outputs; name some with --fetch", s.name);
    LIST_EACH(other, &c->signatures)
        if (!strcmp(other->name, s.name)) return NULL;
    return LIST_PUSH(&c->arena, &c->signatures, s);
}

static tufa_status *add_signatures(conversion *c) {
    const import_model *source = c->source->source;
    LIST_EACH(name, &c->settings->signatures) {
        bool is_all = !strcmp(*name, "*");
        if (!is_all) TRY(add_signature(c, *name, c->settings->signatures.count == 1));
        for (int i = 0; is_all && i < source->signature_count; i++)
            TRY(add_signature(c, source->signatures[i].name, false));
    }
    if (!c->signatures.count) TRY(add_signature(c, NULL, true));
    REQUIRE(c->signatures.count == 1 || !(c->settings->feeds.count + c->settings->fetches.count),
            "--feed and --fetch cut one signature, not several");
    return NULL;
}

/* The ports are the selection's own copies. */
static import_port *input_of(const export_signature *s, int index) {
    return (import_port *)&s->inputs.items[index];
}

static bool is_called(const import_port *port, const char *name) {
    size_t size = strlen(name);
    return !strcmp(name, port->key) ||
           (!strncmp(name, port->tensor, size) &&
            (!port->tensor[size] || !strcmp(port->tensor + size, ":0")));
}

static tufa_status *fix_port(import_port *port, const tensor_shape *shape) {
    tensor_shape accepted = import_accepted_shape(port);
    REQUIRE(shape_compatible(&accepted, shape), "--shape: input \"%s\" has shape %s, not %s",
            port->key, SHAPE_TEXT(&port->shape), SHAPE_TEXT(shape));
    return shape_merge(&accepted, shape, &port->shape);
}

static tufa_status *fix_shape(conversion *c, const export_shape *wanted) {
    bool is_found = false;
    LIST_EACH(s, &c->signatures)
        for (int i = 0; i < s->inputs.count; i++) {
            if (wanted->input ? !is_called(input_of(s, i), wanted->input) : s->inputs.count != 1)
                continue;
            TRY(fix_port(input_of(s, i), &wanted->shape));
            is_found = true;
        }
    if (is_found) return NULL;
    text message = {0};
    const suggestion near = select_near_port(c->signatures.items->inputs, wanted->input ?: "");
    if (wanted->input)
        text_printf(&message, "--shape: there is no input \"%s\"%s", wanted->input, near.hint);
    else text_add(&message, "--shape must name an input, as in NAME=1,3");
    text_add(&message, "; the inputs are: ");
    select_describe_ports(c->signatures.items->inputs, &message);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

static tufa_status *infer(conversion *c, const program_spec *spec, ir_func **func) {
    TRY(program_import(c->source, spec, func));
    pass_context context = {.func = *func};
    TRY(pass_run_pipeline(pass_pipeline_export_first, &context));
    context.resources = &c->source->resources;
    return pass_run_pipeline(pass_pipeline_export_second, &context);
}

tufa_status *export_infer(conversion *c, const program_spec *spec, ir_func **func) {
    return CAPS_UNDER(model_caps(c->source, "compiling"), infer(c, spec, func));
}

static tufa_status *infer_fetch(conversion *c, const program_spec *spec, ir_func **func,
                                import_port *port) {
    TRY(export_infer(c, spec, func));
    const ir_type *type = &ir_return_of((*func)->body)->in[0]->type;
    port->shape = type->shape, port->dtype = port->dtype ?: type->dtype;
    for (int i = 0; i < port->shape.rank; i++)
        if (!dim_is_known(port->shape.dims[i])) port->shape.dims[i] = DIM_UNKNOWN;
    return NULL;
}

/* A tensor from inside the graph declares no shape, so it takes the one that it would have had. */
static tufa_status *shape_from_upstream(conversion *c, const export_signature *s,
                                        import_port *port) {
    selection wanted = s->wanted;
    wanted.feeds = NULL, wanted.fetches = (const char *const[]){port->tensor, NULL};
    program_spec spec;
    ir_func *func = NULL;
    tufa_status *error = select_entry(c->source, &wanted, &c->arena, &spec);
    if (!error) error = infer_fetch(c, &spec, &func, port);
    ir_func_free(func);
    return status_unless_harmless(error);
}

/* Few ops can be lowered without a rank. The dimensions stay open. */
static tufa_status *rank_from_example(const conversion *c, import_port *port, int position) {
    const tufa_batch *example = first_example(c);
    const tufa_tensor *given = example ? export_given_for(example, port, position) : NULL;
    return given && port->shape.rank == RANK_UNKNOWN ? shape_of_rank(given->rank, &port->shape)
                                                     : NULL;
}

static tufa_status *settle_shapes(conversion *c) {
    LIST_EACH(s, &c->signatures)
        for (int i = 0; i < s->inputs.count && s->wanted.feeds; i++)
            if (input_of(s, i)->shape.rank == RANK_UNKNOWN)
                TRY(shape_from_upstream(c, s, input_of(s, i)));
    LIST_EACH(shape, &c->settings->shapes) TRY(fix_shape(c, shape));
    LIST_EACH(s, &c->signatures)
        for (int i = 0; i < s->inputs.count; i++) {
            input_of(s, i)->is_resizable = false;
            TRY(rank_from_example(c, input_of(s, i), i));
        }
    return NULL;
}

tufa_status *export_select(conversion *c) {
    model_options options = *c->request->options;
    options.reference = true;
    options.observer = (pass_observer){0};
    TRY(model_load(c->request->model_path, &options, &c->source));
    TRY(add_signatures(c));
    return settle_shapes(c);
}
