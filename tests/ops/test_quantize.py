"""Quantizing ops. A value on the wrong side of a step is a large error, so they must be exact."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_graph, check_refused, random_array

each = pytest.mark.parametrize
EXACT = dict(rtol=0, atol=0)
RANGES = [(-1.0, 1.0), (0.0, 6.0), (-0.3, 2.7), (0.5, 2.0), (-3.0, -1.0)]
LOWS, HIGHS = np.float32(RANGES).T
QUANTIZED = [tf.qint8, tf.quint8, tf.qint16, tf.quint16]


def values(dtype=np.float32):
    """Many of them fall halfway between two steps."""
    return (random_array([40, 5, 5], np.int32, -1500, 1500) / 510).astype(dtype)


@each("grid", [{}, dict(narrow_range=True), dict(num_bits=3), dict(num_bits=16)])
def test_fake_quant(grid):
    x = values()
    for low, high in RANGES:
        for op in "FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars":
            check(op, inputs=x, min=low, max=high, **grid, **EXACT)
    check("FakeQuantWithMinMaxVarsPerChannel", inputs=x, min=LOWS, max=HIGHS, **grid, **EXACT)


def test_fake_quant_gradients():
    given = dict(inputs=values(), gradients=np.rint(values()))
    check("FakeQuantWithMinMaxArgsGradient", min=-1.0, max=0.5, **given)
    check("FakeQuantWithMinMaxVarsGradient", min=-1.0, max=0.5, **given)
    check("FakeQuantWithMinMaxVarsGradient", min=0.0, max=0.0, **given)
    check("FakeQuantWithMinMaxVarsPerChannelGradient", min=LOWS, max=HIGHS, **given)


def test_fake_quant_corner_cases():
    x = values()
    check("FakeQuantWithMinMaxVars", inputs=x, min=0.0, max=0.0)
    check("FakeQuantWithMinMaxArgs", inputs=x[:0])
    check_refused("FakeQuantWithMinMaxArgs", inputs=x, min=1.0, max=1.0, match="less than")
    check_refused("FakeQuantWithMinMaxArgs", inputs=x, num_bits=17, match="num_bits")
    check_refused("FakeQuantWithMinMaxVarsPerChannel", inputs=x, min=[0], max=[1], match="min")


@each("range_given", [False, True])
@each("attrs", [{}, dict(signed_input=False), dict(narrow_range=True)])
def test_quantize_and_dequantize(attrs, range_given):
    attrs = dict(attrs, range_given=range_given, **EXACT)
    whole = dict(input_min=-1.0, input_max=2.0, **attrs)
    check("QuantizeAndDequantizeV2", input=values(), round_mode="HALF_UP", **whole)
    check("QuantizeAndDequantizeV3", input=values(np.float64), num_bits=4, **whole)
    by_channel = dict(input_min=LOWS, input_max=HIGHS, axis=1, **attrs)
    check("QuantizeAndDequantizeV3", input=values(), num_bits=8, **by_channel)


def test_quantize_and_dequantize_corner_cases():
    x = values()
    check("QuantizeAndDequantizeV4", input=x * 0, input_min=0, input_max=0)
    check("QuantizeAndDequantizeV4Grad", gradients=values(), input=x, input_min=-1, input_max=1)
    backward = dict(input=x, input_min=1, input_max=0)
    check_refused("QuantizeAndDequantizeV2", range_given=True, match="greater", **backward)
    check_refused("QuantizeAndDequantizeV2", num_bits=0, match="num_bits", **backward)
    check_refused("QuantizeAndDequantizeV2", axis=3, match="axis", **backward)


@each("mode", ["MIN_COMBINED", "MIN_FIRST", "SCALED"])
@each("dtype", QUANTIZED)
def test_quantize_and_back(dtype, mode):
    limits = np.iinfo(dtype.name.removeprefix("q"))
    levels = random_array([40, 5, 5], dtype, limits.min, limits.max + 1)
    ranges = [dict(min_range=low, max_range=high) for low, high in [*RANGES[2:4], (0.0, 0.0)]]
    if mode != "MIN_FIRST":
        ranges.append(dict(min_range=LOWS, max_range=HIGHS, axis=1, narrow_range=True))
    for given in ranges:
        check("QuantizeV2", input=values(), T=dtype, mode=mode, **given, **EXACT)
        check_graph(partial(tf.quantization.dequantize, mode=mode, **given), levels)


def test_quantize_corner_cases():
    given = dict(input=np.arange(-8, 8, 0.5, np.float32), min_range=-128, max_range=127, T=tf.qint8)
    check("QuantizeV2", mode="SCALED", round_mode="HALF_TO_EVEN", **given)
    check("QuantizeV2", mode="MIN_FIRST", **dict(given, T=tf.qint32))
    check_refused("QuantizeV2", round_mode="HALF_TO_EVEN", match="SCALED", **given)
    check_refused("QuantizeV2", match="less than", **dict(given, max_range=-200))
    levels = random_array([9], tf.quint8)
    check("Dequantize", input=levels, min_range=-1, max_range=3, dtype=tf.bfloat16)


@pytest.mark.parametrize("given", [{}, {"range_given": True, "input_min": -0.5, "input_max": 0.7}])
def test_first_quantize_and_dequantize(given):
    check("QuantizeAndDequantize", input=random_array((3, 7), np.float32), num_bits=5, **given)
