"""GraphDefs in protobuf's text format. It needs no TensorFlow."""


def _placeholder(name, declared):
    dtype, shape = declared if isinstance(declared, tuple) else (declared, None)
    return _node(
        name,
        "Placeholder",
        f'attr {{ key: "dtype" value {{ type: DT_{dtype} }} }}',
        f'attr {{ key: "shape" value {{ shape {{ {shape_text(shape)} }} }} }}',
    )


def _node(name, op, *inputs):
    fields = (text if text.startswith("attr") else f'input: "{text}"' for text in inputs)
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'


def shape_text(shape):
    if shape is None:
        return "unknown_rank: true"
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def graph_text(placeholders, *nodes):
    """A dict of placeholders gives each a dtype, or (dtype, shape); a node is (name, op,
    inputs...), where an input that starts with "attr" is an attribute's text."""
    lines = [_placeholder(*item) for item in placeholders.items()] + [_node(*n) for n in nodes]
    return "".join(lines) + "versions { producer: 1000 }\n"
