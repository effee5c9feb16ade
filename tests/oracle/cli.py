"""Runs the `tufa` program. It needs no TensorFlow."""

import os
import subprocess

from .build import EMULATOR, ROOT, TUFA
from .library import PATIENCE

DIGITS = ROOT / "examples/digits"

# A sanitizer's own exit status is 1, which would pass for a refusal.
SANITIZERS = {
    "ASAN_OPTIONS": "exitcode=99:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
}


def tufa(*args, status=0, reports=False, text=True, **keywords):
    """The finished process, which must have ended with `status`, or one of several. A failure must
    print nothing but its message, unless it `reports`."""
    done = subprocess.run(
        [*EMULATOR, TUFA, *map(str, args)],
        capture_output=True,
        text=text,
        timeout=PATIENCE,
        env=os.environ | SANITIZERS,
        **keywords,
    )
    wanted = status if isinstance(status, tuple) else [status]
    assert done.returncode in wanted, f"status {done.returncode}: {done.stderr}"
    assert not done.returncode or (done.stderr and (reports or not done.stdout))
    return done


def assert_fails(*args, saying, status=1, **keywords):
    message = tufa(*args, status=status, **keywords).stderr
    for part in saying:
        assert str(part) in message
