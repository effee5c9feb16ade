"""Tuned elementwise chains, reductions and softmax."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check_graph, random_array
from plan.steps import values


@pytest.mark.parametrize(
    "shapes",
    [
        [(), (), ()],
        [(1,), (37,), ()],
        [(5, 1), (1, 9), (5, 9)],
        [(2, 3, 4, 17), (2, 1, 1, 17), (3, 1, 1)],
        [(2, 1, 5, 1, 3), (1, 4, 1, 6, 1), (3,)],
        [(70, 1100), (1100,), (70, 1)],
        [(30000, 3), (3,), (30000, 3)],
    ],
)
def test_chains_broadcast(shapes):
    def chains(a, b, c):
        gate = tf.sigmoid(a - b)
        return gate * tf.tanh(c * gate) + b, tf.maximum(b, a) / (tf.square(c) + 1), 2 - a

    check_graph(chains, *(values(*shape) for shape in shapes))


def test_a_chain_longer_and_wider_than_one_step():
    def chain(x, *others):
        for other in others * 2:
            x = tf.abs(x - other) * 0.5
        return x

    check_graph(chain, *(values(3, 11) for _ in range(12)))


@pytest.mark.parametrize(
    "shape", [(3, 5, 2, 7), (2, 300, 3, 70), (1, 1, 9, 4099), (1, 120, 120, 3)]
)
def test_reductions(shape):
    def reductions(x):
        return [
            reduce(x, axes)
            for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
            for axes in ([0], [1, 2], [-1], [2, 3], [0, 2], None)
        ]

    x = random_array(shape, np.int32, -9, 10).astype(np.float32)
    check_graph(reductions, x)


def test_reductions_pass_nan_on():
    x = values(40, 40)
    x[3, 38] = x[39, 0] = np.nan
    check_graph(lambda x: [f(x, a) for f in (tf.reduce_max, tf.reduce_min) for a in (0, 1)], x)


@pytest.mark.parametrize("length", [1, 2, 6, 7, 8, 33, 5000])
def test_softmax(length):
    x = 20 * values(19, length)
    x[1, 1:] = -np.inf
    x[2] += 1e4
    x[3, -1], x[4, 0], x[5] = np.nan, np.inf, -np.inf
    check_graph(lambda x: [tf.nn.softmax(x), tf.nn.log_softmax(x)], x)
