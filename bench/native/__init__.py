"""Compiles the benchmark's C files against the tufa that is built."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..cases import ROOT

BUILD = ROOT / os.environ.get("TUFA_BUILD", "build")
PROGRAM = BUILD / "bin/tufa"


def link_flags(include: Path, folder: Path, *libraries: str) -> list[str]:
    names = [f"-l:{library}" for library in libraries]
    return [f"-I{include}", f"-L{folder}", f"-Wl,-rpath,{folder}", *names]


TUFA = link_flags(ROOT / "include", BUILD / "lib", "libtufa.so")


def compile_c(target: Path, sources: Sequence[str], flags: Sequence[str]) -> Path:
    paths = [str(Path(__file__).parent / source) for source in sources]
    subprocess.run(["cc", "-O2", "-o", str(target), *paths, *flags], check=True)
    return target
