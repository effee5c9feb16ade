"""Checks of a GraphDef: a TensorFlow session against each way that tufa can take through it."""

import tempfile
from contextlib import contextmanager

import tensorflow as tf

from .arrays import as_array, dtype_of
from .compare import Comparison, noting
from .coverage import note_graph
from .runner import run_steps
from .seeds import save_graph_seed

v1 = tf.compat.v1


def _session_config():
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=2)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return config


def run_session(graph_def, feeds, fetches, calls=1):
    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(graph_def, name="")
    tensors = {name: graph.get_tensor_by_name(name) for name in fetches}
    with v1.Session(graph=graph, config=_session_config()) as session:
        runs = [session.run(tensors, feeds) for _ in range(calls)]
    return [{n: as_array(run[n], t.dtype.base_dtype) for n, t in tensors.items()} for run in runs]


def make_constant(node, array):
    node.op = "Const"
    node.ClearField("attr")
    node.attr["dtype"].type = dtype_of(array).as_datatype_enum
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(array, dtype_of(array)))


def declare(graph_def, feeds, shape_of, fed):
    """A copy in which the `fed` placeholders have the shapes given and the others are constants."""
    copy = v1.GraphDef()
    copy.CopyFrom(graph_def)
    left = dict(feeds)
    for node in copy.node:
        name = f"{node.name}:0"
        if name not in feeds or node.op != "Placeholder":
            continue
        if name in fed:
            node.attr.pop("_output_shapes", None)
            shape = tf.TensorShape(shape_of(feeds[name]))
            node.attr["shape"].shape.CopyFrom(shape.as_proto())
        else:
            make_constant(node, left.pop(name))
    return copy, left


def variants(graph_def, feeds):
    """Yields (description, graph, feeds, options) for each way through tufa."""
    save_graph_seed(graph_def, feeds)
    any_rank = declare(graph_def, feeds, lambda array: None, feeds)
    yield "the reference path, with inputs of unknown rank", *any_rank, {"reference": True}
    any_size = declare(graph_def, feeds, lambda array: [None] * array.ndim, feeds)
    yield "the tuned path, with inputs of unknown dimensions", *any_size, {}
    static = declare(graph_def, feeds, lambda array: array.shape, list(feeds)[:1])
    yield "the tuned path, with static shapes and only the first input fed", *static, {}


@contextmanager
def written(data, suffix):
    with tempfile.NamedTemporaryFile(suffix=suffix) as file:
        file.write(data)
        file.flush()
        yield file.name


def run_graph(graph_def, feeds, fetches, calls=1, **options):
    with written(graph_def.SerializeToString(), ".pb") as path:
        return run_steps(path, [(None, feeds)] * calls, fetches, **options)


def check_graph_def(graph_def, feeds, fetches, calls=1, **comparison):
    """`feeds` maps tensor names to values. Returns the last call's outputs, as a list."""
    feeds = {name: as_array(value) for name, value in feeds.items()}
    expected = run_session(graph_def, feeds, fetches, calls)
    note_graph(graph_def)
    for description, graph, fed, options in variants(graph_def, feeds):
        with noting(f"on {description}"):
            actual = run_graph(graph, fed, list(expected[0]), calls, **options)
            Comparison(**comparison).check(actual, expected)
    return [expected[-1][name] for name in fetches]


def check_graph(build, *args, **keywords):
    """`build` is given a placeholder for each argument in a TF1 graph, and returns the outputs."""
    arrays = [as_array(arg) for arg in args]
    with tf.Graph().as_default() as graph:
        inputs = [v1.placeholder(dtype_of(array), array.shape) for array in arrays]
        outputs = tf.nest.flatten(build(*inputs), expand_composites=True)
        fetches = [tf.identity(output).name for output in outputs]
    feeds = {placeholder.name: array for placeholder, array in zip(inputs, arrays)}
    return check_graph_def(graph.as_graph_def(), feeds, fetches, **keywords)
