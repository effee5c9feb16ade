"""TensorFlow doing what `tufa run` does. Usage: rival.py table|pictures MODEL INPUTS OUTPUT

Everything from parsing to the results' text is in the graph: batched, parallel and prefetched.
Python only writes bytes. It prints the seconds from the first row to the last."""

import sys
import time
from pathlib import Path
from typing import Any

import tensorflow as tf

AUTO = tf.data.AUTOTUNE
TABLE_BATCH, PICTURE_BATCH = 2048, 8  # the quickest of those tried


def _lines(*columns: tf.Tensor) -> tf.Tensor:
    return tf.strings.reduce_join(tf.strings.join([tf.strings.join(columns, ","), "\n"]))


def _digits(scores: tf.Tensor) -> tf.Tensor:
    return tf.strings.as_string(scores, precision=9, shortest=True)


def table(serve: Any, path: str) -> tuple[bytes, tf.data.Dataset]:
    with open(path) as source:
        names = source.readline().strip().split(",")

    def score(lines: tf.Tensor) -> tf.Tensor:
        ids, *cells = tf.io.decode_csv(lines, [""] + [0.0] * (len(names) - 2) + [""])
        outputs = serve(**{name: cell[:, None] for name, cell in zip(names[1:], cells)})
        return _lines(ids, _digits(outputs["score"][:, 0]))

    lines = tf.data.TextLineDataset(path, buffer_size=8 << 20).skip(1)
    return b"id,score\n", lines.batch(TABLE_BATCH).map(score, AUTO)


def pictures(serve: Any, folder: str) -> tuple[bytes, tf.data.Dataset]:
    def load(path: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        pixels = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
        return path, tf.image.resize(pixels, (128, 128)) / 127.5 - 1

    def score(paths: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        [scores] = serve(images).values()
        return _lines(paths, tf.as_string(tf.argmax(scores, 1)), _digits(tf.reduce_max(scores, 1)))

    paths = tf.data.Dataset.from_tensor_slices(sorted(map(str, Path(folder).iterdir())))
    return b"path,label_1,score_1\n", paths.map(load, AUTO).batch(PICTURE_BATCH).map(score, AUTO)


def main(case: str, model: str, inputs: str, output: str) -> None:
    loaded = tf.saved_model.load(model)
    pipeline = table if case == "table" else pictures
    header, chunks = pipeline(loaded.signatures["serving_default"], inputs)
    start = time.perf_counter()
    with open(output, "wb") as out:
        out.write(header)
        out.writelines(chunks.prefetch(AUTO).as_numpy_iterator())
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
