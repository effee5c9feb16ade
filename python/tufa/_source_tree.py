"""Lets the package be imported from the repository, where `make` leaves the extension in the build
folder. A wheel has the extension beside this file."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUILT = _PACKAGE.parent.parent / os.environ.get("TUFA_BUILD", "build") / "python"

if (_PACKAGE.parent / "native/native.h").exists():
    sys.modules[__package__].__path__.append(str(_BUILT))
    if not find_spec("._native", __package__):
        raise ImportError(
            f"tufa's extension is not in {_BUILT}. Run `make` with Python's headers installed "
            "(python3-dev on Debian), or `pip install .`"
        )
