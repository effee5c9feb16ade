"""Each row of the table of integer ops, in real LiteRT."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError
from oracle.converted import KERNELS
from oracle.quantized import Graph, dtypes

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.uniform(-2, 3, (2, 2, 4, 4, 8)).astype(np.float32)
nn, image, raw = tf.nn, tf.image, tf.raw_ops


def weights(*shape):
    """Its channels differ in size."""
    values = np.random.default_rng(1).normal(size=shape) * np.linspace(0.5, 2, shape[-1])
    return values.astype(np.float32)


def update(x, y):
    from tensorflow.compiler.tf2xla.python import xla

    return xla.dynamic_update_slice(x, y[:1], [1, 0, 0, 0])


BOTH = {
    "CONV_2D": lambda x, y: nn.relu6(
        nn.conv2d(x, weights(3, 3, 8, 16) / 8, 1, "SAME") + weights(16)
    ),
    "CONV_2D grouped": lambda x, y: nn.conv2d(x, weights(3, 3, 4, 32), 1, "SAME"),
    "CONV_2D dilated": lambda x, y: nn.conv2d(x, weights(3, 3, 8, 16), 1, "SAME", dilations=2),
    "DEPTHWISE_CONV_2D": lambda x, y: nn.depthwise_conv2d(x, weights(4, 4, 8, 8), [1] * 4, "SAME"),
    "TRANSPOSE_CONV": lambda x, y: (
        nn.conv2d_transpose(x, weights(3, 3, 16, 8), [2, 8, 8, 16], 2) + 1
    ),
    "FULLY_CONNECTED": lambda x, y: tf.reshape(x, [2, -1]) @ weights(128, 9) + weights(9),
    "FULLY_CONNECTED unbiased": lambda x, y: x @ weights(8, 200),
    "BATCH_MATMUL": lambda x, y: tf.matmul(x, y, transpose_b=True),
    "BATCH_MATMUL constant": lambda x, y: tf.reshape(x, [8, 4, 8]) @ weights(8, 8, 17),
    "ADD": lambda x, y: x + y,
    "ADD tiny": lambda x, y: x + 1e-7,
    "ADD uneven": lambda x, y: x + y * 1e-5,
    "ADD many": lambda x, y: tf.add_n([x, y, x]),
    "SUB": lambda x, y: x - y[:, :1],
    "MUL": lambda x, y: x * y,
    "MUL square": lambda x, y: -tf.square(x),
    "MEAN": lambda x, y: tf.reduce_mean(x, [1, 2]),
    "MEAN last": lambda x, y: tf.reduce_mean(x, -1, keepdims=True),
    "RSQRT": lambda x, y: tf.math.rsqrt(x + 4),
    "LOG": lambda x, y: tf.math.log(x + 4),
    "EXP": lambda x, y: tf.exp(x),
    "ABS": lambda x, y: tf.abs(x),
    "RELU": lambda x, y: nn.relu(x),
    "RELU6": lambda x, y: nn.relu6(tf.transpose(x * 3)),
    "LEAKY_RELU": lambda x, y: nn.leaky_relu(x),
    "LOGISTIC": lambda x, y: tf.sigmoid(x),
    "TANH": lambda x, y: tf.tanh(x),
    "SOFTMAX": lambda x, y: nn.softmax(x),
    "AVERAGE_POOL_2D": lambda x, y: nn.avg_pool2d(x, 2, 1, "SAME"),
    "RESIZE_BILINEAR": lambda x, y: image.resize(x, [7, 9]),
    "TOPK_V2": lambda x, y: nn.top_k(x, 3).values,
    "MAXIMUM": lambda x, y: tf.maximum(x, y),
    "MINIMUM": lambda x, y: tf.minimum(x, 0.7),
    "BATCH_TO_SPACE_ND": lambda x, y: tf.batch_to_space(x, [2, 1], [[0, 1], [0, 0]]),
    "BROADCAST_TO": lambda x, y: tf.broadcast_to(x, [3, 2, 4, 4, 8]),
    "CONCATENATION": lambda x, y: tf.concat([x * 2, tf.sigmoid(y), weights(2, 4, 4, 1)], -1),
    "FILL": lambda x, y: tf.fill([2, 3], x[0, 0, 0, 0] + 5),
    "GATHER": lambda x, y: tf.gather(x, [3, 0, 0], axis=1),
    "GATHER_ND": lambda x, y: tf.gather_nd(x, [[1, 2], [0, 0]]),
    "MAX_POOL_2D": lambda x, y: nn.max_pool2d(x, 2, 2, "VALID"),
    "MIRROR_PAD": lambda x, y: tf.pad(x, [[0, 0], [1, 2], [0, 0], [0, 0]], "REFLECT"),
    "PACK": lambda x, y: tf.stack([x, y]),
    "PAD": lambda x, y: tf.pad(x, [[0, 0], [1, 2], [0, 0], [0, 1]]),
    "PADV2": lambda x, y: tf.pad(x, [[0, 0], [1, 2], [0, 0], [0, 1]], constant_values=5),
    "REDUCE_MAX": lambda x, y: tf.reduce_max(x, 1),
    "REDUCE_MIN": lambda x, y: tf.reduce_min(x, 1),
    "RESHAPE": lambda x, y: tf.reshape(x, [8, -1]),
    "RESIZE_NEAREST_NEIGHBOR": lambda x, y: image.resize(x, [7, 9], "nearest"),
    "REVERSE_V2": lambda x, y: tf.reverse(x, [2]),
    "SELECT": lambda x, y: raw.Select(condition=X > 0, x=x, y=y),
    "SELECT_V2": lambda x, y: tf.where(X[0, 0] > 0, x, y),
    "SLICE": lambda x, y: tf.slice(x, [0, 1, 1, 1], [1, 2, 2, 5]),
    "SPACE_TO_BATCH_ND": lambda x, y: tf.space_to_batch(x, [2, 1], [[1, 1], [0, 0]]),
    "SPLIT": lambda x, y: tf.subtract(*tf.split(x, 2, -1)),
    "SPLIT_V": lambda x, y: tf.subtract(*tf.split(x, [7, 1], -1)),
    "STRIDED_SLICE": lambda x, y: x[:, ::2, 1],
    "TRANSPOSE": lambda x, y: tf.transpose(x, [0, 3, 1, 2]),
    "UNPACK": lambda x, y: tf.subtract(*tf.unstack(x)),
}
INT8_ONLY = {
    "SUM": lambda x, y: tf.reduce_sum(x, [1, 2]),
    "SQUARED_DIFFERENCE": lambda x, y: tf.math.squared_difference(x, y),
    "HARD_SWISH": lambda x, y: x * nn.relu6(x + 3) / 6,
    "GELU": lambda x, y: nn.gelu(x),
    "ELU": lambda x, y: nn.elu(x),
    "PRELU": lambda x, y: nn.relu(x) + (-weights(8) / 4) * nn.relu(-x),
    "LOG_SOFTMAX": lambda x, y: nn.log_softmax(x),
    "L2_NORMALIZATION": lambda x, y: nn.l2_normalize(x, -1),
    "RELU_N1_TO_1": lambda x, y: tf.clip_by_value(x, -1, 1),
    "RELU_0_TO_1": lambda x, y: tf.clip_by_value(x, 0, 1),
    "DEPTH_TO_SPACE": lambda x, y: nn.depth_to_space(x, 2),
    "SPACE_TO_DEPTH": lambda x, y: nn.space_to_depth(x, 2),
    "TILE": lambda x, y: tf.tile(x, [1, 2, 1, 1]),
    "DYNAMIC_UPDATE_SLICE": update,
    "ARG_MAX": lambda x, y: tf.argmax(x, 0),
    "ARG_MIN": lambda x, y: tf.argmin(x, 0),
    "EQUAL": lambda x, y: tf.equal(x, y),
    "NOT_EQUAL": lambda x, y: tf.not_equal(x, y),
    "LESS": lambda x, y: x < y,
    "LESS_EQUAL": lambda x, y: x <= y,
    "GREATER": lambda x, y: x > y,
    "GREATER_EQUAL": lambda x, y: x >= 1,
}
CASES = BOTH | INT8_ONLY


# One of each kind of rule runs every time.
QUICK = {*list(BOTH)[:9], "ADD", "MUL", "SOFTMAX", "TANH", "CONCATENATION", "PADV2", "SUM"}
NAMES = [pytest.param(name, marks=[pytest.mark.sweep] * (name not in QUICK)) for name in CASES]


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("name", NAMES)
def test_op(name, mode):
    graph, op = Graph(CASES[name], X, Y), name.split()[0]
    has_form = mode == "int8" or name in BOTH
    converted = graph.check(mode, *["--integer-only"] * has_form)
    assert (mode in dtypes(converted, op)[0]) == has_form


@pytest.mark.parametrize("mode", ["float16", "dynamic"])
@pytest.mark.parametrize("name", list(BOTH)[:7] + ["BATCH_MATMUL constant"])
def test_weights(name, mode):
    converted = Graph(CASES[name], X, Y).check(mode, calibrated=False)
    if mode == "dynamic":
        assert dtypes(converted, name.split()[0])[0][1] == "int8"
    else:
        assert ["float16", "float32"] in dtypes(converted, "DEQUANTIZE")


@pytest.mark.parametrize(
    "product",
    [
        lambda x: x @ weights(2, 4, 8, 17),
        lambda x: nn.conv3d(x[None], weights(2, 2, 2, 8, 16), [1] * 5, "SAME"),
    ],
)
def test_weights_with_no_sound_hybrid_kernel_are_only_stored_as_int8(product):
    assert dtypes(Graph(product, X).check("dynamic"), "DEQUANTIZE") == [["int8", "float32"]]


@pytest.mark.sweep
@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("name", CASES)
def test_no_scales_make_litert_refuse_the_file(name, mode):
    for x, y in (
        (X * 1e-7, Y),
        (X * 1e5, Y * 1e-3),
        (X * 0, Y * 1e3),
        (X + 1e4, X + 1e4),
        (-abs(X), Y * 0),
    ):
        graph = Graph(CASES[name], x, y)
        for flags in [], ["--integer-only"]:
            try:
                converted = graph.quantize(mode, *flags)
            except TufaError as refusal:
                assert "--integer-only" in str(refusal)
                continue
            for kernels in KERNELS:
                converted.run([graph.inputs], kernels=kernels)
