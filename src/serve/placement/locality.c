/* Prefers the device that has most weights loaded from the same source, so that a model keeps its
 * cores, and its neighbours, from one version to the next. */
#include "serve/placement/placement.h"

/* NULL is all devices. */
static double related_bytes(const placement *p, const placement_claim *c,
                            const placement_device *d) {
    double bytes = 0;
    PLACEMENT_EACH_CLAIM(other, p)
        if ((!d || other->device == d) && !strcmp(other->source, c->source))
            bytes += (double)other->weight_bytes;
    return bytes;
}

static tufa_status *pre_score(const placement *p, const placement_claim *c, placement_survey *out) {
    out->abstains = related_bytes(p, c, NULL) == 0;
    return NULL;
}

static tufa_status *score(const placement *p, const placement_claim *c, const placement_device *d,
                          const placement_survey *survey, double *out) {
    (void)survey;
    *out = related_bytes(p, c, d);
    return NULL;
}

const placement_plugin plugin_locality = {"locality", .weight = 3, .pre_score = pre_score,
                                          .score = score};
