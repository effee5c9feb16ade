"""tufa's time for each item of a batch, against its time for an item alone."""

import statistics
from dataclasses import dataclass, replace

import numpy as np

from .cases import Case
from .race import Entrant, Track, ratios
from .table import figure, print_head, print_row

BATCH = 16


@dataclass
class Row:
    model: str
    threads: int
    alone_ms: float
    batched_ms: float  # for each item
    gain: float


def _at_batch(case: Case, size: int, threads: int) -> Entrant:
    def resized(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: np.resize(x, (size, *x.shape[1:])) for name, x in arrays.items()}

    batched = replace(case, inputs=resized(case.inputs), expected=resized(case.expected))
    return Entrant("tufa", threads, batched, case.model)


def report(track: Track, cases: list[Case], threads: int, rounds: int) -> list[Row]:
    caption = f"Threads: {threads}. tufa's median milliseconds for each item."
    print_head(caption, ["Model", "Batch 1", f"Batch {BATCH}", "Gain"])
    rows = []
    for case in cases:
        track.enter(alone := _at_batch(case, 1, threads))
        track.enter(batched := _at_batch(case, BATCH, threads))
        track.race(rounds)
        if not (alone.is_right and batched.is_right):
            raise SystemExit(f"tufa does not give the expected outputs for {case.model}")
        gain = BATCH * statistics.median(ratios(alone, batched))
        rows.append(
            row := Row(case.folder.name, threads, alone.median, batched.median / BATCH, gain)
        )
        print_row([row.model, figure(row.alone_ms), figure(row.batched_ms), f"{gain:.2f}x"])
    return rows
