#include "base/cpu.h"

#include <sys/stat.h>

#include "scratch_folder.h"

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

static uint64_t as_bits(cpu_set_t cores) {
    uint64_t bits = 0;
    for (int i = 0; i < 64; i++) bits |= (uint64_t) !!CPU_ISSET(i, &cores) << i;
    return bits;
}

/* Linux numbers the first threads of all cores before their second ones. */
TEST(shares_keep_the_threads_of_a_core_together) {
    scratch_folder folder = scratch_new();
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int core = 0; core < 8; core++) {
        static const char *const steps[] = {"", "/topology", "/topology/core_id"};
        char name[32], id = (char)('0' + core % 4);
        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            snprintf(name, sizeof name, "cpu%d%s", core, steps[i]);
            if (i < 2) assert_int_equal(mkdir(scratch_path(&folder, name), 0700), 0);
        }
        scratch_write(&folder, name, (str){&id, 1});
        CPU_SET(core, &cores);
    }
    cpu_order order;
    cpu_order_by_nearness(&cores, folder.path, &order);
    scratch_free(&folder);
    assert_int_equal(as_bits(cpu_share(&order, 0, 2)), 0x33);
    assert_int_equal(as_bits(cpu_share(&order, 1, 2)), 0xcc);
    assert_int_equal(as_bits(cpu_share(&order, 3, 4)), 0x88);
    assert_int_equal(as_bits(cpu_share(&order, 2, 16)), 0x10);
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
          cmocka_unit_test(shares_keep_the_threads_of_a_core_together),
          cmocka_unit_test(denormals_flush_only_inside_the_mode))
