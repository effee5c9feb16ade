#include "runtime/model.h"

#include "base/clock.h"
#include "ops/interpret.h"
#include "ops/ops.h"
#include "ops/state/variable.h"
#include "runtime/device.h"
#include "runtime/program.h"
#include "tensor/weight.h"

static void model_destroy(object *self) {
    model *m = (model *)self;
    device_free(m->device);
    resource_table_free(&m->resources);
    import_free(m->source);
    object_release(m->budget);
    mem_free(m);
}

static const object_class model_class = {"model", model_destroy};

int64_t model_deadline(const model *m) {
    return m->options.timeout_ns ? clock_now() + m->options.timeout_ns : 0;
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
    if (name) text_printf(&message, "there is no signature \"%s\"", name);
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

static tufa_status *detach_variables(model *m, const ir_block *block) {
    IR_EACH_OP(op, block) {
        for (int r = 0; r < op->region_count; r++) TRY(detach_variables(m, op->regions[r]));
        if (!variable_is_named_by(op)) continue;
        variable *v;
        TRY(variable_named_by(&m->resources, op, &v));
        if (!variable_is_initialized(v)) continue;
        tensor value;
        TRY(variable_read(v, &value));
        tufa_status *error = weight_detach(&value);
        tensor_release(&value);
        TRY(error);
    }
    return NULL;
}

/* Reads the weights that a signature reaches, so that the model's files no longer matter to it. Any
 * other fault of the signature waits until it is opened. */
static tufa_status *read_weights(model *m, const import_entry *signature) {
    ir_func *func = NULL;
    tufa_status *error = import_to_ir(m->source, signature, &func);
    if (!error) error = detach_variables(m, func->body);
    ir_func_free(func);
    return status_unless_harmless(error);
}

static tufa_status *start(model *m, const char *signature, mem_arena *scratch) {
    const import_entry *chosen = NULL;
    if (signature) TRY(model_find_signature(m, signature, &chosen));
    for (int i = 0; i < m->source->setup_count; i++)
        TRY(run_setup(m, &m->source->setup[i], scratch), "%s", m->source->setup[i].name);
    /* With no restore op, every weight was in the graph and has been read. */
    for (int i = 0; i < m->source->signature_count && m->source->setup_count; i++)
        if (!chosen || chosen == &m->source->signatures[i])
            TRY(read_weights(m, &m->source->signatures[i]));
    return NULL;
}

static tufa_status *build(model *m, const char *path, const model_options *options,
                          mem_arena *scratch) {
    if (options->max_memory) TRY(mem_budget_new(options->max_memory, &m->budget));
    TRY(device_new(options->threads, m->budget, &m->device));
    TRY(import_open(path, &options->import, m->budget, &m->source));
    TRY(start(m, options->signature, scratch), "%s", path);
    return NULL;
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
