#include "check.h"
#include "kernels/kernels.h"

TEST(narrow_layers_take_the_narrower_kernels) {
    const kernel_set narrow = {.lanes = 8}, wide = {.lanes = 16, .narrower = &narrow};
    for (int columns = 1; columns <= 100; columns++) {
        bool wastes_lanes = columns < 16 || (columns > 16 && columns <= 24);
        assert_ptr_equal(kernels_fitting(&wide, columns), wastes_lanes ? &narrow : &wide);
        assert_ptr_equal(kernels_fitting(&narrow, columns), &narrow);
    }
}

TEST(kernels_are_chosen_by_name) {
    const kernel_set *set;
    assert_ok(kernels_select(NULL, &set));
    assert_ptr_equal(set, kernels_at(0));
    assert_ok(kernels_select("portable", &set));
    assert_string_equal(set->name, "portable");
    assert_fails(kernels_select("mmx", &set), " portable");
}

RUN_TESTS(cmocka_unit_test(narrow_layers_take_the_narrower_kernels),
          cmocka_unit_test(kernels_are_chosen_by_name))
