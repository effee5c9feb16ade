"""tufa, through tufa.h."""

import ctypes as c
import math
import tempfile
import weakref
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Case
from .native import TUFA, compile_c

STRING, LAST_DTYPE = 7, 23


class String(c.Structure):
    _fields_ = [("data", c.c_char_p), ("size", c.c_size_t)]


class Tensor(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("dtype", c.c_int),
        ("rank", c.c_int),
        ("shape", c.POINTER(c.c_int64)),
        ("data", c.c_void_p),
    ]


class BoundCall(c.Structure):
    _fields_ = [
        ("entry", c.c_void_p),
        ("inputs", c.POINTER(Tensor)),
        ("input_count", c.c_size_t),
        ("result", c.c_void_p),
        ("status", c.c_void_p),
    ]


@cache
def _library() -> c.CDLL:
    """native/call.c, and through it all of libtufa."""
    with tempfile.TemporaryDirectory() as folder:
        path = compile_c(Path(folder) / "call.so", ["call.c"], ["-shared", "-fPIC", *TUFA])
        library = c.CDLL(str(path))
    library.tufa_status_message.restype = library.tufa_dtype_name.restype = c.c_char_p
    library.tufa_result_output.restype = c.POINTER(Tensor)
    library.bound_call_run.restype = None
    return library


def _dtypes() -> list[str]:
    return [_library().tufa_dtype_name(n).decode() for n in range(LAST_DTYPE + 1)]


def _check(status: int | None) -> None:
    if status:
        raise RuntimeError(_library().tufa_status_message(c.c_void_p(status)).decode())


def _call(function: Any, *args: Any) -> None:
    function.restype = c.c_void_p
    _check(function(*args))


def _names(names: Iterable[str]) -> Any:
    encoded = [name.encode() for name in names]
    return (c.c_char_p * (len(encoded) + 1))(*encoded)


def _lend(array: np.ndarray) -> Tensor:
    data: Any
    if array.dtype.kind == "S":
        dtype = STRING
        data = (String * array.size)(*(String(bytes(s), len(s)) for s in array.flat))
    else:
        dtype = _dtypes().index(array.dtype.name)
        data = (c.c_char * array.nbytes).from_buffer_copy(array.tobytes())
    shape = (c.c_int64 * array.ndim)(*array.shape)
    return Tensor(None, dtype, array.ndim, shape, c.cast(data, c.c_void_p))


def _copy(tensor: Tensor) -> np.ndarray:
    shape = tensor.shape[: tensor.rank]
    if tensor.dtype == STRING:
        strings = c.cast(tensor.data, c.POINTER(c.c_size_t))
        items = [c.string_at(*strings[2 * i : 2 * i + 2]) for i in range(math.prod(shape))]
        return np.array(items, object).reshape(shape)
    array = np.empty(shape, _dtypes()[tensor.dtype])
    c.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


class Tufa:
    def __init__(self, case: Case, file: Path, threads: int) -> None:
        library = _library()
        options = self._make(library.tufa_options_new, library.tufa_options_free)
        _call(library.tufa_options_set, options, b"threads", str(threads).encode())
        if case.tags:
            _call(library.tufa_options_set, options, b"tags", ",".join(case.tags).encode())
        model = self._make(library.tufa_model_load, library.tufa_model_free, bytes(file), options)
        signature = case.signature and case.signature.encode()
        ends = signature, _names(case.inputs), _names(case.expected)
        entry = self._make(library.tufa_entry_open_tensors, library.tufa_entry_free, model, *ends)
        inputs = (Tensor * len(case.inputs))(*map(_lend, case.inputs.values()))
        self.call = call = BoundCall(entry, inputs, len(inputs))
        weakref.finalize(self, lambda: library.tufa_result_free(c.c_void_p(call.result)))
        self.run: Callable[[], object] = partial(library.bound_call_run, c.byref(call))
        self.output_count = len(case.expected)

    def _make(self, function: Any, free: Callable[[Any], None], *args: Any) -> c.c_void_p:
        handle = c.c_void_p()
        _call(function, *args, c.byref(handle))
        weakref.finalize(self, free, handle)
        return handle

    def answer(self) -> list[np.ndarray]:
        self.run()
        _check(self.call.status)
        output = partial(_library().tufa_result_output, c.c_void_p(self.call.result))
        return [_copy(output(c.c_size_t(i)).contents) for i in range(self.output_count)]
