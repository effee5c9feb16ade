#include "base/cpu.h"

#include <sched.h>

#include "check.h"

#define QUOTA_IN(folder) \
    cpu_quota("tests/base/cgroups/" folder "/membership", "tests/base/cgroups/" folder)

TEST(the_tightest_quota_counts_rounded_up) {
    assert_int_equal(QUOTA_IN("v2"), 3);
    assert_int_equal(QUOTA_IN("v1"), 1);
    assert_int_equal(QUOTA_IN("open"), 0);
    assert_int_equal(QUOTA_IN("absent"), 0);
}

TEST(affinity_limits_the_cores) {
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_in_range(cpu_usable_cores(), 1, CPU_COUNT(&before));
    int current = sched_getcpu();
    CPU_ZERO(&one);
    CPU_SET(current, &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(cpu_usable_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

TEST(denormals_flush_only_inside_the_mode) {
    volatile float tiny = 1e-30F, inside, outside;
    uint64_t mode = cpu_enter_float_mode();
    inside = tiny * 1e-10F;
    cpu_restore_float_mode(mode);
    outside = tiny * 1e-10F;
    assert_true(inside == 0 && outside > 0);
}

RUN_TESTS(cmocka_unit_test(the_tightest_quota_counts_rounded_up),
          cmocka_unit_test(affinity_limits_the_cores),
          cmocka_unit_test(denormals_flush_only_inside_the_mode))
