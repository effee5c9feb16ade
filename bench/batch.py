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


def at_batch(case: Case, size: int) -> Case:
    def resized(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: np.resize(x, (size, *x.shape[1:])) for name, x in arrays.items()}

    return replace(case, inputs=resized(case.inputs), expected=resized(case.expected))


def report(track: Track, cases: list[Case], threads: int, rounds: int) -> list[Row]:
    caption = f"Threads: {threads}. tufa's median milliseconds for each item."
    print_head(caption, ["Model", "Batch 1", f"Batch {BATCH}", "Gain"])
    rows = []
    for case in cases:
        alone, batched = (
            Entrant("tufa", threads, at_batch(case, n), case.model) for n in (1, BATCH)
        )
        track.race_all([alone, batched], rounds)
        gain = BATCH * statistics.median(ratios(alone, batched))
        rows.append(
            row := Row(case.folder.name, threads, alone.median, batched.median / BATCH, gain)
        )
        print_row([row.model, figure(row.alone_ms), figure(row.batched_ms), f"{gain:.2f}x"])
    return rows
