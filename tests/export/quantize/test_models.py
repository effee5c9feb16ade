"""Whole models, in real LiteRT."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from bench.models import GROUPS, INPUT, MODELS, OUTPUT, build, export
from oracle import TufaError, convert
from oracle.converted import KERNELS, Converted
from oracle.quantized import quantize
from test_corpus import NAMES, read_conversion

pytestmark = pytest.mark.sweep

FASHION = Path("/usr/share/datasets/fashion-mnist")
MODES = ["float16", "dynamic", "int8", "int16"]


def rms_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def by_tensorflow(folder, examples):
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder), ["serving_default"])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([example[None]] for example in examples)
    return Converted(converter.convert(), "")


def fashion(part):
    def read(kind, header):
        return np.frombuffer(
            gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()),
            np.uint8,
            offset=header,
        )

    return read("images-idx3", 16).reshape(-1, 28, 28, 1) / np.float32(255), read("labels-idx1", 8)


def trained_network(images, labels):
    import keras

    keras.utils.set_random_seed(0)
    layers = keras.layers

    def normalised(layer, x):
        return layers.ReLU(6)(layers.BatchNormalization(momentum=0.9)(layer(x)))

    x = image = keras.Input((28, 28, 1), name="image")
    x = normalised(layers.Conv2D(16, 3, 2, "same", use_bias=False), x)
    for width in 24, 32:
        x = normalised(layers.DepthwiseConv2D(3, 2, "same", use_bias=False), x)
        x = normalised(layers.Conv2D(width, 1, use_bias=False), x)
    model = keras.Model(image, layers.Dense(10, "softmax")(layers.Flatten()(x)))
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(images, labels, batch_size=64, epochs=1, verbose=0)
    return model


def test_int8_is_as_accurate_as_tensorflows_converter(tmp_path):
    if not FASHION.exists():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    (images, labels), (held_out, truth) = fashion("train"), fashion("t10k")
    trained_network(images[:20_000], labels[:20_000]).export(str(tmp_path / "model"), verbose=False)
    np.savez(path := tmp_path / "held_out.npz", image=held_out, label=truth)
    ours = quantize(
        tmp_path / "model", "int8", {"image": images[:200]}, "--inputs", path, "--labels=label"
    )
    theirs = by_tensorflow(tmp_path / "model", images[:200])
    for kernels in KERNELS:
        our_accuracy, their_accuracy = (
            100
            * np.mean(
                file.run([{"image": held_out}], kernels=kernels)[0]["output_0"].argmax(1) == truth
            )
            for file in (ours, theirs)
        )
        print(
            f"{kernels}: {our_accuracy:.2f}%, and by TensorFlow's converter {their_accuracy:.2f}%"
        )
        assert their_accuracy > 80 and our_accuracy >= their_accuracy - 0.5
        reported = float(ours.report.split("% after")[0].split()[-1])
        assert abs(reported - our_accuracy) < 0.3


@pytest.mark.parametrize("name", NAMES)
def test_litert_runs_the_corpus_in_every_mode(name):
    """Each is calibrated on a single example, and some are far from robust."""
    case, words, expected, path = read_conversion(name)
    inputs = np.load(path)
    try:
        convert(*words, "--inputs", path, "--no-check")
    except TufaError:
        pytest.skip("it has no float conversion")
    for mode in MODES:
        converted = convert(*words, "--calibration", path, "--quantize", mode)
        for kernels in KERNELS:
            (result,) = converted.run([inputs], kernels=kernels)
            for key, theirs in expected.items():
                assert result[key].shape == theirs.shape
                if theirs.dtype == np.float32 and theirs.any():
                    assert rms_error(result[key], theirs) < 0.2


@pytest.mark.parametrize("name", [*GROUPS["large"], *GROUPS["small"]])
def test_litert_runs_the_benchmarks_models(name, tmp_path):
    model = MODELS[name]
    export(network := build(model), tmp_path)
    x = model.sample()
    expected = network(x).numpy()
    examples = [{INPUT: model.sample(model.shape, seed)} for seed in (1, 2)] + [{INPUT: x}]
    for mode in "dynamic", "int8":
        converted = quantize(tmp_path, mode, examples, "--signature=serving_default", "--no-check")
        for kernels in KERNELS:
            (result,) = converted.run([{INPUT: x}], kernels=kernels)
            assert rms_error(result[OUTPUT], expected) < 0.06
