"""--target micro, in the real interpreter for microcontrollers."""

import re

import keras
import pytest
import tensorflow as tf

from oracle import TufaError, assert_same, check_converted, convert, random_array
from oracle.converted import frozen
from oracle.quantized import BOUNDS, Graph, error_of

runtime = pytest.importorskip("tflite_micro").runtime
MICRO = ["--target", "micro"]
IMAGE = random_array((1, 6, 6, 4))


def run_micro(converted, *arrays):
    interpreter = runtime.Interpreter.from_bytes(converted.content, arena_size=1 << 22)
    for index, x in enumerate(arrays):
        interpreter.set_input(x, index)
    interpreter.invoke()
    return [interpreter.get_output(i) for i in range(len(converted.model.subgraphs[0].outputs))]


def check_micro(function, x, shape=None):
    """check_converted ties LiteRT's answers to TensorFlow's."""
    converted = check_converted(function, x, shapes=[shape or x.shape], flags=MICRO)
    (expected,) = converted.run([{"x0:0": x}])
    for index, y in enumerate(run_micro(converted, x)):
        assert_same(y, expected[f"y{index}:0"])
    return converted


def network(x):
    x = tf.nn.relu(tf.nn.conv2d(x, random_array((3, 3, 4, 8)), 2, "SAME"))
    x = tf.nn.depthwise_conv2d(x, random_array((2, 2, 8, 1)), [1] * 4, "VALID")
    x = tf.compat.v1.where(x > 0, x, x * x)
    return tf.nn.softmax(tf.reshape(x, [tf.shape(x)[0], 32]) @ random_array((32, 3)) / 8)


def test_a_network_runs_and_its_ops_are_listed():
    converted = check_micro(network, IMAGE, [None, 6, 6, 4])
    calls = re.findall(r"resolver\.Add(\w+)\(\);", converted.report)
    assert {call.upper() for call in calls} == {op.replace("_", "") for op in converted.ops}
    assert f"MicroMutableOpResolver<{len(calls)}>" in converted.report
    assert "fixed at a batch of 1" in converted.report


@pytest.mark.parametrize("mode", ["int8", "int16"])
def test_a_quantized_network_runs(mode):
    graph = Graph(network, IMAGE)
    (y,) = run_micro(graph.quantize(mode, *MICRO), IMAGE)
    assert error_of(y, graph.expected["y0:0"]) <= BOUNDS[mode]


@pytest.mark.parametrize(
    ("function", "shape", "flags", "message"),
    [
        (lambda x: tf.nn.top_k(x, 2), None, [], "TOPK_V2 .*: there is no such op"),
        (lambda x: tf.where(x > 0), None, [], "WHERE"),
        (tf.linalg.det, [1, 6, 4, 4], ["--flex-op=*"], "FlexMatrixDeterminant"),
        (tf.tanh, [1, None, 6, 4], [], 'input "x0:0" has .*; give --shape'),
        (tf.tanh, None, ["--sparse"], "--sparse"),
        (lambda x: x @ random_array((4, 256)), None, ["--quantize=dynamic"], "use --quantize int8"),
        (lambda x: x @ random_array((4, 256)), None, ["--quantize=float16"], "not take float16"),
    ],
)
def test_what_it_lacks_is_refused(tmp_path, function, shape, flags, message):
    graph, _ = frozen(function, tf.TensorSpec(shape or IMAGE.shape))
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    with pytest.raises(TufaError, match=message):
        convert(tmp_path / "graph.pb", *MICRO, *flags)


def loop(x):
    return tf.while_loop(
        lambda i, _: i < 3, lambda i, y: (i + 1, y + tf.gather(x, [i], axis=1)), (0, x)
    )[1]


