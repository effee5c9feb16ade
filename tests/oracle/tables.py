"""Helpers for the tests of tables, pictures and sound."""

import csv
import io

from .cli import tufa


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def scored(*words, **keywords):
    """The rows that `tufa run` prints."""
    return rows_of(tufa("run", *words, **keywords).stdout)


def column(rows, name, kind=float):
    return [kind(row[name]) for row in rows]


def constant(name, dtype, values, shape=()):
    """A node for the `graph` fixture."""
    kind = {"FLOAT": "float", "INT32": "int", "STRING": "string", "BOOL": "bool"}[dtype]
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    items = " ".join(f"{kind}_val: {value!r}" for value in values)
    tensor = f"dtype: DT_{dtype} tensor_shape {{ {dims} }} {items}"
    return (
        name,
        "Const",
        f'attr {{ key: "dtype" value {{ type: DT_{dtype} }} }}',
        f'attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }}',
    )
