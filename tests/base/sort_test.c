#include "base/sort.h"
#include "check.h"

enum { MOST = 70, KINDS = 5 };

static bool key_precedes(const void *keys, int64_t a, int64_t b) {
    return ((const int64_t *)keys)[a] < ((const int64_t *)keys)[b];
}

/* Strictly rising by key and then by item, which also rules out an item that comes twice. */
static void assert_stable_order(const int64_t *keys, const int64_t *order, int64_t count) {
    for (int64_t i = 0; i < count; i++) assert_in_range(order[i], 0, count - 1);
    for (int64_t i = 1; i < count; i++)
        assert_true(keys[order[i - 1]] * MOST + order[i - 1] < keys[order[i]] * MOST + order[i]);
}

TEST(both_sorts_are_stable_at_every_length) {
    int64_t keys[MOST], *order;
    for (int64_t i = 0; i < MOST; i++) keys[i] = (i * i * 7 + i / 3) % KINDS;
    for (int64_t count = 0; count <= MOST; count++) {
        mem_arena arena = {0};
        sort_buckets buckets;
        assert_ok(sort_order(count, key_precedes, keys, &arena, &order));
        assert_stable_order(keys, order, count);
        assert_ok(sort_into_buckets(keys, count, 1, KINDS, &arena, &buckets));
        assert_stable_order(keys, buckets.order, count);
        assert_int_equal(buckets.starts[KINDS], count);
        for (int64_t i = 0; i < count; i++) {
            const int64_t *start = &buckets.starts[keys[buckets.order[i]]];
            assert_true(start[0] <= i && i < start[1]);
        }
        arena_free(&arena);
    }
}

TEST(a_key_without_a_bucket_is_refused) {
    mem_arena arena = {0};
    sort_buckets buckets;
    assert_fails(sort_into_buckets((int64_t[]){0, 2}, 2, 1, 2, &arena, &buckets), "entry 1 is 2");
    assert_fails(sort_into_buckets((int64_t[]){-1}, 1, 1, 2, &arena, &buckets), "entry 0 is -1");
    arena_free(&arena);
}

TEST(items_are_sorted_by_the_bytes_of_a_field) {
    typedef struct {
        int rank;
        const char *name;
    } item;
    item items[] = {{3, "b"}, {4, "\xc3\xa9"}, {2, "ab"}, {0, "B"}, {1, "a"}};
    SORT_BY(name, items, COUNT_OF(items));
    for (size_t i = 0; i < COUNT_OF(items); i++) assert_int_equal(items[i].rank, i);
    SORT_BY(name, (item *)NULL, 0);
}

RUN_TESTS(cmocka_unit_test(both_sorts_are_stable_at_every_length),
          cmocka_unit_test(a_key_without_a_bucket_is_refused),
          cmocka_unit_test(items_are_sorted_by_the_bytes_of_a_field))
