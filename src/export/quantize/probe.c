#include "export/quantize/probe.h"

#include "ops/control/unsupported.h"

static const char PROBE[] = "TufaProbe";

tufa_status *probe_add(quant_draft *d, quant_value *v, export_tensor *other, size_t index) {
    export_node *node;
    TRY(draft_follow(d, v, TFLITE_CUSTOM, v->tensor, NULL, &node));
    node->custom_name = PROBE, node->custom_options.size = sizeof index;
    TRY_ALLOC(node->custom_options.data = arena_copy(&d->model->arena, &index, sizeof index));
    return other ? LIST_PUSH(&d->model->arena, &node->in, other) : NULL;
}

static tufa_status *probe_kernel(tufa_call *lent, void *context) {
    const probe_watcher *watcher = context;
    size_t index;
    memcpy(&index, ((const unsupported_attrs *)lent->call->attrs)->options.data, sizeof index);
    watcher->see(watcher->context, index, lent->call->in);
    return NULL;
}

static tufa_status *run_all(trial *t, const export_runs *runs) {
    for (size_t i = 0; i < t->conversion->signatures.count; i++)
        LIST_EACH(run, &runs[i]) {
            mem_arena scratch = {0};
            tufa_status *error = trial_run(t, i, run->in, &scratch, &(tensor *){0});
            arena_free(&scratch);
            TRY(error);
        }
    return NULL;
}

tufa_status *probe_run(const conversion *c, quant_draft *d, const export_runs *runs,
                       probe_watcher watcher) {
    TRY(draft_finish(d));
    trial t;
    user_kernel kernels = {PROBE, probe_kernel, &watcher, c->source->options.kernels};
    tufa_status *error = trial_open_with(c, d->model, &kernels, &t) ?: run_all(&t, runs);
    trial_close(&t);
    return error;
}
