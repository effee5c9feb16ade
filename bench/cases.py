"""What is timed: a model on disk, and one set of inputs for it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .models import INPUT, export, sample


@dataclass
class Case:
    name: str
    path: Path
    format: str  # "keras", "savedmodel", "graphdef" or "tflite"
    inputs: dict[str, np.ndarray]
    outputs: list[str]
    rtol: float
    atol: float
    signature: str | None = None
    tags: list[str] | None = None
    quantized: bool = False


def keras_case(name: str, batch: int, folder: Path) -> Case:
    inputs = {INPUT: sample((batch, *export(name, folder / name)))}
    return Case(name, folder / name, "keras", inputs, ["output_0"], 1e-4, 1e-4, "serving_default")


def corpus_case(folder: Path) -> Case:
    """From a folder that holds case.json, inputs.npz, expected.npz and the model."""
    facts = json.loads((folder / "case.json").read_text())
    return Case(
        name=folder.name,
        path=folder / facts["model"],
        format=facts["format"],
        inputs=dict(np.load(folder / "inputs.npz")),
        outputs=list(np.load(folder / "expected.npz")),
        rtol=facts["rtol"],
        atol=facts["atol"],
        signature=facts.get("signature"),
        tags=facts.get("tags"),
        quantized="quantized" in facts["traits"],
    )
