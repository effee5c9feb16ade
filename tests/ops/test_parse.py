"""Parsing: tf.Example, tf.SequenceExample, CSV, raw bytes and serialized tensors."""

import gzip
import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check, check_function, check_refused, random_array
from oracle.graphs import run_graph

io, train = tf.io, tf.train


def strings(values):
    return np.array(values, object)


def feature(values):
    """None is a feature of no kind; an empty list is one of integers."""
    if values is None:
        return train.Feature()
    if values and isinstance(values[0], bytes):
        return train.Feature(bytes_list=train.BytesList(value=values))
    if values and isinstance(values[0], float):
        return train.Feature(float_list=train.FloatList(value=values))
    return train.Feature(int64_list=train.Int64List(value=values))


def features(values):
    return train.Features(feature={name: feature(v) for name, v in values.items()})


def example(**values):
    return train.Example(features=features(values)).SerializeToString()


def sequence(context, **lists):
    steps = {name: train.FeatureList(feature=map(feature, v)) for name, v in lists.items()}
    return train.SequenceExample(
        context=features(context), feature_lists=train.FeatureLists(feature_list=steps)
    ).SerializeToString()


def nested(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload


def unpacked_example(name, kind, values):
    return nested(1, nested(1, nested(1, name) + nested(2, nested(kind, values))))


EXAMPLES = strings(
    [
        example(ids=[1, -2, 2**62, 4], pair=[0.5, np.nan], words=[b"a", b""], label=[1], other=[1]),
        example(label=[0]),
        example(ids=[], pair=None, words=None, label=[7]),
        example(ids=[9, 9], label=[2]) + example(ids=[5, 6], words=[b"\xff" * 200]),
        unpacked_example(b"label", 3, b"\x08\x96\x01")
        + unpacked_example(b"pair", 2, struct.pack("<BfBf", 13, 1.5, 13, -2)),
    ]
)
SPECS = [
    {
        "label": io.FixedLenFeature([], tf.int64),
        "pair": io.FixedLenFeature([2, 1], tf.float32, [[3.0], [4.0]]),
        "absent": io.FixedLenFeature([1], tf.string, "none"),
        "ids": io.VarLenFeature(tf.int64),
        "words": io.VarLenFeature(tf.string),
    },
    {
        "ids": io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True, default_value=-1),
        "words": io.FixedLenSequenceFeature([], tf.string, allow_missing=True, default_value="?"),
        "pair": io.VarLenFeature(tf.float32),
    },
    {
        "ids": io.RaggedFeature(tf.int64),
        "words": io.RaggedFeature(tf.string, row_splits_dtype=tf.int64),
        "absent": io.RaggedFeature(tf.float32),
    },
]


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("records", [EXAMPLES, EXAMPLES[:0], EXAMPLES[0], EXAMPLES[1]])
def test_parse_example(spec, records):
    check_function(lambda x: io.parse_example(x, spec), strings(records))


OLDER_FORM = {
    "sparse_keys": [b"ids", b"words"],
    "sparse_types": [tf.int64, tf.string],
    "dense_keys": [b"pair", b"label"],
    "dense_defaults": [np.float32(9), np.int64([])],
    "dense_shapes": [[None], [1]],
}


def test_older_example_ops():
    check("ParseExample", serialized=EXAMPLES, names=strings([]), **OLDER_FORM)
    for record in EXAMPLES[:3]:
        check("ParseSingleExample", serialized=record, num_sparse=2, **OLDER_FORM)


@pytest.mark.parametrize(
    "record, match",
    [
        (example(ids=[1]), '"label": record 1: it is missing'),
        (example(label=[1, 2]), '"label": record 1: it has 2 values'),
        (example(label=[]), "it has 0 values"),
        (example(label=[1.0]), "float32, but must be int64"),
        (example(label=[1], words=[3]), '"words": record 1'),
        (b"not an example", "record 1 is not a serialized"),
    ],
)
def test_bad_examples_are_refused(record, match):
    records = strings([EXAMPLES[0], record])
    check_refused("ParseExample", serialized=records, names=strings([]), **OLDER_FORM, match=match)


def test_example_cut_at_any_byte_is_refused():
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.string, [None], "x")
        name = io.parse_example(x, SPECS[0])["label"].name
    for size in range(0, len(EXAMPLES[0]), 3):
        with pytest.raises(TufaError, match="record 0"):
            run_graph(graph.as_graph_def(), {"x:0": strings([EXAMPLES[0][:size]])}, [name])


SEQUENCES = strings(
    [
        sequence(
            {"label": [1], "words": [b"a", b"b"], "ids": [4]},
            xy=[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]],
            tokens=[[b"a"], None, [b"b", b"c"]],
            counts=[[1], [2]],
            runs=[[1, 2], [], [3]],
        ),
        sequence({"label": [2], "pair": [1.0, 2.0]}, xy=[[7.0, 8.0]]),
        sequence({"label": [3]}, xy=[], tokens=[[b"d"]], runs=[[]]),
    ]
)


@pytest.mark.parametrize("records", [SEQUENCES, *SEQUENCES])
def test_parse_sequence_example(records):
    context = SPECS[0] | {"ids": io.RaggedFeature(tf.int64)}
    lists = {
        "xy": io.FixedLenSequenceFeature([2], tf.float32),
        "counts": io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
        "tokens": io.VarLenFeature(tf.string),
        "runs": io.RaggedFeature(tf.int64),
    }
    check_function(lambda x: io.parse_sequence_example(x, context, lists), strings(records))


