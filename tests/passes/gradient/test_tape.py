"""Whole models against GradientTape, and the choices that differences cannot check."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from bench.models import INPUT, MODELS, Model, build, export
from oracle import random_array
from oracle.cli import assert_fails
from oracle.gradients import (
    assert_same_gradient,
    check_saved_gradients,
    run_grad,
    save_function,
)
from oracle.graphs import run_session

layers, v1 = keras.layers, tf.compat.v1


def _mobile_block(keras, x):
    x = layers.Activation("swish")(layers.BatchNormalization()(layers.Conv2D(8, 3, 2)(x)))
    x = layers.DepthwiseConv2D(3, 2, activation="swish")(layers.ZeroPadding2D()(x))
    gate = layers.Conv2D(8, 1, activation="sigmoid")(layers.GlobalAvgPool2D(keepdims=True)(x))
    x = layers.Conv2DTranspose(4, 2, 2, activation="relu6")(x * gate)
    return layers.Dense(3)(layers.Flatten()(layers.MaxPooling2D()(x)))


def _encoder(keras, x):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
    return layers.LayerNormalization()(x + layers.Dense(8)(layers.Dense(16, "gelu")(x)))


def _recurrent(keras, x):
    x = layers.LSTM(6, return_sequences=True)(layers.Embedding(20, 4, mask_zero=True)(x))
    return layers.Dense(3)(layers.GRU(5, go_backwards=True)(x))


SMALL = {
    "mobile block": Model(_mobile_block, (2, 12, 12, 3)),
    "encoder": Model(_encoder, (2, 5, 8), open_axes=2),
    "recurrent": Model(_recurrent, (3, 7), 0, 5, "int32", open_axes=2),
}


@pytest.mark.parametrize("name", SMALL)
def test_small_models(name, tmp_path):
    model = SMALL[name]
    export(build(model), tmp_path)
    inputs = {INPUT: model.sample()}
    if model.dtype == "float32":
        check_saved_gradients(tmp_path, inputs, element=4)
    if name != "encoder":  # whose key bias has a gradient of nothing but rounding errors
        check_saved_gradients(tmp_path, inputs, variables=True)


@pytest.mark.sweep
@pytest.mark.parametrize("name", "EfficientNetB0 Encoder LSTM UNet Ranker MLP".split())
def test_benchmark_models(name, tmp_path):
    model = MODELS[name]
    export(build(model), tmp_path)
    inputs, of_tokens = {INPUT: model.sample()}, model.dtype == "int32"
    check_saved_gradients(tmp_path, inputs, element=3, variables=of_tokens, paths=[[]], share=1e-4)


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["ResNet50", "MobileNetV2"])
def test_millions_of_kinks_move_it_no_more_than_they_move_tensorflows(name, tmp_path):
    """A few ReLUs get an input within rounding of zero. TensorFlow's own gradient then jumps when
    the picture's last bits change."""
    export(build(MODELS[name]), tmp_path)
    loaded, x = tf.saved_model.load(str(tmp_path)), MODELS[name].sample()

    def taped(array):
        with tf.GradientTape() as tape:
            tape.watch(given := tf.constant(array))
            (y,) = loaded.signatures["serving_default"](**{INPUT: given}).values()
            y = tf.reshape(y, [-1])[3]
        return tape.gradient(y, given).numpy()

    expected = taped(x)
    sides = np.random.default_rng(0).choice(np.float32([-np.inf, np.inf]), (6, *x.shape))
    jump = max(np.linalg.norm(taped(np.nextafter(x, side)) - expected) for side in sides)
    actual = run_grad(tmp_path, {INPUT: x}, "--wrt", INPUT, "--element", 3)[INPUT]
    assert np.linalg.norm(actual - expected) <= 2 * jump < 0.05 * np.linalg.norm(expected)


def test_ties_kinks_and_stops_are_as_in_tensorflow(tmp_path):
    def function(x):
        parts = [
            *(f(x) for f in (tf.abs, tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.selu)),
            *(tf.maximum(x, 0.0), tf.minimum(6.0, x), tf.maximum(0.0, x), tf.pow(x, 2.0)),
            *(
                tf.pow(tf.abs(x), x * x + 1),
                tf.math.xlogy(x, x * x + 2),
                tf.math.divide_no_nan(1.0, x),
            ),
            *(tf.reduce_max(x) + x, tf.math.cumprod(x), tf.clip_by_value(x, 0, 6)),
            *(x * tf.stop_gradient(x), x * tf.round(x), tf.cast(tf.cast(x, tf.uint8), tf.float32)),
        ]
        return tf.add_n(
            [
                part * (index + 1.0) / tf.stop_gradient(tf.reduce_max(tf.abs(part)))
                for index, part in enumerate(parts)
            ]
        )

    inputs = {"x": np.float32([-1, 6, 0, 6, 0.5])}
    check_saved_gradients(save_function(function, tmp_path, inputs), inputs)


