"""Rewrites Keras layers into the equal forms that other engines are known to fuse.

Their users get these forms from PyTorch or from a tuned export. tufa gets none of this help. Only
the settings of a layer that models.py uses are covered, and the check of outputs guards the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

LAYER_NORM_MARK = "whole_layer_norm"  # names an IdentityN of the result, and then its operands


def _array(weight: Any) -> np.ndarray:
    with tf.init_scope():
        return weight.numpy()


def _gelu(x: Any) -> Any:
    """With Erf, where TensorFlow has Erfc."""
    return x * (tf.math.erf(x / np.float32(np.sqrt(2))) + 1) * 0.5


def _silu(x: Any) -> Any:
    return x * tf.sigmoid(x)


def _batch_norm(layer: Any, x: Any, **_: Any) -> Any:
    scale = _array(layer.gamma) if layer.scale else np.ones(x.shape[-1], np.float32)
    rest = [_array(w) for w in (layer.beta, layer.moving_mean, layer.moving_variance)]
    return tf.compat.v1.nn.fused_batch_norm(x, scale, *rest, layer.epsilon, is_training=False)[0]


def _layer_norm(layer: Any, x: Any, **_: Any) -> Any:
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    deviation = tf.sqrt(tf.reduce_mean(centred**2, -1, keepdims=True) + layer.epsilon)
    gamma, beta = (tf.constant(_array(weight)) for weight in layer.weights)
    y = centred / deviation * gamma + beta
    return tf.identity_n([y, x, gamma, beta, layer.epsilon], name=LAYER_NORM_MARK)[0]


def _self_attention(layer: Any, query: Any, *_: Any, **__: Any) -> Any:
    """With MatMul, where Keras has Einsum."""
    batch, length, _width = query.shape

    def project(dense: Any, x: Any) -> Any:
        return x @ _array(dense.kernel).reshape(x.shape[-1], -1) + _array(dense.bias).ravel()

    def heads(dense: Any, order: list[int]) -> Any:
        split = tf.reshape(project(dense, query), [batch, length, layer.num_heads, -1])
        return tf.transpose(split, order)

    scores = heads(layer.query_dense, [0, 2, 1, 3]) @ heads(layer.key_dense, [0, 2, 3, 1])
    weights = tf.nn.softmax(scores / np.float32(np.sqrt(layer.key_dim)))
    mixed = tf.transpose(weights @ heads(layer.value_dense, [0, 2, 1, 3]), [0, 2, 1, 3])
    return project(layer.output_dense, tf.reshape(mixed, [batch, length, -1]))


def _depthwise(layer: Any, x: Any, **_: Any) -> Any:
    """For a group to each channel, which Keras hides in a function for XLA."""
    kernel, bias = map(_array, layer.weights)
    return tf.nn.bias_add(tf.nn.depthwise_conv2d(x, kernel.swapaxes(2, 3), [1] * 4, "SAME"), bias)


def _causal_convolution(layer: Any, x: Any, **_: Any) -> Any:
    """With the dilation as an attribute, where Keras has SpaceToBatchND. The result keeps an axis
    of height 1, or the peers would change layout around every layer."""
    kernel, bias = map(_array, layer.weights)
    (dilation,) = layer.dilation_rate
    reach = dilation * (len(kernel) - 1)
    row = tf.expand_dims(x, 1) if x.shape.rank == 3 else x
    padded = tf.pad(row, [(0, 0), (0, 0), (reach, 0), (0, 0)]) if reach else row
    y = tf.nn.conv2d(padded, kernel[None], 1, "VALID", dilations=[1, dilation])
    return layer.activation(tf.nn.bias_add(y, bias))


def _global_pool(layer: Any, x: Any, **_: Any) -> Any:
    return tf.squeeze(tf.reduce_mean(x, [1, 2], keepdims=True), [1, 2])


def _reshape(layer: Any, x: Any, **_: Any) -> Any:
    """Undoing the pool's Squeeze keeps a squeeze-and-excite block in the convolutions' layout."""
    shape = (x.shape[0], *layer.target_shape)
    is_undoing = x.op.type == "Squeeze" and x.op.inputs[0].shape == shape
    return x.op.inputs[0] if is_undoing else tf.reshape(x, shape)


def _embedding(layer: Any, ids: Any, **_: Any) -> Any:
    """Without the wrapping of negative ids."""
    return tf.gather(_array(layer.embeddings), ids)


def _block_lstm(layer: Any, x: Any, **_: Any) -> Any:
    kernel, recurrent, bias = map(_array, layer.weights)
    batch, length, _width = x.shape
    state, no_peephole = tf.zeros([batch, layer.units]), tf.zeros([layer.units])
    steps = tf.raw_ops.BlockLSTMV2(
        seq_len_max=length,
        x=tf.transpose(x, [1, 0, 2]),
        cs_prev=state,
        h_prev=state,
        w=np.concatenate([kernel, recurrent]),
        b=bias,
        **dict.fromkeys(["wci", "wcf", "wco"], no_peephole),
    ).h
    return tf.transpose(steps, [1, 0, 2]) if layer.return_sequences else steps[-1]


def _lite_lstm(layer: Any, x: Any, **_: Any) -> Any:
    """The converter replaces the body of a function so marked with its fused LSTM."""
    marks = {"api_implements": "lstm_" + layer.name, "time_major": False, "go_backwards": False}

    @tf.function(experimental_attributes=marks)
    def lstm(x: Any, h: Any, c: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
        steps = (x @ kernel + h @ recurrent + bias)[..., : layer.units] + c
        return steps[:, -1], steps, h, c, tf.constant(0.0)

    state = tf.zeros([x.shape[0], layer.units])
    last, steps, *_rest = lstm(x, state, state, *(tf.constant(_array(w)) for w in layer.weights))
    return steps if layer.return_sequences else last


Spellings = dict[Any, Callable[..., Any]]  # by a layer's class, or by an activation
LITE_SPELLINGS: Spellings = {
    keras.layers.Conv1D: _causal_convolution,
    keras.layers.Embedding: _embedding,
    keras.layers.LayerNormalization: _layer_norm,
    keras.layers.LSTM: _lite_lstm,
    keras.layers.MultiHeadAttention: _self_attention,
}
SPELLINGS: Spellings = {
    **LITE_SPELLINGS,
    keras.activations.gelu: _gelu,
    keras.activations.silu: _silu,
    keras.layers.BatchNormalization: _batch_norm,
    keras.layers.GlobalAveragePooling2D: _global_pool,
    keras.layers.LSTM: _block_lstm,
    keras.layers.Reshape: _reshape,
}


def respell(network: Any, spellings: Spellings) -> bool:
    """Whether any layer changed."""
    changed = False
    for layer in network.layers:
        is_grouped = getattr(layer, "groups", 1) > 1
        if spelling := _depthwise if is_grouped else spellings.get(type(layer)):
            layer.call, changed = partial(spelling, layer), True
        if activation := spellings.get(getattr(layer, "activation", None)):
            layer.activation, changed = activation, True
        if isinstance(layer, keras.Model):
            changed |= respell(layer, spellings)
    return changed
