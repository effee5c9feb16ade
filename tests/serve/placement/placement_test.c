/* The framework with its real plugins, and one between them that fails where it is told to. */
#include "serve/placement/placement.h"

#include "check.h"

typedef enum {
    FILTER,
    PRE_SCORE,
    SCORE,
    RESERVE,
    PERMIT,
    PRE_BIND,
    BIND,
    POST_BIND,
    NOWHERE
} point;

static point failing_at;
static int unreserves;

static tufa_status *pass(point here) {
    return here == failing_at ? status_internal("injected") : NULL;
}

static tufa_status *filter(const placement *p, const placement_claim *c,
                           const placement_device *d) {
    return (void)p, (void)c, (void)d, pass(FILTER);
}
static tufa_status *pre_score(const placement *p, const placement_claim *c, placement_survey *out) {
    return (void)p, (void)c, (void)out, pass(PRE_SCORE);
}
static tufa_status *score(const placement *p, const placement_claim *c, const placement_device *d,
                          const placement_survey *survey, double *out) {
    return (void)p, (void)c, (void)d, (void)survey, *out = 0, pass(SCORE);
}
#define STEP(name, here)                                               \
    static tufa_status *name(const placement *p, placement_claim *c) { \
        return (void)p, (void)c, pass(here);                           \
    }
STEP(reserve, RESERVE)
STEP(permit, PERMIT)
STEP(pre_bind, PRE_BIND)
STEP(bind, BIND)
STEP(post_bind, POST_BIND)
static void unreserve(const placement *p, placement_claim *c) { (void)p, (void)c, unreserves++; }

static const placement_plugin faulty = {"faulty", 1,        filter, pre_score, score,    reserve,
                                        permit,   pre_bind, bind,   post_bind, unreserve};

static const placement_plugin *const plugins[] = {
    &plugin_affinity, &plugin_memory, &faulty, &plugin_balance,
    &plugin_locality, &plugin_group,  NULL};
static const placement_plugin *const faulty_first[] = {&faulty, &plugin_memory, NULL};

typedef struct {
    placement p;
    placement_device devices[2];
    placement_claim claims[8];
    size_t count;
} world;

static void start(world *w, int64_t capacity, placement_rule *rules, size_t rule_count) {
    failing_at = NOWHERE;
    unreserves = 0;
    *w = (world){.devices = {{"a", .capacity = capacity}, {"b", .capacity = capacity}}};
    w->p = (placement){plugins, .devices = {w->devices, 2, 2},
                       .rules.rules = {rules, rule_count, rule_count}};
}

static void finish(world *w) {
    for (size_t i = 0; i < w->count; i++) {
        placement_unreserve(&w->p, &w->claims[i]);
        tufa_status_free(w->claims[i].refusal);
    }
    assert_null(w->p.claims);
    assert_int_equal(w->devices[0].reserved | w->devices[1].reserved, 0);
}

static placement_claim *claim(world *w, const char *model, int64_t bytes) {
    w->claims[w->count] =
        (placement_claim){model, model, bytes, .settled_bytes = bytes, .weight_bytes = bytes};
    return &w->claims[w->count++];
}

/* The device's name, or else the reason. */
static const char *outcome(const placement_claim *c) {
    return c->device ? c->device->name : tufa_status_message(c->refusal);
}

static const char *place(world *w, const char *model, int64_t bytes) {
    placement_claim *c = claim(w, model, bytes);
    placement_place(&w->p, &c, 1);
    return outcome(c);
}

#define RULE(relation, is_preferred, first, second) \
    { relation, is_preferred, (const char *[]){first, second}, 2 }

static void fail_at(point where, const placement_plugin *const *table) {
    world w;
    start(&w, 100, NULL, 0);
    w.p.plugins = table;
    assert_string_equal(place(&w, "resident", 30), "a");
    failing_at = where;
    placement_claim *c = claim(&w, "m", 60);
    placement_place(&w.p, &c, 1);
    if (c->device) c->refusal = placement_bind(&w.p, c, placement_pre_bind(&w.p, c));

    assert_non_null(strstr(outcome(c), "injected"));
    assert_int_equal(unreserves, where >= RESERVE);
    placement_unreserve(&w.p, c);
    assert_int_equal(w.devices[0].reserved, 30);
    assert_int_equal(w.devices[1].reserved, 0);
    assert_true(w.p.claims == &w.claims[0] && !w.p.claims->next);

    failing_at = NOWHERE;
    placement_place(&w.p, &c, 1);
    assert_null(placement_bind(&w.p, c, placement_pre_bind(&w.p, c)));
    assert_int_equal(w.devices[1].reserved, 60);
    finish(&w);
}

TEST(a_failure_at_any_point_leaves_nothing_reserved) {
    for (point where = FILTER; where < NOWHERE; where++) {
        fail_at(where, plugins);
        fail_at(where, faulty_first);
    }
}

