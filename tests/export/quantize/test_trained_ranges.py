"""Models from quantization-aware training."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check_converted
from oracle.quantized import Graph, dtypes, dtypes_in, errors_in_litert, operands, quantize

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1.2, 1.2, (4, 8, 8, 3)).astype(np.float32)
FILTER, DENSE = (RANDOM.normal(size=s).astype(np.float32) / 5 for s in [(3, 3, 3, 8), (128, 10)])
fake = tf.quantization.fake_quant_with_min_max_vars


def network(x):
    """Its ranges clip, and its weights do not fill theirs."""
    limits = np.abs(FILTER).max((0, 1, 2)) * 1.3
    w = tf.quantization.fake_quant_with_min_max_vars_per_channel(
        FILTER, -limits, limits, narrow_range=True
    )
    x = fake(tf.nn.relu(tf.nn.conv2d(fake(x, -1, 1), w, 1, "SAME") + 0.1), 0, 1.5)
    x = tf.reshape(tf.nn.max_pool2d(x, 2, 2, "VALID"), [4, -1])
    return fake(x @ fake(DENSE, -1, 1, narrow_range=True), -4, 6)


@pytest.mark.parametrize("calibrated", [False, True])
def test_trained_ranges_are_kept(calibrated):
    converted = Graph(network, X).check("int8", "--integer-only", bound=0.01, calibrated=calibrated)
    assert converted.ops == [
        "QUANTIZE",
        "CONV_2D",
        "MAX_POOL_2D",
        "RESHAPE",
        "FULLY_CONNECTED",
        "DEQUANTIZE",
    ]
    x, w, _, y = (t.quantization for t in operands(converted, "CONV_2D")[0])
    np.testing.assert_allclose([*x.scale, *y.scale], [2 / 255, 1.5 / 255], 1e-6)
    assert list(y.zeroPoint) == [-128]


def test_integer_ports_leave_no_conversion():
    flags = ["--input-type=int8", "--output-type=int8"]
    converted = Graph(network, X).quantize("int8", *flags, calibrated=False)
    assert "float32" not in dtypes_in(converted) and "QUANTIZE" not in converted.ops
    assert "y0:0: int8[4,10], scale 0.0392156" in converted.report


def round_trip(x, **keywords):
    return tf.quantization.quantize_and_dequantize_v2(x, -1.0, 1.0, range_given=True, **keywords)


ROUNDINGS = {
    "args": lambda x: tf.quantization.fake_quant_with_min_max_args(x, -0.3, 0.9),
    "4 bits": lambda x: fake(x, -0.3, 0.9, num_bits=4),
    "narrow": lambda x: fake(x, -2, 2, narrow_range=True),
    "signed": round_trip,
    "unsigned": lambda x: tf.quantization.quantize_and_dequantize_v2(x, 0, 1, False, 6, True),
    "twice": lambda x: fake(fake(x, -1, 1), -1, 1),
}


@pytest.mark.parametrize("mode", ["int8", "int16"])
@pytest.mark.parametrize("name", ROUNDINGS)
def test_each_rounding_lands_on_its_own_grid(name, mode):
    converted = Graph(ROUNDINGS[name], X).check(mode, bound=1e-5, calibrated=False)
    assert converted.ops.count("DEQUANTIZE") == 1


def test_what_training_gave_no_range_stays_float_until_it_is_calibrated():
    graph = Graph(lambda x: network(x) @ DENSE[:10], X)
    converted = graph.check("int8", calibrated=False)
    assert "no range from training or calibration: FULLY_CONNECTED" in converted.report
    assert [each[0] for each in dtypes(converted, "FULLY_CONNECTED")] == ["int8", "float32"]
    assert [each[0] for each in dtypes(graph.check("int8"), "FULLY_CONNECTED")] == ["int8"] * 2
    with pytest.raises(TufaError, match='"y0:0" cannot be an integer.*--calibration'):
        graph.quantize("int8", "--output-type=int8", calibrated=False)


@pytest.mark.parametrize("mode", ["float16", "dynamic"])
def test_the_other_modes_keep_the_roundings(mode):
    Graph(network, X).check(mode, bound=0.02, calibrated=False)


@pytest.mark.parametrize("name", ROUNDINGS)
def test_a_float_conversion_keeps_each_rounding(name):
    check_converted(ROUNDINGS[name], X)


def test_a_float_conversion_of_a_large_network_passes_its_check():
    """Some sums fall so near a tie that their order decides it."""
    w = RANDOM.normal(size=(256, 256)).astype(np.float32) / 16
    x = RANDOM.normal(size=(1024, 256)).astype(np.float32)
    check_converted(lambda x: fake(fake(fake(x, -3, 3) @ w, -3, 3) @ w, -3, 3), x, atol=0.05)


def test_pairs_in_a_float_tflite_file_become_integer_ops(tmp_path):
    graph = Graph(network, X)
    (tmp_path / "pairs.tflite").write_bytes(check_converted(network, X, atol=0.05).content)
    converted = quantize(tmp_path / "pairs.tflite", "int8", None, "--integer-only")
    assert converted.ops.count("DEQUANTIZE") == 1 and graph.error(converted) < 0.01


class Trained(tf.Module):
    """As a toolkit leaves it: ranges in variables, and a batch norm after rounded weights."""

    def __init__(self):
        self.ends = [tf.Variable(x) for x in (-1.0, 1.0, 0.0, 2.0, 4.0)]
        self.filter, self.dense = tf.Variable(FILTER), tf.Variable(DENSE[:16])
        self.variance = tf.Variable(np.linspace(0.5, 2, 8, dtype=np.float32))

    @tf.function(input_signature=[tf.TensorSpec([None, 8, 8, 3], name="x")])
    def serve(self, x):
        low, high, zero, two, four = self.ends
        w, dense = (fake(v, low, high, narrow_range=True) for v in (self.filter, self.dense))
        x = tf.nn.conv2d(fake(x, low, high), w, 1, "SAME")
        x = fake(
            tf.nn.relu(tf.nn.batch_normalization(x, 0.1, self.variance, 0.2, None, 1e-3)), zero, two
        )
        pooled = fake(tf.nn.avg_pool2d(x, 2, 1, "SAME"), zero, high)
        x = tf.concat([fake(x + pooled, zero, four), pooled], -1)
        x = fake(tf.reduce_mean(x, [1, 2]), zero, two)
        return {"y": tf.nn.softmax(fake(x @ dense + 0.5, low, two))}


def test_a_saved_model_needs_no_calibration(tmp_path):
    module = Trained()
    tf.saved_model.save(module, tmp_path, module.serve)
    converted = quantize(tmp_path, "int8", None, "--integer-only")
    assert errors_in_litert(converted, [{"x": X}], [module.serve(X)]) < 0.03
    assert converted.ops.count("DEQUANTIZE") == 1
