"""Tuned products, convolutions and pools, at sizes under, at and over their tiles and blocks."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_graph, random_array
from plan.steps import check_steps


def values(*shape):
    """Small integers, so that every order of summation gives the same float."""
    return random_array(shape, np.int32, -3, 4).astype(np.float32)


EXACT = {"rtol": 0, "atol": 0}


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 6, 7, 13, 200])
def test_mat_mul_tiles(rows):
    def products(a, *rights):
        return [tf.matmul(a[:, : b.shape[0]], b) for b in rights]

    sizes = [
        (1, 1),
        (70, 1),
        (13, 2),
        (64, 4),
        (3, 7),
        (4, 8),
        (5, 9),
        (8, 16),
        (9, 17),
        (31, 24),
        (70, 64),
        (67, 147),
    ]
    check_graph(products, values(rows, 70), *(values(*size) for size in sizes), **EXACT)


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_mat_mul_blocks(transpose_a, transpose_b):
    a, b = values(210, 300), values(300, 530)
    a, b = a.T if transpose_a else a, b.T if transpose_b else b
    check("MatMul", a=a, b=b, transpose_a=transpose_a, transpose_b=transpose_b, **EXACT)


@pytest.mark.parametrize("adjoint", [False, True])
@pytest.mark.parametrize(
    "left, right", [((3,), (3,)), ((2, 3), ()), ((), (4,)), ((2, 1), (1, 3)), ((5, 2), (1, 1))]
)
def test_batch_mat_mul_broadcasts(left, right, adjoint):
    x = values(*left, *((19, 7) if adjoint else (7, 19)))
    y = values(*right, *((21, 19) if adjoint else (19, 21)))
    check("BatchMatMulV2", x=x, y=y, adj_x=adjoint, adj_y=adjoint, **EXACT)


def test_one_weight_in_several_layouts():
    def uses(x, w):
        return tf.matmul(x, w), tf.matmul(x, w, transpose_b=True), w + x[0], w

    check_graph(uses, values(3, 50), values(50, 50), **EXACT)


@pytest.mark.parametrize("seed", range(12))
def test_conv_geometries(seed):
    random = np.random.default_rng(seed)
    groups = int(random.choice([1, 1, 2, 3]))
    depth, outputs = int(random.choice([1, 3, 8, 13])), int(random.choice([1, 5, 16, 27]))
    window = [int(n) for n in random.integers(1, 5, 2)]
    strides, dilations = [int(n) for n in random.integers(1, 4, 2)], [1 + seed % 2, 1 + seed % 3]
    explicit = [[0, 0], *random.integers(0, 3, (2, 2)).tolist(), [0, 0]]

    def convolutions(x, w):
        strided = [tf.nn.conv2d(x, w, strides, p) for p in ["VALID", "SAME", explicit]]
        return [*strided, tf.nn.conv2d(x, w, 1, "SAME", dilations=dilations)]

    x, w = values(2, 11, 17, depth * groups), values(*window, depth, outputs * groups)
    check_graph(convolutions, x, w, **EXACT)


@pytest.mark.parametrize("channels", [1, 8, 37])
@pytest.mark.parametrize("window, stride", [(2, 2), (3, 2), (4, 2), (3, 1), (1, 3), (5, 3)])
def test_transposed_conv(channels, window, stride):
    def convolutions(x, w):
        same = [(4 * stride, 6 * stride), (3 * stride + 1, 5 * stride + 1)]
        valid = (3 * stride + window, 5 * stride + window)
        cases = [*((size, "SAME") for size in same), (valid, "VALID")]
        return [tf.nn.conv2d_transpose(x, w, [2, *size, channels], stride, p) for size, p in cases]

    check_graph(convolutions, values(2, 4, 6, 10), values(window, window, channels, 10), **EXACT)


@pytest.mark.parametrize("shape", [(300, 1), (1, 300)])
def test_windows_over_sequences(shape):
    window = [min(size, 11) for size in shape]

    def slide(x, w):
        pooled = tf.nn.avg_pool2d(x, window, 2, "SAME")
        return tf.tanh(tf.nn.depthwise_conv2d(x, w, [1] * 4, "SAME") / 32), pooled

    check_graph(slide, values(2, *shape, 12), values(*window, 12, 1))


def test_conv3d():
    x, w = values(2, 5, 6, 7, 3), values(2, 3, 3, 3, 18)
    check("Conv3D", input=x, filter=w, strides=[1, 2, 1, 2, 1], padding="SAME", **EXACT)


@pytest.mark.parametrize("channels", [3, 8, 21])
@pytest.mark.parametrize("window", [1, 2, 3, 5, 7, 9])
def test_depthwise(channels, window):
    def convolutions(x, w, *multiplying):
        convolve = tf.compat.v1.nn.depthwise_conv2d_native
        outputs = [convolve(x, wide, [1, 1, 1, 1], "SAME") for wide in multiplying]
        for stride in 1, 2, 3:
            strides = [1, stride, stride, 1]
            outputs += [convolve(x, w, strides, padding) for padding in ["VALID", "SAME"]]
            outputs.append(convolve(x[:, :2, :3], w, strides, "SAME"))
        return [*outputs, tf.nn.depthwise_conv2d(x, w, [1] * 4, "SAME", dilations=[2, 2])]

    filters = [values(window, window, channels, multiplier) for multiplier in (1, 2, 9)]
    check_graph(convolutions, values(2, 9, 45, channels), *filters, **EXACT)


@pytest.mark.parametrize("channels", [1, 8, 45])
def test_pools(channels):
    def pools(x):
        return [
            pool(x, window, strides, padding)
            for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
            for window, strides in [(2, 2), (3, 2), ([1, 4], [2, 1]), ([9, 10], 1)]
            for padding in ("VALID", "SAME")
        ]

    check_graph(pools, values(2, 9, 10, channels))


PRODUCERS = {
    "conv": lambda x: tf.nn.conv2d(x, values(3, 3, 20, 20), 1, "SAME"),
    "grouped": lambda x: tf.nn.conv2d(x, values(1, 1, 10, 20), 1, "SAME"),
    "depthwise": lambda x: tf.nn.depthwise_conv2d(x, values(3, 3, 20, 1), [1] * 4, "SAME"),
    "transposed": lambda x: tf.nn.conv2d_transpose(x, values(3, 3, 20, 20), tf.shape(x), 1),
    "pool": lambda x: tf.nn.max_pool2d(x, 3, 1, "SAME"),
    "dense": lambda x: tf.tensordot(x, values(20, 20), 1),
    "batched": lambda x: tf.matmul(x, values(2, 5, 20, 20)),
}


@pytest.mark.parametrize("name", PRODUCERS)
def test_epilogues(name):
    def chains(x, channel, pixel, image):
        def swish(y):
            return y * tf.sigmoid(y)

        def shared(y):
            return [y + 1, tf.nn.relu(y + 1)]

        tails = [
            lambda y: tf.nn.relu(y * channel + channel + x),
            lambda y: tf.nn.relu6(x + (channel + 2 * y)),
            lambda y: tf.minimum(tf.maximum(tf.nn.relu(y), 4), 2),
            lambda y: tf.nn.relu(y) * channel - x,
            lambda y: swish(y / 16 + channel) + x,
            lambda y: tf.nn.leaky_relu(y * pixel + pixel, 0.25),
            lambda y: (y + channel) * image,
            lambda y: tf.nn.relu(tf.reshape(y + channel, [2, -1]) + values(900)),
            lambda y: tf.floor((y + channel) / 4),
            lambda y: tf.floor(tf.abs(y + 1) / 4) * (y + 1),
            lambda y: y + PRODUCERS[name](x * 2),
            shared,
        ]
        return [tail(PRODUCERS[name](x + i)) for i, tail in enumerate(tails)]

    check_graph(chains, values(2, 5, 9, 20), values(20), values(2, 5, 9, 1), values(2, 1, 1, 20))


def test_nan_survives_a_fused_activation():
    x = values(7, 5)
    x[2, 3], x[4, 0] = np.nan, np.inf
    check_graph(lambda x, w: tf.nn.relu6(tf.matmul(x, w) + 1), x, values(5, 19))


@pytest.mark.parametrize("rows, depth", [(24, 512), (53, 533), (200, 600)])
def test_deep_products_gather_their_rows(rows, depth):
    check("MatMul", a=values(rows, depth), b=values(depth, 536), **EXACT)


def test_a_deep_convolution_gathers_its_taps():
    x, w = values(1, 13, 13, 144), values(2, 2, 144, 520)
    check("Conv2D", input=x, filter=w, strides=[1, 2, 2, 1], padding="SAME", **EXACT)


@pytest.mark.parametrize("channels", [200, 333])
def test_windows_follow_a_product_divided_by_columns(channels):
    def block(x, w, filters, gate):
        wide = tf.nn.conv2d(x, w, 1, "SAME")
        return tf.nn.depthwise_conv2d(wide, filters, [1] * 4, "SAME"), wide * gate

    filters = values(1, 1, 160, channels), values(5, 5, channels, 1), values(channels)
    check_graph(block, values(1, 7, 7, 160), *filters, **EXACT)


@pytest.mark.parametrize("rows", [1, 100])
def test_a_very_deep_sum_keeps_its_small_terms(rows):
    a, b = np.full((rows, 50_000), 0.1, np.float32), np.full((50_000, 19), 0.1, np.float32)
    check("MatMul", a=a, b=b, rtol=2e-5)


@pytest.mark.parametrize("window, channels", [((3, 3), 1000), ((40, 5), 45)])
def test_a_very_deep_convolution(window, channels):
    def layer(x, w):
        return tf.nn.relu(tf.nn.conv2d(x, w, 2, "VALID") + values(21))

    check_graph(layer, values(1, 43, 9, channels), values(*window, channels, 21), **EXACT)


@pytest.mark.parametrize("multiplier", [1, 3])
def test_groups_of_one_channel_are_depthwise(multiplier):
    w = values(7, 7, 1, 20 * multiplier)
    steps = check_steps(lambda x: tf.nn.conv2d(x, w, 1, "SAME"), values(2, 9, 10, 20), **EXACT)
    assert steps[-1] == "depthwise"
