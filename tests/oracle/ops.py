"""Checks of one op, given as the keywords of tf.raw_ops.

The node is written by hand, so that it can be an op that TensorFlow has retired or a call that its
Python would turn down, and so that an attribute which is not given is left to tufa's default.
"""

import dataclasses
import inspect
import os
import re
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

from .arrays import as_array, dtype_of
from .compare import Comparison, noting
from .coverage import has_converted, is_convertible, note_conversion, note_ops
from .graphs import check_graph_def, make_constant, run_graph, run_session, variants
from .library import TufaError
from .lowering import check_lowering
from .surroundings import surround

INTERNAL = 13  # the status of a fault in tufa, which is never a proper refusal


# How many of each pure op's cases also run inside a random graph.
SURROUNDED_CASES = int(os.environ.get("TUFA_SURROUNDED_CASES", 1))
_cases = Counter()

# Each op's cases are converted until one is not refused. If this is set, all are, in every form.
CONVERT_ALL = bool(os.environ.get("TUFA_CONVERT_ALL"))


def _is_typed(value):
    return isinstance(value, np.ndarray | np.generic) or tf.is_tensor(value)


def _graph_names(op_def):
    """tf.raw_ops renames a few keywords, such as Sum's reduction_indices, and keeps their order."""
    if not hasattr(tf.raw_ops, op_def.name):
        return {}
    keywords = list(inspect.signature(getattr(tf.raw_ops, op_def.name)).parameters)[:-1]
    inputs = op_def.input_arg
    implied = {name for a in inputs for name in (a.type_attr, a.number_attr, a.type_list_attr)}
    attrs = [attr for attr in op_def.attr if attr.name not in implied]
    attrs.sort(key=lambda attr: attr.HasField("default_value"))
    names = [item.name for item in [*inputs, *attrs]]
    return dict(
        zip((k for k in keywords if k not in names), (n for n in names if n not in keywords))
    )


def _operands(op_def, keywords):
    """Takes the inputs out of `keywords` and puts in the attributes that they imply."""
    given = {}
    for arg in op_def.input_arg:
        value = keywords.pop(arg.name)
        given[arg.name] = list(value) if arg.number_attr or arg.type_list_attr else [value]
        for typed in filter(_is_typed, given[arg.name] if arg.type_attr else []):
            keywords.setdefault(arg.type_attr, dtype_of(as_array(typed)))
    defaults = {attr.name: attr.default_value.type for attr in op_def.attr}
    operands = []
    for arg in op_def.input_arg:
        dtype = arg.type or keywords.get(arg.type_attr) or defaults.get(arg.type_attr)
        dtype = tf.as_dtype(dtype) if dtype else None
        arrays = [as_array(value, None if _is_typed(value) else dtype) for value in given[arg.name]]
        if arg.number_attr:
            keywords.setdefault(arg.number_attr, len(arrays))
        if arg.type_list_attr:
            keywords.setdefault(arg.type_list_attr, [dtype_of(array) for array in arrays])
        if arg.type_attr and arrays:
            keywords.setdefault(arg.type_attr, dtype_of(arrays[0]))
        operands += arrays
    return operands


def _output_count(op_def, node):
    attrs = {attr.name: attr.default_value for attr in op_def.attr} | dict(node.attr)

    def length(arg):
        if arg.type_list_attr:
            return len(attrs[arg.type_list_attr].list.type)
        return attrs[arg.number_attr].i if arg.number_attr else 1

    return sum(map(length, op_def.output_arg))


def _single_op_graph(op, keywords):
    op_def = op_def_registry.get(op)
    assert op_def, f"TensorFlow has no op {op}"
    names = _graph_names(op_def)
    keywords = {names.get(keyword, keyword): value for keyword, value in keywords.items()}
    graph = tf.compat.v1.GraphDef()
    graph.versions.producer = (op_def.deprecation.version or tf.version.GRAPH_DEF_VERSION + 1) - 1
    feeds = {}
    for index, array in enumerate(_operands(op_def, keywords)):
        placeholder = graph.node.add(name=f"input{index}", op="Placeholder")
        placeholder.attr["dtype"].type = dtype_of(array).as_datatype_enum
        feeds[f"input{index}:0"] = array
    node = graph.node.add(name="op", op=op, input=[name.removesuffix(":0") for name in feeds])
    kinds = {attr.name: attr.type for attr in op_def.attr}
    for name, value in keywords.items():
        assert name in kinds, f"{op} has no input or attribute {name}"
        if value is not None or kinds[name] == "shape":
            node.attr[name].CopyFrom(op_def_library.value_to_attr_value(value, kinds[name], name))
    fetches = [f"op:{index}" for index in range(_output_count(op_def, node))]
    if not fetches:
        make_constant(graph.node.add(name="done", input=["^op"]), np.array(True))
    return graph, feeds, fetches or ["done:0"]


