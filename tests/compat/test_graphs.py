"""Building, importing and exporting graphs, and what is known of their tensors before a run."""

import re

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from oracle.libtensorflow import check_program, run_ours, run_real
from oracle.script import Script, read_graph

v1 = tf.compat.v1


def as_text(path):
    """Without the elements of tensors, which have several encodings. The program shows those."""
    return re.sub(r" *(tensor_content|\w+_val): .*\n", "", str(read_graph(path)))


@pytest.mark.parametrize(
    ("program", "files"),
    [
        ("building", ["graph.pb"]),
        ("importing", ["graph.pb"]),
        ("functions", ["graph.pb", "loop.pb"]),
    ],
)
def test_program_and_the_graphs_that_it_writes(program, files):
    ours, theirs = check_program(program).folder, run_real(program).folder
    for file in files:
        assert as_text(ours / file) == as_text(theirs / file)


def test_unused_mappings_are_named():
    unused = [line.split() for line in run_ours("importing").lines if "unused" in line]
    assert unused == [["unused", "1", "#", "absent"], ["unused", "2", "#", "sum"]]


def without_stated_shapes(graph):
    encoded = graph.as_graph_def()
    for node in [*encoded.node, *(node for f in encoded.library.function for node in f.node_def)]:
        node.attr.pop("_output_shapes", None)
    return encoded


@pytest.mark.sweep
def test_shapes_of_a_frozen_model(tmp_path):
    layers = tf.keras.layers
    image, words = tf.keras.Input([None, 16, 3]), tf.keras.Input([5], dtype="int32")
    seen = layers.MaxPool2D()(layers.SeparableConv2D(4, 3, padding="same")(image))
    seen = layers.GlobalAvgPool2D()(layers.Conv2DTranspose(2, 3)(layers.BatchNormalization()(seen)))
    read = layers.Embedding(9, 4)(words)
    read = layers.Flatten()(layers.MultiHeadAttention(2, 3)(read, read))
    model = tf.keras.Model([image, words], layers.Dense(3)(layers.Concatenate()([seen, read])))
    specs = [tf.TensorSpec(each.shape, each.dtype) for each in model.inputs]
    function = tf.function(lambda *inputs: model(inputs)).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(function).graph
    Script(tmp_path).add(without_stated_shapes(frozen)).check_walk()


def test_shapes_pass_through_calls_and_rules_that_wait_for_values(tmp_path):
    inner = tf.function(lambda x: tf.reshape(x, [tf.shape(x)[0], 2, 3]))
    outer = tf.function(lambda x, y: (tf.reduce_sum(inner(x + y), 1), tf.size(x)))
    with tf.Graph().as_default() as graph:
        x, order = v1.placeholder(tf.float32, [None, 6]), v1.placeholder(tf.int32, [2])
        with tf.control_dependencies([tf.no_op()]):
            outer(x, x)
        low, unranked = v1.placeholder(tf.float32, []), v1.placeholder(tf.float32)
        tf.transpose(x, order), tf.tile(unranked, order), tf.concat([x, x], order[0])
        tf.signal.rfft(x, order[:1]), tf.quantization.quantize_and_dequantize_v2(x, low, low)
        tf.linalg.diag_part(tf.linalg.diag(x)), tf.linalg.diag(tf.transpose(x))
    Script(tmp_path).add(without_stated_shapes(graph)).check_walk()


def test_an_unknown_op_fails_only_the_runs_that_reach_it(tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.constant(np.float32([1, 2]), name="x")
        tf.negative(tf.abs(x, "odd"), "after")
    encoded = graph.as_graph_def()
    encoded.node[1].op = "NoSuchOp"
    lines = run_ours("script", *Script(tmp_path).add(encoded).run(["x"]).run(["after"]).words).lines
    assert lines[:3] == ["import: code 0 # ", "x: code 0 # ", " : type 1 [2] ~1 ~2"]
    assert lines[3].startswith(f"after: code {tf.errors.UNIMPLEMENTED}") and "NoSuchOp" in lines[3]
