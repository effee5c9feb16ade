"""Engines take short turns, so that a noisy machine slows all of them alike."""

import math
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .cases import Case
from .engines import ENGINES
from .worker import EngineError, Server, Worker

# After the first rounds, a peer that is this many times slower than the best one sits out.
FIRST_ROUNDS, OUTCLASSED = 3, 1.4


@dataclass
class Entrant:
    engine: str
    threads: int
    case: Case
    file: Path
    is_right: bool = False
    rounds: list[float] = field(default_factory=list)  # milliseconds; none if it failed

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def complain(self, problem: object) -> None:
        self.is_right = False
        print(f"{self.engine} on {self.file}: {str(problem)[:300]}", file=sys.stderr)


def ratios(slower: Entrant, faster: Entrant) -> list[float]:
    """Round by round, which cancels most of the machine's changes of speed."""
    return [a / b for a, b in zip(slower.rounds, faster.rounds)]


def _still_in_reach(entrants: list[Entrant]) -> list[Entrant]:
    peers = [e for e in entrants if e.is_right and ENGINES[e.engine].sets_the_bar]
    limit = OUTCLASSED * min((peer.median for peer in peers), default=math.inf)
    return [e for e in entrants if e.engine == "tufa" or e.median <= limit]


class Track:
    """Holds one race after another, with a process for each engine and thread count."""

    def __init__(self) -> None:
        self.workers: dict[tuple[str, int], Worker] = {}
        self.entrants: list[Entrant] = []

    def _worker(self, entrant: Entrant) -> Worker:
        key = entrant.engine, entrant.threads
        return self.workers.setdefault(key, Worker(*key))

    def _check(self, entrant: Entrant) -> None:
        entrant.is_right = self._worker(entrant).ask(Server.check, id(entrant))
        if not entrant.is_right:
            entrant.complain("its outputs differ from the expected ones")

    def enter(self, entrant: Entrant) -> None:
        """Loads it and checks its outputs. A peer that is beyond the tolerance is still timed."""
        try:
            self._worker(entrant).ask(Server.load, id(entrant), entrant.case, entrant.file)
            self._check(entrant)
        except EngineError as error:
            entrant.complain(error)
            return
        if entrant.is_right or entrant.engine != "tufa":
            self.entrants.append(entrant)

    def take_turn(self, entrant: Entrant) -> float:
        return self._worker(entrant).ask(Server.take_turn, id(entrant))

    def race(self, rounds: int, first_rounds: int = FIRST_ROUNDS) -> None:
        """Fills in the rounds of all who entered, and clears the track."""
        running = list(self.entrants)
        for done in range(rounds):
            if done == first_rounds:
                running = _still_in_reach(running)
            running.reverse()
            for entrant in running:
                entrant.rounds.append(self.take_turn(entrant))
        for entrant in self.entrants:
            # A first run may take another path than the timed ones did.
            if entrant.engine == "tufa" and not entrant.case.stateful:
                self._check(entrant)
            self._worker(entrant).ask(Server.unload, id(entrant))
        self.entrants.clear()

    def race_all(self, entrants: list[Entrant], rounds: int) -> None:
        """A race in which nobody sits out, and nobody may be wrong."""
        for entrant in entrants:
            self.enter(entrant)
        self.race(rounds, first_rounds=rounds)
        for entrant in entrants:
            if not entrant.is_right:
                sys.exit(f"{entrant.engine} does not give the expected outputs for {entrant.file}")

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()
