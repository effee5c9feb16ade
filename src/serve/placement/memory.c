/* A version must fit what is left of a device's budget, and prefers the one with most left. */
#include "base/size.h"
#include "serve/placement/placement.h"

static const metric_def reserved = {METRIC_GAUGE, ":tufa:serving:reserved_bytes",
                                    "Estimated memory of the versions on a device.",
                                    .labels = {"device"}};

static tufa_status *filter(const placement *p, const placement_claim *c,
                           const placement_device *d) {
    (void)p;
    if (!d->capacity || c->bytes <= d->capacity - d->reserved) return NULL;
    return status_new(TUFA_RESOURCE_EXHAUSTED, "has %s of memory free, and it needs %s",
                      SIZE_TEXT(d->capacity - d->reserved), SIZE_TEXT(c->bytes));
}

static tufa_status *score(const placement *p, const placement_claim *c, const placement_device *d,
                          const placement_survey *survey, double *out) {
    (void)p, (void)survey;
    *out = d->capacity ? (double)(d->capacity - d->reserved - c->bytes) : 0;
    return NULL;
}

static void hold(const placement *p, placement_claim *c, int64_t bytes) {
    c->device->reserved += bytes - c->held_bytes;
    c->held_bytes = bytes;
    metrics_record(p->metrics, &reserved, METRIC_LABELS(c->device->name),
                   (double)c->device->reserved);
}

static tufa_status *reserve(const placement *p, placement_claim *c) {
    hold(p, c, c->bytes);
    return NULL;
}

static tufa_status *post_bind(const placement *p, placement_claim *c) {
    hold(p, c, c->settled_bytes);
    return NULL;
}

static void unreserve(const placement *p, placement_claim *c) { hold(p, c, 0); }

const placement_plugin plugin_memory = {"memory",
                                        .weight = 1,
                                        .filter = filter,
                                        .score = score,
                                        .reserve = reserve,
                                        .post_bind = post_bind,
                                        .unreserve = unreserve};
