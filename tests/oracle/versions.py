"""Small SavedModels in text format, for tests of the server that need no TensorFlow.

Each takes x of shape [?, 1]. For an x of 1 it gives its version's number as y.
"""

import os
import shutil


def _attr(key, value):
    return f'attr {{ key: "{key}" value {{ {value} }} }} '


_FLOAT = _attr("T", "type: DT_FLOAT")


def _shape(dims):
    return " ".join(f"dim {{ size: {size} }}" for size in dims)


def node(name, op, *inputs, attrs=_FLOAT):
    fields = " ".join(f'input: "{source}"' for source in inputs)
    return f'node {{ name: "{name}" op: "{op}" {fields} {attrs} }}\n'


def constant(name, value, dims=()):
    dtype, field = (
        ("STRING", f'string_val: "{value}"')
        if isinstance(value, str)
        else ("FLOAT", f"float_val: {value}")
    )
    tensor = f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {_shape(dims)} }} {field} }}"
    attrs = _attr("dtype", f"type: DT_{dtype}") + _attr("value", tensor)
    return node(name, "Const", attrs=attrs)


def saved_model(*nodes, **outputs):
    """A signature gives each of the outputs. By default that is only the node "y"."""
    port = f"dtype: DT_FLOAT tensor_shape {{ {_shape([-1, 1])} }}"
    declared = _attr("dtype", "type: DT_FLOAT") + _attr("shape", f"shape {{ {_shape([-1, 1])} }}")
    signatures = "".join(
        f'signature_def {{ key: "{key}" value {{ method_name: "tensorflow/serving/predict" '
        f'inputs {{ key: "x" value {{ name: "x:0" {port} }} }} '
        f'outputs {{ key: "y" value {{ name: "{output}:0" {port} }} }} }} }}\n'
        for key, output in (outputs or {"serving_default": "y"}).items()
    )
    graph = node("x", "Placeholder", attrs=declared) + "".join(nodes)
    return (
        'saved_model_schema_version: 1 meta_graphs { meta_info_def { tags: "serve" }\n'
        f"graph_def {{ {graph} versions {{ producer: 1000 }} }}\n{signatures} }}\n"
    )


def scaling(number):
    return saved_model(constant("k", number), node("y", "Mul", "x", "k"))


def heavy(number, width=1024, depth=1024):
    """It has width * depth weights. Those two are powers of two, so that the answer is exact."""
    return saved_model(
        constant("a", 1, [1, width]),
        constant("b", 1 / width, [width, depth]),
        constant("c", number / depth, [depth, 1]),
        node("wide", "MatMul", "x", "a"),
        node("deep", "MatMul", "wide", "b"),
        node("y", "MatMul", "deep", "c"),
    )


_ENDLESS_INIT = """
node { name: "nan" op: "IsNan" input: "loop" }
node { name: "init" op: "Assert" input: "nan" input: "loop" }
node { name: "loop" op: "While" input: "k" attr { key: "T" value { list { type: DT_FLOAT } } }
  attr { key: "cond" value { func { name: "same" } } }
  attr { key: "body" value { func { name: "same" } } } }
library { function {
  signature { name: "same" input_arg { name: "a" type: DT_FLOAT }
    output_arg { name: "b" type: DT_FLOAT } }
  ret { key: "b" value: "a" } } }
"""


def endless():
    """Its init op never ends."""
    text = saved_model(constant("k", 1), node("y", "Mul", "x", "k"), _ENDLESS_INIT)
    init = 'collection_def { key: "legacy_init_op" value { node_list { value: "init" } } }'
    return text.replace("signature_def", init + "signature_def")


def publish(base, number, text=None):
    """Makes a version's folder appear whole."""
    draft = base / "draft"
    draft.mkdir(parents=True)
    (draft / "saved_model.pbtxt").write_text(scaling(int(number)) if text is None else text)
    draft.rename(base / str(number))
    return base


def withdraw(base, number):
    shutil.rmtree((base / str(number)).rename(base / "withdrawn"))


def rewrite(path, text):
    """So that no reader sees half of it."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    os.replace(draft, path)
    return path


def answer(server, model, rows=1):
    """Which version answered, or else the error."""
    status, body = server.post(f"/v1/models/{model}:predict", {"instances": [[1]] * rows})
    return body["predictions"][0][0] if status == 200 else body["error"]
