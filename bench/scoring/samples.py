"""Makes a case's model and inputs. Usage: samples.py table|pictures ROWS MODEL INPUTS"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

NUMBERS = [f"number{i}" for i in range(12)]
CITIES = [f"City {i}" for i in range(200)]
DISTINCT_ROWS, DISTINCT_PICTURES = 50_000, 100
rng = np.random.default_rng(0)


def table_model() -> keras.Model:
    """Twelve numbers and an embedded string, through three layers."""
    layers = keras.layers
    inputs = {name: keras.Input((1,), name=name) for name in NUMBERS}
    city = keras.Input((1,), dtype="string", name="city")
    embedded = layers.Embedding(len(CITIES), 8)(layers.Hashing(len(CITIES))(city))
    x = layers.Concatenate()([*inputs.values(), layers.Flatten()(embedded)])
    x = layers.Dense(32, "relu")(layers.Dense(64, "relu")(layers.Rescaling(0.01)(x)))
    return keras.Model(inputs | {"city": city}, {"score": layers.Dense(1, "sigmoid")(x)})


def write_table(rows: int, path: Path) -> None:
    cells = [
        ",".join([*(f"{x:.6g}" for x in rng.normal(50, 30, len(NUMBERS))), rng.choice(CITIES)])
        for _ in range(DISTINCT_ROWS)
    ]
    with path.open("w") as out:
        out.write(",".join(["id", *NUMBERS, "city"]) + "\n")
        out.writelines(f"{row:08},{cells[row % DISTINCT_ROWS]}\n" for row in range(rows))


def _picture() -> tf.Tensor:
    """Of a common size in ImageNet, with detail at every scale so that it compresses as a photo."""
    octaves = (tf.image.resize(rng.normal(size=(n, n, 3)), (375, 500)) for n in (4, 32, 256))
    return tf.saturate_cast(128 + 25 * sum(octaves), tf.uint8)


def picture_model() -> keras.Model:
    """A small one, so that reading and decoding count. Random weights would give every picture the
    same scores, unless the batch norms have seen some data."""
    model = keras.applications.MobileNetV2((128, 128, 3), alpha=0.35, weights=None)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0
    model(tf.image.resize([_picture() for _ in range(8)], (128, 128)) / 127.5 - 1, training=True)
    return model


def write_pictures(rows: int, folder: Path) -> None:
    folder.mkdir()
    for row in range(rows):
        path = folder / f"{row:06}.jpg"
        if row < DISTINCT_PICTURES:
            path.write_bytes(tf.io.encode_jpeg(_picture(), quality=90).numpy())
        else:
            path.hardlink_to(folder / f"{row % DISTINCT_PICTURES:06}.jpg")


def main(case: str, rows: str, model: str, inputs: str) -> None:
    build, write = (
        (table_model, write_table) if case == "table" else (picture_model, write_pictures)
    )
    if not Path(model).exists():
        keras.utils.set_random_seed(0)
        build().export(model, verbose=False)
    write(int(rows), Path(inputs))


if __name__ == "__main__":
    main(*sys.argv[1:])
