/* Evens out both memory and the number of versions that compete for a device's cores: a device is
 * judged by the larger of its two shares. */
#include <math.h>

#include "serve/placement/placement.h"

enum { BYTES, VERSIONS };

/* With the claim added. NULL is all devices. */
static placement_survey load_of(const placement *p, const placement_claim *c,
                                const placement_device *d) {
    placement_survey load = {.totals = {(double)c->settled_bytes, 1}};
    PLACEMENT_EACH_CLAIM(other, p) {
        if (d && other->device != d) continue;
        load.totals[BYTES] += (double)other->settled_bytes;
        load.totals[VERSIONS]++;
    }
    return load;
}

static tufa_status *pre_score(const placement *p, const placement_claim *c, placement_survey *out) {
    *out = load_of(p, c, NULL);
    return NULL;
}

static tufa_status *score(const placement *p, const placement_claim *c, const placement_device *d,
                          const placement_survey *all, double *out) {
    const placement_survey here = load_of(p, c, d);
    *out = 1 - fmax(here.totals[BYTES] / fmax(all->totals[BYTES], 1),
                    here.totals[VERSIONS] / all->totals[VERSIONS]);
    return NULL;
}

const placement_plugin plugin_balance = {"balance", .weight = 1, .pre_score = pre_score,
                                         .score = score};
