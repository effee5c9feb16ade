"""Graphs that TensorFlow would never write, each of a kind that once went unchecked."""

from pathlib import Path

import pytest

from oracle.cli import assert_fails
from oracle.text_graph import Raw, X, filled, ints, op, shape_of, write_graph


def assert_refused(saying, *sinks):
    assert_fails("run", write_graph(Path("g.pbtxt"), *sinks), "--input=x:0=x.npy", saying=[saying])


@pytest.mark.parametrize("name", ["_Cluster", "_Fused", "_Scan", "LitePool"])
def test_a_file_cannot_have_the_ops_that_passes_make(name):
    assert_refused("unsupported op", op(name, X, index=-1))


def test_an_empty_operand_cannot_ask_for_endless_work():
    boxes = filled([1, 4]), ints([0])
    grads, image = filled([1, 1 << 20, 1 << 20, 0]), filled([1, 1, 1, 0])
    assert_refused("the empty shape", op("CropAndResizeGradBoxes", grads, image, *boxes))


def test_a_variable_cannot_hold_itself():
    handle = op("VarHandleOp", dtype=Raw("type: DT_RESOURCE"), shape=shape_of([]))
    assign = op("AssignVariableOp", handle, handle, name="assign")
    assert_refused("cannot hold a resource", op("Neg", X, "^assign", name="y"), assign)


def test_filters_need_some_width():
    limits = {"lower_frequency_limit": 0.0, "upper_frequency_limit": 1e-30}
    assert_refused("too close", op("Mfcc", filled([1, 1, 9]), ints(8000), **limits))
