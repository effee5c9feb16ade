"""The Lite ops against LiteRT's reference kernels. Integer results must be equal."""

import itertools
import time

import numpy as np
import pytest
from flatbuffers import flexbuffers

from oracle import TufaError, note_ops, random_array, run_model
from oracle.graphs import written
from oracle.lite_graph import LiteGraph, type_number
from oracle.lite_operands import (
    F32,
    I8,
    I16,
    SAME,
    U8,
    VALID,
    Products,
    every_number,
    numbers,
    quant,
    quantized,
    window,
)

ACTIVATIONS = range(4)
each_dtype = pytest.mark.parametrize("dtype", [I8, U8, I16])


@each_dtype
def test_conversions(dtype):
    g = LiteGraph()
    reals = np.concatenate([random_array([600], F32, -9, 9), np.arange(-3, 3, 0.25, F32)])
    for scale in quant(dtype, 12), (0.5, 0):
        g.op("QUANTIZE", g.input(reals), out=dtype, quant=scale)
    g.op("QUANTIZE", g.input(np.zeros([0, 2], F32)), out=dtype, quant=(1, 0))
    x = g.input(every_number(dtype), quant(dtype, 8))
    g.op("DEQUANTIZE", x, out=F32)
    for to in {I8: [I8, U8], U8: [I8, U8], I16: [I8, I16, np.int32]}[dtype]:
        g.op("QUANTIZE", x, out=to, quant=(1e-6, 0) if to == np.int32 else quant(to, 6))
    if dtype != I16:
        channels = [0.1, 0.02, 0.3], [1, 0, 7], 1
        g.op("DEQUANTIZE", g.input(numbers([2, 3, 4], dtype), channels), out=F32)
        g.op(
            "QUANTIZE", g.input(random_array([2, 3, 4])), out=dtype, quant=channels, shape=[2, 3, 4]
        )
    g.check(rtol=0, atol=0)
    note_ops("LiteQuantize", "LiteDequantize")


@each_dtype
@pytest.mark.parametrize("span", [1, 8, 30])
def test_unary(dtype, span):
    g = LiteGraph()
    names = {
        I8: "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH ABS EXP LOG",
        U8: "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH",
        I16: "RELU RELU6 ABS EXP LOG",
    }
    bits, lowest = np.iinfo(dtype).bits, np.iinfo(dtype).min
    inputs = [g.input(every_number(dtype), quant(dtype, span)), quantized(g, [7], dtype, span)]
    if dtype == I16:
        inputs += [g.input(every_number(dtype), (2.0**power, 0)) for power in (-12, -11)]
    for x in inputs:
        for name in names[dtype].split():
            g.op(name, x, quant=quant(dtype, span))
        for alpha in 0.2, -1.5:
            g.op("LEAKY_RELU", x, quant=quant(dtype, span), LeakyRelu={"alpha": alpha})
        g.op("LOGISTIC", x, quant=(2**-15, 0) if dtype == I16 else (2**-8, lowest))
        g.op("TANH", x, quant=(2.0 ** (1 - bits), 128 if dtype == U8 else 0))
        for approximate in [False, True] if dtype != I16 else []:
            g.op("GELU", x, quant=quant(dtype, span), Gelu={"approximate": approximate})
    if dtype != U8:
        positive = every_number(dtype) if dtype == I8 else np.arange(32768).astype(I16)
        x = g.input(positive, (span / 2**bits, positive.min()))
        g.op("RSQRT", x, quant=quant(dtype, 8))
    g.check()
    note_ops("LiteUnary")


def test_int8_elu():
    g = LiteGraph()
    g.op("ELU", g.input(every_number(I8), quant(I8, 8)), quant=quant(I8, 6))
    g.check(optimized=True)


SHAPES = [([40, 30], [40, 30]), ([3, 1, 300], [4, 1]), ([], [5]), ([2, 0], [1])]


