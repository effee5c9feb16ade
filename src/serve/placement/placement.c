#include "serve/placement/placement.h"

#include <math.h>

#include "base/clock.h"

#define EACH_PLUGIN(plugin, p) \
    for (const placement_plugin *const *at = (p)->plugins, *plugin; (plugin = *at); at++)

static const metric_def latency = {METRIC_HISTOGRAM,
                                   ":tufa:serving:placement_latency",
                                   "Microseconds that plugins took at each point of placement.",
                                   {"point"},
                                   METRIC_LATENCY_BUCKETS};

static void record(const placement *p, const char *point, int64_t start) {
    metrics_record(p->metrics, &latency, METRIC_LABELS(point), (double)(clock_now() - start) / 1e3);
}

/* Calls one function of each plugin that has it, until one fails. */
#define RUN_POINT(p, function, point, claim)                                        \
    ({                                                                              \
        const int64_t start = clock_now();                                          \
        tufa_status *failure = NULL;                                                \
        EACH_PLUGIN(plugin, p)                                                      \
            if (!failure && plugin->function) failure = plugin->function(p, claim); \
        record(p, point, start);                                                    \
        failure;                                                                    \
    })

/* ---- Rules ---- */

const placement_rule *placement_group_of(const placement *p, const char *model) {
    LIST_EACH(rule, &p->rules.rules)
        if (rule->relation == PLACE_AS_GROUP && placement_rule_names(rule, model)) return rule;
    return NULL;
}

