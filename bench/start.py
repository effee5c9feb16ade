"""From the start of a C program to its first answer, on libtufa and on libtensorflow."""

import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .cases import Case
from .native import TUFA, tensorflow_flags
from .native.first_answer import arguments_for, compile_asker, started
from .table import figure, print_head, print_row

MODEL = "MobileNetV2"


@dataclass
class Row:
    library: str
    milliseconds: float
    peak_mib: float


def _compile_programs(folder: Path) -> dict[str, Path]:
    return {
        f"lib{name}": compile_asker(folder / name, name, flags)
        for name, flags in {"tufa": TUFA, "tensorflow": tensorflow_flags()}.items()
    }


def report(case: Case, threads: int, rounds: int) -> list[Row]:
    arguments = arguments_for(case, threads)
    with tempfile.TemporaryDirectory() as folder:
        programs = _compile_programs(Path(folder))
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in programs}
        for _ in range(rounds):
            for name, program in programs.items():
                with started([str(program), *arguments], case) as asker:
                    samples[name].append((asker.first_milliseconds, asker.peak_mib()))
    rows = [Row(name, *map(statistics.median, zip(*runs))) for name, runs in samples.items()]

    caption = f"Threads: {threads}. From process start to the first answer of {MODEL}, medians."
    print_head(caption, ["Library", "Milliseconds", "Peak memory, MiB"])
    for row in rows:
        print_row([row.library, figure(row.milliseconds), figure(row.peak_mib)])
    ours, theirs = rows
    leads = theirs.milliseconds / ours.milliseconds, theirs.peak_mib / ours.peak_mib
    print_row(["tufa's lead", *(f"**{lead:.1f}x**" for lead in leads)])
    return rows
