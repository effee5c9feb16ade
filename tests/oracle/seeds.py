"""If TUFA_SEEDS names a folder, the small models that the tests check are saved there, as seeds
for the fuzz target that loads and runs a model."""

import copy
import hashlib
import os
from pathlib import Path

import flatbuffers
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from .arrays import dtype_of

FOLDER = os.environ.get("TUFA_SEEDS")
LARGEST = 20 << 10  # bytes
LONGEST = 64  # elements that are kept of a large tensor, whose last then repeats


def _save(data):
    if FOLDER and len(data) <= LARGEST:
        Path(FOLDER).mkdir(parents=True, exist_ok=True)
        Path(FOLDER, hashlib.sha1(data).hexdigest()).write_bytes(data)


def _shorten(proto):
    if proto.dtype == tf.float32 and len(proto.tensor_content) > 4 * LONGEST:
        proto.float_val[:] = tf.make_ndarray(proto).flat[:LONGEST]
        proto.ClearField("tensor_content")


def save_graph_seed(graph_def, feeds):
    """Each placeholder gets an attribute `value`, which the target feeds to it."""
    if not FOLDER:
        return
    graph = tf.compat.v1.GraphDef.FromString(graph_def.SerializeToString())
    in_functions = [node for function in graph.library.function for node in function.node_def]
    for node in [*graph.node, *in_functions]:
        node.attr.pop("_output_shapes", None)
        if (array := feeds.get(f"{node.name}:0")) is not None and node.op == "Placeholder":
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(array, dtype_of(array)))
        if "value" in node.attr:
            _shorten(node.attr["value"].tensor)
    _save(graph.SerializeToString(deterministic=True))


def _op_alone(model, op):
    graph, op = schema.SubGraphT(), copy.copy(op)
    part = schema.ModelT()
    part.version, part.operatorCodes = model.version, [model.operatorCodes[op.opcodeIndex]]
    part.subgraphs, part.buffers = [graph], [schema.BufferT()]
    graph.tensors, graph.inputs, graph.operators = [], [], [op]

    def take(index, is_operand):
        tensor = copy.copy(model.subgraphs[0].tensors[index])
        part.buffers.append(model.buffers[tensor.buffer])
        tensor.buffer = len(part.buffers) - 1
        if is_operand and part.buffers[-1].data is None and not tensor.isVariable:
            graph.inputs.append(len(graph.tensors))
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    op.opcodeIndex = 0
    op.inputs = [take(index, True) if index >= 0 else -1 for index in op.inputs]
    op.outputs = graph.outputs = [take(index, False) for index in op.outputs]
    if op.intermediates is not None:
        op.intermediates = [take(index, False) for index in op.intermediates]
    builder = flatbuffers.Builder()
    builder.Finish(part.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def save_lite_seeds(data):
    """A test puts many cases in one model, so each op is also saved alone."""
    if not FOLDER:
        return
    _save(data)
    model = schema.ModelT.InitFromPackedBuf(data)
    for op in model.subgraphs[0].operators or []:
        _save(_op_alone(model, op))
