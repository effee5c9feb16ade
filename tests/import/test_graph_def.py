"""Frozen graphs: constants, the text format, functions, feeds, and what is left unjudged."""

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.framework import function as v1_function

from oracle import TufaError, assert_same, check_graph, check_graph_def, random_array, run_model
from oracle.graphs import run_graph, run_session

v1 = tf.compat.v1
X = random_array((2, 3), np.float32)
FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
INPUT = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }\n'


def parse(text):
    return text_format.Parse(text, v1.GraphDef())


def constant(dtype, dims, values):
    shape = " ".join(f"dim {{ size: {dim} }}" for dim in dims)
    return f"""node {{ name: "c" op: "Const" attr {{ key: "dtype" value {{ type: {dtype} }} }}
        attr {{ key: "value" value {{ tensor {{ dtype: {dtype} tensor_shape {{ {shape} }} {values}
        }} }} }} }}"""


@pytest.mark.parametrize(
    "dtype, dims, values",
    [
        ("DT_FLOAT", [2, 3], "float_val: [1, -inf, nan, 1e-3f]"),
        ("DT_FLOAT", [70, 70], "float_val: 1 float_val: 2.5"),
        ("DT_FLOAT", [2000], ""),
        ("DT_FLOAT", [0, 3], "float_val: 1"),
        ("DT_DOUBLE", [1], "double_val: [0.1, 7]"),
        ("DT_HALF", [3], "half_val: [15360, 49152]"),
        ("DT_BFLOAT16", [2], "half_val: 16256"),
        ("DT_COMPLEX64", [3], "scomplex_val: [1, 2, 3, 4]"),
        ("DT_COMPLEX128", [], "dcomplex_val: [1, -2]"),
        ("DT_INT8", [3], "int_val: [-128, 0x7f]"),
        ("DT_UINT16", [2], "int_val: [65535, 010]"),
        ("DT_INT64", [2], "int64_val: [-9223372036854775808, 5]"),
        ("DT_UINT32", [1], "uint32_val: 4294967295"),
        ("DT_UINT64", [1], "uint64_val: 18446744073709551615"),
        ("DT_BOOL", [4], "bool_val: [true, f, 1]"),
        ("DT_STRING", [4], r"""string_val: ["a\n\001\x41" 'b"', "\u00e9\U0001F600"]"""),
        ("DT_STRING", [1500], 'string_val: "s"'),
        ("DT_STRING", [2], r'tensor_content: "\002\001abc"'),
        ("DT_INT16", [2], r'tensor_content: "\001\000\377\377"'),
    ],
)
def test_constants_in_both_formats(dtype, dims, values, tmp_path):
    text = constant(dtype, dims, values)
    (tmp_path / "graph").write_text("# A comment.\n" + text)
    expected = run_session(parse(text), {}, ["c:0"])[0]["c:0"]
    assert_same(run_model(tmp_path / "graph", {})["c:0"], expected)
    assert_same(run_graph(parse(text), {}, None)[0]["c:0"], expected)


def test_text_skips_unknown_fields_and_says_where_a_fault_is(tmp_path):
    path = tmp_path / "graph.pbtxt"
    newer = 'newer: <a: [1, 2]; b { c: "}" }, [an.extension] { d: E }>'
    path.write_text(INPUT + f'node {{ name: "y" op: "Neg" input: "x" {newer} }}')
    assert_same(run_model(path, {"x:0": X})["y:0"], -X)
    path.write_text(INPUT + "node {\n  name: 7 }")
    with pytest.raises(TufaError, match="line 3, column 9: expected a string"):
        run_model(path, {})


def test_the_signature_leads_from_placeholders_to_sinks():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        tf.math.top_k(x * v1.placeholder_with_default(2.0, []), 2, name="top")
        tf.no_op()
    outputs = run_graph(graph.as_graph_def(), {"x:0": X}, None)[0]
    expected = run_session(graph.as_graph_def(), {"x:0": X}, ["top:0", "top:1"])[0]
    assert list(outputs) == list(expected)
    for name in expected:
        assert_same(outputs[name], expected[name])


def test_any_tensor_may_be_fed():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [2, 3], "x")
        first, second = tf.unstack(x, name="rows")
        chosen = tf.gather(v1.py_func(abs, [x], tf.float32), [0], name="chosen")
        tf.add_n([first, second, chosen[0]], name="y")
    feeds = {"x:0": X, "rows:1": X[0] * 3, "chosen:0": X[:1]}
    check_graph_def(graph.as_graph_def(), feeds, ["y:0"])


