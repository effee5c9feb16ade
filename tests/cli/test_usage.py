import re
import subprocess

import pytest

from oracle import ROOT, TUFA
from oracle.cli import DIGITS, assert_fails, tufa

COMMANDS = ["inspect", "run", "bench", "grad", "convert", "diff", "devices", "sync"]


def test_version():
    assert re.fullmatch(r"tufa \d+\.\d+\.\d+\n", tufa("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_complete_and_documented(command):
    assert f"  {command} " in tufa("--help").stdout
    text = tufa(command, "--no-such-flag", "--help").stdout
    assert text == tufa("help", command).stdout == tufa(command, "-h").stdout
    assert f"Examples:\n  tufa {command} " in text
    docs = (ROOT / "docs/cli.md").read_text()
    assert [flag for flag in re.findall(r"--[a-z-]+", text) if f"`{flag}" not in docs] == []


def test_help_starts_with_a_commands_own_flags():
    own, shared = tufa("diff", "--help").stdout.split("\nInputs:\n")
    assert re.findall(r"^  (--\w+)", own, re.M) == "--pair --atol --rtol --json --help".split()
    assert "\nTables:\n" in shared and "\nQuantizing:\n" not in shared


def test_help_of_a_nested_command():
    assert tufa("help", "kube", "memory").stdout == tufa("kube", "memory", "--help").stdout


@pytest.mark.parametrize(
    "words, saying",
    [
        ("", COMMANDS),
        ("rnu m", ["rnu", *COMMANDS]),
        ("run", ["name a model", "tufa run --help"]),
        ("run m n", ['"n" was not expected']),
        ("convert m n", ['"n" was not expected', "--inputs or --output"]),
        ("inspect m --dot --output m.svg", ["dot -Tsvg"]),
        ("run m --thread 2", ["--thread ", "--threads"]),
        ("run m --json", ["--json"]),
        ("run m --threads", ["needs a value"]),
        ("run m --output --reference", ["--output needs a value"]),
        ("run m --threads 0", ['--threads "0"', "from 1"]),
        ("convert m --output m.onnx", ["writes .tflite files"]),
        ("run m --threads=1 --threads=2", ["twice"]),
        ("run m --reference=no", ["takes no value"]),
        ("run m --max-memory lots", ["512M"]),
        ("run m --timeout -1", ["seconds"]),
        ("run m --const flag", ["NAME=VALUE"]),
        ("run m --inputs a.npz --input x=b.npy", ["not both"]),
        ("run m --input a.npy --input b.npy", ["NAME=a.npy"]),
        ("run m --output y.txt", [".npz", ".npy"]),
        ("run m --print-ir nothing", ["nothing", "inline"]),
        ("devices m", ['"m" was not expected']),
        ("sync a", ["DESTINATION is missing"]),
        ("sync a b c", ['"c" was not expected']),
        ("grad m --output g.jpg", [".png"]),
        ("bench m --runs 0", ["runs"]),
        ("grad m --element -1", ["--element", "from 0"]),
    ],
)
def test_wrong_usage(words, saying):
    assert_fails(*words.split(), saying=saying, status=2)


@pytest.mark.parametrize(
    "words, meant",
    [
        ("rnu m", "run"),
        ("help sevre", "serve"),
        ("--verison", "--version"),
        ("run m --max_memory=1G", "--max-memory"),
        ("run m --sig x", "--signature"),
        ("run m --format jsnol", "jsonl"),
        ("run m --print-ir inlien", "inline"),
        ("convert m --output m.tflite --quantize flaot16", "float16"),
        ("serve --model_base_pth=m", "--model_base_path"),
        ("kube manifest", "manifests"),
        ("kube install --imgae i", "--image"),
        ("bench DIGITS/model --signature serving-defualt", "serving_default"),
        ("bench DIGITS/model --fetch digits", "digit"),
        ("run DIGITS/model --input imgae=DIGITS/sample.npy", "image"),
        ("convert DIGITS/model --output m.tflite --fetch probability --shape Image=1", "image"),
        ("diff DIGITS/model DIGITS/model --pair digti=digit", "digit"),
        ("diff DIGITS/model DIGITS/model --pair image=images", "image"),
        ("bench graph.pbtxt --fetch dense/relu:0", "dense/Relu:0"),
        ("bench graph.pbtxt --fetch dense/Rleu", "dense/Relu"),
        ("bench graph.pbtxt --fetch dense/Relu:1", "dense/Relu:0"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(graph, words, meant):
    graph({"x": "FLOAT"}, ("dense/Relu", "Relu", "x"), ("y", "Neg", "dense/Relu"))
    words = [word.replace("DIGITS", str(DIGITS)) for word in words.split()]
    assert_fails(*words, saying=[f'(did you mean "{meant}"?)'], status=(1, 2))


def test_a_mistyped_tensor_of_a_tflite_file(copy):
    tufa("convert", copy([2]), "--output", "m.tflite")
    assert_fails("bench", "m.tflite", "--fetch", "X:0", saying=['(did you mean "x:0"?)'])


def test_model_named_like_a_flag(echo):
    echo().rename("-m")
    assert "GraphDef" in tufa("inspect", "--", "-m").stdout


def test_failed_write_to_standard_output():
    with open("/dev/full", "w") as full:
        done = subprocess.run([TUFA, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "standard output" in done.stderr
