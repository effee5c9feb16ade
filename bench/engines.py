"""An engine loads a case and gives a function that runs it once and returns numpy arrays.

All are called from Python, by the quickest route that each has.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import tufa_engine
from .cases import Case

Runner = Callable[[], list[np.ndarray]]
TENSORFLOW_FORMATS = ("keras", "savedmodel", "graphdef")


def _import_frozen(tf: Any, case: Case) -> list[str]:
    """With constant weights and a fixed shape, TensorFlow's optimiser can do the most."""
    from tensorflow.python.eager.context import eager_mode
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    with eager_mode():
        loaded = tf.saved_model.load(str(case.path))
        specs = [tf.TensorSpec(x.shape, x.dtype) for x in case.inputs.values()]
        traced = tf.function(loaded.serve).get_concrete_function(*specs)
        frozen = convert_variables_to_constants_v2(traced)
    tf.import_graph_def(frozen.graph.as_graph_def(), name="")
    return [tensor.name for tensor in frozen.inputs + frozen.outputs]


def _load_into(tf: Any, session: Any, case: Case) -> list[str]:
    """Returns the names of the input tensors, and then of the output ones."""
    if case.format == "keras":
        return _import_frozen(tf, case)
    if case.format == "graphdef":
        from google.protobuf import text_format

        graph, contents = tf.compat.v1.GraphDef(), case.path.read_bytes()
        if case.path.suffix == ".pbtxt":
            text_format.Parse(contents, graph)
        else:
            graph.ParseFromString(contents)
        tf.import_graph_def(graph, name="")
        return [*case.inputs, *case.outputs]
    meta_graph = tf.compat.v1.saved_model.load(session, case.tags, str(case.path))
    signature = meta_graph.signature_def[case.signature]
    inputs = [signature.inputs[k].name if k in signature.inputs else k for k in case.inputs]
    return inputs + [signature.outputs[key].name for key in case.outputs]


def _tensorflow(one_dnn: bool) -> Callable[[Case, int], Runner]:
    def load(case: Case, threads: int) -> Runner:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(one_dnn))
        os.environ["TF_NUM_INTRAOP_THREADS"] = str(threads)
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
        )
        with tf.Graph().as_default():
            session = tf.compat.v1.Session(config=config)
            names = _load_into(tf, session, case)
        feeds = list(case.inputs.values())
        run = session.make_callable(names[len(feeds) :], names[: len(feeds)])
        return lambda: run(*feeds)

    return load


def _litert(case: Case, threads: int) -> Runner:
    """With XNNPACK, as it is by default."""
    import tensorflow as tf

    interpreter = tf.lite.Interpreter(str(case.path), num_threads=threads)
    index = {tensor["name"]: tensor["index"] for tensor in interpreter.get_tensor_details()}
    for tensor in interpreter.get_input_details():
        if tuple(tensor["shape"]) != (shape := case.inputs[tensor["name"]].shape):
            interpreter.resize_tensor_input(tensor["index"], shape)
    interpreter.allocate_tensors()

    def run() -> list[np.ndarray]:
        for name, array in case.inputs.items():
            interpreter.set_tensor(index[name], array)
        interpreter.invoke()
        return [interpreter.get_tensor(index[name]) for name in case.outputs]

    return run


@dataclass
class Engine:
    load: Callable[[Case, int], Runner]
    formats: tuple[str, ...]


ENGINES = {
    "tufa": Engine(tufa_engine.Runner, (*TENSORFLOW_FORMATS, "tflite")),
    "TensorFlow": Engine(_tensorflow(one_dnn=False), TENSORFLOW_FORMATS),
    "with oneDNN": Engine(_tensorflow(one_dnn=True), TENSORFLOW_FORMATS),
    "LiteRT": Engine(_litert, ("tflite",)),
}
