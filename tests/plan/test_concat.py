"""Concatenations that their parts are written straight into."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check_graph, random_array
from plan.steps import check_steps, values


def conv(x, window, outputs):
    w = values(window, window, x.shape[-1], outputs) / (window * np.sqrt(4 * x.shape[-1]))
    return tf.nn.conv2d(x, w, 1, "SAME")


def test_branches_are_written_in_place():
    def inception(x):
        depthwise = tf.nn.depthwise_conv2d(x, values(3, 3, 24, 1), [1] * 4, "SAME")
        branches = [tf.nn.silu(conv(x, 1, 5)), tf.tanh(conv(x, 3, 32)), conv(x, 5, 17), depthwise]
        return tf.concat([*branches, tf.nn.avg_pool2d(x, 3, 1, "SAME")], -1)

    assert "copy" not in check_steps(inception, values(2, 12, 16, 24))


def test_parts_are_read_where_they_lie():
    def dense_block(x):
        x = conv(x, 1, 16)
        pooled = tf.nn.max_pool2d(x, 2, 2, "SAME")
        for window in 1, 3, 2:
            x = tf.concat([x, conv(x, window, 24)], 3)
        return x, pooled

    assert "copy" not in check_steps(dense_block, values(1, 12, 16, 3))


def test_reshaped_heads():
    def heads(x):
        return tf.concat([tf.reshape(conv(x, 1, n), [1, -1, 4]) for n in (8, 12)], 1)

    assert check_steps(heads, values(1, 5, 6, 7)) == ["gemm", "gemm"]


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_parts_that_are_shared_repeated_or_returned(axis):
    def tangle(x):
        a, b = conv(x, 1, 6), tf.nn.relu(conv(x, 3, 6) + x)
        inner = tf.concat([a, x, b, a], axis)
        outer = tf.concat([inner, tf.exp(b), inner], axis)
        return outer, tf.concat([b, a], 3), a, inner + 1, tf.concat([a, a[..., :0]], 3)

    check_steps(tangle, values(2, 4, 5, 6))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16])
def test_other_dtypes(dtype):
    x = random_array((1, 3, 4), dtype, 0, 9)
    check_graph(lambda x: [tf.concat([x + x, x, x * x], axis) for axis in range(3)], x)
