/* Numbers are moved one way and then the other, since only one of those breaks a near tie. */
#include "export/check/noise.h"

#include "export/check/examples.h"

static const double FEW_ROUNDINGS = 0x1p-18;

/* Two trials, the second of which gets its inputs moved by a share of their size. */
typedef struct {
    trial *plain, *moved;
    double share;
    size_t signature;
    difference *noise;
} contrast;

static tufa_status *contrast_run(const contrast *k, const tensor *in, mem_arena *scratch) {
    const export_signature *s = &k->plain->conversion->signatures.items[k->signature];
    tensor *moved, *before, *after;
    TRY(example_jitter(in, s->inputs.count, k->share, scratch, &moved));
    TRY(trial_run(k->plain, k->signature, in, scratch, &before));
    TRY(trial_run(k->moved, k->signature, moved, scratch, &after));
    for (int i = 0; i < s->outputs.count; i++) difference_add(&k->noise[i], &after[i], &before[i]);
    return NULL;
}

static tufa_status *contrast_runs(const contrast *k, const export_runs *runs) {
    LIST_EACH(run, runs) {
        mem_arena scratch = {0};
        tufa_status *error = contrast_run(k, run->in, &scratch);
        arena_free(&scratch);
        TRY(status_unless_harmless(error));
    }
    return NULL;
}

/* Where training put tensors on grids, it is enough to move some of them a step. */
static double share_for_inputs(const export_model *m) {
    LIST_EACH(g, &m->subgraphs)
        LIST_EACH(node, &(*g)->nodes)
            if ((*node)->code == TFLITE_QUANTIZE) return 0x1p-8;
    return FEW_ROUNDINGS;
}

tufa_status *noise_from_inputs(trial *source, size_t signature, const export_runs *runs,
                               difference *noise) {
    double share = share_for_inputs(source->conversion->model);
    TRY(contrast_runs(&(contrast){source, source, share, signature, noise}, runs));
    return contrast_runs(&(contrast){source, source, -share, signature, noise}, runs);
}

/* Those of products, whose sums each kernel rounds in its own way. Other constants may be exact. */
static export_tensor *weights_of(const export_node *node) {
    switch (node->code) {
    case TFLITE_DENSIFY: return export_operand(node, 0);
    case TFLITE_BATCH_MATMUL:
    case TFLITE_CONV_2D:
    case TFLITE_CONV_3D:
    case TFLITE_CONV_3D_TRANSPOSE:
    case TFLITE_DEPTHWISE_CONV_2D:
    case TFLITE_FULLY_CONNECTED:
    case TFLITE_TRANSPOSE_CONV: return export_operand(node, 1);
    default: return NULL;
    }
}

typedef struct {
    export_tensor *weights;
    tensor exact;
} loan;
typedef LIST(loan) loans;

static tufa_status *move_weights(export_model *m, double share, mem_arena *arena, loans *taken) {
    LIST_EACH(g, &m->subgraphs)
        LIST_EACH(node, &(*g)->nodes) {
            export_tensor *t = weights_of(*node);
            tensor *moved;
            if (!export_is_constant(t)) continue;
            TRY(example_jitter(&t->value, 1, share, arena, &moved));
            TRY(LIST_PUSH(arena, taken, (loan){t, t->value}));
            t->value = *moved;
        }
    return NULL;
}

/* The model is left as it was. */
static tufa_status *open_moved(const conversion *c, double share, trial *out) {
    mem_arena arena = {0};
    loans taken = {0};
    tufa_status *error =
        move_weights(c->model, share, &arena, &taken) ?: trial_open(c, c->model, out);
    for (size_t i = taken.count; i--;) taken.items[i].weights->value = taken.items[i].exact;
    arena_free(&arena);
    return error;
}

/* Both start afresh, so that their states keep in step. */
static tufa_status *contrast_weights(const conversion *c, double share, size_t signature,
                                     const export_runs *runs, difference *noise) {
    trial plain = {0}, moved = {0};
    tufa_status *error = trial_open(c, c->model, &plain) ?: open_moved(c, share, &moved);
    if (!error) error = contrast_runs(&(contrast){&plain, &moved, 0, signature, noise}, runs);
    trial_close(&plain);
    trial_close(&moved);
    return error;
}

tufa_status *noise_from_weights(const conversion *c, size_t signature, const export_runs *runs,
                                difference *noise) {
    TRY(contrast_weights(c, FEW_ROUNDINGS, signature, runs, noise));
    return contrast_weights(c, -FEW_ROUNDINGS, signature, runs, noise);
}
