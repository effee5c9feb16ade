/* --max-error. With the layers in order of loss, bisection finds the shortest run of them that must
 * stay float. The last of that run is surely needed; the search goes on among those before it. */
#include "export/quantize/exam.h"

/* After this many candidates, whatever is still in doubt stays float. */
enum { MOST_TRIES = 100 };

static tufa_status *build(quantizer *q, quant_draft *d) {
    return quant_plan(q, d) ?: quant_rewrite(q, d);
}

static void keep(quantizer *q, size_t first, size_t end, quant_verdict verdict) {
    for (size_t i = first; i < end; i++) q->kept[q->losses.items[i].site] = verdict;
}

/* With the first `count` layers kept too. */
static tufa_status *measure(quantizer *q, size_t count, double *worst) {
    export_model candidate = {0};
    keep(q, 0, count, FLOAT_FOR_BOUND);
    tufa_status *error =
        quant_with_draft(q, &candidate, build) ?: exam_take(q, &candidate, worst, NULL);
    keep(q, 0, count, QUANTIZED);
    arena_free(&candidate.arena);
    return error;
}

/* *enough layers meet the bound, and none do not. It tries short runs first. */
static tufa_status *shorten(quantizer *q, size_t *enough, int *tries) {
    for (size_t too_few = 0; *enough - too_few > 1; ++*tries) {
        size_t count = (size_t)int_min((int64_t)(too_few + *enough) / 2, 2 * (int64_t)too_few + 1);
        double worst;
        TRY(measure(q, count, &worst));
        *(worst <= q->settings->max_error ? enough : &too_few) = count;
    }
    return NULL;
}

tufa_status *quant_meet_bound(quantizer *q) {
    double bound = q->settings->max_error, worst;
    TRY(measure(q, 0, &worst));
    if (worst <= bound) return NULL;
    REQUIRE(
        !q->settings->integer_only,
        "the error is %.2g, over the --max-error of %g, and --integer-only lets nothing stay float",
        worst, bound);
    TRY(quant_with_scratch(q, quant_find_losses));
    size_t doubtful = q->losses.count;
    TRY(measure(q, doubtful, &worst));
    REQUIRE(worst <= bound,
            "--max-error %g cannot be met: with every layer in float, the error is still %.2g",
            bound, worst);
    for (int tries = 0; doubtful && tries < MOST_TRIES; tries++) {
        TRY(shorten(q, &doubtful, &tries));
        doubtful--;
        keep(q, doubtful, doubtful + 1, FLOAT_FOR_BOUND);
        TRY(measure(q, 0, &worst));
        if (worst <= bound) return NULL;
    }
    keep(q, 0, doubtful, FLOAT_FOR_BOUND);
    return NULL;
}
