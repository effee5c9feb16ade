#include "base/crc32c.h"
#include "check.h"

TEST(gives_the_published_check_value) {
    assert_int_equal(crc32c_extend(0, "123456789", 9), 0xe3069283);
    assert_int_equal(crc32c_extend_portable(0, "123456789", 9), 0xe3069283);
}

TEST(may_be_split_anywhere) {
    uint8_t data[67];
    for (size_t i = 0; i < sizeof data; i++) data[i] = (uint8_t)(i * 151 + 7);
    uint32_t whole = crc32c_extend_portable(0, data, sizeof data);
    for (size_t at = 0; at <= sizeof data; at++)
        assert_int_equal(crc32c_extend(crc32c_extend(0, data, at), data + at, sizeof data - at),
                         whole);
}

TEST(long_data_agrees_with_the_portable_loop) {
    static uint8_t data[100003];
    for (size_t i = 0; i < sizeof data; i++) data[i] = (uint8_t)(i * i / 7);
    for (size_t size = sizeof data; size > 20000; size -= 8191)
        assert_int_equal(crc32c_extend(5, data, size), crc32c_extend_portable(5, data, size));
}

RUN_TESTS(cmocka_unit_test(long_data_agrees_with_the_portable_loop),
          cmocka_unit_test(gives_the_published_check_value),
          cmocka_unit_test(may_be_split_anywhere))
