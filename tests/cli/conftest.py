import shutil

import pytest

from oracle.cli import DIGITS


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def digits(tmp_path):
    """A copy of the demo's SavedModel that a test may damage."""
    return shutil.copytree(DIGITS / "model", tmp_path / "export/1")


@pytest.fixture
def graph(tmp_path):
    """Writes a text GraphDef. A dict of placeholders gives each a dtype, or (dtype, shape); a node
    is (name, op, inputs...), where an input that starts with "attr" is an attribute's text."""

    def placeholder(name, declared):
        dtype, shape = declared if isinstance(declared, tuple) else (declared, None)
        dims = "unknown_rank: true"
        if shape is not None:
            dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
        return node(
            name,
            "Placeholder",
            f'attr {{ key: "dtype" value {{ type: DT_{dtype} }} }}',
            f'attr {{ key: "shape" value {{ shape {{ {dims} }} }} }}',
        )

    def node(name, op, *inputs):
        fields = (text if text.startswith("attr") else f'input: "{text}"' for text in inputs)
        return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'

    def write(placeholders, *nodes):
        lines = [placeholder(*item) for item in placeholders.items()] + [node(*n) for n in nodes]
        path = tmp_path / "graph.pbtxt"
        path.write_text("".join(lines) + "versions { producer: 1000 }\n")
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
