"""Flex and custom ops. TensorFlow's own interpreter has the Flex delegate."""

import numpy as np
import pytest
import tensorflow as tf
from flatbuffers import flexbuffers

from oracle import TufaError, check_converted, convert, random_array
from oracle.arrays import as_array
from oracle.converted import Converted, frozen
from test_corpus import NAMES, assert_matches, read_conversion

ANY_FLEX = ["--flex-op", "*"]
TEXT = np.array([b"One two", b"three"], object)
SQUARE = np.float32([[2, 1], [1, 3]])


def factor_and_shout(matrix, text):
    return tf.linalg.cholesky(matrix * 2) + 1, tf.strings.upper(text)


def test_a_refusal_names_each_op_and_its_flags():
    with pytest.raises(TufaError) as refusal:
        check_converted(factor_and_shout, SQUARE, TEXT)
    for op in "Cholesky", "StringUpper":
        assert f"allow it with --flex-op {op} or --custom-op {op}" in str(refusal.value)
    with pytest.raises(TufaError, match=r"1 op has no built-in form:\n  StringUpper"):
        check_converted(factor_and_shout, SQUARE, TEXT, flags=["--flex-op", "Cholesky"])


def test_flex_ops_are_checked_and_only_used_where_needed():
    converted = check_converted(factor_and_shout, SQUARE, TEXT, flags=ANY_FLEX)
    assert sorted(converted.ops) == ["ADD", "FlexCholesky", "FlexStringUpper", "MUL"]
    assert "y1:0: equal" in converted.report


def cross(x):
    crossed = tf.sparse.cross_hashed([x[:, None], x[::-1, None]], 1000)
    return crossed.values, tf.sparse.cross([x[:, None], tf.constant([[1], [2]], tf.int64)]).values


def parse(records):
    features = {"n": tf.io.FixedLenFeature([], tf.int64, 4), "s": tf.io.VarLenFeature(tf.string)}
    parsed = tf.io.parse_example(records, features)
    return parsed["n"], parsed["s"].values


def parse_sequences(records):
    return tf.raw_ops.ParseSequenceExample(
        serialized=records,
        debug_name=tf.constant([], tf.string),
        context_dense_defaults=[np.int64(4)],
        feature_list_dense_missing_assumed_empty=[],
        context_sparse_keys=[],
        context_dense_keys=["n"],
        feature_list_sparse_keys=[],
        feature_list_dense_keys=[],
        Ncontext_dense=1,
        context_dense_shapes=[[]],
    ).context_dense_values


def ragged_list(x):
    items = tf.TensorArray(x.dtype, 0, dynamic_size=True, infer_shape=False)
    loop = tf.while_loop(lambda i, _: i < 2, lambda i, a: (i + 1, a.write(i, x[i:])), (0, items))
    return loop[1].concat()


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x + x, TEXT),
        (lambda x: tf.strings.join([x, x, "!"], "-"), TEXT),
        (lambda x: tf.strings.split(x, maxsplit=1).to_tensor(), TEXT),
        (lambda x: tf.strings.format("{} and {}", [x, tf.cast(x, tf.int64)]), SQUARE),
        (lambda x: tf.linalg.svd(x, compute_uv=False), SQUARE),
        (lambda x: tf.cond(x[0, 0] > 0, lambda: tf.linalg.inv(x), lambda: x), SQUARE),
        (cross, TEXT),
        (parse, np.array([b"", b""], object)),
        (parse_sequences, np.array([b"", b""], object)),
        (ragged_list, SQUARE),
    ],
    ids="older-name list ragged dtypes flag branch cross parse sequences variant".split(),
)
def test_attributes_reach_the_flex_delegate(function, x):
    assert any(op.startswith("Flex") for op in check_converted(function, x, flags=ANY_FLEX).ops)


def save_graph(folder, function, *specs):
    graph, names = frozen(function, *specs)
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return folder / "graph.pb", *(f"--fetch={name}" for name in names)


def test_a_random_flex_op_is_unchecked(tmp_path):
    graph = save_graph(tmp_path, lambda x: tf.random.poisson([], x), tf.TensorSpec([3]))
    assert "y0:0: unchecked" in convert(*graph, *ANY_FLEX).report


