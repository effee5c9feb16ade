"""Sparse tensors boxed in strings and variants."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused

PARTS = {
    "sparse_indices": np.int64([[0, 0, 1], [0, 2, 0], [2, 1, 1]]),
    "sparse_values": np.float32([1, 2, 3]),
    "sparse_shape": np.int64([4, 3, 2]),
}


@pytest.mark.parametrize("values", [np.float32([1, 2, 3]), np.array([b"a", b"", b"c"], object)])
def test_strings(values):
    parts, dtype = PARTS | {"sparse_values": values}, tf.constant(values).dtype
    (one,) = check("SerializeSparse", **parts)
    (many,) = check("SerializeManySparse", **parts)
    check("DeserializeManySparse", serialized_sparse=many, dtype=dtype)
    for boxed in [one, one[None], many.reshape(2, 2, 3)]:
        check("DeserializeSparse", serialized_sparse=boxed, dtype=dtype)


@pytest.mark.parametrize("op", [tf.raw_ops.SerializeSparse, tf.raw_ops.SerializeManySparse])
def test_variants(op):
    def round_trip(*parts):
        boxed = op(**dict(zip(PARTS, parts)), out_type=tf.variant)
        return tuple(tf.raw_ops.DeserializeSparse(serialized_sparse=boxed, dtype=tf.float32))

    check_function(round_trip, *PARTS.values())


def serialized(dense):
    return tf.io.serialize_sparse(tf.sparse.from_dense(dense)).numpy()


def test_shapes_grow_to_the_largest():
    boxed = np.stack([serialized([[1, 0, 2]]), serialized([[0], [3]])])
    check("DeserializeSparse", serialized_sparse=boxed, dtype=tf.int32)


def test_refusals():
    vector, matrix = serialized([1, 0]), serialized([[1]])
    junk = np.array([b"\xff"] * 3, object)
    for boxed in [np.stack([vector, matrix]), vector[:2], vector[::-1], junk, matrix[None][:0]]:
        check_refused("DeserializeSparse", serialized_sparse=boxed, dtype=tf.int32)
    check_refused("DeserializeSparse", serialized_sparse=vector, dtype=tf.float32)
    check_refused("SerializeManySparse", **PARTS | {"sparse_shape": np.int64([2, 3, 2])})