@pytest.mark.parametrize("producer, accepted", [(21, True), (22, False)])
def test_an_empty_shape_once_meant_any(producer, accepted):
    graph_def = parse(INPUT + f'node {{ name: "y" op: "Neg" input: "x" {FLOAT} }}')
    graph_def.node[0].attr["shape"].shape.SetInParent()
    graph_def.versions.producer = producer
    if accepted:
        assert_same(run_graph(graph_def, {"x:0": X}, None)[0]["y:0"], -X)
    else:
        with pytest.raises(TufaError, match="shape"):
            run_graph(graph_def, {"x:0": X}, None)


def test_a_function_as_an_op():
    @v1_function.Defun(tf.float32, out_names=["values", "indices"])
    def largest(x):
        return tuple(tf.math.top_k(tf.split(x, 2)[1], 2))

    @v1_function.Defun(tf.float32)
    def outer(x):
        values, indices = largest(x)
        return values + tf.cast(indices, tf.float32)

    check_graph(outer, X)


def library(*functions):
    """Each is a name and its nodes, of which "n" gives the result."""
    return "library {{ {} }}".format(
        " ".join(
            f"""function {{
                signature {{ name: "{name}" attr {{ name: "slope" type: "float" }}
                    input_arg {{ name: "a" type: DT_FLOAT }}
                    output_arg {{ name: "r" type: DT_FLOAT }}
                }} {nodes} ret {{ key: "r" value: "n:{output}:0" }} }}"""
            for name, nodes, output in functions
        )
    )


def test_attributes_pass_through_calls():
    passed = 'value { placeholder: "slope" }'
    leaky = f'node_def {{ name: "n" op: "LeakyRelu" input: "a" attr {{ key: "alpha" {passed} }} }}'
    call = f'node_def {{ name: "n" op: "g" input: "a" attr {{ key: "slope" {passed} }} }}'
    top = 'node { name: "y" op: "f" input: "x" attr { key: "slope" value { f: 0.7 } } }'
    graph_def = parse(INPUT + top + library(("f", call, "r"), ("g", leaky, "activations")))
    assert_same(run_graph(graph_def, {"x:0": X}, None)[0]["y:0"], tf.nn.leaky_relu(X, 0.7).numpy())


def calling(callee):
    return f'node_def {{ name: "n" op: "{callee}" input: "a" }}'


FAULTS = {
    "there is no node": 'node { name: "bad" op: "Neg" input: "nowhere" }',
    "depends on itself": 'node { name: "bad" op: "Neg" input: "bad" }',
    'no tensor "x:3"': 'node { name: "bad" op: "Neg" input: "x:3" }',
    "several nodes": 'node { name: "bad" op: "Neg" input: "x" } ' * 2,
    "Mystery": 'node { name: "bad" op: "Mystery" input: "x" }',
    "attribute strides is missing": 'node { name: "bad" op: "Conv2D" input: ["x", "x"] }',
    "DT_INT4 is not supported": constant("DT_INT4", [1], "").replace('"c"', '"bad"'),
    "wrong amount": constant("DT_FLOAT", [2], 'tensor_content: "a"').replace('"c"', '"bad"'),
    "recursion": 'node { name: "bad" op: "f" input: "x" }' + library(("f", calling("f"), "r")),
    "nested deeper": 'node { name: "bad" op: "f0" input: "x" }'
    + library(*[(f"f{i}", calling(f"f{i + 1}"), "r") for i in range(110)]),
    "frame_name": 'node { name: "bad" op: "Enter" input: "x" }',
    "not directly inside a frame": 'node { name: "bad" op: "Exit" input: "x" }',
    "memory": constant("DT_FLOAT", [1 << 36], "float_val: 1").replace('"c"', '"bad"'),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_counts_only_where_it_is_reached(cause):
    graph_def = parse(INPUT + 'node { name: "y" op: "Neg" input: "x" }' + FAULTS[cause])
    assert_same(run_graph(graph_def, {"x:0": X}, ["y"], max_memory="64M")[0]["y"], -X)
    with pytest.raises(TufaError, match=cause):
        run_graph(graph_def, {"x:0": X}, ["bad"], max_memory="64M")


def test_a_long_chain_needs_no_deep_stack():
    graph_def = parse(INPUT)
    for index in range(100_000):
        graph_def.node.add(name=f"n{index}", op="Neg", input=[graph_def.node[-1].name])
    assert_same(run_graph(graph_def, {"x:0": X}, None, reference=True)[0]["n99999:0"], X)
