"""Each published SavedModel and GraphDef, through both libraries."""

import json

import numpy as np
import pytest
from google.protobuf import text_format
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from oracle import CORPUS
from oracle.script import Script

CASES = {path.parent.name: json.loads(path.read_text()) for path in CORPUS.glob("*/case.json")}
QUICK = {"serving_half_plus_two_v1_regress"}
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason=f"there is no corpus at {CORPUS}"))
NAMES = [
    pytest.param(name, marks=[] if name in QUICK else pytest.mark.sweep)
    for name, case in sorted(CASES.items())
    if case["format"] in ("savedmodel", "graphdef")
] or [ABSENT]


def read(path, kind):
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_text(), kind())
    return kind.FromString(path.read_bytes())


def start(name, folder):
    """A script that has loaded the model, its fetches and its feeds."""
    case, inputs = CASES[name], dict(np.load(CORPUS / name / "inputs.npz"))
    path = CORPUS / name / case["model"]
    if case["format"] == "graphdef":
        return Script(folder).add(read(path, GraphDef)), case["fetch"], inputs
    graphs = read(next(path.glob("saved_model.pb*")), SavedModel).meta_graphs
    chosen = next(each for each in graphs if set(each.meta_info_def.tags) == set(case["tags"]))
    signature = chosen.signature_def[case["signature"]]
    names = {key: port.name for key, port in signature.inputs.items()}
    feeds = {names.get(key, key): value for key, value in inputs.items()}
    fetches = sorted(port.name for port in signature.outputs.values())
    return Script(folder).load(path, case["tags"]), fetches, feeds


@pytest.mark.parametrize("name", NAMES)
def test_outputs_and_a_missing_feed(name, tmp_path):
    script, fetches, feeds = start(name, tmp_path)
    script.run(fetches, feeds).run(fetches)
    assert ": code 0" in script.check(rtol=CASES[name]["rtol"], atol=CASES[name]["atol"]).lines[1]


@pytest.mark.parametrize("name", NAMES)
def test_edges_attributes_and_shapes(name, tmp_path):
    start(name, tmp_path)[0].check_walk()
