"""Reductions, scans, segments, counting, ordering and ranges against TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_gives, check_refused, note_ops, random_array

REDUCTIONS = ["Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm", "All", "Any"]


def dtypes_of(op):
    if op in ("All", "Any"):
        return ["bool"]
    ordered = op.endswith(("Max", "Min"))
    return ["float32", "float64", "int32", "uint64", "int8" if ordered else "complex64"]


@pytest.mark.parametrize("op", REDUCTIONS)
def test_reduction(op):
    for dtype in dtypes_of(op):
        check(op, input=random_array([3, 4, 2], dtype), axis=1)
    x = random_array([3, 4, 2], dtypes_of(op)[0])
    for axes in [[], [-1], [2, 0], [0, 1, 2]]:
        check(op, input=x, axis=np.int64(axes), keep_dims=len(axes) == 2)
    for axis in [0, 1]:
        check(op, input=x[:0], axis=axis)


@pytest.mark.parametrize("op", ["Sum", "Mean", "Max", "Min"])
def test_reduction_edges(op):
    for axis in [0, 1]:
        check(op, input=np.float32([[1, np.nan, 3], [np.inf, 2, -np.inf]]), axis=axis)
        check(op, input=random_array([3, 600], "float64"), axis=axis)
    check(op, input=random_array([40], "int8", -128, 127), axis=0)
    check(op, input=random_array([4], "float16"), axis=0)
    if op != "Mean":
        check(op, input=np.zeros([0, 2], "int16"), axis=0)


def test_reduction_refuses_bad_axes():
    check_refused("Sum", input=random_array([2, 3]), axis=2, match="axis 2")
    check_refused("Sum", input=random_array([2, 3]), axis=[1, -1], match="twice")


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_arg_extreme(op):
    for dtype in ["float32", "int8", "uint64", "bool"]:
        for axis in [0, -1]:
            check(op, input=random_array([5, 3, 100], dtype), dimension=axis)
    check(op, input=np.float32([[1, np.nan, 3, 0], [np.nan] * 4, [np.inf] * 4]), dimension=1)
    check(op, input=random_array([0, 3]), dimension=np.int64(1), output_type=tf.int32)
    check_refused(op, input=random_array([0, 3]), dimension=0, match="empty")
    check_refused(op, input=random_array([3]), dimension=1, match="axis 1")


@pytest.mark.parametrize("op", ["Cumsum", "Cumprod", "CumulativeLogsumexp"])
def test_scan(op):
    x = random_array([3, 4, 2])
    for axis, exclusive, reverse in [(0, False, False), (1, True, False), (-1, False, True)]:
        check(op, x=x, axis=axis, exclusive=exclusive, reverse=reverse)
    for dtype in ["float64"] if op == "CumulativeLogsumexp" else ["int8", "complex64"]:
        check(op, x=random_array([9], dtype), axis=0, exclusive=True, reverse=True)
    check(op, x=np.float32([-np.inf, 1, np.inf, np.nan]), axis=0)
    check(op, x=x[:0], axis=1)
    check_refused(op, x=x, axis=3, match="axis 3")


@pytest.mark.parametrize("kind", ["Sum", "Mean", "Prod", "Max", "Min"])
def test_sorted_segments(kind):
    op = f"Segment{kind}"
    for dtype in dtypes_of(op):
        check(op, data=random_array([6, 2], dtype), segment_ids=[1, 1, 1, 3, 4, 4])
    x = random_array([3])
    check(op, data=x[:0], segment_ids=np.int64([]))
    check_refused(op, data=x, segment_ids=[0, 2, 1], match="not sorted")
    check_refused(op, data=x, segment_ids=[-1, 0, 0], match="out of range")
    check_refused(op, data=x, segment_ids=[0, 0], match="must start with")


@pytest.mark.parametrize("kind", ["Sum", "Prod", "Max", "Min"])
def test_unsorted_segments(kind):
    op = f"UnsortedSegment{kind}"
    for dtype in dtypes_of(op):
        x = random_array([2, 3, 2], dtype)
        check(op, data=x, segment_ids=[[3, 0, -1], [0, 3, 1]], num_segments=5)
    x = random_array([3], "float16")
    check(op, data=x[:0], segment_ids=np.int64([]), num_segments=np.int64(2))
    check_refused(op, data=x, segment_ids=[0, 2, 1], num_segments=2, match="out of range")
    check_refused(op, data=x, segment_ids=[0, 2, 1], num_segments=-1, match="number of segments")


@pytest.mark.parametrize("kind", ["Sum", "Mean", "SqrtN"])
def test_sparse_segments(kind):
    op, x = f"SparseSegment{kind}", random_array([5, 3])
    routes = {"indices": np.int64([4, 0, 4, 2]), "segment_ids": [0, 2, 2, 2]}
    check(op, data=x, **routes)
    check(op, data=x, indices=np.int32([]), segment_ids=np.int64([]))
    check(f"{op}WithNumSegments", data=x.astype("float64"), num_segments=5, **routes)
    check(f"{op}Grad", grad=x[:3], output_dim0=6, **routes)
    check(f"{op}GradV2", grad=x[:3], dense_output_dim0=6, **routes)
    check_refused(op, data=x[:4], match=r"indices\[0\] is 4", **routes)
    check_refused(f"{op}WithNumSegments", data=x, num_segments=2, match="out of range", **routes)
    check_refused(f"{op}Grad", grad=x[:2], output_dim0=6, match="out of range", **routes)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("mode", ["counts", "weights", "binary"])
def test_bincount(mode, dtype):
    values = random_array([6], "int32", 0, 6)
    weights = random_array([6 if mode == "weights" else 0], dtype)
    common = {"size": 5, "binary_output": mode == "binary"}
    check("Bincount", arr=values, size=5, weights=weights)
    check("DenseBincount", input=values, weights=weights, **common)
    check("DenseBincount", input=values.reshape(2, 3), weights=weights.reshape(-1, 3), **common)
    common |= {"values": values, "weights": weights}
    check("RaggedBincount", splits=[0, 2, 2, 6], **common)
    indices = [[0, 0], [0, 1], [2, 0], [2, 1], [2, 2], [3, 0]]
    check("SparseBincount", indices=indices, dense_shape=[4, 3], **common)
    check("SparseBincount", indices=np.arange(6)[:, None], dense_shape=[9], **common)


def test_bincount_refusals():
    none = np.float32([])
    check_refused("Bincount", arr=[1, -1], size=3, weights=none, match="negative")
    check_refused("Bincount", arr=[1], size=-3, weights=none, match="negative")
    check_refused("DenseBincount", input=[1, 2], size=3, weights=[1.0], match="weights")
    common = {"values": [1, 2], "size": 3, "weights": none}
    check_refused("RaggedBincount", splits=[0, 3], match="splits", **common)
    check_refused("SparseBincount", indices=[[0, 0], [2, 0]], dense_shape=[2, 1], **common)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_bucketize_and_histogram(dtype):
    x = np.concatenate([random_array([40], dtype, -9, 9), np.array([-2, 0, 3, 5], dtype)])
    check("Bucketize", input=x, boundaries=[-2, 0, 0, 0.1, 3])
    check("HistogramFixedWidth", values=x, value_range=np.array([-2, 5], dtype), nbins=7)


def test_bucketize_and_histogram_edges():
    x = np.float32([np.inf, -np.inf, 0.1, np.nan])
    check("Bucketize", input=x, boundaries=[0.1])
    check("Bucketize", input=x, boundaries=[])
    check_refused("Bucketize", input=x, boundaries=[1, 0], match="not sorted")
    op = "HistogramFixedWidth"
    check(op, values=x[:3], value_range=[0, 1], nbins=10, dtype=tf.int64)
    check_refused(op, values=x, value_range=[0, 1], nbins=2, match="NaN")
    check_refused(op, values=x[:3], value_range=[1, 1], nbins=2, match="rise")


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "uint64"])
def test_top_k_and_nth_element(dtype):
    x = random_array([3, 300], dtype)
    for k in [0, 1, 7, 300]:
        check("TopKV2", input=x, k=k)
    check("NthElement", input=x, n=0)
    check("NthElement", input=x, n=150, reverse=True)


def test_top_k_edges():
    x = np.float32([0, -0.0, np.inf, -1, 0, -np.inf])
    check("TopKV2", input=x, k=5)
    check("TopKV2", input=x, k=np.int64(2), index_type=tf.int64)
    check("TopKV2", input=x, k=2, sorted=False, canonical=lambda *both: list(map(np.sort, both)))
    check("TopKV2", input=random_array([0, 3]), k=2)
    check_refused("TopKV2", input=x, k=7, match="out of range")
    check_refused("NthElement", input=x, n=6, match="out of range")


def test_first_version_of_top_k():
    """TensorFlow 2.19 has lost this kernel, so the second version stands in as the oracle."""
    x = random_array([2, 9])
    check_gives("TopK", check("TopKV2", input=x, k=4), input=x, k=4)


@pytest.mark.parametrize("op", ["InTopK", "InTopKV2"])
def test_in_top_k(op):
    x = np.float32([[1, 2, 2, 0], [3, 2, 1, 0], [0, 1, np.nan, 9], [1, 2, 3, 4], [1, 2, 3, 4]])
    for k in [0, 1, 3]:
        check(op, predictions=x, targets=np.int64([2, 2, 3, 4, -1]), k=k)
    check_refused(op, predictions=x, targets=[0], k=1, match="targets")


@pytest.mark.parametrize(
    ("dtype", "bounds"),
    [
        ("int32", [0, 5, 1]),
        ("int32", [7, -3, -4]),
        ("int32", [2, 2, 1]),
        ("int64", [2**60, 2**60 + 7, 3]),
        ("float32", [0, 0.3, 0.1]),
        ("float32", [-3, 500, 0.1]),
        ("float64", [1, -1, -0.3]),
    ],
)
def test_range(dtype, bounds):
    start, limit, delta = np.array(bounds, dtype)
    check("Range", start=start, limit=limit, delta=delta)


def test_range_refusals():
    check_refused("Range", start=0, limit=3, delta=0, match="zero")
    check_refused("Range", start=0, limit=-3, delta=1, match="above limit")
    zero = np.float32(0)
    check_refused("Range", start=zero, limit=3.0, delta=-1.0, match="below limit")
    check_refused("Range", start=zero, limit=np.inf, delta=1.0, match="not finite")


def test_lin_space():
    for count in [1, 2, 50]:
        check("LinSpace", start=-1.0, stop=7.3, num=count)
    check_refused("LinSpace", start=0.0, stop=1.0, num=0, match="positive")


def check_against_xla(op, inputs, **attrs):
    """For an op that TensorFlow runs only when compiled."""
    compiled = tf.function(lambda: getattr(tf.raw_ops, op)(**inputs, **attrs), jit_compile=True)
    check_gives(op, [x.numpy() for x in tf.nest.flatten(compiled())], **inputs, **attrs)
    note_ops(op)


@pytest.mark.parametrize("total", ["Sum", "Prod", "Max", "Min"])
def test_segments_with_a_stated_count(total):
    inputs = {"data": random_array((4, 2), np.float32), "segment_ids": np.int32([0, 0, 2, 2])}
    check_against_xla(f"Segment{total}V2", inputs, num_segments=np.int32(4))


@pytest.mark.parametrize("is_max_k", [True, False])
def test_approx_top_k(is_max_k):
    inputs = {"input": random_array((3, 300), np.float32)}
    check_against_xla("ApproxTopK", inputs, k=5, is_max_k=is_max_k)
