"""Keywords as the options of tufa.h."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def _as_text(value: Any) -> bytes:
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsencode(value)
    if isinstance(value, (bool, np.bool_)):
        return b"true" if value else b"false"
    if isinstance(value, np.ndarray):
        return _as_text(value.tolist())
    if isinstance(value, (list, tuple)):
        return b"[" + b",".join(map(_as_text, value)) + b"]"
    return str(value).encode()


def make_options(**keywords: Any) -> "_native.Options":
    """None leaves an option out. A mapping sets it once for each item, as NAME=VALUE."""
    options = _native.options_new()
    for keyword, value in keywords.items():
        name = keyword.replace("_", "-")
        if isinstance(value, Mapping):
            for key, item in value.items():
                _native.options_set(options, name, _as_text(key) + b"=" + _as_text(item))
        elif value is not None:
            _native.options_set(options, name, _as_text(value))
    return options


def as_names(names: Any) -> tuple[str, ...] | None:
    """One name stands for a list of one, and not for its letters."""
    return None if names is None else (names,) if isinstance(names, str) else tuple(names)
