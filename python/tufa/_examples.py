"""Columns as serialized tf.Example records, which estimators and TFX models take."""

import struct
import warnings
from collections.abc import Mapping
from typing import Any

from ._arrays import Spec, blaming

CALLER = 5  # frames up from `serialize`


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def _field(number: int, payload: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _string(value: Any) -> bytes:
    return _field(1, value.encode() if isinstance(value, str) else bytes(memoryview(value)))


def _float(value: Any) -> bytes:
    return struct.pack("<Bf", 1 << 3 | 5, value)


def _integer(value: Any) -> bytes:
    """pandas makes floats of a column of integers if one is missing."""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return b"\x08" + _varint(*struct.unpack("Q", struct.pack("q", whole)))


# Each list's field in a Feature, and how it holds a value.
_LISTS = {"string": (1, _string), "float32": (2, _float), "int64": (3, _integer)}


def _plain(value: Any) -> Any:
    """Python's own lists and numbers, from those of numpy, pandas, Polars or Arrow."""
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def _flatten(cell: Any) -> list[Any]:
    cell = _plain(cell)
    if isinstance(cell, (list, tuple)):
        return [value for item in cell for value in _flatten(item)]
    return [cell]


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or cell != cell


def _entries(name: str, dtype: str, column: Any) -> list[bytes]:
    """Each row's entry in the map of features."""
    if not isinstance(column := _plain(column), (list, tuple)):
        raise ValueError("it must have a value for each row")
    key, (number, encode), entries = _field(1, name.encode()), _LISTS[dtype], []
    for row, cell in enumerate(map(_plain, column)):
        try:
            values = b"" if _is_missing(cell) else b"".join(map(encode, _flatten(cell)))
        except (TypeError, OverflowError, struct.error):
            raise ValueError(f"row {row} is {cell!r:.60}, but {dtype} is needed") from None
        entries.append(values and _field(1, key + _field(2, _field(number, values))))
    return entries


def serialize(table: Mapping[Any, Any], features: Mapping[str, Spec]) -> list[bytes]:
    columns = []
    for name in filter(table.__contains__, features):
        with blaming(f'column "{name}"'):
            columns.append(_entries(name, features[name].dtype, table[name]))
    if not columns:
        raise ValueError(f"no column is named like a feature: {', '.join(features)}")
    if len(set(map(len, columns))) > 1:
        raise ValueError("the columns differ in length")
    if absent := ", ".join(name for name in features if name not in table):
        warnings.warn(
            f"these features have no column, and are left out: {absent}", stacklevel=CALLER
        )
    return [_field(1, b"".join(row)) for row in zip(*columns)]
