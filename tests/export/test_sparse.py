"""--sparse, against TensorFlow's answers for the dense source."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check_converted, random_array
from oracle.quantized import Graph


def pruned(shape, axis, block=1, share=0.9):
    """Zeros in blocks along the axis that the file has last. A mask leaves some as -0."""
    blocks = list(shape)
    blocks[axis] //= block
    generator = np.random.default_rng(0)
    mask = np.repeat(generator.random(blocks) >= share, block, axis)
    return np.float32(generator.uniform(-0.25, 0.25, shape) * mask)


def block_widths(converted):
    tensors = [t for g in converted.model.subgraphs for t in g.tensors if t.sparsity]
    return [t.sparsity.dimMetadata[-1].denseSize or 1 for t in tensors]


def network(block):
    def apply(x):
        x = tf.nn.relu(tf.nn.conv2d(x, pruned((3, 3, 32, 64), 2, block), 2, "SAME"))
        x = tf.nn.relu(tf.reshape(x, [-1, 1024]) @ pruned((1024, 96), 0, block) + 0.5)
        return x @ pruned((96, 10), 0, share=0)

    return apply


IMAGES = random_array((3, 8, 8, 32))
OPEN = [[None, 8, 8, 32]]


@pytest.mark.parametrize("block", [1, 4])
def test_a_pruned_model_is_a_quarter_of_the_size(block):
    dense = check_converted(network(block), IMAGES, shapes=OPEN)
    sparse = check_converted(network(block), IMAGES, shapes=OPEN, flags=["--sparse"])
    assert len(sparse.content) < len(dense.content) / 4
    assert block_widths(sparse) == [block, block]
    assert sparse.ops.count("DENSIFY") == 1
    assert "Sparse: 2 of 3 weights" in sparse.report


@pytest.mark.parametrize("block", [pytest.param(1, marks=pytest.mark.sweep), 16])
@pytest.mark.parametrize("mode", ["float16", "dynamic", "int8", "int16"])
def test_a_quantized_one_is_under_half(mode, block):
    graph, calibrated = Graph(network(block), IMAGES, shapes=OPEN), mode.startswith("int")
    dense = graph.quantize(mode, calibrated=calibrated)
    sparse = graph.check(mode, "--sparse", calibrated=calibrated)
    assert len(sparse.content) < len(dense.content) / 2
    assert block_widths(sparse) == [block, block]
    assert sparse.ops.count("DENSIFY") == (1 if (mode, block) == ("int8", 16) else 2)


def test_weights_that_would_grow_stay_dense():
    def apply(x):
        return x @ pruned((64, 64), 0, share=0.2) @ pruned((64, 1), 0)

    x = random_array((2, 64))
    sparse = check_converted(apply, x, flags=["--sparse"])
    assert sparse.content == check_converted(apply, x).content
    assert "no weight has enough zeros" in sparse.report


def loop(x):
    def step(i, y):
        return i + 1, y + tf.nn.conv2d(y, pruned((3, 3, 32, 32), 2), 1, "SAME") / 4

    return tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]


def tied(ids):
    table = tf.constant(pruned((200, 64), 1))
    return tf.matmul(tf.gather(table, ids), table, transpose_b=True)


KINDS = {
    "rank 3": (lambda x: tf.matmul(x, pruned((128, 50), 0, 16)), random_array((2, 3, 128))),
    "odd": (lambda x: tf.matmul(x, pruned((127, 50), 0)), random_array((2, 3, 127))),
    "wide": (lambda x: x @ pruned((70000, 10), 0), random_array((1, 70000)) / 64),
    "batched": (lambda x: tf.matmul(x, pruned((2, 32, 64), 2)), random_array((2, 5, 32))),
    "tied": (tied, np.int32([4, 49, 0])),
    "depthwise": (
        lambda x: tf.nn.depthwise_conv2d(x, pruned((7, 7, 32, 2), 2), [1] * 4, "SAME"),
        IMAGES,
    ),
    "transposed": (
        lambda x: tf.nn.conv2d_transpose(x, pruned((3, 3, 16, 32), 3), [3, 16, 16, 16], 2),
        IMAGES,
    ),
    "loop": (loop, IMAGES),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_weight(kind):
    assert block_widths(check_converted(*KINDS[kind], flags=["--sparse"]))


@pytest.mark.sweep
@pytest.mark.parametrize("mode", ["float16", "dynamic", "int8", "int16"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_quantized_weight(kind, mode):
    converted = Graph(*KINDS[kind]).check(mode, "--sparse", calibrated=mode.startswith("int"))
    assert block_widths(converted) or (kind == "batched" and mode != "float16")


def test_a_weight_that_xnnpack_and_another_kernel_share():
    assert block_widths(Graph(*KINDS["tied"]).check("float16", "--sparse", calibrated=False))


def test_a_weight_of_nothing_but_zeros():
    zeros = np.zeros((32, 64), np.float32)
    assert block_widths(check_converted(lambda x: x @ zeros, IMAGES, flags=["--sparse"]))


def test_dense_copies_survive_a_resize():
    converted = check_converted(network(1), IMAGES, shapes=OPEN, flags=["--sparse"])
    calls = [{"x0:0": IMAGES[:rows]} for rows in (1, 3, 2)]
    converted.check(calls, [{"y0:0": network(1)(call["x0:0"]).numpy()} for call in calls])
