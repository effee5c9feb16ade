/* Arithmetic on two operands that broadcast. */
#include "ops/math/elementwise.h"
#include "tensor/walk.h"

static tufa_status *add_eval(op_call *call) {
    const tensor *out = &call->out[0];
    if (out->dtype != TUFA_STRING) return elementwise_eval(call);
    const str *x = call->in[0].data, *y = call->in[1].data;
    tensor_walk w = walk_over(&out->shape);
    for (int i = 0; i < 2; i++) walk_add_broadcast(&w, &call->in[i].shape);
    WALK_EACH(&w)
        for (int64_t i = 0; i < w.length; i++) {
            str head = x[w.at[0] + i * w.step[0]], tail = y[w.at[1] + i * w.step[1]];
            tensor joined;
            TRY(op_scratch_tensor(call, TUFA_U8, &SHAPE((int64_t)(head.size + tail.size)),
                                  &joined));
            mem_copy(joined.data, head.data, head.size);
            mem_copy((char *)joined.data + head.size, tail.data, tail.size);
            ((str *)out->data)[w.first + i] = (str){joined.data, (size_t)joined.count};
        }
    return NULL;
}

ELEMENTWISE_LOOP(add, NUMBERS(x + y) DIMS(dim_add(x, y)))
SLOPES(add, d, d)

const op_def op_add = {
    .name = "AddV2",
    TAKES_2(DTYPES_NUMBER | DTYPE(STRING), "x", "y"),
    GIVES("z"),
    .traits = OP_ELEMENTWISE | OP_ANY_RANK | OP_COMMUTATIVE,
    ELEMENTWISE_ROW(add),
    .contents = elementwise_contents,
    .eval = add_eval,
    .grad = add_slopes,
};

static int64_t dim_sub(int64_t a, int64_t b) {
    if (b == 0) return a;
    return dim_same(a, b) ? 0 : DIM_UNKNOWN;
}

static int64_t dim_if_same(int64_t a, int64_t b) { return a == b ? a : DIM_UNKNOWN; }

/* As in TensorFlow, all of the gradient goes to x on a tie. */
#define TO_X_IF(test) WHERE(MAKE(test, x, y), d)
#define TO_Y_UNLESS(test) MAKE(select_v2, MAKE(test, x, y), NUMBER(0), d)

SLOPED_BINARY(sub, "Sub", DTYPES_NUMBER, 0, NUMBERS(x - y) DIMS(dim_sub(x, y)), d, MAKE(neg, d));
SLOPED_BINARY(mul, "Mul", DTYPES_NUMBER, OP_COMMUTATIVE, NUMBERS((x * y)) DIMS(dim_mul(x, y)),
              TIMES(d, y), TIMES(d, x));
SLOPED_BINARY(maximum, "Maximum", DTYPES_REAL, OP_COMMUTATIVE,
              INTS(int_max(x, y)) UINTS(x > y ? x : y) REALS(real_max(x, y))
                  DIMS(dim_if_same(x, y)),
              TO_X_IF(greater_equal), TO_Y_UNLESS(greater_equal));
SLOPED_BINARY(minimum, "Minimum", DTYPES_REAL, OP_COMMUTATIVE,
              INTS(int_min(x, y)) UINTS(x < y ? x : y) REALS(real_min(x, y))
                  DIMS(dim_if_same(x, y)),
              TO_X_IF(less_equal), TO_Y_UNLESS(less_equal));
SLOPED_BINARY(squared_difference, "SquaredDifference", DTYPES_INEXACT | DTYPES_INDEX,
              OP_COMMUTATIVE,
              BITS((x - y) * (x - y)) REALS((x - y) * (x - y)) COMPLEXES(conj(x - y) * (x - y)),
              TIMES(PLUS(d, CONJ(d)), CONJ(MINUS(x, y))),
              TIMES(PLUS(d, CONJ(d)), CONJ(MINUS(y, x))));

/* The lowest integer over -1 would trap. */
static int64_t truncated_quotient(int64_t x, int64_t y) {
    return y == -1 ? wrapping_negate(x) : x / y;
}
static int64_t truncated_remainder(int64_t x, int64_t y) { return y == -1 ? 0 : x % y; }

