"""Each engine runs in a process of its own, and they take turns, so that a noisy machine slows all
of them alike. Outputs are compared before anything is timed."""

import multiprocessing
import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

from .cases import Case
from .engines import ENGINES, Runner

TURN_SECONDS, FEWEST_RUNS, MOST_RUNS = 0.3, 3, 200
SETTLE_SECONDS = 0.05  # for the last engine's threads to stop spinning

Workers = dict[str, ProcessPoolExecutor]
_run: Runner  # in a worker


def new_process() -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, warnings.simplefilter, ("ignore",))


def _load(engine: str, case: Case, threads: int) -> list[np.ndarray]:
    global _run
    _run = ENGINES[engine].load(case, threads)
    return _run()


def _take_turn() -> list[float]:
    _run()
    times: list[float] = []
    while len(times) < FEWEST_RUNS or (sum(times) < TURN_SECONDS and len(times) < MOST_RUNS):
        start = time.perf_counter()
        _run()
        times.append(time.perf_counter() - start)
    return times


def _agree(case: Case, ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    return all(
        np.allclose(a, b, case.rtol, case.atol, equal_nan=True)
        if a.dtype.kind == "f" or case.quantized
        else np.array_equal(a, b)
        for a, b in zip(ours, theirs, strict=True)
    )


def measure(case: Case, workers: Workers, threads: int, rounds: int) -> list[str]:
    """Cells of the table: each engine's median in milliseconds, and tufa's lead over the best."""
    able = {name: w for name, w in workers.items() if case.format in ENGINES[name].formats}
    ours, *theirs = [w.submit(_load, name, case, threads).result() for name, w in able.items()]
    times: dict[str, list[float]] = {name: [] for name in able}
    for _ in range(rounds):
        for name, worker in able.items():
            time.sleep(SETTLE_SECONDS)
            times[name] += worker.submit(_take_turn).result()
    medians = {name: 1000 * statistics.median(runs) for name, runs in times.items()}
    lead = min(time for name, time in medians.items() if name != "tufa") / medians["tufa"]
    cells = [f"{medians[name]:.3g}" if name in medians else "" for name in workers]
    return [*cells, f"{lead:.2f}x" + ("" if _agree(case, ours, theirs[0]) else ", OUTPUTS DIFFER")]


def report(cases: list[Case], thread_counts: list[int], rounds: int) -> None:
    formats = {case.format for case in cases}
    engines = [name for name, engine in ENGINES.items() if formats & set(engine.formats)]
    print("| Model | Threads |", " | ".join(engines), "| tufa's lead |")
    print("|---" * (len(engines) + 3) + "|")
    for threads in thread_counts:
        with ExitStack() as stack:
            workers = {name: stack.enter_context(new_process()) for name in engines}
            for case in cases:
                cells = measure(case, workers, threads, rounds)
                print(f"| {case.name} | {threads} |", " | ".join(cells), "|", flush=True)
