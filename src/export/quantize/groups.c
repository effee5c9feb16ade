/* Chooses formats. An op that only moves numbers needs one format on both sides; where its source
 * has another, a QUANTIZE goes between. Values are grouped so that this is seldom needed. */
#include "export/quantize/quantizer.h"
#include "export/quantize/sets.h"

/* Sharing a format may cost a value that is computed on one bit at most. */
static const double MOST_COARSENING = 2;

/* int16 can spare a bit for values past those that calibration saw. */
static const double INT16_HEADROOM = 2;

typedef struct {
    quant_range range;
    double finest; /* of the steps that its members would have alone, where that matters */
    double least_step;
    bool is_fixed;
    quant_format format;
} group;

typedef struct {
    tufa_dtype dtype;
    group *groups; /* by leader */
    size_t *links;
} grouping;

static group group_of_one(const quant_value *v, tufa_dtype dtype) {
    group g = {v->range, INFINITY, v->least_step, v->is_fixed, v->format};
    double step = format_step(v->range, dtype);
    LIST_EACH(s, &v->readers)
        if (step > 0 && !quant_shares_format((*s)->rule)) g.finest = step;
    return g;
}

static group merged(const group *a, const group *b) {
    return (group){range_join(a->range, b->range), fmin(a->finest, b->finest),
                   fmax(a->least_step, b->least_step), a->is_fixed || b->is_fixed,
                   a->is_fixed ? a->format : b->format};
}

static bool may_share(const grouping *all, const group *a, const group *b) {
    group both = merged(a, b);
    if (!both.is_fixed) return format_step(both.range, all->dtype) <= MOST_COARSENING * both.finest;
    if (a->is_fixed && b->is_fixed) return format_same(a->format, b->format);
    const group *loose = a->is_fixed ? b : a;
    double step = both.format.scale;
    quant_range held = format_range(both.format);
    held.low -= 1.5 * step, held.high += 1.5 * step;
    return range_covers(held, loose->range) && step >= loose->least_step &&
           (step <= MOST_COARSENING * loose->finest || b->is_fixed);
}

static void unite(grouping *all, const export_tensor *result, const export_tensor *other,
                  bool must) {
    size_t a = sets_find(all->links, (size_t)result->id),
           b = sets_find(all->links, (size_t)other->id);
    if (a == b || !(must || may_share(all, &all->groups[a], &all->groups[b]))) return;
    all->groups[a] = merged(&all->groups[a], &all->groups[b]);
    sets_unite(all->links, a, b);
}

static void join_site(grouping *all, const quant_site *s, bool are_results) {
    if (s->verdict || !quant_shares_format(s->rule)) return;
    const export_tensor *first = s->results.items[0]->tensor;
    LIST_EACH(result, &s->results) unite(all, first, (*result)->tensor, true);
    LIST_EACH(source, &s->sources)
        if (!are_results && !(**source)->value.dtype) unite(all, first, **source, false);
}

static quant_format format_of_group(const group *g, tufa_dtype dtype, bool is_constant) {
    if (g->is_fixed) return g->format;
    quant_range r = g->range;
    if (!range_is_known(r) || !range_is_finite(r)) return FORMAT_FLOAT;
    if (dtype == TUFA_I16 && !is_constant) r.low *= INT16_HEADROOM, r.high *= INT16_HEADROOM;
    quant_format f = format_for(r, dtype);
    f.scale = fmaxf(f.scale, (float)g->least_step);
    return f;
}

tufa_status *quant_find_formats(quantizer *q, quant_draft *d) {
    grouping all = {.dtype = q->dtype};
    TRY_NEW(all.groups, &d->arena, d->values.count);
    TRY_NEW(all.links, &d->arena, d->values.count);
    LIST_EACH(v, &d->values) all.groups[v->tensor->id] = group_of_one(v, q->dtype);
    LIST_EACH(s, &d->sites) join_site(&all, *s, true);
    LIST_EACH(s, &d->sites) join_site(&all, *s, false);
    LIST_EACH(v, &d->values)
        v->format = format_of_group(&all.groups[sets_find(all.links, (size_t)v->tensor->id)],
                                    q->dtype, !v->maker);
    return NULL;
}
