import json

import tensorflow as tf

from oracle import random_array
from oracle.cli import tufa


def test_each_weight_counts_once(tmp_path):
    weights, bias = random_array((50, 50)), random_array(50)

    @tf.function(input_signature=[tf.TensorSpec([1, 50])])
    def twice(x):
        return tf.tanh(x @ weights + bias) @ weights

    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [twice.get_concrete_function()], tf.Module()
    )
    (tmp_path / "m.tflite").write_bytes(converter.convert())
    summary = json.loads(tufa("inspect", tmp_path / "m.tflite", "--json").stdout)
    assert summary["parameters"] == weights.size + bias.size
