import json
from pathlib import Path

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa


def shown(model, array):
    np.save("x.npy", array)
    return tufa("run", model, "--input", "x.npy").stdout


@pytest.mark.parametrize("flags", [[], ["--reference"], ["--threads=2", "--timeout=100"]])
def test_demo(flags):
    done = tufa("run", DIGITS / "model", "--input", DIGITS / "sample.npy", *flags)
    assert done.stdout.startswith('digit: string[1]\n  ["seven"]\nprobability: float32[1]\n  [0.9')
    assert not done.stderr


@pytest.mark.parametrize(
    "array, text",
    [
        (np.float32(0.1), "y:0: float32[]\n  0.1\n"),
        (np.zeros((9, 0)), "y:0: float32[9,0]\n  []\n"),
        ([[1, 2.5], [np.nan, -4]], "y:0: float32[2,2]\n  [[1, 2.5],\n   [nan, -4]]\n"),
    ],
)
def test_small_arrays_are_shown_whole(echo, array, text):
    assert shown(echo(), array) == text


def test_large_array_is_elided(echo):
    array = np.ones((1, 1000))
    array[0, [283, 500, 600]] = 9, -2, np.nan
    assert shown(echo(), array).splitlines()[1:] == [
        "  [[1, 1, 1, ..., 1, 1, 1]]",
        "  min -2 at [0,500], max 9 at [0,283]",
        "  1 of 1000 are NaN",
    ]
    assert len(shown(echo(), np.ones((10,) * 5)).splitlines()) < 100


def test_strings_cannot_steer_the_terminal(echo):
    strings = ["né".encode(), b'\x1b[2J"\n', b"\xff", "\u009b\u202e".encode()]
    text = r'["né", "\x1b[2J\"\n", "\xff", "\xc2\x9b\xe2\x80\xae"]'
    assert text in shown(echo("STRING"), strings)
    assert "... (5000 bytes)" in shown(echo("STRING"), "a" * 5000)


@pytest.mark.parametrize("command", ["run", "inspect"])
def test_names_cannot_steer_the_terminal(graph, command):
    done = tufa(command, graph({}, (r"a\033c", r"Op\033c")), status=(0, 1))
    assert r"Op\x1bc" in done.stdout + done.stderr and "\x1b" not in done.stdout + done.stderr


def test_named_inputs(subtract):
    np.save("a=1.npy", [[5, 7]])
    np.save("b.npy", [1, 2])
    assert "[[4, 5]]" in tufa("run", subtract, "--input=b=b.npy", "--input", "a=a=1.npy").stdout


def test_bare_file_with_an_equals_sign(echo):
    np.save("lr=1.npy", [3])
    assert "[3]" in tufa("run", echo(), "--input", "lr=1.npy").stdout


def test_const_replaces_an_input(subtract):
    np.save("a.npy", [[5, 7]])
    assert "[[4, 5]]" in tufa("run", subtract, "--const", "b=1,2", "--input", "a.npy").stdout
    assert_fails("run", subtract, "--const", "b=1,2,3", "--input", "a.npy", saying=["b=1,2,3"])
    assert_fails("run", subtract, "--const", "c=1", "--input", "a.npy", saying=['"c"', "b:0"])


def test_const_folds_a_branch_away(graph):
    model = graph(
        {"x": "FLOAT", "is_training": ("BOOL", [])},
        ("switch", "Switch", "x", "is_training"),
        ("infer", "Neg", "switch:0"),
        ("train", "TrainingNovelty", "switch:1"),
        ("y", "Merge", "infer", "train"),
    )
    np.save("x.npy", [2])
    words = ["run", model, "--input", "x=x.npy", "--fetch", "y", "--const"]
    assert "[-2]" in tufa(*words, "is_training=false").stdout
    assert_fails(*words, "is_training=true", saying=["TrainingNovelty"])


def test_print_ir():
    words = ["run", DIGITS / "model", "--input", DIGITS / "sample.npy", "--print-ir"]
    one, every = tufa(*words, "import"), tufa(*words, "all")
    assert one.stderr.count("// after ") == 1 and "Conv2D" in one.stderr
    assert every.stderr.startswith(one.stderr) and "// after inline\n" in every.stderr
    assert "seven" in one.stdout and "Conv2D" not in one.stdout


def test_equal_results_give_equal_files():
    for name in ("a.npz", "b"):
        tufa("run", DIGITS / "model", "--input", DIGITS / "sample.npy", "--output", name)
    assert Path("a.npz").read_bytes() == Path("b").read_bytes()


def test_bench_on_given_inputs():
    done = tufa("bench", DIGITS / "model", "--input", DIGITS / "sample.npy", "--runs=7", "--json")
    report = json.loads(done.stdout)
    assert report["runs"] == 7 and 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert report["load_ms"] > 0 and report["peak_rss_mb"] > 0 and not done.stderr


def test_bench_makes_up_inputs(graph):
    inputs = {"a": ("HALF", [-1, 3]), "b": ("STRING", [-1]), "c": ("BOOL", []), "d": ("INT8", [4])}
    done = tufa("bench", graph(inputs, *((f"{x}2", "Identity", x) for x in inputs)), "--runs", "2")
    assert "a:0 float16[1,3], b:0 string[1], c:0 bool[], d:0 int8[4]" in done.stderr
    assert "median" in done.stdout


def test_bench_cannot_guess_a_rank(echo):
    assert_fails("bench", echo(), saying=["rank", "--input x:0=FILE"])
