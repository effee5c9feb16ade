#include "tensor/weight.h"

#include "base/pool.h"
#include "check.h"

enum { SIDE = 64, SIZE = SIDE * SIDE };

typedef struct {
    weight_source source;
    int reads;
} counting_source;

static void leave(object *self) { (void)self; }
static const object_class on_the_stack = {"source", leave};

static tufa_status *read_pattern(const weight_source *self, const tensor *into) {
    ((counting_source *)self)->reads++;
    for (int i = 0; i < SIZE; i++) ((uint8_t *)into->data)[i] = (uint8_t)(i % 251);
    return NULL;
}

static void reverse(const weight_layout *layout, const void *from, void *to) {
    for (int i = 0; i < layout->size; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[layout->size - 1 - i];
}

TEST(a_weight_is_read_once_and_resident_once) {
    const weight_layout reversed = {reverse, reverse, .size = SIZE};
    counting_source counted = {.source.read = read_pattern};
    object_init(&counted.source.base, &on_the_stack);
    mem_budget *budget;
    assert_ok(mem_budget_new(2 * SIZE, &budget));
    tensor weight, plain;
    assert_ok(weight_defer(budget, &counted.source, TUFA_U8, &SHAPE(SIDE, SIDE), &weight));
    assert_int_equal(counted.reads, 0);

    weight_job jobs[] = {{weight, .layout = &reversed}, {weight, .layout = &reversed}};
    assert_ok(weight_prepare(budget, NULL, jobs, COUNT_OF(jobs)));
    assert_ptr_equal(jobs[0].packed.data, jobs[1].packed.data);
    assert_ok(mem_budget_take(budget, SIZE)); /* so the plain copy has gone */
    mem_budget_give(budget, SIZE);

    assert_ok(weight_read(&weight, &plain));
    for (int i = 0; i < SIZE; i++) assert_int_equal(((uint8_t *)plain.data)[i], i % 251);
    assert_int_equal(counted.reads, 1);
    assert_fails(mem_budget_take(budget, 1), "memory limit");

    tensor *all[] = {&weight, &jobs[0].packed, &jobs[1].packed, &plain};
    for (size_t i = 0; i < COUNT_OF(all); i++) tensor_release(all[i]);
    assert_ok(mem_budget_take(budget, 2 * SIZE));
    object_release(budget);
}

TEST(weights_packed_together_lie_in_order_and_are_freed_apart) {
    enum { COUNT = 5, LARGE = 1 << 20 };
    const weight_layout reversed = {reverse, reverse, .size = LARGE};
    thread_pool *pool;
    assert_ok(pool_new(2, &pool));
    weight_job jobs[COUNT];
    for (int i = 0; i < COUNT; i++) {
        tensor plain;
        assert_ok(tensor_alloc(NULL, TUFA_U8, &SHAPE(LARGE / SIDE, SIDE), &plain));
        memset(plain.data, i, LARGE);
        jobs[i] = (weight_job){.layout = &reversed};
        assert_ok(weight_settle(NULL, &plain, &jobs[i].constant));
        tensor_release(&plain);
    }
    assert_ok(weight_prepare(NULL, pool, jobs, COUNT));
    const uint8_t *first = jobs[0].packed.data;
    for (int i = 0; i < COUNT; i++) {
        const uint8_t *bytes = jobs[i].packed.data;
        assert_true(bytes == first + i * LARGE && bytes[0] == i && bytes[LARGE - 1] == i);
        tensor_release(&jobs[i].packed);
        tensor_release(&jobs[i].constant);
    }
    pool_free(pool);
}

RUN_TESTS(cmocka_unit_test(weights_packed_together_lie_in_order_and_are_freed_apart),
          cmocka_unit_test(a_weight_is_read_once_and_resident_once))
