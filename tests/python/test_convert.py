import numpy as np
import pytest

import tufa

A, B = np.float32([[1, 2], [3, 4], [5, 6]]), np.float32([10, 20])


def test_the_written_file_runs(subtract, tmp_path):
    output = tmp_path / "model.tflite"
    report = tufa.convert(subtract, output, shape={"a": (3, None)}, const={"b": B}, fetches="y:0")
    assert "y:0: equal" in report
    model = tufa.load(output)
    assert model.inputs == {"a:0": tufa.Spec("float32", (3, 2))}
    assert model(A)["y:0"].tolist() == (A - B).tolist()


@pytest.mark.parametrize(
    "inputs", [{"a:0": A, "b:0": B.tolist()}, [[A, B]], ({"a:0": A[:n], "b:0": B} for n in (1, 2))]
)
def test_forms_of_batches(subtract, tmp_path, inputs):
    assert tufa.convert(subtract, tmp_path / "model.tflite", inputs=inputs)


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({"inputs": A}, 'input "b:0" is missing'),
        ({"inputs": {"a:0": ["x"], "b:0": B}}, "string"),
        ({"inputs": [[1, 2]]}, "inputs: a batch must be an array"),
        ({"calibration": "data.npz"}, "calibration: give arrays, and not a path"),
        ({"calibration": iter([])}, "no batches"),
        ({"labels": [1]}, "labels need the inputs"),
        ({"colour": "red"}, 'no option "colour"'),
        ({"fetch": "y:0"}, 'use "fetches"'),
    ],
)
def test_a_refusal_writes_nothing(subtract, tmp_path, keywords, message):
    with pytest.raises(tufa.InvalidArgumentError, match=message):
        tufa.convert(subtract, tmp_path / "model.tflite", **keywords)
    assert not (tmp_path / "model.tflite").exists()


def test_quantizing_takes_the_flags_of_the_command(subtract, tmp_path):
    output, examples = tmp_path / "model.tflite", {"a:0": A, "b:0": B}
    keywords = {"quantize": "int8", "calibration": examples, "inputs": examples}
    report = tufa.convert(
        subtract,
        output,
        **keywords,
        labels=[0, 0, 1],
        max_error=0.02,
        integer_only=True,
        output_type=np.uint8,
    )
    assert "66.67% before, 66.67% after" in report
    assert tufa.load(output)(examples)["y:0"].dtype == np.uint8
    assert "kept by --keep-float" in tufa.convert(subtract, output, **keywords, keep_float=["."])


def test_flags_for_targets_are_keywords(subtract, tmp_path):
    keywords = {"target": "gpu", "on_gpu": ["y"], "flex_op": "*", "sparse": True}
    report = tufa.convert(subtract, tmp_path / "model.tflite", **keywords)
    assert "The GPU delegate takes 1 of the 1 ops" in report and "Sparse:" in report
