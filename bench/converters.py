"""`tufa convert` against TensorFlow's converter: how long each takes, and the size and the speed in
LiteRT of what it writes."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import ROOT, Case
from .models import INPUT, MODELS
from .table import figure, print_head, print_row, spread

NAMES = ["MobileNetV2", "ResNet50"]
CALIBRATION_IMAGES = 8
RUNS_PER_SAMPLE = 3


@dataclass
class Row:
    model: str
    kind: str  # "float" or "int8"
    # Each pair is tufa's and TensorFlow's.
    seconds: tuple[float, float]
    sizes: tuple[int, int]
    speed_ratios: list[float]  # TensorFlow's file's time over ours


def _by_tufa(case: Case, calibration: Path | None, output: Path) -> None:
    flags = ["--quantize", "int8", "--calibration", str(calibration)] if calibration else []
    command = [str(ROOT / "build/bin/tufa"), "convert", str(case.model), "--output", str(output)]
    subprocess.run([*command, "--no-check", *flags], check=True, stdout=subprocess.DEVNULL)


def _by_tensorflow(case: Case, calibration: Path | None, output: Path) -> None:
    import tensorflow as tf

    converter = tf.lite.TFLiteConverter.from_saved_model(str(case.model), [case.signature])
    if calibration:
        images = np.load(calibration)[INPUT]
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([image[None]] for image in images)
    output.write_bytes(converter.convert())


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _lite_call(path: Path, case: Case, threads: int) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(str(path), num_threads=threads).get_signature_runner()
    runner(**case.inputs)
    return lambda: runner(**case.inputs)


def _measure(name: str, case: Case, kind: str, folder: Path, rounds: int) -> Row:
    calibration = folder / "calibration.npz" if kind == "int8" else None
    if calibration:
        model = MODELS[name]
        np.savez(calibration, **{INPUT: model.sample((CALIBRATION_IMAGES, *model.shape[1:]))})
    ours, theirs = folder / "ours.tflite", folder / "theirs.tflite"
    converting = [
        (
            _seconds(_by_tufa, case, calibration, ours),
            _seconds(_by_tensorflow, case, calibration, theirs),
        )
        for _ in range(min(rounds, 3))
    ]
    calls = [_lite_call(path, case, threads=1) for path in (ours, theirs)]
    running = [
        [min(_seconds(call) for _ in range(RUNS_PER_SAMPLE)) for call in calls]
        for _ in range(rounds)
    ]
    our_seconds, their_seconds = map(statistics.median, zip(*converting))
    sizes = ours.stat().st_size, theirs.stat().st_size
    return Row(name, kind, (our_seconds, their_seconds), sizes, [b / a for a, b in running])


def report(cases: list[Case], rounds: int) -> list[Row]:
    import tensorflow  # noqa: F401  # its import is not held against it

    caption = "Converting a SavedModel, without tufa's self-check; then the file in LiteRT."
    columns = ["Model", "tufa, s", "TensorFlow, s", "Lead", "File size", "Lead of the file"]
    print_head(caption, columns)
    rows = []
    for name, case in zip(NAMES, cases, strict=True):
        for kind in "float", "int8":
            with tempfile.TemporaryDirectory() as folder:
                rows.append(row := _measure(name, case, kind, Path(folder), rounds))
            lead, size = row.seconds[1] / row.seconds[0], row.sizes[0] / row.sizes[1]
            figures = [*map(figure, row.seconds), f"**{lead:.0f}x**", f"{size:.1%}"]
            print_row([f"{name}, {kind}", *figures, spread(row.speed_ratios)])
    return rows
