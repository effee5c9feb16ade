"""`tufa grad` against tf.GradientTape."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from .cli import tufa
from .compare import assert_same, noting


def run_grad(model, inputs, *flags):
    """The gradients, by name."""
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "inputs.npz"), Path(folder, "gradients.npz")
        np.savez(given, **inputs)
        tufa("grad", model, "--inputs", given, "--output", result, *flags)
        return dict(np.load(result))


def assert_same_gradient(actual, expected, share=2e-5):
    """A gradient's elements are sums that may cancel, so the room is a share of the largest."""
    expected = tf.convert_to_tensor(expected).numpy()
    assert np.nanmax(np.abs(expected)) > 0, "zeros would prove little"
    assert_same(actual, expected, rtol=0, atol=share * np.nanmax(np.abs(expected)))


def variable_names(path, loaded):
    """What --wrt calls each variable that serving_default uses, with that variable."""
    from tensorflow.python.saved_model import loader_impl

    graph = loader_impl.parse_saved_model(str(path)).meta_graphs[0]
    output = next(iter(graph.signature_def["serving_default"].outputs.values())).name
    nodes = {node.name: node for node in graph.graph_def.node}
    function = loaded.signatures["serving_default"]
    call = nodes[output.split(":")[0]]
    names = call.input[len(call.input) - len(function.captured_inputs) :]
    by_handle = {id(variable.handle): variable for variable in function.variables}
    pairs = zip(names, function.captured_inputs, strict=True)
    return {name: by_handle[id(handle)] for name, handle in pairs if id(handle) in by_handle}


def check_saved_gradients(path, inputs, element=None, variables=False, paths=None, **room):
    """With respect to each float input, and to each trainable variable if asked."""
    loaded = tf.saved_model.load(str(path))
    tensors = {key: tf.constant(array) for key, array in inputs.items()}
    sources = {key: tensor for key, tensor in tensors.items() if tensor.dtype.is_floating}
    if variables:
        sources |= {key: v for key, v in variable_names(path, loaded).items() if v.trainable}
    with tf.GradientTape() as tape:
        tape.watch(sources)
        (y,) = loaded.signatures["serving_default"](**tensors).values()
        y = y if element is None else tf.reshape(y, [-1])[element]
    expected = tape.gradient(y, sources)
    flags = [word for key in sources for word in ("--wrt", key)]
    flags += [] if element is None else ["--element", element]
    for more in paths or ([], ["--reference"]):
        actual = run_grad(path, inputs, *flags, *more)
        assert list(actual) == list(sources)
        for key, gradient in expected.items():
            with noting(f"in the gradient for {key}, with {more}"):
                assert_same_gradient(actual[key], gradient, **room)


def save_function(function, folder, inputs, **options):
    """With open dimensions."""
    specs = [tf.TensorSpec([None] * x.ndim, x.dtype, key) for key, x in inputs.items()]
    concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
    module = tf.Module()
    module.weights = concrete.variables
    options = tf.saved_model.SaveOptions(**options)
    tf.saved_model.save(module, str(folder), signatures=concrete, options=options)
    return folder