def _rounded(x):
    ends = {"input": x, "input_min": -0.5, "input_max": 0.5, "range_given": True}
    return tf.raw_ops.QuantizeAndDequantizeV2(**ends) + tf.raw_ops.QuantizeAndDequantizeV4(**ends)


def _warped(x):
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=x[None, ..., None],
        transforms=[[0.9, 0.2, 0, -0.1, 1, 0.5, 0.01, 0]],
        output_shape=[5, 7],
        fill_value=1.0,
        interpolation="BILINEAR",
    )


CONVENTIONS = {
    "rounded": _rounded,
    "warped": _warped,
    "cholesky": lambda x: tf.linalg.cholesky(x + 20 * tf.eye(8)),
    "cepstrum": lambda x: tf.signal.dct(tf.abs(tf.signal.stft(tf.reshape(x, [64]), 16, 8))),
    "complex": lambda x: tf.signal.irfft2d(tf.exp(tf.signal.rfft2d(x, [8, 8]) / 9), [8, 8]),
}


@pytest.mark.sweep
@pytest.mark.parametrize("name", CONVENTIONS)
def test_conventions_are_tensorflows(name, tmp_path):
    inputs = {"x": random_array((8, 8), np.float32)}
    path = save_function(lambda x: tf.sin(CONVENTIONS[name](x)), tmp_path, inputs)
    check_saved_gradients(path, inputs)


@tf.custom_gradient
def _round_through(x, scale):
    bound = tf.abs(x) < 0.5
    return tf.round(x * scale), lambda dy: (tf.where(bound, 3 * dy, 0.0), None)


def test_custom_gradients_are_followed_or_refused(tmp_path):
    def function(x):
        return tf.map_fn(tf.nn.silu, _round_through(x, tf.constant(4.0)) * 0.3)

    inputs = {"x": random_array((3, 4), np.float32)}
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(inputs["x"]))
        y = function(x)
    kept = save_function(function, tmp_path / "kept", inputs)
    assert_same_gradient(run_grad(kept, inputs)["x"], tape.gradient(y, x))
    lost = save_function(function, tmp_path / "lost", inputs, experimental_custom_gradients=False)
    np.savez(tmp_path / "x.npz", **inputs)
    assert_fails(
        "grad", lost, "--inputs", tmp_path / "x.npz", saying=["IdentityN", "custom gradient"]
    )


def test_random_numbers_in_a_loop_are_the_same_on_the_way_back(tmp_path):
    def function(x):
        def step(i, y):
            return i + 1, y * tf.cast(tf.random.uniform(tf.shape(y)) < 0.8, tf.float32)

        return tf.square(tf.while_loop(lambda i, y: i < 3, step, [0, x])[1] + 1) / 2

    inputs = {"x": np.ones(1000, np.float32)}
    gradient = run_grad(save_function(function, tmp_path, inputs), inputs)["x"]
    assert set(gradient) == {0, 2}  # a 1 is a kept gradient of a dropped element


def test_tf1_loops_branches_variables_and_inner_tensors(tmp_path):
    with tf.Graph().as_default() as graph:
        v1.disable_control_flow_v2()
        try:
            x = v1.placeholder(tf.float32, [None, 3], "x")
            hidden = tf.tanh(x, "hidden")
            states = tf.scan(lambda h, row: tf.sin(h * row) + row, hidden, tf.ones(3))
            y = tf.cond(tf.size(x) > 4, lambda: states * x, lambda: -states)
            wanted = tf.gradients(tf.identity(y, "y"), [x, hidden])
        finally:
            v1.enable_control_flow_v2()
    (path := tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    for rows in (4, 1):
        inputs = {"x:0": random_array((rows, 3), np.float32)}
        (expected,) = run_session(graph.as_graph_def(), inputs, [t.name for t in wanted])
        actual = run_grad(path, inputs, "--of", "y", "--wrt", "x", "--wrt", "hidden:0")
        for key, tensor in zip(["x", "hidden:0"], wanted, strict=True):
            assert_same_gradient(actual[key], expected[tensor.name])


@pytest.mark.sweep
def test_tflite_files(tmp_path):
    model = SMALL["mobile block"]
    export(build(model), tmp_path)
    inputs = {INPUT: model.sample()}
    converter = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path))
    (path := tmp_path / "float.tflite").write_bytes(converter.convert())
    assert_same_gradient(run_grad(path, inputs)[INPUT], run_grad(tmp_path, inputs)[INPUT])

    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: [inputs]
    path.write_bytes(converter.convert())
    np.savez(tmp_path / "x.npz", **inputs)
    assert_fails("grad", path, "--inputs", tmp_path / "x.npz", saying=["Dequantize", "no gradient"])
