"""Each mistake gets exit status 1, its cause, and the valid choices."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa

SAMPLE = ["--input", DIGITS / "sample.npy"]
SHARD = "variables/variables.data-00000-of-00001"
FILES = ["saved_model.pb", "variables/variables.index", SHARD]


@pytest.mark.parametrize("command", ["inspect", "run", "bench"])
def test_missing_model(command):
    assert_fails(command, "absent", saying=["absent", "No such file"])


@pytest.mark.parametrize("name", FILES)
def test_missing_file(digits, name):
    (digits / name).unlink()
    assert_fails("run", digits, *SAMPLE, saying=[name.split("/")[0]])


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [0, 0.5])
def test_cut_file(digits, name, kept):
    data = (digits / name).read_bytes()
    (digits / name).write_bytes(data[: int(len(data) * kept)])
    assert_fails("run", digits, *SAMPLE, "--output", "y.npz", saying=[name])
    assert not Path("y.npz").exists()


@pytest.mark.parametrize("name", FILES[1:])
def test_bad_checksum(digits, name):
    data = bytearray((digits / name).read_bytes())
    data[100] ^= 1
    (digits / name).write_bytes(data)
    assert_fails("run", digits, *SAMPLE, saying=[name, "checksum"])


@pytest.mark.parametrize(
    "flags, saying",
    [
        (["--signature", "predict"], ["predict", "serving_default"]),
        (["--tags", "train"], ["train", "serve"]),
        (["--fetch", "logits"], ["logits", "digit", "probability"]),
    ],
)
def test_unknown_choice(digits, flags, saying):
    assert_fails("run", digits, *SAMPLE, *flags, saying=saying)


@pytest.mark.parametrize("cap", ["1K", "10K", "40K", "100K"])
def test_a_cap_too_small_to_load_names_the_model(digits, cap):
    assert_fails("run", digits, *SAMPLE, "--max-memory", cap, saying=[str(digits), "memory limit"])


def test_missing_input(digits):
    assert_fails("run", digits, saying=["missing", "image (float32[?,12,16])"])


def test_a_url_for_a_model():
    assert_fails("inspect", "gs://bucket/model", saying=["download the model first"])


def test_unnamed_arrays(digits):
    np.savez("in.npz", np.zeros((1, 12, 16)))
    assert_fails("run", digits, "--inputs", "in.npz", saying=["savez(FILE, NAME=array)", "image"])


def test_no_batch_axis(digits):
    np.save("in.npy", np.zeros((12, 16)))
    assert_fails("run", digits, "--input", "in.npy", saying=["add a first axis"])


def test_real_values_for_a_quantized_input(subtract):
    np.savez("in.npz", **{"a:0": [[0.25, 255]], "b:0": [1, 2]})
    flags = ["--quantize=int8", "--input-type=int8", "--calibration=in.npz"]
    tufa("convert", subtract, "--output", "m.tflite", *flags)
    assert_fails("run", "m.tflite", "--inputs", "in.npz", saying=["round(value / 1) -128"])


@pytest.mark.parametrize(
    "words",
    [
        "run graph.pbtxt --inputs in.npz --output in.npz",
        "run graph.pbtxt --input x:0=in.npz --output ./in.npz",
        "grad graph.pbtxt --inputs in.npz --output in.npz",
        "convert graph.pbtxt --quantize int8 --calibration in.npz --output in.npz",
        "bench graph.pbtxt --inputs in.npz --trace graph.pbtxt",
        "inspect graph.pbtxt --html --output graph.pbtxt",
    ],
)
def test_an_output_never_replaces_an_input(copy, words):
    np.savez("in.npz", **{"x:0": [1, 2]})
    before = {path: path.read_bytes() for path in (copy([2]), Path("in.npz"))}
    assert_fails(*words.split(), saying=["would be overwritten"])
    assert before == {path: path.read_bytes() for path in before}


def test_missing_input_file(digits):
    assert_fails("run", digits, "--input", "image=absent.npy", saying=["absent.npy", "No such"])


def test_misnamed_input(digits):
    np.savez("in.npz", picture=np.zeros((1, 12, 16)))
    assert_fails("run", digits, "--inputs", "in.npz", saying=["picture", "image"])


@pytest.mark.parametrize("shape, shown", [((12, 16), "[12,16]"), ((1, 16, 12), "[1,16,12]")])
def test_misshapen_input(digits, shape, shown):
    np.save("x.npy", np.zeros(shape))
    assert_fails("run", digits, "--input", "x.npy", saying=["image", shown, "[?,12,16]"])


def test_one_array_for_two_inputs(subtract):
    assert_fails("run", subtract, *SAMPLE, saying=["--input a:0=FILE", "--input b:0=FILE"])


def test_two_arrays_for_one_input(digits):
    np.savez("in.npz", 1, 2)
    assert_fails("run", digits, "--input", "in.npz", saying=["2 arrays", "--inputs"])


def test_keras_archive():
    with zipfile.ZipFile("m.keras", "w") as archive:
        for name in ("metadata.json", "config.json", "model.weights.h5"):
            archive.writestr(name, '{"keras_version": "3.0.0"}')
    assert_fails("run", "m.keras", saying=["load_model(", "m.keras", ".export("])


def test_hdf5_file():
    Path("m.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    assert_fails("run", "m.h5", saying=["load_model(", "m.h5", ".export("])


def test_folder_one_level_too_high(digits):
    assert_fails("run", digits.parent, *SAMPLE, saying=[digits])


@pytest.mark.parametrize(
    "dtype, given, expected",
    [
        ("FLOAT", [0.1, np.inf, np.nan], np.float32([0.1, np.inf, np.nan])),
        ("FLOAT", [1, -3], np.float32([1, -3])),
        ("INT32", [2**31 - 1, -(2**31)], np.int32([2**31 - 1, -(2**31)])),
        ("UINT8", [0.0, 255.0], np.uint8([0, 255])),
    ],
)
def test_harmless_dtype_is_converted(echo, dtype, given, expected):
    np.save("x.npy", given)
    tufa("run", echo(dtype), "--input", "x.npy", "--output", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), expected, strict=True)


@pytest.mark.parametrize(
    "dtype, given, saying",
    [
        ("FLOAT", 1e39, ["1e+39", "float32"]),
        ("INT32", 2**31, ["2147483648", "int32"]),
        ("UINT8", -1, ["-1", "uint8"]),
        ("INT32", 0.5, ["0.5", "int32"]),
        ("FLOAT", "text", ["string", "float32"]),
    ],
)
def test_lossy_dtype_is_refused(echo, dtype, given, saying):
    np.save("x.npy", [given])
    assert_fails("run", echo(dtype), "--input", "x.npy", saying=['"x:0"', *saying])


def test_unsupported_ops_are_named_at_once(graph):
    model = graph({}, ("a", "FirstNovelty"), ("b", "SecondNovelty", "a"))
    assert_fails("run", model, saying=["FirstNovelty", "SecondNovelty"])


def test_a_kept_column_that_is_missing(copy):
    Path("t.csv").write_text("x\n1\n")
    words = ["run", copy([-1]), "--inputs", "t.csv", "--keep", "id"]
    assert_fails(*words, saying=['no column for "id"', "Choose with --keep"])


def test_random_inputs_that_the_model_refuses(graph):
    model = graph({"x": ("STRING", [1])}, ("y", "StringToNumber", "x"))
    assert_fails("bench", model, saying=["give it --inputs", "StringToNumber"])
