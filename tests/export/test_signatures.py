"""Signatures, their names and their variables."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import assert_same, check_converted, convert, random_array

X = random_array((3,))
SPEC = tf.TensorSpec([3], name="x")


class Totals(tf.Module):
    def __init__(self):
        self.total = tf.Variable([1.0, 2.0, 3.0])
        self.calls = tf.Variable(7)
        self.table = tf.constant(random_array((3, 500)))

    @tf.function(input_signature=[SPEC])
    def add(self, x):
        tf.debugging.assert_less(x, 100.0)
        for _ in tf.range(2):
            self.total.assign_add(x)
        self.total.scatter_sub(tf.IndexedSlices(x[:1], [2]))
        return {"zeta": self.calls.assign_add(1), "alpha": x[None] @ self.table}

    @tf.function(input_signature=[SPEC])
    def peek(self, x):
        return {"y": (self.total * x)[None] @ self.table}


@pytest.fixture(scope="module")
def totals(tmp_path_factory):
    module, folder = Totals(), tmp_path_factory.mktemp("totals")
    tf.saved_model.save(module, folder, {"add": module.add, "peek": module.peek})
    return folder


def test_signatures_share_their_variables_and_weights(totals):
    converted = convert(totals, "--signature", "peek", "--signature", "add")
    source, interpreter = tf.saved_model.load(totals), converted.interpreter()
    runners = {name: interpreter.get_signature_runner(name) for name in ("add", "peek")}
    for name in "peek", "add", "peek", "add", "peek":
        actual = runners[name](x=X)
        for key, expected in source.signatures[name](x=X).items():
            assert_same(np.asarray(actual[key]), np.asarray(expected))
    assert len(converted.content) < 2 * 3 * 500 * 4
    assert convert(totals, "--signature", "*").ops.count("CALL_ONCE") == 2


def test_a_variable_that_nothing_writes_is_a_constant(totals):
    assert "VAR_HANDLE" not in convert(totals, "--signature", "peek").ops


def test_ends_keep_their_keys_in_order_and_the_file_is_reproducible(totals):
    converted = convert(totals, "--signature", "add")
    interpreter = converted.interpreter()
    assert [end["name"] for end in interpreter.get_input_details()] == ["x"]
    assert [end["name"] for end in interpreter.get_output_details()] == ["alpha", "zeta"]
    assert convert(totals, "--signature", "add").content == converted.content


def test_an_output_may_be_an_input_a_constant_or_another_output():
    def outputs(x, unused):
        return x, (y := x * 2), y, tf.constant([1, 2]), tf.constant(b"text"), tf.zeros([0, 2])

    details = (
        check_converted(outputs, X, X, shapes=[[None], [3]]).interpreter().get_output_details()
    )
    assert [end["name"] for end in details] == [f"y{i}:0" for i in range(6)]


def test_an_output_that_depends_on_chance_is_unchecked(tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [3], "x")
        tf.add(x, tf.random.uniform([3]), "noisy"), tf.add(x, x, "plain")
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    report = convert(tmp_path / "graph.pb").report
    assert "noisy:0: unchecked" in report and "plain:0: equal" in report


@pytest.mark.parametrize(
    ("layer", "size"),
    [
        (lambda x: tf.nn.conv2d(x, random_array((3, 3, 2, 2)), 1, "SAME"), 1),
        (lambda x: tf.nn.conv2d(x, random_array((9, 9, 2, 2)), 1, "VALID"), 32),
        (lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"), 8),
        (lambda x: tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT"), 8),
    ],
)
def test_open_inputs_can_be_allocated_before_they_are_resized(layer, size):
    converted = check_converted(layer, random_array((2, 11, 10, 2)), shapes=[[None, None, None, 2]])
    interpreter = converted.interpreter()
    interpreter.allocate_tensors()
    (end,) = interpreter.get_input_details()
    assert list(end["shape"]) == [1, size, size, 2]
    assert list(end["shape_signature"]) == [-1, -1, -1, 2]
