"""Whether rows are independent. Each model's results, run in the smallest batches that tufa thinks
safe, must be those of TensorFlow on the whole table; and the verdict must be the expected one."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf

from oracle.cli import tufa

ROWS = 7
rng = np.random.default_rng(0)
# Axes as long as the batch let a confusion of axes go unnoticed by any check of shapes.
SQUARE = rng.normal(size=(ROWS, ROWS)).astype(np.float32)
CUBE = rng.normal(size=(ROWS, ROWS, 4)).astype(np.float32)
IMAGES = rng.normal(size=(ROWS, 8, 8, 3)).astype(np.float32)
IDS = rng.integers(0, ROWS, (ROWS, 5)).astype(np.int32)
TEXT = np.array(["a b", "", "c a a d e", "b", "x y", "d d", "e c a"], object)
W = rng.normal(size=(ROWS, ROWS)).astype(np.float32)
L = keras.layers


def score(model, array, folder, *flags):
    """What tufa gives, and whether it took the rows for independent."""
    table, output = folder / "rows.jsonl", folder / "y.npz"
    table.write_text("".join(json.dumps({"x": row}) + "\n" for row in array.tolist()))
    done = tufa("run", model, "--inputs", table, "--output", output, *flags)
    return np.load(output)["y"], not done.stderr


def judge(function, array, folder, shape=None, track=()):
    """Whether tufa takes the rows for independent, having checked its results either way."""
    spec = tf.TensorSpec(shape or [None, *array.shape[1:]], tf.constant(array).dtype, "x")
    concrete = tf.function(lambda x: {"y": function(x)}, autograph=False).get_concrete_function(
        spec
    )
    model = folder / "model"
    module = tf.Module()
    module.objects = [*track, *concrete.variables]
    tf.saved_model.save(module, model, signatures=concrete)
    expected = concrete(tf.constant(array))["y"].numpy()
    actual, is_independent = score(model, array, folder)
    np.testing.assert_allclose(actual, expected, 1e-4, 1e-5)
    for size in (1, 3) if is_independent and not spec.shape[0] else ():
        batched, _ = score(model, array, folder, f"--batch-size={size}")
        np.testing.assert_allclose(batched, expected, 1e-4, 1e-5)
    return is_independent


def rows(x):
    return tf.shape(x)[0]


def sparse_ids(x):
    return tf.sparse.from_dense(tf.cast(x, tf.int64))


def words(x):
    return tf.ragged.map_flat_values(tf.strings.to_hash_bucket_fast, tf.strings.split(x), ROWS)


def sparse_words(x):
    split = tf.compat.v1.string_split(x)
    return split.with_values(tf.strings.to_hash_bucket_fast(split.values, ROWS))


def over_time(x, step):
    return tf.transpose(tf.scan(step, tf.transpose(x, [1, 0, 2])), [1, 0, 2])


def repeat(x, count, step):
    return tf.while_loop(lambda i, y: i < count, lambda i, y: (i + 1, step(y)), (0, x))[1]


def count_of_each(x):
    distinct, at = tf.unique(x[:, 0])
    return tf.gather(tf.math.unsorted_segment_sum(tf.ones_like(at), at, tf.size(distinct)), at)


def diagonal(x):
    at = tf.tile(tf.range(rows(x))[:, None], [1, 2])
    return tf.raw_ops.SparseToDense(
        sparse_indices=at, output_shape=[rows(x), ROWS], sparse_values=x, default_value=0.0
    )


def add_to_list(x):
    count = rows(x)
    blank = tf.TensorArray(tf.float32, count, element_shape=[ROWS])
    return repeat(blank, count, lambda items: items.unstack(items.stack() + x)).stack()


INDEPENDENT = {
    "dense": (SQUARE, lambda x: tf.nn.softmax(tf.nn.relu(x @ W + W[0]))),
    "rows as columns": (SQUARE, lambda x: tf.transpose(tf.matmul(W, x, transpose_b=True))),
    "merged axes": (CUBE, lambda x: tf.reshape(tf.reshape(x, [-1, 4]) @ W[:4], [rows(x), -1])),
    "flat and back": (SQUARE, lambda x: tf.reshape(tf.reshape(x, [rows(x) * 7]) + 1, [-1, 7])),
    "einsum": (
        CUBE,
        lambda x: tf.einsum("bij,bkj->bik", x, tf.einsum("bij,jk->bik", x, W[:4, :4])),
    ),
    "own moments": (SQUARE, lambda x: (x - tf.reduce_mean(x, 1, True)) / tf.norm(x, 2, 1, True)),
    "scans": (SQUARE, lambda x: tf.cumsum(x[:, ::-1], 1) + tf.roll(tf.sort(x), 1, 1)),
    "slices": (SQUARE, lambda x: tf.concat([x[: rows(x), 1:], tf.slice(x, [0, 0], [-1, 2])], 1)),
    "padding": (SQUARE, lambda x: tf.tile(tf.pad(x, [[0, 0], [1, 2]]), [1, 2])),
    "class token": (CUBE, lambda x: tf.concat([tf.tile(CUBE[:1], [rows(x), 1, 1]), x], 1)),
    "filled": (SQUARE, lambda x: tf.zeros([rows(x), 7]) + tf.broadcast_to(W[0], tf.shape(x)) * x),
    "own gather": (IDS, lambda x: tf.gather(tf.gather(W, x), x % 5, batch_dims=1)),
    "own last": (IDS, lambda x: tf.gather_nd(x, tf.stack([tf.range(rows(x)), x[:, 0] % 5], 1))),
    "time loop": (CUBE, lambda x: over_time(x, lambda h, t: tf.tanh(h @ W[:4, :4] + t))),
    "map": (SQUARE, lambda x: tf.map_fn(lambda r: r - tf.reduce_mean(tf.unique(r)[0]), x)),
    "branch": (SQUARE, lambda x: tf.cond(tf.reduce_sum(W) > 0, lambda: x + 1, lambda: -x)),
    "embeddings": (IDS, lambda x: tf.nn.safe_embedding_lookup_sparse(W, sparse_ids(x))),
    "words": (
        TEXT,
        lambda x: tf.nn.safe_embedding_lookup_sparse(W, sparse_words(x), None, "sqrtn"),
    ),
    "words to a width": (TEXT, lambda x: words(x).to_tensor(shape=[None, 3])),
    "indicator": (
        TEXT,
        lambda x: tf.reduce_sum(tf.one_hot(tf.sparse.to_dense(sparse_words(x), -1), ROWS), -2),
    ),
    "sparse product": (SQUARE, lambda x: tf.sparse.sparse_dense_matmul(tf.sparse.from_dense(x), W)),
}

MIXING = {
    "mean": (SQUARE, lambda x: x - tf.reduce_mean(x, 0)),
    "overall max": (SQUARE, lambda x: x / tf.reduce_max(x)),
    "softmax": (SQUARE, lambda x: tf.nn.softmax(x, 0)),
    "softmax of a vector": (SQUARE, lambda x: tf.nn.softmax(x[:, 0])),
    "cumsum": (SQUARE, lambda x: tf.cumsum(x)),
    "reversed": (SQUARE, lambda x: x[::-1]),
    "reverse": (SQUARE, lambda x: tf.reverse(x, [-2])),
    "roll": (SQUARE, lambda x: tf.roll(x, 1, 0)),
    "shifted": (SQUARE, lambda x: tf.pad(x, [[1, 0], [0, 0]])[:-1]),
    "sorted": (SQUARE, lambda x: tf.sort(x, 0)),
    "transposed": (SQUARE, tf.transpose),
    "plus its transpose": (SQUARE, lambda x: x + tf.transpose(x)),
    "a column as a row": (SQUARE, lambda x: x + x[:, 0]),
    "gram": (SQUARE, lambda x: tf.matmul(x, x, transpose_b=True) @ x),
    "from the left": (SQUARE, lambda x: W @ x),
    "einsum": (SQUARE, lambda x: tf.einsum("ab,cb->ab", x, x)),
    "a weight for each row": (SQUARE, lambda x: x * W),
    "its number": (SQUARE, lambda x: x / tf.cast(rows(x), tf.float32)),
    "its position": (IDS, lambda x: x + tf.range(rows(x))[:, None]),
    "only its position": (IDS, lambda x: tf.range(rows(x))),
    "filled with its number": (IDS, lambda x: tf.fill([rows(x)], rows(x))),
    "cut to its number": (SQUARE, lambda x: tf.reduce_sum(x[:, : rows(x)], 1)),
    "rows interleaved": (SQUARE, lambda x: tf.transpose(tf.reshape(x, [7, -1]))),
    "rows straddled": (CUBE, lambda x: tf.reshape(tf.reshape(x, [-1, 49])[:, ::-1], [-1, 28])),
    "stacked twice": (SQUARE, lambda x: tf.reshape(tf.tile(x, [2, 1]), [-1, 14])),
    "first row": (SQUARE, lambda x: x - x[0]),
    "other rows": (IDS, lambda x: tf.gather(x, x[:, 0])),
    "segments": (IDS, lambda x: tf.math.unsorted_segment_sum(x, x[:, 0], rows(x))),
    "ranks of values": (IDS, lambda x: tf.unique(x[:, 0])[1]),
    "counts of values": (IDS, count_of_each),
    "rows as pixels": (IMAGES, lambda x: tf.nn.max_pool2d(x[None, :, 0], 3, 1, "SAME")[0]),
    "contrast of all rows": (CUBE, lambda x: tf.image.adjust_contrast(x, 2)),
    "training": (IMAGES, lambda x: tf.compat.v1.nn.fused_batch_norm(x, W[0, :3], W[1, :3])[0]),
    "scan": (SQUARE, lambda x: tf.scan(tf.add, x)),
    "mixing in time": (CUBE, lambda x: over_time(x, lambda h, t: h[::-1] + t)),
    "turns by its number": (SQUARE, lambda x: repeat(x, rows(x), lambda y: y + 1)),
    "turns by its values": (IDS, lambda x: repeat(x, tf.reduce_max(x), lambda y: y + 1)),
    "map over pairs": (
        SQUARE,
        lambda x: tf.map_fn(lambda r: tf.map_fn(lambda s: r[0] * s[0], x), x),
    ),
    "map with all": (SQUARE, lambda x: tf.map_fn(lambda r: tf.reduce_sum(x * r), x)),
    "map with position": (IDS, lambda x: tf.map_fn(lambda i: x[i] + i, tf.range(rows(x)))),
    "diagonal": (SQUARE, lambda x: diagonal(x[:, 0])),
    "whole list at each turn": (SQUARE, add_to_list),
    "branch on its number": (SQUARE, lambda x: tf.cond(rows(x) > 3, lambda: x, lambda: -x)),
    "padded to the longest": (TEXT, lambda x: tf.reduce_mean(words(x).to_tensor() + 9, 1)),
    "indicator of padding": (
        TEXT,
        lambda x: tf.reduce_sum(tf.one_hot(tf.sparse.to_dense(sparse_words(x), 0), ROWS), -2),
    ),
    "longest row": (TEXT, lambda x: tf.fill([rows(x)], sparse_words(x).dense_shape[1])),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent(name, tmp_path):
    array, function = INDEPENDENT[name]
    assert judge(function, array, tmp_path)


@pytest.mark.parametrize("name", MIXING)
def test_mixing(name, tmp_path):
    array, function = MIXING[name]
    assert not judge(function, array, tmp_path)


def test_tf1_recurrence(tmp_path):
    """Its loops are frames of Switch and Merge, over tensor arrays."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        v1.disable_control_flow_v2()
        try:
            x = v1.placeholder(tf.float32, [None, ROWS, 4])
            y = tf.map_fn(tf.reduce_max, over_time(x, lambda h, t: tf.tanh(h @ W[:4, :4] + t)))
        finally:
            v1.enable_control_flow_v2()
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": y})
        expected = session.run(y, {x: CUBE})
    actual, is_independent = score(tmp_path / "model", CUBE, tmp_path, "--batch-size=3")
    assert is_independent
    np.testing.assert_allclose(actual, expected, 1e-4, 1e-5)


