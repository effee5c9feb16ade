"""A ranker fed serialized tf.Examples by one C program, on tufa and on libtensorflow."""

import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import ROOT
from .native import STAND_IN_FLAGS, compile_c, signature_nodes, tensorflow_flags
from .table import figure, print_head, print_row

SIZES = {"1": (1, 1), "10": (10, 10), "100": (100, 100), "500": (500, 500), "1 to 500": (1, 500)}
CALLS, WARM_UP = 300, 20  # of each size, in each round


@dataclass
class Row:
    examples: str
    microseconds: dict[str, tuple[float, float]]  # each library's p50 and p99


def _cached_model(cache: Path) -> Path:
    folder = (cache / "ExampleRanker").absolute()
    if not (folder / "records.npy").exists():
        command = [sys.executable, "-m", "bench.ranker_model", str(folder)]
        subprocess.run(command, cwd=ROOT, check=True)
    return folder


def _make_calls(folder: Path) -> tuple[np.ndarray, bytes]:
    """How many records each call has, by size and in order; and all the calls, encoded."""
    records = [bytes.fromhex(record.decode()) for record in np.load(folder / "records.npy")]
    sized = np.array([struct.pack("I", len(record)) + record for record in records], object)
    random = np.random.default_rng(0)
    counts = np.array([random.integers(a, b + 1, WARM_UP + CALLS) for a, b in SIZES.values()])
    calls = (struct.pack("I", n) + b"".join(random.choice(sized, n)) for n in counts.flat)
    return counts, b"".join(calls)


def _run(command: list[str], calls: Path, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times after warming up, by size; and all the scores."""
    with calls.open("rb") as source, tempfile.TemporaryFile() as sink:
        done = subprocess.run(command, stdin=source, stdout=sink, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        sink.seek(0)
        answers = np.fromfile(sink, np.float32)
    starts = np.cumsum(counts.ravel() + 1) - counts.ravel() - 1
    return answers[starts].reshape(counts.shape)[:, WARM_UP:], np.delete(answers, starts)


def _measure(model: Path, scratch: Path, threads: int, rounds: int) -> dict[str, np.ndarray]:
    """Each library's p50 and p99 for each size, on the number of threads that suits it."""
    libraries = {"tufa": STAND_IN_FLAGS, "libtensorflow": tensorflow_flags()}
    programs = {name: compile_c(scratch / name, ["rank.c"], how) for name, how in libraries.items()}
    counts, calls = _make_calls(model)
    (scratch / "calls").write_bytes(calls)
    nodes = signature_nodes(model / "model", "serving_default", "examples", "scores")
    times: dict[str, dict[int, list[np.ndarray]]] = {name: {} for name in programs}
    for count in sorted({1, threads}) * rounds:
        scores = {}
        for name, program in programs.items():
            command = [str(program), str(model / "model"), str(count), *nodes]
            taken, scores[name] = _run(command, scratch / "calls", counts)
            times[name].setdefault(count, []).append(taken)
        if not np.allclose(scores["tufa"], scores["libtensorflow"], atol=1e-5):
            raise SystemExit("tufa does not give libtensorflow's scores")
    return {
        name: np.min([np.percentile(np.hstack(t), [50, 99], axis=1).T for t in by.values()], axis=0)
        for name, by in times.items()
    }


def report(cache: Path, threads: int, rounds: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        figures = _measure(_cached_model(cache), Path(scratch), threads, rounds)
    columns = [f"{name}, {point}" for point in ("p50", "p99") for name in (*figures, "Lead")]
    caption = f"Threads: at most {threads}. Microseconds for a call to a ranker of tf.Examples."
    print_head(caption, ["Examples", *columns])
    rows = []
    for index, size in enumerate(SIZES):
        rows.append(Row(size, {name: tuple(of[index].tolist()) for name, of in figures.items()}))
        pairs = zip(*rows[-1].microseconds.values())
        cells = [(figure(ours), figure(other), f"**{other / ours:.1f}x**") for ours, other in pairs]
        print_row([size, *cells[0], *cells[1]])
    return rows
