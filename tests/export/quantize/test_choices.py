"""What stays float, and what the report says."""

import re

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError
from oracle.quantized import Graph, dtypes, error_of, operands

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


X, WEIGHTS = normal(16, 64), normal(4, 64, 64) / 8


def stack(x):
    for i, w in enumerate(WEIGHTS):
        x = tf.tanh(tf.matmul(x, w, name=f"layer{i}"))
    return x


def filter_dtypes(converted):
    return [each[1] for each in dtypes(converted, "FULLY_CONNECTED")]


@pytest.mark.parametrize("mode", ["dynamic", "int8", "int16"])
def test_filtered_nodes_stay_float(mode):
    converted = Graph(stack, X).check(mode, "--keep-float=layer[02]", bound=0.08)
    assert filter_dtypes(converted) == ["float32", "int8", "float32", "int8"]
    assert dtypes(converted, "FULLY_CONNECTED")[2] == ["float32"] * 3
    assert (
        'kept by --keep-float: FULLY_CONNECTED "layer0", FULLY_CONNECTED "layer2"'
        in converted.report
    )


def test_a_filter_applies_to_float16_and_must_match():
    graph = Graph(stack, X)
    assert graph.check("float16", "--keep-float=layer[0-2]").ops.count("DEQUANTIZE") == 1
    with pytest.raises(TufaError, match='--keep-float "conv" matches no node'):
        graph.quantize("float16", "--keep-float=conv")


def with_outlier(x):
    """One weight of each column dwarfs the rest, and meets an input that is always zero."""
    spoilt = WEIGHTS[1].copy()
    spoilt[0] = 30
    x = tf.matmul(x, WEIGHTS[0] * (np.arange(64) > 0), name="first")
    return tf.matmul(tf.matmul(x, spoilt, name="spoilt"), WEIGHTS[2], name="last")


@pytest.mark.parametrize("mode", ["dynamic", "int8"])
def test_max_error_keeps_only_the_layer_that_loses_most(mode):
    graph = Graph(with_outlier, X)
    plain = graph.quantize(mode)
    assert graph.error(plain) > 0.2 and "That is a lot" in plain.report
    assert re.search(r'that each adds\n.*FULLY_CONNECTED "spoilt"', plain.report)
    bounded = graph.check(mode, "--max-error=5%", bound=0.05)
    assert filter_dtypes(bounded) == ["int8", "float32", "int8"]
    assert 'kept by --max-error: FULLY_CONNECTED "spoilt"\n' in bounded.report


def test_a_bound_that_cannot_be_met_fails():
    graph = Graph(stack, X)
    assert filter_dtypes(graph.check("int8", "--max-error=1e-5", bound=1e-5)) == ["float32"] * 4
    with pytest.raises(TufaError, match="cannot be met"):
        graph.quantize("int8", "--max-error=1e-5", "--output-type=int8")
    with pytest.raises(TufaError, match="over the --max-error"):
        graph.quantize("int8", "--max-error=1e-5", "--integer-only")


def log_mel_network(audio):
    spectrum = tf.abs(tf.signal.stft(audio, 64, 32))
    bank = tf.signal.linear_to_mel_weight_matrix(8, 33, 8000, 100, 3800)
    return tf.matmul(tf.math.log(spectrum**2 @ bank + 1e-6), WEIGHTS[0, :8], name="head")


def test_a_front_end_stays_float_and_is_reported():
    graph = Graph(log_mel_network, normal(2, 512) * np.geomspace(0.001, 1, 512, dtype=np.float32))
    converted = graph.check("int8")
    assert filter_dtypes(converted) == ["float32", "int8"]
    assert converted.ops.count("QUANTIZE") == converted.ops.count("DEQUANTIZE") == 1
    assert re.search("no integer form: .*RFFT2D", converted.report)
    with pytest.raises(TufaError, match="--integer-only.*\n  .*no integer form: .*RFFT2D"):
        graph.quantize("int8", "--integer-only")


@pytest.mark.parametrize("mode", ["float16", "int8", "int16"])
@pytest.mark.parametrize("masked", [-1e4, -1e9, -np.inf])
def test_a_mask_does_not_swamp_attention(mode, masked):
    def attend(x):
        keys = x @ WEIGHTS[0]
        mask = np.where(np.tri(16), 0, masked).astype(np.float32)
        return tf.nn.softmax(tf.matmul(x, keys, transpose_b=True) / 8 + mask) @ keys

    converted = Graph(attend, X).check(mode, bound=0.06)
    assert mode == "float16" or dtypes(converted, "SOFTMAX") == [[mode, mode]]


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_mask_that_is_fed_does_not_overflow_as_it_is_quantized(mode, sign):
    def attend(x, mask):
        scores = tf.matmul(x, x @ WEIGHTS[0], transpose_b=True) / 8
        return tf.nn.softmax(scores - mask if sign > 0 else scores + mask)

    Graph(attend, X, np.float32(np.where(np.tri(16), 0, sign * 1e12))).check(mode, bound=0.06)


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize(
    ("masked", "pool"),
    [(-1e4, lambda y: tf.reduce_max(y, 0)), (-1e9, lambda y: tf.nn.top_k(y, 2).values)],
    ids=["max", "top_k"],
)
def test_a_mask_does_not_swamp_a_choice_of_the_best(mode, masked, pool):
    mask = np.where(np.tri(16, 64, 3) + np.eye(16, 1), 0, masked).astype(np.float32)
    Graph(lambda x: pool(x @ WEIGHTS[0] + mask), X).check(mode)


