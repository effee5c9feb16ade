"""What is timed: a model on disk, one set of inputs, and the outputs that they must give.

A case is a folder with case.json, inputs.npz, expected.npz and the model, as in the corpus."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
FROZEN_OUTPUT = "Identity:0"  # as TensorFlow names a function's only result


@dataclass(frozen=True)
class Case:
    folder: Path
    model: Path
    format: str  # "savedmodel", "graphdef" or "tflite"
    inputs: dict[str, np.ndarray]
    expected: dict[str, np.ndarray]
    rtol: float
    atol: float
    signature: str | None
    tags: list[str] | None
    quantized: bool
    stateful: bool

    def _matches(self, actual: np.ndarray, expected: np.ndarray) -> bool:
        if actual.shape != expected.shape:
            return False
        if expected.dtype.kind in "fc":
            return np.allclose(actual, expected, self.rtol, self.atol, equal_nan=True)
        if self.quantized and expected.dtype.kind in "iu" and expected.itemsize <= 2:
            return np.allclose(actual.astype(int), expected, 0, self.atol)
        return np.array_equal(actual.astype("S") if actual.dtype == object else actual, expected)

    def accepts(self, outputs: list[np.ndarray]) -> bool:
        pairs = zip(outputs, self.expected.values(), strict=True)
        return all(self._matches(np.asarray(actual), expected) for actual, expected in pairs)


def read_case(folder: Path) -> Case:
    facts = json.loads((folder / "case.json").read_text())
    return Case(
        folder=folder,
        model=folder / facts["model"],
        format=facts["format"],
        inputs=dict(np.load(folder / "inputs.npz")),
        expected=dict(np.load(folder / "expected.npz")),
        rtol=facts["rtol"],
        atol=facts["atol"],
        signature=facts.get("signature"),
        tags=facts.get("tags"),
        quantized="quantized" in facts["traits"],
        stateful="stateful" in facts["traits"],
    )


def cached_case(name: str, cache: Path) -> Case:
    """One of MODELS, which a process of its own converts if the cache lacks it."""
    folder = (cache / name).absolute()
    if not (folder / "case.json").exists():
        print(f"converting {name} into {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "convert.log", "w") as log:
            command = [sys.executable, "-m", "bench.convert", name, str(folder)]
            if subprocess.run(command, cwd=ROOT, stdout=log, stderr=log).returncode:
                sys.exit(f"{name} did not convert: see {log.name}")
    return read_case(folder)
