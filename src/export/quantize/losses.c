/* How much each layer loses by itself. In one model, every float op is followed by its quantized
 * shadow, which takes the same exact operands; a probe compares the two. */
#include "base/sort.h"
#include "export/quantize/exam.h"
#include "export/quantize/probe.h"

/* The order of the layers settles quickly. */
enum { MOST_RUNS = 4 };

typedef struct {
    bool is_layer;
    quant_range live;
    double squares, exact_squares;
} tally;

static double clamp(double x, quant_range r) { return x < r.low ? r.low : x > r.high ? r.high : x; }

static void see(void *context, size_t index, const tensor *pair) {
    tally *t = (tally *)context + index;
    const float *exact = pair[0].data, *rounded = pair[1].data;
    for (int64_t i = 0; i < int_min(pair[0].count, pair[1].count); i++) {
        double x = clamp(exact[i], t->live), gap = clamp(rounded[i], t->live) - x;
        if (isfinite(gap)) t->squares += gap * gap, t->exact_squares += x * x;
    }
}

/* An op that moves what another has rounded adds nothing to that. */
static bool is_layer(const quant_draft *d, const quant_site *s) {
    bool rounds = s->rule->kind != QUANT_MOVES;
    LIST_EACH(source, &s->sources) {
        const quant_site *maker = draft_value(d, **source)->maker;
        rounds |= !maker || maker->verdict;
    }
    return rounds && !s->verdict && site_is_op(s) && s->rule->kind != QUANT_MARKS &&
           s->results.count && s->results.items[0]->tensor == s->node->out.items[0];
}

static bool loses_more(const void *losses, int64_t a, int64_t b) {
    return ((const quant_loss *)losses)[a].error > ((const quant_loss *)losses)[b].error;
}

static tufa_status *rank(quantizer *q, quant_draft *d, const tally *tallies) {
    mem_arena *arena = &q->conversion->arena;
    LIST(quant_loss) found = {0};
    LIST_EACH(item, &d->sites) {
        const quant_site *s = *item;
        const tally *t = &tallies[s->index];
        if (!t->is_layer) continue;
        double error = t->exact_squares > 0 ? sqrt(t->squares / t->exact_squares) : 0;
        TRY(LIST_PUSH(
            &d->arena, &found,
            (quant_loss){s->index, export_op_name(s->node), s->node->origin.node ?: "", error}));
    }
    int64_t *order;
    TRY(sort_order((int64_t)found.count, loses_more, found.items, &d->arena, &order));
    q->losses.count = 0;
    for (size_t i = 0; i < found.count; i++)
        TRY(LIST_PUSH(arena, &q->losses, found.items[order[i]]));
    return NULL;
}

tufa_status *quant_find_losses(quantizer *q, quant_draft *d) {
    const conversion *c = q->conversion;
    tally *tallies;
    export_runs *runs;
    TRY(exam_prepare(q));
    TRY(quant_plan(q, d));
    TRY_NEW(tallies, &d->arena, d->sites.count);
    TRY_NEW(runs, &d->arena, c->signatures.count);
    LIST_EACH(item, &d->sites) {
        if (!is_layer(d, *item)) continue;
        quant_value *y = (*item)->results.items[0];
        export_tensor *rounded;
        tallies[(*item)->index] =
            (tally){true, .live = y->live.low < y->live.high ? y->live : RANGE_ALL};
        TRY(quant_shadow(q, d, *item, &rounded));
        TRY(probe_add(d, y, rounded, (*item)->index));
    }
    for (size_t i = 0; i < c->signatures.count; i++) {
        runs[i] = q->exams[i].runs;
        runs[i].count = (size_t)int_min((int64_t)runs[i].count, MOST_RUNS);
    }
    TRY(probe_run(c, d, runs, (probe_watcher){see, tallies}), "measuring each layer");
    return rank(q, d, tallies);
}
