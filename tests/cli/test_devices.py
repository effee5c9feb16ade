import json
import os

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa

TWO = ["--threads", 2, "--devices", 2]
FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'


def listed(*flags, **keywords):
    return json.loads(tufa("devices", "--json", *flags, **keywords).stdout)["devices"]


def run(model, *flags, **inputs):
    np.savez("in.npz", **inputs)
    tufa("run", model, "--inputs", "in.npz", "--output", "out.npz", *flags)
    return dict(np.load("out.npz"))


def test_one_device_has_the_allowed_cores():
    (device,) = listed()
    assert device["cores"] == sorted(os.sched_getaffinity(0))
    assert device["instruction_set"] in ["avx512", "avx2", "neon", "portable"]
    core = device["cores"][-1]
    shown = tufa("devices", preexec_fn=lambda: os.sched_setaffinity(0, [core])).stdout
    assert shown.splitlines()[1].split() == ["CPU:0", device["instruction_set"], "1", str(core)]


def test_devices_divide_the_threads_and_the_cores():
    first, second = listed("--threads", 5, "--devices", 2)
    assert (first["name"], second["name"]) == ("CPU:0", "CPU:1")
    assert (first["threads"], second["threads"]) == (2, 3)
    cores = sorted(os.sched_getaffinity(0))
    assert sorted(first["cores"] + second["cores"]) == (cores if len(cores) > 1 else 2 * cores)


def test_misuse():
    assert_fails("devices", "model", saying=['"model" was not expected'], status=2)
    assert_fails("devices", "--devices", 0, saying=["from 1 to"], status=2)
    assert_fails("devices", "--threads", 2, "--devices", 3, saying=["3 devices", "only 2"])
    assert_fails("bench", DIGITS / "model", *TWO, "--profile", saying=["--devices"], status=2)


@pytest.mark.parametrize("rows", [0, 1, 2, 7])
def test_inputs_and_outputs_without_rows_stay_whole(graph, rows):
    placeholders = {"a": ("FLOAT", [-1, 2]), "b": ("FLOAT", [2])}
    nodes = ("y", "Sub", "a", "b"), ("same", "Identity", "a"), ("minus", "Neg", "b")
    a, b = np.arange(2 * rows, dtype=np.float32).reshape(rows, 2), np.float32([10, 20])
    outputs = run(graph(placeholders, *nodes), *TWO, a=a, b=b)
    for name, expected in {"y:0": a - b, "same:0": a, "minus:0": -b}.items():
        np.testing.assert_array_equal(outputs[name], expected, strict=True)


def test_a_row_that_broadcasts_is_not_divided(graph):
    model = graph({"a": ("FLOAT", [-1, 2]), "b": ("FLOAT", [-1, 2])}, ("y", "Sub", "a", "b"))
    a, b = np.arange(8, dtype=np.float32).reshape(4, 2), np.float32([[10, 20]])
    np.testing.assert_array_equal(run(model, *TWO, a=a, b=b)["y:0"], a - b)


def test_a_fault_is_placed_in_the_whole_batch(graph):
    model = graph({"table": ("FLOAT", [3]), "i": ("INT32", [-1])}, ("y", "Gather", "table", "i"))
    np.savez("in.npz", table=np.float32([1, 2, 3]), i=np.int32([0, 1, 2, 0, 1, 9]))
    whole, divided = (tufa("run", model, "--inputs", "in.npz", *f, status=1) for f in [[], TWO])
    assert divided.stderr == whole.stderr and "9" in whole.stderr


@pytest.mark.parametrize(
    "shape, node, reason",
    [
        ([-1], ("y", "Softmax", "x"), 'Softmax at node "y" may mix rows'),
        ([-1], ("y", "RandomShuffle", "x", FLOAT), "random numbers"),
        ([4], ("y", "Neg", "x"), "no input has an open first dimension"),
        (None, ("y", "Neg", "x"), "no declared rank"),
    ],
)
def test_rows_that_may_not_be_independent_are_refused(graph, shape, node, reason):
    np.save("x.npy", np.float32([1, 2, 3, 4]))
    model = graph({"x": ("FLOAT", shape)}, node)
    assert_fails("run", model, "--input", "x.npy", *TWO, saying=["2 devices", reason])


def test_weights_are_resident_once(graph):
    """Four megabytes of them, under a cap that allows for packing and not for four copies."""
    value = "dtype: DT_FLOAT tensor_shape { dim { size: 1024 } dim { size: 1024 } } float_val: 1"
    weights = f'attr {{ key: "value" value {{ tensor {{ {value} }} }} }}'
    dtype = FLOAT.replace('"T"', '"dtype"')
    nodes = ("w", "Const", weights, dtype), ("y", "MatMul", "x", "w")
    model = graph({"x": ("FLOAT", [-1, 1024])}, *nodes)
    np.save("x.npy", np.ones((30, 1024), np.float32))
    flags = "--threads", 4, "--devices", 4, "--max-memory", "10M", "--runs", 200
    tufa("bench", model, "--input", "x.npy", *flags)


def test_tables_give_the_same_rows(copy):
    rows = "x\n" + "".join(f"{i}\n" for i in range(5000))
    done = tufa("run", copy([-1], "INT32"), "--inputs", "-", *TWO, input=rows)
    assert done.stdout.split()[1:] == rows.split()[1:]
