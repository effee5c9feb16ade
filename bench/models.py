"""Seeded Keras models, exported with a dynamic batch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

INPUT = "x"


def _application(name: str) -> Callable[[Any], Any]:
    def build(keras: Any) -> Any:
        constructor = getattr(keras.applications, name)
        return constructor(weights=None, classifier_activation=None)

    return build


MODELS = {name: _application(name) for name in ["ResNet50", "MobileNetV2"]}


def sample(shape: tuple[int, ...], seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def _fit_batch_norms(keras: Any, model: Any) -> None:
    """Untrained statistics would shrink the logits toward zero, where any answer looks right."""
    random = np.random.default_rng(1)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(random.uniform(0.25, 0.75, layer.gamma.shape))
            layer.beta.assign(random.uniform(0.25, 0.75, layer.beta.shape))
    model(sample((4, *model.input_shape[1:]), seed=2), training=True)


def export(name: str, folder: Path) -> tuple[int, ...]:
    """Writes the SavedModel, and returns the shape of one input without its batch."""
    import keras

    keras.utils.set_random_seed(0)
    model = MODELS[name](keras)
    _fit_batch_norms(keras, model)
    spec = keras.InputSpec(shape=model.input_shape, dtype="float32", name=INPUT)
    model.export(str(folder), verbose=False, input_signature=[spec])
    return tuple(model.input_shape[1:])
