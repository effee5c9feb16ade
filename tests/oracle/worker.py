"""The process that holds libtufa.so. It answers pickled requests on its standard streams.

A tensor travels as (name, dtype number, shape, its bytes or a list of its strings).
"""

import ctypes as c
import math
import pickle
import sys
from contextlib import ExitStack

STRING = 7


class String(c.Structure):
    _fields_ = [("data", c.c_void_p), ("size", c.c_size_t)]


class Tensor(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("dtype", c.c_int),
        ("rank", c.c_int),
        ("shape", c.POINTER(c.c_int64)),
        ("data", c.c_void_p),
    ]


class Refusal(Exception):
    pass


def element_size(dtype):
    name = lib.tufa_dtype_name(dtype).decode()
    return int("".join(filter(str.isdigit, name)) or 8) // 8


def call(function, *args):
    status = c.c_void_p(function(*args))
    if status:
        refusal = Refusal(lib.tufa_status_code(status), lib.tufa_status_message(status))
        lib.tufa_status_free(status)
        raise refusal


def acquire(stack, function, free, *args):
    handle = c.c_void_p()
    call(function, *args, c.byref(handle))
    stack.callback(free, handle)
    return handle


def lend(data, buffers):
    """A block of exactly the data's size, so that the sanitizer sees a read past its end."""
    buffers.append((c.c_char * len(data)).from_buffer_copy(data))
    return c.addressof(buffers[-1])


def to_c(tensor, buffers):
    name, dtype, shape, data = tensor
    if dtype == STRING:
        data = bytes((String * len(data))(*(String(lend(s, buffers), len(s)) for s in data)))
    dims = (c.c_int64 * len(shape))(*shape)
    return Tensor(name.encode(), dtype, len(shape), dims, lend(data, buffers))


def from_c(tensor):
    shape = tensor.shape[: tensor.rank]
    count = math.prod(shape)
    if tensor.dtype == STRING:
        data = [c.string_at(s.data, s.size) for s in c.cast(tensor.data, c.POINTER(String))[:count]]
    else:
        data = c.string_at(tensor.data, count * element_size(tensor.dtype))
    return tensor.name.decode(errors="replace"), tensor.dtype, shape, data


def name_list(names):
    if names is None:
        return None
    return (c.c_char_p * (len(names) + 1))(*(name.encode() for name in names))


def run_entry(entry, inputs):
    buffers, outputs = [], []
    tensors = (Tensor * len(inputs))(*(to_c(tensor, buffers) for tensor in inputs))
    with ExitStack() as stack:
        count = c.c_size_t(len(inputs))
        result = acquire(stack, lib.tufa_run, lib.tufa_result_free, entry, tensors, count)
        while output := lib.tufa_result_output(result, c.c_size_t(len(outputs))):
            outputs.append(from_c(output.contents))
    return outputs


def run_model(path, settings, steps):
    """Loads a model and runs each (signature, feeds, fetches, inputs) on it in turn."""
    with ExitStack() as stack:
        options = acquire(stack, lib.tufa_options_new, lib.tufa_options_free)
        for name, value in settings:
            call(lib.tufa_options_set, options, name.encode(), value.encode())
        model = acquire(stack, lib.tufa_model_load, lib.tufa_model_free, path.encode(), options)
        entries, results = {}, []
        for signature, feeds, fetches, inputs in steps:
            key = signature, feeds, fetches
            if key not in entries:
                args = model, signature and signature.encode(), name_list(feeds), name_list(fetches)
                entries[key] = acquire(
                    stack, lib.tufa_entry_open_tensors, lib.tufa_entry_free, *args
                )
            results.append(run_entry(entries[key], inputs))
        return results


def load_library(path):
    library = c.CDLL(path)
    for name in ["options_new", "options_set", "model_load", "entry_open_tensors", "run"]:
        getattr(library, f"tufa_{name}").restype = c.c_void_p
    library.tufa_status_message.restype = library.tufa_dtype_name.restype = c.c_char_p
    library.tufa_result_output.restype = c.POINTER(Tensor)
    return library


def serve():
    while sys.stdin.buffer.peek(1):
        try:
            reply = None, run_model(*pickle.load(sys.stdin.buffer))
        except Refusal as refusal:
            reply = refusal.args, None
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    lib = load_library(sys.argv[1])
    serve()