static tufa_status *check_weight(const placement *p, const placement_weight *given) {
    REQUIRE(given->weight >= 0 && isfinite(given->weight), "the weight of \"%s\" must be 0 or more",
            given->plugin);
    EACH_PLUGIN(plugin, p)
        if (plugin->score && !strcmp(plugin->name, given->plugin)) return NULL;
    text message = {0};
    text_printf(&message, "there is no score \"%s\" to weigh; choose from:", given->plugin);
    EACH_PLUGIN(plugin, p)
        if (plugin->score) text_printf(&message, " %s", plugin->name);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

tufa_status *placement_check(const placement *p) {
    LIST_EACH(given, &p->rules.weights) TRY(check_weight(p, given));
    LIST_EACH(rule, &p->rules.rules)
        for (size_t i = 0; i < rule->model_count && rule->relation == PLACE_AS_GROUP; i++)
            REQUIRE(placement_group_of(p, rule->models[i]) == rule, "model \"%s\" is in two groups",
                    rule->models[i]);
    return NULL;
}

static double weight_of(const placement *p, const placement_plugin *plugin) {
    double weight = plugin->weight;
    LIST_EACH(given, &p->rules.weights)
        if (!strcmp(given->plugin, plugin->name)) weight = given->weight;
    return weight;
}

/* ---- Choosing ---- */

typedef struct {
    placement_device *device;
    double score, total;
} candidate;

typedef LIST(candidate) candidates;

/* Fails, with each device's reason, if none is left. */
static tufa_status *filter(const placement *p, const placement_claim *c, mem_arena *scratch,
                           candidates *out) {
    TRY_NEW(out->items, scratch, p->devices.count);
    text reasons = {0};
    tufa_code code = TUFA_RESOURCE_EXHAUSTED;
    LIST_EACH(d, &p->devices) {
        tufa_status *objection = NULL;
        EACH_PLUGIN(plugin, p)
            if (!objection && plugin->filter) objection = plugin->filter(p, c, d);
        if (!objection) {
            out->items[out->count++].device = d;
            continue;
        }
        text_printf(&reasons, "%s%s %s", reasons.size ? "; " : "", d->name,
                    tufa_status_message(objection));
        code = tufa_status_code(objection);
        tufa_status_free(objection);
    }
    if (!out->count) return text_to_error(&reasons, code);
    text_free(&reasons);
    return NULL;
}

static tufa_status *pre_score(const placement *p, const placement_claim *c, mem_arena *scratch,
                              placement_survey **surveys) {
    size_t count = 0;
    while (p->plugins[count]) count++;
    TRY_NEW(*surveys, scratch, count);
    for (size_t i = 0; i < count; i++)
        if (p->plugins[i]->pre_score) TRY(p->plugins[i]->pre_score(p, c, &(*surveys)[i]));
    return NULL;
}

static tufa_status *score(const placement *p, const placement_claim *c,
                          const placement_survey *surveys, candidates *left) {
    EACH_PLUGIN(plugin, p) {
        const placement_survey *survey = surveys++;
        if (!plugin->score || survey->abstains) continue;
        double best = 0;
        LIST_EACH(each, left) {
            TRY(plugin->score(p, c, each->device, survey, &each->score));
            best = fmax(best, each->score);
        }
        if (best > 0)
            LIST_EACH(each, left) each->total += weight_of(p, plugin) * each->score / best;
    }
    return NULL;
}

#define TRY_TIMED(p, point, call)          \
    do {                                   \
        const int64_t start = clock_now(); \
        tufa_status *result = (call);      \
        record(p, point, start);           \
        TRY(result);                       \
    } while (0)

static tufa_status *reserve(placement *p, placement_claim *c, mem_arena *scratch) {
    candidates left = {0};
    placement_survey *surveys;
    TRY_TIMED(p, "Filter", filter(p, c, scratch, &left));
    TRY_TIMED(p, "PreScore", pre_score(p, c, scratch, &surveys));
    TRY_TIMED(p, "Score", score(p, c, surveys, &left));
    const candidate *best = left.items;
    LIST_EACH(each, &left)
        if (each->total > best->total) best = each;
    c->device = best->device;
    c->next = p->claims;
    p->claims = c;
    return RUN_POINT(p, reserve, "Reserve", c);
}

void placement_unreserve(placement *p, placement_claim *c) {
    if (!c->device) return;
    const int64_t start = clock_now();
    const placement_plugin *const *last = p->plugins;
    while (*last) last++;
    while (last > p->plugins)
        if ((*--last)->unreserve) (*last)->unreserve(p, c);
    record(p, "Unreserve", start);
    placement_claim **link = &p->claims;
    while (*link != c) link = &(*link)->next;
    *link = c->next;
    c->device = NULL;
}

static void place_at_once(placement *p, placement_claim **claims, size_t count) {
    mem_arena scratch = {0};
    for (size_t i = 0; i < count; i++) {
        tufa_status_free(claims[i]->refusal);
        claims[i]->refusal = reserve(p, claims[i], &scratch);
        if (claims[i]->refusal) placement_unreserve(p, claims[i]);
    }
    arena_free(&scratch);
    /* One claim's permit may have counted on another that is then refused. */
    for (bool is_settled = false; !is_settled;) {
        is_settled = true;
        for (size_t i = 0; i < count; i++)
            if (claims[i]->device) claims[i]->refusal = RUN_POINT(p, permit, "Permit", claims[i]);
        for (size_t i = 0; i < count; i++) {
            is_settled &= !(claims[i]->refusal && claims[i]->device);
            if (claims[i]->refusal) placement_unreserve(p, claims[i]);
        }
    }
}

void placement_place(placement *p, placement_claim **claims, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        const placement_rule *group = placement_group_of(p, claims[first]->model);
        for (size_t i = end = first + 1; group && i < count; i++) {
            placement_claim *member = claims[i];
            if (!placement_rule_names(group, member->model)) continue;
            memmove(claims + end + 1, claims + end, (i - end) * sizeof(placement_claim *));
            claims[end++] = member;
        }
        place_at_once(p, claims + first, end - first);
    }
}

/* ---- Binding ---- */

tufa_status *placement_pre_bind(const placement *p, placement_claim *c) {
    return RUN_POINT(p, pre_bind, "PreBind", c);
}

tufa_status *placement_bind(placement *p, placement_claim *c, tufa_status *pre_bind_result) {
    tufa_status *error = pre_bind_result;
    if (!error) error = RUN_POINT(p, bind, "Bind", c);
    if (!error) error = RUN_POINT(p, post_bind, "PostBind", c);
    if (error) placement_unreserve(p, c);
    return error;
}
