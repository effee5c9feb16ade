"""`tufa convert` as a command: its flags, its report and its failures."""

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa

MODEL = DIGITS / "model"


def graph(path, *nodes):
    """Each node is its name, op, inputs and attributes."""
    lines = [
        f'node {{ name: "{name}" op: "{op}" '
        + "".join(f'input: "{source}" ' for source in inputs.split())
        + "".join(f'attr {{ key: "{key}" value {{ {value} }} }} ' for key, value in attrs.items())
        + "}"
        for name, op, inputs, attrs in nodes
    ]
    path.write_text("\n".join(lines))
    return path


def placeholder(name, *dims):
    shape = " ".join(f"dim {{ size: {dim} }}" for dim in dims)
    return name, "Placeholder", "", {"dtype": "type: DT_FLOAT", "shape": f"shape {{ {shape} }}"}


@pytest.fixture
def output(tmp_path):
    return tmp_path / "model.tflite"


@pytest.fixture
def chain(tmp_path):
    steps = ("a", "Tanh", "x", {}), ("b", "Relu", "a", {}), ("c", "Sigmoid", "b", {})
    return graph(tmp_path / "chain.pbtxt", placeholder("x", -1, 3), *steps)


def test_the_file_runs_as_its_source_does(output):
    sample = ["--input", DIGITS / "sample.npy"]
    report = tufa("convert", MODEL, "--output", output, *sample).stdout
    assert "in 1 run on the given inputs" in report
    names = output.with_name("source.npz"), output.with_name("converted.npz")
    for model, name in zip((MODEL, output), names, strict=True):
        tufa("run", model, *sample, "--output", name)
    source, converted = map(np.load, names)
    numbers = [key for key in source if source[key].dtype.kind == "f"]
    assert numbers and set(converted) == set(source)
    for key in source:
        if key in numbers:
            np.testing.assert_allclose(converted[key], source[key], atol=1e-5)
        else:
            np.testing.assert_array_equal(converted[key], source[key])


def test_without_inputs_it_makes_some_up_unless_told_not_to(chain, output):
    assert "2 runs on made-up inputs" in tufa("convert", chain, "--output", output).stdout
    assert "Checked" not in tufa("convert", chain, "--output", output, "--no-check").stdout


def test_feed_and_fetch_cut_out_a_part_which_keeps_its_shape(chain, output):
    report = tufa("convert", chain, "--output", output, "--feed=a:0", "--fetch=b:0").stdout
    assert "a:0: float32[?,3]" in report and "1 op: RELU 1" in report


def test_shape_fixes_dimensions_and_inputs_do_not(chain, output):
    np.savez(data := output.with_name("data.npz"), **{"x:0": np.ones((6, 3))})
    words = "convert", chain, "--output", output, "--inputs", data
    assert "c:0: float32[?,3]" in tufa(*words).stdout
    report = tufa(*words, "--shape", "x=2,?").stdout
    assert "c:0: float32[2,3]" in report and "in 3 runs" in report


def test_inputs_tell_a_rank_that_is_not_declared_and_what_else_is_fed(tmp_path, output):
    x = "x", "Placeholder", "", {"dtype": "type: DT_FLOAT"}
    model = graph(tmp_path / "model.pbtxt", x, ("a", "Tanh", "x", {}), ("b", "Relu", "a", {}))
    for key in "x:0", "a:0":
        np.savez(data := output.with_name("data.npz"), **{key: np.ones((6, 3))})
        report = tufa("convert", model, "--output", output, "--inputs", data).stdout
        assert f"{key}: float32[?,?]" in report


@pytest.mark.parametrize(
    "flags, saying, status",
    [
        (["--shape", "x=2,4"], ['input "x:0" has shape [?,3], not [2,4]'], 1),
        (["--shape", "z=2,3"], ['no input "z"', "x:0"], 1),
        (["--shape", "x=two"], ["x=two"], 2),
        (["--fetch", "d:0"], ["d:0"], 1),
        (["--signature", "other"], ["other", "serving_default"], 1),
    ],
)
def test_bad_flags_leave_the_output_alone(chain, output, flags, saying, status):
    output.write_text("before")
    assert_fails("convert", chain, "--output", output, *flags, saying=saying, status=status)
    assert output.read_text() == "before"


@pytest.mark.parametrize(
    "arrays, saying",
    [({"x:0": np.ones((2, 4))}, ["x:0", "[2,4]"]), ({"y": np.ones((2, 3))}, ["y", "x:0"])],
)
def test_inputs_that_do_not_fit_are_named(chain, output, arrays, saying):
    np.savez(data := output.with_name("data.npz"), **arrays)
    assert_fails("convert", chain, "--output", output, "--inputs", data, saying=saying)
    assert not output.exists()


def test_every_op_without_a_built_in_form_is_named(tmp_path, output):
    ops = ("a", "Cholesky", "x", {}), ("b", "MatrixInverse", "a", {}), ("c", "Mystery", "b", {})
    model = graph(tmp_path / "model.pbtxt", placeholder("x", 3, 3), *ops)
    saying = ['Cholesky (node "a")', 'MatrixInverse (node "b")', 'Mystery (node "c")']
    assert_fails("convert", model, "--output", output, saying=saying)


def test_the_output_must_be_named_and_not_be_the_model(chain):
    assert_fails("convert", chain, saying=["--output"], status=2)
    chain = chain.rename("chain.tflite")
    assert_fails("convert", chain, "--output", chain, saying=["would replace the model"])
