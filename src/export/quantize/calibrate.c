/* Finds the range of every float tensor. */
#include "export/quantize/drift.h"
#include "export/quantize/probe.h"

/* A row of a softmax whose peak is below this is all masked out, and says nothing. */
static const double MASKED = -1e3;

typedef struct {
    quant_sighting *sightings;
    const bool *feeds_softmax;
} watch;

static void see(void *context, size_t index, const tensor *t) {
    const watch *w = context;
    quant_sighting *seen = &w->sightings[index];
    int64_t row = w->feeds_softmax[index] && t->shape.rank ? shape_last(&t->shape) : t->count;
    drift_see(seen, t);
    if (!t->count) seen->range = range_join(seen->range, (quant_range){0, 0});
    for (int64_t first = 0; first < t->count; first += row) {
        quant_range r = range_of_floats(tensor_at(t, first), row);
        seen->range = range_join(seen->range, r);
        if (r.high > MASKED) seen->least_peak = fmin(seen->least_peak, r.high);
    }
}

/* A loop's lists would be read whole on every trip. Their ranges follow from what is put in. */
static bool is_worth_watching(const quant_value *v) {
    const export_node *producer = v->tensor->producer;
    if (!v->maker) return false;
    return producer ? producer->code != TFLITE_DYNAMIC_UPDATE_SLICE
                    : v->maker->rule->kind == QUANT_PORT;
}

/* A signature that takes nothing needs no data. */
static tufa_status *list_runs(const quantizer *q, mem_arena *arena, export_runs **out) {
    const conversion *c = q->conversion;
    TRY_NEW(*out, arena, c->signatures.count);
    for (size_t i = 0; i < c->signatures.count; i++) {
        const export_signature *s = &c->signatures.items[i];
        (*out)[i] = s->calibration;
        if (!s->inputs.count && !s->calibration.count)
            TRY(LIST_PUSH(arena, &(*out)[i], (export_run){0}));
        REQUIRE((*out)[i].count || q->has_marks,
                "calibration data: none suits signature %s, which takes \"%s\"; give --calibration "
                "again for it",
                s->name, s->inputs.items[0].key);
    }
    return NULL;
}

tufa_status *quant_calibrate(quantizer *q, quant_draft *d) {
    bool *feeds_softmax;
    export_runs *runs;
    TRY_NEW(q->sightings, &q->conversion->arena, d->values.count);
    TRY_NEW(feeds_softmax, &d->arena, d->values.count);
    for (size_t i = 0; i < d->values.count; i++) {
        quant_value *v = &d->values.items[i];
        const tensor *held = &v->tensor->value;
        q->sightings[i].range = RANGE_NONE;
        if (held->dtype == TUFA_F32) see(&(watch){q->sightings, feeds_softmax}, i, held);
        LIST_EACH(s, &v->readers)
            feeds_softmax[i] |= (*s)->node && (*s)->node->code == TFLITE_SOFTMAX;
        if (q->is_calibrated && is_worth_watching(v)) TRY(probe_add(d, v, NULL, i));
    }
    if (!q->is_calibrated) return NULL;
    LIST_EACH(s, &d->sites) {
        if (!drift_applies(*s)) continue;
        const export_tensor *x = (*s)->node->in.items[0];
        quant_sighting *seen = &q->sightings[x->id];
        if (!seen->sums)
            TRY_NEW(seen->sums, &q->conversion->arena, seen->channels = shape_last(&x->shape));
    }
    TRY(list_runs(q, &d->arena, &runs));
    TRY(probe_run(q->conversion, d, runs,
                  (probe_watcher){see, &(watch){q->sightings, feeds_softmax}}),
        "calibrating");
    return NULL;
}
