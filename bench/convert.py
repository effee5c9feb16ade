"""Makes a case out of a Keras model: the export that tufa opens, TensorFlow's answer, and frozen
forms of a fixed shape for the other engines."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from .models import INPUT, MODELS, OUTPUT, Model, build, export
from .respell import LITE_SPELLINGS, SPELLINGS, respell
from .to_onnx import to_onnx

INT8_STEPS = 4  # twice what LiteRT's own kernels differ by


def _trace(network: Any, model: Model) -> Any:
    def call(x: Any) -> Any:
        y = network(x, training=False)
        is_row = y.shape.rank > len(network.output_shape)  # as respelled 1-D layers leave it
        return tf.squeeze(y, 1) if is_row else y

    traced = tf.function(call, autograph=False)
    return traced.get_concrete_function(tf.TensorSpec(model.shape, model.dtype, INPUT))


def _graph_def(network: Any, model: Model) -> bytes:
    frozen = convert_variables_to_constants_v2(_trace(network, model), lower_control_flow=False)
    return frozen.graph.as_graph_def().SerializeToString()


def _lite_converter(network: Any, model: Model) -> Any:
    owner = tf.Module()
    owner.state = [variable.value for variable in network.variables]
    return tf.lite.TFLiteConverter.from_concrete_functions([_trace(network, model)], owner)


def _mnn(onnx: Path) -> bytes:
    """Calls the converter itself: its wrapper in MNN.tools installs a package and reports each use.
    It cannot share a process with TensorFlow."""
    convert = [sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)"]
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "model.mnn"
        flags = [
            "-f",
            "ONNX",
            "--useOriginRNNImpl",
            "--modelFile",
            str(onnx),
            "--MNNModel",
            str(target),
        ]
        subprocess.run([*convert, *flags], cwd=folder, check=True)
        return target.read_bytes()


def _write_forms(network: Any, model: Model, folder: Path) -> None:
    def write(name: str, convert: Callable[[], bytes]) -> None:
        try:
            (folder / name).write_bytes(convert())
        except Exception as error:
            (folder / f"{name}.failed").write_text(f"{type(error).__name__}: {error}")

    write("written.pb", lambda: _graph_def(network, model))
    write("written.tflite", lambda: _lite_converter(network, model).convert())
    if respell(network, LITE_SPELLINGS):
        write("respelled.tflite", lambda: _lite_converter(network, model).convert())
    respell(network, SPELLINGS)
    write("respelled.pb", lambda: _graph_def(network, model))
    write("respelled.onnx", lambda: to_onnx(folder / "respelled.pb"))
    write("respelled.mnn", lambda: _mnn(folder / "respelled.onnx"))


def _float_case(model: Model, folder: Path) -> dict[str, Any]:
    network, x = build(model), model.sample()
    export(network, folder / "model")
    np.savez(folder / "inputs.npz", **{INPUT: x})
    np.savez(folder / "expected.npz", **{OUTPUT: network(x, training=False).numpy()})
    _write_forms(network, model, folder)
    return {"model": "model", "format": "savedmodel", "signature": "serving_default"}


def _int8_case(model: Model, folder: Path) -> dict[str, Any]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    converter = _lite_converter(build(model), model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([model.sample(seed=n)] for n in range(3, 7))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    path = folder / "model.tflite"
    path.write_bytes(converter.convert())

    lite = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    lite.allocate_tensors()
    (source,), (sink,) = lite.get_input_details(), lite.get_output_details()
    x = np.random.default_rng(0).integers(-128, 128, model.shape).astype(np.int8)
    lite.set_tensor(source["index"], x)
    lite.invoke()
    np.savez(folder / "inputs.npz", **{source["name"]: x})
    np.savez(folder / "expected.npz", **{sink["name"]: lite.get_tensor(sink["index"])})
    limits = {"rtol": 0, "atol": INT8_STEPS, "traits": ["quantized"]}
    return {"model": path.name, "format": "tflite", **limits}


def write_case(model: Model, folder: Path) -> None:
    """case.json comes last, so a folder that has it is whole."""
    facts = (_int8_case if model.int8 else _float_case)(model, folder)
    defaults = {"rtol": 1e-4, "atol": 1e-4, "traits": []}
    (folder / "case.json").write_text(json.dumps(defaults | facts))


if __name__ == "__main__":
    write_case(MODELS[sys.argv[1]], Path(sys.argv[2]))
