"""Float16 and bfloat16 graphs, which run on the float32 kernels."""

import numpy as np
import pytest
import tensorflow as tf

from plan.steps import check_steps, values

HALVES = [tf.float16, tf.bfloat16]
EXACT = {"rtol": 0, "atol": 0}


def whole(*shape):
    return np.round(values(*shape) * 20)


@pytest.mark.parametrize("dtype", HALVES)
def test_every_result_is_rounded(dtype):
    """The sums are exact in float32, and too long for a half."""
    w, bias, dense = whole(1, 1, 24, 16), whole(16), np.eye(32, 5, dtype=np.float32)

    def network(x):
        y = tf.nn.conv2d(tf.cast(x, dtype), tf.cast(w, dtype), 1, "SAME") + tf.cast(bias, dtype)
        y = tf.nn.max_pool2d(tf.nn.relu(y), 2, 2, "VALID")
        y = tf.reshape(tf.concat([y, y * 1.25], 3), [-1, 32])
        return tf.cast(y @ tf.cast(dense, dtype), tf.float32)

    assert "reference" not in check_steps(network, whole(2, 8, 8, 24), **EXACT)


@pytest.mark.parametrize("dtype", HALVES)
def test_results_overflow_and_vanish_as_halves_do(dtype):
    x = np.float32([300, -300, 255.9, 1e-4, 3e-3, -0.0, np.nan, np.inf])
    kernels = check_steps(lambda x: tf.cast(tf.square(tf.cast(x, dtype)), tf.float32), x, **EXACT)
    assert kernels == ["map"]


@pytest.mark.parametrize("dtype", HALVES)
def test_batch_norm_keeps_its_float32_statistics(dtype):
    scale, offset, mean = whole(8), whole(8), whole(8)

    def normalize(x):
        y = tf.compat.v1.nn.fused_batch_norm(
            tf.cast(x, dtype), scale, offset, mean, np.full(8, 3.75, "f"), 0.25, is_training=False
        )
        return tf.cast(y[0], tf.float32)

    assert "reference" not in check_steps(normalize, whole(2, 5, 5, 8), **EXACT)
