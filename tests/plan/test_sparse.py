"""Pruned weights, at sizes under, at and over the sparse kernel's tiles, slices and windows."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check_saved_model, random_array
from plan.steps import check_steps

EXACT = {"rtol": 0, "atol": 0}


def values(*shape):
    return random_array(shape, np.int32, -3, 4).astype(np.float32)


def pruned(*shape, density=0.08):
    """Masked, as pruning leaves them: half the zeros are negative. One column is full, and one is
    empty."""
    mask = random_array(shape, np.float32, 0, 1) < density
    mask[..., 1], mask[..., 2] = True, False
    return values(*shape) * mask


@pytest.mark.parametrize("rows", [1, 9, 24, 33, 210])
def test_products(rows):
    weights = [pruned(*size) for size in [(70, 61), (256, 128), (257, 131), (531, 270)]]
    turned, bias, residual = pruned(300, 90).T.copy(), values(90), values(rows, 90)

    def products(a, skip):
        plain = [tf.matmul(a[:, : len(w)], w) for w in weights]
        return [*plain, tf.nn.relu(tf.matmul(a[:, :300], turned, transpose_b=True) + bias + skip)]

    assert check_steps(products, values(rows, 531), residual, **EXACT).count("sparse") == 5


def test_convolutions_are_sparse_from_fewer_zeros():
    point, window = pruned(1, 1, 130, 96, density=0.25), pruned(3, 2, 130, 70, density=0.25)

    def layers(x):
        dilated = tf.nn.conv2d(x, window, 1, "SAME", dilations=2)
        return tf.nn.conv2d(x, point, 1, "SAME"), dilated, tf.matmul(x[0, 0], point[0, 0])

    kernels = check_steps(layers, values(2, 7, 9, 130), **EXACT)
    assert (kernels.count("sparse"), kernels.count("gemm")) == (2, 1)


def test_a_skipped_infinity_or_nan_still_spoils_its_row():
    w, x = pruned(300, 140), values(30, 300)
    x[0, 0], x[7, 299], x[8, 5], x[25, 100], x[25, 280] = np.inf, -np.inf, np.nan, np.inf, np.inf
    w[3, 4] = np.inf
    assert check_steps(lambda a: tf.matmul(a, w), x, **EXACT) == ["sparse"]


def test_the_exact_weights_can_be_had_back(tmp_path):
    """The second cluster reads them once the first has packed them and let the plain ones go."""
    w = pruned(300, 140)

    @tf.function(input_signature=[tf.TensorSpec([2, 300], name="x")])
    def function(x):
        y = tf.matmul(x, w)
        one = tf.cast(tf.reduce_max(tf.where(y == y)) * 0 + 1, tf.float32)
        return {"y": y, "reciprocals": one / w}

    tf.saved_model.save(tf.Module(), str(tmp_path), signatures=function.get_concrete_function())
    check_saved_model(tmp_path, [{"x": values(2, 300)}])
