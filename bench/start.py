"""From the start of a C program to its first answer, on libtufa and on libtensorflow."""

import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import Case
from .models import INPUT, OUTPUT
from .native import TUFA, compile_c, link_flags
from .table import figure, print_head, print_row

MODEL = "MobileNetV2"


@dataclass
class Row:
    library: str
    milliseconds: float
    peak_mib: float


def _compile_programs(folder: Path) -> dict[str, Path]:
    import tensorflow as tf

    # The wheel's libraries hold the whole C API, and need no Python.
    libraries = "libtensorflow_cc.so.2", "libtensorflow_framework.so.2"
    theirs = link_flags(Path(tf.sysconfig.get_include()), Path(tf.sysconfig.get_lib()), *libraries)
    return {
        f"lib{name}": compile_c(folder / name, ["first_answer.c", f"ask_{name}.c"], flags)
        for name, flags in {"tufa": TUFA, "tensorflow": theirs}.items()
    }


def _arguments(case: Case, threads: int) -> list[str]:
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    saved = SavedModel.FromString((case.model / "saved_model.pb").read_bytes())
    signature = saved.meta_graphs[0].signature_def[case.signature]
    nodes = [end.name.split(":")[0] for end in (signature.inputs[INPUT], signature.outputs[OUTPUT])]
    return [str(word) for word in (case.model, threads, *nodes, *case.inputs[INPUT].shape)]


def _first_answer(command: list[str], case: Case) -> tuple[float, float]:
    """Milliseconds, and peak MiB."""
    expected, start = case.expected[OUTPUT], time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        process.stdin.write(case.inputs[INPUT].tobytes())
        process.stdin.flush()
        answer = np.frombuffer(process.stdout.read(expected.nbytes), np.float32)
        milliseconds = 1000 * (time.perf_counter() - start)
        if answer.size != expected.size or not case.accepts([answer.reshape(expected.shape)]):
            raise SystemExit(f"{command[0]} does not give the expected outputs for {case.model}")
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return milliseconds, int(peak) / 1024


def report(case: Case, threads: int, rounds: int) -> list[Row]:
    arguments = _arguments(case, threads)
    with tempfile.TemporaryDirectory() as folder:
        programs = _compile_programs(Path(folder))
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in programs}
        for _ in range(rounds):
            for name, program in programs.items():
                samples[name].append(_first_answer([str(program), *arguments], case))
    rows = [Row(name, *map(statistics.median, zip(*runs))) for name, runs in samples.items()]

    caption = f"Threads: {threads}. From process start to the first answer of {MODEL}, medians."
    print_head(caption, ["Library", "Milliseconds", "Peak memory, MiB"])
    for row in rows:
        print_row([row.library, figure(row.milliseconds), figure(row.peak_mib)])
    ours, theirs = rows
    leads = theirs.milliseconds / ours.milliseconds, theirs.peak_mib / ours.peak_mib
    print_row(["tufa's lead", *(f"**{lead:.1f}x**" for lead in leads)])
    return rows
