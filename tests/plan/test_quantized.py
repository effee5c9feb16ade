"""The integer kernels, at sizes under, at and over their tiles, slices and blocks. Their results
must equal LiteRT's and the reference kernels', and no op may fall back to the latter unasked."""

import itertools

import numpy as np
import pytest

from oracle import random_array, run_model
from oracle.compare import Comparison
from oracle.graphs import written
from oracle.lite import check_lite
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
from plan.steps import kernels_of

each_dtype = pytest.mark.parametrize("dtype", [I8, U8, I16])
each_mode = pytest.mark.parametrize("dtype", [I8, U8, I16, F32])
RELU, RELU6 = 1, 3


def check_paths(g, *kernels, model=None, expected=None):
    """On one thread and on several, the tuned path gives the very bits that the reference does.
    Returns the kernel of each step."""
    with written(model or g.file(), ".tflite") as path:
        expected = expected or run_model(path, g.feeds, reference=True)
        for threads in 1, 3:
            Comparison(0, 0).check([run_model(path, g.feeds, threads=threads)], [expected])
        ran = kernels_of(path)
    assert set(ran) >= set(kernels)
    assert "reference" in kernels or "reference" not in ran or not kernels
    return ran


def check(g, *kernels, hybrid=False):
    """LiteRT multiplies a hybrid op's scales in another order."""
    model = g.file()
    expected = check_lite(model, g.feeds, rtol=None if hybrid else 0, atol=1e-4 if hybrid else 0)
    return check_paths(g, *kernels, model=model, expected=None if hybrid else expected)


def check_products(p, *kernels):
    return check(p.g, *kernels, hybrid=p.dtype == F32)


def depthwise(p, x, size, channels, options, copies=1):
    operands = p.filter_and_bias([1, *size, channels * copies], 3)
    options = options | {"depth_multiplier": copies}
    p.op("DEPTHWISE_CONV_2D", x, *operands, DepthwiseConv2D=options)


def dilated(options, down, across):
    return options | {"dilation_h_factor": down, "dilation_w_factor": across}


@each_mode
def test_matrix_tiles(dtype):
    p = Products(dtype)
    sizes = [(1, 1), (2, 7), (3, 8), (16, 9), (31, 16), (255, 17), (256, 32), (257, 33), (600, 70)]
    thin = [(300, 1), (529, 2), (1100, 4)]
    rows = [1, 2, 3, 4, 5, 6, 7, 13, 97]
    for i, (count, (depth, columns)) in enumerate(
        zip(rows * 4, (sizes + thin[:2]) * 3 + thin, strict=True)
    ):
        options = {"fused_activation_function": [0, RELU, RELU6, 2, 0][i % 5]}
        options["asymmetric_quantize_inputs"] = i % 2
        operands = p.filter_and_bias([columns, depth], 0, per_channel=i % 7 < 4)
        p.op("FULLY_CONNECTED", p.input([count, depth]), *operands, FullyConnected=options)
    check_products(p, "int gemm", *(["int dot"] if dtype != I16 else []))


def test_batches_of_matrices():
    p = Products(I8)
    for left, right in [([3], [3]), ([2, 3], []), ([], [4]), ([2, 1], [1, 3])]:
        x, y = p.input([*left, 7, 21]), p.input([*right, 35, 21])
        p.op("BATCH_MATMUL", x, y, BatchMatMul={"adj_y": True})
    check_products(p, "int pack", "int gemm")


