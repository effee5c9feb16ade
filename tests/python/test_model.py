"""Loading, signatures, calls and errors."""

import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tufa
from oracle.cli import DIGITS
from oracle.cli import tufa as command


def test_every_way_of_calling(digits, seven):
    calls = [
        digits(image=seven),
        digits(seven),
        digits({"image": seven}),
        digits({"id": [1], "image": seven.tolist()}),
        digits.signatures["serving_default"](image=seven),
        digits.function()(seven),
    ]
    for outputs in calls:
        assert list(outputs) == ["digit", "probability"] and outputs["digit"].tolist() == [b"seven"]


def test_descriptions(digits, echo):
    assert digits.inputs == {"image": tufa.Spec("float32", (None, 12, 16))}
    assert list(digits.signatures) == ["serving_default"]
    line = "serving_default(image: float32[?,12,16]) -> {digit: string[?], probability: float32[?]}"
    assert repr(digits) == f"<tufa.Model '{DIGITS}/model'\n  {line}>"
    assert repr(digits.function()) == f"<tufa.Function {line}>"
    assert tufa.load(echo("INT32")).inputs["x:0"] == tufa.Spec("int32", None)
    assert command("--version").stdout.split() == ["tufa", tufa.__version__]


def test_feeds_and_fetches(graph):
    model = tufa.load(graph({"x": "FLOAT"}, ("n", "Neg", "x"), ("y", "Square", "n")))
    assert model.function(fetches=["y", "n:0"])(3) == {"y": 9, "n:0": -3}
    assert model.function(feeds="n:0")({"n:0": 4}) == {"y:0": 16}
    with pytest.raises(tufa.NotFoundError, match='no output or tensor "z"'):
        model.function(fetches="z")


def test_gradients(graph, digits, seven):
    model = tufa.load(graph({"x": "FLOAT"}, ("n", "Neg", "x"), ("y", "Square", "n")))
    assert model.grad()([3, 4])["x:0"].tolist() == [6, 8]
    both = model.grad("y:0", ["n:0", "x:0"], element=1)(x=[3, 4])
    assert {key: x.tolist() for key, x in both.items()} == {"n:0": [0, -8], "x:0": [0, 8]}
    assert digits.grad("probability", "image")(seven)["image"].shape == seven.shape
    for wrong, saying in [({"of": "digit"}, "only floats"), ({"element": -1}, "negative")]:
        with pytest.raises(tufa.InvalidArgumentError, match=saying):
            digits.grad(**wrong)


def test_options(subtract):
    model = tufa.load(subtract, const={"b": np.float32([1, 2])}, threads=2, devices=2, timeout=9.5)
    assert list(model.inputs) == ["a:0"]
    assert model([[5, 5], [6, 6], [7, 7]])["y:0"].tolist() == [[4, 3], [5, 4], [6, 5]]
    assert tufa.load(DIGITS / "model", tags=["serve"], reference=True, allow_read=DIGITS).inputs
    with pytest.raises(tufa.InvalidArgumentError, match='threads "0"'):
        tufa.load(subtract, threads=0)
    with pytest.raises(tufa.ResourceExhaustedError, match="memory limit of 100000"):
        tufa.load(subtract, max_memory=100_000)(a=np.zeros((100_000, 2)), b=[0, 0])
    with pytest.raises(tufa.DeadlineExceededError):
        tufa.load(subtract, timeout=1e-9)(a=np.zeros((1000, 2)), b=[0, 0])


def test_columns(graph):
    columns = {"age": ("FLOAT", [-1, 1]), "city": ("STRING", [-1, 1])}
    model = tufa.load(graph(columns, ("a", "Identity", "age"), ("c", "Identity", "city")))
    table = {"id": [7, 8], "city": ["Oslo", "Lima"], "age": np.array([30, 40])}
    records = np.rec.fromarrays(table.values(), names=list(table))
    for outputs in [model(table), model(records), model({"age": [30, 40]}, city=table["city"])]:
        assert_array_equal(outputs["a:0"], np.float32([[30], [40]]), strict=True)
        assert outputs["c:0"].tolist() == [[b"Oslo"], [b"Lima"]]


def test_columns_side_by_side(copy):
    model, table = tufa.load(copy([-1, 2])), {"p": [1, 2, 3], "q": [4, 5, 6]}
    assert model(x=table)["y:0"].tolist() == [[1, 4], [2, 5], [3, 6]]
    with pytest.raises(ValueError, match=r"named like a column \(p, q\).* side by side"):
        model(table)


def test_a_table_of_text_is_not_taken_for_records(copy):
    model = tufa.load(copy([-1, 1], "STRING"))
    assert model(x={"text": ["a", "b"]})["y:0"].tolist() == [[b"a"], [b"b"]] and not model.features


@pytest.mark.parametrize(
    "unnamed, named, message",
    [
        ((), {}, 'input "a:0" is missing'),
        ((), {"a": [[1, 2]]}, 'input "b:0" is missing'),
        ((), {"a": [[1, 2]], "c": 1}, r'"c" does not exist; the inputs are: a:0: float32\[\?,2\]'),
        ((), {"a": [[1, 2, 3]], "b": [1, 2]}, r"shape \[1,3\], but the model takes \[\?,2\]"),
        (({"a": [[1, 2]]},), {"a:0": [[1, 2]]}, "given twice"),
        ((), {"a": [[1, 2]], "b": [1, 2], "c": 1}, '"c" does not exist'),
        (([[1, 2]],), {}, "give the inputs by name"),
        (({1: np.zeros(2)},), {}, r"named like a column \(1\)"),
        ((1, 2), {}, "give the inputs by name"),
    ],
)
def test_bad_calls(subtract, unnamed, named, message):
    with pytest.raises(tufa.InvalidArgumentError, match=message):
        tufa.load(subtract)(*unnamed, **named)


def test_errors_have_codes_and_cross_processes(graph, tmp_path):
    with pytest.raises(LookupError, match="absent") as caught:
        tufa.load(tmp_path / "absent")
    copied = pickle.loads(pickle.dumps(caught.value))
    assert (type(copied), copied.code, str(copied)) == (tufa.NotFoundError, 5, str(caught.value))
    with pytest.raises(tufa.NotFoundError, match="choose one of: serving_default"):
        tufa.load(DIGITS / "model", signature="other")
    model = tufa.load(graph({"x": "FLOAT"}, ("n", "Neg", "x"), ("y", "NoSuchOp", "n")))
    with pytest.raises(tufa.UnimplementedError, match="NoSuchOp"):
        model(1)
    assert model.function(fetches="n")(1) == {"n": -1}
    with pytest.raises(ValueError, match="null"):
        tufa.load("a\0b")
    with pytest.raises(TypeError, match="call tufa.load in each process"):
        pickle.dumps(model)


def test_a_model_is_freed_at_once_and_its_functions_go_on(seven):
    model = tufa.load(DIGITS / "model")
    model(seven)
    function, gone = model.signatures["serving_default"], weakref.ref(model)
    del model
    assert gone() is None and function(seven)["digit"] == b"seven"
