"""The benchmark's own checks and arithmetic. No time is asserted."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tensorflow as tf

from bench import chart, graphs, speed
from bench.cases import read_case
from bench.race import Entrant
from oracle import ROOT, check_graph_def

X = np.linspace(-1, 1, graphs.WIDTH, dtype=np.float32)[None]


def write_case(folder, error=0.0):
    """tanh(exp(x)), with one expected value off by `error`."""
    folder.mkdir()
    expected = np.tanh(np.exp(X))
    expected[0, -1] += error
    (folder / "model.pb").write_bytes(graphs.graph_def("chain", 2))
    np.savez(folder / "inputs.npz", n0=X)
    np.savez(folder / "expected.npz", n2=expected)
    facts = {"model": "model.pb", "format": "graphdef", "rtol": 0, "atol": 1e-5, "traits": []}
    (folder / "case.json").write_text(json.dumps(facts))
    return folder


def test_a_wrong_output_is_caught_and_never_timed(tmp_path):
    cases = write_case(tmp_path / "good"), write_case(tmp_path / "off", 1e-3)
    flags = ["--engines", "tensorflow", "--threads", "1", "--rounds", "2"]
    files = ["--json", tmp_path / "rows.json", "--chart", tmp_path / "leads.svg"]
    command = [sys.executable, "-m", "bench", "--corpus", *cases, *flags, *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1 and "| off | fails |" in done.stdout, done.stderr
    good, off = json.loads((tmp_path / "rows.json").read_text())["speed"]
    assert good["wrong"] == [] and good["rival"] == "tensorflow" and len(good["leads"]) == 2
    assert off["wrong"] == ["tensorflow", "tufa"] and not off["leads"]
    assert "tufa" not in off["milliseconds"]
    words = list(ElementTree.parse(tmp_path / "leads.svg").getroot().itertext())
    assert "good" in words and "off" not in words


def test_the_lead_is_over_the_best_right_form_of_the_best_peer(tmp_path):
    case = read_case(write_case(tmp_path / "case"))
    row = speed.summarise(
        [
            Entrant("tufa", 2, case, case.model, True, [1, 2, 4]),
            Entrant("tensorflow", 2, case, case.model, True, [3, 6, 12]),
            Entrant("litert", 2, case, Path("slow"), True, [5, 10, 20]),
            Entrant("litert", 1, case, Path("quick"), True, [2, 1, 3]),
            Entrant("litert", 2, case, Path("wrong"), False, [0.1, 0.1, 0.1]),
            Entrant("openvino", 2, case, Path("unreadable")),
        ]
    )
    assert row.rival == "litert" and row.forms["litert"] == "quick, threads: 1"
    assert row.leads == [2, 0.5, 0.75] and row.lead == 0.75 and row.wrong == ["openvino"]
    assert chart.LOSS in chart.svg([row]) and chart.WIN not in chart.svg([row])


@pytest.mark.parametrize("shape", graphs.SHAPES)
def test_a_generated_graph_has_its_size_and_tensorflows_answer(shape):
    graph = tf.compat.v1.GraphDef.FromString(graphs.graph_def(shape, 300))
    assert 300 <= len(graph.node) <= 303
    check_graph_def(graph, {"n0:0": X}, [f"{graph.node[-1].name}:0"])
