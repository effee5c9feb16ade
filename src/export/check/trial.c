#include "export/check/trial.h"

#include <math.h>

#include "export/write.h"
#include "tensor/element.h"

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

static tufa_status *alloc_like(const tensor *like, tufa_dtype dtype, mem_arena *arena,
                               tensor *out) {
    TRY(tensor_alloc(NULL, dtype, &like->shape, out));
    return arena_adopt(arena, out->owner);
}

static tufa_status *quantize(const export_tensor *port, mem_arena *arena, tensor *x) {
    tensor real = *x;
    double half = ldexp(1, 8 * (int)dtype_size(port->dtype) - 1);
    double low = port->dtype == TUFA_U8 ? 0 : -half;
    TRY(alloc_like(&real, port->dtype, arena, x));
    for (int64_t i = 0; i < x->count; i++) {
        double code = round(tensor_real(&real, i) / port->scales.items[0]) +
                      (double)port->zero_points.items[0];
        tensor_set_real(x, i, fmin(fmax(code, low), low + 2 * half - 1));
    }
    return NULL;
}

static tufa_status *dequantize(const export_tensor *port, mem_arena *arena, tensor *y) {
    tensor codes = *y;
    TRY(alloc_like(&codes, TUFA_F32, arena, y));
    for (int64_t i = 0; i < y->count; i++)
        tensor_set_real(y, i,
                        (double)(tensor_int(&codes, i) - port->zero_points.items[0]) *
                            port->scales.items[0]);
    return NULL;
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
        if (g && g->in.items[i]->scales.count) TRY(quantize(g->in.items[i], arena, &lent[i]));
        lent[i].owner = NULL;
    }
    TRY(entry_run(e, lent, *out));
    TRY(adopt_all(*out, e->outputs.count, arena));
    for (int i = 0; g && i < e->outputs.count; i++)
        if (g->out.items[i]->scales.count) TRY(dequantize(g->out.items[i], arena, &(*out)[i]));
    return NULL;
}
