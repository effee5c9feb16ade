/* Keeps models together or apart. A rule that is required filters, and a preferred one scores. */
#include "serve/placement/placement.h"

/* Another model that would break the rule if the claim went to this device, or NULL. */
static const placement_claim *offender(const placement *p, const placement_rule *rule,
                                       const placement_claim *c, const placement_device *d) {
    if (rule->relation == PLACE_AS_GROUP || !placement_rule_names(rule, c->model)) return NULL;
    PLACEMENT_EACH_CLAIM(other, p)
        if ((other->device == d) == (rule->relation == PLACE_APART) &&
            strcmp(other->model, c->model) && placement_rule_names(rule, other->model))
            return other;
    return NULL;
}

static tufa_status *filter(const placement *p, const placement_claim *c,
                           const placement_device *d) {
    LIST_EACH(rule, &p->rules.rules) {
        const placement_claim *other = rule->is_preferred ? NULL : offender(p, rule, c, d);
        if (other)
            return status_new(TUFA_FAILED_PRECONDITION,
                              rule->relation == PLACE_APART
                                  ? "has model \"%s\", which it must be apart from"
                                  : "lacks model \"%s\", which it must be together with",
                              other->model);
    }
    return NULL;
}

static bool is_wish_of(const placement_rule *rule, const placement_claim *c) {
    return rule->is_preferred && placement_rule_names(rule, c->model);
}

static tufa_status *score(const placement *p, const placement_claim *c, const placement_device *d,
                          const placement_survey *survey, double *out) {
    (void)survey;
    *out = 0;
    LIST_EACH(rule, &p->rules.rules) *out += is_wish_of(rule, c) && !offender(p, rule, c, d);
    return NULL;
}

const placement_plugin plugin_affinity = {"affinity", .weight = 6, .filter = filter,
                                          .score = score};
