#include "export/check/trial.h"

#include "export/check/port.h"
#include "export/write.h"

static tufa_status *keys_of(trial *t, const export_tensors *ports, const char *const **out) {
    const char **keys;
    TRY_NEW(keys, &t->arena, ports->count + 1);
    for (size_t i = 0; i < ports->count; i++) keys[i] = ports->items[i]->name;
    *out = keys;
    return NULL;
}

static tufa_status *open_entries(trial *t) {
    TRY_NEW(t->entries, &t->arena, t->conversion->signatures.count);
    for (size_t i = 0; i < t->conversion->signatures.count; i++) {
        const export_subgraph *g = t->written ? t->written->subgraphs.items[i] : NULL;
        selection wanted =
            g ? (selection){.signature = g->name} : t->conversion->signatures.items[i].wanted;
        if (g) TRY(keys_of(t, &g->in, &wanted.feeds));
        if (g) TRY(keys_of(t, &g->out, &wanted.fetches));
        TRY(entry_open(t->model, &wanted, &t->entries[i]));
        TRY(arena_adopt(&t->arena, t->entries[i]));
    }
    return NULL;
}

tufa_status *trial_open(const conversion *c, const export_model *m, trial *out) {
    return trial_open_with(c, m, c->source->options.kernels, out);
}

tufa_status *trial_open_with(const conversion *c, const export_model *m,
                             const struct user_kernel *kernels, trial *out) {
    *out = (trial){.conversion = c, .written = m};
    const char *name = c->request->output_path;
    model_options options = c->source->options;
    options.reference = false, options.kernels = kernels;
    TRY(file_in_memory(name, export_write, m, &options.import.opened));
    tufa_status *error = model_load(name, &options, &out->model);
    object_release(options.import.opened);
    return error ?: open_entries(out);
}

tufa_status *trial_open_source(const conversion *c, trial *out) {
    *out = (trial){.conversion = c, .model = object_retain(c->source)};
    return open_entries(out);
}

void trial_close(trial *t) {
    arena_free(&t->arena);
    object_release(t->model);
    *t = (trial){0};
}

static port_grid grid_of(const export_tensor *port) {
    return (port_grid){port->dtype, port->scales.items[0], port->zero_points.items[0]};
}

static tufa_status *adopt_all(const tensor *tensors, int count, mem_arena *arena) {
    tufa_status *error = NULL;
    for (int i = 0; i < count; i++)
        if (error) object_release(tensors[i].owner);
        else error = arena_adopt(arena, tensors[i].owner);
    return error;
}

tufa_status *trial_run(trial *t, size_t signature, const tensor *in, mem_arena *arena,
                       tensor **out) {
    entry *e = t->entries[signature];
    const export_subgraph *g = t->written ? t->written->subgraphs.items[signature] : NULL;
    tensor *lent;
    TRY_NEW(lent, arena, e->inputs.count);
    TRY_NEW(*out, arena, e->outputs.count);
    for (int i = 0; i < e->inputs.count; i++) {
        lent[i] = in[i];
        if (g && g->in.items[i]->scales.count)
            TRY(port_quantize(grid_of(g->in.items[i]), arena, &lent[i]));
        lent[i].owner = NULL;
    }
    TRY(entry_run(e, lent, *out));
    TRY(adopt_all(*out, e->outputs.count, arena));
    for (int i = 0; g && i < e->outputs.count; i++)
        if (g->out.items[i]->scales.count)
            TRY(port_dequantize(grid_of(g->out.items[i]), arena, &(*out)[i]));
    return NULL;
}
