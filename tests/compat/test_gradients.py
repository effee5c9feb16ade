"""TF_AddGradients against the real library's, and beyond that against TensorFlow's Python."""

import json
import re
from collections import ChainMap

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.saved_model import loader_impl
from tensorflow.python.util import tf_inspect

from bench.models import INPUT, MODELS, Model, build, export
from oracle import ROOT, random_array
from oracle.build import op_table
from oracle.gradients import assert_same_gradient, variable_names
from oracle.graphs import run_session
from oracle.libtensorflow import check_program, run_ours
from oracle.script import Script

v1 = tf.compat.v1


def test_seeds_stops_names_and_errors():
    check_program("gradients")


def test_a_loop_that_the_program_built():
    assert [line.split()[-1] for line in run_ours("gradients", "loop").lines[1::2]] == ["~32", "~1"]


def test_a_program_trains_a_network_that_tensorflow_reads():
    run = check_program("train", rtol=1e-3)
    saved = tf.train.load_checkpoint(str(run.folder / "trained")).get_tensor
    hidden = np.tanh([[0, 0], [0, 1], [1, 0], [1, 1]] @ saved("first") + saved("bias"))
    np.testing.assert_allclose(hidden @ saved("second"), [[0], [1], [1], [0]], atol=0.01)
    assert run_ours("train", "unordered").lines == run.lines


def differentiate(script, cases, feeds):
    """Each case is a tensor and those that it varies with. Gives the graph that tufa writes out,
    and the gradients that it computes, by their tensors' names there."""
    names = []
    for index, (y, sources) in enumerate(cases):
        names.append(script.gradients(f"case{index}", y, sources))
        script.run(names[-1], feeds[index])
    run = run_ours("script", *script.words, "walk", "graph.pb")
    failures = [line for line in run.lines if re.search(r": code [^0]", line)]
    assert not failures, "\n".join(failures)
    tensors = [line.split()[3:] for line in run.lines if line.startswith(" : type")]
    values = [np.float32([x[1:] for x in xs]).reshape(json.loads(shape)) for shape, *xs in tensors]
    graph = v1.GraphDef.FromString((run.folder / "graph.pb").read_bytes())
    return graph, dict(zip(tf.nest.flatten(names), values, strict=True))


def check_gradients(folder, graph, y, sources, feeds):
    """tf.gradients against tufa's nodes, run by tufa and by TensorFlow."""
    script = Script(folder).add(graph)
    with graph.as_default():
        wanted = [tf.convert_to_tensor(each).name for each in tf.gradients(y, sources)]
    exported, actual = differentiate(script, [(y.name, [x.name for x in sources])], [feeds])
    (expected,) = run_session(graph.as_graph_def(), feeds, wanted)
    (again,) = run_session(exported, feeds, list(actual))
    for ours, theirs in zip(actual, wanted, strict=True):
        assert_same_gradient(actual[ours], expected[theirs])
        assert_same_gradient(again[ours], expected[theirs])


@pytest.fixture(params=["frames", "functions"])
def control_flow(request):
    if request.param == "frames":
        v1.disable_control_flow_v2()
    yield
    v1.enable_control_flow_v2()


@pytest.mark.usefixtures("control_flow")
def test_loops_and_branches(tmp_path):
    with tf.Graph().as_default() as graph:
        x, w = v1.placeholder(tf.float32, [None, 3], "x"), tf.constant(random_array((3, 3)))
        scale = v1.placeholder_with_default(1.0, [], "scale")

        def trip(i, h):
            h = tf.cond(i % 2 > 0, lambda: tf.sin(h * scale), lambda: h + x)
            return i + 1, tf.while_loop(lambda j, h: j < i, inner, [0, h])[1]

        def inner(j, h):
            return j + 1, tf.tanh(h @ w)

        h = tf.while_loop(lambda i, h: i < 3, trip, [0, hidden := tf.exp(x)])[1]
        y = tf.switch_case(tf.size(x) % 2, [lambda: h * x, lambda: -h])
    feeds = {"x:0": random_array((2, 3), np.float32), "scale:0": np.float32(0.7)}
    check_gradients(tmp_path, graph, y, [x, w, hidden], feeds)


def test_through_calls_and_lists(tmp_path):
    @tf.function(autograph=False)
    def layer(x, w):
        return tf.scan(lambda h, row: tf.sin(h * row) + w, x, w)

    with tf.Graph().as_default() as graph:
        x, w = v1.placeholder(tf.float32, [None, 3], "x"), tf.constant(random_array((3,)))
        y = layer(tf.tanh(x), w)
    check_gradients(tmp_path, graph, y, [x, w], {"x:0": random_array((4, 3))})


def test_what_cannot_be_done_again_is_refused(tmp_path):
    with tf.Graph().as_default() as graph:
        x, v = v1.placeholder(tf.float32, [2], "x"), tf.Variable([1.0, 2.0])
        bodies = {
            "RandomUniform": lambda x: x * tf.random.uniform([2]),
            "ReadVariableOp": lambda x: x * v.assign_add(x),
            "PreventGradient": lambda x: tf.raw_ops.PreventGradient(input=x),
        }
        outputs = [tf.function(body, autograph=False)(x).name for body in bodies.values()]
    script = Script(tmp_path).add(graph)
    for y in outputs:
        script.gradients("refused", y, ["x:0"])
    run = run_ours("script", *script.words, "walk", "graph.pb")
    for op, line in zip(bodies, run.lines[1:], strict=False):
        assert f"code {tf.errors.NOT_FOUND} # " in line and op in line
    assert not any(line.startswith("refused/") for line in run.lines)


