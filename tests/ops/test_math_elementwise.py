"""Elementwise math against TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array

WIDE_FLOATS = ["float32", "float64"]
FLOATS = ["float16", "bfloat16", *WIDE_FLOATS]
COMPLEXES = ["complex64", "complex128"]
SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INEXACT, INTEGERS = FLOATS + COMPLEXES, SIGNED + UNSIGNED
REALS, NUMBERS = FLOATS + INTEGERS, INEXACT + INTEGERS
# Ops that share the loop and differ only in a formula need one dtype of each wide type.
SOME_INEXACT = [*WIDE_FLOATS, "complex64"]
SOME_INTEGERS = ["int8", "int64", "uint16", "uint64"]
SOME_REALS = ["float32", *SOME_INTEGERS]

EDGES = [0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, 6, 7, np.inf, -np.inf, np.nan]


def by_op(*groups):
    """Each group is the names of some ops, and the dtypes that they are checked on."""
    cases = [(op, dtypes) for names, dtypes in groups for op in names.split()]
    return pytest.mark.parametrize(("op", "dtypes"), cases, ids=[op for op, _ in cases])


def samples(dtype):
    """Ordinary values, and those at the edges of the dtype."""
    dtype = tf.as_dtype(dtype)
    if dtype.is_bool or dtype.is_complex:
        return random_array([12], dtype)
    edges = EDGES if dtype.is_floating else [0, 1, 2, dtype.min, dtype.max]
    usual = random_array([12], dtype, 0 if dtype.is_unsigned else -4, 4)
    return np.concatenate([usual, np.array(edges, dtype.as_numpy_dtype)])


def check_inputs(op, *arrays, **keywords):
    names = [arg.name for arg in tf.Graph().op_def_for_type(op).input_arg]
    return check(op, **dict(zip(names, arrays, strict=True)), **keywords)


@by_op(
    ("Abs", FLOATS + SIGNED),
    ("Neg Sign", SOME_INEXACT + SIGNED),
    ("Square", NUMBERS),
    ("Reciprocal Inv Sqrt Rsqrt Exp Expm1 Log Log1p Sigmoid Tanh", SOME_INEXACT),
    ("Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh", SOME_INEXACT),
    ("Floor Ceil Rint Erf Erfc IsNan IsInf IsFinite", WIDE_FLOATS),
    ("LeakyRelu Elu Selu Softplus Softsign", WIDE_FLOATS),
    ("Round", FLOATS),
    ("Relu Relu6", ["float16", *SOME_REALS]),
    ("LogicalNot", ["bool"]),
    ("Invert PopulationCount", SOME_INTEGERS),
    ("Conj Real Imag Angle ComplexAbs", ["complex64"]),
)
def test_unary(op, dtypes):
    for dtype in dtypes:
        check_inputs(op, samples(dtype))


@by_op(
    ("AddV2", NUMBERS),
    ("Add", ["float32", "int32"]),
    ("Sub Mul", SOME_INEXACT + SOME_INTEGERS),
    ("RealDiv Div DivNoNan MulNoNan Xdivy Xlogy Xlog1py Pow SquaredDifference", SOME_INEXACT),
    ("SquaredDifference", ["int32"]),
    ("FloorDiv FloorMod TruncateDiv TruncateMod Mod Atan2 NextAfter", WIDE_FLOATS),
    ("Maximum Minimum Less LessEqual Greater GreaterEqual", SOME_REALS),
    ("Equal NotEqual", [*SOME_REALS, "complex64", "bool"]),
    ("LogicalAnd LogicalOr", ["bool"]),
    ("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", SOME_INTEGERS),
    ("Complex", ["float32"]),
)
def test_binary_on_every_pair(op, dtypes):
    for dtype in dtypes:
        values = samples(dtype)
        check_inputs(op, values[:, None], values)


@by_op(
    ("ReluGrad Relu6Grad", ["float32", "int32"]),
    ("LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad", WIDE_FLOATS),
    ("SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad", SOME_INEXACT),
)
def test_gradient(op, dtypes):
    for dtype in dtypes:
        check_inputs(op, random_array([4, 9], dtype, -8, 8), random_array([4, 9], dtype, -8, 8))


def test_gradient_does_not_broadcast():
    check_refused("ReluGrad", gradients=random_array([2, 3]), features=random_array([3]))


@by_op(("Div FloorDiv FloorMod TruncateDiv", SOME_INTEGERS), ("Mod TruncateMod", ["int32"]))
def test_integer_division(op, dtypes):
    for dtype in dtypes:
        values = samples(dtype)
        check(op, x=values[:, None], y=values[(values != 0) & (values != -1)])
    check_refused(op, x=values, y=values * 0, match="division by zero")


def test_lowest_integer_over_minus_one():
    for op in ["FloorDiv", "FloorMod"]:
        check(op, x=np.int64([-(2**63), 7]), y=np.int64(-1))


def test_floor_div_rounds_its_quotient_first():
    check("FloorDiv", x=np.float32([1, 3, 0.9]), y=np.float32([0.1, 0.3, 0.1]))


def test_integer_power():
    check("Pow", x=np.int32([[-3], [0], [2], [7]]), y=np.int32([0, 1, 5, 31]))
    check_refused("Pow", x=np.int32([2]), y=np.int32([-1]), match="negative power")


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([], []),
        ([700], []),
        ([], [2, 3]),
        ([100, 3], [3]),
        ([3, 1, 300], [2, 1]),
        ([2, 1, 3, 1], [4, 1, 5]),
        ([0, 3], [1, 3]),
    ],
)
def test_broadcasting(x, y):
    check("Sub", x=random_array(x), y=random_array(y))
    condition = random_array(y, bool)
    check("SelectV2", condition=condition, t=random_array(x), e=random_array(y))


def test_shapes_that_do_not_broadcast():
    x, y = random_array([2, 3]), random_array([4])
    check_refused("Mul", x=x, y=y, match="broadcast")
    for op in ["Equal", "NotEqual"]:
        check_refused(op, x=x, y=y, match="broadcast")
        check(op, x=x, y=y, incompatible_shape_error=False)
        check(op, x=x, y=x[0], incompatible_shape_error=False)


def test_strings():
    x, y = [["a"], [""], ["b\0c"]], ["", "a", "b\0d"]
    for op in ["Add", "Equal", "NotEqual"]:
        check(op, x=x, y=y)
    check("SelectV2", condition=[True, False, True], t=x, e=y)
    check_function(lambda a, b: (a + b, b + a, "<" + a, a + "0"), np.array(x), np.array(y))


def test_attributes():
    x = samples("float32")
    check("LeakyRelu", features=x, alpha=-1.5)
    check("LeakyReluGrad", gradients=x, features=x, alpha=0.5)
    check("ApproximateEqual", x=x, y=x + np.float32(1e-6))
    check("ApproximateEqual", x=x, y=x[::-1], tolerance=2.25)
    check("ComplexAbs", x=samples("complex128"), Tout=tf.float64)
    check("Complex", real=np.float64([1, 2]), imag=np.float64(3), Tout=tf.complex128)


@pytest.mark.parametrize("source", [*NUMBERS, "bool"])
def test_cast(source):
    x = random_array([20], source, 0 if source in UNSIGNED else -100, 100)
    for target in ["float16", "float32", "complex64", "int8", "int64"]:
        check("Cast", x=x, DstT=tf.as_dtype(target))


def test_cast_edges():
    x = np.float32([0, -0.0, 0.4, -1.9, 255.9, np.nan, np.inf])
    for target in [tf.bool, tf.int32, tf.bfloat16, tf.float32]:
        check("Cast", x=x, DstT=target)
    check("Cast", x=np.int32([-1, 256, 300]), DstT=tf.uint8)
    for source, target in [("float32", tf.bfloat16), ("float64", tf.float32)]:
        check("Cast", x=samples(source), DstT=target, Truncate=True, rtol=0, atol=0)
    check_refused("Cast", x=["1"], DstT=tf.float32, match="cannot cast")


def test_select():
    t, e = random_array([3, 2, 3], "int64"), random_array([3, 2, 3], "int64")
    for shape in [[], [3], [3, 2, 3]]:
        check("Select", condition=random_array(shape, bool), t=t, e=e)
    check_refused("Select", condition=random_array([2, 3], bool), t=t, e=e, match="condition")
    check_refused("Select", condition=True, t=t, e=e[0], match="t and e")


def test_clip_by_value():
    for dtype in ["float32", "int32", "uint8"]:
        x = random_array([3, 4], dtype, 0, 10)
        check_inputs("ClipByValue", x, x[0, 0], x[::-1] + x[0, 0])
    check_refused("ClipByValue", t=x, clip_value_min=x[0], clip_value_max=x, match="bound")


def test_add_n():
    for dtype in ["float32", "int8", "complex128"]:
        check("AddN", inputs=[random_array([2, 200], dtype) for _ in range(3)])
    check("AddN", inputs=[random_array([0])])
    check_refused("AddN", inputs=[random_array([2]), random_array([1])], match="differ")


@pytest.mark.parametrize("op", ["CheckNumerics", "CheckNumericsV2"])
def test_check_numerics(op):
    check(op, tensor=random_array([300]), message="fine")
    check_refused(op, tensor=[1, np.nan], message="loss", match="loss: element 1 is NaN")
    check_refused(op, tensor=[-np.inf], message="loss", match="infinite")


def test_shape_arithmetic():
    def regroup(x):
        rows, columns = tf.unstack(tf.shape(x))
        count = tf.cast(tf.reduce_prod(tf.shape(x)[:1]), tf.int64)
        flat = tf.reshape(x, [(rows * 1 + 0) // 1, tf.maximum(columns - 0, columns)])
        return flat, tf.range(count), tf.zeros([rows - rows, -columns % 3 + 1])

    check_function(regroup, random_array([3, 4]), dynamic=True)


@pytest.mark.parametrize(
    ("op", "low", "high"),
    [
        ("Lgamma", -9, 50),
        ("Digamma", -9, 50),
        ("Erfinv", -1, 1),
        ("Ndtri", 0, 1),
        *((f"Bessel{kind}", -40, 40) for kind in ["I0", "I1", "I0e", "I1e", "J0", "J1"]),
        *((f"Bessel{kind}", 0, 40) for kind in ["K0", "K1", "K0e", "K1e", "Y0", "Y1"]),
        *((op, -12, 12) for op in ["Dawsn", "FresnelCos", "FresnelSin"]),
        ("Expint", 0, 70),
        ("Spence", 0, 5),
    ],
)
def test_special_function(op, low, high):
    x = random_array([300], "float64", low, high)
    check(op, x=np.concatenate([x, x[:30] / 50, [0, 1, 2, np.nan]]))


def test_tails_of_the_normal_distribution():
    check("Ndtri", x=np.float64([1e-300, 1e-30, 1e-5, 1 - 1e-9, -1]))


def test_special_functions_of_several_operands():
    a = np.float64([0.01, 0.5, 1, 2, 7.5, 40, 300, -1, 0, np.nan])[:, None]
    x = np.float64([0, 1e-4, 0.3, 1, 2.5, 8, 45, 290, -1.5, np.nan])
    for op in ["Igamma", "Igammac"]:
        check(op, a=a, x=x)
    check("Zeta", x=a[:6], q=x)
    check("Polygamma", a=np.float64([0, 1, 2, 5, 1.5, -1])[:, None], x=x[1:])
    a, b, x = np.meshgrid(a[:9], a[:9], [0, 1e-3, 0.3, 0.5, 0.9, 1, 2])
    check("Betainc", a=a, b=b, x=x)
    check("Betainc", a=np.float32(2), b=np.float32([1, 3]), x=np.float32(0.4))
    check_refused("Betainc", a=a, b=b[0], x=x)
