"""Checks of a GraphDef's conversion: LiteRT on the file against a TensorFlow session."""

import numpy as np

from .arrays import as_array
from .compare import TOLERANCES, Comparison, noting
from .converted import KERNELS, convert
from .graphs import declare, run_session, written
from .library import TufaError

FLOAT_MAX = np.finfo(np.float32).max


def _is_inexact(array):
    return array.dtype.kind in "fc" or array.dtype.name == "bfloat16"


def _tame(array):
    """LiteRT's kernels differ among themselves on NaN and infinity, and have no float64."""
    if array.dtype in (np.int32, np.int64):  # its remainder of the lowest over -1 traps
        return np.asarray(np.maximum(array, np.iinfo(array.dtype).min + 1))
    if not _is_inexact(array):
        return array
    with np.errstate(all="ignore"):
        narrow = array.astype(np.complex64 if array.dtype.kind == "c" else np.float32)
    return np.nan_to_num(narrow, nan=0.25, posinf=9, neginf=-9).astype(array.dtype)


def _excuse(actual, expected):
    """LiteRT computes on with the largest float for infinity, and anything for NaN."""
    if not _is_inexact(expected) or actual.shape != expected.shape:
        return actual
    with np.errstate(all="ignore"):
        overflows = (np.abs(expected) >= FLOAT_MAX) & (np.abs(actual) >= FLOAT_MAX / 1e4)
        overflows &= np.real(expected) * np.real(actual) > 0
        unset = np.isnan(expected) if expected.dtype.kind != "c" else ~np.isfinite(expected)
    return np.where(overflows | unset, expected, actual).astype(actual.dtype)


def forms(graph_def, feeds, expected):
    """Yields (description, graph, feeds) for each way in which a model may declare its inputs."""
    shapes = {"fixed": np.shape}
    if all(x.size for x in (*feeds.values(), *expected.values())):  # else several kernels fail
        shapes["open"] = lambda x: [None] * x.ndim
    names = tuple(feeds)
    for fed in dict.fromkeys([names[:1], names, names[1:] or names]):
        for kind, shape_of in shapes.items():
            yield f"{', '.join(fed)} of {kind} shape", *declare(graph_def, feeds, shape_of, fed)


def check_form(graph_def, feeds, expected, *flags, **comparison):
    """Returns the file, or None if tufa refuses it by naming ops."""
    ends = [f"--feed={name}" for name in feeds] + [f"--fetch={name}" for name in expected]
    try:
        with written(graph_def.SerializeToString(), ".pb") as path:
            converted = convert(path, *ends, "--allow-float32", *flags)
    except TufaError as refusal:
        if "no built-in form" in str(refusal) or "cannot hold" in str(refusal):
            return None
        raise
    if "float32 stands in" in converted.report:
        for name, least in zip(("rtol", "atol"), TOLERANCES["float32"], strict=True):
            comparison[name] = max(comparison.get(name) or 0, least)
    for kernels in KERNELS:
        with noting(f"in LiteRT, on its {kernels} kernels"):
            (actual,) = converted.run([feeds], kernels=kernels)
            actual = {name: _excuse(y, expected[name]) for name, y in actual.items()}
            Comparison(**comparison).check([actual], [expected])
    return converted


def check_lowering(graph_def, feeds, fetches, every_form, **comparison):
    """Whether any form converts. Unless `every_form` is set, it stops at the first that does."""
    feeds = {name: _tame(as_array(value)) for name, value in feeds.items()}
    (expected,) = run_session(graph_def, feeds, fetches)
    converts = False
    for description, graph, fed in forms(graph_def, feeds, expected):
        with noting(f"converted with {description}"):
            converts |= bool(check_form(graph, fed, expected, "--no-check", **comparison))
        if converts and not every_form:
            break
    return converts
