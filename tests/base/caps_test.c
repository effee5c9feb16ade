#include "base/caps.h"

#include "base/clock.h"
#include "base/pool.h"
#include "base/rehearsal.h"
#include "check.h"

enum { SIZE = 1 << 20 };

static tufa_status *allocate(size_t size, void **out) {
    TRY_ALLOC(*out = mem_alloc(size));
    return NULL;
}

static tufa_status *allocate_and_free(size_t size) {
    void *block;
    TRY(allocate(size, &block));
    mem_free(block);
    return NULL;
}

static tufa_status *allocate_within(size_t cap, size_t size) {
    return CAPS_WITHIN(cap, allocate_and_free(size));
}

TEST(the_innermost_budget_pays) {
    assert_fails(allocate_within(SIZE, SIZE), "memory limit");
    assert_fails(CAPS_WITHIN(SIZE, allocate_within(0, SIZE)), "memory limit");
    assert_ok(CAPS_WITHIN(SIZE, allocate_within(SIZE + SIZE, SIZE)));
    assert_null(caps_current());
}

TEST(a_block_repays_its_own_budget_even_after_the_work) {
    mem_budget *budget;
    void *block, *survivor;
    assert_ok(mem_budget_new(SIZE + SIZE, &budget));
    assert_ok(CAPS_UNDER((caps){.budget = budget}, allocate(SIZE, &block)));
    assert_false(mem_budget_try_take(budget, SIZE));
    assert_ok(CAPS_WITHIN(1, (mem_free(block), NULL)));
    assert_ok(CAPS_UNDER((caps){.budget = budget}, allocate(SIZE, &survivor)));
    object_release(budget);
    mem_free(survivor);
}

static tufa_status *check_under(caps inner) { return CAPS_UNDER(inner, caps_check_time()); }

TEST(every_enclosing_deadline_counts) {
    const caps early = {"loading", .deadline = 1},
               late = {"compiling", .deadline = clock_now() + 1000 * SECOND};
    assert_ok(check_under(late));
    assert_fails(CAPS_UNDER(early, check_under(late)), "loading passed");
    assert_fails(CAPS_UNDER(late, check_under(early)), "loading passed");
}

TEST(work_with_no_deadline_can_be_called_off) {
    _Atomic bool is_called_off = false;
    const caps run = {"the run", .is_called_off = &is_called_off};
    assert_ok(check_under(run));
    is_called_off = true;
    assert_fails(check_under(run), "the run");
}

static void count_refusal(const void *context, int64_t task, int worker) {
    (void)task, (void)worker;
    tufa_status *error = allocate_and_free(SIZE);
    *(atomic_int *)context += error != NULL;
    tufa_status_free(error);
}

TEST(helpers_have_the_caps_of_each_loop) {
    enum { TASKS = 1000 };
    thread_pool *pool;
    atomic_int refusals = 0;
    assert_ok(pool_new(3, &pool));
    assert_true(pool_try_acquire(pool));
    assert_ok(CAPS_WITHIN(SIZE, (pool_for(pool, TASKS, count_refusal, &refusals), NULL)));
    pool_for(pool, TASKS, count_refusal, &refusals);
    assert_int_equal(refusals, TASKS);
    pool_release(pool);
    pool_free(pool);
}

TEST(a_restriction_is_told_from_the_limit) {
    const struct {
        size_t room, size;
        bool is_taken, is_greedy;
    } cases[] = {{20, 20, true, false},
                 {20, 21, false, true},
                 {200, 91, false, false},
                 {200, 201, false, true},
                 {200, SIZE_MAX, false, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mem_budget *budget;
        assert_ok(mem_budget_new(100, &budget));
        assert_ok(mem_budget_take(budget, 10));
        mem_budget_restrict(budget, cases[i].room);
        assert_int_equal(mem_budget_try_take(budget, cases[i].size), cases[i].is_taken);
        assert_int_equal(mem_budget_relax(budget), cases[i].is_greedy);
        assert_ok(mem_budget_take(budget, 70));
        object_release(budget);
    }
}

TEST(a_rehearsal_shares_its_cap_but_counts_only_its_own) {
    mem_budget *budget;
    assert_ok(rehearsal_new(100, &budget));
    assert_ok(mem_budget_take(rehearsal_cap(budget), 30));
    assert_ok(mem_budget_take(budget, 70));
    assert_int_equal(rehearsal_most_refused(budget), 0);
    assert_fails(mem_budget_take(budget, 5), "limit of 100");
    assert_int_equal(rehearsal_most_refused(budget), 105);
    assert_int_equal(rehearsal_read(budget).peak, 70);
    mem_budget_give(budget, 70);
    assert_ok(mem_budget_take(rehearsal_cap(budget), 70));
    object_release(budget);
}

RUN_TESTS(cmocka_unit_test(the_innermost_budget_pays),
          cmocka_unit_test(a_block_repays_its_own_budget_even_after_the_work),
          cmocka_unit_test(every_enclosing_deadline_counts),
          cmocka_unit_test(work_with_no_deadline_can_be_called_off),
          cmocka_unit_test(helpers_have_the_caps_of_each_loop),
          cmocka_unit_test(a_restriction_is_told_from_the_limit),
          cmocka_unit_test(a_rehearsal_shares_its_cap_but_counts_only_its_own))
