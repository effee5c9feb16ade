/* Chooses a device for each version, by a table of plugins that are called at fixed points:
 *
 *     Filter, PreScore, Score, Reserve, Permit       placement_place
 *     PreBind                                        placement_pre_bind
 *     Bind, PostBind                                 placement_bind
 *
 * A failure at or after Reserve calls every plugin's Unreserve. One thread does all of this except
 * PreBind, which may take long, and so may run on any. */
#pragma once

#include "api/tooling.h"
#include "serve/metrics.h"
#include "serve/placement/rules.h"

typedef struct {
    const char *name;
    tooling_device *handle;
    int64_t capacity, reserved; /* in bytes; a capacity of 0 is no limit */
} placement_device;

/* One version's need for a device. */
typedef struct placement_claim {
    const char *model;
    const char *source; /* claims with the same one have related weights */
    int64_t bytes; /* at the peak, which may be while its weights are packed */
    int64_t settled_bytes, weight_bytes; /* once it is bound; and the resident part of that */

    placement_device *device; /* from Reserve until Unreserve */
    struct placement_claim *next; /* among those that have one */
    int64_t held_bytes;
    tufa_status *refusal; /* why placement_place gave it none; its owner frees the last one */
} placement_claim;

typedef struct placement placement;

/* What PreScore works out once for all devices. */
typedef struct {
    bool abstains; /* so Score is not called */
    double totals[2];
} placement_survey;

/* Any function may be NULL. */
typedef struct {
    const char *name;
    double weight; /* of its score, unless the rules give another */
    /* The error says why the device will not do. */
    tufa_status *(*filter)(const placement *p, const placement_claim *c, const placement_device *d);
    tufa_status *(*pre_score)(const placement *p, const placement_claim *c, placement_survey *out);
    /* From 0 up, and more is better. Scores are divided by the plugin's best. */
    tufa_status *(*score)(const placement *p, const placement_claim *c, const placement_device *d,
                          const placement_survey *survey, double *out);
    tufa_status *(*reserve)(const placement *p, placement_claim *c);
    tufa_status *(*permit)(const placement *p, placement_claim *c);
    /* It may use only the claim, and what does not change. */
    tufa_status *(*pre_bind)(const placement *p, placement_claim *c);
    tufa_status *(*bind)(const placement *p, placement_claim *c);
    tufa_status *(*post_bind)(const placement *p, placement_claim *c);
    /* Undoes all of those. It may be called twice, or with nothing to undo. */
    void (*unreserve)(const placement *p, placement_claim *c);
} placement_plugin;

extern const placement_plugin plugin_memory, plugin_balance, plugin_locality, plugin_affinity,
    plugin_group;

/* The caller sets all but `claims`. */
struct placement {
    const placement_plugin *const *plugins; /* ends with NULL */
    LIST(placement_device) devices;
    placement_rules rules;
    metrics *metrics;
    placement_claim *claims; /* that have a device */
};

#define PLACEMENT_EACH_CLAIM(c, p) for (const placement_claim *c = (p)->claims; c; c = c->next)

/* Fails for rules that name no plugin, or put a model in two groups. */
tufa_status *placement_check(const placement *p);

/* NULL if the model is in none. */
const placement_rule *placement_group_of(const placement *p, const char *model);

/* Gives each claim a device or a refusal, in their order. A group's claims go at once, at the turn
 * of the first, and keep nothing unless permitted; so two groups cannot each hold half the room. */
void placement_place(placement *p, placement_claim **claims, size_t count);

/* Its result goes to placement_bind, which passes a failure on. */
tufa_status *placement_pre_bind(const placement *p, placement_claim *c);
tufa_status *placement_bind(placement *p, placement_claim *c, tufa_status *pre_bind_result);

/* Also for a version that is unloaded. A claim need not have a device. */
void placement_unreserve(placement *p, placement_claim *c);
