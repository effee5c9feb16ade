"""Lookup tables."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import (
    TufaError,
    check_function,
    check_graph,
    check_saved_model,
    random_array,
    run_model,
)
from oracle.graphs import run_graph, run_session

raw = tf.raw_ops
WORDS = np.array([b"apple", b"", b"pear", b"a much longer key than the rest", b"\xff\0"], object)
KEYS = {
    "string": WORDS,
    "int64": np.int64([5, -3, 2**40, 0, 9]),
    "int32": np.int32([5, 3, 1, 0, 9]),
}


def in_order(*steps):
    """Builds each step after the one before it, and returns the tensors that they give."""
    tensors, last = [], []
    for step in steps:
        with tf.control_dependencies(last):
            last = tf.nest.flatten(step())
        tensors += filter(tf.is_tensor, last)
    with tf.control_dependencies(last):
        return [tf.identity(tensor) for tensor in tensors]


def by_key(*outputs):
    """TensorFlow exports entries in no particular order."""
    *rest, keys, values = outputs
    return [*rest, np.sort(keys), values[np.argsort(keys)]]


def refused(build, match):
    """The table ops must fail in TensorFlow, and in tufa with this message."""
    with tf.Graph().as_default() as graph:
        names = [tensor.name for tensor in in_order(*build(), lambda: tf.constant(0))]
    with pytest.raises(tf.errors.OpError):
        run_session(graph.as_graph_def(), {}, names)
    with pytest.raises(TufaError, match=match):
        run_graph(graph.as_graph_def(), {}, names)


@pytest.mark.parametrize("make", [raw.HashTableV2, raw.AnonymousHashTable])
@pytest.mark.parametrize(
    "key, value",
    [("string", "int64"), ("int64", "string"), ("int32", "float32"), ("string", "bool")],
)
def test_static_table(make, key, value):
    keys = KEYS[key]
    values = WORDS[::-1] if value == "string" else np.arange(5).astype(value)

    def build(queries):
        table = make(key_dtype=key, value_dtype=value)
        return in_order(
            lambda: raw.LookupTableSizeV2(table_handle=table),
            lambda: raw.InitializeTableV2(table_handle=table, keys=keys[:4], values=values[:4]),
            lambda: raw.LookupTableImportV2(table_handle=table, keys=keys[1:], values=values[1:]),
            lambda: raw.LookupTableFindV2(
                table_handle=table, keys=queries, default_value=values[4]
            ),
            lambda: raw.LookupTableFindV2(
                table_handle=table, keys=keys[:0], default_value=values[4]
            ),
            lambda: raw.LookupTableExportV2(table_handle=table, Tkeys=key, Tvalues=value),
        )

    check_graph(build, keys[[[4, 0, 1], [3, 3, 2]]], calls=2, canonical=by_key)


@pytest.mark.parametrize("make", [raw.HashTable, raw.MutableHashTable])
def test_reference_handles(make):
    def build(queries):
        table = make(key_dtype=tf.string, value_dtype=tf.int64)
        fill = raw.InitializeTable if make is raw.HashTable else raw.LookupTableInsert
        return in_order(
            lambda: fill(table_handle=table, keys=WORDS[:3], values=KEYS["int64"][:3]),
            lambda: raw.LookupTableFind(
                table_handle=table, keys=queries, default_value=np.int64(-1)
            ),
            lambda: raw.LookupTableSize(table_handle=table),
            lambda: raw.LookupTableExport(table_handle=table, Tkeys=tf.string, Tvalues=tf.int64),
        )

    check_graph(build, WORDS, canonical=by_key)


@pytest.mark.parametrize(
    "make, shape",
    [
        (raw.MutableHashTableV2, None),
        (raw.AnonymousMutableHashTable, None),
        (raw.MutableHashTableOfTensorsV2, [2]),
        (raw.AnonymousMutableHashTableOfTensors, [2]),
    ],
)
def test_mutable_table_changes_between_calls(make, shape):
    def build(keys, values):
        options = {"value_shape": shape} if shape else {}
        table = make(key_dtype=tf.int64, value_dtype=tf.string, **options)
        size = raw.LookupTableSizeV2(table_handle=table)
        return in_order(
            lambda: size,
            lambda: raw.LookupTableFindV2(
                table_handle=table, keys=keys, default_value=values[::-1]
            ),
            lambda: raw.LookupTableInsertV2(table_handle=table, keys=keys + size, values=values),
            lambda: raw.LookupTableRemoveV2(table_handle=table, keys=keys[::3]),
            lambda: raw.LookupTableFindV2(table_handle=table, keys=keys, default_value=values[0]),
            lambda: raw.LookupTableExportV2(table_handle=table, Tkeys=tf.int64, Tvalues=tf.string),
        )

    values = WORDS[random_array([600, *(shape or [])], "int64", 0, 5)]
    check_graph(build, random_array([600], "int64", 0, 500), values, calls=5, canonical=by_key)


@pytest.mark.parametrize("make", [raw.MutableDenseHashTableV2, raw.AnonymousMutableDenseHashTable])
@pytest.mark.parametrize(
    "keys", [WORDS, np.int64([1, 9, 17, 4, -3]), np.arange(10).reshape(5, 2), WORDS[[[0, 1]] * 5]]
)
def test_dense_table_exports_and_imports_its_buckets(make, keys):
    markers = [np.full(keys.shape[1:], m, keys.dtype) for m in (-1, -2)]
    if keys.dtype == object:
        markers = [np.full(keys.shape[1:], m, object) for m in (b"<empty>", b"<gone>")]

    def build(values):
        table, copy = (
            make(
                empty_key=markers[0],
                deleted_key=markers[1],
                value_dtype=tf.float32,
                value_shape=[3],
                initial_num_buckets=4,
            )
            for _ in range(2)
        )
        with tf.control_dependencies(
            [raw.LookupTableInsertV2(table_handle=table, keys=keys, values=values)]
        ):
            saved = raw.LookupTableExportV2(
                table_handle=table, Tkeys=tf.as_dtype(keys.dtype), Tvalues=tf.float32
            )
        # TensorFlow would go on to change the very tensor that it imports.
        buckets = tf.reverse(tf.reverse(saved[0], [0]), [0])
        return in_order(
            lambda: saved,
            lambda: raw.LookupTableImportV2(table_handle=copy, keys=buckets, values=saved[1]),
            lambda: raw.LookupTableRemoveV2(table_handle=copy, keys=keys[1:2]),
            lambda: raw.LookupTableFindV2(table_handle=copy, keys=keys, default_value=-values[0]),
            lambda: raw.LookupTableSizeV2(table_handle=copy),
        )

    check_graph(build, random_array([5, 3], "float32"))


def test_tables_are_shared_by_name():
    def build(queries):
        def table(**naming):
            return raw.MutableHashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, **naming)

        written = [table(name="first", use_node_name_sharing=True), table(name="second")]
        read = [
            table(shared_name="first"),
            table(shared_name="first", container="other"),
            table(shared_name="second"),
            table(),
        ]
        return in_order(
            lambda: [
                raw.LookupTableInsertV2(table_handle=t, keys=queries, values=queries)
                for t in written
            ],
            lambda: [raw.LookupTableSizeV2(table_handle=t) for t in read],
        )

    check_graph(build, KEYS["int64"])


def initializing(table, keys, values):
    return lambda: raw.InitializeTableV2(table_handle=table, keys=keys, values=values)


def finding(table, keys, default):
    return lambda: raw.LookupTableFindV2(table_handle=table, keys=keys, default_value=default)


@pytest.mark.parametrize(
    "steps, match",
    [
        (lambda t: [finding(t, ["a"], 0)], "no initializer"),
        (lambda t: [initializing(t, ["a", "a"], [1, 2])], 'different values for the key "a"'),
        (lambda t: [initializing(t, ["a"], [1]), initializing(t, ["a", "b"], [1, 2])], "already"),
        (lambda t: [initializing(t, ["a"], [1]), finding(t, [1], 0)], "maps string to int32"),
        (lambda t: [initializing(t, ["a"], [1]), finding(t, ["a"], [0, 0])], "default_value"),
        (lambda t: [lambda: raw.LookupTableRemoveV2(table_handle=t, keys=["a"])], "static"),
    ],
)
def test_misuse_is_refused(steps, match):
    refused(lambda: steps(raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32)), match)


def test_dense_table_refuses_its_markers_as_keys():
    def build():
        table = raw.MutableDenseHashTableV2(empty_key=0, deleted_key=1, value_dtype=tf.int32)
        return [finding(table, [2, 1], 0)]

    refused(build, "cannot be used as keys")


def test_mutable_tables_are_restored_from_the_checkpoint():
    plain = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1.0)
    dense = tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "<empty>", "<gone>", 8)
    plain.insert(WORDS[:3], [1.5, 2.5, 3.5])
    dense.insert(WORDS, np.arange(5))
    dense.remove(WORDS[:1])
    check_function(lambda x: (plain.lookup(x), dense.lookup(x), dense.size()), WORDS)


LINES = b"apple\t7\t1.5\t\r\npear\t -8\t2e3\tx\nfig\t9\t-inf\t\nplum\t10\t0\ty"


def save_with_vocabulary(folder, key, key_index, value, value_index, **options):
    (folder / "words.txt").write_bytes(LINES)
    initializer = tf.lookup.TextFileInitializer(
        str(folder / "words.txt"), key, key_index, value, value_index, **options
    )
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(initializer, tf.zeros([], value))
    function = tf.function(
        lambda x: {"found": module.table.lookup(x), "size": module.table.size()},
        input_signature=[tf.TensorSpec([None], key, "x")],
        autograph=False,
    )
    tf.saved_model.save(module, folder / "model", signatures=function)
    return folder / "model"


@pytest.mark.parametrize(
    "columns, options",
    [
        ((tf.string, -2, tf.int64, -1), {"value_index_offset": 2}),
        ((tf.string, 0, tf.float32, 2), {"vocab_size": 3}),
        ((tf.string, 0, tf.int32, 1), {"value_index_offset": 5}),
        ((tf.int64, 1, tf.string, 3), {}),
        ((tf.int64, -1, tf.string, 0), {"delimiter": "p"}),
    ],
)
def test_vocabulary_file(tmp_path, columns, options):
    words = [b"apple", b"pear", b"plum", b"fig\t9\t-inf\t", b"apple\t7\t1.5\t"]
    queries = np.array(words, object) if columns[0] == tf.string else np.int64([0, 2, 7, -8, 10])
    check_saved_model(save_with_vocabulary(tmp_path, *columns, **options), {"x": queries})


@pytest.mark.parametrize(
    "lines, match",
    [
        (b"a\t1\n\nb\t2\n", "line 2 is empty"),
        (b"a\t1\nb\n", "line 2: there is no column 1"),
        (b"a\tone\n", '"one" is not a valid int64'),
        (b"", "at least one entry"),
    ],
)
def test_bad_vocabulary_file_is_refused(tmp_path, lines, match):
    model = save_with_vocabulary(tmp_path, tf.string, 0, tf.int64, 1)
    (model / "assets" / "words.txt").write_bytes(lines)
    with pytest.raises(TufaError, match=match):
        run_model(model, {"x": WORDS})


def test_vocabulary_outside_the_model_is_refused(tmp_path):
    model = save_with_vocabulary(tmp_path, tf.string, 0, tf.int64, 1)
    (model / "assets" / "words.txt").unlink()
    (model / "assets" / "words.txt").symlink_to(tmp_path / "words.txt")
    with pytest.raises(TufaError, match="outside"):
        run_model(model, {"x": WORDS})
