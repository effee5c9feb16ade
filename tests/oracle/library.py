"""Runs libtufa.so in a worker process, so that a crash fails one test and no other."""

import contextlib
import os
import pickle
import re
import select
import subprocess
import sys
import tempfile
from pathlib import Path

from .build import ARM_ROOT, BUILD, EMULATOR, ROOT, SHADOW

PATIENCE = 300  # seconds, after which a request counts as hung


class TufaError(Exception):
    """A status from tufa.h."""

    def __init__(self, code, message):
        super().__init__(message.decode(errors="replace"))
        self.code = code


def sanitizer_environment(library):
    """A sanitizer's runtime must be the first library in a process."""
    linked = "" if EMULATOR else subprocess.check_output(["ldd", library], text=True)
    runtime = re.search(r"lib[at]san\S* => (\S+)", linked)
    if not runtime:
        return os.environ
    return os.environ | {
        "LD_PRELOAD": runtime[1],
        "ASAN_OPTIONS": "allocator_may_return_null=1",
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "TSAN_OPTIONS": "halt_on_error=1",
        "PYTHONMALLOC": "malloc",
    }


class Worker:
    def __init__(self, build):
        self.library = build / "lib/libtufa.so"
        self.process = self.log = None

    def _start(self):
        self.log = tempfile.TemporaryFile()
        python = [*EMULATOR, ARM_ROOT / "usr/bin/python3"] if EMULATOR else [sys.executable]
        self.process = subprocess.Popen(
            [*python, "-I", "-S", Path(__file__).with_name("worker.py"), self.library],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=sanitizer_environment(self.library),
        )

    def _finish(self):
        """Waits for the process to end, and returns what it wrote to standard error."""
        process, self.process = self.process, None
        process.communicate(timeout=PATIENCE)
        with self.log:
            self.log.seek(0)
            return f"status {process.returncode}\n\n{self.log.read().decode(errors='replace')}"

    def send(self, request):
        if not self.process:
            self._start()
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()

    def receive(self):
        """The results, or else an exception for the caller to raise."""
        if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
            self.process.kill()
        try:
            refusal, results = pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return AssertionError(f"{self.library} crashed or hung: {self._finish()}")
        return TufaError(*refusal) if refusal else results

    def stop(self):
        """Returns LeakSanitizer's reports on tufa's memory; Python's own leaks are left out."""
        reports = self._finish().split("\n\n") if self.process else []
        return [r for r in reports if "leak of" in r and re.search("libtufa|src/base/", r)]


_workers = [Worker(ROOT / build) for build in (BUILD, SHADOW) if build]


@contextlib.contextmanager
def only_library(build):
    """Sends requests to another build's library meanwhile."""
    usual, _workers[:] = _workers[:], [Worker(build)]
    try:
        yield
    finally:
        stop_and_find_leaks()
        _workers[:] = usual


def request(*arguments):
    """Calls run_model in worker.py. Of the shadow's answer, only a crash counts."""
    for worker in _workers:
        worker.send(arguments)
    answer, *others = [worker.receive() for worker in _workers]
    for crash in others:
        if isinstance(crash, AssertionError):
            raise crash
    if isinstance(answer, Exception):
        raise answer
    return answer


def stop_and_find_leaks():
    return [leak for worker in _workers for leak in worker.stop()]
