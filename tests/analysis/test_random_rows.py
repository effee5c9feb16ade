"""Random chains of ops on random axes, with every axis as long as the batch. Wherever tufa takes
the rows for independent, small batches must give what TensorFlow gives for the whole."""

import json

import numpy as np
import pytest
import tensorflow as tf

from oracle.cli import tufa

N = 4


def axis_of(rng, x):
    return int(rng.integers(x.shape.rank))


def size(rng, x):
    """A length that may or may not be the batch's."""
    return [N, tf.shape(x)[axis_of(rng, x)]][rng.integers(2)]


def weights(rng, rank):
    return tf.constant(rng.normal(size=rng.choice([1, N, N], rank)), tf.float32)


def ids(x):
    return tf.cast(tf.abs(x) * 7, tf.int32) % N


def along(rng, x, piece):
    return x[(slice(None),) * axis_of(rng, x) + (piece,)]


def regroup(rng, x):
    shapes = [[-1], [-1, N], [N, -1], [-1, 2, N], [size(rng, x), -1], [-1, size(rng, x), 1]]
    return tf.reshape(x, shapes[rng.integers(len(shapes))])


def einsum(rng, x, y):
    left, right = ("".join(rng.permutation(list("abcd"))[: t.shape.rank]) for t in (x, y))
    result = "".join(rng.permutation(sorted({*left, *right}))[: rng.integers(1, 4)])
    return tf.einsum(f"{left},{right}->{result}", x, y)


def through_entries(rng, x):
    at = tf.where(x > 0)
    values, column = tf.gather_nd(x, at), at[:, axis_of(rng, x)]
    return tf.math.unsorted_segment_sum(values, column, size(rng, x))


def through_distinct(rng, x):
    distinct, at = tf.unique(tf.reshape(tf.round(x), [-1]))
    return tf.reshape(tf.gather([tf.cumsum, tf.sin][rng.integers(2)](distinct), at), tf.shape(x))


STEPS = [
    lambda rng, x, y: tf.sin(x) + y,
    lambda rng, x, y: x * weights(rng, rng.integers(3)),
    lambda rng, x, y: tf.transpose(x, rng.permutation(x.shape.rank)),
    lambda rng, x, y: tf.reduce_sum(x, axis_of(rng, x), rng.random() < 0.5),
    lambda rng, x, y: tf.nn.softmax(x, axis_of(rng, x)),
    lambda rng, x, y: tf.cumsum(x, axis_of(rng, x)),
    lambda rng, x, y: tf.expand_dims(x, axis_of(rng, x)),
    lambda rng, x, y: tf.concat([x, y], axis_of(rng, x)),
    lambda rng, x, y: tf.stack([x, y], axis_of(rng, x)),
    lambda rng, x, y: tf.tile(x, rng.choice([1, 1, 2], x.shape.rank)),
    lambda rng, x, y: tf.pad(x, rng.choice([0, 0, 0, 1], (x.shape.rank, 2))),
    lambda rng, x, y: tf.split(x, 2, axis_of(rng, x))[1],
    lambda rng, x, y: along(rng, x, slice(None, None, -1)),
    lambda rng, x, y: along(rng, x, slice(size(rng, y))),
    lambda rng, x, y: along(rng, x, 0),
    lambda rng, x, y: regroup(rng, x),
    lambda rng, x, y: tf.reshape(x, tf.shape(y)),
    lambda rng, x, y: tf.broadcast_to(x, tf.shape(y)),
    lambda rng, x, y: x + tf.cast(tf.range(size(rng, y)), tf.float32),
    lambda rng, x, y: x + tf.cast(size(rng, y), tf.float32),
    lambda rng, x, y: tf.matmul(x, y, rng.random() < 0.5, rng.random() < 0.5),
    lambda rng, x, y: tf.matmul(weights(rng, 2), x, transpose_b=rng.random() < 0.5),
    einsum,
    lambda rng, x, y: tf.gather(x, ids(y), axis=axis_of(rng, x), batch_dims=int(rng.integers(2))),
    lambda rng, x, y: tf.gather(x, tf.range(size(rng, y)), axis=axis_of(rng, x)),
    lambda rng, x, y: tf.compat.v1.where(y > 0, x, -x),
    lambda rng, x, y: through_entries(rng, x),
    lambda rng, x, y: through_distinct(rng, x),
    lambda rng, x, y: tf.map_fn(lambda row: row - tf.reduce_max([row, y][rng.integers(2)]), x),
    lambda rng, x, y: tf.scan(tf.subtract, x),
]


def random_graph(rng, rows):
    """The graph, and its result for these rows; or None if TensorFlow refuses it."""
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        made = [tf.compat.v1.placeholder(tf.float32, [None, N, N], "x")]
        for _ in range(rng.integers(2, 8)):
            step = STEPS[rng.integers(len(STEPS))]
            try:
                result = step(rng, made[-1], made[rng.integers(len(made))])
            except (ValueError, IndexError, TypeError):
                continue
            made += [result] if 0 < (result.shape.rank or 0) < 5 else []
        try:
            return graph, session.run(tf.identity(made[-1], "y"), {made[0]: rows})
        except tf.errors.OpError:
            return None


@pytest.mark.parametrize(
    "seeds", [range(80), pytest.param(range(80, 3000), marks=pytest.mark.sweep)]
)
def test_random_graphs(seeds, tmp_path):
    model, table, output = tmp_path / "graph.pb", tmp_path / "rows.json", tmp_path / "y.npy"
    verdicts = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(N, N, N)).astype(np.float32)
        if not (made := random_graph(rng, rows)):
            continue
        model.write_bytes(made[0].as_graph_def().SerializeToString())
        table.write_text(json.dumps(rows.tolist()))
        words = ["--inputs", table, "--fetch=y", "--output", output, f"--batch-size={1 + seed % 3}"]
        done = tufa("run", model, *words, status=(0, 1))
        verdicts.append("may depend on other rows" not in done.stderr)
        if verdicts[-1]:
            assert not done.returncode, f"seed {seed}: {done.stderr}"
            np.testing.assert_allclose(np.load(output), made[1], 1e-3, 1e-4, err_msg=f"seed {seed}")
    assert 0.15 < np.mean(verdicts) < 0.85
