"""Python's values as arrays that the extension can lend to tufa."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError

Array = NDArray[Any]

_CORE = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
NUMPY_API = import_module(f"{_CORE}._multiarray_umath")._ARRAY_API

# By TensorFlow's name.
_PLAIN = "bool float16 float32 float64 complex64 complex128 int8 int16 int32 int64"
DTYPES: dict[str, np.dtype[Any]] = {
    **{name: np.dtype(name) for name in f"{_PLAIN} uint8 uint16 uint32 uint64".split()},
    **{f"q{name}": np.dtype(name) for name in "int8 int16 int32 uint8 uint16".split()},
    "string": np.dtype(object),
}
_BY_LAYOUT = {(dtype.kind, dtype.itemsize): dtype for dtype in DTYPES.values()}


@dataclass(frozen=True)
class Spec:
    """An input or an output. `dtype` is TensorFlow's name, such as "float32" or "string". The
    shape, or a dimension, is None where the model leaves it open."""

    dtype: str
    shape: tuple[int | None, ...] | None

    def __str__(self) -> str:
        dims = ["*"] if self.shape is None else ["?" if n is None else str(n) for n in self.shape]
        return f"{self.dtype}[{','.join(dims)}]"


def as_strings(value: Any) -> Array:
    array = np.array(value, object, order="C")
    if not {str, bytes}.issuperset(map(type, array.flat)):
        for index, item in enumerate(array.flat):
            if isinstance(item, (bytearray, memoryview)):
                array.flat[index] = bytes(item)
            elif not isinstance(item, (str, bytes)):
                raise InvalidArgumentError(f"element {index} is {item!r:.60}, and not a string")
    return array


def as_numbers(value: Any) -> Array:
    """Copies only if need be. The library converts between its own dtypes, checking values."""
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and value.mask.any():
        raise InvalidArgumentError("it has masked elements; fill them first")
    array = np.asarray(value)
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    dtype = _BY_LAYOUT.get((array.dtype.kind, array.dtype.itemsize))
    if array.dtype.kind in "OSUT":
        odd = (item for item in array.ravel().tolist() if not isinstance(item, (float, np.number)))
        raise InvalidArgumentError(f"it needs numbers, but has {next(odd, None)!r:.60}")
    if dtype is None:  # such as long double, or ml_dtypes' bfloat16
        dtype = DTYPES["complex128" if array.dtype.kind == "c" else "float64"]
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            raise InvalidArgumentError(f"it needs numbers, but has {array.dtype}")
    array = np.asarray(array, dtype, order="C").view(dtype)  # longlong would pass for int64
    return array if array.flags.aligned else array.copy()


def columns_of(value: Any) -> list[Any] | None:
    """The names in a dict, a structured array, or a table of pandas, Polars or Arrow."""
    if isinstance(value, Mapping):
        return list(value)
    if isinstance(value, np.ndarray):
        return None if value.dtype.names is None else list(value.dtype.names)
    for attribute in ("column_names", "columns"):
        if hasattr(type(value), attribute):
            return list(getattr(value, attribute))
    return None


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Names the value that numpy, or a check here, finds wrong."""
    try:
        yield
    except ValueError as error:
        raise InvalidArgumentError(f"{what}: {error}") from None
