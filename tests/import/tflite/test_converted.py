"""Models that TensorFlow's converter writes, in each of its modes, against LiteRT."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from oracle import check_lite, random_array, run_model
from oracle.compare import Comparison
from oracle.graphs import written

Ops = tf.lite.OpsSet


def converter_of(function, *args, owner=None):
    specs = [tf.TensorSpec(arg.shape, arg.dtype, f"x{i}") for i, arg in enumerate(args)]
    concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner or tf.Module())


def network():
    first, depthwise = random_array([3, 3, 8, 16]) / 4, random_array([3, 3, 16, 8]) / 2
    up, dense, bias = (
        random_array([2, 2, 4, 128]) / 8,
        random_array([128, 10]) / 4,
        random_array([16]),
    )
    dense[random_array(dense.shape) < 0.7] = 0

    def run(x):
        x = tf.nn.relu6(tf.nn.conv2d(x, first, 2, "SAME") + bias)
        x = tf.nn.depthwise_conv2d(x, depthwise, [1] * 4, "SAME")
        x = x * tf.sigmoid(tf.reduce_mean(x, [1, 2], keepdims=True)) + tf.nn.max_pool(
            x, 2, 1, "SAME"
        )
        image = tf.nn.conv2d_transpose(tf.nn.leaky_relu(x), up, [1, 8, 8, 4], 2)
        image = tf.pad(tf.concat([image, tf.tanh(image)], 3), [[0, 0], [1, 1], [0, 0], [0, 0]])
        rows = tf.reshape(x, [1, 16, 128])
        mixed = tf.nn.softmax(tf.matmul(rows, rows, transpose_b=True) / 64) @ rows
        return {"image": image, "classes": tf.nn.softmax(mixed[:, 0] @ dense)}

    return run


@pytest.mark.parametrize("mode", ["float", "float16", "sparse", "dynamic", "int8", "uint8", "16x8"])
def test_quantization_modes(mode):
    x = random_array([1, 8, 8, 8])
    converter = converter_of(network(), x)
    if mode != "float":
        sparse = mode == "sparse"
        converter.optimizations = [
            tf.lite.Optimize.EXPERIMENTAL_SPARSITY if sparse else tf.lite.Optimize.DEFAULT
        ]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if mode in ("int8", "uint8", "16x8"):
        converter.representative_dataset = lambda: ([random_array(x.shape)] for _ in range(4))
    if mode == "uint8":
        converter.inference_input_type = converter.inference_output_type = tf.uint8
        x = random_array(x.shape, np.uint8, 0, 256)
    if mode == "16x8":
        converter.target_spec.supported_ops = [
            Ops.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        ]
    exact = {"rtol": 0, "atol": 0} if converter.representative_dataset else {}
    check_lite(converter.convert(), [x], optimized=mode == "dynamic", **exact)


class Service(tf.Module):
    def __init__(self):
        self.total = tf.Variable([1.0, 2.0])
        keys = tf.lookup.KeyValueTensorInitializer(["a", "bc"], np.int64([5, 6]))
        self.table = tf.lookup.StaticHashTable(keys, -1)

    @tf.function(
        input_signature=[tf.TensorSpec([2], name="x"), tf.TensorSpec([], tf.int32, name="n")]
    )
    def accumulate(self, x, n):
        for i in tf.range(n):
            if i % 2 == 0:
                self.total.assign_add(x)
        return {"total": self.total.read_value()}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="words")])
    def look_up(self, words):
        return {"ids": self.table.lookup(words), "size": self.table.size()}


def test_signatures_with_loops_variables_and_tables(tmp_path):
    service = Service()
    tf.saved_model.save(service, tmp_path, {"add": service.accumulate, "find": service.look_up})
    model = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path)).convert()
    outputs = check_lite(model, {"x": [1.0, 10.0], "n": 3}, "add", calls=2, optimized=True)
    assert outputs["total"].tolist() == [5, 42]
    outputs = check_lite(model, {"words": ["bc", "?", "a"]}, "find", optimized=True)
    assert outputs["ids"].tolist() == [6, -1, 5]


def test_flex_ops_and_spectra():
    def run(x, words):
        lists = tf.map_fn(lambda row: tf.math.cumprod(row, reverse=True), x)
        return tf.math.erf(lists), tf.strings.join([words, words], "-"), tf.abs(tf.signal.rfft(x))

    args = random_array([3, 8]), tf.constant(["a", "bc"])
    converter = converter_of(run, *args)
    converter.target_spec.supported_ops = [Ops.TFLITE_BUILTINS, Ops.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False
    model = converter.convert()
    assert b"FlexStringJoin" in model and b"FlexTensorList" in model
    check_lite(model, dict(zip(["x0", "x1"], args)), optimized=True)


def test_old_files_call_a_list_int32():
    def run(x):
        return tf.TensorArray(x.dtype, 3).unstack(x).write(1, -x[0]).stack()

    x = random_array([3, 2])
    converter = converter_of(run, x)
    converter.target_spec.supported_ops = [Ops.TFLITE_BUILTINS, Ops.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False
    modern = converter.convert()
    expected = check_lite(modern, {"x0": x}, optimized=True)
    model = flatbuffer_utils.convert_bytearray_to_object(modern)
    lists = [t for t in model.subgraphs[0].tensors if t.type == schema.TensorType.VARIANT]
    assert lists
    for tensor in lists:
        tensor.type = schema.TensorType.INT32
    with written(flatbuffer_utils.convert_object_to_bytearray(model), ".tflite") as path:
        Comparison().check([run_model(path, {"x0": x})], [expected])
