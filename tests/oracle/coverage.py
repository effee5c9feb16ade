"""Which ops the checked graphs held, and which of them were converted."""

from .build import op_table

_seen = set()
_converted = {}


def note_ops(*names):
    """For a test that checks an op by some other means than this package's."""
    _seen.update(names)


def note_graph(graph_def):
    note_ops(*(node.op for node in graph_def.node))
    for function in graph_def.library.function:
        note_ops(*(node.op for node in function.node_def))


def untested_ops():
    """Ops named _Like this are the compiler's own, and no model holds them."""
    public = (op for op in op_table() if not op["name"].startswith("_"))
    return [op["name"] for op in public if _seen.isdisjoint([op["name"], *op["aliases"]])]


def _rows_named(name):
    return [op for op in op_table() if name in (op["name"], *op["aliases"])]


def is_convertible(name):
    """As docs/ops.md claims."""
    return any(op["converts"] for op in _rows_named(name))


def has_converted(name):
    return _converted.get(_rows_named(name)[0]["name"], False)


def note_conversion(name, succeeded):
    _converted[_rows_named(name)[0]["name"]] = succeeded or has_converted(name)


def unconverted_ops():
    return [name for name, succeeded in _converted.items() if not succeeded]
