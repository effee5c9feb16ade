"""GraphDefs of any size, in the shapes that tend to make a compiler quadratic."""

from collections.abc import Callable
from typing import Any

import numpy as np

WIDTH = 8  # of every tensor, so that running a graph costs next to nothing


class Builder:
    """Appends float32 nodes, far sooner than TensorFlow's own graph building does."""

    def __init__(self) -> None:
        import tensorflow as tf

        self.graph = tf.compat.v1.GraphDef()
        self.float32 = tf.float32.as_datatype_enum
        self.random = np.random.default_rng(0)

    def _node(self, op: str, type_attribute: str) -> Any:
        node = self.graph.node.add(name=f"n{len(self.graph.node)}", op=op)
        node.attr[type_attribute].type = self.float32
        return node

    def input(self) -> str:
        node = self._node("Placeholder", "dtype")
        for size in (1, WIDTH):
            node.attr["shape"].shape.dim.add(size=size)
        return node.name

    def constant(self, *shape: int) -> str:
        node = self._node("Const", "dtype")
        tensor = node.attr["value"].tensor
        tensor.dtype = self.float32
        tensor.tensor_content = self.random.uniform(-0.5, 0.5, shape).astype("<f4").tobytes()
        for size in shape:
            tensor.tensor_shape.dim.add(size=size)
        return node.name

    def op(self, op: str, *inputs: str) -> str:
        node = self._node(op, "T")
        node.input.extend(inputs)
        if op == "AddN":
            node.attr["N"].i = len(inputs)
        return node.name


def _chain(b: Builder, x: str, nodes: int) -> None:
    for _ in range(nodes // 2):
        x = b.op("Tanh", b.op("Exp", x))


def _fan(b: Builder, x: str, nodes: int) -> None:
    """One value with a great many users, and one node with as many inputs."""
    b.op("AddN", *(b.op("Tanh", b.op("Mul", x, b.constant(WIDTH))) for _ in range(nodes // 3)))


def _ladder(b: Builder, x: str, nodes: int) -> None:
    """Residual blocks: the number of paths doubles with each."""
    for _ in range(nodes // 6):
        dense = b.op("BiasAdd", b.op("MatMul", x, b.constant(WIDTH, WIDTH)), b.constant(WIDTH))
        x = b.op("AddV2", x, b.op("Tanh", dense))


def _constants(b: Builder, x: str, nodes: int) -> None:
    """All but the last node can be folded."""
    total = b.constant(WIDTH)
    for _ in range(nodes // 2):
        total = b.op("AddV2", total, b.constant(WIDTH))
    b.op("Mul", x, total)


def _nested_skips(b: Builder, x: str, nodes: int) -> None:
    """As in a U-Net, half of all values are alive at once."""
    skips = []
    for _ in range(nodes // 5):
        skips.append(x)
        x = b.op("Tanh", b.op("MatMul", x, b.constant(WIDTH, WIDTH)))
    for skip in reversed(skips):
        x = b.op("Softmax", b.op("AddV2", x, skip))


SHAPES: dict[str, Callable[[Builder, str, int], None]] = {
    "chain": _chain,
    "fan": _fan,
    "ladder": _ladder,
    "constants": _constants,
    "skips": _nested_skips,
}


def graph_def(shape: str, nodes: int) -> bytes:
    builder = Builder()
    SHAPES[shape](builder, builder.input(), nodes)
    return builder.graph.SerializeToString()
