import json
from pathlib import Path

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa


@pytest.fixture
def product(graph):
    """A product that is worth sharing between threads, and then an op that no plan can hold."""
    return graph(
        {"a": ("FLOAT", [256, 128]), "b": ("FLOAT", [128, 64])},
        ("layer/product", "MatMul", "a", "b"),
        ("found", "Where", "layer/product"),
    )


def profile_of(model, *flags):
    return json.loads(tufa("bench", model, "--runs=3", "--profile", "--json", *flags).stdout)


def test_steps_are_named_after_nodes(product):
    profile = profile_of(product, "--threads=2")
    steps = {step["node"]: step for step in profile["steps"] if step["kernel"] != "control"}
    assert set(steps) == {"layer/product", "found"}
    tuned, outside = steps["layer/product"], steps["found"]
    assert (tuned["op"], tuned["shape"], tuned["calls"]) == ("MatMul", [256, 64], 1)
    assert tuned["kernel"] != "reference" and tuned["flops"] == 2 * 256 * 128 * 64
    assert tuned["gflops"] == pytest.approx(tuned["flops"] / tuned["min_ms"] / 1e6, abs=0.02)
    assert tuned["share_of_peak"] == pytest.approx(
        tuned["gflops"] / profile["peak_gflops"], abs=0.02
    )
    assert (outside["kernel"], outside["shape"]) == ("reference", [256 * 64, 2])
    for rows in profile["steps"], profile["kernels"]:
        assert sum(row["share"] for row in rows) == pytest.approx(1, abs=0.01)
        assert all(0 < row["min_ms"] <= row["median_ms"] for row in rows)


def test_the_reference_path_is_profiled_too(product):
    assert {step["kernel"] for step in profile_of(product, "--reference")["steps"]} == {"reference"}


def test_a_graph_with_no_steps(echo):
    np.save("x.npy", np.float32([1]))
    assert profile_of(echo(), "--input=x.npy", "--trace=t.json")["steps"] == []


def test_the_table():
    lines = tufa("bench", DIGITS / "model", "--runs=2", "--profile").stdout.splitlines()
    assert sum("GFLOP/s" in line for line in lines) == 3
    assert "100.0%" in lines[-1]


def test_the_trace_nests_on_a_track_for_each_thread(product):
    tufa("bench", product, "--runs=1", "--threads=2", "--trace", "run.json")
    events = json.loads(Path("run.json").read_text())["traceEvents"]
    tracks = {event["tid"] for event in events if event["name"] == "thread_name"}
    slices = [event for event in events if event["ph"] == "X"]
    assert len(tracks) == 2 and {event["tid"] for event in slices} <= tracks
    steps = {(s["name"], s["args"]["kernel"]): s for s in slices if s["cat"] == "step"}
    tasks = [s for s in slices if s["cat"] == "task"]
    assert len(tasks) > 1 and {task["name"] for task in tasks} == {"layer/product"}
    for task in tasks:
        step = steps[task["name"], task["args"]["kernel"]]
        assert step["ts"] <= task["ts"] <= task["ts"] + task["dur"] <= step["ts"] + step["dur"] + 1


def test_a_trace_that_cannot_be_written(product):
    assert_fails("bench", product, "--trace", "absent/run.json", saying=["absent/run.json"])
