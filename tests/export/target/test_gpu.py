"""--target gpu. There is no oracle here: the model analyzer of the pinned TensorFlow is built
without its GPU check, and calls every model compatible."""

import re

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check_converted, random_array

GPU = ["--target", "gpu"]
IMAGE = random_array((1, 4, 4, 4))
FILTER = random_array((1, 1, 4, 4))


def lacking(converted):
    return set(re.findall(r"^  (\w+) \(node", converted.report, re.M))


def taken(x):
    return [
        tf.nn.relu6(tf.nn.conv2d(x, FILTER, 1, "SAME")),
        tf.nn.depthwise_conv2d(x, random_array((2, 2, 4, 1)), [1] * 4, "SAME"),
        tf.nn.relu(tf.nn.conv2d_transpose(x, FILTER, [1, 8, 8, 4], 2)),
        tf.nn.softmax(tf.squeeze(x, 0) @ FILTER[0, 0]),
        tf.matmul(x, x),
        tf.image.resize(tf.nn.max_pool(x, 2, 2, "VALID"), [3, 3]),
        tf.pad(tf.transpose(x, [0, 3, 1, 2]), [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT"),
        tf.where(x > 0, tf.tanh(x), x * x[:, :1]),
        tf.concat([x[:, 1:], x[:, ::2]], 1) - tf.reduce_mean(x, 1, True),
        tf.cumsum(tf.nn.gelu(x), 3),
    ]


def left(x):
    return [
        tf.nn.depthwise_conv2d(x, random_array((2, 2, 4, 2)), [1] * 4, "SAME"),
        tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "SYMMETRIC"),
        tf.pad(tf.reshape(x, [8, 8]), [[1, 0], [0, 1]]),
        tf.reshape(x, [4, 4, 4]) + FILTER[0, 0],
        tf.gather(x[0], [[0, 1]], axis=1),
        tf.argmax(x, 1),
        tf.reverse(x, [1]),
        tf.nn.log_softmax(x),
        tf.nn.top_k(x, 2).values,
        tf.cast(x, tf.int64),
    ]


def test_common_ops_are_all_delegated():
    converted = check_converted(taken, IMAGE, flags=GPU)
    assert not lacking(converted)
    count = len(converted.ops)
    assert (
        f"takes {count} of the {count} ops of serving_default, in 1 partition" in converted.report
    )


def test_what_it_lacks_is_listed():
    converted = check_converted(left, IMAGE, flags=GPU)
    assert lacking(converted) == set(converted.ops) - {"RESHAPE"}


@pytest.mark.parametrize(
    ("function", "x", "cause"),
    [
        (tf.tanh, random_array((2,) * 5), "rank 5 is over 4"),
        (lambda x: x + x, np.int32([1, 2]), "it does not take int32"),
        (lambda x: x > 0, IMAGE, "must go to a CAST or SELECT"),
    ],
)
def test_the_cause_is_given(function, x, cause):
    assert cause in check_converted(function, x, flags=GPU).report


def test_open_shapes_are_reported():
    def flatten(x):
        return tf.reshape(x, [tf.shape(x)[1], -1])

    report = check_converted(flatten, IMAGE, shapes=[[1, None, None, 4]], flags=GPU).report
    assert "Input x0:0 has open dimensions" in report and "computed operand" in report


def sandwich(x):
    with tf.name_scope("front"):
        x = tf.sin(x)
    with tf.name_scope("back"):
        return tf.exp(tf.cos(tf.reverse(x, [1]))) + tf.tanh(x)


def test_partitions():
    report = check_converted(sandwich, IMAGE, flags=GPU).report
    assert "takes 5 of the 6 ops of serving_default, in 2 partitions" in report
    assert re.findall(r"(.PU): (\d) op", report) == [("GPU", "2"), ("CPU", "1"), ("GPU", "3")]
    assert '"back/add"; by default only this' in report


def test_filters_assign_nodes():
    flags = [*GPU, "--on-gpu", "^back/", "--on-cpu", "^front/|Reverse"]
    converted = check_converted(sandwich, IMAGE, flags=flags)
    (entry,) = converted.model.metadata
    places = converted.model.buffers[entry.buffer].data.tobytes().decode()
    assert entry.name == b"placement" and "in 1 partition" in converted.report
    assert {op for op, p in zip(converted.ops, places) if p == "c"} == {"SIN", "REVERSE_V2"}
    for flags, message in [
        ([*GPU, "--on-gpu=^back/"], r'cannot run:\n  REVERSE_V2 \(node "back/ReverseV2"\)'),
        ([*GPU, "--on-cpu=middle"], "matches no node"),
        (["--on-cpu=front"], "need --target gpu"),
    ]:
        with pytest.raises(TufaError, match=message):
            check_converted(sandwich, IMAGE, flags=flags)
