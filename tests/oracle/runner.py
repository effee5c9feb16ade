"""Runs tufa on numpy arrays."""

import numpy as np
import tensorflow as tf

from .arrays import as_array, dtype_of
from .library import request

PATHS = {"the reference path": {"reference": "true"}, "the tuned path": {}}


def _pack(name, value):
    array = as_array(value)
    dtype = dtype_of(array)
    data = list(array.flat) if dtype == tf.string else array.tobytes()
    return name, dtype.as_datatype_enum, array.shape, data


def _unpack(number, shape, data):
    dtype = tf.as_dtype(number)
    if dtype == tf.string:
        return np.array(data, dtype=object).reshape(shape)
    return np.frombuffer(data, dtype.as_numpy_dtype).reshape(shape)


def run_steps(path, steps, fetches=None, **options):
    """Loads a model once and runs each (signature, inputs). Returns a dict of outputs for each.

    `options` are those of tufa_options_set, with _ for -; a list sets one several times.
    """
    settings = [
        (name.replace("_", "-"), str(value).lower() if isinstance(value, bool) else str(value))
        for name, values in options.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    ]
    requests = [
        (signature, tuple(inputs), fetches and tuple(fetches), [_pack(*i) for i in inputs.items()])
        for signature, inputs in steps
    ]
    results = request(str(path), settings, requests)
    return [{name: _unpack(*rest) for name, *rest in outputs} for outputs in results]


def run_model(path, inputs, signature=None, fetches=None, **options):
    """tufa's outputs by name. Raises TufaError if it refuses."""
    return run_steps(path, [(signature, inputs)], fetches, **options)[0]