@each_dtype
def test_binary(dtype):
    g = LiteGraph()
    for (left, right), activation in zip(SHAPES * 2, [0, 0, 0, 0, 1, 2, 3, 1]):
        x, y = quantized(g, left, dtype), quantized(g, right, dtype, 3)
        fused = {"fused_activation_function": activation}
        g.op("ADD", x, y, quant=quant(dtype, 9), Add=fused)
        g.op("SUB", x, y, quant=quant(dtype, 9), Sub=fused)
        g.op("MUL", x, y, quant=quant(dtype, 9), Mul=fused)
        if dtype == I8:
            g.op("SQUARED_DIFFERENCE", x, y, quant=quant(dtype, 40))
        for name in "LESS LESS_EQUAL GREATER GREATER_EQUAL EQUAL NOT_EQUAL".split():
            if dtype != I16:
                g.op(name, x, y, out=np.bool_)
    if dtype != I16:
        alpha = g.const(numbers([30], dtype), quant(dtype, 2))
        g.op("PRELU", quantized(g, [40, 30], dtype), alpha, quant=quant(dtype, 8))
    if dtype == U8:
        divisors = g.input(numbers([2000], U8) | 1, (0.02, 128))
        g.op("DIV", quantized(g, [2000], U8), divisors, quant=quant(U8, 20), Div={})
    if dtype == I16:
        x, y = (g.input(numbers([500], I16), (scale, 0)) for scale in (2**-10, 2**-12))
        for name, shifts in itertools.product(["Add", "Sub"], [False, True]):
            g.op(name.upper(), x, y, quant=(2**-10, 0), **{name: {"pot_scale_int16": shifts}})
    g.check()
    note_ops("LiteBinary")


@each_dtype
@pytest.mark.parametrize("span", [2, 15, 200])
def test_rows(dtype, span):
    g = LiteGraph()
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    for shape in [300, 10], [2, 3, 200], [1], [0, 4]:
        x = quantized(g, shape, dtype, span)
        for beta in 1.0, 0.4:
            scale = (2**-15, 0) if dtype == I16 else (2**-8, lowest)
            g.op("SOFTMAX", x, quant=scale, Softmax={"beta": beta})
        if dtype != I16:
            g.op("SOFTMAX", x, out=I16, quant=(2**-16, -32768), Softmax={"beta": 1.0})
            g.op("LOG_SOFTMAX", x, quant=(2**-4, highest))
            g.op("L2_NORMALIZATION", x, quant=(2**-7, lowest + 128), L2Norm={})
    g.check()
    note_ops("LiteNormalize")


@each_dtype
def test_reductions(dtype):
    g = LiteGraph()
    x = quantized(g, [3, 5, 7, 4], dtype)
    for axes, keep in itertools.product([[1, 2], [-1], [0, 0, 3], [0, 1, 2, 3]], [False, True]):
        options = {"Reducer": {"keep_dims": keep}}
        g.op("MEAN", x, axes, quant=quant(dtype, 4), **options)
        if dtype == U8:
            g.op("SUM", x, axes, quant=quant(dtype, 60), **options)
    if dtype != U8:
        g.op("REDUCE_PROD", x, [-1], quant=quant(dtype, 200), Reducer={})
    g.check()
    note_ops("LiteReduce")


def test_int8_sum():
    """LiteRT's reference kernel misreads int8 as uint8 here. Its usual one rounds in float."""
    g = LiteGraph()
    g.op("SUM", quantized(g, [30, 5, 7], I8), [1], quant=quant(I8, 30), Reducer={})
    g.check(optimized=True, atol=1)


@each_dtype
def test_pools_and_resizing(dtype):
    g = LiteGraph()
    scale = quant(dtype, 8)
    x = g.input(numbers([2, 9, 8, 3], dtype), scale)
    for name, padding, activation in itertools.product(
        ["AVERAGE_POOL_2D", "MAX_POOL_2D"], [SAME, VALID], ACTIVATIONS
    ):
        options = window(padding, 2, 1, activation) | {"filter_height": 3, "filter_width": 2}
        g.op(name, x, quant=scale, Pool2D=options)
    modes = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    for size, mode in itertools.product([[18, 16], [4, 13], [1, 1]], modes):
        g.op("RESIZE_BILINEAR", x, size, quant=scale, ResizeBilinear=mode)
        g.op("RESIZE_NEAREST_NEIGHBOR", x, size, quant=scale, ResizeNearestNeighbor=mode)
    g.check()
    note_ops("LitePool", "LiteResizeBilinear")


each_mode = pytest.mark.parametrize("dtype", [I8, U8, I16, F32])


