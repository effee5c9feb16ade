"""Norms and attention, as each library spells them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from oracle import check_graph, check_lite, random_array
from plan.steps import check_steps, kernels_of, values


def with_weights(layer, *args, **keywords):
    layer(*args, **keywords)
    layer.set_weights([values(*w.shape) / 4 for w in layer.get_weights()])
    return layer


def variance_of(x):
    mean, mean_square = (tf.reduce_mean(y, -1, keepdims=True) for y in (x, tf.square(x)))
    return tf.maximum(mean_square - tf.square(mean), 0.0)


NORMS = {
    "keras": keras.layers.LayerNormalization,
    "keras_rms": keras.layers.RMSNormalization,
    "tf_keras_fused": tf_keras.layers.LayerNormalization,
    "tf_keras": lambda: tf_keras.layers.LayerNormalization(epsilon=1e-12),
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("shape", [(1, 3, 7), (2, 3, 32), (5, 1, 4101)])
def test_a_norm_is_one_step_with_what_follows(name, shape):
    x = values(*shape)
    layer = with_weights(NORMS[name](), x)
    assert check_steps(lambda x, y: tf.nn.silu(layer(x) + y), x, x * 2) == ["normalize"]


def test_a_norm_from_two_means():
    def centred_first(x):
        x -= tf.reduce_mean(x, -1, keepdims=True)
        return x * tf.math.rsqrt(variance_of(x) + 1e-3)

    def centred_last(x):
        return (x - tf.reduce_mean(x, -1, keepdims=True)) / tf.sqrt(variance_of(x) + 1e-3)

    for norm in centred_first, centred_last:
        assert check_steps(norm, values(9, 40)) == ["normalize"]


def test_a_norm_of_rows_with_a_large_mean_or_special_values():
    x = np.round(values(5, 64) * 4) + 4096
    x[1, 3], x[2, 63], x[3] = np.nan, np.inf, 7
    check_graph(lambda x: keras.ops.layer_normalization(x, axis=-1, epsilon=1e-3), x)


def test_a_residual_before_a_norm_joins_the_product():
    x, w = values(2, 5, 24), values(24, 24) / 4
    layer = with_weights(keras.layers.LayerNormalization(), x)
    assert check_steps(lambda x: layer(x @ w + 1 + x), x)[1:] == ["normalize"]


def assert_only_attention_between_products(kernels):
    assert len(kernels) == 5 and kernels[3] == "attention"


@pytest.mark.parametrize("library", [keras, tf_keras])
@pytest.mark.parametrize("causal", [False, True])
def test_multi_head_attention(library, causal):
    x = values(2, 13, 24)
    layer = with_weights(library.layers.MultiHeadAttention(3, 8), x, x)
    kernels = check_steps(lambda x: layer(x, x, use_causal_mask=causal), x)
    assert_only_attention_between_products(kernels)


def test_cross_attention_with_a_mask_that_hides_whole_rows():
    x, memory, mask = values(2, 9, 12), values(2, 21, 6), random_array((2, 9, 21), np.bool_)
    mask[1, 4] = False
    layer = with_weights(keras.layers.MultiHeadAttention(2, 5, value_dim=19), x, memory)
    kernels = check_steps(lambda x, y, mask: layer(x, y, attention_mask=mask), x, memory, mask)
    assert kernels.count("attention") == 1 and "softmax" not in kernels


def test_grouped_query_attention():
    x = values(1, 10, 16)
    layer = with_weights(keras.layers.GroupQueryAttention(4, 4, 2), x, x)
    assert check_steps(lambda x: layer(x, x), x).count("attention") == 1


@pytest.mark.parametrize(
    ("heads", "queries", "keys", "depth"),
    [(1, 1, 1, 1), (3, 1, 5, 16), (1, 130, 131, 20), (5, 49, 32, 33)],
)
def test_heads_are_read_and_written_where_they_lie(heads, queries, keys, depth):
    def attention(q, packed, mask):
        k, v = (
            tf.transpose(tf.reshape(part, [2, keys, heads, depth]), [0, 2, 1, 3])
            for part in tf.split(packed, 2, -1)
        )
        scores = tf.matmul(tf.transpose(q, [0, 2, 1, 3]), k, transpose_b=True) / depth
        weights = tf.nn.softmax(tf.where(mask, 3 * tf.tanh(scores), -np.inf))
        return tf.transpose((weights * tf.cast(mask, tf.float32)) @ v, [0, 2, 1, 3])

    q, packed = values(2, queries, heads, depth), values(2, keys, 2 * heads * depth)
    mask = random_array((2, 1, 1, keys), np.bool_)
    assert check_steps(attention, q, packed, mask) == ["map", "attention"]  # the cast first


def test_a_converted_block(tmp_path):
    x = keras.Input((10, 16), batch_size=2, name="x")
    y = keras.layers.LayerNormalization()(x)
    model = keras.Model(x, keras.layers.MultiHeadAttention(2, 8)(y, y))
    path = tmp_path / "block.tflite"
    path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    check_lite(path, {"x": values(2, 10, 16)})
    kernels = kernels_of(path)
    assert kernels[0] == "normalize"
    assert_only_attention_between_products(kernels[1:])


def test_a_feed_forward_block_runs_in_bands():
    x, up, down = values(2, 1001, 32), values(32, 48) / 8, values(48, 32) / 8
    first, last = (with_weights(keras.layers.LayerNormalization(), x) for _ in range(2))
    assert check_steps(lambda x: last(tf.nn.gelu(first(x) @ up) @ down + x), x) == ["bands"]
