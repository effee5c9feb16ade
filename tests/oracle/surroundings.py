"""Puts a one-op graph inside a seeded random one that has the same results.

So every op that has a test also meets the passes among fan-out, control flow and dynamic shapes.
"""

import random

import numpy as np
import tensorflow as tf

from .arrays import dtype_of

v1 = tf.compat.v1


def _through_a_vector(x):
    return tf.reshape(tf.reshape(x, [-1]), tf.shape(x))


def _through_a_stack(x):
    return tf.stack([x, x])[-1]


def _through_transposes(x):
    reverse = tf.range(tf.raw_ops.Rank(input=x))[::-1]
    return tf.transpose(tf.transpose(x, reverse), reverse)


DETOURS = [tf.identity, tf.identity, _through_a_vector, _through_a_stack, _through_transposes]


def _in_a_call(body, inputs, count):
    return tf.function(body, autograph=False)(*inputs)


def _in_a_branch(body, inputs, count):
    return v1.cond(count > 0, lambda: body(*inputs), lambda: body(*inputs), strict=True)


def _in_a_loop(body, inputs, count):
    first = body(*inputs)
    any_shapes = [count.shape, [tf.TensorShape(None)] * len(first)]
    return tf.while_loop(
        lambda i, _: i < count, lambda i, _: [i + 1, body(*inputs)], [0, first], any_shapes
    )[1]


def surround(graph_def, feeds, fetches, seed):
    """Returns another graph, feeds and fetches."""
    rng = random.Random(seed)

    def alone(*inputs):
        captured = {name: tf.identity(x) for name, x in zip(feeds, inputs)}
        return tf.import_graph_def(graph_def, captured, fetches)

    def nested(depth):
        inner = nested(depth - 1) if depth > 1 else alone
        wrapper, order = rng.choice([_in_a_call, _in_a_branch, _in_a_loop]), rng.random()

        def body(count, *inputs):
            detours = random.Random(order)  # the same each time that this is traced
            passed = [count] * (depth > 1) + [detours.choice(DETOURS)(x) for x in inputs]
            return [detours.choice(DETOURS)(y) for y in wrapper(inner, passed, count)]

        return body

    arrays = [*feeds.values(), np.array(2, np.int32)]
    with tf.Graph().as_default() as graph:
        *inputs, count = placeholders = [v1.placeholder(dtype_of(x)) for x in arrays]
        count = tf.ensure_shape(count, [])
        outputs = [tf.identity(y).name for y in nested(rng.randint(1, 2))(count, *inputs)]
    return graph.as_graph_def(), {p.name: x for p, x in zip(placeholders, arrays)}, outputs
