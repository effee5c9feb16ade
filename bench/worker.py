"""An engine's process. It is suspended between requests, so its threads cannot spin while another
engine is timed."""

import ctypes
import gc
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from itertools import repeat
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from .cases import Case
from .engines import ENGINES, Runner

TURN_SECONDS = 0.1
SAMPLE_SECONDS = 1e-4  # quicker calls are timed several at once, to hide the clock's own cost
PR_SET_PDEATHSIG = 1


class EngineError(Exception):
    pass


def _mean_seconds(run: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in repeat(None, calls):
        run()
    return (time.perf_counter() - start) / calls


class Server:
    """The requests, as the engine's process carries them out."""

    def __init__(self, engine: str, threads: int) -> None:
        self.engine, self.threads = ENGINES[engine], threads
        self.runners: dict[int, Runner] = {}
        self.cases: dict[int, Case] = {}  # an engine may borrow the inputs

    def load(self, key: int, case: Case, file: Path) -> None:
        self.runners[key], self.cases[key] = self.engine.load(case, file, self.threads), case

    def check(self, key: int) -> bool:
        return self.cases[key].accepts(self.runners[key].answer())

    def take_turn(self, key: int) -> float:
        """The median in milliseconds. The first run warms the caches, and does not count."""
        run, calls = self.runners[key].run, 1
        run()
        samples: list[float] = []
        end = time.perf_counter() + TURN_SECONDS
        while not samples or time.perf_counter() < end:
            samples.append(_mean_seconds(run, calls))
            calls = 1 + int(SAMPLE_SECONDS / samples[-1])
        return 1000 * statistics.median(samples)

    def unload(self, key: int) -> None:
        del self.runners[key], self.cases[key]
        gc.collect()


def _serve(pipe: Connection, engine: str, threads: int) -> None:
    # Suspended, it would not notice the pipe closing.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # Some engines start more threads than they are told to.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    server = Server(engine, threads)
    while True:
        request, args = pipe.recv()
        try:
            pipe.send(request(server, *args))
        except Exception as error:
            pipe.send(EngineError(f"{type(error).__name__}: {error}"))


class Worker:
    def __init__(self, engine: str, threads: int) -> None:
        self.args = engine, threads
        self.pid = 0

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, *self.args))
        self.process.start()
        self.pid = self.process.pid or 0
        theirs.close()

    def ask(self, request: Callable[..., Any], *args: Any) -> Any:
        """Calls a method of Server. After a crash, the next request gets a new process."""
        if not self.pid:
            self._start()
        os.kill(self.pid, signal.SIGCONT)
        try:
            self.pipe.send((request, args))
            reply = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.close()
            raise EngineError(f"its process ended with status {self.process.exitcode}") from None
        os.kill(self.pid, signal.SIGSTOP)
        if isinstance(reply, EngineError):
            raise reply
        return reply

    def close(self) -> None:
        if self.pid:
            self.process.kill()
            self.process.join()
            self.pid = 0