@each_mode
def test_convolutions(dtype):
    p = Products(dtype)
    x = p.input([2, 9, 8, 6])
    windows = (
        window(SAME, 1, 1),
        window(SAME, 2, 3, 1),
        window(VALID, 2, 1, 2),
        window(SAME, 1, 1, 3, 2),
    )
    for options in windows:
        for per_channel in True, False:
            p.op("CONV_2D", x, *p.filter_and_bias([5, 3, 2, 6], 0, per_channel), Conv2D=options)
        p.op("CONV_2D", x, *p.filter_and_bias([4, 3, 3, 3], 0), Conv2D=options)
        for copies in 1, 3:
            operands = p.filter_and_bias([1, 3, 2, 6 * copies], 3)
            p.op(
                "DEPTHWISE_CONV_2D",
                x,
                *operands,
                DepthwiseConv2D=options | {"depth_multiplier": copies},
            )
    p.op("CONV_2D", p.input([1, 3, 3, 70]), *p.filter_and_bias([4, 3, 3, 70], 0), Conv2D=windows[0])
    if dtype == I16:
        narrow = windows[0] | {"quantized_bias_type": type_number(np.int32)}
        p.op("CONV_2D", x, *p.filter_and_bias([5, 3, 2, 6], 0, bias_dtype=np.int32), Conv2D=narrow)
    for size, options in [
        ([9, 8], window(SAME, 1, 1)),
        ([18, 15], window(SAME, 2, 2, 1)),
        ([19, 23], window(VALID, 2, 3)),
    ]:
        weights, bias = p.filter_and_bias([5, 3, 2, 6], 0)
        p.op("TRANSPOSE_CONV", [2, *size, 5], weights, x, bias, TransposeConv=options)
        p.op("TRANSPOSE_CONV", [2, *size, 5], weights, x, TransposeConv=options)
    p.g.check()
    note_ops("LiteConv2D", "LiteDepthwiseConv2D", "LiteTransposedConv2D")


@each_mode
def test_matrix_products(dtype):
    p = Products(dtype)
    x = p.input([2, 30, 290])
    for activation, flag in itertools.product(ACTIVATIONS, [False, True]):
        options = {"fused_activation_function": activation, "keep_num_dims": flag}
        options["asymmetric_quantize_inputs"] = activation % 2
        weights, bias = p.filter_and_bias([17, 290], 0, per_channel=activation == 1)
        p.op("FULLY_CONNECTED", x, weights, bias if flag else None, FullyConnected=options)
    for adj_x, adj_y in itertools.product([False, True], repeat=2) if dtype != U8 else []:
        left = p.input([3, 20, 4] if adj_x else [3, 4, 20])
        shape = [5, 20] if adj_y else [20, 5]
        right = p.filter_and_bias(shape, 0, False)[0] if dtype == F32 else p.input([2, 3, *shape])
        options = {"adj_x": adj_x, "adj_y": adj_y, "asymmetric_quantize_inputs": adj_x}
        p.op("BATCH_MATMUL", left, right, BatchMatMul=options)
    p.g.check(atol=2e-5 if dtype == F32 else None)
    note_ops("LiteMatMul")


@pytest.mark.parametrize(
    ("first_gate", "cell_power", "clip"), [(0, -11, 10), (0, -15, 0), (1, -9, 0.5)]
)
def test_integer_lstm(first_gate, cell_power, clip):
    g = LiteGraph()
    x, hidden = quantized(g, [3, 12, 5], I8), (0.007, -9)

    def gates(make):
        return [make() if gate >= first_gate else None for gate in range(4)]

    operands = [
        *gates(lambda: g.const(numbers([40, 5], I8), (random_array((), F32, 0.003, 0.01), 0))),
        *gates(lambda: g.const(numbers([40, 40], I8), (random_array((), F32, 0.003, 0.01), 0))),
        *[None] * 3,
        *gates(lambda: g.const(random_array([40], np.int32, -3000, 3000), (1e-4, 0))),
        *[None] * 2,
        g.state([3, 40], I8, hidden),
        g.state([3, 40], I16, (2.0**cell_power, 0)),
        *[None] * 4,
    ]
    notes = [g.tensor(I8, [0], hidden) for _ in range(5)]
    options = {"fused_activation_function": 4, "cell_clip": clip}
    g.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        x,
        *operands,
        quant=hidden,
        intermediates=notes,
        UnidirectionalSequenceLSTM=options,
    )
    g.check(calls=2)
    note_ops("LiteLSTMCell")


@pytest.mark.parametrize("dtype", [F32, I8, np.int64])
def test_update_slice(dtype):
    g = LiteGraph()
    for start in [0, 1, 2], [-4, 9, 1]:
        whole, box = (
            g.input(random_array([3, 4, 5], dtype)),
            g.input(random_array([2, 2, 3], dtype)),
        )
        g.op("DYNAMIC_UPDATE_SLICE", whole, box, g.input(start))
    g.check()
    note_ops("XlaDynamicUpdateSlice")


