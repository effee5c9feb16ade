"""Sessions that a test describes, and that tests/compat/programs/script.c runs on both libraries.

script = Script(tmp_path).add(graph)
script.run(targets=["init"]).run(["y:0"], {"x:0": np.float32(2)}).check()
"""

import re

import numpy as np
import tensorflow as tf

from .libtensorflow import check_program, run_ours, run_real


def _encode(value):
    array = np.asarray(value)
    if array.dtype.kind in "SUO":
        strings = [tf.compat.as_bytes(each) for each in array.ravel().tolist()]
        dtype, body = tf.string, np.int64(list(map(len, strings))).tobytes() + b"".join(strings)
    else:
        dtype, body = tf.as_dtype(array.dtype), array.tobytes()
    return np.int64([dtype.as_datatype_enum, array.ndim, *array.shape]).tobytes() + body


def read_graph(path):
    """A GraphDef, less hints, and with what has no promised order sorted."""
    graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    graph.library.function.sort(key=lambda function: function.signature.name)
    graph.ClearField("debug_info")
    for function in graph.library.function:
        function.ClearField("arg_attr")
    for node in graph.node:
        node.input.sort(key=lambda name: name if name.startswith("^") else "")
        node.ClearField("experimental_type")
    return graph


def _shapes(line):
    def dimension(word):
        return None if word == "-1" else int(word)

    return [
        tf.TensorShape(None if text == "*" else [dimension(w) for w in text.split(",") if w])
        for text in re.findall(r" \[(.*?)\]", line)
    ]


class Script:
    def __init__(self, folder):
        self.folder, self.words = folder, []

    def _file(self, contents):
        path = self.folder / f"argument{len(self.words)}"
        path.write_bytes(contents)
        return path

    def _say(self, command, *arguments):
        self.words += [word for argument in arguments for word in (command, argument)]
        return self

    def load(self, folder, tags=("serve",)):
        """It leaves meta_graph.pb in the run's folder."""
        return self._say("tag", *tags)._say("load", folder)

    def add(self, graph, prefix=""):
        """Imports a Graph or a GraphDef."""
        encoded = (
            graph.as_graph_def() if isinstance(graph, tf.Graph) else graph
        ).SerializeToString()
        return self._say("prefix", prefix)._say("import", self._file(encoded))

    def run(self, fetches=(), feeds=None, targets=()):
        for name, value in (feeds or {}).items():
            self._say("value", self._file(_encode(value)))._say("feed", name)
        self._say("fetch", *fetches)._say("target", *targets)
        return self._say("run", ",".join([*fetches, *targets]))

    def gradients(self, prefix, y, sources):
        """Returns the names of the tensors that it adds."""
        self._say("fetch", y, *sources)._say("gradients", prefix)
        return [f"{prefix}_{index}:0" for index in range(len(sources))]

    def check(self, **tolerances):
        return check_program("script", *self.words, **tolerances)

    def check_walk(self):
        """The graphs must be the same, except that tufa may know more of a shape."""
        words = [*self.words, "walk", "graph.pb"]
        ours, theirs = run_ours("script", *words), run_real("script", *words)
        assert ": code 0" in theirs.lines[0], theirs.lines[0]
        for our, their in zip(ours.lines, theirs.lines, strict=True):
            assert our.split(" [")[0] == their.split(" [")[0]
            pairs = zip(_shapes(our), _shapes(their), strict=True)
            assert all(a.is_subtype_of(b) for a, b in pairs), f"tufa: {our}\nreal: {their}"
        ours, theirs = (read_graph(run.folder / "graph.pb") for run in (ours, theirs))
        for our, their in zip(ours.node, theirs.node, strict=True):
            assert our.SerializeToString(deterministic=True) == their.SerializeToString(
                deterministic=True
            ), our.name
        names = [[f.signature.name for f in graph.library.function] for graph in (ours, theirs)]
        assert names[0] == names[1] and ours.versions == theirs.versions
