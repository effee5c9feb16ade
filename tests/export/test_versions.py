"""Op versions, against those that TensorFlow's converter gives the very same ops."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.lite.python.convert import mlir_sparsify

from oracle import check_converted, random_array
from oracle.converted import Converted
from oracle.quantized import Graph


def versions(converted):
    """The highest of each op, since TensorFlow lists only that."""
    model, highest = converted.model, {}
    nodes = [op for graph in model.subgraphs for op in graph.operators or []]
    for name, node in zip(converted.ops, nodes):
        highest[name] = max(highest.get(name, 1), model.operatorCodes[node.opcodeIndex].version)
    return highest


def assert_versions_agree(converted):
    """With no zeros to drop, this only has TensorFlow's converter read the file and write it."""
    ours, theirs = versions(converted), versions(Converted(mlir_sparsify(converted.content), ""))
    shared = ours.keys() & theirs.keys()
    assert len(shared) > len(ours) * 0.8
    assert {op: (ours[op], theirs[op]) for op in shared if ours[op] != theirs[op]} == {}


def moves(x):
    return [
        *([] if x.dtype == tf.string else [tf.concat([x, x], 0), tf.stack([x, x], 1)]),
        tf.transpose(x),
        tf.gather(x, [1, 0], axis=1),
        tf.gather_nd(x, [[1, 0]]),
        tf.tile(x, [2] * x.shape.rank),
        tf.reverse(x, [1]),
        tf.slice(x, [1] * x.shape.rank, [1] * x.shape.rank),
        tf.broadcast_to(x[:1], x.shape),
        x[::2, ::-1],
        tf.equal(x[0], x[1]),
        tf.not_equal(x[0], x[1]),
        *tf.split(x, 2),
        *([] if x.dtype in (tf.int64, tf.uint32) else tf.unstack(x)),
    ]


def arithmetic(x):
    y = tf.reverse(x[:1], [1])
    return [
        *(f(x, y) for f in (tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum)),
        x[0] < y[0],
        *(f(x, 1) for f in (tf.reduce_sum, tf.reduce_max, tf.reduce_min)),
        # TensorFlow overlooks the version in which SELECT_V2 gained uint32.
        *([] if x.dtype == tf.uint32 else [tf.where(x[0] > y[0], x, y)]),
        tf.pad(x, [[1, 0]] * x.shape.rank),
        tf.cast(x, tf.float32 if x.dtype.is_integer else tf.int32),
    ]


def layers(x):
    def weights(*shape):
        return np.float32(np.random.default_rng(0).uniform(0.1, 0.2, shape))

    return [
        tf.nn.conv2d(x, weights(3, 3, 16, 8), 1, "SAME"),
        tf.nn.depthwise_conv2d(x, weights(9, 9, 16, 1), [1] * 4, "SAME", dilations=[2, 2]),
        tf.nn.relu(tf.nn.conv2d_transpose(x, weights(3, 3, 8, 16), [1, 8, 8, 8], 2) + 1),
        tf.matmul(x, weights(16, 64)) + 1,
        tf.matmul(x, x, transpose_b=True),
        tf.image.resize(x, [6, 6]),
        tf.image.resize(x, [6, 6], "nearest"),
        tf.nn.avg_pool(x, 2, 2, "VALID"),
        tf.nn.max_pool(x, 2, 2, "VALID"),
        tf.reduce_mean(x, 1),
        tf.argmax(x, 1),
        *(f(x) for f in (tf.nn.softmax, tf.sigmoid, tf.tanh, tf.nn.leaky_relu, tf.abs, tf.exp)),
        x * x[:, :1] + x,
    ]


def sweep(*values):
    return pytest.param(*values, marks=pytest.mark.sweep)


DTYPES = ["int8", sweep("float32"), *map(sweep, ["int16", "int32", "int64", "uint8", "uint32"])]


@pytest.mark.parametrize("rank", [3, sweep(5)])
@pytest.mark.parametrize("dtype", [*DTYPES, "string", sweep("bool")])
def test_ops_that_move_elements(dtype, rank):
    assert_versions_agree(check_converted(moves, random_array((4, 2, 3, 2, 2)[:rank], dtype)))


@pytest.mark.parametrize("rank", [5, sweep(3)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic(dtype, rank):
    x = random_array((4, 2, 3, 2, 2)[:rank], dtype, 0, 9)
    assert_versions_agree(check_converted(arithmetic, x))


def test_layers():
    assert_versions_agree(check_converted(layers, random_array((1, 4, 4, 16))))


# Not 16x8, whose options TensorFlow changes as it rewrites the file.
@pytest.mark.parametrize("mode", ["int8", sweep("float16"), sweep("dynamic")])
def test_quantized_layers(mode):
    graph = Graph(lambda x: layers(x) + moves(x[0]) + arithmetic(x[0]), random_array((1, 4, 4, 16)))
    converted = graph.quantize(mode, calibrated=mode.startswith("int"))
    assert_versions_agree(converted)
    converted.run([graph.inputs])
