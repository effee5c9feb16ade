"""The other engines, each set up for latency in float32. An engine is imported only by the process
that runs it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .cases import FROZEN_OUTPUT, Case


@dataclass
class Bound:
    run: Callable[[], object]
    read: Callable[[Any], list[np.ndarray]]  # the outputs, given what `run` returned

    def answer(self) -> list[np.ndarray]:
        return self.read(self.run())


def _graph_def(tf: Any, file: Path) -> Any:
    from google.protobuf import text_format

    if file.suffix == ".pbtxt":
        return text_format.Parse(file.read_bytes(), tf.compat.v1.GraphDef())
    return tf.compat.v1.GraphDef.FromString(file.read_bytes())


def _tensor_name(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def _import(tf: Any, session: Any, case: Case, file: Path) -> tuple[list[str], list[str]]:
    """Returns the names of the tensors to feed and to fetch."""
    if file.is_dir():
        meta_graph = tf.compat.v1.saved_model.load(session, case.tags or ["serve"], str(file))
        signature = meta_graph.signature_def[case.signature]
        feeds = [signature.inputs[k].name if k in signature.inputs else k for k in case.inputs]
        return feeds, [signature.outputs[key].name for key in case.expected]
    tf.import_graph_def(_graph_def(tf, file), name="")
    fetches = list(case.expected) if file == case.model else [FROZEN_OUTPUT]
    return list(map(_tensor_name, case.inputs)), list(map(_tensor_name, fetches))


def _import_for_xla(tf: Any, _session: Any, case: Case, file: Path) -> tuple[list[str], list[str]]:
    ((name, array),) = case.inputs.items()

    @tf.function(jit_compile=True, autograph=False)
    def whole(x: Any) -> Any:
        return tf.import_graph_def(_graph_def(tf, file), {name: x}, [FROZEN_OUTPUT])[0]

    x = tf.compat.v1.placeholder(array.dtype, array.shape)
    return [x.name], [whole(x).name]


def tensorflow(
    case: Case, file: Path, threads: int, one_dnn: bool = False, xla: bool = False
) -> Bound:
    """A session's callable, which costs far less a call than a tf.function does."""
    os.environ.update(TF_ENABLE_ONEDNN_OPTS=str(int(one_dnn)), TF_NUM_INTRAOP_THREADS=str(threads))
    import tensorflow as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions, ConfigProto

    # -1 runs ops on the caller's thread, and saves a hand-over.
    config = ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=-1)
    with tf.Graph().as_default():
        session = tf.compat.v1.Session(config=config)
        feeds, fetches = (_import_for_xla if xla else _import)(tf, session, case, file)
    fed = dict(zip(feeds, case.inputs.values()))  # a signature may have two keys for one tensor
    run = session._make_callable_from_options(CallableOptions(feed=list(fed), fetch=fetches))
    return Bound(partial(run, *fed.values()), list)


def litert(case: Case, file: Path, threads: int, with_arrays: bool = False) -> Bound:
    """With XNNPACK, as it is by default."""
    from ai_edge_litert.interpreter import Interpreter

    lite = Interpreter(str(file), num_threads=threads)

    def indices(tensors: list[Any], names: Iterable[str]) -> list[int]:
        """A converted file has one input and one output, under names of its own."""
        by_name = {tensor["name"]: tensor["index"] for tensor in tensors}
        return [by_name[name] for name in (names if file == case.model else by_name)]

    inputs = dict(zip(indices(lite.get_input_details(), case.inputs), case.inputs.values()))
    for index, array in inputs.items():
        lite.resize_tensor_input(index, array.shape)
    lite.allocate_tensors()
    for index, array in inputs.items():
        lite.set_tensor(index, array)
    outputs = indices(lite.get_output_details(), case.expected)
    if not with_arrays:
        return Bound(lite._interpreter.Invoke, lambda _: list(map(lite.get_tensor, outputs)))
    ((index, array),), (output,) = inputs.items(), outputs

    def call() -> np.ndarray:
        lite.set_tensor(index, array)
        lite.invoke()
        return lite.get_tensor(output)

    return Bound(call, lambda result: [result])


def onnx_runtime(case: Case, file: Path, threads: int) -> Bound:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = ort.InferenceSession(file, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for tensor, array in zip(session.get_inputs(), case.inputs.values()):
        binding.bind_cpu_input(tensor.name, array)
    outputs = [np.empty_like(array) for array in case.expected.values()]
    for tensor, array in zip(session.get_outputs(), outputs):
        binding.bind_ortvalue_output(tensor.name, ort.OrtValue.ortvalue_from_numpy(array))
    run = partial(session._sess.run_with_iobinding, binding._iobinding, ort.RunOptions())
    return Bound(run, lambda _: outputs)


def openvino(case: Case, file: Path, threads: int) -> Bound:
    import openvino as ov

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # else it may take fewer threads than the others
        "INFERENCE_PRECISION_HINT": "f32",
        "CPU_DENORMALS_OPTIMIZATION": True,
    }
    request = ov.Core().compile_model(file, "CPU", settings).create_infer_request()
    for tensor, array in zip(request.input_tensors, case.inputs.values()):
        tensor.data[...] = array
    # The base class's, which takes the inputs as they are bound and shares its outputs.
    run = partial(ov._pyopenvino.InferRequest.infer, request, {}, True, False)
    return Bound(run, lambda outputs: list(outputs.values()))


def mnn(case: Case, file: Path, threads: int) -> Bound:
    import MNN

    interpreter = MNN.Interpreter(str(file))
    session = interpreter.createSession({"numThread": threads, "precision": "high"})
    (array,), (expected,) = case.inputs.values(), case.expected.values()

    def host_tensor(array: np.ndarray) -> Any:
        kind = MNN.Halide_Type_Float if array.dtype.kind == "f" else MNN.Halide_Type_Int
        return MNN.Tensor(array.shape, kind, array, MNN.Tensor_DimensionType_Caffe)

    def read(_: Any) -> list[np.ndarray]:
        output = host_tensor(np.zeros_like(expected))
        interpreter.getSessionOutput(session).copyToHostTensor(output)
        return [output.getNumpyData().copy()]

    interpreter.getSessionInput(session).copyFrom(host_tensor(array))
    return Bound(partial(interpreter.runSession, session), read)
