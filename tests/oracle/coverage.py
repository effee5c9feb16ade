"""Which ops the checked graphs held."""

from .build import op_table

_seen = set()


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
