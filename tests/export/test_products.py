"""Convolutions, pools and matrix products, and what folds into them."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check_converted, convert, random_array
from oracle.converted import frozen

IMAGE = random_array((2, 8, 9, 4))
VOLUME = random_array((2, 4, 5, 6, 4))
CHANNELS = random_array((6,))
OPEN = [[None, None, None, 4]]


def weights(*shape):
    return tf.constant(random_array(shape) / 2)


def conv(x, padding="SAME", strides=1, dilations=1):
    return tf.nn.conv2d(x, weights(3, 3, 4, 6), strides, padding, dilations=dilations)


def explicit(top, bottom, left, right):
    return [[0, 0], [top, bottom], [left, right], [0, 0]]


def batch_norm(x):
    statistics = weights(6), weights(6) ** 2 + 0.1
    return tf.compat.v1.nn.fused_batch_norm(x, CHANNELS, -CHANNELS, *statistics, is_training=False)[
        0
    ]


@pytest.mark.parametrize(
    "name, product",
    [
        ("CONV_2D", conv),
        (
            "DEPTHWISE_CONV_2D",
            lambda x: tf.nn.depthwise_conv2d(x, weights(3, 3, 3, 2), [1] * 4, "SAME"),
        ),
        (
            "TRANSPOSE_CONV",
            lambda x: tf.nn.conv2d_transpose(x, weights(3, 3, 6, 4), [2, 16, 18, 6], 2),
        ),
    ],
)
def test_a_batch_norm_and_an_activation_fold_into_the_product(name, product):
    x = IMAGE[..., :3] if "DEPTHWISE" in name else IMAGE
    converted = check_converted(lambda x: tf.nn.relu6(batch_norm(product(x) + CHANNELS)), x)
    assert converted.ops == [name]


@pytest.mark.parametrize("shapes", [None, OPEN])
@pytest.mark.parametrize(("taps", "stride"), [((1, 3), 2), ((3, 1), 4), ((2, 2), 3), ((1, 1), 2)])
def test_a_stride_longer_than_the_filter(taps, stride, shapes):
    def layer(x):
        window = [1, stride, stride, 1], "SAME"
        return (
            tf.nn.depthwise_conv2d(x, weights(*taps, 4, 2), *window),
            tf.nn.conv2d(x, weights(*taps, 4, 2), *window),
            tf.nn.max_pool2d(x, taps, *window),
            tf.nn.avg_pool2d(x, taps, *window),
        )

    check_converted(layer, IMAGE, shapes=shapes)
    check_converted(layer, IMAGE.transpose(0, 2, 1, 3), shapes=shapes)


def test_they_fold_through_the_reshape_after_a_1d_convolution():
    def layer(x):
        return tf.nn.relu(tf.nn.conv1d(x, weights(3, 4, 6), 1, "SAME") * CHANNELS - CHANNELS)

    assert not {"MUL", "SUB", "RELU"} & set(check_converted(layer, IMAGE[0]).ops)


def test_nothing_folds_into_a_result_that_has_another_reader():
    assert check_converted(lambda x: (y := conv(x), y * CHANNELS), IMAGE).ops == ["CONV_2D", "MUL"]


def test_a_constant_that_is_not_one_for_each_channel_stays_apart():
    by_column = random_array((9, 1))
    assert check_converted(lambda x: conv(x) * by_column, IMAGE).ops == ["CONV_2D", "MUL"]


@pytest.mark.parametrize(
    "padding, strides, shapes, ops",
    [
        (explicit(1, 1, 1, 1), 1, OPEN, ["CONV_2D"]),
        (explicit(0, 1, 1, 1), 2, None, ["CONV_2D"]),
        (explicit(0, 0, 0, 1), 2, None, ["CONV_2D"]),
        (explicit(0, 1, 1, 1), 2, OPEN, ["PAD", "CONV_2D"]),
        (explicit(1, 1, 1, 1), 2, None, ["PAD", "CONV_2D"]),
        (explicit(2, 0, 0, 3), 1, None, ["PAD", "CONV_2D"]),
    ],
)
def test_explicit_padding_is_same_or_valid_where_that_is_equal(padding, strides, shapes, ops):
    assert check_converted(lambda x: conv(x, padding, strides), IMAGE, shapes=shapes).ops == ops


def transposed(x, padding, size, filter=(3, 3, 6, 4), **attrs):
    return tf.raw_ops.Conv2DBackpropInput(
        input_sizes=tf.stack([tf.shape(x)[0], *size]),
        filter=weights(*filter),
        out_backprop=x,
        padding=padding,
        **{"strides": [1, 2, 2, 1], **attrs},
    )


def test_padding_of_a_transposed_convolution_is_sliced_off():
    pads = [0, 0, 2, 1, 1, 2, 0, 0]
    converted = check_converted(
        lambda x: transposed(x, "EXPLICIT", (14, 16, 6), explicit_paddings=pads), IMAGE
    )
    assert converted.ops == ["TRANSPOSE_CONV", "SLICE"]


def test_a_dilated_transposed_convolution_has_its_filter_spread(tmp_path):
    """TensorFlow runs the op only on a GPU, but it is the gradient of one that it does run."""
    filter = random_array((3, 3, 6, 4))
    with tf.GradientTape() as tape:
        tape.watch(x := tf.zeros((2, 8, 9, 6)))
        y = tf.nn.convolution(x, filter, padding="SAME", dilations=[2, 3])
    expected = tape.gradient(y, x, tf.constant(IMAGE)).numpy()
    graph, _ = frozen(
        lambda dy: tf.nn.conv2d_transpose(dy, filter, x.shape, 1, dilations=[2, 3]),
        tf.TensorSpec(IMAGE.shape),
    )
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    convert(tmp_path / "graph.pb").check([{"x0:0": IMAGE}], [{"y0:0": expected}])


@pytest.mark.parametrize("shapes", [None, [[None, 8, 9, 4]]], ids=["fixed", "open"])
def test_windows_over_images(shapes):
    def windows(x):
        return [
            conv(x, "VALID", dilations=2),
            tf.nn.convolution(x, weights(3, 3, 4, 2), padding="SAME", dilations=2),
            tf.nn.conv2d(x, weights(2, 2, 2, 6), 1, "SAME"),
            tf.nn.conv2d(x, weights(2, 2, 1, 8), 2, "SAME"),
            tf.nn.conv2d(x, tf.reshape(x[0, :2, :2], (2, 2, 4, 1)), 1, "VALID"),
            tf.nn.depthwise_conv2d(x, weights(2, 3, 4, 2), [1] * 4, "SAME", dilations=[2, 2]),
            transposed(x, "VALID", (18, 20, 6)),
            transposed(x, "SAME", (15, 17, 6)),
            tf.nn.max_pool2d(x, 3, 2, explicit(1, 2, 2, 0)),
            tf.nn.max_pool2d(tf.pad(tf.nn.relu(x), explicit(1, 1, 1, 1)), 3, 2, "VALID"),
            tf.raw_ops.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1] * 4, padding="SAME"),
            tf.nn.avg_pool2d(x, 3, 2, "SAME"),
        ]

    check_converted(windows, IMAGE, shapes=shapes)


@pytest.mark.parametrize("shapes", [None, [[None, None, 5, 6, 4]]], ids=["fixed", "open"])
def test_windows_over_volumes(shapes):
    def windows(x):
        size = tf.shape(x) * [1, 2, 2, 2, 0] + [0, 0, 0, 0, 3]
        return [
            tf.nn.relu(tf.nn.conv3d(x, weights(2, 3, 2, 4, 6), [1, 1, 2, 1, 1], "SAME") * CHANNELS),
            tf.nn.conv3d_transpose(x, weights(3, 3, 3, 3, 4), size, 2, "SAME") + CHANNELS[:3],
            tf.nn.max_pool3d(x, [2, 3, 2], [1, 2, 2], "SAME"),
            tf.nn.avg_pool3d(x, [3, 2, 3], [2, 1, 2], "SAME"),
        ]

    check_converted(windows, VOLUME, shapes=shapes)


def test_a_constant_matrix_is_fully_connected_at_any_rank():
    def dense(x):
        return tf.nn.relu(tf.raw_ops.BatchMatMulV2(x=x, y=weights(4, 6)) + CHANNELS)

    assert check_converted(dense, IMAGE, shapes=OPEN).ops == ["FULLY_CONNECTED"]


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_matrix_products(dtype):
    def products(x, y):
        constant = tf.constant(random_array((3, 3), dtype, -4, 4))
        return [
            tf.matmul(x, x, transpose_a=True),
            tf.matmul(x, constant, transpose_a=True, transpose_b=True),
            tf.matmul(constant, x),
            tf.matmul(y, x),
            tf.matmul(y, y[:1], adjoint_b=True),
        ]

    x, y = random_array((3, 4), dtype, -2, 3), random_array((2, 1, 2, 2, 2, 3), dtype, -2, 3)
    check_converted(products, x, y if dtype is np.float32 else y[0, 0], atol=2e-5)


@pytest.mark.parametrize("shapes", [None, [[None, 4, 2], [None, 4, 3]]])
def test_a_transposed_operand_against_one_that_broadcasts(shapes):
    x, y = random_array((5, 4, 2)), random_array((1, 4, 3))
    check_converted(lambda x, y: tf.matmul(x, y, transpose_a=True), x, y, shapes=shapes)
