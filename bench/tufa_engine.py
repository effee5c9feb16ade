"""tufa, through its Python package."""

import sys
import sysconfig
import tempfile
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .cases import ROOT, Case
from .native import TUFA, compile_c


def _import(name: str, folder: Path | str) -> Any:
    sys.path.insert(0, str(folder))
    try:
        return import_module(name)
    finally:
        del sys.path[0]


@cache
def _bound_call() -> Any:
    sources = ["call.c", *(f"{ROOT}/python/native/{name}.c" for name in ("arrays", "library"))]
    flags = ["-shared", "-fPIC", "-fvisibility=hidden", f"-I{sysconfig.get_path('include')}", *TUFA]
    with tempfile.TemporaryDirectory() as folder:
        compile_c(Path(folder) / "bound_call.so", sources, flags)
        return _import("bound_call", folder)


class Tufa:
    """Its inputs are bound, as the peers' are; or `with_arrays`, it is called as a user would."""

    def __init__(
        self, case: Case, file: Path, threads: int, divided: bool = False, with_arrays: bool = False
    ) -> None:
        tufa = _import("tufa", ROOT / "python")
        model = tufa.load(file, tags=case.tags, threads=threads, devices=threads if divided else 1)
        function = model.function(case.signature, feeds=case.inputs, fetches=case.expected)
        self.run = self.call = partial(function, **case.inputs)
        if not with_arrays:
            self.run = _bound_call().bind(function._open(), function._arrange((), case.inputs))

    def answer(self) -> list[np.ndarray]:
        return list(self.call().values())
