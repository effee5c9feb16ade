#include "base/text.h"

#include "check.h"

TEST(integers_are_whole_and_in_range) {
    int64_t n;
    assert_true(str_to_int(str_of("-9223372036854775808"), &n) && n == INT64_MIN);
    assert_true(str_to_int(str_of("+12"), &n) && n == 12);
    const char *bad[] = {"", "-", "9223372036854775808", "1.0", " 1", "1 ", "-+1", "0x10"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) assert_false(str_to_int(str_of(bad[i]), &n));
}

TEST(reals_print_short_and_read_back) {
    text t = {0};
    text_real(&t, 0.1F, true);
    text_add(&t, " ");
    text_real(&t, 0.1F, false);
    text_add(&t, " ");
    text_real(&t, 16777215, true);
    assert_string_equal(text_cstr(&t), "0.1 0.10000000149011612 16777215");
    text_free(&t);
}

TEST(quoting_leaves_no_control_byte) {
    text t = {0};
    text_quote(&t, (str){"a\"\n\x1b\0\xff", 6});
    assert_string_equal(text_cstr(&t), "\"a\\\"\\n\\x1b\\x00\\xff\"");
    text_free(&t);
}

static tufa_status *fail_two_layers_down(void) {
    TRY(status_wrap(status_invalid("%0300d", 7), "node %d", 1), "reading %s", "m.pb");
    return NULL;
}

TEST(each_layer_adds_its_context) {
    assert_fails(fail_two_layers_down(), "reading m.pb: node 1: 000");
}

RUN_TESTS(cmocka_unit_test(integers_are_whole_and_in_range),
          cmocka_unit_test(reals_print_short_and_read_back),
          cmocka_unit_test(quoting_leaves_no_control_byte),
          cmocka_unit_test(each_layer_adds_its_context))