def _recurrent(keras, x):
    x = keras.layers.LSTM(4, return_sequences=True)(keras.layers.Dense(3, "swish")(x))
    return keras.layers.Dense(2)(keras.layers.LayerNormalization()(x))


@pytest.mark.sweep
@pytest.mark.parametrize("model", [Model(_recurrent, (2, 5, 3)), MODELS["EfficientNetB0"]])
def test_through_a_saved_models_signature(model, tmp_path):
    export(build(model), tmp_path / "model")
    loaded = tf.saved_model.load(str(tmp_path / "model"))
    variables = variable_names(tmp_path / "model", loaded)
    sources = {f"serving_default_{INPUT}": (x := tf.constant(model.sample()))}
    sources |= dict([pair for pair in variables.items() if pair[1].trainable][:8])
    with tf.GradientTape() as tape:
        tape.watch(x)
        (y,) = loaded.signatures["serving_default"](**{INPUT: x}).values()
    meta = loader_impl.parse_saved_model(str(tmp_path / "model")).meta_graphs[0]
    (output,) = meta.signature_def["serving_default"].outputs.values()
    feeds = {next(iter(sources)): x.numpy()}
    script = Script(tmp_path).load(tmp_path / "model")
    exported, actual = differentiate(script, [(output.name, list(sources))], [feeds])
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(exported, name="")
        prefix = str(tmp_path / "model/variables/variables")
        session.run(meta.saver_def.restore_op_name, {meta.saver_def.filename_tensor_name: prefix})
        again = session.run(list(actual), {f"{name}:0": x for name, x in feeds.items()})
    expected = tape.gradient(y, list(sources.values()))
    for ours, theirs, wanted in zip(actual.values(), again, expected, strict=True):
        assert_same_gradient(ours, wanted, share=1e-4)
        assert_same_gradient(theirs, wanted, share=1e-4)


# ---- Every rule's nodes ----


def _operand(word, feeds):
    """A word of ops.txt as a tensor, in float32."""
    if word.startswith("$"):
        value = random_array(json.loads(word[word.index("[") :]), np.float32)
        feeds[(fed := v1.placeholder(tf.float32, value.shape)).name] = value
        return tf.complex(fed, tf.cos(fed)) if word.startswith("$c") else fed
    text, _, dtype = word.partition(":")
    return tf.constant(json.loads(text), {"i32": tf.int32, "i64": tf.int64}.get(dtype))


def _attribute(text):
    if text in ("f32", "f64", "c128"):
        return tf.complex64 if text == "c128" else tf.float32
    return text if text[0].isupper() else json.loads(text.replace("?", "null"))


def _apply(line, feeds):
    name, _, rest = re.sub(r"^\d = ", "", line).partition(" ")
    words, op = rest.split(", "), op_def_registry.get(name)
    operands = [_operand(word, feeds) for word in words if "=" not in word]
    given = {key: _attribute(text) for key, text in (w.split("=") for w in words if "=" in w)}
    for length in ("N", "RAGGED_RANK", "PARAMS_RAGGED_RANK"):
        given.pop(length, None)
    lists = [arg for arg in op.input_arg if arg.number_attr or arg.type_list_attr]
    length = (len(operands) - len(op.input_arg) + len(lists)) // max(len(lists), 1)
    groups = [
        [operands.pop(0) for _ in range(length)] if arg in lists else operands.pop(0)
        for arg in op.input_arg
    ]
    function = getattr(tf.raw_ops, name)
    given |= dict(zip(tf_inspect.getfullargspec(function).args, groups, strict=False))
    outputs = tf.nest.flatten(function(**given))
    outputs = [tf.math.real(y) + tf.math.imag(y) if y.dtype.is_complex else y for y in outputs]
    return tf.add_n([tf.reduce_sum(tf.sin(y)) for y in outputs if y.dtype.is_floating])


def _elementwise_lines():
    """Those that ops.txt leaves out, since they need only their operands."""
    for op in op_table():
        theirs = op_def_registry.get(op["name"])
        if op["gradient"] != "rule" or not theirs or [a.name for a in theirs.attr] != ["T"]:
            continue
        if op["family"] == "math" and all(
            arg.type_attr for arg in [*theirs.input_arg, *theirs.output_arg]
        ):
            yield f"{op['name']} {', '.join(['$[2,3]'] * len(theirs.input_arg))}"


@pytest.mark.sweep
def test_tensorflow_runs_the_nodes_of_every_rule(tmp_path):
    cases = (ROOT / "tests/passes/gradient/ops.txt").read_text()
    lines = cases.replace("[2,0,-2]", "[2,0,1]").splitlines()  # that Transpose crashes TensorFlow
    beyond_tensorflow = re.compile(r"#|Xla|Conj |Conv2D .*(dilations|NCHW)|$")
    # Too steep for float32, not varied in every operand, or giving vectors of either sign.
    unfit = re.compile(r"Polygamma|Zeta|Igamma|Betainc|. = (Svd|SelfAdjointEig)")
    lines = [line for line in [*lines, *_elementwise_lines()] if not beyond_tensorflow.match(line)]
    lines = [line for line in lines if not unfit.match(line)]
    feeds = [{} for _ in lines]
    with tf.Graph().as_default() as graph:
        cases = [(_apply(line, fed).name, list(fed)) for line, fed in zip(lines, feeds)]
    exported, actual = differentiate(Script(tmp_path).add(graph), cases, feeds)
    (again,) = run_session(exported, dict(ChainMap(*feeds)), list(actual))
    for name, value in actual.items():
        line = lines[int(re.search(r"\d+", name)[0])]
        np.testing.assert_allclose(value, again[name], rtol=1e-3, atol=1e-4, err_msg=line)
