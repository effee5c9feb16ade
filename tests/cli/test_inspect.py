import json

import numpy as np

from oracle.cli import tufa


def summary_of(model):
    return json.loads(tufa("inspect", model, "--json").stdout)


def test_saved_model(digits):
    summary = summary_of(digits)
    assert (summary["format"], summary["tags"]) == ("SavedModel", ["serve"])
    parameters = (9 + 1) * 8 + (9 * 8 + 1) * 16 + (3 * 4 * 16 + 1) * 10
    assert (summary["parameters"], summary["parameter_bytes"]) == (parameters, 4 * parameters)
    assert summary["signatures"] == {
        "serving_default": {
            "inputs": {"image": {"dtype": "float32", "shape": [-1, 12, 16]}},
            "outputs": {
                "digit": {"dtype": "string", "shape": [-1]},
                "probability": {"dtype": "float32", "shape": [-1]},
            },
            "problem": None,
        }
    }
    assert (summary["ops"]["Conv2D"], summary["ops"]["MatMul"]) == (2, 1)
    assert summary["unsupported"] == [] and summary["problem"] is None


def test_text(digits):
    text = tufa("inspect", digits).stdout
    for part in ("3,178 (12.4 KiB)", "image        float32[?,12,16]", "2  Conv2D", "is supported"):
        assert part in text


def test_checkpoint_is_not_read(digits):
    before = summary_of(digits)
    (digits / "variables/variables.data-00000-of-00001").write_bytes(b"")
    assert summary_of(digits)["ops"] == before["ops"]


def test_every_unsupported_op_at_once(graph):
    nodes = [("a", "Novelty", "x"), ("b", "Novelty", "a"), ("c", "PyFunc", "b")]
    model = graph({"x": "FLOAT"}, *nodes)
    summary = summary_of(model)
    novelty, python = summary["unsupported"]
    assert novelty == {"op": "Novelty", "count": 2, "node": "a", "reason": None}
    assert python["op"] == "PyFunc" and "Python" in python["reason"]
    signature = summary["signatures"]["serving_default"]
    assert signature["inputs"] == {"x:0": {"dtype": "float32", "shape": None}}
    assert "2 unsupported ops" in signature["problem"]
    text = tufa("inspect", model).stdout
    assert "Cannot run" in text and python["reason"] in text and "is supported" not in text


def test_json_of_odd_names(graph):
    summary = summary_of(graph({}, ("a", r"q\"\\\001é🪨\377")))
    assert list(summary["ops"]) == ['q"\\\x01é🪨\ufffd']


def test_placement(graph):
    model = graph({"x": "FLOAT"}, ("a", "Neg", "x"), ("b", "Neg", "a"))
    model.write_text(model.read_text().replace('op: "Neg"', 'op: "Neg" device: "/device:GPU:1"'))
    assert summary_of(model)["devices"] == {"/device:GPU:1": 2}
    assert "2  /device:GPU:1" in tufa("inspect", model).stdout


def test_a_quantized_input_shows_its_scale(subtract):
    np.savez("in.npz", **{"a:0": [[0, 127.5]], "b:0": [1, 2]})
    flags = ["--quantize=int8", "--input-type=int8", "--calibration=in.npz"]
    tufa("convert", subtract, "--output", "m.tflite", *flags)
    assert "int8[?,2], scale 0.5, zero point -128\n" in tufa("inspect", "m.tflite").stdout
    (signature,) = json.loads(tufa("inspect", "m.tflite", "--json").stdout)["signatures"].values()
    a, y = signature["inputs"]["a:0"], signature["outputs"]["y:0"]
    assert (a["scale"], a["zero_point"]) == (0.5, -128) and "scale" not in y
