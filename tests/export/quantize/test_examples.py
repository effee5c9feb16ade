"""Calibration data, data to check on, and labels."""

import re

import numpy as np
import pytest
import tensorflow as tf

from oracle.cli import DIGITS, assert_fails, tufa
from oracle.converted import frozen

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.integers(-40, 40, (300, 4)).astype(np.float32) / 8
WEIGHTS = RANDOM.normal(size=(4, 3)).astype(np.float32)
CLASSES = (ROWS @ WEIGHTS).argmax(1)
LABELS = np.where(np.arange(300) < 225, CLASSES, (CLASSES + 1) % 3)


@pytest.fixture(params=[None, pytest.param(1, marks=pytest.mark.sweep)], ids=["open", "one row"])
def command(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph, _ = frozen(lambda x: x @ WEIGHTS, tf.TensorSpec([request.param, 4]))
    (tmp_path / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.savez("rows.npz", **{"x0:0": ROWS})
    np.savez("labelled.npz", **{"x0:0": ROWS, "kind": LABELS})
    np.savetxt("rows.csv", ROWS, delimiter=",")
    np.savetxt("labelled.csv", np.c_[LABELS, ROWS], "%g", ",", header="kind,a,b,c,d", comments="")
    np.savetxt("labels.txt", LABELS, "%d")
    np.save("labels.npy", np.eye(3)[LABELS])
    return ["convert", "model.pb", "--output=out.tflite", "--quantize=int8"]


def test_every_kind_of_calibration_data_gives_the_same_file(command, tmp_path):
    (tmp_path / "parts").mkdir()
    for i, part in enumerate(np.split(ROWS, 3)):
        np.save(f"parts/{i}.npy", part)
    files = set()
    for path in "rows.npz", "rows.csv", "parts":
        tufa(*command, "--calibration", path)
        files.add((tmp_path / "out.tflite").read_bytes())
    assert len(files) == 1


def test_a_folder_of_pictures_calibrates_and_checks(tmp_path):
    pictures, output = DIGITS / "pictures", tmp_path / "out.tflite"
    flags = ["--fetch=probability", "--scale=1/255", "--output", output]
    words = ["convert", DIGITS / "model", *flags]
    assert (
        "on calibration inputs" in tufa(*words, "--quantize=int8", "--calibration", pictures).stdout
    )
    assert "on the given inputs" in tufa(*words, "--inputs", pictures).stdout


@pytest.mark.parametrize(
    "flags",
    [
        "--calibration rows.npz --inputs labelled.npz --labels kind",
        "--calibration rows.npz --inputs labelled.csv --labels kind",
        "--calibration rows.npz --inputs rows.csv --labels labels.txt",
        "--calibration rows.npz --labels labels.npy",
        "--calibration labelled.csv --labels kind",
    ],
)
def test_accuracy_is_given_before_and_after(command, flags):
    report = tufa(*command, *flags.split()).stdout
    after = re.search(r"accuracy on 300 examples: 75.00% before, (\S+)% after", report)
    assert abs(float(after[1]) - 75) <= 2


def test_bad_labels_are_named(command):
    flags = [*command, "--calibration=rows.npz", "--labels"]
    np.save("few.npy", LABELS[:10])
    np.save("large.npy", LABELS + 5)
    assert_fails(*flags, "few.npy", saying=["few.npy", "fewer than the examples"])
    assert_fails(*flags, "large.npy", saying=["labels", "no output"])
    assert_fails(*flags, "colour", saying=["colour", "no file, array or column"])


def spoilt(value):
    rows = ROWS.copy()
    rows[7, 2] = value
    return {"x0:0": rows}


@pytest.mark.parametrize(
    ("arrays", "saying"),
    [
        ({}, ['"x0:0" is missing']),
        ({"x": ROWS}, ['"x0:0" is missing', '"x"']),
        ({"x0:0": ROWS[:0]}, ["x0:0", "[0,4]"]),
        ({"x0:0": ROWS[:, :3]}, ["x0:0", "[300,3]", ",4]"]),
        ({"x0:0": ROWS.astype("S")}, ["x0:0", "string"]),
        (spoilt(np.nan), ["x0:0", "NaN", "not finite"]),
        (spoilt(-np.inf), ["x0:0", "infinite"]),
    ],
)
def test_bad_calibration_data_is_named(command, tmp_path, arrays, saying):
    np.savez("bad.npz", **arrays)
    (output := tmp_path / "out.tflite").write_text("before")
    assert_fails(*command, "--calibration=bad.npz", saying=["calibration", "bad.npz", *saying])
    assert output.read_text() == "before"


def test_absent_calibration_data_is_named(command, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty.csv").write_text("a,b,c,d\n")
    (tmp_path / "empty.npz").touch()
    assert_fails(*command, saying=["needs --calibration"])
    for path in "absent.npz", "empty", "empty.csv", "empty.npz":
        assert_fails(*command, "--calibration", path, saying=["calibration", path])


@pytest.mark.parametrize(
    ("flags", "status", "saying"),
    [
        ("--quantize int4", 2, "float16 dynamic int8 int16"),
        ("--quantize int8 --max-error 0", 2, "above zero"),
        ("--quantize int8 --labels y", 2, "--labels needs"),
        ("--quantize int16 --input-type int8", 1, "needs --quantize int8"),
        ("--quantize dynamic --integer-only", 1, "int8 or int16"),
        ("--keep-float conv", 1, "need --quantize"),
    ],
)
def test_flags_that_make_no_sense_are_refused(flags, status, saying, tmp_path):
    words = ["convert", DIGITS / "model", "--output", tmp_path / "out.tflite", *flags.split()]
    assert_fails(*words, saying=[saying], status=status)
