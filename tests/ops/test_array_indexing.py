"""Array ops that follow indices, or find them."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array


def x(*shape, dtype=np.float32):
    return random_array(shape, dtype)


def below(limit, *shape, dtype=np.int32):
    return random_array(shape, dtype, 0, limit)


@pytest.mark.parametrize(
    "indices, axis, batch_dims",
    [
        ((), 0, 0),
        ((5,), 1, 0),
        ((2, 2), -1, 0),
        ((0,), 1, 0),
        ((3, 2), 1, 1),
        ((3, 2), 2, -1),
        ((3, 4), 2, 2),
    ],
)
def test_gather(indices, axis, batch_dims):
    check(
        "GatherV2", params=x(3, 4, 5), indices=below(3, *indices), axis=axis, batch_dims=batch_dims
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.complex128, str])
def test_gather_dtypes(dtype):
    check("Gather", params=x(4, dtype=dtype), indices=below(4, 2, 3, dtype=np.int64))
    check("GatherNd", params=x(4, 4, dtype=dtype), indices=below(4, 3, 1, dtype=np.int64))


def test_gather_refusals():
    for index in [-1, 3]:
        check_refused("GatherV2", params=x(3), indices=[0, index], axis=0, match=r"indices\[1\]")
    for axis, rows in [(0, 2), (1, 3)]:
        check_refused(
            "GatherV2", params=x(2, 3), indices=below(2, rows, 1), axis=axis, batch_dims=1
        )


def test_gather_nd():
    for shape in [(3,), (2,), (4, 1), (2, 3, 2), (2, 0), (0, 2)]:
        check("GatherNd", params=x(3, 4, 5), indices=below(3, *shape))
    bad = [[0, 1], [0, 4]]
    check("GatherNd", params=x(3, 4), indices=bad, bad_indices_policy="IGNORE")
    check_refused("GatherNd", params=x(3, 4), indices=bad, match=r"\[0,4\] is outside")
    check_refused("GatherNd", params=x(3), indices=bad, match="more axes")


@pytest.mark.parametrize(
    "dtype", [np.float16, np.float32, np.int8, np.int64, np.complex64, np.bool_]
)
def test_scatter_nd_adds_repeats(dtype):
    check("ScatterNd", indices=[[1], [3], [1]], updates=x(3, 2, dtype=dtype), shape=[4, 2])


def test_scatter_nd():
    check("ScatterNd", indices=[[[1, 0]], [[0, 1]]], updates=x(2, 1, dtype=str), shape=[2, 2])
    check("ScatterNd", indices=below(1, 0, 1), updates=x(0, 2), shape=[3, 2])
    check("ScatterNd", indices=[[5], [1]], updates=x(2), shape=[3], bad_indices_policy="IGNORE")
    check_refused("ScatterNd", indices=[1, 0], updates=x(2), shape=[3], match="rank 2")
    check_refused("ScatterNd", indices=[[3]], updates=x(1), shape=[3], match="outside")
    check_refused("ScatterNd", indices=[[0]], updates=x(1, 3), shape=[3, 2], match="updates")
    check_refused("ScatterNd", indices=[[0]], updates=x(1), shape=[0], match="empty")


@pytest.mark.parametrize("kind", ["Update", "Add", "Sub", "Min", "Max"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_tensor_scatter(kind, dtype):
    whole, updates = x(3, 2, 300, dtype=dtype), x(3, 300, dtype=dtype)
    check(f"TensorScatter{kind}", tensor=whole, indices=[[2, 1], [0, 0], [2, 1]], updates=updates)


@pytest.mark.parametrize("kind", ["Update", "Add", "Sub"])
def test_inplace(kind):
    def update(whole, rows):
        copy = tf.raw_ops.DeepCopy(x=whole)  # or TensorFlow would change the test's own array
        return getattr(tf.raw_ops, f"Inplace{kind}")(x=copy, i=[3, -2], v=rows)

    check_function(update, x(4, 2), x(2, 2))


def test_dynamic_partition():
    check("DynamicPartition", data=x(2, 3, 2), partitions=below(3, 2, 3), num_partitions=4)
    check("DynamicPartition", data=x(2, dtype=str), partitions=1, num_partitions=2)
    check_refused("DynamicPartition", data=x(2), partitions=[0, 2], num_partitions=2, match="is 2")
    check_refused("DynamicPartition", data=x(2), partitions=[0], num_partitions=2, match="start")


def test_dynamic_stitch():
    indices = [np.int32(4), np.int32([[0, 2], [3, 1]]), np.int32([2]), np.int32([])]
    for dtype in [np.float32, str]:
        data = [x(*index.shape, 3, dtype=dtype) for index in indices]
        check("DynamicStitch", indices=indices, data=data)
    check_refused("DynamicStitch", indices=[np.int32([1, -1])], data=[x(2)], match="-1")
    check_refused("DynamicStitch", indices=indices[2:], data=[x(1, 2), x(0, 3)], match="differ")


def test_where():
    for shape in [(5,), (2, 0), (2, 3, 4)]:
        check("Where", condition=x(*shape, dtype=np.bool_))
    check("Where", condition=np.float32([0, -0.0, np.nan, 0.5]))
    check("Where", condition=np.complex64([0, 1j, 1]))
    check("Where", condition=np.int64([0, 2**40]))


@pytest.mark.parametrize("op", ["LowerBound", "UpperBound"])
def test_bounds(op):
    for dtype in [np.float32, np.int64]:
        rows = np.sort(below(6, 2, 7), axis=1).astype(dtype)
        check(op, sorted_inputs=rows, values=x(2, 20, dtype=np.int32).astype(dtype))
    check(op, sorted_inputs=[[0.0, 1.0]], values=[[np.nan, np.inf]], out_type=tf.int64)
    check(op, sorted_inputs=x(1, 0), values=x(1, 2))
    check_refused(op, sorted_inputs=x(1, 2), values=x(2, 2), match="values")


VECTORS = [
    np.int64([5, -1, 5, 2**40, -1, 5]),
    np.float32([1, np.nan, 0, -0.0, np.nan, 1]),
    np.array([b"a", b"", b"ab", b"a", b""], object),
    np.int32([]),
]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: str(vector.dtype))
def test_unique(vector):
    check("Unique", x=vector)
    check("UniqueWithCounts", x=vector, out_idx=tf.int64)
    check("UniqueV2", x=vector, axis=np.int64([]))
    check("ListDiff", x=vector, y=vector[1:3])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_unique_slices(axis):
    for dtype in [np.float32, str]:
        repeated = x(2, 2, 2, dtype=dtype).take([1, 0, 1, 1], axis)
        check("UniqueWithCountsV2", x=repeated, axis=np.int32([axis]))


def test_unique_needs_a_vector():
    check_refused("Unique", x=x(2, 2), match="vector")


@pytest.mark.parametrize(
    "s0, s1",
    [([2, 1, 3], [4, 1]), ([], [2]), ([1, 3], [1, 3]), ([1, 3], [1, 1]), ([1], [1, 1]), ([0], [1])],
)
def test_broadcast_args(s0, s1):
    for op in ["BroadcastArgs", "BroadcastGradientArgs"]:
        check(op, s0=np.int32(s0), s1=np.int32(s1))


def test_index_arithmetic():
    check("ConcatOffset", concat_dim=-1, shape=[np.int32([2, n]) for n in [3, 0, 4]])
    check("InvertPermutation", x=[2, 0, 3, 1])
    check("UnravelIndex", indices=[0, 17, 23], dims=[2, 3, 4])
    check("UnravelIndex", indices=np.int64(5), dims=np.int64([2, 3]))
    check_refused("BroadcastArgs", s0=[2, 5], s1=[3, 1], match="do not broadcast")
    check_refused("ConcatOffset", concat_dim=0, shape=[np.int32([1, n]) for n in [3, 4]])
    check_refused("InvertPermutation", x=[0, 0], match="no permutation")
    check_refused("UnravelIndex", indices=[6], dims=[2, 3], match="outside")


@pytest.mark.parametrize("start", [np.int32([1, 1]), np.int64([-3, 9])])
def test_xla_dynamic_slice(start):
    size = np.array([2, 3], start.dtype)
    check("XlaDynamicSlice", input=random_array((4, 5)), start_indices=start, size_indices=size)
