"""Published models against the outputs that TensorFlow or LiteRT recorded for them."""

import json

import numpy as np
import pytest

from oracle import CORPUS
from oracle.cli import tufa

ABSENT = pytest.param(None, marks=pytest.mark.skip(reason=f"there is no corpus at {CORPUS}"))
NAMES = sorted(path.parent.name for path in CORPUS.glob("*/case.json")) or [ABSENT]


def read_case(name):
    """The case, and the words that name its model."""
    case = json.loads((CORPUS / name / "case.json").read_text())
    tags = ["--tags", ",".join(case["tags"])] if "tags" in case else []
    return case, [CORPUS / name / case["model"], *tags]


def read_selection(name):
    """The case, the words that select its outputs, and their values."""
    case, words = read_case(name)
    expected = np.load(CORPUS / name / "expected.npz")
    if case["format"] == "savedmodel":
        return case, [*words, "--signature", case["signature"]], expected
    return case, [*words, *(f"--fetch={key}" for key in expected)], expected


def read_conversion(name):
    """The same, with words that also select its inputs for `convert`; and then their file."""
    case, words, expected = read_selection(name)
    path = CORPUS / name / "inputs.npz"
    feeds = [f"--feed={key}" for key in np.load(path) if case["format"] == "tflite"]
    return case, [*words, *feeds], expected, path


@pytest.mark.parametrize("flags", [[], ["--reference"]], ids=["tuned", "reference"])
@pytest.mark.parametrize("name", NAMES)
def test_outputs(name, flags, tmp_path):
    case, words, expected = read_selection(name)
    output = tmp_path / "outputs.npz"
    tufa("run", *words, "--inputs", CORPUS / name / "inputs.npz", "--output", output, *flags)
    assert_matches(np.load(output), expected, case)


def assert_matches(actual, expected, case):
    for key, theirs in expected.items():
        ours, kind = actual[key], theirs.dtype.kind
        assert ours.shape == theirs.shape and (ours.dtype == theirs.dtype or kind == "S"), key
        if kind in "fc":
            np.testing.assert_allclose(ours, theirs, case["rtol"], case["atol"], err_msg=key)
        elif kind in "iu" and theirs.itemsize <= 2 and "quantized" in case["traits"]:
            np.testing.assert_allclose(ours.astype(int), theirs, 0, case["atol"], err_msg=key)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=key)


@pytest.mark.parametrize("name", NAMES)
def test_inspect(name):
    case, words = read_case(name)
    summary = json.loads(tufa("inspect", *words, "--json").stdout)
    assert summary["problem"] is None and summary["ops"]
    if case["format"] == "savedmodel":
        assert summary["signatures"][case["signature"]]["problem"] is None
