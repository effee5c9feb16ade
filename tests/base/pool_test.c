#include "base/pool.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cpu.h"
#include "check.h"

enum { MOST_TASKS = 100 };

static void count_visit(const void *context, int64_t task, int worker) {
    (void)worker;
    ((int *)context)[task]++;
}

/* The counts are plain ints, so TSan also checks that a loop's end orders its tasks' writes. */
static bool runs_each_task_once(thread_pool *pool) {
    bool once = pool_try_acquire(pool);
    for (int loop = 0; loop < 2000; loop++) {
        int visits[MOST_TASKS] = {0}, count = loop % MOST_TASKS;
        pool_for(pool, count, count_visit, visits);
        for (int task = 0; task < MOST_TASKS; task++) once &= visits[task] == (task < count);
    }
    pool_release(pool);
    return once;
}

TEST(every_task_runs_once) {
    for (int threads = 1; threads <= 5; threads += 2) {
        thread_pool *pool;
        assert_ok(pool_new(threads, &pool));
        assert_true(runs_each_task_once(pool));
        usleep(5000); /* the helpers go to sleep */
        assert_true(runs_each_task_once(pool));
        pool_free(pool);
    }
}

TEST(only_one_caller_holds_it) {
    thread_pool *pool;
    assert_ok(pool_new(2, &pool));
    assert_true(pool_try_acquire(pool));
    assert_false(pool_try_acquire(pool));
    pool_release(pool);
    assert_true(pool_try_acquire(pool));
    pool_free(pool);
}

static void wait_for_both(const void *context, int64_t task, int worker) {
    (void)task;
    (void)worker;
    atomic_int *arrived = (atomic_int *)context;
    for (++*arrived; *arrived < 2;) usleep(100);
}

typedef struct {
    atomic_int arrived;
    cpu_set_t allowed[2];
} roll_call;

static void report_cores(const void *context, int64_t task, int worker) {
    roll_call *call = (roll_call *)context;
    call->allowed[worker] = cpu_allowed_cores();
    wait_for_both(&call->arrived, task, worker);
}

TEST(pinning_holds_helpers_and_leaves_the_caller_free) {
    const cpu_set_t all = cpu_allowed_cores();
    cpu_order order;
    cpu_order_by_nearness(&all, "absent", &order);
    const cpu_set_t halves[] = {cpu_share(&order, 0, 2), cpu_share(&order, 1, 2)};
    for (int is_pinned = 0; is_pinned <= 1; is_pinned++) {
        thread_pool *pool;
        roll_call call = {0};
        assert_ok(pool_new(2, &pool));
        for (int i = 0; is_pinned && i < 2; i++) pool_pin(pool, i, &halves[i]);
        cpu_move_to(&halves[1]);
        assert_true(pool_try_acquire(pool));
        pool_for(pool, 2, report_cores, &call);
        pool_free(pool);
        assert_true(CPU_EQUAL(&call.allowed[0], &all));
        assert_true(CPU_EQUAL(&call.allowed[1], is_pinned ? &halves[1] : &all));
    }
}

TEST(helpers_start_again_after_a_fork) {
#if defined(__SANITIZE_THREAD__) || defined(UNDER_QEMU)
    skip(); /* neither can start threads in the child of a threaded process */
#endif
    thread_pool *pool;
    assert_ok(pool_new(2, &pool));
    assert_true(runs_each_task_once(pool));
    pid_t child = fork();
    if (child == 0) {
        atomic_int arrived = 0;
        alarm(60);
        bool held = pool_try_acquire(pool);
        pool_for(pool, 2, wait_for_both, &arrived);
        pool_free(pool);
        _exit(!held);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    pool_free(pool);
}

RUN_TESTS(cmocka_unit_test(every_task_runs_once), cmocka_unit_test(only_one_caller_holds_it),
          cmocka_unit_test(pinning_holds_helpers_and_leaves_the_caller_free),
          cmocka_unit_test(helpers_start_again_after_a_fork))