def _can_be_surrounded(op, arrays):
    """TensorFlow runs no retired op in a new graph, and carries no quantized type round a loop."""
    op_def = op_def_registry.get(op)
    quantized = any(dtype_of(array).is_quantized for array in arrays)
    return not (op_def.is_stateful or op_def.deprecation.version or quantized)


def _differs_in_litert(op, arrays, keywords):
    """An integer power that overflows; shapes that turn out not to broadcast; rounding to one
    grid, whose ties LiteRT's QUANTIZE breaks otherwise; and boxes of equal score, which
    TensorFlow takes in the order of its heap."""
    if op == "CombinedNonMaxSuppression":
        return any(len(np.unique(scores)) < scores.size for scores in arrays[1])
    if op == "NonMaxSuppressionV5" and arrays[5] > 0:
        return len(np.unique(arrays[1])) < arrays[1].size
    if re.fullmatch("FakeQuantWithMinMax(Args|Vars)|QuantizeAndDequantize.*", op):
        return True
    overflows = op == "Pow" and arrays[0].dtype.kind == "i"
    return overflows or keywords.get("incompatible_shape_error") is False


def _check_conversion(op, graph, feeds, fetches, outputs, comparison):
    if re.search("^Resize|FFT", op):  # their rounding errors go by the largest value
        largest = float(np.abs(outputs[0]).max(initial=0))
        comparison = comparison | {"atol": max(comparison["atol"] or 0, 1e-5 * largest)}
    note_conversion(op, check_lowering(graph, feeds, fetches, CONVERT_ALL, **comparison))


def check(op, /, *, calls=1, only=None, **keywords):
    """`only` lists the positions of the outputs to compare, where the others are undefined."""
    comparison = {f.name: keywords.pop(f.name, None) for f in dataclasses.fields(Comparison)}
    graph, feeds, fetches = _single_op_graph(op, keywords)
    fetches = [fetches[index] for index in only] if only else fetches
    outputs = check_graph_def(graph, feeds, fetches, calls, **comparison)
    _cases[op] += 1
    if _cases[op] <= SURROUNDED_CASES and _can_be_surrounded(op, [*feeds.values(), *outputs]):
        with noting(f"inside a random graph, as case {_cases[op]}"):
            check_graph_def(*surround(graph, feeds, fetches, f"{op}{_cases[op]}"), **comparison)
    is_wanted = is_convertible(op) and (CONVERT_ALL or not has_converted(op))
    if is_wanted and not op_def_registry.get(op).is_stateful:
        if not _differs_in_litert(op, list(feeds.values()), keywords):
            _check_conversion(op, graph, feeds, fetches, outputs, comparison)
    return outputs


def check_gives(op, expected, /, **keywords):
    """For a form that TensorFlow's CPU kernel lacks: `expected` is its output for an equal one."""
    graph, feeds, fetches = _single_op_graph(op, keywords)
    note_ops(op)
    for description, variant, fed, options in variants(graph, feeds):
        with noting(f"on {description}"):
            actual = run_graph(variant, fed, fetches, **options)
            Comparison().check(actual, [dict(zip(fetches, expected, strict=True))])


def check_refused(op, /, *, match="", **keywords):
    """TensorFlow must fail, and so must tufa on every path, with a message that has `match`."""
    graph, feeds, fetches = _single_op_graph(op, keywords)
    with noting("in TensorFlow"), pytest.raises((tf.errors.OpError, ValueError)) as theirs:
        run_session(graph, feeds, fetches)
    is_loss = theirs.type is tf.errors.DataLossError
    for description, variant, fed, options in variants(graph, feeds):
        with noting(f"on {description}"):
            with pytest.raises(TufaError) as refusal:
                run_graph(variant, fed, fetches, **options)
            assert refusal.value.code != INTERNAL, refusal.value
            assert refusal.value.code != tf.errors.DATA_LOSS or is_loss, refusal.value
            assert re.search(match, str(refusal.value)), refusal.value
