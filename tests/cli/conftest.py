import shutil

import pytest

from oracle.cli import DIGITS
from oracle.graph_text import graph_text


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def digits(tmp_path):
    """A copy of the demo's SavedModel that a test may damage."""
    return shutil.copytree(DIGITS / "model", tmp_path / "export/1")


@pytest.fixture
def graph(tmp_path):
    """Writes a text GraphDef, given the arguments of `graph_text`."""

    def write(placeholders, *nodes):
        path = tmp_path / "graph.pbtxt"
        path.write_text(graph_text(placeholders, *nodes))
        return path

    return write


@pytest.fixture
def echo(graph):
    """A graph whose output y:0 is its input x:0."""
    return lambda dtype="FLOAT": graph({"x": dtype}, ("y", "Identity", "x"))


@pytest.fixture
def subtract(graph):
    return graph({"a": ("FLOAT", [-1, 2]), "b": ("FLOAT", [2])}, ("y", "Sub", "a", "b"))


@pytest.fixture
def copy(graph):
    """A graph whose output y:0 is its input x:0, of this shape."""
    return lambda shape, dtype="FLOAT": graph({"x": (dtype, shape)}, ("y", "Identity", "x"))
