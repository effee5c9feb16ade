"""The eight-bit ops that TF1's quantize_nodes tool wrote. Codes must match exactly."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_graph, check_refused, random_array

RANGES = [(-1.3, 2.9), (0.0, 6.5), (0.5, 9.0)]


def byte_codes(*shape):
    return random_array(shape, np.uint8, 0, 255).view(tf.quint8.as_numpy_dtype)


def sum_codes(*shape):
    return random_array(shape, np.int32, -90000, 400000).view(tf.qint32.as_numpy_dtype)


def ranged(name, bounds):
    return {f"min_{name}": bounds[0], f"max_{name}": bounds[1]}


@pytest.mark.parametrize("bounds", RANGES)
@pytest.mark.parametrize(("padding", "stride"), [("SAME", 1), ("SAME", 2), ("VALID", 2)])
def test_windows(bounds, padding, stride):
    window = {"input": byte_codes(2, 7, 6, 3), "strides": [1, stride, stride, 1]}
    window |= {"padding": padding, **ranged("input", bounds)}
    check(
        "QuantizedConv2D", filter=byte_codes(3, 3, 3, 4), **ranged("filter", (-0.4, 0.3)), **window
    )
    for op in ["QuantizedMaxPool", "QuantizedAvgPool"]:
        check(op, ksize=[1, 3, 2, 1], **window)


@pytest.mark.parametrize("bounds", RANGES)
@pytest.mark.parametrize("transposed", [False, True])
def test_mat_mul(bounds, transposed):
    ranges = ranged("a", bounds) | ranged("b", (-0.4, 0.3))
    check(
        "QuantizedMatMul", a=byte_codes(3, 5), b=byte_codes(5, 5), transpose_b=transposed, **ranges
    )


@pytest.mark.parametrize("op", ["QuantizedAdd", "QuantizedMul"])
@pytest.mark.parametrize("shapes", [((4, 9), (4, 9)), ((4, 9), (9,)), ((), (40,)), ((40,), ())])
def test_elementwise(op, shapes):
    x, y = (byte_codes(*shape) for shape in shapes)
    for bounds in RANGES:
        check(op, x=x, y=y, **ranged("x", bounds), **ranged("y", (-0.4, 0.3)))


@pytest.mark.parametrize("bounds", RANGES)
def test_layers(bounds):
    x = byte_codes(30, 8)
    ranges = ranged("input", bounds) | ranged("bias", (-0.4, 0.3)) | {"out_type": tf.qint32}
    check("QuantizedBiasAdd", input=x, bias=byte_codes(8), **ranges)
    check_refused("QuantizedBiasAdd", input=x, bias=byte_codes(7), **ranges)
    for op in ["QuantizedRelu", "QuantizedRelu6"]:
        check(op, features=x, **ranged("features", bounds))
    check("QuantizedReshape", tensor=x, shape=[-1, 6], input_min=bounds[0], input_max=bounds[1])


def test_concat():
    mins, maxes = zip(*RANGES, (-1.3, 9.0))
    values = [byte_codes(9, width) for width in (7, 8, 9, 3)]
    check("QuantizedConcat", concat_dim=1, values=values, input_mins=mins, input_maxes=maxes)


def test_requantize():
    sums = {"input": sum_codes(20, 20), "input_min": -31000.5, "input_max": 31000.5}
    check("RequantizationRange", **sums)
    sums["out_type"] = tf.quint8
    check("QuantizeDownAndShrinkRange", **sums)
    for low, high in [(-1.0, 4.0), (0.0, 0.0)]:
        check("Requantize", requested_output_min=low, requested_output_max=high, **sums)
    check_refused("Requantize", requested_output_min=1.0, requested_output_max=2.0, **sums)


def test_a_dense_layer_as_the_tool_writes_it():
    def quantized(x):
        return tf.quantization.quantize(
            x, tf.reduce_min(x), tf.reduce_max(x), tf.quint8, "MIN_FIRST"
        )

    def build(x, weights):
        x, weights = quantized(x), quantized(weights)
        ranges = ranged("a", x[1:]) | ranged("b", weights[1:])
        codes, low, high = tf.raw_ops.QuantizedMatMul(a=x[0], b=weights[0], **ranges)
        codes, *bounds = tf.raw_ops.QuantizeDownAndShrinkRange(
            input=codes, input_min=low, input_max=high, out_type=tf.quint8
        )
        y = tf.raw_ops.QuantizedRelu(features=codes, **ranged("features", bounds))
        return tf.quantization.dequantize(*y, mode="MIN_FIRST")

    check_graph(build, random_array((4, 16), np.float32), random_array((16, 8), np.float32))
