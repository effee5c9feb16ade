"""3x3 convolutions in Winograd's tiles."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import random_array
from plan.steps import check_steps, values


def weights(channels, outputs):
    """Scaled as a trained layer's are, so that results are of the order of one."""
    bound = 1 / np.sqrt(9 * channels)
    return random_array((3, 3, channels, outputs), np.float32, -bound, bound)


@pytest.mark.parametrize(
    "shape, outputs",
    [
        ((1, 8, 8, 32), 32),
        ((1, 7, 7, 70), 48),
        ((3, 15, 19, 21), 27),
        ((1, 4, 251, 16), 40),
        ((2, 47, 36, 8), 24),
        ((1, 28, 28, 100), 17),
    ],
)
def test_tiles_blocks_and_panels(shape, outputs):
    w = weights(shape[-1], outputs)
    assert check_steps(lambda x: tf.nn.conv2d(x, w, 1, "SAME"), values(*shape)) == ["winograd"]


@pytest.mark.parametrize("dilations", [[1, 1], [2, 2], [1, 3]])
@pytest.mark.parametrize("padding", ["VALID", "SAME", [[0, 0], [7, 0], [2, 9], [0, 0]]])
def test_padding_and_dilation_with_an_epilogue(padding, dilations):
    w, channel = weights(32, 36), values(36)

    def layer(x):
        y = tf.nn.conv2d(x, w, 1, padding, dilations=dilations)
        return tf.tanh(y * channel + channel) - channel

    assert check_steps(layer, values(2, 27, 30, 32)) == ["winograd"]


def test_residual():
    w, bias = weights(40, 40), values(40)

    def block(x):
        return tf.nn.relu(tf.nn.conv2d(x, w, 1, "SAME") + bias + x)

    assert check_steps(block, values(2, 14, 15, 40)) == ["winograd"]


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_a_nan_or_infinity_reaches_only_its_own_windows(odd):
    x, w = values(2, 14, 15, 24), weights(24, 40)
    residual = values(2, 14, 15, 40)
    for place in (0, 0, 0, 0), (0, 6, 9, 23), (1, 13, 14, 5), (1, 3, 4, 11):
        x[place] = odd
    assert check_steps(lambda x: tf.nn.conv2d(x, w, 1, "SAME") + residual, x) == ["winograd"]
    w[1, 2, 3, 4] = odd
    assert check_steps(lambda x: tf.nn.conv2d(x, w, 1, "VALID"), values(1, 14, 14, 24)) == [
        "winograd"
    ]


@pytest.mark.parametrize(
    "shape, stride", [((1, 32, 32, 3), 1), ((1, 2, 2, 64), 1), ((1, 16, 16, 32), 2)]
)
def test_direct_where_tiles_would_not_pay(shape, stride):
    w = weights(shape[-1], 32)
    assert "winograd" not in check_steps(
        lambda x: tf.nn.conv2d(x, w, stride, "SAME"), values(*shape)
    )


def test_a_huge_value_does_not_spoil_its_neighbours():
    x, w = values(1, 24, 24, 32), np.abs(weights(32, 32))
    x[0, 9, 14] = x[0, 23, 0] = -1e9
    assert check_steps(lambda x: tf.nn.conv2d(x, w, 1, "SAME"), x) == ["winograd"]


def test_an_empty_window_gives_exactly_zero():
    x, w = np.zeros((1, 24, 24, 32), np.float32), weights(32, 32)
    x[0, 5:14, 7:18] = values(9, 11, 32)
    assert "winograd" in check_steps(lambda x: tf.nn.conv2d(x, w, 1, "SAME") != 0, x)


def test_a_filter_that_counts_is_exact():
    mask, ones = (values(1, 24, 23, 32) > 0).astype(np.float32), np.ones((3, 3, 32, 32), np.float32)
    check_steps(lambda x: tf.nn.conv2d(x, ones, 1, "SAME"), mask, rtol=0, atol=0)
