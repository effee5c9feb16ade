"""Each engine runs in a process of its own, and they take turns, so that a noisy machine slows all
of them alike. Outputs are compared before anything is timed."""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from .engines import ENGINES, Runner
from .models import MODELS, export, sample

TURN_SECONDS = 0.4
SETTLE_SECONDS = 0.25  # for the last engine's threads to stop spinning

_loaded: tuple[Runner, np.ndarray]


def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _load(engine: str, folder: Path, shape: tuple[int, ...], threads: int) -> np.ndarray:
    global _loaded
    run, x = _loaded = ENGINES[engine](folder, shape, threads), sample(shape)
    return run(x)


def _take_turn() -> list[float]:
    run, x = _loaded
    run(x)
    times: list[float] = []
    while sum(times) < TURN_SECONDS or len(times) < 3:
        start = time.perf_counter()
        run(x)
        times.append(time.perf_counter() - start)
    return times


def measure(folder: Path, shape: tuple[int, ...], threads: int, rounds: int) -> dict[str, float]:
    """Each engine's median time for one run, in milliseconds."""
    with ExitStack() as stack:
        workers = {engine: stack.enter_context(_process()) for engine in ENGINES}
        outputs = {
            e: w.submit(_load, e, folder, shape, threads).result() for e, w in workers.items()
        }
        expected = outputs["TensorFlow"]
        for engine, output in outputs.items():
            np.testing.assert_allclose(output, expected, 0, 1e-4 * expected.std(), err_msg=engine)
        times: dict[str, list[float]] = {engine: [] for engine in ENGINES}
        for _ in range(rounds):
            for engine, worker in workers.items():
                time.sleep(SETTLE_SECONDS)
                times[engine] += worker.submit(_take_turn).result()
    return {engine: 1000 * statistics.median(runs) for engine, runs in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

    print("| Model | Threads |", *(f"{engine}, ms |" for engine in ENGINES), "tufa's lead |")
    print("|---" * (len(ENGINES) + 3) + "|", flush=True)
    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            with _process() as exporter:
                shape = (args.batch, *exporter.submit(export, name, Path(folder)).result())
            for threads in args.threads:
                medians = measure(Path(folder), shape, threads, args.rounds)
                cells = [f"{median:.1f} |" for median in medians.values()]
                lead = min(t for engine, t in medians.items() if engine != "tufa") / medians["tufa"]
                print(f"| {name} | {threads} |", *cells, f"{lead:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
