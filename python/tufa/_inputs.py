"""Matches the arguments of a call to a model's inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import Array, Spec, as_numbers, as_strings
from ._errors import InvalidArgumentError
from ._examples import serialize


def describe(specs: Mapping[str, Spec]) -> str:
    return ", ".join(f"{name}: {spec}" for name, spec in specs.items())


def _columns_of(value: Any) -> list[Any] | None:
    """The names in a dict, a structured array, or a table of pandas, Polars or Arrow."""
    if isinstance(value, Mapping):
        return list(value)
    if isinstance(value, np.ndarray):
        return value.dtype.names and list(value.dtype.names)  # type: ignore[return-value]
    for attribute in ("column_names", "columns"):
        if hasattr(type(value), attribute):
            return list(getattr(value, attribute))
    return None


def _key_of(name: Any, inputs: Mapping[str, Spec]) -> str | None:
    """`x` stands for a frozen graph's `x:0`, which cannot be a keyword."""
    return next((key for key in (name, f"{name}:0") if key in inputs), None)


def _as_array(value: Any, spec: Spec) -> Array:
    columns = _columns_of(value)
    if spec.dtype == "string":
        array = as_strings(value if columns is None else serialize({n: value[n] for n in columns}))
    else:
        array = as_numbers(
            value if columns is None else np.column_stack([as_numbers(value[n]) for n in columns])
        )
    is_column = array.ndim == 1 and spec.shape is not None and spec.shape[1:] == (1,)
    return array[:, None] if is_column else array


def _match_unnamed(value: Any, inputs: Mapping[str, Spec]) -> list[tuple[Any, Any]]:
    columns = _columns_of(value)
    if matched := [(name, value[name]) for name in columns or [] if _key_of(name, inputs)]:
        return matched
    if columns is None:
        if len(inputs) == 1:
            return [(name, value) for name in inputs]
        problem = "one unnamed value does not suit the model"
    elif not columns:
        return []
    else:
        problem = f"no input is named like a column ({', '.join(map(str, columns)):.200})"
        if len(inputs) == 1:
            ((name, spec),) = inputs.items()
            use = "as tf.Example records" if spec.dtype == "string" else "side by side"
            problem += f'. To feed the columns {use}, give them as the value of "{name}"'
    raise InvalidArgumentError(f"{problem}; the inputs are: {describe(inputs) or 'none'}")


def arrange(
    inputs: Mapping[str, Spec], unnamed: tuple[Any, ...], named: Mapping[str, Any]
) -> dict[str, Array]:
    """The library finds what is missing, or has the wrong shape."""
    if len(unnamed) > 1:
        raise TypeError(f"give the inputs by name; they are: {describe(inputs) or 'none'}")
    arrays = {}
    for name, value in [*(_match_unnamed(unnamed[0], inputs) if unnamed else []), *named.items()]:
        if (key := _key_of(name, inputs)) is None:
            raise InvalidArgumentError(
                f'input "{name}" does not exist; the inputs are: {describe(inputs) or "none"}'
            )
        if key in arrays:
            raise InvalidArgumentError(f'input "{key}" is given twice')
        try:
            arrays[key] = _as_array(value, inputs[key])
        except ValueError as error:
            raise InvalidArgumentError(f'input "{key}": {error}') from None
    return arrays