def test_state(tmp_path):
    total = tf.Variable(0.0)
    assert not judge(lambda x: x + total.assign_add(1.0), SQUARE, tmp_path)


def transformer(x):
    x = L.Embedding(ROWS, 8, mask_zero=True)(x)
    x = L.LayerNormalization()(x + L.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True))
    return L.Dense(3, "gelu")(L.GlobalAveragePooling1D()(L.Dropout(0.5)(x)))


def convolutions(x):
    x = L.BatchNormalization()(L.Conv2D(4, 3, padding="same")(L.Rescaling(2)(x)))
    x = L.SeparableConv2D(4, 3, dilation_rate=2)(L.UpSampling2D()(L.MaxPooling2D()(x)))
    return L.Dense(2)(L.Flatten()(L.GroupNormalization(2)(L.Conv2DTranspose(2, 2, 2)(x))))


def recurrent(x):
    x = L.Bidirectional(L.LSTM(3, return_sequences=True))(L.Embedding(ROWS, 4, mask_zero=True)(x))
    return L.GRU(2)(x)


KERAS = {
    "transformer": (IDS + (IDS == 0), transformer),
    "convolutions": (IMAGES, convolutions),
    "recurrent": (IDS, recurrent),
}


def build(name, batch=None):
    array, layers = KERAS[name]
    x = keras.Input(array.shape[1:], batch, array.dtype.name)
    return array, keras.Model(x, layers(x))


