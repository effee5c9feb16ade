/* Loading models and opening their entries. */
#include "api/handles.h"
#include "api/tooling.h"

const char *tufa_version(void) { return TUFA_VERSION; }

static tufa_status *describe_ports(import_ports ports, mem_arena *arena, const tufa_tensor **out) {
    tufa_tensor *views;
    TRY_NEW(views, arena, ports.count);
    for (int i = 0; i < ports.count; i++) {
        const import_port *port = &ports.items[i];
        int64_t *dims;
        TRY_NEW(dims, arena, int_max(port->shape.rank, 0));
        for (int d = 0; d < port->shape.rank; d++) dims[d] = int_max(port->shape.dims[d], -1);
        views[i] = (tufa_tensor){port->key, port->dtype, port->shape.rank, dims, NULL};
    }
    *out = views;
    return NULL;
}

tufa_status *api_describe(const char *name, import_ports inputs, import_ports outputs,
                          mem_arena *arena, tufa_signature *out) {
    *out = (tufa_signature){
        .name = name, .input_count = (size_t)inputs.count, .output_count = (size_t)outputs.count};
    TRY(describe_ports(inputs, arena, &out->inputs));
    return describe_ports(outputs, arena, &out->outputs);
}

static tufa_status *load(tufa_model *m, const char *path, const tufa_options *options) {
    TRY_NEW(m->constants, &m->arena, options->constants.count + 1);
    for (size_t i = 0; i < options->constants.count; i++)
        TRY_ALLOC(m->constants[i] = arena_strdup(&m->arena, options->constants.items[i]));
    if (options->model.signature)
        TRY_ALLOC(m->default_signature = arena_strdup(&m->arena, options->model.signature));
    TRY(model_load(path, &options->model, &m->model));
    const import_model *source = m->model->source;
    TRY_NEW(m->signatures, &m->arena, source->signature_count);
    for (int i = 0; i < source->signature_count; i++) {
        const import_entry *s = &source->signatures[i];
        TRY(api_describe(s->name, s->inputs, s->outputs, &m->arena, &m->signatures[i]));
    }
    return NULL;
}

tufa_status *tufa_model_load(const char *path, const tufa_options *options, tufa_model **out) {
    *out = NULL;
    REQUIRE(path, "the model's path is NULL");
    tufa_model *m;
    TRY_ALLOC(m = mem_zalloc(sizeof *m));
    tufa_status *error = load(m, path, options ? options : &(tufa_options){0});
    if (error) tufa_model_free(m);
    else *out = m;
    return error;
}

void tufa_model_free(tufa_model *m) {
    if (!m) return;
    object_release(m->model);
    arena_free(&m->arena);
    mem_free(m);
}

const tufa_signature *tufa_model_signature(const tufa_model *m, size_t index) {
    return m && index < (size_t)m->model->source->signature_count ? &m->signatures[index] : NULL;
}

/* Gives the caller the entry unless opening it has failed, or frees it. */
static tufa_status *hand_over(tufa_entry *e, tufa_status *error, tufa_entry **out) {
    if (!error)
        error = api_describe(e->entry->spec.ends.name, e->entry->inputs, e->entry->outputs,
                             &e->arena, &e->signature);
    if (error) tufa_entry_free(e);
    else *out = e;
    return error;
}

str tooling_signature_defs(const tufa_model *m) { return m->model->source->signature_defs; }

bool tooling_is_lite(const tufa_model *m) { return !strcmp(m->model->source->format, "TFLite"); }

tooling_port tooling_describe_port(const tufa_model *m, size_t signature, bool is_input,
                                   size_t index) {
    const import_entry *s = &m->model->source->signatures[signature];
    const import_port *port = &(is_input ? s->inputs : s->outputs).items[index];
    return (tooling_port){
        port->key,  port->tensor, port->dtype, port->shape, import_accepted_shape(port),
        port->value};
}

static tufa_status *open_selection(tufa_model *m, selection wanted, tufa_entry **out) {
    *out = NULL;
    REQUIRE(m, "the model is NULL");
    tufa_entry *e;
    TRY_ALLOC(e = mem_zalloc(sizeof *e));
    wanted.signature = wanted.signature ?: m->default_signature;
    wanted.constants = m->constants;
    tufa_status *error = entry_open(m->model, &wanted, &e->entry);
    return hand_over(e, error || wanted.takes_any_shape ? error : api_divide_rows(e), out);
}

tufa_status *tufa_entry_open_tensors(tufa_model *m, const char *signature, const char *const *feeds,
                                     const char *const *fetches, tufa_entry **out) {
    return open_selection(m, (selection){signature, feeds, fetches, NULL, false}, out);
}

tufa_status *tooling_entry_open_any_shape(tufa_model *m, const char *signature,
                                          const char *const *feeds, const char *const *fetches,
                                          tufa_entry **out) {
    return open_selection(m, (selection){signature, feeds, fetches, NULL, true}, out);
}

tufa_status *tufa_entry_open_gradient(const tufa_entry *base, const char *of, int64_t element,
                                      const char *const *wrt, tufa_entry **out) {
    *out = NULL;
    REQUIRE(base, "the entry is NULL");
    tufa_entry *e;
    TRY_ALLOC(e = mem_zalloc(sizeof *e));
    gradient_selection wanted = {of, element, wrt};
    return hand_over(e, entry_open_gradient(base->entry, &wanted, &e->entry), out);
}

tufa_status *tufa_entry_open(tufa_model *m, const char *signature, tufa_entry **out) {
    return tufa_entry_open_tensors(m, signature, NULL, NULL, out);
}

const tufa_signature *tufa_entry_signature(const tufa_entry *e) { return e ? &e->signature : NULL; }

void tufa_entry_free(tufa_entry *e) {
    if (!e) return;
    object_release(e->entry);
    arena_free(&e->arena);
    mem_free(e);
}
