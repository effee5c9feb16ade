/* The expected values are TensorFlow's. */
#include "base/hash.h"

#include "check.h"

enum { BUCKETS = 1000003 };

static uint64_t fingerprint_of_run(char c, size_t size) {
    char run[100];
    memset(run, c, size);
    return hash_fingerprint((str){run, size});
}

TEST(fingerprints_cover_each_length_class) {
    assert_int_equal(hash_fingerprint((str){0}), 0x9ae16a3b2f90404f);
    assert_int_equal(hash_fingerprint(str_of("a")), 0xb3454265b6df75e3);
    assert_int_equal(hash_fingerprint(str_of("Hello")), 0xd5c87c1e326b2087);
    assert_int_equal(fingerprint_of_run('x', 20), 0x7241ce1f8ef74dc4);
    assert_int_equal(fingerprint_of_run('y', 40), 0x03d596369a03cfde);
    assert_int_equal(fingerprint_of_run('z', 100), 0x7ff70a2c3be33a79);
}

TEST(fingerprints_fold) {
    uint64_t first = hash_fingerprint_pair(0xdecafcaffe, hash_fingerprint(str_of("a")));
    assert_int_equal(hash_fingerprint_pair(first, 7) % BUCKETS, 710802);
}

TEST(murmur_and_sip) {
    assert_int_equal(hash_murmur(str_of("Hello")) % BUCKETS, 609107);
    assert_int_equal(hash_sip(str_of("Hello"), 1, 2) % BUCKETS, 225227);
}

RUN_TESTS(cmocka_unit_test(fingerprints_cover_each_length_class),
          cmocka_unit_test(fingerprints_fold), cmocka_unit_test(murmur_and_sip))
