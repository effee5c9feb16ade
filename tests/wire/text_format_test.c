/* The rest of the format is held against TensorFlow in import/test_graph_def.py. */
#include "wire/text_format.h"

#include "check.h"

TEST(a_surrogate_pair_is_one_character) {
    static const char *const cases[][2] = {
        {"op: '\\ud83d\\ude00'", "\x12\4\xf0\x9f\x98\x80"},
        {"op: '\\ud83d\\u0041'", "\x12\4\xed\xa0\xbd\x41"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text binary = {0};
        assert_ok(wire_from_text(&tf__node__descriptor, str_of(cases[i][0]), &binary));
        assert_string_equal(text_cstr(&binary), cases[i][1]);
        text_free(&binary);
    }
}

RUN_TESTS(cmocka_unit_test(a_surrogate_pair_is_one_character))