TEST(a_plugin_may_be_unreserved_twice) {
    world w;
    start(&w, 100, NULL, 0);
    place(&w, "m", 10);
    plugin_memory.unreserve(&w.p, w.claims);
    finish(&w);
}

TEST(room_for_loading_is_given_back) {
    world w;
    start(&w, 100, NULL, 0);
    place(&w, "m", 80);
    w.claims->settled_bytes = 50;
    assert_int_equal(w.devices[0].reserved, 80);
    assert_ok(placement_bind(&w.p, w.claims, NULL));
    assert_int_equal(w.devices[0].reserved, 50);
    finish(&w);
}

TEST(what_does_not_fit_hears_from_each_device) {
    world w;
    start(&w, 10 << 20, NULL, 0);
    assert_string_equal(place(&w, "whole", 10 << 20), "a");
    assert_string_equal(place(&w, "half", 5 << 20), "b");
    assert_string_equal(place(&w, "more", 6 << 20),
                        "a has 0.0 KiB of memory free, and it needs 6.0 MiB; "
                        "b has 5.0 MiB of memory free, and it needs 6.0 MiB");
    finish(&w);
}

TEST(balance_weighs_both_memory_and_versions) {
    world w;
    start(&w, 0, NULL, 0);
    assert_string_equal(place(&w, "large", 60), "a");
    assert_string_equal(place(&w, "1", 10), "b");
    assert_string_equal(place(&w, "2", 10), "b");
    assert_string_equal(place(&w, "3", 10), "b");
    assert_string_equal(place(&w, "4", 10), "a");
    finish(&w);
}

TEST(a_version_follows_its_weights_unless_that_has_no_weight) {
    world w;
    start(&w, 100, NULL, 0);
    assert_string_equal(place(&w, "m", 30), "a");
    assert_string_equal(place(&w, "m", 30), "a");
    w.p.rules.weights.items = &(placement_weight){"locality", 0};
    w.p.rules.weights.count = 1;
    assert_string_equal(place(&w, "m", 30), "b");
    finish(&w);
}

TEST(required_rules_filter) {
    world w;
    placement_rule rules[] = {RULE(PLACE_TOGETHER, false, "x", "y"),
                              RULE(PLACE_APART, false, "x", "z")};
    start(&w, 100, rules, 2);
    assert_string_equal(place(&w, "y", 40), "a");
    assert_string_equal(place(&w, "x", 40), "a");
    assert_non_null(
        strstr(place(&w, "x", 40), "b lacks model \"y\", which it must be together with"));
    assert_string_equal(place(&w, "z", 100), "b");
    assert_non_null(strstr(place(&w, "z", 1), "a has model \"x\", which it must be apart from"));
    finish(&w);
}

TEST(preferred_rules_give_way) {
    world w;
    placement_rule rules[] = {RULE(PLACE_TOGETHER, true, "x", "y")};
    start(&w, 100, rules, 1);
    assert_string_equal(place(&w, "x", 40), "a");
    assert_string_equal(place(&w, "y", 40), "a");
    assert_string_equal(place(&w, "y", 40), "b");
    finish(&w);
}

TEST(two_groups_do_not_each_hold_half) {
    world w;
    placement_rule rules[] = {RULE(PLACE_AS_GROUP, false, "p1", "p2"),
                              RULE(PLACE_AS_GROUP, false, "q1", "q2")};
    start(&w, 100, rules, 2);
    assert_string_equal(place(&w, "p1", 60), "model \"p2\" of its group has no room yet");
    assert_null(w.p.claims);
    placement_claim *p1 = w.claims, *q1 = claim(&w, "q1", 60), *p2 = claim(&w, "p2", 60),
                    *q2 = claim(&w, "q2", 30);
    placement_place(&w.p, (placement_claim *[]){p1, q1, p2, q2}, 4);
    assert_true(p1->device && p2->device && !q1->device);
    assert_string_equal(outcome(q2), "model \"q1\" of its group has no room yet");
    placement_unreserve(&w.p, p1);
    placement_place(&w.p, (placement_claim *[]){q1, q2}, 2);
    assert_true(q1->device && q2->device);
    finish(&w);
}

RUN_TESTS(cmocka_unit_test(a_failure_at_any_point_leaves_nothing_reserved),
          cmocka_unit_test(a_plugin_may_be_unreserved_twice),
          cmocka_unit_test(room_for_loading_is_given_back),
          cmocka_unit_test(what_does_not_fit_hears_from_each_device),
          cmocka_unit_test(balance_weighs_both_memory_and_versions),
          cmocka_unit_test(a_version_follows_its_weights_unless_that_has_no_weight),
          cmocka_unit_test(required_rules_filter), cmocka_unit_test(preferred_rules_give_way),
          cmocka_unit_test(two_groups_do_not_each_hold_half))
