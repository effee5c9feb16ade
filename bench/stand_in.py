"""What the stand-in for libtensorflow costs: time over tufa.h, and bytes."""

import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .cases import Case
from .native import BUILD, STAND_IN, STAND_IN_FLAGS, TUFA
from .native.first_answer import arguments_for, compile_asker, started
from .table import figure, print_head, print_row, spread

MODEL = "MobileNetV2"
TURNS, RUNS = 8, 6  # in each round, and in each turn


@dataclass
class Row:
    call: str
    milliseconds: float
    costs: list[float]  # its time over tufa_run's, each round
    stripped_mb: float


def _stripped_mb(library: Path, folder: Path) -> float:
    subprocess.run(["strip", "-o", folder / "stripped", library], check=True)
    return (folder / "stripped").stat().st_size / 1e6


def _round(ours: list[str], theirs: list[str], case: Case) -> list[float]:
    """New processes, since where their memory lies makes more difference than the call does."""
    with started(ours, case) as first, started(theirs, case) as second:
        turns = [[min(each.time_runs(RUNS)) for each in (first, second)] for _ in range(TURNS)]
    return [statistics.median(times) for times in zip(*turns)]


def report(case: Case, threads: int, rounds: int) -> list[Row]:
    arguments = arguments_for(case, threads)
    apis = {
        "tufa": TUFA,
        "tensorflow": STAND_IN_FLAGS,
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, theirs = (
            [str(compile_asker(folder / api, api, apis[api])), *arguments] for api in apis
        )
        times = list(zip(*(_round(ours, theirs, case) for _ in range(rounds))))
        sizes = [_stripped_mb(library, folder) for library in (BUILD / "lib/libtufa.so", STAND_IN)]
    rows = [
        Row(call, statistics.median(own), [a / b for a, b in zip(own, times[0])], size)
        for call, own, size in zip(["tufa_run", "TF_SessionRun"], times, sizes)
    ]
    columns = ["Call", "Milliseconds", "Time over tufa_run's", "Its library, stripped, MB"]
    print_head(f"Threads: {threads}. A run of {MODEL} from C.", columns)
    for row in rows:
        cost = spread(row.costs) * (row is not rows[0])
        print_row([row.call, figure(row.milliseconds), cost, figure(row.stripped_mb)])
    return rows
