#include "base/suggest.h"

#include <stdio.h>

#include "check.h"

TEST(the_nearest_name_is_suggested) {
    static const char *const cases[][3] = {
        {"inspect run bench", "rnu", "run"},
        {"inspect run bench", "inspcet", "inspect"},
        {"inspect run bench", "bnch", "bench"},
        {"inspect run bench", "RUN", "run"},
        {"inspect run bench", "ins", "inspect"},
        {"--inputs --input", "--inptu", "--input"},
        {"--output-type --output", "--outpu", "--output"},
        {"--max-error --max-memory", "--max_memory", "--max-memory"},
        {"--threads", "-threads", "--threads"},
        {"a b X", "x", "X"},
        {"ab1 ab2", "ab3", "ab1"},
        {"inspect run bench", "in", NULL},
        {"inspect run bench", "train", NULL},
        {"inspect run bench", "", NULL},
        {"a b", "c", NULL},
        {"--as --of", "--on", NULL},
        {"serving_default", "serving_1234ult", NULL},
        {"", "run", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char wanted[64] = "";
        if (cases[i][2]) snprintf(wanted, sizeof wanted, " (did you mean \"%s\"?)", cases[i][2]);
        const suggestion near = suggest_among(cases[i][0], cases[i][1]);
        assert_string_equal(near.hint, wanted);
    }
}

TEST(names_around_the_longest) {
    char typed[SUGGEST_LONGEST + 2];
    memset(typed, '0', sizeof typed);
    for (int size = SUGGEST_LONGEST; size <= SUGGEST_LONGEST + 1; size++) {
        suggestion near = suggest_for((str){typed, sizeof typed});
        suggest_offer(&near, "%0*d", size, 0);
        assert_int_equal(str_ends_with(str_of(near.hint), str_of("0\"?)")),
                         size == SUGGEST_LONGEST);
    }
}

RUN_TESTS(cmocka_unit_test(the_nearest_name_is_suggested),
          cmocka_unit_test(names_around_the_longest))
