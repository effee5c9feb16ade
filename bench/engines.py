"""The engines, and the files of a case that each may run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from . import peers
from .cases import Case
from .tufa_engine import Tufa


class Runner(Protocol):
    """A model with its inputs bound."""

    @property
    def run(self) -> Callable[[], object]:
        """The engine's own call, with no Python and no copy around it."""

    def answer(self) -> list[np.ndarray]: ...


@dataclass(frozen=True)
class Engine:
    title: str
    load: Callable[[Case, Path, int], Runner]
    forms: tuple[str, ...] = ()  # converted files; where there are several, its fastest counts
    formats: tuple[str, ...] = ()  # of the case's own model, for when there is no such file
    sets_the_bar: bool = True

    def files(self, case: Case) -> list[Path]:
        converted = [path for form in self.forms if (path := case.folder / form).exists()]
        return converted or [case.model] * (case.format in self.formats)


TF_FORMATS = ("savedmodel", "graphdef")
RIVALS = {
    "tufa": Engine("tufa", Tufa, (), (*TF_FORMATS, "tflite"), sets_the_bar=False),
    "tensorflow": Engine(
        "TensorFlow", peers.tensorflow, ("respelled.pb", "written.pb"), TF_FORMATS
    ),
    "onednn": Engine(
        "with oneDNN",
        partial(peers.tensorflow, one_dnn=True),
        ("respelled.pb", "written.pb"),
        TF_FORMATS,
    ),
    "xla": Engine("with XLA", partial(peers.tensorflow, xla=True), ("written.pb",)),
    "litert": Engine("LiteRT", peers.litert, ("written.tflite", "respelled.tflite"), ("tflite",)),
    "onnxruntime": Engine("ONNX Runtime", peers.onnx_runtime, ("respelled.onnx",)),
    "openvino": Engine("OpenVINO", peers.openvino, ("written.pb", "respelled.onnx")),
    # Shown for reference. The lead is over the engines that TensorFlow's users turn to.
    "mnn": Engine("MNN", peers.mnn, ("respelled.mnn",), sets_the_bar=False),
}
# With other ways of calling them, for the tables that compare those.
ENGINES = RIVALS | {
    "devices": replace(RIVALS["tufa"], load=partial(Tufa, divided=True)),
    "tufa-arrays": replace(RIVALS["tufa"], load=partial(Tufa, with_arrays=True)),
    "litert-arrays": replace(RIVALS["litert"], load=partial(peers.litert, with_arrays=True)),
}
