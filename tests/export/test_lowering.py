"""Lowering beyond single ops: idioms, high ranks, other dtypes, and the self-check's verdict."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check_converted, convert, random_array
from oracle.converted import frozen

X = random_array((2, 3, 4), np.float32, -8, 8)
WEIGHTS = random_array((4, 5))
OPEN = [[None, None, 4]]


def spelled_softmax(x):
    powers = tf.exp(x - tf.reduce_max(x, -1, keepdims=True))
    return powers / tf.reduce_sum(powers, -1, keepdims=True)


IDIOMS = [
    ("RELU", lambda x: tf.maximum(x, 0.0)),
    ("RELU6", lambda x: tf.minimum(tf.nn.relu(x), 6.0)),
    ("RELU_0_TO_1", lambda x: tf.clip_by_value(x, 0, 1)),
    ("RELU_N1_TO_1", lambda x: tf.clip_by_value(x, -1, 1)),
    ("LEAKY_RELU", lambda x: tf.maximum(0.1 * x, x)),
    ("PRELU", lambda x: tf.nn.relu(x) - WEIGHTS[:, 0] * tf.nn.relu(-x)),
    ("HARD_SWISH", lambda x: x * tf.nn.relu6(x + 3) / 6),
    ("GELU", tf.nn.gelu),
    ("SOFTMAX", spelled_softmax),
    ("L2_NORMALIZATION", lambda x: tf.math.l2_normalize(x, -1)),
    ("SQUARED_DIFFERENCE", lambda x: tf.square(x - WEIGHTS[:, 0])),
    ("POW", lambda x: tf.pow(x, -0.5)),
    ("FULLY_CONNECTED", lambda x: tf.nn.relu(tf.tensordot(x, WEIGHTS, 1) + WEIGHTS[0])),
    ("FULLY_CONNECTED", lambda x: tf.clip_by_value(x @ WEIGHTS / 8, -1, 1)),
    ("RESHAPE", lambda x: tf.reshape(x[..., None], [-1, 2, 2])),
    ("NEG", lambda x: tf.cast(-tf.cast(x, tf.float64), tf.float32)),
]


@pytest.mark.parametrize("name, function", IDIOMS, ids=[name for name, _ in IDIOMS])
def test_an_idiom_becomes_one_op(name, function):
    x = np.abs(X) if name == "POW" else X
    assert check_converted(function, x, shapes=OPEN).ops == [name]


def test_a_shape_with_one_open_dimension_is_a_constant():
    def flatten(x):
        return tf.reshape(x, [tf.shape(x)[0], 12])

    assert check_converted(flatten, X, shapes=[[None, 3, 4]]).ops == ["RESHAPE"]


def test_what_lowering_repeats_is_merged():
    def spectrum(x):
        z = tf.signal.rfft(x)
        return tf.math.real(z * z + z)

    assert check_converted(spectrum, X, atol=1e-4).ops.count("REAL") == 1


@pytest.mark.parametrize("is_open", [False, True])
def test_more_axes_than_the_kernels_take(is_open):
    x, y = random_array((2, 3, 2, 1, 2, 3, 2)), random_array((3, 2, 2, 1, 1, 2))

    def function(x, y):
        return [
            *(f(x, y) for f in (tf.add, tf.maximum, tf.less, tf.math.squared_difference)),
            x > 0,
            tf.concat([x, tf.tanh(x)], 2),
            tf.where(x > 0, x, -x),
            tf.transpose(x, [6, 4, 5, 0, 2, 1, 3]),
            tf.pad(x, [[0, 0], [1, 0], [0, 0], [0, 2], [0, 0], [0, 0], [1, 1]], constant_values=3),
            tf.slice(x, [0, 1, 0, 0, 1, 0, 0], [-1, 2, 1, 1, -1, 3, 1]),
            x[1, ::-2, None, ..., 1:, -1],
        ]

    check_converted(function, x, y, shapes=[[None] * 7, [None] * 6] if is_open else None)


def test_an_ellipsis_that_stands_for_nothing_in_a_tensor_of_unknown_rank():
    def function(x, shape):
        return tf.reshape(x, shape)[1, :, ..., None, 1:]

    check_converted(function, X, np.int32([4, 3, 2]), shapes=[X.shape, [None]])


def test_int64_is_divided_exactly():
    x = random_array((400,), np.int64, -(2**62), 2**62) >> random_array((400,), np.int64, 0, 62)
    check_converted(lambda x, y: [x // y, tf.truncatediv(x, y)], x, x[::-1] | 1)


def test_infinities_that_masks_and_empty_rows_make():
    def function(x):
        scale = tf.math.rsqrt(tf.nn.relu(x))
        masked = tf.where(x > 0, x, -np.inf)
        return [
            tf.where(tf.math.is_inf(scale), 0.0, scale),
            tf.nn.softplus(masked),
            tf.reduce_logsumexp(tf.concat([masked, x], -1), -1),
        ]

    check_converted(function, X)


def test_seeded_draws_start_as_tensorflows_do():
    def function(x):
        draws = tf.raw_ops.RandomUniform, tf.raw_ops.RandomStandardNormal
        return [x + draw(shape=tf.shape(x), dtype=tf.float32, seed=1, seed2=2) for draw in draws]

    assert "unchecked" in check_converted(function, X).report


def test_float64_is_computed_in_float32_only_if_allowed():
    with pytest.raises(TufaError, match="Tanh has no built-in form on float64.*--allow-float32"):
        check_converted(tf.tanh, X.astype(np.float64))
    converted = check_converted(tf.tanh, X.astype(np.float64), flags=["--allow-float32"], rtol=1e-5)
    assert 'float32 stands in for it, first at node "Tanh"' in converted.report


def test_the_self_check_fails_a_conversion_that_disagrees(tmp_path):
    def needs_float64(x):
        return tf.abs(x + 1e9) - 1e9

    graph, (name,) = frozen(needs_float64, tf.TensorSpec([4], tf.float64))
    (path := tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    with pytest.raises(TufaError, match=f'disagrees with its source(.|\\n)*"{name}": off by'):
        convert(path, f"--fetch={name}", "--allow-float32")
    assert "ABS" in convert(path, f"--fetch={name}", "--allow-float32", "--no-check").ops


def test_litert_does_not_overwrite_a_tensor_through_a_view_of_it():
    def function(x):
        shared = tf.sin(x) + x
        return tf.cos(tf.reshape(tf.reshape(shared, [-1]) * 4, x.shape)) * shared

    check_converted(function, X)


def test_a_pool_of_single_pixels_is_dropped():
    converted = check_converted(lambda x: tf.nn.avg_pool2d(tf.nn.relu(x), 1, 1, "SAME"), X[None])
    assert converted.ops == ["RELU"]


@pytest.mark.parametrize("k", [0, 2])
def test_top_k_of_a_count_that_is_fed(k):
    check_converted(lambda x, k: tuple(tf.nn.top_k(x, k)), X, np.int32(k))


@pytest.mark.parametrize(
    "index", [np.s_[None, 1, ..., None, ::-3], np.s_[..., None], np.s_[1:, None, 0, None]], ids=str
)
def test_new_axes_of_a_tensor_of_unknown_rank(index):
    def function(x, shape):
        return tf.reshape(x, shape)[index]

    x, shape = np.arange(60, dtype=np.float32), np.int32([3, 4, 5])
    check_converted(function, x, shape, shapes=[[60], [None]], flags=["--no-check"])
