"""Branches, loops and the lists in them."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check_converted, convert, random_array

X = random_array((4, 3, 2))
SHAPES = pytest.mark.parametrize("shapes", [None, [[None, None, 2]]], ids=["fixed", "open"])


@pytest.fixture(params=["v1", "v2"])
def either_control_flow(request):
    if request.param == "v1":
        tf.compat.v1.disable_control_flow_v2()
    yield
    tf.compat.v1.enable_control_flow_v2()


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 3])
def test_branches(index):
    def branches(x, i):
        cases = [lambda: x, lambda: x * 2, lambda: tf.ones_like(x)]
        return tf.switch_case(i, cases), tf.cond(i > 0, lambda: (x, x), lambda: (-x, x[:1]))

    assert check_converted(branches, X, np.int32(index)).ops.count("IF") == 3


def test_a_loop_may_swap_repeat_and_grow_its_variables():
    def loop(x):
        return tf.while_loop(
            lambda i, *_: i < 3,
            lambda i, a, b, c, d, e: (i + 1, b, a, a + b, a + b, tf.concat([e, a], 0)),
            (0, x, x * 2, x, x, x),
            shape_invariants=(*[None] * 5, tf.TensorShape([None, 3, 2])),
        )

    check_converted(loop, X)


@SHAPES
def test_loops_over_lists(shapes, either_control_flow):
    def loops(x):
        return [
            tf.scan(lambda total, row: total * 0.5 + row, x, reverse=True),
            tf.map_fn(lambda row: tf.map_fn(lambda item: item - row[0], row), x),
            tf.map_fn(lambda row: row > 0, x, fn_output_signature=tf.bool),
            tf.foldl(lambda total, row: total + row, x),
        ]

    check_converted(loops, X, shapes=shapes)


@SHAPES
def test_lists_that_grow_branch_and_scatter(shapes, either_control_flow):
    def lists(x):
        def step(i, kept):
            grown = tf.cond(x[i, 0, 0] > 0, lambda: kept.write(kept.size(), x[i]), lambda: kept)
            return i + 1, grown

        first = tf.TensorArray(tf.float32, 0, dynamic_size=True).write(0, x[0])
        _, kept = tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, (0, first))
        scattered = tf.TensorArray(tf.float32, 4, clear_after_read=False).scatter([2, 0, 3, 1], x)
        return kept.stack(), kept.size(), scattered.gather([3, 0]), scattered.concat()

    check_converted(lists, X, shapes=shapes)


def test_a_list_of_several_shapes_is_refused():
    def ragged(x):
        items = tf.TensorArray(tf.float32, 2, infer_shape=False)
        return items.write(0, x[:1]).write(1, x).concat()

    with pytest.raises(TufaError, match="TensorListSetItem"):
        check_converted(ragged, X)


def test_a_keras_rnn_takes_any_batch_and_length(tmp_path):
    keras.utils.set_random_seed(0)
    x = keras.Input((None, 2), name="x")
    y = keras.layers.GRU(3)(keras.layers.LSTM(4, return_sequences=True)(x))
    (model := keras.Model(x, y)).export(str(tmp_path), verbose=False)
    batches = [X, X[:1, :1], random_array((2, 9, 2))]
    expected = [{"output_0": model(x).numpy()} for x in batches]
    converted = convert(tmp_path).check([{"x": x} for x in batches], expected)
    assert converted.ops.count("WHILE") == 2 and "BROADCAST_TO" not in converted.ops

    fixed = convert(tmp_path, "--shape", "x=4,3,2").check([{"x": X}], expected[:1])
    assert "SHAPE" not in fixed.ops
    assert all(t.shapeSignature is None for g in fixed.model.subgraphs for t in g.tensors)
