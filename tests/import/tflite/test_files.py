"""Names, partial runs, and files that tufa must refuse."""

import numpy as np
import pytest

from oracle import TufaError, run_model
from oracle.graphs import written
from oracle.lite_graph import LiteGraph, make

X = np.float32([1, -2])


def run(g, feeds=None, data=None, **options):
    with written(data or g.file(), ".tflite") as path:
        return run_model(path, g.feeds if feeds is None else feeds, **options)


def chain():
    """-(x * x) + y, with names as the converter writes them."""
    g = LiteGraph()
    square = g.op("SQUARE", g.input(X), fetch=False)
    g.op("ADD", g.op("NEG", square, fetch=False), g.input(X), Add={})
    for tensor, name in zip(g.graph.tensors, ["x:0", "a;b:1", "", "x:0", "sum"]):
        tensor.name = name
    return g


def test_names_are_literal_and_made_unique():
    outputs = run(chain(), {"x:0": X, "x:0#0.3": X}, fetches=["sum", "a;b:1", "#0.2"])
    assert {name: y.tolist() for name, y in outputs.items()} == {
        "sum": [0, -6],
        "a;b:1": [1, 4],
        "#0.2": [-1, -4],
    }


def test_a_fed_tensor_cuts_the_graph():
    assert run(chain(), {"a;b:1": X}, fetches=["#0.2"])["#0.2"].tolist() == [-1, 2]


def test_a_missing_input_is_named():
    with pytest.raises(TufaError, match='"x:0#0.3" is missing'):
        run(chain(), {"x:0": X})


def test_every_unsupported_op_is_named_at_once():
    g = LiteGraph()
    x = g.input(X)
    wanted = g.op("NEG", x)
    g.op("RELU", g.op("MyLayer", x, fetch=False))
    g.op("FlexPyFunc", x)
    g.op("SKIP_GRAM", x)
    g.op("STABLEHLO_LOG", x)
    g.op("ADD", x, x, Add={"fused_activation_function": 5})
    g.op("SQUARE", g.input(np.int8([1]), (0.1, 0)), quant=(0.1, 0))
    with pytest.raises(TufaError, match="6 unsupported ops") as refusal:
        run(g)
    for words in (
        "MyLayer",
        "FlexPyFunc",
        "SKIP_GRAM",
        "StableHLO",
        "ADD with",
        "SQUARE on quantized",
    ):
        assert words in str(refusal.value)
    assert run(g, fetches=[g.name(wanted)])[g.name(wanted)].tolist() == [-1, 2]


def test_options_of_a_newer_schema_are_refused():
    g = LiteGraph()
    g.op("NEG", g.input(X), Softmax={"beta": 1.0})
    g.graph.operators[0].builtinOptionsType = 42  # Neg's own table, which has no fields
    with pytest.raises(TufaError, match="NEG with options from a newer schema"):
        run(g)


def newer_type(g):
    g.graph.tensors[1].type = 19


def blockwise(g):
    details = make("BlockwiseQuantization", block_size=32)
    g.graph.tensors[1].quantization = make(
        "QuantizationParameters", details_type=2, details=details
    )


def short_buffer(g):
    g.graph.tensors[1].shape = [3]


def no_value(g):
    g.graph.tensors[1].buffer = 0


def bad_index(g):
    g.graph.operators[0].inputs[1] = 9


def missing_operand(g):
    g.graph.operators[0].inputs[1] = -1


def wrong_dtype(g):
    g.graph.tensors[2].type = 2


def recursion(g):
    g.op("WHILE", 0, While={})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (newer_type, "type, number 19, is not supported"),
        (blockwise, "blockwise"),
        (short_buffer, r"8 bytes are too few for float32\[3\]"),
        (no_value, "has no value"),
        (bad_index, "operator 0: there is no tensor 9"),
        (missing_operand, "input 1 is missing"),
        (wrong_dtype, "gives float32"),
        (recursion, "call themselves"),
    ],
)
def test_refusals(damage, message):
    g = LiteGraph()
    g.op("MUL", g.input(X), X, Mul={})
    damage(g)
    with pytest.raises(TufaError, match=message):
        run(g)


def test_a_cut_file_says_so():
    g = chain()
    with pytest.raises(TufaError, match="cut short"):
        run(g, data=g.file()[:200])
