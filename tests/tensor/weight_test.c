#include "tensor/weight.h"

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
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[SIZE - 1 - i];
}

TEST(a_weight_is_read_once_and_resident_once) {
    const weight_layout reversed = {reverse, reverse, .size = SIZE};
    counting_source counted = {.source.read = read_pattern};
    object_init(&counted.source.base, &on_the_stack);
    mem_budget *budget;
    assert_ok(mem_budget_new(2 * SIZE, &budget));
    tensor weight, packed, again, plain;
    assert_ok(weight_defer(budget, &counted.source, TUFA_U8, &SHAPE(SIDE, SIDE), &weight));
    assert_int_equal(counted.reads, 0);

    assert_ok(weight_pack(budget, &weight, &reversed, &packed));
    assert_ok(weight_pack(budget, &weight, &reversed, &again));
    assert_ptr_equal(packed.data, again.data);
    assert_ok(mem_budget_take(budget, SIZE)); /* so the plain copy has gone */
    mem_budget_give(budget, SIZE);

    assert_ok(weight_read(&weight, &plain));
    for (int i = 0; i < SIZE; i++) assert_int_equal(((uint8_t *)plain.data)[i], i % 251);
    assert_int_equal(counted.reads, 1);
    assert_fails(mem_budget_take(budget, 1), "memory limit");

    tensor *all[] = {&weight, &packed, &again, &plain};
    for (size_t i = 0; i < COUNT_OF(all); i++) tensor_release(all[i]);
    assert_ok(mem_budget_take(budget, 2 * SIZE));
    object_release(budget);
}

RUN_TESTS(cmocka_unit_test(a_weight_is_read_once_and_resident_once))
