"""Latency, against every engine that can run the model."""

import statistics
from dataclasses import dataclass, field
from itertools import product

from .cases import Case
from .engines import ENGINES
from .models import GROUPS
from .race import Entrant, Track, ratios
from .table import figure, print_head, print_row, spread

SMALL_MS = 5  # below this, threads may cost a peer more than they gain


@dataclass
class Row:
    model: str
    threads: int
    milliseconds: dict[str, float] = field(default_factory=dict)
    forms: dict[str, str] = field(default_factory=dict)  # how each was fastest
    wrong: list[str] = field(default_factory=list)  # engines whose outputs differ, or that fail
    rival: str | None = None
    leads: list[float] = field(default_factory=list)  # the rival's time over tufa's, each round

    @property
    def lead(self) -> float:
        return statistics.median(self.leads)


def _best_forms(entrants: list[Entrant]) -> dict[str, Entrant]:
    """For each engine, the fastest form that is right; or else the fastest."""
    timed = [entrant for entrant in entrants if entrant.rounds]
    worst_first = sorted(timed, key=lambda e: (e.is_right, len(e.rounds), -e.median))
    return {entrant.engine: entrant for entrant in worst_first}


def _race(track: Track, case: Case, engines: list[str], threads: int, rounds: int) -> list[Entrant]:
    def enter(name: str, threads: int) -> list[Entrant]:
        entrants = [Entrant(name, threads, case, file) for file in ENGINES[name].files(case)]
        for entrant in entrants:
            track.enter(entrant)
        return entrants

    (tufa,) = entrants = enter("tufa", threads)
    is_small = tufa.is_right and track.take_turn(tufa) < SMALL_MS
    for name, count in product(engines, {1, threads} if is_small else {threads}):
        if name != "tufa":
            entrants += enter(name, count)
    track.race(rounds)
    return entrants


def summarise(entrants: list[Entrant]) -> Row:
    best = _best_forms(entrants)
    row = Row(entrants[0].case.folder.name, entrants[0].threads)
    row.milliseconds = {name: entrant.median for name, entrant in best.items()}
    row.forms = {name: f"{e.file.name}, threads: {e.threads}" for name, e in best.items()}
    row.wrong = sorted({e.engine for e in entrants} - {e.engine for e in entrants if e.is_right})
    rivals = [entrant for name, entrant in best.items() if ENGINES[name].sets_the_bar]
    if rivals and "tufa" not in row.wrong:
        leads = {rival.engine: ratios(rival, best["tufa"]) for rival in rivals}
        row.rival = min(leads, key=lambda name: (-len(leads[name]), statistics.median(leads[name])))
        row.leads = leads[row.rival]
    return row


def _time_cell(row: Row, engine: str) -> str:
    if engine not in row.milliseconds:
        return "fails" * (engine in row.wrong)
    return figure(row.milliseconds[engine]) + " (differs)" * (engine in row.wrong)


def _lead_cell(row: Row) -> str:
    return spread(row.leads) if row.leads else ""


def _print_means(rows: list[Row]) -> None:
    named = {group: [row for row in rows if row.model in GROUPS[group]] for group in GROUPS}
    groups = {name: group for name, group in named.items() if group} or {"corpus": rows}
    for name, group in groups.items():
        if len(leads := [row.lead for row in group if row.leads]) > 1:
            mean = statistics.geometric_mean(leads)
            print(
                f"- {len(leads)} {name} models: geometric mean {mean:.2f}x, least {min(leads):.2f}x"
            )


def report(
    track: Track, cases: list[Case], engines: list[str], threads: int, rounds: int
) -> list[Row]:
    able = [name for name in engines if any(map(ENGINES[name].files, cases))]
    caption = f"Threads: {threads}. Median milliseconds, and the lead with its range over rounds."
    print_head(caption, ["Model", *(ENGINES[name].title for name in able), "tufa's lead"])
    rows = []
    for case in cases:
        rows.append(row := summarise(_race(track, case, able, threads, rounds)))
        print_row([row.model, *(_time_cell(row, name) for name in able), _lead_cell(row)])
    print()
    _print_means(rows)
    return rows
