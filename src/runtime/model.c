#include "runtime/model.h"

#include "base/clock.h"
#include "base/rehearsal.h"
#include "base/suggest.h"
#include "ops/control/unsupported.h"
#include "ops/interpret.h"
#include "ops/ops.h"
#include "ops/state/variable.h"
#include "passes/support/pointer_map.h"
#include "runtime/device.h"
#include "runtime/program.h"
#include "tensor/weight.h"

static void model_destroy(object *self) {
    model *m = (model *)self;
    object_release(m->device);
    resource_table_free(&m->resources);
    import_free(m->source);
    object_release(m->budget);
    mem_free(m);
}

static const object_class model_class = {"model", model_destroy};

caps model_caps_from(const model_options *options, mem_budget *budget, const char *work) {
    const int64_t deadline = options->timeout_ns ? clock_now() + options->timeout_ns : 0;
    return (caps){work, budget, deadline, .interrupt = options->interrupt};
}

caps model_caps(const model *m, const char *work) {
    mem_budget *for_tensors = m->options.budget;
    return model_caps_from(&m->options, for_tensors ? rehearsal_cap(for_tensors) : m->budget, work);
}

tufa_status *model_find_signature(const model *m, const char *name, const import_entry **out) {
    const import_model *source = m->source;
    for (int i = 0; i < source->signature_count; i++) {
        *out = &source->signatures[i];
        if (!strcmp((*out)->name, name ? name : "serving_default")) return NULL;
        if (!name && source->signature_count == 1) return NULL;
    }
    *out = NULL;
    text message = {0};
    suggestion near = suggest_for(str_of(name ?: ""));
    for (int i = 0; i < source->signature_count; i++)
        suggest_offer(&near, "%s", source->signatures[i].name);
    if (name) text_printf(&message, "there is no signature \"%s\"%s", name, near.hint);
    else text_add(&message, "there is no default signature");
    text_add(&message, source->signature_count ? "; choose one of: "
                                               : "; the model has none, so name tensors to fetch");
    for (int i = 0; i < source->signature_count; i++)
        text_printf(&message, "%s%s", i ? ", " : "", source->signatures[i].name);
    return text_to_error(&message, TUFA_NOT_FOUND);
}

static tufa_status *run_setup(model *m, const import_entry *setup, mem_arena *scratch) {
    tensor *in, *out;
    TRY_NEW(in, scratch, setup->inputs.count);
    TRY_NEW(out, scratch, setup->outputs.count);
    program *p;
    TRY(program_compile(m, &(program_spec){.ends = *setup, .once = true}, &p));
    for (int i = 0; i < setup->inputs.count; i++)
        in[i] = tensor_share(setup->inputs.items[i].value);
    tufa_status *error = program_run(p, in, out);
    op_release_all(out, setup->outputs.count);
    object_release(p);
    return error;
}

/* Reads the variables now, so that the model's files no longer matter to them. */
static tufa_status *read_variables(model *m, const import_variables *named, pointer_map *seen) {
    LIST(weight_job) jobs = {0};
    LIST_EACH(op, named) {
        variable *v = NULL;
        if (variable_is_named_by(op)) TRY(variable_named_by(&m->resources, op, &v));
        if (!v || !variable_is_initialized(v) || pointer_map_get(seen, v)) continue;
        TRY(pointer_map_put(seen, v, v));
        weight_job job = {0};
        TRY(variable_read(v, &job.constant));
        TRY(arena_adopt(&seen->arena, job.constant.owner));
        TRY(LIST_PUSH(&seen->arena, &jobs, job));
    }
    return weight_prepare(m->budget, m->device->target.pool, jobs.items, jobs.count);
}

/* A signature's faults wait until it is opened, unless a file is damaged. */
static tufa_status *start(model *m, const char *signature, mem_arena *scratch) {
    const import_model *source = m->source;
    const import_entry *chosen = NULL;
    if (signature) TRY(model_find_signature(m, signature, &chosen));
    for (int i = 0; i < source->setup_count; i++)
        TRY(run_setup(m, &source->setup[i], scratch), "%s", source->setup[i].name);
    /* With no restore op, every weight was in the graph and has been read. */
    import_variables reached = {0};
    for (int i = 0; i < source->signature_count && source->setup_count; i++)
        if (!chosen || chosen == &source->signatures[i])
            TRY(status_unless_harmless(
                import_find_variables(source, &source->signatures[i], scratch, &reached)));
    pointer_map seen = {0};
    tufa_status *error = read_variables(m, &reached, &seen);
    arena_free(&seen.arena);
    return status_unless_harmless(error);
}

static tufa_status *keep_kernels(model *m, const user_kernel *given) {
    for (m->options.kernels = NULL; given; given = given->next)
        TRY(user_kernel_add(&m->options.kernels, *given, &m->source->arena));
    return NULL;
}

static tufa_status *load(model *m, const char *path, const model_options *options,
                         mem_arena *scratch) {
    TRY(import_open(path, &options->import, m->budget, &m->source));
    TRY(keep_kernels(m, options->kernels));
    TRY(start(m, options->signature, scratch), "%s", path);
    return NULL;
}

static tufa_status *build(model *m, const char *path, const model_options *options,
                          mem_arena *scratch) {
    m->budget = object_retain(options->budget);
    if (!m->budget && options->max_memory) TRY(mem_budget_new(options->max_memory, &m->budget));
    m->device = object_retain(options->device);
    if (!m->device) TRY(device_new(options->threads, options->devices, m->budget, &m->device));
    if (!path) return import_of_graph(options->import.graph, &m->source);
    return CAPS_UNDER(model_caps(m, "loading"), load(m, path, options, scratch));
}

tufa_status *model_load(const char *path, const model_options *options, model **out) {
    model *m;
    *out = NULL;
    TRY_ALLOC(m = mem_alloc(sizeof *m));
    *m = (model){.options = *options, .resources = RESOURCE_TABLE_EMPTY};
    m->options.import = (import_options){0};
    m->options.signature = NULL;
    object_init(&m->base, &model_class);
    mem_arena scratch = {0};
    tufa_status *error = build(m, path, options, &scratch);
    arena_free(&scratch);
    if (error) object_release(m);
    else *out = m;
    return error;
}
