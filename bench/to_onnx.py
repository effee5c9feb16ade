"""tf2onnx, helped to the fused ops that it would otherwise miss."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tf2onnx import handler, optimizer, tfonnx, utils

from .cases import FROZEN_OUTPUT
from .models import INPUT
from .respell import LAYER_NORM_MARK

OPSET = 17


@handler.tf_op("BlockLSTMV2")
class BlockLstm:
    @classmethod
    def version_7(cls, ctx: Any, node: Any, **_: Any) -> None:
        def constant(array: np.ndarray) -> str:
            return ctx.make_const(utils.make_name("lstm"), array).output[0]

        def reordered(index: int) -> np.ndarray:
            i, f, c, o = np.split(node.inputs[index].get_tensor_value(as_list=False), 4, -1)
            return np.concatenate([i, o, f, c], -1).T[None]

        sequences, weights, bias = node.input[1], reordered(4), reordered(8)
        units = bias.size // 4
        parts = weights[..., :-units], weights[..., -units:], np.pad(bias, [(0, 0), (0, bias.size)])
        state = constant(np.zeros([1, ctx.get_shape(sequences)[1], units], np.float32))
        inputs = [sequences, *map(constant, parts), "", state, state]
        lstm = ctx.make_node("LSTM", inputs, {"hidden_size": units}, output_count=3)
        steps = ctx.make_node("Squeeze", [lstm.output[0], constant(np.array([1]))])
        ctx.replace_all_inputs(node.output[6], steps.output[0])
        ctx.remove_node(node.name)


def _fuse_layer_norms(graph: Any, nodes: list[Any]) -> list[Any]:
    for mark in [n for n in nodes if n.type == "IdentityN" and LAYER_NORM_MARK in n.name]:
        attributes = {"epsilon": mark.inputs[4].get_tensor_value()}
        types = {"shapes": mark.output_shapes[:1], "dtypes": mark.output_dtypes[:1]}
        fused = graph.make_node("LayerNormalization", mark.input[1:4], attributes, **types)
        graph.replace_all_inputs(mark.output[0], fused.output[0])
    graph.delete_unused_nodes(graph.outputs)
    return graph.get_nodes()


def _drop_idle_reshapes(graph: Any) -> None:
    """tf2onnx leaves them around 1 x 1 maps, and each costs ONNX Runtime two changes of layout."""
    for node in [n for n in graph.get_nodes() if n.type == "Reshape"]:
        source, result = node.input[0], node.output[0]
        if graph.get_shape(source) == graph.get_shape(result) and result not in graph.outputs:
            graph.replace_all_inputs(result, source)
    graph.delete_unused_nodes(graph.outputs)


def to_onnx(respelled: Path) -> bytes:
    """Skips TensorFlow's optimiser, after which ONNX Runtime no longer recognises GELU."""
    with tf.Graph().as_default() as source:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(respelled.read_bytes()), name="")
    ends = {"input_names": [f"{INPUT}:0"], "output_names": [FROZEN_OUTPUT]}
    graph = tfonnx.process_tf_graph(
        source, opset=OPSET, custom_rewriter=[_fuse_layer_norms], **ends
    )
    _drop_idle_reshapes(graph := optimizer.optimize_graph(graph))
    return graph.make_model(respelled.stem).SerializeToString()