@pytest.mark.parametrize("overlap", [0, 0.3])
def test_non_max_suppression_with_tied_scores(overlap):
    g = LiteGraph()
    boxes = np.sort(random_array([60, 2, 2], F32, 0, 1), 1).reshape(60, 4)
    scores = random_array([60], F32, 0, 1).round(1)
    operands = g.input(boxes), g.input(scores), np.int32(50), F32(overlap), F32(0.2)
    g.op("NON_MAX_SUPPRESSION_V4", *operands, out=[np.int32, np.int32])
    g.op("NON_MAX_SUPPRESSION_V5", *operands, F32(0.5), out=[np.int32, F32, np.int32])
    g.check()
    note_ops("LiteNonMaxSuppression")


@pytest.mark.parametrize("dtype", [F32, U8])
@pytest.mark.parametrize(
    ("regular", "per_box", "classes"), [(True, 1, 5), (False, 1, 6), (False, 2, 5)]
)
def test_detection(dtype, regular, per_box, classes):
    g = LiteGraph()

    def operand(shape, low, high):
        if dtype == F32:
            return g.input(random_array(shape, F32, low, high))
        return g.input(numbers(shape, U8), ((high - low) / 255, round(-255 * low / (high - low))))

    options = {"max_detections": 12, "max_classes_per_detection": per_box, "num_classes": classes}
    options |= {"use_regular_nms": regular, "detections_per_class": 3}
    options |= {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.4}
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    operands = operand([1, 200, 4], -2, 2), operand([1, 200, 6], 0, 1), operand([200, 4], 0, 1)
    encoded = list(flexbuffers.Dumps(options))
    g.op("TFLite_Detection_PostProcess", *operands, out=[F32] * 4, custom_options=encoded)
    assert list(g.check().values())[3] == 12
    note_ops("LiteDetection")


def long_pool(g):
    window = {"filter_height": 1, "filter_width": 1 << 19, "stride_h": 1, "stride_w": 1}
    x = g.input(np.zeros([1, 1, 1 << 20, 1], I8), (1, 0))
    g.op("MAX_POOL_2D", x, quant=(1, 0), Pool2D=window)


def long_row(g):
    x = g.input(np.zeros([1, 1, 1 << 20, 1], I8), (1, 0))
    weights = g.input(np.zeros([1, 1, 1 << 19, 1], I8), (1, 0))
    bias = g.const(np.int32([0]), (1, 0))
    g.op("CONV_2D", x, weights, bias, quant=(1, 0), Conv2D={"stride_h": 1, "stride_w": 1})


def many_boxes(g):
    count = 1 << 18
    options = {"max_detections": count, "max_classes_per_detection": 1, "num_classes": 1}
    options |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.5}
    options |= {f"{axis}_scale": 1.0 for axis in "yxhw"}
    operands = (
        g.input(np.zeros(shape, F32)) for shape in ([1, count, 4], [1, count, 1], [count, 4])
    )
    encoded = list(flexbuffers.Dumps(options))
    g.op("TFLite_Detection_PostProcess", *operands, out=[F32] * 4, custom_options=encoded)


@pytest.mark.parametrize("reference", [False, True])
@pytest.mark.parametrize("add", [long_pool, long_row, many_boxes])
def test_one_long_op_ends_at_the_deadline(add, reference):
    """Each would take minutes."""
    g = LiteGraph()
    add(g)
    start = time.monotonic()
    with written(g.file(), ".tflite") as path, pytest.raises(TufaError, match="time limit"):
        run_model(path, g.feeds, timeout=0.2, reference=reference)
    assert time.monotonic() - start < 20


@pytest.mark.parametrize(
    ("name", "values", "scale", "message"),
    [
        ("RSQRT", [[-5]], (0.1, 0), "negative"),
        ("DIV", [[1], [0]], (0.1, 0), "division by zero"),
        ("TANH", [[1]], (-1, 0), "scale of the input"),
        ("TANH", [[1]], (1, 300), "zero point 300"),
        ("ADD", [[1, 2], [1, 2, 3]], (1, 0), "broadcast"),
    ],
)
def test_refusals(name, values, scale, message):
    g = LiteGraph()
    g.op(name, *(g.input(I8(value), scale) for value in values), quant=(1, 0))
    with written(g.file(), ".tflite") as path, pytest.raises(TufaError, match=message):
        run_model(path, g.feeds)


def test_int16_may_have_a_zero_point_on_its_way_to_or_from_another_dtype():
    g = LiteGraph()
    offset = (1 / 65536, -32768)
    wide = g.op("QUANTIZE", g.input(random_array([300], F32, 0, 1)), out=I16, quant=offset)
    g.op("QUANTIZE", wide, out=I8, quant=(0.004, -128))
    wider = g.op("QUANTIZE", wide, out=np.int32, quant=(1e-5, 0))
    g.op("QUANTIZE", wider, out=I16, quant=offset)
    g.check()
