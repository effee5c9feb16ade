#include "base/map.h"

#include "check.h"

enum { COUNT = 2000, LOW_BITS = 255 };

static str key_of(const uint64_t *number) { return (str){(const char *)number, sizeof *number}; }

TEST(keys_that_were_chosen_to_collide_are_spread_out) {
    static uint64_t keys[COUNT];
    mem_arena arena = {0};
    map m = {0};
    for (uint64_t next = 0; m.count < COUNT; next++) {
        if (str_hash(key_of(&next), 0) & LOW_BITS) continue;
        uint64_t *key = &keys[m.count];
        *key = next;
        assert_ok(map_put(&m, &arena, key_of(key), key));
    }
    size_t colliding = 0;
    for (size_t i = 0; i < m.capacity; i++)
        colliding += m.slots[i].value && !(m.slots[i].hash & LOW_BITS);
    assert_in_range(colliding, 0, COUNT / 10);
    for (size_t i = 0; i < COUNT; i++) assert_ptr_equal(map_get(&m, key_of(&keys[i])), &keys[i]);
    arena_free(&arena);
}

RUN_TESTS(cmocka_unit_test(keys_that_were_chosen_to_collide_are_spread_out))
