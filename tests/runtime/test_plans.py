"""One loaded model under changing shapes, values and thread counts."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check_graph, check_saved_model, random_array, run_model
from oracle.runner import run_steps


def save(folder, function, **specs):
    named = [tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in specs.items()]
    traced = tf.function(lambda *args: {"y": function(*args)}).get_concrete_function(*named)
    tf.saved_model.save(tf.Module(), str(folder), signatures=traced)


def test_more_shapes_than_the_cache_holds(tmp_path):
    """Plans are evicted and made again, and in the end the ops run singly."""
    w = random_array((60, 50), np.float32)
    save(tmp_path, lambda x: tf.tanh(tf.matmul(x, w) + 1), x=([None, 60], tf.float32))
    sizes = [*range(40), 3, 39, *range(40, 150), 3, 0]
    check_saved_model(tmp_path, [{"x": random_array((n, 60), np.float32)} for n in sizes])


def test_values_that_decide_a_shape_are_part_of_the_key(tmp_path):
    def function(x, rows, axis):
        return tf.reduce_sum(tf.reshape(x * 2, [rows + 1, -1]), axis) * 3

    save(tmp_path, function, x=([12], tf.float32), rows=([], tf.int32), axis=([], tf.int32))
    x = random_array((12,), np.float32)
    cases = [(1, 0), (1, 1), (2, 1), (1, 0), (3, -1)]
    check_saved_model(
        tmp_path, [{"x": x, "rows": np.int32(r), "axis": np.int32(a)} for r, a in cases]
    )


def test_shapes_that_depend_on_data_split_clusters(tmp_path):
    def function(x):
        kept = tf.boolean_mask(tf.exp(x), x > 0)
        return tf.tile(kept / 2, [tf.cast(tf.reduce_max(x), tf.int32) + 1]) + 1

    save(tmp_path, function, x=([None], tf.float32))
    check_saved_model(tmp_path, [{"x": random_array((9,), np.float32, -1, n)} for n in (1, 4, 3)])


def test_a_misfit_shape_names_its_node(tmp_path):
    save(tmp_path, lambda x: tf.add(tf.exp(x), tf.ones(3), name="sum"), x=([None], tf.float32))
    with pytest.raises(TufaError, match=r'node "sum" .*\[2\] and \[3\] do not broadcast'):
        run_model(tmp_path, {"x": np.zeros(2, np.float32)})


def test_answers_do_not_depend_on_the_thread_count(tmp_path):
    filters = [
        random_array(shape, np.float32) for shape in [(3, 3, 5, 40), (3, 3, 40, 1), (40, 900)]
    ]

    def function(x):
        x = tf.nn.swish(tf.nn.conv2d(x, filters[0], 1, "SAME"))
        x = tf.nn.depthwise_conv2d(x, filters[1], [1] * 4, "SAME")
        return tf.nn.softmax(tf.matmul(tf.reduce_mean(x, 2), filters[2]))

    save(tmp_path, function, x=([None, 50, 50, 5], tf.float32))
    inputs = {"x": random_array((3, 50, 50, 5), np.float32)}
    answers = [run_model(tmp_path, inputs, threads=n)["y"].tobytes() for n in (1, 2, 3, 7)]
    assert len(set(answers)) == 1


def test_a_folded_variable_follows_a_later_write(tmp_path):
    module = tf.Module()
    module.w = tf.Variable(random_array((50, 40), np.float32))
    spec = [tf.TensorSpec([None, 50], name="x")]
    read = tf.function(lambda x: {"y": tf.matmul(x, module.w)}, spec)
    write = tf.function(lambda x: {"y": module.w.assign_add(tf.fill([50, 40], x[0, 0]))}, spec)
    tf.saved_model.save(module, str(tmp_path), {"read": read, "write": write})
    inputs = {"x": random_array((2, 50), np.float32)}
    check_saved_model(tmp_path, [(key, inputs) for key in ["read", "write", "read"] * 2])


def test_const_folds_a_branch_and_its_unsupported_ops(tmp_path):
    def function(x, training):
        return tf.cond(training, lambda: tf.numpy_function(np.sort, [x], x.dtype), lambda: x * 2)

    save(tmp_path, function, x=([3], tf.float32), training=([], tf.bool))
    x = np.float32([3, 1, 2])
    with pytest.raises(TufaError, match="PyFunc.*Python code"):
        run_model(tmp_path, {"x": x, "training": False})
    for reference in False, True:
        outputs = run_model(tmp_path, {"x": x}, const="training=false", reference=reference)
        assert outputs["y"].tolist() == [6, 2, 4]
    with pytest.raises(TufaError, match='"maybe" is not a number, true or false'):
        run_model(tmp_path, {"x": x}, const="training=maybe")


def test_the_memory_cap_is_an_ordinary_error(tmp_path):
    save(tmp_path, lambda n: tf.reduce_sum(tf.exp(tf.zeros([n]))), n=([], tf.int32))
    assert run_steps(tmp_path, [(None, {"n": np.int32(9)})], max_memory="1M")[0]["y"] == 9
    with pytest.raises(TufaError, match="memory limit of 1048576"):
        run_model(tmp_path, {"n": np.int32(10**6)}, max_memory="1M")


def test_a_long_step_ends_at_the_deadline(tmp_path):
    save(tmp_path, lambda x: tf.nn.max_pool2d(x, 400, 1, "SAME"), x=([1, 900, 900, 1], tf.float32))
    with pytest.raises(TufaError, match="MaxPool.*time limit"):
        run_model(tmp_path, {"x": np.zeros((1, 900, 900, 1), np.float32)}, timeout=0.2)


def test_a_wide_dilation_writes_no_padding(tmp_path):
    w, x = random_array((3, 3, 1, 2), np.float32), random_array((1, 4, 4, 1), np.float32)
    save(tmp_path, lambda x: tf.nn.conv2d(x, w, 1, "SAME", dilations=5000), x=(x.shape, x.dtype))
    np.testing.assert_allclose(run_model(tmp_path, {"x": x}, max_memory="1M")["y"], x * w[1, 1])


def test_anonymous_variables_are_apart():
    def function(x):
        anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
        handles = [
            tf.raw_ops.VarHandleOp(dtype=x.dtype, shape=[], shared_name=anonymous) for _ in "ab"
        ]
        writes = [
            tf.raw_ops.AssignVariableOp(resource=h, value=x + i) for i, h in enumerate(handles)
        ]
        with tf.control_dependencies(writes):
            return [tf.raw_ops.ReadVariableOp(resource=h, dtype=x.dtype) for h in handles]

    check_graph(function, np.float32(1))
