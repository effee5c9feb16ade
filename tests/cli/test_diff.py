"""`tufa diff`: pairing two models' inputs and outputs, the figures, and the exit status."""

import json

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa

MODEL = DIGITS / "model"
VECTOR = ("FLOAT", [3])


@pytest.fixture
def two(graph):
    """Writes two graphs, each given as the arguments of `graph`."""
    return lambda a, b: (graph(*a).rename("a.pbtxt"), graph(*b).rename("b.pbtxt"))


def outputs(*args, close):
    done = tufa("diff", *args, "--json", status=0 if close else 1, reports=True)
    report = json.loads(done.stdout)
    assert report["close"] == close
    return {output["a"] or output["b"]: output for output in report["outputs"]}


def cast(name, source, dtype):
    return name, "Cast", source, f'attr {{ key: "DstT" value {{ type: DT_{dtype} }} }}'


def test_a_converted_model_is_close_on_made_up_and_given_inputs():
    tufa("convert", MODEL, "--output", "m.tflite", "--no-check")
    report = tufa("diff", MODEL, "m.tflite", "--tags", "serve").stdout
    assert "made-up inputs" in report and "ok       digit: equal" in report
    np.save("x.npy", np.zeros((5, 12, 16)))
    assert outputs("m.tflite", MODEL, "--input", "x.npy", close=True)["digit"]["elements"] == 5


def test_a_signature_may_be_of_a_alone(copy):
    graph = copy([3])
    port = 'key: "{0}:0" value {{ name: "{0}:0" dtype: DT_FLOAT }}'.format
    signature = f'key: "other" value {{ inputs {{ {port("x")} }} outputs {{ {port("y")} }} }}'
    parts = f"graph_def {{ {graph.read_text()} }} signature_def {{ {signature} }}"
    graph.with_name("saved_model.pbtxt").write_text(f"meta_graphs {{ {parts} }}")
    assert outputs(".", graph, "--signature", "other", close=True)["y:0"]["elements"]


def test_the_figures_are_numpys_and_the_tolerances_decide(two):
    models = two(({"x": VECTOR}, ("y", "Identity", "x")), ({"x": VECTOR}, ("y", "Sin", "x")))
    x = np.float32([0.1, -0.5, 0])
    np.savez("x.npz", x=x)
    args = *models, "--inputs", "x.npz"
    y, error = outputs(*args, close=False)["y:0"], np.sin(x) - x
    assert y["max_error"] == pytest.approx(abs(error).max(), rel=1e-4)
    assert y["relative_rms_error"] == pytest.approx(np.hypot(*error[:2]) / np.hypot(*x[:2]), 1e-4)
    assert (y["largest"], y["elements"], y["unequal"]) == (0.5, 3, 2)
    outputs(*args, "--atol", 0.021, close=True)
    outputs(*args, "--atol", 0.02, "--rtol", 0, close=False)
    outputs(*args, "--rtol", "4.2%", close=True)
    outputs(*args, "--rtol", 0.04, close=False)
    outputs(*args, "--rtol", "4%", close=False)
    done = tufa("diff", *args, status=1, reports=True)
    assert "differs  y:0: off by at most 0.021" in done.stdout and "1 of 1 output" in done.stderr


def test_every_row_of_a_table_counts(two):
    rows = {"x": ("FLOAT", [-1])}
    models = two((rows, ("y", "Identity", "x")), (rows, ("y", "Abs", "x")))
    with open("x.csv", "w") as table:
        table.write("x\n" + "1\n" * 2999 + "-1\n")
    y = outputs(*models, "--inputs", "x.csv", close=False)["y:0"]
    assert (y["elements"], y["unequal"], y["max_error"]) == (3000, 1, 2)


def test_keys_pair_whatever_their_order(two):
    a = {"p": VECTOR, "q": VECTOR}, ("y", "Sub", "p", "q"), ("z", "Neg", "p")
    b = {"q": VECTOR, "p": VECTOR}, ("z", "Neg", "p"), ("y", "Sub", "p", "q")
    outputs(*two(a, b), close=True)