OLDER_SEQUENCE_FORM = {
    "context_sparse_keys": [b"words"],
    "context_sparse_types": [tf.string],
    "context_dense_keys": [b"label", b"pair"],
    "context_dense_defaults": [np.int64([]), np.float32([8, 9])],
    "context_dense_shapes": [[], [2]],
    "feature_list_sparse_keys": [b"runs"],
    "feature_list_sparse_types": [tf.int64],
    "feature_list_dense_keys": [b"xy", b"counts"],
    "feature_list_dense_types": [tf.float32, tf.int64],
    "feature_list_dense_shapes": [[2], []],
    "feature_list_dense_missing_assumed_empty": [b"counts"],
    "Ncontext_sparse": 1,
    "Ncontext_dense": 2,
    "Nfeature_list_sparse": 1,
    "Nfeature_list_dense": 2,
}


def test_older_sequence_ops():
    form = OLDER_SEQUENCE_FORM
    check("ParseSequenceExample", serialized=SEQUENCES, debug_name=strings([]), **form)
    for record in SEQUENCES:
        check("ParseSingleSequenceExample", serialized=record, debug_name="", **form)


@pytest.mark.parametrize(
    "lists, match", [({}, '"xy": it is required'), ({"xy": [[1.0]]}, "it has 1 values")]
)
def test_bad_sequences_are_refused(lists, match):
    records = strings([sequence({"label": [1]}, **lists)])
    options = {"debug_name": strings([]), **OLDER_SEQUENCE_FORM}
    check_refused("ParseSequenceExample", serialized=records, **options, match=match)


BYTES = strings([[bytes(range(k, k + 32)) for k in (0, 3)], [bytes(32), b"\x3f\x80" * 16]])


@pytest.mark.parametrize("little_endian", [True, False])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "bfloat16", "float32", "int64", "complex64"])
def test_decode_raw(dtype, little_endian):
    options = {"out_type": dtype, "little_endian": little_endian, "rtol": 0, "atol": 0}
    check("DecodeRaw", bytes=BYTES, **options)
    if dtype != "complex64":
        x = strings([b"", b"8 bytes.", bytes(range(24))])
        check("DecodePaddedRaw", input_bytes=x, fixed_length=16, **options)


def test_decode_raw_edges():
    check("DecodeRaw", bytes=strings([b"\0\1"]), out_type="bool")
    check("DecodeRaw", bytes=strings([b"", b""]), out_type="int32")
    check("DecodeRaw", bytes=BYTES[:0], out_type="int32")
    check_refused(
        "DecodeRaw", bytes=strings([b"a", b"ab"]), out_type="uint8", match="the first has"
    )
    check_refused("DecodeRaw", bytes=strings([b"abc"]), out_type="int16", match="whole number")
    check_refused(
        "DecodePaddedRaw", input_bytes=BYTES, fixed_length=0, out_type="uint8", match="positive"
    )


DEFAULTS = [np.int32([]), np.float64([0.5]), strings([b"none"]), np.int64(-1)]


def test_decode_csv():
    lines = strings([[b"1,2.5,a b,7", b' 2,,"x,""y""\n",'], [b'"3",NA,NA,""', b"\n4,1e3,,\r9"]])
    check("DecodeCSV", records=lines, record_defaults=DEFAULTS, na_value="NA")
    check("DecodeCSV", records=lines[:0], record_defaults=DEFAULTS)
    check("DecodeCSV", records=lines, record_defaults=DEFAULTS[::2], select_cols=[0, 2])
    quotes = strings([b'1;2;"a;3'])
    check(
        "DecodeCSV",
        records=quotes,
        record_defaults=DEFAULTS,
        field_delim=";",
        use_quote_delim=False,
    )


@pytest.mark.parametrize(
    "line, match",
    [
        (b"", "0 fields"),
        (b"1,2,a", "3 fields"),
        (b"1,2,a,3,", "more than 4"),
        (b",2,a,3", "field 0: it is empty"),
        (b"1.5,2,a,3", "not a valid int32"),
        (b'1,2,a"b,3', "not in quotes"),
        (b'1,2,"a"b,3', "closing quote"),
        (b'1,2,a,"3', "closing quote"),
    ],
)
def test_bad_csv_is_refused(line, match):
    check_refused("DecodeCSV", records=strings([line]), record_defaults=DEFAULTS, match=match)


@pytest.mark.parametrize(
    "kind, compress", [("", bytes), ("ZLIB", zlib.compress), ("GZIP", gzip.compress)]
)
def test_decode_compressed(kind, compress):
    x = strings([compress(b""), compress(b"abc" * 9000), b"", compress(b"z")])
    check("DecodeCompressed", bytes=x, compression_type=kind)


def test_decode_compressed_edges():
    members = strings([gzip.compress(b"a") + gzip.compress(b"b")])
    check("DecodeCompressed", bytes=members, compression_type="GZIP")
    check_refused("DecodeCompressed", bytes=members, compression_type="ZLIB", match="decompressed")
    check_refused("DecodeCompressed", bytes=members, compression_type="LZ4", match="ZLIB or GZIP")


@pytest.mark.parametrize(
    "x", [random_array([2, 3], "float32"), np.array(True), np.zeros([0, 1], "int32"), BYTES]
)
def test_serialized_tensors(x):
    (serialized,) = check("SerializeTensor", tensor=x)
    check("ParseTensor", serialized=serialized, out_type=tf.as_dtype(x.dtype))
    check_refused("ParseTensor", serialized=serialized, out_type="int8", match="out_type")


def test_parse_tensor_of_repeated_values():
    serialized = tf.make_tensor_proto(2.5, shape=[300, 300]).SerializeToString()
    check("ParseTensor", serialized=serialized, out_type="float32")
    check_refused("ParseTensor", serialized=serialized[:-1], out_type="float32")
    check_refused("ParseTensor", serialized=b"", out_type="float32", match="no dtype")
