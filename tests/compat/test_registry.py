"""Signatures against TensorFlow's registry, and the lists that a program can ask for."""

import pytest
import tensorflow_text  # noqa: F401 (it adds its ops to the registry)
from tensorflow.core.framework.kernel_def_pb2 import KernelList
from tensorflow.core.framework.op_def_pb2 import OpDef, OpList
from tensorflow.python.framework import op_def_registry

from oracle.build import op_table
from oracle.libtensorflow import check_program

# A signature lists only the dtypes that tufa has.
LAST_DTYPE = 23


@pytest.fixture(scope="module")
def folder():
    return check_program("registry").folder


@pytest.fixture(scope="module")
def signatures(folder):
    return {op.name: op for op in OpList.FromString((folder / "ops.pb").read_bytes()).op}


def essence(op):
    """All that decides which nodes are valid, and what they take and give."""
    kept = OpDef(
        input_arg=op.input_arg, output_arg=op.output_arg, attr=op.attr, is_stateful=op.is_stateful
    )
    for item in [*kept.input_arg, *kept.output_arg, *kept.attr]:
        item.ClearField("description")
    for arg in [*kept.input_arg, *kept.output_arg]:
        arg.ClearField("experimental_full_type")
    for attr in kept.attr:
        if attr.HasField("allowed_values"):
            allowed = attr.allowed_values.list
            allowed.type[:] = sorted({dtype for dtype in allowed.type if dtype <= LAST_DTYPE})
            allowed.s.sort()
    return kept


def test_signatures_are_tensorflows(signatures):
    theirs = {name: op_def_registry.get(name) for name in signatures}
    assert [name for name, op in theirs.items() if not op] == []
    differing = [name for name in signatures if essence(signatures[name]) != essence(theirs[name])]
    for name in differing:
        assert str(essence(signatures[name])) == str(essence(theirs[name])), differing


def test_every_op_has_a_signature(signatures):
    names = [name for op in op_table() for name in [op["name"], *op["aliases"]]]
    public = [name for name in names if op_def_registry.get(name) and not name.startswith("_")]
    assert [name for name in public if name not in signatures] == []


def test_every_op_has_a_kernel(folder, signatures):
    def kernels(file):
        listed = KernelList.FromString((folder / file).read_bytes()).kernel
        return [(kernel.op, kernel.device_type) for kernel in listed]

    assert kernels("kernels.pb") == [(name, "CPU") for name in signatures]
    assert kernels("relu.pb") == [("Relu", "CPU")]