UNARY = "abs ceil cos exp floor negative round sigmoid sign sin square tanh erf softplus".split()
BINARY = "add subtract multiply maximum minimum less less_equal greater greater_equal".split()
BINARY += "equal not_equal squared_difference".split()
REDUCTIONS = "reduce_sum reduce_mean reduce_max reduce_min reduce_prod argmax argmin cumsum".split()
FUNCTIONS = {
    **{name: getattr(tf.math, name) for name in UNARY},
    **{name: getattr(tf.nn, name) for name in "elu gelu leaky_relu log_softmax relu6".split()},
    **{name: lambda x, f=name: getattr(tf.math, f)(x, x[:, :1]) for name in BINARY},
    **{name: lambda x, f=name: getattr(tf.math, f)(x, 1) for name in REDUCTIONS},
    "roots": lambda x: (tf.sqrt(y := x * x + 1), tf.math.rsqrt(y), tf.math.log(y)),
    "divide": lambda x: (x / (y := x * x + 1), x // y, x % y),
    "add_n": lambda x: tf.add_n([x, x * x, x]),
    "logic": lambda x: (
        tf.logical_or(tf.logical_and(~(x > 0), x < 1), x > 2),
        tf.reduce_all(x > 0, 1),
    ),
    "select": lambda x: tf.where(x > 0, x, x[:, :1]),
    "cast": lambda x: (tf.cast(x, tf.int16), tf.cast(x > 0, tf.float32)),
    "cast to bool": lambda x: tf.cast(x, tf.bool),
    "pad": lambda x: tf.pad(x, [[0, 1]] * x.shape.rank, constant_values=2),
    "mirror": lambda x: tf.pad(x, [[0, 0]] + [[1, 1]] * (x.shape.rank - 1), "SYMMETRIC"),
    "slice": lambda x: x[:, 1:3],
    "strided": lambda x: (x[0, ::-2], x[..., None, 1]),
    "split": lambda x: (*tf.split(x, 2, 1), *tf.split(x, [1, -1], 1)),
    "pack": lambda x: tf.stack(tf.unstack(x, axis=1), -1),
    "concat": lambda x: tf.concat([x, x[:, :1]], -2 if x.shape.rank == 3 else 1),
    "transpose": tf.transpose,
    "reverse": lambda x: tf.reverse(x, [1]),
    "tile": lambda x: tf.tile(x, [2] * x.shape.rank),
    "broadcast": lambda x: tf.broadcast_to(x[:, :1], x.shape),
    "gather": lambda x: tf.gather(x, [2, 0], axis=1),
    "gather_nd": lambda x: tf.gather_nd(x, [[0, 2], [0, 0]]),
    "products": lambda x: (tf.matmul(x, x, transpose_a=True), x @ tf.ones([4, 3], x.dtype)),
    "pools": lambda x: (tf.nn.avg_pool(x, 3, 2, "SAME"), tf.nn.max_pool(x, 3, 2, "SAME")),
    "resize": lambda x: tf.image.resize(x, [8, 4]),  # eighths, so that large integers stay exact
    "nearest": lambda x: tf.image.resize(x, [9, 4], "nearest"),
    "blocks": lambda x: (tf.nn.depth_to_space(x, 2), tf.nn.space_to_depth(x, 2)),
    "dilated": lambda x: tf.nn.conv2d(x, random_array((2, 2, 4, 3)), 1, "SAME", dilations=2),
    "grouped": lambda x: tf.nn.conv2d(x, random_array((2, 2, 2, 4)), 1, "SAME"),
    "transposed": lambda x: tf.nn.conv2d_transpose(
        x, random_array((3, 3, 2, 4)), [1, 12, 12, 2], 2
    ),
    "branch": lambda x: tf.cond(tf.reduce_max(x) > 0, lambda: x + x, lambda: x),
    "loop": loop,
    "scan": lambda x: tf.scan(lambda total, row: total + row, x[0]),
}


def is_valid(function, x):
    try:
        frozen(function, tf.TensorSpec(x.shape, x.dtype))
        function(tf.constant(x))
    except (tf.errors.OpError, TypeError, ValueError, KeyError):
        return False
    return True


@pytest.mark.sweep
@pytest.mark.parametrize("name", FUNCTIONS)
def test_whatever_is_accepted_runs(name):
    arrays = [random_array(IMAGE.shape, dtype) for dtype in ("float32", "int32", "int64", "int8")]
    arrays += [IMAGE[0, 0], random_array((2, 4, 2, 3, 4)), IMAGE > 0]
    for x in filter(lambda x: is_valid(FUNCTIONS[name], x), arrays):
        try:
            check_micro(FUNCTIONS[name], x)
        except TufaError as refusal:
            assert re.search("cannot run|no built-in form", str(refusal))


def test_a_recurrent_network_runs(tmp_path):
    layers = keras.Input((4, 3)), keras.layers.UpSampling1D(), keras.layers.LSTM(4)
    model, x = keras.Sequential(layers), random_array((1, 4, 3))
    model.export(tmp_path, verbose=False)
    assert_same(*run_micro(convert(tmp_path, *MICRO), x), model(x).numpy())


@pytest.mark.sweep
@pytest.mark.parametrize("name", FUNCTIONS)
def test_whatever_is_accepted_runs_on_integers(name):
    graph = Graph(FUNCTIONS[name], IMAGE)
    for mode in "int8", "int16":
        try:
            converted = graph.quantize(mode, *MICRO)
        except TufaError as refusal:
            assert "cannot run" in str(refusal)
            continue
        (expected,) = converted.run([graph.inputs], kernels="built-in")
        for index, y in enumerate(run_micro(converted, IMAGE)):
            assert error_of(y, expected[f"y{index}:0"]) <= BOUNDS[mode]
