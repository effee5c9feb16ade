"""Columns as serialized tf.Example records, which estimators and TFX models take."""

import struct
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import InvalidArgumentError

BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3  # the fields of a Feature


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def _field(number: int, payload: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _strings(values: list[Any]) -> bytes:
    return b"".join(_field(1, v.encode() if isinstance(v, str) else v) for v in values)


def _floats(values: list[Any]) -> bytes:
    return _field(1, struct.pack(f"<{len(values)}f", *values))


def _integers(values: list[Any]) -> bytes:
    as_unsigned = struct.unpack(f"{len(values)}Q", struct.pack(f"{len(values)}q", *values))
    return _field(1, b"".join(map(_varint, as_unsigned)))


# The first that has the type of every value in a column.
_KINDS: list[tuple[tuple[type, ...], int, Callable[[list[Any]], bytes]]] = [
    ((int,), INT64_LIST, _integers),
    ((int, float), FLOAT_LIST, _floats),
    ((str, bytes), BYTES_LIST, _strings),
]


def _plain(value: Any) -> Any:
    """Python's own lists and numbers, from those of numpy, pandas, Polars or Arrow."""
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def _values(cell: Any) -> list[Any] | None:
    """None for a missing cell."""
    cell = _plain(cell)
    if isinstance(cell, (list, tuple)):
        return [value for item in cell for value in _values(item) or [item]]
    is_missing = cell is None or type(cell).__name__ == "NAType" or cell != cell
    return None if is_missing else [cell]


def _features(name: str, column: Any) -> list[bytes]:
    """Each row's entry in the map of features."""
    column = _plain(column)
    if not isinstance(column, (list, tuple)):
        raise TypeError("it must have a value for each row")
    rows, key = list(map(_values, column)), _field(1, name.encode())
    found = {type(value) for row in rows for value in row or []}
    for types, field, encode in _KINDS:
        if all(issubclass(kind, types) for kind in found):
            return [
                _field(1, key + _field(2, _field(field, encode(r)))) if r else b"" for r in rows
            ]
    names = " and ".join(sorted(kind.__name__ for kind in found))
    raise TypeError(f"it has {names}, and must be all numbers or all strings")


def serialize(columns: Mapping[Any, Any]) -> list[bytes]:
    features = []
    for name, column in columns.items():
        try:
            features.append(_features(str(name), column))
        except (TypeError, OverflowError, struct.error) as error:
            raise InvalidArgumentError(f'column "{name}": {error}') from None
    if len(set(map(len, features))) > 1:
        raise InvalidArgumentError("the columns differ in length")
    return [_field(1, b"".join(row)) for row in zip(*features)]
