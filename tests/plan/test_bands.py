"""Chains of steps that take turns over bands of rows."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, random_array
from oracle.graphs import run_graph
from plan.steps import check_steps, values


def weights(*shape):
    bound = 1 / np.sqrt(np.prod(shape[:-1]) if shape[-1] > 1 else shape[0] * shape[1])
    return random_array(shape, np.float32, -bound, bound)


def conv(x, window, outputs, stride=1, padding="SAME", groups=1):
    w = weights(window, window, x.shape[-1] // groups, outputs)
    return tf.nn.conv2d(x, w, stride, padding)


def depthwise(x, window, stride=1, padding="SAME", dilation=1):
    w, strides = weights(window, window, x.shape[-1], 1), [1, stride, stride, 1]
    return tf.nn.depthwise_conv2d(x, w, strides, padding, dilations=[dilation] * 2)


def upsample(x, window, stride):
    batch, height, width, channels = x.shape
    size = [batch, height * stride, width * stride, 20]
    return tf.nn.conv2d_transpose(x, weights(window, window, 20, channels), size, stride)


def expand(x):
    return tf.nn.relu6(conv(x, 1, 52) + values(52))


CHAINS = {
    "inverted residual": lambda x: conv(tf.nn.relu6(depthwise(expand(x), 3)), 1, 12) + x,
    "strided": lambda x: conv(depthwise(tf.nn.silu(conv(x, 1, 96)), 3, 2), 1, 7),
    "wide window": lambda x: conv(tf.tanh(depthwise(expand(x), 5, 1, "VALID")), 1, 24),
    "skipped lines": lambda x: depthwise(expand(x), 2, 3),
    "tall padding": lambda x: conv(
        tf.pad(expand(x), [[0, 0], [9, 30], [0, 1], [0, 0]]), 2, 5, 1, "VALID"
    ),
    "dilated": lambda x: depthwise(expand(x), 3, dilation=2),
    "stem": lambda x: tf.nn.max_pool2d(tf.nn.relu(conv(x, 5, 64)), 3, 2, "SAME"),
    "grouped": lambda x: tf.nn.avg_pool2d(conv(expand(x), 1, 64, groups=4), 2, 2, "VALID"),
    "scaled": lambda x: conv(x * values(x.shape[0], 1, 1, 12), 1, 4),
    "dense": lambda x: tf.tensordot(
        tf.nn.gelu(tf.tensordot(x, weights(12, 48), 1)), weights(48, 9), 1
    ),
    "transposed": lambda x: upsample(x, 3, 2),
    "transposed with gaps": lambda x: upsample(x, 2, 3),
}


@pytest.mark.parametrize("name", CHAINS)
def test_chains(name):
    assert "bands" in check_steps(CHAINS[name], values(2, 61, 45, 12))


@pytest.mark.parametrize(
    "before, after, window, stride, dilation",
    [(2, 0, 3, 1, 1), (256, 0, 3, 1, 128), (700, 900, 2, 1, 1), (1, 3, 2, 5, 1), (0, 7, 9, 2, 1)],
)
def test_a_long_sequence_is_padded_in_bands(before, after, window, stride, dilation):
    def layers(x):
        x = tf.pad(expand(x), [[0, 0], [0, 0], [before, after], [0, 0]])
        w = weights(1, window, 52, 20)
        return tf.nn.conv2d(x, w, [1, stride], "VALID", dilations=[1, dilation])

    kernels = check_steps(layers, values(3, 1, 1501, 12))
    assert "bands" in kernels and "pad" not in kernels


def test_a_value_with_two_readers_is_kept_whole():
    def branches(x):
        wide = expand(x)
        return depthwise(wide, 3) + wide, tf.reshape(wide, [-1])

    assert "bands" not in check_steps(branches, values(2, 61, 45, 12))


def test_results_do_not_depend_on_the_threads():
    x = values(1, 96, 64, 12)
    with tf.Graph().as_default() as graph:
        y = image = tf.compat.v1.placeholder(tf.float32, x.shape)
        for name in "inverted residual", "stem", "wide window":
            y = CHAINS[name](y)
        y = conv(y * tf.reduce_mean(conv(y, 3, 64), [1, 2], keepdims=True)[..., :24], 3, 600, 6)
        y = conv(depthwise(conv(y, 1, 700), 3), 1, 520)
    runs = [
        run_graph(graph.as_graph_def(), {image.name: x}, [y.name], threads=n)[0]
        for n in (1, 2, 3, 7)
    ]
    for run in runs[1:]:
        np.testing.assert_array_equal(run[y.name], runs[0][y.name])


@pytest.mark.parametrize(
    "shape, layer",
    [
        ([2**32, 8], lambda x: tf.matmul(tf.tanh(x), weights(8, 8))),
        ([1, 8, 2**26, 8], lambda x: conv(x, 3, 32)),
        (
            [1, 1, 1, 2**32, 8],
            lambda x: tf.nn.avg_pool2d(tf.reshape(x, [1, 1, 1, -1]), 1, 1, "SAME") * 2,
        ),
    ],
)
def test_planning_a_huge_shape_ends_at_the_memory_limit(shape, layer):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [8])
        y = tf.reduce_sum(layer(tf.broadcast_to(x, tf.constant(shape, tf.int64))))
    with pytest.raises(TufaError, match="memory limit"):
        run_graph(graph.as_graph_def(), {x.name: values(8)}, [y.name], max_memory="16M")
