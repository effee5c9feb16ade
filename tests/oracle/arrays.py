"""numpy arrays of every TensorFlow dtype. Strings are object arrays of bytes, which keep NULs."""

import os
import zlib

import numpy as np
import tensorflow as tf

_generators = {}


def dtype_of(array):
    return tf.string if array.dtype.kind in "OSU" else tf.as_dtype(array.dtype)


def plain(array):
    """A quantized array as its integers; any other as it is."""
    return array.view(array.dtype[0]) if array.dtype.names else array


def as_array(value, dtype=None):
    """Python numbers with no `dtype` become int32 or float32, as in TensorFlow."""
    if tf.is_tensor(value):
        dtype, value = value.dtype, value.numpy()
    elif isinstance(value, np.ndarray | np.generic):
        dtype = dtype or dtype_of(value)
    else:
        dtype = dtype or tf.constant(value).dtype
    if dtype == tf.string:
        strings = np.array(value, dtype=object)
        encoded = [s.encode() if isinstance(s, str) else bytes(s) for s in strings.flat]
        return np.array(encoded, dtype=object).reshape(strings.shape)
    if dtype.is_quantized:
        record = np.dtype(dtype.as_numpy_dtype)
        return np.asarray(plain(np.asarray(value)), record[0]).view(record)
    return np.asarray(value, dtype.as_numpy_dtype)


def _generator():
    """One stream for each test, so that its data is the same alone as in a full run."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    if test not in _generators:
        _generators[test] = np.random.default_rng(zlib.crc32(test.encode()))
    return _generators[test]


def random_array(shape, dtype=np.float32, low=None, high=None):
    """Seeded values in [low, high): by default [-1, 1), or [-10, 10) for integers that allow it."""
    dtype = tf.string if dtype in (str, bytes, object) else tf.as_dtype(dtype)
    generator = _generator()
    if dtype.is_floating or dtype.is_complex:
        bounds = -1 if low is None else low, 1 if high is None else high
        values = generator.uniform(*bounds, shape)
        if dtype.is_complex:
            values = values + 1j * generator.uniform(*bounds, shape)
    elif dtype.is_bool:
        values = generator.integers(0, 2, shape)
    elif dtype == tf.string:
        numbers = np.asarray(generator.integers(low or 0, high or 1000, shape))
        values = numbers.astype(str)
    else:
        integer = plain(np.empty(0, dtype.as_numpy_dtype)).dtype
        low = max(-10, np.iinfo(integer).min) if low is None else low
        wide = np.uint64 if integer == np.uint64 and low >= 0 else np.int64
        values = generator.integers(low, 10 if high is None else high, shape, wide)
    return as_array(np.asarray(values), dtype)
