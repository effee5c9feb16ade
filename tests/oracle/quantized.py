"""Quantizes with tufa, and measures the file's error in real LiteRT against TensorFlow."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from .converted import KERNELS, convert, frozen

# The largest error of a layer or two, as a share of the output's largest value.
BOUNDS = {"float16": 0.002, "dynamic": 0.03, "int8": 0.04, "int16": 0.012}
_TYPE_NAMES = {
    0: "float32",
    1: "float16",
    2: "int32",
    3: "uint8",
    4: "int64",
    7: "int16",
    9: "int8",
}


def error_of(actual, expected):
    assert actual.shape == expected.shape and actual.dtype == expected.dtype
    if expected.dtype.kind != "f":
        return np.mean(actual != expected)
    return np.abs(actual - expected).max() / np.abs(expected).max()


def errors_in_litert(converted, calls, expected, signature=None):
    """The worst error of any output, on either of LiteRT's sets of kernels."""
    errors = [
        error_of(ours[key], np.asarray(theirs[key]))
        for kernels in KERNELS
        for ours, theirs in zip(converted.run(calls, signature, kernels), expected, strict=True)
        for key in theirs
    ]
    return np.max(errors)


def quantize(path, mode, examples, *flags):
    """`examples` is a dict of arrays to calibrate on, a list of those, or None."""
    with tempfile.TemporaryDirectory() as folder:
        for i, batch in enumerate([examples] if isinstance(examples, dict) else examples or []):
            np.savez(path_of_batch := Path(folder, f"{i}.npz"), **batch)
            flags += ("--calibration", path_of_batch)
        return convert(path, "--quantize", mode, *flags)


class Graph:
    """The graph that `function` builds, and TensorFlow's outputs on these arrays."""

    def __init__(self, function, *arrays, shapes=None):
        shapes = shapes or [x.shape for x in arrays]
        specs = [tf.TensorSpec(shape, x.dtype) for shape, x in zip(shapes, arrays, strict=True)]
        self.graph, self.names = frozen(function, *specs)
        self.inputs = {f"x{i}:0": x for i, x in enumerate(arrays)}
        self.expected = self.run(self.inputs)

    def run(self, inputs):
        with tf.compat.v1.Session(graph=self.graph) as session:
            return session.run({name: name for name in self.names}, inputs)

    def quantize(self, mode, *flags, calibrated=True):
        with tempfile.NamedTemporaryFile(suffix=".pb") as file:
            file.write(self.graph.as_graph_def().SerializeToString())
            file.flush()
            ends = [f"--fetch={name}" for name in self.names] + [
                f"--feed={key}" for key in self.inputs
            ]
            return quantize(file.name, mode, self.inputs if calibrated else None, *ends, *flags)

    def error(self, converted):
        return errors_in_litert(converted, [self.inputs], [self.expected])

    def check(self, mode, *flags, bound=None, calibrated=True):
        converted = self.quantize(mode, *flags, calibrated=calibrated)
        assert self.error(converted) <= (bound or BOUNDS[mode]), converted.report
        return converted


def operands(converted, op):
    """For each such op, the tensors that it takes and then those that it gives."""
    graphs = converted.model.subgraphs
    nodes = [(g, node) for g in graphs for node in g.operators or []]
    return [
        [g.tensors[i] for i in (*node.inputs, *node.outputs) if i >= 0]
        for name, (g, node) in zip(converted.ops, nodes, strict=True)
        if name == op
    ]


def dtypes(converted, op):
    return [[_TYPE_NAMES.get(t.type) for t in tensors] for tensors in operands(converted, op)]


def dtypes_in(converted):
    return {_TYPE_NAMES.get(t.type) for g in converted.model.subgraphs for t in g.tensors}
