"""Checks that a graph gives TensorFlow's answers, and in which steps."""

import json

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from oracle import check_graph_def, random_array
from oracle.cli import tufa
from oracle.graphs import written


def values(*shape):
    return random_array(shape, np.float32, -2, 2)


def kernels_of(model, *flags):
    """The kernel of each step, in order."""
    profile = json.loads(tufa("bench", model, *flags, "--runs=1", "--profile", "--json").stdout)
    return [step["kernel"] for step in profile["steps"] if step["kernel"] != "control"]


def check_steps(build, *args, **tolerance):
    """Like check_graph, but returns the kernels that ran."""
    specs = [tf.TensorSpec(arg.shape, arg.dtype) for arg in args]
    concrete = tf.function(build, autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(concrete) if concrete.variables else concrete
    graph_def, fetches = frozen.graph.as_graph_def(), [output.name for output in frozen.outputs]
    feeds = {tensor.name: arg for tensor, arg in zip(frozen.inputs, args, strict=True)}
    check_graph_def(graph_def, feeds, fetches, **tolerance)
    with written(graph_def.SerializeToString(), ".pb") as path:
        return kernels_of(path, *(f"--fetch={name}" for name in fetches))