def test_an_int16_softmax_of_huge_scores_stays_float():
    Graph(lambda x: tf.nn.softmax(x @ np.sign(WEIGHTS[0])), X * 1e5).check("int16")


@pytest.mark.parametrize("mode", ["int8", "int16"])
def test_a_bound_on_an_index_holds_exactly(mode):
    def sample(x):
        place = tf.minimum(tf.maximum(x @ WEIGHTS[0] * 9, -7.0), 7.0)
        return tf.gather(np.float32(range(15)), tf.cast(tf.math.ceil(place), tf.int32) + 7)

    converted = Graph(sample, X).check(mode, bound=0.08)
    assert dtypes(converted, "MINIMUM") == [["float32"] * 3]


@pytest.mark.parametrize("mode", ["int8", "int16"])
def test_dead_channels_and_large_biases_keep_their_values(mode):
    w = WEIGHTS[0] * np.repeat([0, 1e-12, 1e-30, 1], 16).astype(np.float32)
    Graph(lambda x: x @ w + WEIGHTS[1, 0] * 20, X).check(mode)


@pytest.mark.parametrize("mode", ["dynamic", "int8"])
def test_every_row_of_an_embedding_is_covered(mode):
    table = WEIGHTS[0] * np.linspace(0.1, 1, 64, dtype=np.float32)[:, None]
    graph = Graph(lambda ids: tf.gather(table, ids), np.array([0, 1], np.int32))
    converted = graph.quantize(mode)
    assert dtypes(converted, "GATHER")[0][0] == "int8"
    (result,) = converted.run([{"x0:0": np.array([62, 63], np.int32)}])
    assert error_of(result["y0:0"], table[62:]) < 0.01


@pytest.mark.parametrize(
    ("mode", "port"), [("int8", "int8"), ("int8", "uint8"), ("int16", "int16")]
)
def test_integer_ports_have_the_scales_that_are_printed(mode, port):
    graph = Graph(stack, X)
    converted = graph.quantize(mode, f"--input-type={port}", f"--output-type={port}")
    assert "DEQUANTIZE" not in converted.ops
    assert converted.ops.count("QUANTIZE") == (2 if port == "uint8" else 0)
    printed = re.findall(rf"{port}\[16,64\], scale (\S+), zero point (\S+)", converted.report)
    (x_scale, x_zero), (y_scale, y_zero) = np.array(printed, np.float32)
    limits = np.iinfo(port)
    codes = np.clip(np.round(X / x_scale + x_zero), limits.min, limits.max).astype(port)
    (result,) = converted.run([{"x0:0": codes}])
    assert error_of((result["y0:0"] - y_zero) * y_scale, graph.expected["y0:0"]) < 0.08


def test_filters_have_a_scale_for_each_channel():
    converted = Graph(stack, X).quantize("int8")
    scales = operands(converted, "FULLY_CONNECTED")[0][1].quantization.scale
    np.testing.assert_allclose(scales, np.abs(WEIGHTS[0]).max(0) / 127, 1e-6)


def test_a_fourier_transform_that_is_spelt_as_products_stays_float():
    waves = np.exp(2j * np.pi * np.outer(np.arange(64), np.arange(8)) / 64)
    cosines, sines = waves.real.astype(np.float32), waves.imag.astype(np.float32)
    audio = X * np.geomspace(0.001, 1, 16, dtype=np.float32)[:, None]
    graph = Graph(
        lambda x: tf.math.log((x @ cosines) ** 2 + (x @ sines) ** 2) @ WEIGHTS[0, :8], audio
    )
    assert filter_dtypes(graph.check("int8")) == ["float32", "float32", "int8"]


@pytest.mark.parametrize(
    "product",
    [
        lambda x: tf.reshape(x, [-1, 8]) @ WEIGHTS[0, :8, :16],
        lambda x: tf.nn.conv2d(x, WEIGHTS[0, :36, :16].reshape(3, 3, 4, 16), 1, "VALID"),
        lambda x: tf.nn.depthwise_conv2d(
            x, WEIGHTS[0, :9, :16].reshape(3, 3, 8, 2), [1] * 4, "VALID"
        ),
    ],
    ids=["dense", "grouped", "depthwise"],
)
def test_the_bias_takes_back_what_rounding_does_to_the_mean(product):
    images = X.reshape(2, 8, 8, 8) + np.arange(10, 90, 10, dtype=np.float32)
    Graph(lambda x: product(x) + 1, images).check("int16", bound=3e-4)


def test_a_log_softmax_is_not_cut_off():
    converted = Graph(lambda x: tf.nn.log_softmax(x @ (WEIGHTS[0] * 20)), X).check("int8")
    assert "could not hold well: LOG_SOFTMAX" in converted.report
