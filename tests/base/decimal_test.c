#include "base/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

static uint32_t next(uint64_t *state) {
    return (uint32_t)((*state = *state * 6364136223846793005U + 1442695040888963407U) >> 32);
}

static float any_float(uint64_t *state) {
    float value;
    do memcpy(&value, &(uint32_t){next(state)}, sizeof value);
    while (!isfinite(value));
    return value;
}

static void assert_written(float value, const char *expected) {
    char written[DECIMAL_ROOM];
    *decimal_write_float(value, written) = '\0';
    if (expected) assert_string_equal(written, expected);
    assert_true(strtof(written, NULL) == value && (float)strtod(written, NULL) == value);
}

TEST(floats_are_written_briefly) {
    const char *forms[] = {"0",     "-0",     "0.1",   "-1.5",     "100000",        "1e+06",
                           "1e-05", "0.0001", "1e-45", "16777216", "3.4028235e+38", "0.33333334"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) assert_written(strtof(forms[i], NULL), forms[i]);
}

TEST(floats_read_back) {
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) assert_written(any_float(&seed), NULL);
    for (int power = -149; power < 128; power++) assert_written(ldexpf(1, power), NULL);
}

TEST(six_or_nine_digits_are_the_library_s) {
    uint64_t seed = 3;
    int quick = 0;
    for (int i = 0; i < 100000; i++) {
        char expected[64], written[DECIMAL_ROOM];
        snprintf(expected, sizeof expected, "%.*g", 1 + i % 9, any_float(&seed));
        float value = strtof(expected, NULL);
        snprintf(expected, sizeof expected, "%g", value);
        if (strtof(expected, NULL) != value) snprintf(expected, sizeof expected, "%.9g", value);
        char *end = decimal_write_six_or_nine(value, written);
        if (!end) continue;
        *end = '\0', quick++;
        assert_string_equal(written, expected);
    }
    assert_true(quick > 90000);
}

/* Halfway between two floats is where rounding twice goes wrong. */
TEST(reading_agrees_with_the_library) {
    uint64_t seed = 2;
    int quick = 0;
    for (int i = 0; i < 100000; i++) {
        float low = any_float(&seed);
        char written[64];
        double read, value = i % 2 ? low : ((double)low + nextafterf(low, 0)) / 2;
        snprintf(written, sizeof written, "%.*g", (int)(1 + next(&seed) % 19), value);
        char listed[80];
        const char *end = listed + snprintf(listed, sizeof listed, "%s, \xff/:9999999", written);
        if ((end = decimal_take(listed, end, true, &read)))
            assert_true(*end == ',' && read == strtof(written, NULL));
        if (decimal_read(str_of(written), false, &read)) assert_true(read == strtod(written, NULL));
        if (!decimal_read(str_of(written), true, &read)) continue;
        assert_true(read == strtof(written, NULL));
        quick++;
    }
    assert_true(quick > 80000);
}

TEST(other_forms_are_left_alone) {
    const char *forms[] = {"", "-", ".", "e5", "1e", "1e+", "1 ", "0x1", "inf", "1.2.3", "--1"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_false(decimal_read(str_of(forms[i]), true, &(double){0}));
}

RUN_TESTS(cmocka_unit_test(floats_are_written_briefly), cmocka_unit_test(floats_read_back),
          cmocka_unit_test(six_or_nine_digits_are_the_library_s),
          cmocka_unit_test(reading_agrees_with_the_library),
          cmocka_unit_test(other_forms_are_left_alone))
