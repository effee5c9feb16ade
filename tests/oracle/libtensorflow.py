"""Runs one C program on the real libtensorflow and on tufa's, and compares what it prints.

    check_program("tensors")          # tests/compat/programs/tensors.c
    check_program("corpus", path, rtol=1e-4, atol=1e-6)

Words that start with "~" are floats, and need only be close. What follows " # " on a line, such as
an error's message, is not compared. Each run starts in an empty folder of its own.

The real library is the one under the prefix TUFA_LIBTENSORFLOW, or else that in TensorFlow's wheel.
"""

import functools
import importlib.util
import math
import os
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from .build import BUILD, EMULATOR, ROOT, SHADOW
from .library import PATIENCE

PROGRAMS = ROOT / "tests/compat/programs"
OURS = BUILD / "lib/tufa"

if prefix := os.environ.get("TUFA_LIBTENSORFLOW"):
    REAL = ROOT / prefix / "lib/libtensorflow.so.2"
    REAL_HEADERS = ROOT / prefix / "include"
    _LINKED = REAL
else:
    REAL = Path(importlib.util.find_spec("tensorflow").origin).with_name("libtensorflow_cc.so.2")
    REAL_HEADERS = REAL.with_name("include")
    # Linking with the wheel's takes seconds. The loader checks names and versions either way.
    _LINKED = OURS / REAL.name

_scratch = tempfile.TemporaryDirectory()


@dataclass
class Run:
    lines: list[str]
    folder: Path  # where it ran, with any files that it wrote


def _run(command, libraries=None):
    folder = Path(tempfile.mkdtemp(dir=_scratch.name))
    environment = os.environ | {"TSAN_OPTIONS": "halt_on_error=1", "LD_LIBRARY_PATH": ""}
    if libraries:
        environment["LD_LIBRARY_PATH"] = str(libraries)
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment,
        capture_output=True,
        errors="replace",
        timeout=PATIENCE,
    )
    is_ours = libraries != REAL.parent
    report = f"on {'tufa' if is_ours else REAL}:\n{done.stdout[-2000:]}\n{done.stderr[-6000:]}"
    assert done.returncode == 0, f"status {done.returncode} {report}"
    assert not (is_ours and done.stderr), f"the library printed {report}"
    return Run(done.stdout.splitlines(), folder)


@functools.cache
def _compile(name):
    program = Path(_scratch.name) / name
    flags = [f"-I{REAL_HEADERS}", "-D_GNU_SOURCE", "-pthread", "-lm", "-Wl,--allow-shlib-undefined"]
    subprocess.run(["cc", PROGRAMS / f"{name}.c", _LINKED, *flags, "-o", program], check=True)
    return program


@functools.cache
def is_instrumented():
    """Then only programs that the build itself made can load the library."""
    return bool(EMULATOR) or b"san.so" in subprocess.check_output(["ldd", OURS / REAL.name])


@functools.cache
def run_real(name, *args):
    return _run([_compile(name), *args], REAL.parent)


def run_ours(name, *args, build=BUILD):
    """The program as the build made it: with tufa's headers, and any sanitizer."""
    return _run([*EMULATOR, build / "tests/compat" / name, *args])


def _is_close(ours, theirs, rtol, atol):
    if ours == theirs or not (ours[:1] == theirs[:1] == "~"):
        return ours == theirs
    ours, theirs = float(ours[1:]), float(theirs[1:])
    if not math.isfinite(theirs):
        return math.isnan(ours) and math.isnan(theirs)
    return abs(ours - theirs) <= atol + rtol * abs(theirs)


def _compare(actual, expected, rtol, atol):
    faults = []
    for number, lines in enumerate(zip_longest(actual, expected, fillvalue=""), 1):
        words = zip_longest(*(line.split(" # ")[0].split() for line in lines), fillvalue="")
        if wrong := next((pair for pair in words if not _is_close(*pair, rtol, atol)), None):
            faults.append(f"line {number}, {wrong}\ntufa: {lines[0]:.400}\nreal: {lines[1]:.400}")
    assert expected, "the program printed nothing"
    assert not faults, f"{len(faults)} lines differ:\n" + "\n".join(faults[:30])


def check_program(name, *args, rtol=1e-5, atol=5e-6):
    """Returns the run on tufa."""
    expected = run_real(name, *args)
    if is_instrumented():
        runs = [run_ours(name, *args)]
    else:
        runs = [_run([_compile(name), *args], OURS)]
    if SHADOW:
        runs.append(run_ours(name, *args, build=ROOT / SHADOW))
    for run in runs:
        _compare(run.lines, expected.lines, rtol, atol)
    return runs[0]