@pytest.mark.parametrize("name", KERAS)
def test_keras(name, tmp_path):
    array, model = build(name)
    assert judge(model, array, tmp_path)


@pytest.mark.parametrize("name", KERAS)
def test_fixed_batch_is_padded(name, tmp_path):
    array, model = build(name, batch=4)
    assert judge(model, array[:4], tmp_path, [4, *array.shape[1:]])
    expected = np.concatenate([model(array[:4]), model(array[-4:])[1:]])
    np.testing.assert_allclose(score(tmp_path / "model", array, tmp_path)[0], expected, 1e-4, 1e-5)


def test_open_lengths(tmp_path):
    def function(x):
        flat = tf.reshape(x, [rows(x) * tf.shape(x)[1], 4]) @ W[:4]
        return tf.reshape(flat, [rows(x), -1, 7]) / tf.cast(tf.shape(x)[1], tf.float32)

    assert judge(function, CUBE, tmp_path, [None, None, 4])


@pytest.mark.parametrize(
    "settings", [{"output_sequence_length": 4}, {"output_sequence_length": 4, "ngrams": 2}]
)
def test_text_vectorization(settings, tmp_path):
    layer = L.TextVectorization(vocabulary=["a", "b", "a b"], **settings)
    assert judge(layer, TEXT, tmp_path, track=[layer._lookup_layer.lookup_table])
