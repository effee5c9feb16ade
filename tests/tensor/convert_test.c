#include "tensor/convert.h"

#include <math.h>

#include "check.h"
#include "tensor/element.h"

#define ONE(dtype, type, value) tensor_borrow(dtype, SHAPE_SCALAR, &(type){value})

static tufa_status *convert(tensor from, tufa_dtype dtype, double *out) {
    tensor to = {0};
    TRY(tensor_convert(NULL, &from, dtype, &to));
    *out = tensor_real(&to, 0);
    tensor_release(&to);
    return NULL;
}

static double converted(tensor from, tufa_dtype dtype) {
    double value = 0;
    assert_ok(convert(from, dtype, &value));
    return value;
}

TEST(harmless_differences_are_converted) {
    assert_true(converted(ONE(TUFA_F64, double, 0.1), TUFA_F32) == 0.1F);
    assert_true(converted(ONE(TUFA_F64, double, -INFINITY), TUFA_F32) == -INFINITY);
    assert_true(isnan(converted(ONE(TUFA_F64, double, NAN), TUFA_F16)));
    assert_true(converted(ONE(TUFA_F64, double, -3), TUFA_I8) == -3);
    assert_true(converted(ONE(TUFA_I64, int64_t, INT32_MIN), TUFA_I32) == INT32_MIN);
    assert_true(converted(ONE(TUFA_I64, int64_t, 16777217), TUFA_F32) == 16777216);
    assert_true(converted(ONE(TUFA_I64, int64_t, 1), TUFA_BOOL) == 1);
}

TEST(losses_are_refused) {
    double value;
    assert_fails(convert(ONE(TUFA_F64, double, 1e39), TUFA_F32, &value),
                 "out of range for float32");
    assert_fails(convert(ONE(TUFA_I32, int32_t, 70000), TUFA_F16, &value), "out of range");
    assert_fails(convert(ONE(TUFA_I64, int64_t, 1LL << 31), TUFA_I32, &value),
                 "is 2147483648, out");
    assert_fails(convert(ONE(TUFA_I64, int64_t, -1), TUFA_U64, &value), "out of range");
    assert_fails(convert(ONE(TUFA_U64, uint64_t, 1ULL << 63), TUFA_I64, &value), "out of range");
    assert_fails(convert(ONE(TUFA_F64, double, 0x1p63), TUFA_I64, &value), "out of range");
    assert_fails(convert(ONE(TUFA_F32, float, 2.5F), TUFA_I32, &value),
                 "2.5, but int32 needs a whole");
    assert_fails(convert(ONE(TUFA_F32, float, NAN), TUFA_I32, &value), "whole number");
    assert_fails(convert(ONE(TUFA_I32, int32_t, 2), TUFA_BOOL, &value), "out of range for bool");
    assert_fails(convert(ONE(TUFA_C64, float complex, 1), TUFA_F32, &value), "complex64 was given");
    assert_fails(convert(ONE(TUFA_I32, int32_t, 1), TUFA_STRING, &value), "string is needed");
}

TEST(text_gives_scalars_and_vectors) {
    tensor t = {0};
    assert_ok(tensor_from_text(str_of("[1, -2,3]"), TUFA_I32, &t));
    assert_true(t.shape.rank == 1 && t.count == 3 && tensor_int(&t, 1) == -2);
    tensor_release(&t);
    assert_ok(tensor_from_text(str_of("True"), TUFA_BOOL, &t));
    assert_true(t.shape.rank == 0 && tensor_int(&t, 0) == 1);
    tensor_release(&t);
    assert_fails(tensor_from_text(str_of("1,x"), TUFA_F32, &t), "\"x\" is not a number");
}

RUN_TESTS(cmocka_unit_test(harmless_differences_are_converted),
          cmocka_unit_test(losses_are_refused), cmocka_unit_test(text_gives_scalars_and_vectors))
