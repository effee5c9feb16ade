"""Each engine loads a SavedModel and returns a function from the input array to the output array.

All are called from Python, so each pays for crossing into native code and for a numpy result.
"""

import ctypes as c
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .models import INPUT

Runner = Callable[[np.ndarray], np.ndarray]
LIBRARY = Path(__file__).parent.parent / "build/lib/libtufa.so"
FLOAT32 = 1


class Tensor(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("dtype", c.c_int),
        ("rank", c.c_int),
        ("shape", c.POINTER(c.c_int64)),
        ("data", c.POINTER(c.c_float)),
    ]


def tufa(folder: Path, shape: tuple[int, ...], threads: int) -> Runner:
    library = c.CDLL(str(LIBRARY))
    library.tufa_status_message.restype = c.c_char_p
    library.tufa_result_output.restype = c.POINTER(Tensor)

    def call(function: Any, *args: Any) -> None:
        function.restype = c.c_void_p
        if status := function(*args):
            raise RuntimeError(library.tufa_status_message(c.c_void_p(status)).decode())

    options, model, entry = c.c_void_p(), c.c_void_p(), c.c_void_p()
    call(library.tufa_options_new, c.byref(options))
    call(library.tufa_options_set, options, b"threads", str(threads).encode())
    call(library.tufa_model_load, bytes(folder), options, c.byref(model))
    call(library.tufa_entry_open, model, None, c.byref(entry))
    dims = (c.c_int64 * len(shape))(*shape)

    def run(x: np.ndarray) -> np.ndarray:
        given = Tensor(None, FLOAT32, len(shape), dims, x.ctypes.data_as(c.POINTER(c.c_float)))
        result = c.c_void_p()
        call(library.tufa_run, entry, c.byref(given), c.c_size_t(1), c.byref(result))
        out = library.tufa_result_output(result, c.c_size_t(0)).contents
        array = np.ctypeslib.as_array(out.data, out.shape[: out.rank]).copy()
        library.tufa_result_free(result)
        return array

    return run


def _tensorflow(one_dnn: bool) -> Callable[[Path, tuple[int, ...], int], Runner]:
    """TensorFlow at its best: frozen, with a fixed shape, through a session's prepared callable."""

    def load(folder: Path, shape: tuple[int, ...], threads: int) -> Runner:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(one_dnn))
        import tensorflow as tf
        from tensorflow.python.framework.convert_to_constants import (
            convert_variables_to_constants_v2,
        )

        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        loaded = tf.saved_model.load(str(folder))
        traced = tf.function(loaded.serve).get_concrete_function(tf.TensorSpec(shape, name=INPUT))
        frozen = convert_variables_to_constants_v2(traced)
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
        )
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(frozen.graph.as_graph_def(), name="")
        session = tf.compat.v1.Session(graph=graph, config=config)
        return session.make_callable(frozen.outputs[0].name, [frozen.inputs[0].name])

    return load


ENGINES = {
    "tufa": tufa,
    "TensorFlow": _tensorflow(one_dnn=False),
    "TensorFlow, oneDNN": _tensorflow(one_dnn=True),
}
