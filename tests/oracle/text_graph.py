"""Text GraphDefs, written as expressions. They need no TensorFlow, which would refuse many of them.

write_graph(path, op("Sum", filled([9, 9]), ints([0, 1]), keep_dims=True))
"""

import itertools
from dataclasses import dataclass

_numbers = itertools.count()


class Raw(str):
    """An attribute's value, as it stands in the file."""


FLOAT, INT32, INT64, STRING = (Raw(f"type: DT_{n}") for n in ("FLOAT", "INT32", "INT64", "STRING"))


_ESCAPES = {byte: f"\\{byte:03o}" for byte in range(256) if not 32 <= byte < 127 or byte in b'"\\'}


def quoted(words):
    data = words if isinstance(words, bytes) else str(words).encode()
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'


def _value(value):
    if isinstance(value, Raw):
        return value
    if isinstance(value, list):
        return f"list {{ {' '.join(map(_value, value))} }}"
    if isinstance(value, (str, bytes)):
        return f"s: {quoted(value)}"
    return {bool: "b: ", int: "i: ", float: "f: "}[type(value)] + str(value).lower()


@dataclass(eq=False)
class Node:
    name: str
    kind: str
    inputs: tuple
    attrs: dict

    def text(self, field="node"):
        inputs = (f"input: {quoted(getattr(i, 'name', i))}" for i in self.inputs)
        attrs = (f'attr {{ key: "{k}" value {{ {_value(v)} }} }}' for k, v in self.attrs.items())
        fields = " ".join([*inputs, *attrs])
        return f"{field} {{ name: {quoted(self.name)} op: {quoted(self.kind)} {fields} }}\n"


def op(kind, *inputs, name=None, **attrs):
    """An input is a node, or a name."""
    return Node(name or f"n{next(_numbers)}", kind, inputs, attrs)


def _dims(shape):
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def shape_of(dims):
    return Raw(f"shape {{ {_dims(dims)} }}")


def placeholder(name, dtype=FLOAT, shape=()):
    return op("Placeholder", name=name, dtype=dtype, shape=shape_of(shape))


def _constant(dtype, field, spell):
    def make(values, shape=None, name=None):
        """The last value is repeated to fill the shape."""
        is_list = isinstance(values, list)
        dims = _dims(([len(values)] if is_list else []) if shape is None else shape)
        given = " ".join(f"{field}: {spell(v)}" for v in (values if is_list else [values]))
        value = Raw(f"tensor {{ d{dtype} tensor_shape {{ {dims} }} {given} }}")
        return op("Const", name=name, dtype=dtype, value=value)

    return make


floats, ints = _constant(FLOAT, "float_val", str), _constant(INT32, "int_val", str)
longs, strings = _constant(INT64, "int64_val", str), _constant(STRING, "string_val", quoted)

X = placeholder("x")


def filled(shape):
    """With the scalar input "x", so that it cannot be folded."""
    return op("Fill", longs(shape), X)


def func(name):
    return Raw(f"func {{ name: {quoted(name)} }}")


def function(name, *nodes, result):
    """From the float "a" to a float."""
    return (
        f'function {{ signature {{ name: {quoted(name)} input_arg {{ name: "a" {FLOAT} }} '
        f'output_arg {{ name: "b" {FLOAT} }} }} {"".join(n.text("node_def") for n in nodes)} '
        f'ret {{ key: "b" value: {quoted(result)} }} }}\n'
    )


def nodes_text(*sinks):
    """These nodes and all that they read."""
    found, waiting = {}, list(sinks)
    while waiting:
        if isinstance(node := waiting.pop(), Node) and node not in found:
            found[node] = node.text()
            waiting += node.inputs
    return "".join(reversed(found.values()))


def graph_text(*sinks, functions=()):
    """It always has the input "x"."""
    library = f"library {{ {''.join(functions)} }}\n" if functions else ""
    return f"{nodes_text(X, *sinks)}{library}versions {{ producer: 1000 }}\n"


def write_graph(path, *sinks, functions=()):
    path.write_text(graph_text(*sinks, functions=functions))
    return path


def write_saved_model(folder, result, *others, more="", functions=(), key="y"):
    """Its signature gives `result`. `more` has further fields of the metagraph."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "saved_model.pbtxt").write_text(
        'saved_model_schema_version: 1 meta_graphs { meta_info_def { tags: "serve" }\n'
        f"graph_def {{ {graph_text(result, *others, functions=functions)} }}\n"
        'signature_def { key: "serving_default" value {\n'
        'inputs { key: "x" value { name: "x:0" dtype: DT_FLOAT tensor_shape {} } }\n'
        f"outputs {{ key: {quoted(key)} value {{ name: {quoted(result.name + ':0')} "
        f"tensor_shape {{ unknown_rank: true }} }} }} }} }}\n{more} }}\n"
    )
    return folder


def init_op(node):
    value = f"node_list {{ value: {quoted(node.name)} }}"
    return f'collection_def {{ key: "legacy_init_op" value {{ {value} }} }}\n'


LOOP_FUNCTIONS = (
    function("same", result="a"),
    function("negate", op("Neg", "a", name="n"), result="n:y:0"),
)


def endless(start):
    """A loop over LOOP_FUNCTIONS that never ends, unless it starts at 0."""
    return op("While", start, T=[FLOAT], cond=func("same"), body=func("negate"))


def doubling_calls(levels):
    """A node and the functions by which it expands to 2**levels negations."""
    functions = [function("f0", op("Neg", "a", name="n"), result="n:y:0")]
    for level in range(levels):
        calls = op(f"f{level}", "a", name="p"), op(f"f{level}", "p:b:0", name="q")
        functions.append(function(f"f{level + 1}", *calls, result="q:b:0"))
    return op(f"f{levels}", X), functions
