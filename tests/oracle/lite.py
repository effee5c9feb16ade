"""Checks of .tflite files against LiteRT's reference kernels."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from .arrays import as_array
from .compare import Comparison, noting
from .graphs import written
from .runner import PATHS, run_steps
from .seeds import save_lite_seeds

RESOLVERS = {False: "BUILTIN_REF", True: "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "xnnpack": "BUILTIN"}


def _run_first_subgraph(interpreter, inputs):
    details = {detail["name"]: detail for detail in interpreter.get_input_details()}
    for name, array in inputs.items():
        if tuple(details[name]["shape"]) != array.shape:
            interpreter.resize_tensor_input(details[name]["index"], array.shape)
    interpreter.allocate_tensors()
    for name, array in inputs.items():
        interpreter.set_tensor(details[name]["index"], array)
    interpreter.invoke()
    return {d["name"]: interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()}


def _run_litert(model, inputs, signature, calls, optimized):
    """Returns the inputs by name, and each call's outputs."""
    resolver = tf.lite.experimental.OpResolverType[RESOLVERS[optimized]]
    interpreter = tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    runner = interpreter.get_signature_list() and interpreter.get_signature_runner(signature)
    if not isinstance(inputs, dict):
        details = interpreter.get_input_details()
        keys = {d["index"]: key for key, d in runner.get_input_details().items()} if runner else {}
        inputs = {keys.get(d["index"], d["name"]): x for d, x in zip(details, inputs, strict=True)}
    inputs = {name: as_array(value) for name, value in inputs.items()}
    runs = [
        runner(**inputs) if runner else _run_first_subgraph(interpreter, inputs)
        for _ in range(calls)
    ]
    return inputs, [{name: as_array(np.asarray(x)) for name, x in run.items()} for run in runs]


def check_lite(
    model, inputs, signature=None, calls=1, tuned_atol=None, optimized=False, **comparison
):
    """`model` is a path or bytes; `inputs` is a dict, or a list in the first subgraph's order.

    `tuned_atol` replaces `atol` on the tuned path. `optimized` takes LiteRT's usual kernels, for an
    op that its reference set lacks or gets wrong; "xnnpack" adds that delegate. Returns the last
    call's outputs, by name.
    """
    model = bytes(model) if isinstance(model, bytes | bytearray) else Path(model).read_bytes()
    save_lite_seeds(model)
    inputs, expected = _run_litert(model, inputs, signature, calls, optimized)
    with written(model, ".tflite") as path:
        for description, options in PATHS.items():
            if tuned_atol is not None and not options:
                comparison["atol"] = tuned_atol
            with noting(f"on {description}"):
                actual = run_steps(path, [(signature, inputs)] * calls, **options)
                Comparison(**comparison).check(actual, expected)
    return expected[-1]
