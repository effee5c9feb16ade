"""Lookup tables, as LiteRT's own or as searches."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, convert
from oracle.arrays import as_array

WORDS = ["pear", "", "apple", "fig", "é"]
NUMBERS = [7, -3, 2**31 - 1, 0, 12]


def check_module(folder, module, function, *arrays, flags=()):
    spec = tf.TensorSpec([None] * arrays[0].ndim, arrays[0].dtype, "x")
    module.apply = tf.function(lambda x: {"y": function(x)}, input_signature=[spec])
    tf.saved_model.save(module, folder, module.apply)
    expected = [{"y": as_array(np.asarray(module.apply(x)["y"]))} for x in arrays]
    return convert(folder, *flags).check([{"x": x} for x in arrays], expected)


def static_table(keys, values, fallback):
    module = tf.Module()
    initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
    module.table = tf.lookup.StaticHashTable(initializer, fallback)
    return module


def wanted(keys):
    others = ["plum", "figs", "p"] if keys.dtype == tf.string else [-4, 1, 13]
    every = tf.concat([keys, tf.constant(others, keys.dtype)], 0).numpy()
    return as_array(every.reshape(2, 4)), as_array(every[::-1].reshape(8, 1))


KEYS = {"string": WORDS, "int64": NUMBERS, "int32": NUMBERS}


@pytest.mark.parametrize(
    ("key", "value", "is_hashed"),
    [
        ("string", "int64", True),
        ("int64", "string", True),
        ("string", "float32", True),
        ("int64", "int64", False),
        *(
            pytest.param(*case, marks=pytest.mark.sweep)
            for case in [
                ("string", "string", True),
                ("string", "int32", True),
                ("string", "bool", True),
                ("int32", "string", True),
                ("int32", "int32", False),
                ("int64", "float32", False),
            ]
        ),
    ],
)
def test_a_static_table(tmp_path, key, value, is_hashed):
    keys = tf.constant(KEYS[key], key)
    values = (
        tf.constant([*WORDS, "?"]) if value == "string" else tf.cast([3, 0, 4, 1, 5, -1], value)
    )
    module = static_table(keys, values[:5], values[5])
    ops = check_module(tmp_path, module, module.table.lookup, *wanted(keys)).ops
    assert ("CALL_ONCE" in ops) == ("HASHTABLE_FIND" in ops) == is_hashed


def test_a_table_is_stored_once_and_reaches_into_loops(tmp_path):
    module = static_table(WORDS, tf.range(5, dtype=tf.int64), -1)

    def apply(x):
        def step(i, total):
            return i + 1, total + tf.reduce_sum(module.table.lookup(x[i]))

        total = tf.while_loop(lambda i, _: i < len(x), step, (0, module.table.size()))[1]
        return module.table.lookup(x) + total

    ops = check_module(tmp_path, module, apply, *wanted(tf.constant(WORDS))).ops
    assert (ops.count("HASHTABLE_FIND"), ops.count("HASHTABLE_IMPORT")) == (2, 1)


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_a_mutable_table_that_is_only_read(tmp_path, count):
    module = tf.Module()
    module.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, [0.5, 1.5])
    keys = np.arange(count, dtype=np.int64) * 3
    module.table.insert(keys, np.float32([keys, -keys]).T)
    check_module(tmp_path, module, module.table.lookup, np.arange(-2, 3003).reshape(5, -1))


def test_a_table_that_is_written_is_refused(tmp_path):
    module = tf.Module()
    module.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)

    def count(x):
        module.table.insert(x, module.table.lookup(x) + 1)
        return module.table.lookup(x)

    with pytest.raises(TufaError, match=r"(?s)LookupTableInsertV2.*share this state"):
        check_module(tmp_path, module, count, np.int64([1]), flags=["--flex-op=*"])


@pytest.mark.sweep
@pytest.mark.parametrize("layer", ["StringLookup", "IntegerLookup", "TextVectorization"])
def test_keras_vocabularies(tmp_path, layer):
    import tf_keras

    keys = tf.constant(NUMBERS, tf.int64) if layer == "IntegerLookup" else tf.constant(WORDS)
    vocabulary = [key for key in keys.numpy().tolist() if key != b""]
    module = tf.Module()
    module.layer = getattr(tf_keras.layers, layer)(vocabulary=vocabulary)
    flags = ["--flex-op=*"] if layer == "TextVectorization" else []
    check_module(tmp_path, module, module.layer, wanted(keys)[0].ravel(), flags=flags)
