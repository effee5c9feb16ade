"""Checks of traced functions and SavedModels."""

import inspect
import tempfile
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.trackable.base import Trackable

from .arrays import as_array, dtype_of
from .compare import Comparison, noting
from .coverage import note_graph
from .graphs import check_graph_def, make_constant
from .runner import PATHS, run_steps

tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def _call_signature(function, inputs):
    tensors = {key: tf.constant(array, dtype_of(array)) for key, array in inputs.items()}
    return {key: as_array(tensor) for key, tensor in function(**tensors).items()}


def check_saved_model(path, inputs, signature="serving_default", tags=None, calls=1, **comparison):
    """Returns the last call's outputs, by key.

    For several calls on one loaded model, `inputs` may be a list of dicts or of (signature, dict).
    """
    steps = inputs if isinstance(inputs, list) else [inputs]
    steps = [step if isinstance(step, tuple) else (signature, step) for step in steps] * calls
    steps = [(key, {name: as_array(x) for name, x in fed.items()}) for key, fed in steps]
    loaded = tf.saved_model.load(str(path), tags and tags.split(","))
    expected = [_call_signature(loaded.signatures[key], fed) for key, fed in steps]
    if (binary := Path(path, "saved_model.pb")).exists():
        for meta_graph in saved_model_pb2.SavedModel.FromString(binary.read_bytes()).meta_graphs:
            note_graph(meta_graph.graph_def)
    for description, options in PATHS.items():
        with noting(f"on {description}"):
            Comparison(**comparison).check(run_steps(path, steps, tags=tags, **options), expected)
    return expected[-1]


def _named_objects(function):
    """The tables, generators and modules that a function names, which saving must be told of."""
    if not inspect.isroutine(function):
        return [function] if isinstance(function, Trackable) else []
    scope = inspect.getclosurevars(function)
    values = [*scope.nonlocals.values(), *scope.globals.values()]
    values.append(getattr(function, "__self__", None))
    return [value for value in values if isinstance(value, Trackable)]


def _check_with_state(concrete, objects, inputs, keywords):
    module = tf.Module()
    module.objects = [*objects, *concrete.variables]
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures=concrete)
        outputs = check_saved_model(folder, inputs, **keywords)
    return [outputs[f"output_{index}"] for index in range(len(outputs))]


def check_function(function, *args, dynamic=False, track=(), **keywords):
    """Traces `function` on the arguments' shapes, or on unknown dimensions if `dynamic`.

    One that captures variables or tables goes through a SavedModel; `track` lists any that it
    reaches only indirectly. Returns the last call's outputs, as a flat list.
    """
    inputs = {f"input{index}": as_array(arg) for index, arg in enumerate(args)}
    specs = [
        tf.TensorSpec([None] * array.ndim if dynamic else array.shape, dtype_of(array), name)
        for name, array in inputs.items()
    ]

    def flattened(*tensors):
        outputs = tf.nest.flatten(function(*tensors), expand_composites=True)
        return [tf.convert_to_tensor(output) for output in outputs]

    concrete = tf.function(flattened, autograph=False).get_concrete_function(*specs)
    if any(captured.dtype == tf.resource for captured in concrete.captured_inputs):
        return _check_with_state(concrete, [*track, *_named_objects(function)], inputs, keywords)
    graph_def = concrete.graph.as_graph_def()
    captures = {inner.op.name: outer for outer, inner in concrete.graph.captures}
    for node in graph_def.node:
        if node.name in captures:
            make_constant(node, as_array(captures[node.name]))
    feeds = {tensor.name: array for tensor, array in zip(concrete.inputs, inputs.values())}
    return check_graph_def(graph_def, feeds, [t.name for t in concrete.outputs], **keywords)
