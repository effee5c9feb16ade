"""Seeded Keras 3 models, made of stock layers and exported with the batch left open."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

INPUT, OUTPUT = "x", "output_0"


@dataclass(frozen=True)
class Model:
    layers: Callable[[Any, Any], Any]  # from the keras module and the input, to the output
    shape: tuple[int, ...]  # as timed
    low: float = -1
    high: float = 1
    dtype: str = "float32"
    open_axes: int = 1  # the leading ones: the batch, and then a sequence's length
    int8: bool = False  # timed as a full-integer .tflite file

    def sample(self, shape: tuple[int, ...] | None = None, seed: int = 0) -> np.ndarray:
        values = np.random.default_rng(seed).uniform(self.low, self.high, shape or self.shape)
        return values.astype(self.dtype)


def _application(name: str) -> Callable[[Any, Any], Any]:
    def layers(keras: Any, x: Any) -> Any:
        constructor = getattr(keras.applications, name)
        return constructor(input_tensor=x, weights=None, classifier_activation=None).output

    return layers


def _encoder(keras: Any, x: Any) -> Any:
    layers = keras.layers
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, 64)(x, x))
        hidden = layers.Dense(3072, "gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(768)(hidden))
    return x


def _unet(keras: Any, x: Any) -> Any:
    layers, same = keras.layers, {"padding": "same", "kernel_initializer": "he_normal"}

    def convolve_twice(x: Any, channels: int) -> Any:
        for _ in range(2):
            x = layers.Conv2D(channels, 3, activation="relu", **same)(x)
        return x

    skips = []
    for channels in (16, 32, 64, 128):
        skips.append(convolve_twice(x, channels))
        x = layers.MaxPooling2D()(skips[-1])
    x = convolve_twice(x, 256)
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2, **same)(x)
        x = convolve_twice(layers.Concatenate()([x, skip]), skip.shape[-1])
    return layers.Conv2D(1, 1)(x)


def _lstm(keras: Any, x: Any) -> Any:
    x = keras.layers.Embedding(10_000, 128)(x)
    x = keras.layers.LSTM(256, return_sequences=True)(x)
    return keras.layers.Dense(10)(keras.layers.LSTM(256)(x))


def _wavenet(keras: Any, x: Any) -> Any:
    layers = keras.layers
    x = layers.Conv1D(64, 1)(x)
    for dilation in [1, 2, 4, 8, 16, 32, 64, 128] * 2:
        causal = {"padding": "causal", "dilation_rate": dilation}
        signal = layers.Conv1D(64, 3, activation="tanh", **causal)(x)
        gate = layers.Conv1D(64, 3, activation="sigmoid", **causal)(x)
        x = x + layers.Conv1D(64, 1)(signal * gate)
    return layers.Conv1D(32, 1)(x)


def _dense_stack(keras: Any, x: Any, *widths: int) -> Any:
    for width in widths[:-1]:
        x = keras.layers.Dense(width, "relu")(x)
    return keras.layers.Dense(widths[-1])(x)


def _ranker(keras: Any, x: Any) -> Any:
    x = keras.layers.Flatten()(keras.layers.Embedding(100_000, 16)(x))
    return _dense_stack(keras, x, 512, 256, 64, 1)


IMAGE = (1, 224, 224, 3)
GROUPS = {
    "large": {
        "ResNet50": Model(_application("ResNet50"), IMAGE),
        "MobileNetV2": Model(_application("MobileNetV2"), IMAGE),
        "EfficientNetB0": Model(_application("EfficientNetB0"), IMAGE, 0, 255),
        "Encoder": Model(_encoder, (1, 128, 768), open_axes=2),
        "UNet": Model(_unet, (1, 256, 256, 3)),
    },
    "small": {
        "LSTM": Model(_lstm, (1, 100), 0, 10_000, "int32", open_axes=2),
        "Ranker": Model(_ranker, (64, 26), 0, 100_000, "int32"),
        "MLP": Model(lambda keras, x: _dense_stack(keras, x, 64, 64, 10), (1, 32)),
    },
    "quantized": {"MobileNetV2-int8": Model(_application("MobileNetV2"), IMAGE, int8=True)},
    # Held out from tuning.
    "further": {
        "DenseNet121": Model(_application("DenseNet121"), IMAGE),
        "InceptionV3": Model(_application("InceptionV3"), (1, 299, 299, 3)),
        "ConvNeXtTiny": Model(_application("ConvNeXtTiny"), IMAGE, 0, 255),
        "WaveNet": Model(_wavenet, (1, 2000, 40), open_axes=2),
    },
    # Its time is what a call costs, Python's share included.
    "overhead": {"Empty": Model(lambda keras, x: keras.layers.ReLU()(x), (1, 1))},
}
MODELS = {name: model for group in GROUPS.values() for name, model in group.items()}


def _as_if_trained(keras: Any, network: Any, batch: np.ndarray) -> None:
    """Fresh weights hide faults: biases are zero, scales are one, and the outputs shrink toward
    zero, where any answer looks right."""
    random = np.random.default_rng(1)
    draws = {
        "bias": lambda shape: random.normal(0, 0.1, shape),
        "embeddings": lambda shape: random.normal(0, 1, shape),
        "gamma": lambda shape: random.uniform(0.25, 0.75, shape),
        "beta": lambda shape: random.uniform(0.25, 0.75, shape),
    }
    for weight in network.weights:
        if weight.name in draws:
            weight.assign(weight * (weight.name == "bias") + draws[weight.name](weight.shape))
    for layer in network.layers:
        if "layer_scale" in layer.name:
            layer.gamma.assign(draws["gamma"](layer.gamma.shape))
    norms = [n for n in network.layers if isinstance(n, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        network(batch, training=True)


def build(model: Model) -> Any:
    import keras

    keras.utils.set_random_seed(0)
    shape = (None,) * model.open_axes + model.shape[model.open_axes :]
    x = keras.Input(batch_shape=shape, dtype=model.dtype, name=INPUT)
    network = keras.Model(x, model.layers(keras, x))
    _as_if_trained(keras, network, model.sample((4, *model.shape[1:]), seed=2))
    return network


def export(network: Any, folder: Path) -> None:
    import keras

    spec = keras.InputSpec(shape=network.input_shape, dtype=network.inputs[0].dtype, name=INPUT)
    network.export(str(folder), verbose=False, input_signature=[spec])
