/* What a program needs to feed an entry with rows. */
#include "analysis/features.h"
#include "analysis/rowwise.h"
#include "api/handles.h"
#include "api/tooling.h"
#include "base/cpu.h"
#include "runtime/device.h"

tufa_status *api_input_fields(import_ports inputs, ir_func *func, mem_arena *arena, field **out) {
    TRY_NEW(*out, arena, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        const import_port *port = &inputs.items[i];
        (*out)[i] = (field){.name = port->key,
                            .dtype = port->dtype,
                            .declared = port->shape,
                            .is_optional = port->value};
    }
    return func ? status_unless_harmless(features_find(func, arena, *out)) : NULL;
}

tufa_status *tooling_input_fields(const tufa_entry *handle, mem_arena *arena, field **out) {
    import_ports inputs = handle->entry->inputs;
    ir_func *func = NULL;
    tufa_status *error = NULL;
    for (int i = 0; i < inputs.count && !func && !error; i++)
        if (inputs.items[i].dtype == TUFA_STRING)
            error = program_import(handle->entry->model, &handle->entry->spec, &func);
    if (!error) error = api_input_fields(inputs, func, arena, out);
    ir_func_free(func);
    return error;
}

static tufa_status *describe_records(tufa_entry *handle) {
    mem_arena *arena = &handle->arena;
    field *inputs;
    tufa_signature *records;
    TRY(tooling_input_fields(handle, arena, &inputs));
    TRY_NEW(records, arena, handle->signature.input_count);
    for (size_t i = 0; i < handle->signature.input_count; i++) {
        LIST(import_port) ports = {0};
        for (size_t j = 0; j < inputs[i].feature_count; j++) {
            const field *f = &inputs[i].features[j];
            TRY(LIST_PUSH(arena, &ports,
                          (import_port){.key = f->name, .dtype = f->dtype, .shape = f->declared}));
        }
        TRY(api_describe(NULL, (import_ports){ports.items, (int)ports.count}, (import_ports){0},
                         arena, &records[i]));
    }
    handle->records = records;
    return NULL;
}

tufa_status *tufa_entry_features(tufa_entry *handle, size_t input, const tufa_tensor **out,
                                 size_t *count) {
    *out = NULL, *count = 0;
    REQUIRE(handle && input < handle->signature.input_count, "there is no input %zu", input);
    pthread_mutex_lock(&handle->entry->lock);
    tufa_status *error = handle->records ? NULL : describe_records(handle);
    pthread_mutex_unlock(&handle->entry->lock);
    TRY(error);
    *out = handle->records[input].inputs, *count = handle->records[input].input_count;
    return NULL;
}

tufa_status *tooling_analyse_rows(const tufa_entry *handle, const batching_input *inputs,
                                  mem_arena *arena, batching_verdict *out) {
    ir_func *func;
    const entry *e = handle->entry;
    tufa_status *error = CAPS_UNDER(model_caps(e->model, "compiling"),
                                    program_import(e->model, &e->spec, &func)
                                        ?: rowwise_analyse(func, inputs, arena, out));
    ir_func_free(func);
    return error;
}

int tooling_threads(const tufa_entry *handle) {
    return handle->entry->model->device->target.threads;
}

typedef struct {
    void (*work)(void *context);
    void *context;
    uint64_t float_mode;
} errand;

/* Helpers flush denormals, as kernels must; the caller's own work should not. */
static void run_errand(const void *context, int64_t task, int worker) {
    (void)task, (void)worker;
    const errand *e = context;
    uint64_t own = cpu_enter_float_mode();
    cpu_restore_float_mode(e->float_mode);
    e->work(e->context);
    cpu_restore_float_mode(own);
}

void tooling_on_each_thread(const tufa_entry *handle, void (*work)(void *context), void *context) {
    const device *d = handle->entry->model->device;
    thread_pool *pool = d->target.pool;
    errand e = {work, context, cpu_enter_float_mode()};
    cpu_restore_float_mode(e.float_mode);
    bool is_held = pool_try_acquire(pool), has_leaders = d->leaders && pool_try_acquire(d->leaders);
    pool_for(is_held ? pool : NULL, tooling_threads(handle), run_errand, &e);
    if (has_leaders) pool_release(d->leaders);
    if (is_held) pool_release(pool);
}
