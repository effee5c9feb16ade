"""Graphs saved for GPUs, TPUs or several hosts give what the same function does without them."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.tpu.ops import tpu_ops

from oracle import assert_same, check_function, random_array, run_model
from oracle.graphs import run_graph

v1 = tf.compat.v1
X = random_array((2, 3), np.float32)
W = random_array((3, 3), np.float32)


def plain(x):
    return tf.tanh(tf.matmul(x, W)) + 1


def run_built(build, *args):
    with tf.Graph().as_default() as graph:
        inputs = [v1.placeholder(tf.as_dtype(arg.dtype), arg.shape) for arg in args]
        fetches = [tf.identity(output).name for output in tf.nest.flatten(build(*inputs))]
    feeds = {placeholder.name: arg for placeholder, arg in zip(inputs, args)}
    return list(run_graph(graph.as_graph_def(), feeds, fetches)[0].values())


def test_device_annotations():
    def build(x):
        with tf.device("/job:worker/task:3/device:GPU:1"):
            return plain(x)

    assert_same(run_built(build, X)[0], plain(X).numpy())


def with_outside_compilation(x):
    return v1.tpu.outside_compilation(tf.tanh, tf.matmul(x, W)) + 1


@pytest.mark.parametrize("p", [True, False])
def test_a_tpu_computation_in_a_branch_of_a_tpu_call(p):
    def build(x, p):
        @tf.function(autograph=False)
        def on_tpu():
            def computation(x, p):
                return tf.cond(p, lambda: with_outside_compilation(x), lambda: -x)

            return tf.cond(p, lambda: v1.tpu.rewrite(computation, [x, p])[0], lambda: -x)

        function = on_tpu.get_concrete_function()
        function.add_to_graph()
        return tf.raw_ops.TPUPartitionedCall(
            args=function.captured_inputs,
            device_ordinal=tpu_ops.tpu_ordinal_selector(),
            Tout=[tf.float32],
            f=function,
        )

    assert_same(run_built(build, X, np.array(p))[0], plain(X).numpy() if p else -X)


@pytest.mark.parametrize("frames", [False, True])
def test_each_replica_has_its_own_input(frames, request):
    if frames:
        request.getfixturevalue("v1_control_flow")

    def twice(x):
        return v1.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, plain(y)), [0, x])[1]

    inputs = [X, X * 2, -X]
    outputs = run_built(lambda *xs: v1.tpu.replicate(twice, [[x] for x in xs]), *inputs)
    for output, x in zip(outputs, inputs, strict=True):
        assert_same(output, plain(plain(x)).numpy())


def test_a_batch_function():
    check_function(tf.nondifferentiable_batch_function(1, 8, 1)(plain), X)


def test_a_remote_call():
    function = tf.function(plain).get_concrete_function(tf.TensorSpec(X.shape))

    def build(x):
        function.add_to_graph()
        return tf.raw_ops.RemoteCall(target="/job:far", args=[x], Tout=[tf.float32], f=function)

    assert_same(run_built(build, X)[0], plain(X).numpy())


def test_a_call_of_cudnn_runs_its_twin(tmp_path):
    model = tf_keras.Sequential([tf_keras.Input([4, 3], name="x"), tf_keras.layers.LSTM(2)])
    x = random_array((2, 4, 3), np.float32)
    signature = tf.function(model, input_signature=[tf.TensorSpec(x.shape, name="x")])
    module = tf.Module()
    module.weights = model.weights
    tf.saved_model.save(module, str(tmp_path), signature)

    path = tmp_path / "saved_model.pb"
    proto = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    functions = proto.meta_graphs[0].graph_def.library.function
    names = {
        prefix: next(f.signature.name for f in functions if f.signature.name.startswith(prefix))
        for prefix in ("__inference_standard_lstm", "__inference_gpu_lstm")
    }
    standard, gpu = names.values()
    calls = [n for f in functions for n in f.node_def if n.op.endswith("PartitionedCall")]
    (call,) = [n for n in calls if n.attr["f"].func.name == standard]
    call.attr["f"].func.name = gpu
    path.write_bytes(proto.SerializeToString())
    assert_same(run_model(tmp_path, {"x": x})["output_0"], model(x).numpy())