def test_other_names_pair_only_where_there_is_no_choice(two):
    single = ("FLOAT", [1])
    a = {"p": VECTOR, "q": single}, ("y", "Sub", "p", "q")
    b = {"v": single, "u": VECTOR}, ("z", "Sub", "u", "v")
    assert "input    p:0 = u:0" in tufa("diff", *two(a, b)).stdout

    a = {"p": VECTOR, "q": VECTOR}, ("y", "Sub", "p", "q")
    b = {"v": VECTOR, "u": VECTOR}, ("z", "Sub", "u", "v")
    models = two(a, b)
    assert_fails("diff", *models, saying=['"p:0", "q:0"', "--pair"])
    outputs(*models, "--pair", "p:0=u:0", close=True)
    outputs(*models, "--pair", "p:0=v:0", close=False)
    assert_fails("diff", *models, "--pair", "p:0=u:0", "--pair", "y:0=w", saying=["y:0=w"])


def test_a_missing_output_a_shape_and_a_nan_are_differences(two):
    x = {"x": VECTOR}
    models = two((x, ("y", "Neg", "x")), (x, ("y", "Neg", "x"), ("z", "Abs", "x")))
    assert outputs(*models, close=False)["z:0"]["summary"] == "only in B"
    outputs(*models, "--fetch", "y", close=True)
    models = two((x, ("y", "Neg", "x")), (x, ("y", "Size", "x")))
    assert outputs(*models, close=False)["y:0"]["summary"] == "shape [] in place of [3]"
    models = two((x, ("y", "Neg", "x")), (x, ("y", "Sqrt", "x")))
    assert outputs(*models, "--atol", 1e30, close=False)["y:0"]["max_error"] is None


def test_dtypes_may_differ_and_the_coarser_sets_the_tolerance(two):
    a = {"x": VECTOR}, ("y", "Identity", "x")
    assert outputs(*two(a, ({"x": VECTOR}, cast("y", "x", "BFLOAT16"))), close=True)["y:0"][
        "unequal"
    ]
    text = {"x": VECTOR}, ("y", "AsString", "x")
    assert_fails("diff", *two(a, text), saying=["float32 in A and string in B"])


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_quantized_ends_are_compared_as_real_values(graph, dtype):
    model = graph({"x": ("FLOAT", [1, 50])}, ("y", "Tanh", "x"))
    np.save("x.npy", np.linspace(-1, 3, 50, dtype=np.float32)[None])
    np.savez("x.npz", x=np.load("x.npy"))
    types = "--input-type", dtype, "--output-type", dtype
    tufa("convert", model, "--quantize", "int8", "--calibration", "x.npz", *types, "--output", "q")
    for args in (model, "q"), ("q", model), ("q", model, "--input", "x.npy"):
        y = outputs(*args, "--atol", 0.02, close=True)["y:0"]
        assert y["max_error"] > 0 and y["largest"] == pytest.approx(np.tanh(3), abs=0.02)
    np.save("codes.npy", np.arange(50, dtype=dtype)[None])
    outputs("q", model, "--input", "codes.npy", "--atol", 0.02, close=True)
    outputs(model, "q", close=False)


def test_a_fixed_input_need_not_be_in_both(two):
    a = {"x": VECTOR, "k": ("FLOAT", [])}, ("y", "Mul", "x", "k")
    models = two(a, ({"x": VECTOR}, ("y", "Neg", "x")))
    outputs(*models, "--const", "k=-1", close=True)
    assert_fails("diff", *reversed(models), saying=['"k:0" of B has no counterpart'])


def test_failures_print_no_report():
    assert_fails("diff", MODEL, "absent", saying=["absent"])
    assert_fails("diff", MODEL, saying=["B is missing"], status=2)
    assert_fails("diff", MODEL, MODEL, "--atol", "-1", saying=["--atol"], status=2)
    assert_fails("diff", MODEL, MODEL, "--pair", "x", saying=["KEY_OF_A=KEY_OF_B"], status=2)


def test_a_difference_that_chance_explains_says_so(two):
    def model(op):
        dtype = 'attr { key: "dtype" value { type: DT_FLOAT } }'
        noise = [("size", "Shape", "x"), ("noise", "RandomUniform", "size", dtype)]
        return {"x": VECTOR}, *noise, ("y", op, "x")

    found = outputs(*two(model("Neg"), model("Abs")), close=False)
    assert "A itself varies" in found["noise:0"]["summary"]
    assert not found["y:0"]["close"] and "varies" not in found["y:0"]["summary"]
