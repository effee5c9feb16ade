"""tufa, through tufa.h."""

import ctypes as c
import math
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Case

LIBRARY = Path(__file__).parent.parent / "build/lib/libtufa.so"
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


def _names(names: Iterable[str]) -> Any:
    encoded = [name.encode() for name in names]
    return (c.c_char_p * (len(encoded) + 1))(*encoded)


class Runner:
    def __init__(self, case: Case, threads: int) -> None:
        self.library = library = c.CDLL(str(LIBRARY))
        library.tufa_status_message.restype = library.tufa_dtype_name.restype = c.c_char_p
        library.tufa_result_output.restype = c.POINTER(Tensor)
        self.dtypes = [library.tufa_dtype_name(n).decode() for n in range(LAST_DTYPE + 1)]

        options = self._make(library.tufa_options_new, library.tufa_options_free)
        self._call(library.tufa_options_set, options, b"threads", str(threads).encode())
        if case.tags:
            self._call(library.tufa_options_set, options, b"tags", ",".join(case.tags).encode())
        path = bytes(case.path)
        model = self._make(library.tufa_model_load, library.tufa_model_free, path, options)
        ends = case.signature and case.signature.encode(), _names(case.inputs), _names(case.outputs)
        opener = library.tufa_entry_open_tensors
        self.entry = self._make(opener, library.tufa_entry_free, model, *ends)
        self.inputs = (Tensor * len(case.inputs))(*map(self._lend, case.inputs.values()))
        self.output_count = len(case.outputs)

    def _call(self, function: Any, *args: Any) -> None:
        function.restype = c.c_void_p
        if status := function(*args):
            raise RuntimeError(self.library.tufa_status_message(c.c_void_p(status)).decode())

    def _make(self, function: Any, free: Callable[[Any], None], *args: Any) -> c.c_void_p:
        handle = c.c_void_p()
        self._call(function, *args, c.byref(handle))
        weakref.finalize(self, free, handle)
        return handle

    def _lend(self, array: np.ndarray) -> Tensor:
        data: Any
        if array.dtype.kind == "S":
            dtype = STRING
            data = (String * array.size)(*(String(bytes(s), len(s)) for s in array.flat))
        else:
            dtype = self.dtypes.index(array.dtype.name)
            data = (c.c_char * array.nbytes).from_buffer_copy(array.tobytes())
        shape = (c.c_int64 * array.ndim)(*array.shape)
        return Tensor(None, dtype, array.ndim, shape, c.cast(data, c.c_void_p))

    def _copy(self, tensor: Tensor) -> np.ndarray:
        shape = tensor.shape[: tensor.rank]
        if tensor.dtype == STRING:
            strings = c.cast(tensor.data, c.POINTER(c.c_size_t))
            items = [c.string_at(*strings[2 * i : 2 * i + 2]) for i in range(math.prod(shape))]
            return np.array(items, object).reshape(shape)
        array = np.empty(shape, self.dtypes[tensor.dtype])
        c.memmove(array.ctypes.data, tensor.data, array.nbytes)
        return array

    def __call__(self) -> list[np.ndarray]:
        library, result = self.library, c.c_void_p()
        count = c.c_size_t(len(self.inputs))
        self._call(library.tufa_run, self.entry, self.inputs, count, c.byref(result))
        views = (
            library.tufa_result_output(result, c.c_size_t(i)) for i in range(self.output_count)
        )
        outputs = [self._copy(view.contents) for view in views]
        library.tufa_result_free(result)
        return outputs
