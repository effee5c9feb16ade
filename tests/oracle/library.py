"""Runs libtufa.so in a worker process, so that a crash fails one test and no other."""

import os
import pickle
import re
import select
import subprocess
import sys
import tempfile
from pathlib import Path

from .build import LIBRARY

PATIENCE = 300  # seconds, after which a request counts as hung


class TufaError(Exception):
    """A status from tufa.h."""

    def __init__(self, code, message):
        super().__init__(message.decode(errors="replace"))
        self.code = code


def _environment():
    """A sanitizer's runtime must be the first library in a process."""
    linked = subprocess.check_output(["ldd", LIBRARY], text=True)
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
    def __init__(self):
        self.process = self.log = None

    def _start(self):
        self.log = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("worker.py"), LIBRARY],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=_environment(),
        )

    def _finish(self):
        """Waits for the process to end, and returns what it wrote to standard error."""
        process, self.process = self.process, None
        process.communicate(timeout=PATIENCE)
        with self.log:
            self.log.seek(0)
            return f"status {process.returncode}\n\n{self.log.read().decode(errors='replace')}"

    def request(self, *request):
        if not self.process:
            self._start()
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
                self.process.kill()
            refusal, results = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise AssertionError(f"tufa crashed or hung: {self._finish()}") from None
        if refusal:
            raise TufaError(*refusal)
        return results

    def stop(self):
        """Returns LeakSanitizer's reports on tufa's memory; Python's own leaks are left out."""
        reports = self._finish().split("\n\n") if self.process else []
        return [r for r in reports if "leak of" in r and re.search("libtufa|src/base/", r)]


worker = Worker()
