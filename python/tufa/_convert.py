"""Writing .tflite files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, as_numbers, as_strings, blaming, columns_of
from ._errors import InvalidArgumentError, as_plain_text
from ._options import Path, as_names, make_options

FOR_CHECKING, FOR_CALIBRATION = 0, 1

Shape = Sequence[int | None]


def _as_array(value: Any) -> Array:
    array = np.asarray(value)
    is_text = array.dtype.kind in "SUT" or (array.size and isinstance(array.flat[0], (str, bytes)))
    return as_strings(value) if is_text else as_numbers(value)


def _is_batch(data: Any) -> bool:
    return hasattr(data, "__array__") or columns_of(data) is not None


def _as_batch(batch: Any) -> dict[Any, Array]:
    """By name, or else by position."""
    if (columns := columns_of(batch)) is not None:
        return {str(name): _as_array(batch[name]) for name in columns}
    if _is_batch(batch):
        return {0: _as_array(batch)}
    if isinstance(batch, (list, tuple)) and all(map(_is_batch, batch)):
        return dict(enumerate(map(_as_array, batch)))
    raise ValueError("a batch must be an array, a dict of arrays or a list of arrays")


def _batches(use: int, data: Any, labels: Any) -> "Iterator[_native.Batch]":
    if isinstance(data, (str, bytes, os.PathLike)):
        raise ValueError("give arrays, and not a path")
    if data is None:
        return
    if _is_batch(data):
        batches = [_as_batch(data)]
    else:  # a generator may fill the same array again
        batches = [{key: x.copy() for key, x in _as_batch(batch).items()} for batch in data]
    if not batches:
        raise ValueError("there are no batches")
    if labels is not None and len(batches) > 1:
        raise ValueError("with labels, give one batch of all the examples")
    yield from zip(repeat(use), batches, repeat({} if labels is None else {0: as_numbers(labels)}))


def _shapes(shape: Shape | Mapping[str, Shape] | None) -> Any:
    if isinstance(shape, Mapping):
        return {name: _shapes(each) for name, each in shape.items()}
    return shape if shape is None or isinstance(shape, str) else ",".join(map(str, shape))


def convert(
    path: Path,
    output: Path,
    *,
    signature: str | Iterable[str] | None = None,
    feeds: str | Iterable[str] | None = None,
    fetches: str | Iterable[str] | None = None,
    shape: Shape | Mapping[str, Shape] | None = None,
    quantize: str | None = None,
    calibration: Any = None,
    inputs: Any = None,
    labels: Any = None,
    **options: Any,
) -> str:
    """Writes a model as a .tflite file, checks that against the source, and gives a report to read.
    On any failure the output is left as it was.

    shape: fixes the only input's, or each by name. None leaves a dimension open.
    quantize: "float16", "dynamic", "int8" or "int16". The last two need `calibration`.
    calibration: examples that show what ranges integers must cover.
    inputs: examples to check the file on. Either is a batch, or an iterable of batches; and a batch
        is an array, a dict of arrays, or a list of arrays in the order of the inputs.
    labels: the class of each example in `inputs`, to measure accuracy.
    options: those of `load`, and other flags of `tufa convert`, such as sparse=True.
    """
    if labels is not None and inputs is None:
        raise InvalidArgumentError("labels need the inputs that they belong to")
    for flag, keyword in ("feed", "feeds"), ("fetch", "fetches"):
        if flag in options:
            raise InvalidArgumentError(f'there is no option "{flag}"; use "{keyword}"')
    settings = make_options(
        signature=as_names(signature),
        feed=as_names(feeds),
        fetch=as_names(fetches),
        shape=_shapes(shape),
        quantize=quantize,
        **options,
    )
    with blaming("inputs"):
        batches = tuple(_batches(FOR_CHECKING, inputs, labels))
    with blaming("calibration"):
        batches += tuple(_batches(FOR_CALIBRATION, calibration, None))
    return as_plain_text(_native.convert(os.fsencode(path), settings, batches, os.fsencode(output)))
