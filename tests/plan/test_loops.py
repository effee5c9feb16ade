"""Counted loops become steps of a plan. Those that cannot be counted run as they were written."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from oracle import TufaError, check_graph_def, check_saved_model, random_array, run_model
from oracle.cli import tufa
from oracle.graphs import written
from plan.steps import kernels_of

v1 = tf.compat.v1
CLOSE = {"rtol": 1e-4, "atol": 1e-5}


def values(*shape):
    return random_array(shape, np.float32, -1, 1)


def planned_loops(folder, model, inputs, *flags):
    """How many loops the plans hold, and how many products were hoisted out of them."""
    np.savez(folder / "inputs.npz", **inputs)
    flags = [model, f"--inputs={folder}/inputs.npz", *flags]
    loops = kernels_of(*flags).count("loop")
    hoisted, ahead = 0, False
    for line in tufa("run", *flags, "--print-ir=hoist-items").stderr.splitlines():
        ahead = "_Scan" in line or (ahead and "return" not in line)
        hoisted += ahead and "= MatMul" in line
    return loops, hoisted


def trace(build, *args, version=2):
    specs = [tf.TensorSpec(arg.shape, arg.dtype) for arg in args]
    if version == 2:
        concrete = tf.function(build, autograph=False).get_concrete_function(*specs)
        graph, inputs, outputs = concrete.graph, concrete.inputs, concrete.outputs
    else:
        v1.disable_control_flow_v2()
        try:
            with tf.Graph().as_default() as graph:
                inputs = [v1.placeholder(spec.dtype, spec.shape) for spec in specs]
                outputs = tf.nest.flatten(build(*inputs))
        finally:
            v1.enable_control_flow_v2()
    feeds = {tensor.name: arg for tensor, arg in zip(inputs, args, strict=True)}
    return graph.as_graph_def(), feeds, [output.name for output in outputs]


@pytest.fixture
def check_loops(tmp_path):
    def check(build, *args, version=2):
        graph_def, feeds, fetches = trace(build, *args, version=version)
        check_graph_def(graph_def, feeds, fetches, **CLOSE)
        with written(graph_def.SerializeToString(), ".pb") as path:
            return planned_loops(tmp_path, path, feeds, *(f"--fetch={f}" for f in fetches))

    return check


def run(build, *args, **options):
    graph_def, feeds, fetches = trace(build, *args)
    with written(graph_def.SerializeToString(), ".pb") as path:
        return list(run_model(path, feeds, fetches=fetches, **options).values())


def count_up(trips, step, *state):
    return tf.while_loop(lambda i, *_: i < trips, lambda i, *s: (i + 1, *step(i, *s)), (0, *state))


@pytest.fixture(scope="session", params=[keras, tf_keras], ids=["keras", "tf_keras"])
def recurrent_model(request, tmp_path_factory):
    library, folder = request.param, tmp_path_factory.mktemp("recurrent")
    layers = library.layers
    x = library.Input((None,), dtype="int32", name="x")
    y = layers.Embedding(9, 5, mask_zero=True)(x)
    y = layers.Bidirectional(layers.LSTM(6, return_sequences=True))(y)
    y = layers.GRU(7, return_sequences=True, go_backwards=True)(y)
    model = library.Model(x, layers.SimpleRNN(3)(y))
    call = tf.function(lambda x: {"y": model(x)}, [tf.TensorSpec([None, None], tf.int32, "x")])
    module = tf.Module()
    module.weights = [getattr(weight, "_value", weight) for weight in model.variables]
    no_gradients = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), call, no_gradients)
    return folder


def test_stacked_masked_keras_layers(recurrent_model, tmp_path):
    shapes = [(1, 1), (1, 7), (3, 2), (8, 5)]
    inputs = [{"x": random_array(shape, np.int32, 0, 4)} for shape in shapes]
    check_saved_model(recurrent_model, inputs, **CLOSE)
    assert planned_loops(tmp_path, recurrent_model, inputs[1]) == (4, 4)


@pytest.mark.parametrize("lengths", [[5, 2, 4], [1, 3, 0]])
@pytest.mark.parametrize("version", [1, 2])
def test_dynamic_rnn(check_loops, version, lengths):
    w, bias = values(7, 4), values(4)

    class Cell:
        state_size = output_size = 4

        def __call__(self, x, h):
            h = tf.tanh(tf.nn.bias_add(tf.concat([x, h], 1) @ w, bias))
            return h, h

        def zero_state(self, batch, dtype):
            return tf.zeros([batch, 4], dtype)

    def build(x, lengths):
        return v1.nn.dynamic_rnn(Cell(), x, lengths, dtype=tf.float32)

    assert check_loops(build, values(3, 5, 3), np.int32(lengths), version=version) == (1, 1)


@pytest.mark.parametrize("version", [1, 2])
def test_map_fn(check_loops, version):
    w = values(4, 3)

    def build(x):
        return tf.map_fn(lambda row: tf.nn.softmax(tf.exp(row) @ w), x)

    assert check_loops(build, values(5, 2, 4), version=version) == (1, 1)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("first", [None, np.float32([1, 2])])
def test_scan(check_loops, first, reverse):
    def build(x):
        return tf.scan(lambda total, item: total / 2 + item, x, first, reverse=reverse)

    assert check_loops(build, values(6, 2)) == (1, 0)


def test_loops_within_loops(check_loops):
    def build(x):
        return tf.map_fn(lambda rows: tf.scan(lambda a, b: a * b + 1, rows, rows[0]), x)

    assert check_loops(build, values(3, 4, 2)) == (2, 0)


def test_variables_that_trade_places(check_loops):
    def build(a, b):
        return count_up(5, lambda i, a, b, c: (b, a[::-1], c + tf.cast(i, tf.float32) * a), a, b, b)

    assert check_loops(build, values(3), values(3)) == (1, 0)


def test_slices_by_the_counter(check_loops):
    w = values(3, 3)

    def build(x):
        return count_up(4, lambda i, h: [tf.tanh(x[:, 5 - i] @ w + h)], x[:, 0])[1]

    assert check_loops(build, values(2, 6, 3)) == (1, 1)


def test_a_sum_with_no_product_keeps_its_order(check_loops):
    def build(x, h):
        return count_up(3, lambda i, h: [(x[i] + h) + 0.5], h)[1]

    x = np.float32([[1e8], [0], [0]])
    assert check_loops(build, x, -x[0]) == (1, 0)


def test_windows_overlap_and_bound_the_memory(check_loops):
    w, x = values(2, 4000), values(1009, 1, 2)

    def build(x):
        return tf.foldl(lambda h, item: h / 2 + item @ w, x, tf.zeros([1, 4000]))

    assert check_loops(build, x) == (1, 1)
    assert run(build, x, max_memory="4M")[0].shape == (1, 4000)


@pytest.mark.parametrize("batch", [1, 2, 5])
def test_a_cell_is_one_step_and_ignores_the_thread_count(batch):
    w, u, x = values(8, 1024) / 4, values(256, 1024) / 16, values(9, batch, 8)

    def cell(state, item):
        i, f, g, o = tf.split(item @ w + state[0] @ u, 4, 1)
        c = tf.sigmoid(f) * state[1] + tf.sigmoid(i) * tf.tanh(g)
        return tf.sigmoid(o) * tf.tanh(c), c

    def build(x):
        return tf.scan(cell, x, (tf.zeros([batch, 256]),) * 2)[0]

    graph_def, feeds, fetches = trace(build, x)
    check_graph_def(graph_def, feeds, fetches, **CLOSE)
    with written(graph_def.SerializeToString(), ".pb") as path:
        kernels = kernels_of(path, f"--fetch={fetches[0]}", "--threads=2")
    assert "cell" in kernels and "map" not in kernels
    assert len({run(build, x, threads=n)[0].tobytes() for n in (1, 2, 3, 4)}) == 1


def test_a_team_crosses_windows_and_meetings():
    w, u, x = values(2, 512), values(256, 512) / 32, values(1201, 1, 2)

    def build(x):
        def cell(state, item):
            gates = tf.split(item @ w + state[0] @ u, 2, 1)
            return tf.tanh(gates[0]) * tf.sigmoid(gates[1]) + state[1] / 4, state[0]

        return tf.scan(cell, x, (tf.ones([1, 256]),) * 2)

    check_graph_def(*trace(build, x), **CLOSE)
    assert len({run(build, x, threads=n)[1].tobytes() for n in (1, 2, 4)}) == 1


def test_columns_that_another_thread_makes_are_waited_for():
    u, h = values(256, 512) / 16, values(1, 256)

    def step(i, h):
        sums = h @ u
        return [tf.tanh(sums[:, :256]) * sums[:, 128:384]]

    graph_def, feeds, fetches = trace(lambda h: count_up(3, step, h)[1], h)
    check_graph_def(graph_def, feeds, fetches, **CLOSE)
    with written(graph_def.SerializeToString(), ".pb") as path:
        assert "cell" not in kernels_of(path, f"--fetch={fetches[0]}", "--threads=2")


def grows(x):
    def body(i, y):
        return i + 1, tf.concat([y, x], 0)

    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    return tf.while_loop(lambda i, _: i < 3, body, (0, x), shapes)[1]


@pytest.mark.parametrize(
    "build",
    [
        grows,
        lambda x: count_up(0, lambda i, y: [y * 2], x)[1],
        lambda x: count_up(2, lambda i, y: [y + tf.reduce_sum(tf.slice(x, [i], [2]))], x)[1],
        lambda x: tf.while_loop(lambda y: y[0] < 9, lambda y: [y + 1], [x]),
    ],
)
def test_other_loops_run_as_written(check_loops, build):
    assert check_loops(build, values(3)) == (0, 0)


def test_an_index_out_of_range_is_still_an_error():
    def read_list(x):
        items = tf.TensorArray(tf.float32, 3).unstack(x)
        return count_up(4, lambda i, y: [y + items.read(i)], 0.0)[1]

    with pytest.raises(TufaError, match="index 3 is outside a list of 3 items"):
        run(read_list, values(3))
    with pytest.raises(TufaError, match=r"GatherV2.*3"):
        run(lambda x: count_up(4, lambda i, y: [y + tf.gather(x, i)], 0.0)[1], values(3))


def test_a_long_loop_needs_no_memory_and_ends_at_the_deadline():
    def build(x):
        return count_up(2**31 - 1, lambda i, y: [tf.tanh(y)], x)[1]

    with pytest.raises(TufaError, match="time limit"):
        run(build, values(3), timeout=0.1, max_memory="1M")
