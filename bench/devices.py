"""A batch on devices of one thread each, against the batch on one device of all the threads."""

from dataclasses import dataclass

from .batch import at_batch
from .cases import Case
from .race import Entrant, Track, ratios
from .table import figure, print_head, print_row, spread

BATCHES = [2, 16]
SMALL_MS, MORE_BATCHES = 1, [256]  # for a model that takes less than this


@dataclass
class Row:
    model: str
    batch: int
    threads_ms: float
    devices_ms: float
    gains: list[float]  # for each round


def _race(track: Track, case: Case, batch: int, threads: int, rounds: int) -> Row:
    case = at_batch(case, batch)
    whole, divided = (Entrant(name, threads, case, case.model) for name in ("tufa", "devices"))
    track.race_all([whole, divided], rounds)
    row = Row(case.folder.name, batch, whole.median, divided.median, ratios(whole, divided))
    print_row([row.model, batch, figure(row.threads_ms), figure(row.devices_ms), spread(row.gains)])
    return row


def report(track: Track, cases: list[Case], threads: int, rounds: int) -> list[Row]:
    caption = "tufa's median milliseconds, and the gain from devices with its range over rounds."
    print_head(caption, ["Model", "Batch", f"--threads {threads}", f"--devices {threads}", "Gain"])
    rows = []
    for case in cases:
        rows += [_race(track, case, batch, threads, rounds) for batch in BATCHES]
        if rows[-1].threads_ms < SMALL_MS:
            rows += [_race(track, case, batch, threads, rounds) for batch in MORE_BATCHES]
    return rows
