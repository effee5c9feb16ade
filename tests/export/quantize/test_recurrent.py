"""Loops, branches, variables and several signatures."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError
from oracle.quantized import Graph, dtypes, dtypes_in, errors_in_litert, quantize

RANDOM = np.random.default_rng(0)
SEQUENCES = RANDOM.normal(size=(512, 20, 16)).astype(np.float32)
W = RANDOM.normal(size=(16, 16)).astype(np.float32) / 4
# Of 20 steps, on sequences that calibration did not see.
BOUNDS = {"float16": 0.002, "dynamic": 0.02, "int8": 0.08, "int16": 0.02}
LAYERS = {
    "LSTM": lambda layers: layers.LSTM(32, return_sequences=True),
    "GRU": lambda layers: layers.GRU(32),
    "SimpleRNN": lambda layers: layers.SimpleRNN(32, go_backwards=True),
    "Bidirectional": lambda layers: layers.Bidirectional(layers.LSTM(32)),
}
SLOW = [pytest.param(name, marks=pytest.mark.sweep) for name in list(LAYERS)[1:]]


@pytest.fixture(scope="module", params=["LSTM", *SLOW])
def recurrent(request, tmp_path_factory):
    keras.utils.set_random_seed(0)
    x = keras.Input((20, 16), name="x")
    model = keras.Model(x, keras.layers.Dense(8)(LAYERS[request.param](keras.layers)(x)))
    model.export(str(folder := tmp_path_factory.mktemp("recurrent")), verbose=False)
    unseen = SEQUENCES[:8]
    return folder, [{"x": unseen}], [{"output_0": model(unseen).numpy()}]


@pytest.mark.parametrize("mode", BOUNDS)
def test_a_recurrent_layer_is_quantized_within_its_loop(recurrent, mode):
    folder, calls, expected = recurrent
    converted = quantize(folder, mode, {"x": SEQUENCES[8:]})
    assert errors_in_litert(converted, calls, expected) <= BOUNDS[mode]
    assert "WHILE" in converted.ops
    if mode in ("int8", "int16"):
        assert all(each[:2] == [mode, "int8"] for each in dtypes(converted, "FULLY_CONNECTED"))


def test_a_recurrent_layer_can_be_all_integers(recurrent):
    folder, *_ = recurrent
    flags = ["--integer-only", "--input-type=int8", "--output-type=int8"]
    assert "float32" not in dtypes_in(quantize(folder, "int8", {"x": SEQUENCES}, *flags))


def branches(x, is_taken):
    return tf.cond(is_taken, lambda: tf.tanh(x @ W), lambda: x @ W.T) @ W


def test_a_branch_that_calibration_never_takes_stays_float():
    graph = Graph(branches, SEQUENCES[0], np.array(True))
    converted = graph.check("int8")
    assert "no range from training or calibration: FULLY_CONNECTED" in converted.report
    assert sorted(each[0] for each in dtypes(converted, "FULLY_CONNECTED")) == [
        "float32",
        "int8",
        "int8",
    ]


class Stream(tf.Module):
    def __init__(self):
        self.state = tf.Variable(np.full((1, 16), 0.5, np.float32))

    @tf.function(input_signature=[tf.TensorSpec([1, 16], name="x")])
    def step(self, x):
        for _ in tf.range(2):
            self.state.assign(tf.tanh(x @ W + self.state @ W.T / 2))
        return {"y": self.state @ W}

    @tf.function(input_signature=[tf.TensorSpec([1, 16], name="probe")])
    def peek(self, probe):
        return {"y": (self.state + probe) @ W}


@pytest.mark.parametrize("mode", ["int8", "int16"])
def test_signatures_share_an_integer_variable(mode, tmp_path):
    stream, rows = Stream(), SEQUENCES[0]
    tf.saved_model.save(stream, tmp_path, {"step": stream.step, "peek": stream.peek})
    with pytest.raises(TufaError, match="none suits signature peek"):
        quantize(tmp_path, mode, {"x": rows}, "--signature=*")
    converted = quantize(
        tmp_path, mode, [{"x": rows}, {"probe": rows}], "--signature=*", "--integer-only"
    )
    assert {each[1] for each in dtypes(converted, "ASSIGN_VARIABLE")} == {mode}
    peeks, steps = ([{key: row[None]} for row in rows] for key in ("probe", "x"))
    for signature, calls in ("peek", peeks), ("step", steps):
        expected = [getattr(stream, signature)(**call) for call in calls]
        assert errors_in_litert(converted, calls, expected, signature) <= BOUNDS[mode]


def test_a_float_counter_stays_exact():
    def integrate(x):
        def step(time, x):
            return time + 1 / 256, x + (x * time) @ W / 4096

        time, x = tf.while_loop(lambda time, _: time < 2, step, [0.0, x])
        return tf.cast(time * 256, tf.int32), x

    graph = Graph(integrate, SEQUENCES[0])
    converted = graph.quantize("int8")
    assert dtypes(converted, "FULLY_CONNECTED")[0][0] == "int8"
    assert converted.run([graph.inputs])[0]["y0:0"] == 512