@each_mode
def test_convolutions(dtype):
    p = Products(dtype)
    for depth, columns, groups in [(1, 8, 1), (3, 33, 1), (16, 16, 1), (37, 5, 1), (12, 18, 3)]:
        x = p.input([2, 11, 14, depth])
        for size, options in [
            ([1, 1], window(VALID, 1, 1, RELU)),
            ([1, 1], window(SAME, 2, 2)),
            ([3, 3], window(SAME, 1, 1, RELU6)),
            ([3, 3], window(VALID, 2, 2)),
            ([7, 4], window(SAME, 2, 3)),
            ([2, 3], dilated(window(SAME, 1, 1), 3, 2)),
            ([2, 2], dilated(window(SAME, 1, 1), 30, 30)),
        ]:
            operands = p.filter_and_bias([columns, *size, depth // groups], 0)
            p.op("CONV_2D", x, *operands, Conv2D=options)
    for image, size in ([1, 150, 1, 5], [9, 1]), ([1, 40, 41, 24], [3, 3]):
        operands = p.filter_and_bias([40, *size, image[3]], 0)
        p.op("CONV_2D", p.input(image), *operands, Conv2D=window(SAME, 1, 1))
    if dtype == I16:
        narrow = window(SAME, 1, 1) | {"quantized_bias_type": type_number(np.int32)}
        operands = p.filter_and_bias([20, 3, 3, 12], 0, bias_dtype=np.int32)
        p.op("CONV_2D", x, *operands, Conv2D=narrow)
    check_products(p, "int gemm")


@each_mode
def test_depthwise_convolutions(dtype):
    p = Products(dtype)
    images = [(1, 1, 8), (3, 4, 1), (7, 5, 7), (5, 8, 16), (6, 9, 17), (4, 57, 24), (14, 13, 200)]
    for height, width, channels in [*images, (130, 1, 9)]:
        x = p.input([2, height, width, channels])
        for size, options in [
            ([3, 3], window(SAME, 1, 1, RELU6)),
            ([3, 3], window(SAME, 2, 2)),
            ([5, 5], window(SAME, 2, 1, RELU)),
            ([1, 1], window(VALID, 3, 2)),
            ([2, 7], window(SAME, 1, 3)),
            ([4, 1], window(SAME, 1, 1)),
            ([3, 6], dilated(window(SAME, 2, 4), 2, 3)),
            ([2, 2], dilated(window(SAME, 1, 1), 20, 20)),
        ]:
            depthwise(p, x, size, channels, options)
    check_products(p, "int depthwise")


@each_mode
def test_depthwise_convolutions_as_products(dtype):
    p = Products(dtype)
    for channels, copies, size in (1, 8, [10, 8]), (5, 3, [3, 3]), (2, 1, [17, 17]):
        depthwise(p, p.input([1, 19, 18, channels]), size, channels, window(SAME, 2, 2), copies)
    check_products(p, "int gemm")


@each_mode
def test_transposed_convolutions(dtype):
    p = Products(dtype)
    for (height, width), size, options in [
        ([3, 50], [3, 3], window(SAME, 1, 1)),
        ([6, 100], [2, 2], window(SAME, 2, 2, RELU)),
        ([5, 99], [4, 3], window(SAME, 2, 2)),
        ([8, 150], [1, 2], window(VALID, 3, 3)),
    ]:
        for channels in 3, 16, 35:
            weights, bias = p.filter_and_bias([channels, *size, 9], 0)
            shape, x = [2, height, width, channels], p.input([2, 3, 50, 9])
            p.op("TRANSPOSE_CONV", shape, weights, x, bias, TransposeConv=options)
    check_products(p, "int patches")


@each_mode
def test_padding_joins_the_convolution(dtype):
    p = Products(dtype)
    pads = [[0, 0], [4, 1], [0, 5], [0, 0]]
    x = p.g.op(
        "PAD", p.input([1, 6, 7, 10]), pads, quant=p.scale, shape=[1, 11, 12, 10], fetch=False
    )
    p.op("CONV_2D", x, *p.filter_and_bias([9, 3, 3, 10], 0), Conv2D=window(VALID, 2, 1))
    depthwise(p, x, [3, 3], 10, window(VALID, 1, 2))
    assert [k for k in check_products(p) if k != "quantize"] == ["int gemm", "int depthwise"]


def dense(g, x, weights, scales, bias, out, activation=0, zero_point=0):
    weights = g.const(weights, (scales, zero_point))
    bias = g.const(np.int32(bias), (scales, 0))
    g.op("CONV_2D", x, weights, bias, quant=out, Conv2D=window(VALID, 1, 1, activation))


@pytest.mark.parametrize("activation", [0, RELU])
def test_every_multiplier_rounds_as_litert_does(activation):
    """Sums are a channel's bias and one byte. Powers of two put many of them on a tie."""
    g = LiteGraph()
    x = g.input(every_number(I8).reshape(1, 1, -1, 1), (1, 0))
    for low, high in (-33, -1), (-3, 4):
        powers = np.repeat(np.arange(low, high), 8)
        scales = 2.0**powers * np.resize([1, 1.5, 1.25, 1.7371], powers.size)
        ties = (random_array(powers.shape, np.int32, -100, 100) + 0.5) / scales
        bias = np.clip(ties, -(2**30) + 2**20, 2**30 - 2**20)
        dense(g, x, np.ones([powers.size, 1, 1, 1], I8), scales, bias, (1, -9), activation)
    check(g, "int gemm")


@pytest.mark.parametrize("dtype", [I8, U8])
def test_extreme_numbers_do_not_saturate(dtype):
    g, ends = LiteGraph(), np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    filter_zero_points = [*ends, 128] if dtype == U8 else [0]
    for zero_point, filter_zero_point in itertools.product(ends, filter_zero_points):
        x = g.input(np.repeat(ends, 4 * 700).reshape(1, 2, 4, 700), (1, zero_point))
        weights = np.repeat(ends, 9 * 700).reshape(18, 1, 1, 700)
        for out in (2**19, ends[0]), (2**19, ends[1]), (2**10, int(ends[0]) + 128):
            dense(g, x, weights, 1, np.arange(18) * 99999, out, zero_point=filter_zero_point)
    check(g, "int gemm")


def test_signed_bytes_multiply_in_pairs():
    """As they do on any processor without quads. LiteRT takes no such filter, and only a zero point
    makes every processor go this way."""
    p = Products(I8)
    x = p.input([2, 7, 9, 35])
    for size in [1, 1], [3, 3]:
        weights = p.g.const(numbers([20, *size, 35], I8), (0.005, -7))
        p.op("CONV_2D", x, weights, None, Conv2D=window(SAME, 1, 2))
        weights = p.g.const(numbers([1, *size, 35], I8), (0.005, 11))
        options = window(SAME, 1, 2) | {"depth_multiplier": 1}
        p.op("DEPTHWISE_CONV_2D", x, weights, None, DepthwiseConv2D=options)
    check_paths(p.g, "int gemm", "int depthwise")


def test_sixteen_bit_sums_outgrow_thirty_two():
    g = LiteGraph()
    x = g.input(np.full([1, 1, 5, 2000], -32768, I16), (1, 0))
    weights = g.const(np.repeat(I8([-128, 127]), 2000).reshape(2, 1, 1, 2000), (1, 0))
    bias = g.const(np.int64([5, -(2**33)]), (1, 0))
    g.op("CONV_2D", x, weights, bias, quant=(1e6, 0), Conv2D=window(VALID, 1, 1))
    check(g, "int gemm")


def test_a_bias_that_would_overflow_the_rounding_takes_the_reference_kernel():
    g = LiteGraph()
    x = g.input(numbers([1, 1, 9, 1], I8), (1, 0))
    dense(g, x, np.ones([1, 1, 1, 1], I8), 0.999 * 2**-28, [2**31 - 200], (1, 0))
    check(g, "reference")


@pytest.mark.parametrize("asymmetric", [False, True])
def test_hybrid_samples(asymmetric):
    """Those that are special, and one that threads share."""
    p = Products(F32)
    rows = random_array([7, 45], F32)
    rows[0], rows[1], rows[2] = 0, abs(rows[1]), -abs(rows[2])
    rows[3, 5], rows[4, 44], rows[5] = np.nan, np.inf, np.nan
    options = {"asymmetric_quantize_inputs": asymmetric}
    p.op("FULLY_CONNECTED", p.g.input(rows), *p.filter_and_bias([9, 45], 0), FullyConnected=options)
    operands = p.filter_and_bias([4, 1, 1, 11], 0, per_channel=asymmetric)
    p.op("CONV_2D", p.input([1, 99, 101, 11]), *operands, Conv2D=window(VALID, 1, 1))
    check_paths(p.g, "quantize")


@each_dtype
def test_binary_functions(dtype):
    g = LiteGraph()
    shapes = [([n], [n]) for n in (1, 31, 32, 33, 513, 40000)] + [
        ([700], [1]),
        ([5], [300, 5]),
        ([2, 9, 70], [2, 1, 70]),
        ([30, 1], [1, 19]),
        ([3, 600], [3, 1]),
    ]
    for i, (left, right) in enumerate(shapes):
        x, y = quantized(g, left, dtype), quantized(g, right, dtype, 3)
        for name in "Add", "Sub", "Mul":
            options = {name: {"fused_activation_function": i % 4}}
            g.op(name.upper(), x, y, quant=quant(dtype, [9, 9, 0.3][i % 3]), **options)
        if dtype == I8:
            g.op("SQUARED_DIFFERENCE", x, y, quant=quant(dtype, 40))
    if dtype != I16:
        alpha = g.const(numbers([30], dtype), quant(dtype, 2))
        g.op("PRELU", quantized(g, [40, 30], dtype), alpha, quant=quant(dtype, 8))
    check(g, "int binary")


@pytest.mark.parametrize("dtype", [I8, U8])
def test_tables(dtype):
    g = LiteGraph()
    for values in every_number(dtype), numbers([31], dtype), numbers([70001], dtype):
        x = g.input(values, quant(dtype, 8))
        g.op("HARD_SWISH", x, quant=quant(dtype, 6))
        g.op("QUANTIZE", x, out=I8, quant=quant(I8, 9))
    check(g, "int table")


def test_functions_of_one_byte_become_one_table():
    g = LiteGraph()
    x = g.input(every_number(I8), quant(I8, 12))
    shifted = g.op("ADD", g.const(I8(100), (0.03, 0)), x, quant=quant(I8, 12), fetch=False, Add={})
    gate = g.op("LOGISTIC", shifted, quant=(2**-8, -128), fetch=False)
    g.op("MUL", x, gate, quant=quant(I8, 8), Mul={})
    assert check(g) == ["int table"]


@pytest.mark.parametrize("dtype", [I8, U8])
def test_softmax(dtype):
    g, lowest = LiteGraph(), np.iinfo(dtype).min
    for shape, span in itertools.product([[1], [300, 7], [70, 32], [3, 511], [9, 1001]], [9, 200]):
        x = quantized(g, shape, dtype, span)
        g.op("SOFTMAX", x, quant=(2**-8, lowest), Softmax={"beta": 1.0})
        g.op("SOFTMAX", x, out=I16, quant=(2**-16, -32768), Softmax={"beta": 0.7})
    check(g, "int softmax")
    for length in 500, 600, 5000:  # LiteRT stops at a sum of 512
        flat = g.input(np.full([length], 9, dtype), (0.1, 0))
        g.op("SOFTMAX", flat, quant=(2**-8, lowest), Softmax={"beta": 1.0})
    check_paths(g)


@pytest.mark.parametrize("cell_bits", [0, 3, 6])
def test_lstm_cell(cell_bits):
    g, hidden, units = LiteGraph(), (0.007, -9), 131
    every = numbers([40, 1, 2], I8)
    x = g.input(np.repeat(every, 3, 1), (2**-4, 0))

    def gates(make):
        return [make() if gate or cell_bits % 2 else None for gate in range(4)]

    operands = [
        *gates(lambda: g.const(numbers([units, 2], I8), (0.0061, 0))),
        *gates(lambda: g.const(numbers([units, units], I8), (0.001, 0))),
        *[None] * 3,
        *gates(lambda: g.const(random_array([units], np.int32, -3000, 3000), (1e-4, 0))),
        *[None] * 2,
        g.state([40, units], I8, hidden),
        g.state([40, units], I16, (2.0 ** (cell_bits - 15), 0)),
        *[None] * 4,
    ]
    g.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        x,
        *operands,
        quant=hidden,
        intermediates=[g.tensor(I8, [0], hidden) for _ in range(5)],
        UnidirectionalSequenceLSTM={"fused_activation_function": 4, "cell_clip": cell_bits // 3},
    )
    assert "int lstm" in check(g)


@each_dtype
def test_conversions(dtype):
    g = LiteGraph()
    ties = np.arange(-140, 140, 0.5, F32)
    near = np.concatenate([ties, np.nextafter(ties, F32(0)), np.nextafter(ties, 2 * ties)])
    for reals in near, *(random_array([n], F32, -300, 300) for n in (1, 8, 33, 70001)):
        for scale in (1, 0), quant(dtype, 400):
            g.op("QUANTIZE", g.input(reals), out=dtype, quant=scale)
        g.op("DEQUANTIZE", quantized(g, reals.shape, dtype), out=F32)
    check(g, "quantize", "dequantize")
    g.op("QUANTIZE", g.input(F32([np.nan, np.inf, -np.inf, 3e9, -3e9])), out=dtype, quant=(1, 0))
    check_paths(g)


@each_dtype
def test_pools_and_means(dtype):
    g, scale = LiteGraph(), quant(dtype, 8)
    for channels in 1, 31, 32, 65, 300:
        x = g.input(numbers([2, 7, 6, channels], dtype), scale)
        for name, (size, options) in itertools.product(
            ["AVERAGE_POOL_2D", "MAX_POOL_2D"],
            [(2, window(VALID, 2, 2, RELU)), (3, window(SAME, 1, 2)), (6, window(VALID, 1, 1))],
        ):
            options = options | {"filter_height": size, "filter_width": size}
            g.op(name, x, quant=scale, Pool2D=options)
        for axes in [1, 2], [0], [3], [0, 1, 2, 3]:
            g.op("MEAN", x, axes, quant=quant(dtype, 3), Reducer={"keep_dims": True})
    check(g, "int pool")


@pytest.mark.parametrize("dtype", [I8, U8])
def test_resizing(dtype):
    g, scale = LiteGraph(), quant(dtype, 8)
    modes = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    for channels in 1, 8, 21, 530:
        x = g.input(numbers([2, 4, 5, channels], dtype), scale)
        for size, mode in itertools.product([[8, 10], [3, 37]], modes):
            g.op("RESIZE_BILINEAR", x, size, quant=scale, ResizeBilinear=mode)
    check(g, "int resize")
