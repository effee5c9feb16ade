"""A wide and deep ranker of tf.Examples, with vocabularies and crosses; and its data."""

import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

# Each feature's number of words, and the most that a record has of them.
WORDS = {
    "user": (50_000, 1),
    "item": (100_000, 1),
    "country": (200, 1),
    "device": (8, 1),
    "category": (1_000, 1),
    "query": (30_000, 5),
    "history": (100_000, 12),
}
NUMBERS = ["price", "rating", "age", "position"]
CROSSES = [("country", "category"), ("query", "category"), ("user", "device"), ("query", "item")]
BOUNDARIES = np.linspace(-2, 2, 15).tolist()
CROSS_BUCKETS, UNKNOWN_BUCKETS, WIDTH = 100_000, 10, 16
LAYERS = [len(WORDS) * WIDTH + len(NUMBERS), 256, 128, 1]


def _word(feature: str, index: int) -> bytes:
    return f"{feature}_{index}".encode()


class Ranker(tf.Module):
    def __init__(self) -> None:
        random = np.random.default_rng(0)

        def weights(*shape: int, scale: float = 0.3) -> Any:
            return tf.Variable(random.normal(0, scale, shape).astype(np.float32))

        def vocabulary(name: str, size: int) -> Any:
            words = [_word(name, index) for index in range(size)]
            ids = tf.lookup.KeyValueTensorInitializer(words, np.arange(size, dtype=np.int64))
            return tf.lookup.StaticVocabularyTable(ids, UNKNOWN_BUCKETS)

        self.tables = {name: vocabulary(name, size) for name, (size, _) in WORDS.items()}
        self.deep = {name: weights(n + UNKNOWN_BUCKETS, WIDTH) for name, (n, _) in WORDS.items()}
        self.wide = [weights(CROSS_BUCKETS, 1) for _ in CROSSES]
        self.steps = [weights(len(BOUNDARIES) + 1, 1) for _ in NUMBERS]
        self.layers = [(weights(m, n, scale=m**-0.5), weights(n)) for m, n in pairwise(LAYERS)]

    def score(self, examples: Any) -> dict[str, Any]:
        spec = {name: tf.io.VarLenFeature(tf.string) for name in WORDS}
        spec |= {name: tf.io.FixedLenFeature([1], tf.float32, [0.0]) for name in NUMBERS}
        features = tf.io.parse_example(examples, spec)
        look_up = tf.nn.safe_embedding_lookup_sparse
        embedded = [look_up(self.deep[n], self.tables[n].lookup(features[n])) for n in WORDS]
        x = tf.concat([*embedded, *(features[name] for name in NUMBERS)], 1)
        for index, (kernel, bias) in enumerate(self.layers):
            x = tf.nn.bias_add((tf.nn.relu(x) if index else x) @ kernel, bias)
        for names, table in zip(CROSSES, self.wide):
            crossed = tf.sparse.cross_hashed([features[name] for name in names], CROSS_BUCKETS)
            x += look_up(table, crossed, combiner="sum")
        for name, table in zip(NUMBERS, self.steps):
            step = tf.raw_ops.Bucketize(input=features[name][:, 0], boundaries=BOUNDARIES)
            x += tf.gather(table, step)
        return {"scores": tf.sigmoid(x)}


def _record(random: np.random.Generator) -> bytes:
    """Some features are missing, and some words are unknown."""
    example = tf.train.Example()
    feature = example.features.feature
    for name, (size, most) in WORDS.items():
        count = random.integers(1, most + 1) * (random.random() > 0.05)
        indices = (1.05 * size * random.random(count) ** 2).astype(int)
        feature[name].bytes_list.value.extend(_word(name, index) for index in indices)
    for name in NUMBERS:
        feature[name].float_list.value.append(random.normal())
    return bytes(example.SerializeToString())


def write(folder: Path, records: int = 5000) -> None:
    """records.npy comes last, so a folder that has it is whole."""
    ranker, random = Ranker(), np.random.default_rng(1)
    score = tf.function(ranker.score, autograph=False)
    signature = score.get_concrete_function(tf.TensorSpec([None], tf.string, "examples"))
    tf.saved_model.save(ranker, str(folder / "model"), signature)
    # As hexadecimal, since numpy's strings drop their last NUL bytes.
    np.save(folder / "records.npy", [_record(random).hex().encode() for _ in range(records)])


if __name__ == "__main__":
    write(Path(sys.argv[1]))
