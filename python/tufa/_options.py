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
    if isinstance(value, type) and issubclass(value, np.number):
        return np.dtype(value).name.encode()
    if isinstance(value, np.ndarray):
        return _as_text(value.tolist())
    if isinstance(value, (list, tuple)):
        return b"[" + b",".join(map(_as_text, value)) + b"]"
    return str(value).encode()


def make_options(**keywords: Any) -> "_native.Options":
    """None leaves an option out. A list sets it once for each item, and a mapping as NAME=VALUE."""
    options = _native.options_new()
    for keyword, value in keywords.items():
        if isinstance(value, Mapping):
            value = tuple(_as_text(key) + b"=" + _as_text(item) for key, item in value.items())
        elif keyword == "tags" and value is not None:
            value = ",".join(as_names(value) or [])
        for item in value if isinstance(value, (list, tuple)) else [value]:
            if item is not None:
                _native.options_set(options, keyword.replace("_", "-"), _as_text(item))
    return options


def as_names(names: Any) -> tuple[str, ...] | None:
    """One name stands for a list of one, and not for its letters."""
    return None if names is None else (names,) if isinstance(names, str) else tuple(names)
