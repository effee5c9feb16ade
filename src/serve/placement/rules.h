/* What a user may ask of placement. */
#pragma once

#include "base/list.h"

typedef enum {
    PLACE_TOGETHER, /* on one device */
    PLACE_APART, /* no two on one device */
    PLACE_AS_GROUP, /* none until all have room */
} placement_relation;

typedef struct {
    placement_relation relation;
    bool is_preferred; /* rather than required */
    const char *const *models;
    size_t model_count;
} placement_rule;

typedef struct {
    const char *plugin;
    double weight;
} placement_weight;

typedef struct {
    LIST(placement_rule) rules;
    LIST(placement_weight) weights;
} placement_rules;

static inline bool placement_rule_names(const placement_rule *rule, const char *model) {
    for (size_t i = 0; i < rule->model_count; i++)
        if (!strcmp(rule->models[i], model)) return true;
    return false;
}