def test_a_custom_op_runs_on_the_kernel_that_litert_ships():
    def spectrogram(x):
        return tf.raw_ops.AudioSpectrogram(input=x, window_size=8, stride=4, magnitude_squared=True)

    flags = ["--custom-op=AudioSpectrogram", *ANY_FLEX]
    converted = check_converted(spectrogram, random_array((32, 1)), flags=flags)
    assert converted.ops == ["AudioSpectrogram"]
    assert "1 op: AudioSpectrogram 1" in converted.report and "Checked" in converted.report


def custom_options(converted):
    ops = converted.model.subgraphs[0].operators
    return [op.customOptions.tobytes() for op in ops if op.customOptions is not None]


def test_custom_options_are_those_of_tensorflows_converter(tmp_path):
    def function(x):
        return tf.strings.as_string(x, precision=2, width=6, fill="0")

    ours = convert(*save_graph(tmp_path, function, tf.TensorSpec([2])), "--custom-op=AsString")
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec([2]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], tf.Module())
    converter.allow_custom_ops = True
    theirs = Converted(converter.convert(), "")
    assert flexbuffers.Loads(*custom_options(ours)) == flexbuffers.Loads(*custom_options(theirs))


# ---- Ops that tufa has no definition of ----


def isotonic(x):
    values, segments = tf.nn.isotonic_regression(x)
    return {"segments": segments + 1, "values": tf.nn.softmax(values)}


def test_a_saved_model_declares_the_ops_that_tufa_lacks(tmp_path):
    function = tf.function(isotonic, input_signature=[tf.TensorSpec([None, 6], name="x")])
    tf.saved_model.save(tf.Module(), tmp_path, function)
    converted, x = convert(tmp_path, *ANY_FLEX), random_array((2, 6))
    converted.check([{"x": x}], [{key: y.numpy() for key, y in isotonic(x).items()}])
    assert "Unchecked" in converted.report and "IsotonicRegression" in converted.report
    assert "IsotonicRegression" in convert(tmp_path, *ANY_FLEX, "--custom-op=*").ops
    with pytest.raises(TufaError, match="do not fit its 2 outputs"):
        convert(tmp_path, "--flex-op=IsotonicRegression=float32")


def test_a_graph_def_needs_their_dtypes():
    def root(x):
        return tf.linalg.sqrtm(x) * 2

    with pytest.raises(TufaError, match="--flex-op MatrixSquareRoot=DTYPE"):
        check_converted(root, SQUARE, flags=ANY_FLEX)
    check_converted(root, SQUARE, flags=["--flex-op=MatrixSquareRoot=float32"])


def test_the_flex_and_custom_ops_of_a_tflite_file_are_kept(tmp_path):
    def function(x):
        return tf.linalg.sqrtm(x), tf.linalg.cholesky(x)

    for flag in "--flex-op", "--custom-op":
        graph = save_graph(tmp_path, function, tf.TensorSpec([2, 2]))
        first = convert(*graph, f"{flag}=MatrixSquareRoot=float32", *ANY_FLEX)
        (tmp_path / "first.tflite").write_bytes(first.content)
        second = convert(tmp_path / "first.tflite", f"{flag}=MatrixSquareRoot", *ANY_FLEX)
        assert second.ops == first.ops
        assert custom_options(second) == custom_options(first)


def test_a_quantized_source_is_called_so(tmp_path):
    graph = save_graph(tmp_path, lambda x: x @ random_array((2, 600)), tf.TensorSpec([2, 2]))
    (tmp_path / "first.tflite").write_bytes(convert(*graph, "--quantize=dynamic").content)
    with pytest.raises(TufaError, match="quantized already"):
        convert(tmp_path / "first.tflite")


@pytest.mark.sweep
@pytest.mark.parametrize("name", NAMES)
def test_published_models_that_need_flex_ops(name):
    case, words, expected, path = read_conversion(name)
    inputs = np.load(path)
    try:
        convert(*words, "--inputs", path, "--no-check")
    except TufaError:
        try:
            converted = convert(*words, "--inputs", path, *ANY_FLEX)
        except TufaError as refusal:
            assert "no built-in form" in str(refusal) and "--flex-op" not in str(refusal)
            return
        # LiteRT's binding garbles a scalar string, unless it is of numpy's own dtype.
        outputs = converted.interpreter().get_signature_runner()(**inputs)
        assert_matches({key: as_array(np.asarray(y)) for key, y in outputs.items()}, expected, case)
