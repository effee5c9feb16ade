"""Trains the demo's model, which names a drawn digit, and writes it and a sample beside this file.

The digits are pen strokes, bent at random, so nothing is downloaded. It needs TensorFlow:

    build/venv/bin/python examples/digits/train.py
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

HERE = Path(__file__).parent
HEIGHT, WIDTH = 12, 16
SHADES = " .:+#"

# Each digit is one line through points "xy" of a grid that is 10 by 10, with y downward.
STROKES = {
    "zero": "40 12 17 49 87 82 40",
    "one": "22 50 59",
    "two": "12 40 71 73 19 89",
    "three": "11 50 72 44 86 68 39 18",
    "four": "69 60 06 96",
    "five": "80 20 14 64 86 68 39 18",
    "six": "70 32 16 39 78 75 44 16",
    "seven": "10 80 39",
    "eight": "40 12 76 78 49 18 16 72 40",
    "nine": "73 44 13 21 50 73 67 39",
}


def draw(stroke: str, random: np.random.Generator) -> np.ndarray:
    points = np.array([[int(x), int(y)] for x, y in map(tuple, stroke.split())]) / 9 - 0.5
    points += random.normal(0, 0.04, points.shape)
    bend = np.eye(2) * random.uniform(0.65, 0.85) + random.normal(0, 0.07, (2, 2))
    points = (points @ bend + random.normal(0.5, 0.04, 2)) * [WIDTH - 1, HEIGHT - 1]
    ink = np.linspace(points[:-1], points[1:], 12).reshape(-1, 2)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH][..., None]
    distance = np.hypot(columns - ink[:, 0], rows - ink[:, 1]).min(axis=-1)
    return np.clip(random.uniform(1.1, 1.6) - distance, 0, 1).astype(np.float32)


def dataset(count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    strokes = list(STROKES.values())
    labels = random.integers(len(strokes), size=count)
    return np.stack([draw(strokes[label], random) for label in labels]), labels


def train(random: np.random.Generator) -> keras.Model:
    layers = [keras.Input((HEIGHT, WIDTH)), keras.layers.Reshape((HEIGHT, WIDTH, 1))]
    for filters in (8, 16):
        layers.append(keras.layers.Conv2D(filters, 3, padding="same", activation="relu"))
        layers.append(keras.layers.MaxPooling2D())
    layers += [keras.layers.Flatten(), keras.layers.Dense(len(STROKES), activation="softmax")]
    model = keras.Sequential(layers)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(*dataset(6000, random), epochs=5, validation_data=dataset(500, random), verbose=2)
    return model


def export(model: keras.Model, folder: Path) -> None:
    def classify(image: tf.Tensor) -> dict[str, tf.Tensor]:
        odds = model(image, training=False)
        return {
            "digit": tf.gather(list(STROKES), tf.argmax(odds, axis=1)),
            "probability": tf.reduce_max(odds, axis=1),
        }

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serving_default", classify, [tf.TensorSpec([None, HEIGHT, WIDTH], name="image")]
    )
    shutil.rmtree(folder, ignore_errors=True)
    archive.write_out(str(folder), verbose=False)


def write_sample(image: np.ndarray) -> None:
    """The same picture twice: as an array for the model, and as text for the reader."""
    levels = np.rint(image * (len(SHADES) - 1)).astype(int)
    np.save(HERE / "sample.npy", (levels[None] / (len(SHADES) - 1)).astype(np.float32))
    lines = ("".join(SHADES[level] for level in row).rstrip() for row in levels)
    (HERE / "sample.txt").write_text("".join(f"{line}\n" for line in lines))


def main() -> None:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    export(train(random), HERE / "model")
    write_sample(draw(STROKES["seven"], random))


if __name__ == "__main__":
    main()
