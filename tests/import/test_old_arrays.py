"""The arrays and stacks of TensorFlow 0.x and early 1.x, which it still runs in old graphs."""

import pytest
import tensorflow as tf

from oracle import check_graph_def, random_array

v1 = tf.compat.v1
OLD_VERSION = 15
pytestmark = pytest.mark.usefixtures("v1_control_flow")


def make_old(graph_def, suffix):
    """Turns a graph of V3 arrays and V2 stacks into what an old TensorFlow would have written."""
    makers = [node for node in graph_def.node if node.op in ("TensorArrayV3", "TensorArrayGradV3")]
    flows = {f"{node.name}:1": f"{node.name}/flow" for node in makers}
    for maker in makers:
        zero = {
            "value": v1.AttrValue(tensor=tf.make_tensor_proto(0.0)),
            "dtype": v1.AttrValue(type=1),
        }
        graph_def.node.add(
            name=f"{maker.name}/flow", op="Const", input=[f"^{maker.name}"], attr=zero
        )
    for node in graph_def.node:
        node.input[:] = [flows.get(name, name) for name in node.input]
        node.attr.pop("identical_element_shapes", None)
        is_stack = node.op.startswith("Stack") or "f_acc" in node.input[0] if node.input else False
        if node.op == "StackV2":
            del node.input[0]
        if node.op.startswith(("TensorArray", "Stack")):
            node.op = node.op[:-2] + ("" if node.op.startswith("Stack") else suffix)
        if node.op == "Enter" and node.attr["T"].type == tf.resource:
            node.attr["T"].type = tf.string.as_datatype_enum
            node.op = "RefEnter" if is_stack or not suffix else "Enter"
    graph_def.versions.producer = OLD_VERSION
    return graph_def


def check_old(build, x, suffix, rename=lambda node: None):
    with tf.Graph().as_default() as graph:
        fetches = [tf.identity(y).name for y in build(v1.placeholder(x.dtype, x.shape, "x"))]
    graph_def = make_old(graph.as_graph_def(), suffix)
    for node in graph_def.node:
        rename(node)
    check_graph_def(graph_def, {"x:0": x}, fetches)


def scan(x):
    return [tf.scan(lambda state, row: tf.tanh(state * row + 1), x)]


@pytest.mark.parametrize("suffix", ["", "V2"])
def test_arrays(suffix):
    def build(x):
        pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
        whole = pieces.concat()
        with tf.control_dependencies([whole]), tf.control_dependencies([pieces.close()]):
            return *scan(x), tf.identity(whole)

    check_old(build, random_array((3, 2)), suffix)


def test_packing_and_unpacking():
    def rename(node):
        if node.op in ("TensorArrayScatter", "TensorArrayGather"):
            node.op = "TensorArrayUnpack" if "Scatter" in node.op else "TensorArrayPack"
            del node.input[1]

    check_old(scan, random_array((3, 2)), "", rename)


def test_the_gradient_of_a_loop():
    check_old(lambda x: tf.gradients(scan(x), x), random_array((3, 2)), "V2")
