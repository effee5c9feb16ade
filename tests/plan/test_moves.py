"""Views that take no step, the copies that remain, and resizes."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from oracle import random_array
from plan.steps import check_steps, values

VIEWS = {
    "transpose": lambda x: tf.transpose(x, [1, 0, 2]),
    "slice": lambda x: tf.slice(x, [1, 2, 3], [4, -1, 17]),
    "strided_slice": lambda x: x[::-2, None, 3, 1:],
    "split": lambda x: tf.split(x, 2, -1)[1],
    "split_v": lambda x: tf.split(x, [1, -1, 2], 1)[1],
    "unpack": lambda x: tf.unstack(x, axis=1)[4],
    "reverse": lambda x: tf.reverse(x, [0, -2]),
    "broadcast": lambda x: tf.broadcast_to(x[:, :1], [2, 6, 3, 20]),
    "tile": lambda x: tf.tile(x[2:3], [3, 1, 1]),
}


@pytest.mark.parametrize("name", VIEWS)
def test_maps_and_products_read_a_view_in_place(name):
    x = np.round(values(6, 7, 20) * 4)
    w = np.round(values(VIEWS[name](x).shape[-1], 9))
    assert check_steps(lambda x: tf.tanh(VIEWS[name](x) / 4), x) == ["map"]
    assert len(check_steps(lambda x: VIEWS[name](x) @ w, x)) == 1


def test_a_map_between_transposes_needs_neither():
    def gate(x, bias):
        a, b = tf.split(tf.transpose(x, [0, 2, 1]), 2, 1)
        return tf.reduce_sum(tf.transpose(a * tf.sigmoid(b + bias), [0, 2, 1]), 1)

    assert check_steps(gate, values(2, 9, 24), values(12, 1)) == ["map", "reduce"]


def test_operands_that_lie_differently_are_copied():
    x = values(9, 9)
    assert check_steps(lambda x: tf.transpose(x) * x + tf.transpose(x), x).count("map") == 1
    assert check_steps(lambda x: x[:, ::-2] * 2, x) == ["copy", "map"]


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64, np.complex128])
def test_every_transpose(dtype):
    x = random_array((3, 37, 5, 70), dtype)
    orders = list(itertools.permutations(range(4)))[1:]
    kernels = check_steps(lambda x: [tf.transpose(x, order) for order in orders], x)
    assert dtype != np.float32 or set(kernels) == {"copy"}


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_pads_tiles_and_blocks_are_copies(dtype):
    def moves(x):
        x = tf.transpose(x, [0, 2, 1, 3])
        pads = [[0, 1], [2, 1], [0, 3], [5, 11]]
        return [
            *(tf.pad(x, pads, mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")),
            tf.pad(x, pads, constant_values=7),
            tf.tile(x, [1, 2, 1, 3]),
            tf.repeat(x, 17, -1),
            tf.nn.depth_to_space(x, 2),
            tf.nn.space_to_depth(x, 2),
        ]

    assert set(check_steps(moves, random_array((2, 30, 44, 12), dtype))) == {"copy"}


@pytest.mark.parametrize("resize", [tf.raw_ops.ResizeBilinear, tf.raw_ops.ResizeNearestNeighbor])
@pytest.mark.parametrize("channels", [1, 3, 21])
def test_resizes(resize, channels):
    def resizes(x):
        return [
            resize(images=x, size=size, align_corners=corners, half_pixel_centers=centres)
            for size in ([60, 47], [5, 4], [1, 30])
            for corners, centres in [(False, False), (True, False), (False, True)]
        ]

    assert check_steps(resizes, values(2, 13, 17, channels)) == ["resize"] * 9


def test_a_turned_map_is_copied_into_a_concatenation():
    check_steps(lambda x: tf.concat([tf.abs(tf.transpose(x)), x], 0), values(9, 9))


def test_a_volume_is_upsampled_by_a_product():
    w = values(2, 3, 2, 5, 7)
    kernels = check_steps(
        lambda x: tf.nn.conv3d_transpose(x, w, [2, 6, 12, 10, 5], [2, 3, 2]), values(2, 3, 4, 5, 7)
    )
    assert "reference" not in kernels
