"""Op definitions against TensorFlow's registry, which model files rely on."""

from collections import Counter

import numpy as np
import pytest
import tensorflow_text  # noqa: F401 (it adds its ops to the registry)
from tensorflow.python.framework import op_def_registry

from oracle.build import op_table

# The compiler's own ops and LiteRT's are in no TensorFlow registry.
OPS = [op for op in op_table() if not op["name"].startswith(("_", "Lite", "TFLite"))]


def shape_text(shape):
    dims = ("?" if dim.size < 0 else str(dim.size) for dim in shape.dim)
    return "[*]" if shape.unknown_rank else f"[{','.join(dims)}]"


# For each type of attribute, its field in AttrValue and its form in tufa's table.
FIELDS = {
    "int": ("i", int),
    "float": ("f", lambda x: f"{np.float32(x):.9g}"),
    "type": ("type", int),
    "string": ("s", bytes.decode),
    "shape": ("shape", shape_text),
    "bool": ("b", bool),
    "tensor": ("tensor", lambda tensor: None),
}


def default_of(attr):
    field, form = FIELDS[attr.type.removeprefix("list(").removesuffix(")")]
    if attr.type.startswith("list"):
        return [form(item) for item in getattr(attr.default_value.list, field)]
    return form(getattr(attr.default_value, field))


def attribute_faults(ours, theirs):
    if ours["type"] != theirs.type:
        yield f"is {ours['type']}, not {theirs.type}"
    elif theirs.HasField("default_value"):
        default = ours.get("default", "none")
        if ours["choices"] and "default" in ours:
            default = ours["choices"][default]
        if default != default_of(theirs):
            yield f"has the default {default!r}, not {default_of(theirs)!r}"


def faults(op, name):
    op_def = op_def_registry.get(name)
    if not op_def:
        yield "TensorFlow has no such op"
        return
    ours, theirs = [arg["name"] for arg in op["outputs"]], [arg.name for arg in op_def.output_arg]
    if ours != theirs:
        yield f"the outputs are {ours}, not {theirs}"
    attrs = {attr.name: attr for attr in op_def.attr}
    for attr in op["attrs"]:
        if attr["name"] in attrs:
            yield from (f"{attr['name']} {f}" for f in attribute_faults(attr, attrs[attr["name"]]))
        elif "default" not in attr or not any_version_has(op, attr["name"]):
            yield f"TensorFlow has no attribute {attr['name']}"
    yield from (f"no function {r}" for r in op["regions"] if r not in attrs)


def any_version_has(op, attribute):
    op_defs = filter(None, map(op_def_registry.get, [op["name"], *op["aliases"]]))
    return any(attr.name == attribute for op_def in op_defs for attr in op_def.attr)


@pytest.mark.parametrize("op", OPS, ids=lambda op: op["name"])
def test_definition_matches_tensorflow(op):
    names = [op["name"], *op["aliases"]]
    found = [f"{name}: {fault}" for name in names for fault in faults(op, name)]
    assert not found, "\n".join(found)


def test_no_name_is_defined_twice():
    names = Counter(name for op in op_table() for name in [op["name"], *op["aliases"]])
    assert [name for name, count in names.items() if count > 1] == []
