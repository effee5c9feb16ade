"""Matches the arguments of a call to a model's inputs."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from ._arrays import Array, Spec, as_numbers, as_strings, blaming, columns_of
from ._errors import InvalidArgumentError
from ._examples import serialize

Specs = Mapping[str, Spec]


class Takes(Protocol):
    @property
    def inputs(self) -> Specs: ...

    @property
    def features(self) -> Mapping[str, Specs]:
        """Finding them takes a while, so this is asked only about what is no input."""


def describe(specs: Specs) -> str:
    return ", ".join(f"{name}: {spec}" for name, spec in specs.items())


def _refusal(function: Takes, problem: str) -> InvalidArgumentError:
    message = f"{problem}; the inputs are: {describe(function.inputs) or 'none'}"
    for name, features in function.features.items():
        message += f'; "{name}" takes tf.Example, or these columns: {describe(features)}'
    return InvalidArgumentError(message)


def _key_of(name: Any, inputs: Specs) -> str | None:
    """`x` stands for a frozen graph's `x:0`, which cannot be a keyword."""
    return name if name in inputs else key if (key := f"{name}:0") in inputs else None


def _as_array(function: Takes, key: str, value: Any) -> Array:
    spec, columns = function.inputs[key], columns_of(value)
    convert = as_strings if spec.dtype == "string" else as_numbers
    if columns is not None and key in function.features:
        value = serialize({name: value[name] for name in columns}, function.features[key])
    elif columns is not None:
        value = np.column_stack([convert(value[name]) for name in columns])
    array = convert(value)
    is_column = array.ndim == 1 and spec.shape is not None and spec.shape[1:] == (1,)
    return array[:, None] if is_column else array


def _match(function: Takes, named: list[tuple[Any, Any]], values: dict[str, Any]) -> list[Any]:
    """Adds to `values` each that names an input or a feature, and gives the names of the rest."""
    rest = {}
    for name, value in named:
        if (key := _key_of(name, function.inputs)) in values or name in rest:
            raise InvalidArgumentError(f'input "{key or name}" is given twice')
        if key is None:
            rest[name] = value
        else:
            values[key] = value
    if rest and len(values) < len(function.inputs):
        for key, features in function.features.items():
            if key not in values and (table := {n: rest[n] for n in features if n in rest}):
                values[key] = table
        return [n for n in rest if not any(n in each for each in function.features.values())]
    return list(rest)


def arrange(function: Takes, unnamed: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Array]:
    """The library finds what is missing, or has the wrong shape."""
    inputs, values = function.inputs, dict[str, Any]()
    columns = columns_of(unnamed[0]) if unnamed else []
    if len(unnamed) > 1 or (columns is None and len(inputs) != 1):
        raise _refusal(function, "give the inputs by name")
    if columns is None:
        values, columns = dict(zip(inputs, unnamed)), []
    given = [*((name, unnamed[0][name]) for name in columns), *named.items()]
    for name in _match(function, given, values):
        if name in named:
            raise _refusal(function, f'input "{name}" does not exist')
    if columns and not values:
        problem = f"no input is named like a column ({', '.join(map(str, columns)):.200})"
        if len(inputs) == 1 and not function.features:
            problem += ". To feed the columns side by side, give the table under the input's name"
        raise _refusal(function, problem)
    for key, value in values.items():
        with blaming(f'input "{key}"'):
            values[key] = _as_array(function, key, value)
    return values
