"""Activations, and what else runs inside elementwise chains."""

import math

import keras
import numpy as np
import pytest
import tensorflow as tf

from oracle import random_array
from plan.steps import check_steps, values

SPECIALS = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e30, -1e30, 3, -3, 0.5, 1.5, -2.5, 90, -90]


def with_specials():
    return np.concatenate([SPECIALS, np.linspace(-12, 12, 200)]).astype(np.float32)


FUNCTIONS = {
    "swish": tf.nn.silu,
    "quick_gelu": lambda x: x * tf.sigmoid(1.702 * x),
    "gelu": tf.nn.gelu,
    "gelu_erf": lambda x: x * (0.5 * (1 + tf.math.erf(x / math.sqrt(2)))),
    "gelu_tanh": lambda x: tf.nn.gelu(x, approximate=True),
    "hard_swish": keras.activations.hard_silu,
    "hard_sigmoid": keras.activations.hard_sigmoid,
    "prelu": lambda x: tf.nn.relu(x) - 0.3 * tf.nn.relu(-x),
    "mish": keras.activations.mish,
    "waves": lambda x: tf.sin(x) + 2 * tf.cos(x),
    "log1p": tf.math.log1p,
    "softsign": tf.nn.softsign,
    "rounding": lambda x: tf.floor(x) + 3 * tf.math.ceil(x) + 9 * tf.round(x),
    "root": lambda x: x**0.5,
    "inverse_root": lambda x: x**-0.5,
    "inverse": lambda x: x**-1.0,
    "clip": lambda x: tf.raw_ops.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=2.0),
    "safe_division": lambda x: tf.math.divide_no_nan(2.0, x),
    "choice": lambda x: tf.where((x > 1) | ~(x >= -3) & tf.not_equal(x, -12), x * 2, -x),
    "step": lambda x: tf.cast(tf.equal(x, 3) | (x <= 0), tf.float32),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_one_step_and_keeps_special_values(name):
    assert check_steps(FUNCTIONS[name], with_specials()) == ["map"]


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int32])
@pytest.mark.parametrize("shape", [(70, 37), (70, 1), (37,), ()])
def test_integers_are_widened_inside_a_chain(dtype, shape):
    x = random_array(shape, dtype)
    assert check_steps(lambda x: tf.cast(x, tf.float32) / 255, x) == ["map"]
    mask = random_array(shape, np.bool_)
    assert check_steps(lambda y, mask: tf.where(mask, y * 2, 1.0), values(70, 37), mask) == ["map"]


@pytest.mark.parametrize("channels", [1, 3, 15, 16, 24])
def test_a_map_over_few_channels(channels):
    def normalise(x, mean, other):
        return tf.tanh((x - mean) * mean) + other

    x = values(67, 31, channels)
    assert check_steps(normalise, x, values(channels), x + 1) == ["map"]


@pytest.mark.parametrize("activation", [tf.nn.silu, tf.nn.gelu, FUNCTIONS["choice"]])
def test_bias_and_activation_behind_a_reshape_join_the_product(activation):
    w, bias = np.round(values(5, 3, 8) * 4) / 4, values(3, 8)

    def einsum_dense(x):
        return activation(tf.einsum("abc,cde->abde", x, w) + bias)

    assert len(check_steps(einsum_dense, np.round(values(2, 9, 5)))) == 1


@pytest.mark.parametrize("low, high", [(0, 6), (-1.3, 2.9), (0.4, 7), (-5, -0.1)])
@pytest.mark.parametrize("form", ["args", "vars"])
def test_fake_quantization_is_one_step_and_exact(form, low, high):
    fake = getattr(tf.quantization, f"fake_quant_with_min_max_{form}")
    x = np.linspace(low - 1, high + 1, 8192, dtype=np.float32)
    x = np.concatenate([x, (np.arange(-255, 255, dtype=np.float32) + 0.5) * ((high - low) / 255)])
    assert check_steps(lambda x: fake(x, float(low), float(high)), x, rtol=0, atol=0) == ["map"]