static int64_t floored_remainder(int64_t x, int64_t y) {
    int64_t rest = truncated_remainder(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static int64_t floored_quotient(int64_t x, int64_t y) {
    return truncated_quotient(x, y) - (floored_remainder(x, y) != truncated_remainder(x, y));
}

static double floored_fmod(double x, double y) {
    double rest = fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

#define DIVIDING(formula) (y ? (formula) : elementwise_refuse(lanes, "integer division by zero"))
#define QUOTIENT(of_signed) \
    INTS(DIVIDING(of_signed(x, y))) UINTS(DIVIDING(x / y)) DIMS(y == 1 ? x : DIM_UNKNOWN)
#define DIVISOR_SLOPE(divide) TIMES(d, MAKE(neg, MAKE(divide, out, y)))
#define REMAINDER(of_signed) INTS(DIVIDING(of_signed(x, y))) UINTS(DIVIDING(x % y))

SLOPED_BINARY(real_div, "RealDiv", DTYPES_INEXACT, 0, INEXACT(x / y), OVER(d, y),
              DIVISOR_SLOPE(real_div));
SLOPED_BINARY(div, "Div", DTYPES_NUMBER, 0, QUOTIENT(truncated_quotient) INEXACT(x / y), OVER(d, y),
              DIVISOR_SLOPE(real_div));
BINARY(truncate_div, "TruncateDiv", DTYPES_REAL, 0,
       QUOTIENT(truncated_quotient) REALS(trunc(wide_round(lanes->dtype, x / y))),
       .grad = grad_stop);
BINARY(floor_div, "FloorDiv", DTYPES_REAL, 0,
       QUOTIENT(floored_quotient) REALS(floor(wide_round(lanes->dtype, x / y))), .grad = grad_stop);
BINARY(truncate_mod, "TruncateMod", DTYPES_REAL, 0,
       REMAINDER(truncated_remainder) REALS(fmod(x, y)));
SLOPED_BINARY(floor_mod, "FloorMod", DTYPES_REAL, 0,
              REMAINDER(floored_remainder) REALS(floored_fmod(x, y)), d,
              MAKE(neg, TIMES(d, MAKE(floor_div, x, y))));

static int64_t integer_power(elementwise_lanes *lanes, uint64_t base, int64_t exponent) {
    if (exponent < 0) return elementwise_refuse(lanes, "an integer is raised to a negative power");
    uint64_t power = 1;
    for (; exponent; exponent /= 2, base *= base)
        if (exponent % 2) power *= base;
    return (int64_t)power;
}

/* Where x has no logarithm, the result counts as not varying with y. */
#define HAS_LOG                                                              \
    (dtype_in(x->type.dtype, DTYPES_COMPLEX) ? MAKE(not_equal, x, NUMBER(0)) \
                                             : MAKE(greater, x, NUMBER(0)))
#define EXPONENT_SLOPE TIMES(out, MAKE(log, MAKE(select_v2, HAS_LOG, x, NUMBER(1))))

SLOPED_BINARY(pow, "Pow", DTYPES_INEXACT | DTYPES_SIGNED, 0,
              INTS(integer_power(lanes, x, y)) REALS(y == 2 ? x * x : pow(x, y))
                  COMPLEXES(y == 0 ? 1 : cpow(x, y)),
              TIMES(TIMES(d, y), MAKE(pow, x, MINUS(y, NUMBER(1)))), TIMES(d, EXPONENT_SLOPE));
#define OVER_SQUARES(z) OVER(z, PLUS(MAKE(square, x), MAKE(square, y)))
SLOPES(atan2, TIMES(d, OVER_SQUARES(y)), MAKE(neg, TIMES(d, OVER_SQUARES(x))))
ELEMENTWISE(atan2, "Atan2", 0, REALS(atan2(x, y)), TAKES_2(DTYPES_FLOAT, "y", "x"), GIVES("z"),
            .grad = atan2_slopes);
SLOPES(next_after, d, MAKE(zeros_like, d))
ELEMENTWISE(next_after, "NextAfter", 0,
            REALS(lanes->dtype == TUFA_F32 ? nextafterf(x, y) : nextafter(x, y)),
            TAKES_2(DTYPE(F32) | DTYPE(F64), "x1", "x2"), GIVES("output"),
            .grad = next_after_slopes);

/* These give zero for a zero operand, whatever the other is. */
#define X_IS_SET WHERE(MAKE(not_equal, x, NUMBER(0)), NUMBER(1))
SLOPED_BINARY(div_no_nan, "DivNoNan", DTYPES_INEXACT, 0, INEXACT(y == 0 ? 0 : x / y),
              MAKE(div_no_nan, d, y), DIVISOR_SLOPE(div_no_nan));
SLOPED_BINARY(mul_no_nan, "MulNoNan", DTYPES_INEXACT, 0, INEXACT(y == 0 ? 0 : x * y),
              MAKE(mul_no_nan, d, y), MAKE(mul_no_nan, x, d));
SLOPED_BINARY(xdivy, "Xdivy", DTYPES_INEXACT, 0, INEXACT(x == 0 ? 0 : x / y),
              TIMES(d, MAKE(xdivy, X_IS_SET, y)),
              TIMES(d, MAKE(xdivy, MAKE(neg, x), MAKE(square, y))));
SLOPED_BINARY(xlogy, "Xlogy", DTYPES_INEXACT, 0,
              REALS(x == 0 ? 0 : x * log(y)) COMPLEXES(x == 0 ? 0 : x * clog(y)),
              TIMES(d, MAKE(xlogy, X_IS_SET, y)), TIMES(d, MAKE(xdivy, x, y)));
SLOPED_BINARY(xlog1py, "Xlog1py", DTYPES_INEXACT, 0,
              REALS(x == 0 ? 0 : x * log1p(y)) COMPLEXES(x == 0 ? 0 : x * clog(1 + y)),
              TIMES(d, MAKE(xlog1py, X_IS_SET, y)), TIMES(d, MAKE(xdivy, x, PLUS(y, NUMBER(1)))));

BINARY(logical_and, "LogicalAnd", DTYPE(BOOL), OP_COMMUTATIVE, BITS(x &&y));
BINARY(logical_or, "LogicalOr", DTYPE(BOOL), OP_COMMUTATIVE, BITS(x || y));
BINARY(bitwise_and, "BitwiseAnd", DTYPES_INTEGER, OP_COMMUTATIVE, BITS((x & y)));
BINARY(bitwise_or, "BitwiseOr", DTYPES_INTEGER, OP_COMMUTATIVE, BITS(x | y));
BINARY(bitwise_xor, "BitwiseXor", DTYPES_INTEGER, OP_COMMUTATIVE, BITS(x ^ y));

/* TensorFlow clamps a shift to the width of the dtype. */
static uint64_t shift_of(const elementwise_lanes *lanes, uint64_t amount) {
    uint64_t most = 8 * dtype_size(lanes->dtype) - 1;
    if (lanes->kind == WIDE_INTS && (int64_t)amount < 0) return 0;
    return amount < most ? amount : most;
}

BINARY(left_shift, "LeftShift", DTYPES_INTEGER, 0, BITS(x << shift_of(lanes, y)));
BINARY(right_shift, "RightShift", DTYPES_INTEGER, 0,
       INTS(x >> shift_of(lanes, y)) UINTS(x >> shift_of(lanes, y)));

static tufa_status *clip_shape(const op_types *t) {
    for (int i = 1; i < 3; i++)
        REQUIRE(t->in[i].shape.rank == 0 || shape_compatible(&t->in[i].shape, &t->in[0].shape),
                "a bound has shape %s, but must be a scalar or have shape %s",
                SHAPE_TEXT(&t->in[i].shape), SHAPE_TEXT(&t->in[0].shape));
    return op_same_shape(t);
}

SLOPES(clip, MAKE(select_v2, MAKE(logical_or, MAKE(less, x, y), MAKE(greater, x, z)), NUMBER(0), d),
       WHERE(MAKE(less, x, y), d), WHERE(MAKE(greater, x, z), d))
ELEMENTWISE(clip_by_value, "ClipByValue", 0,
            INTS(int_clamp(x, y, z)) UINTS(int_clamp(x, y, z)) REALS(real_max(real_min(x, z), y)),
            .inputs = OP_ARGS(ARG("t", DTYPES_FLOAT | DTYPES_SIGNED | DTYPE(U8) | DTYPE(U16),
                                  ARG_T),
                              ARG("clip_value_min", 0, ARG_T), ARG("clip_value_max", 0, ARG_T)),
            GIVES("output"), .shape = clip_shape, .grad = clip_slopes);
