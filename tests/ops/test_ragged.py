"""The ops behind tf.ragged."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array

SPLITS = [np.int64([0, 2, 2, 5]), np.int64([0, 1, 4, 4, 6, 7])]
ROW_IDS = [np.int64(3), np.int64([0, 0, 2, 2, 2]), np.int64([0, 1, 1, 1, 3, 3, 4])]
PARTITIONS = {
    "splits": (SPLITS, ["ROW_SPLITS"] * 2),
    "row ids": (ROW_IDS, ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"]),
    "mixed": ([SPLITS[0], ROW_IDS[2]], ["ROW_SPLITS", "VALUE_ROWIDS"]),
}


def to_tensor(partitions, kinds, values, default, shape=-1):
    return dict(
        shape=shape,
        values=values,
        default_value=default,
        row_partition_tensors=partitions,
        row_partition_types=kinds,
    )


@pytest.mark.parametrize("form", PARTITIONS)
@pytest.mark.parametrize("shape", [-1, [-1, 2, -1, 2], [2, -1, 2, -1], [4, 4, 5, 2], [0, 1, 1, 2]])
def test_to_tensor(form, shape):
    keywords = to_tensor(*PARTITIONS[form], random_array((7, 2)), random_array((2,)), shape)
    check("RaggedTensorToTensor", **keywords)


def test_to_tensor_of_strings_and_of_nothing():
    check("RaggedTensorToTensor", **to_tensor(*PARTITIONS["splits"], random_array((7,), str), "-"))
    for splits in [[0], [0, 0, 0]]:
        keywords = to_tensor([np.int32(splits)], ["ROW_SPLITS"], np.int64([]), np.int64(1), [-1, 2])
        check("RaggedTensorToTensor", **keywords)


def test_to_tensor_refusals():
    values = random_array((7, 2))
    for default, shape in [((3,), -1), ((), [3, 3, 3]), ((), [3, 3, 3, 1])]:
        keywords = to_tensor(*PARTITIONS["splits"], values, random_array(default), shape)
        check_refused("RaggedTensorToTensor", **keywords)


@pytest.mark.parametrize("inner, dtype", [((), str), ((2, 3), np.float32)])
def test_to_sparse(inner, dtype):
    values = random_array((7, *inner), dtype)
    check("RaggedTensorToSparse", rt_nested_splits=SPLITS, rt_dense_values=values)


@pytest.mark.parametrize("splits", [[], [1, 2], [0, 2, 1, 2], [0, 3]])
def test_bad_splits(splits):
    keywords = dict(rt_nested_splits=[np.int64(splits)], rt_dense_values=[1, 2])
    check_refused("RaggedTensorToSparse", match="row splits", **keywords)


def test_range():
    check("RaggedRange", starts=[0, 5, 3, 9], limits=[4, 5, -4, 0], deltas=[3, 1, -2, 1])
    check("RaggedRange", starts=np.int64(0), limits=np.int64([2, 0, 3]), deltas=np.int64(1))
    check(
        "RaggedRange", starts=np.float32(0), limits=[0.3, 1.0, -1.0], deltas=0.1, Tsplits=tf.int32
    )
    check("RaggedRange", starts=1, limits=4, deltas=1)
    check_refused("RaggedRange", starts=[0], limits=[1], deltas=[0], match="zero")
    check_refused("RaggedRange", starts=[0], limits=[1, 2], deltas=1, match="differ")


def gather(indices, dtype=np.float32):
    return dict(
        params_nested_splits=SPLITS,
        params_dense_values=random_array((7, 2), dtype),
        indices=np.int32(indices),
        OUTPUT_RAGGED_RANK=1 + np.ndim(indices),
    )


@pytest.mark.parametrize("indices", [2, [2, 1, 0, 2], [[0, 2, 1], [1, 1, 0]], []])
def test_gather(indices):
    check("RaggedGather", **gather(indices))
    check("RaggedGather", **gather(indices, str))


def test_gather_checks_indices():
    check_refused("RaggedGather", match="= 3", **gather([3]))


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("batched", [False, True])
def test_variants_round_trip(depth, batched):
    def round_trip(values):
        boxed = tf.raw_ops.RaggedTensorToVariant(
            rt_nested_splits=SPLITS[2 - depth :], rt_dense_values=values, batched_input=batched
        )
        return tf.raw_ops.RaggedTensorFromVariant(
            encoded_ragged=boxed, input_ragged_rank=-1, output_ragged_rank=depth, Tvalues=tf.string
        )

    check_function(round_trip, random_array((7, 2), str))


def test_map_fn_over_ragged_rows():
    def model(values):
        rows = tf.RaggedTensor.from_row_splits(values, SPLITS[1])
        spec = tf.RaggedTensorSpec([None], tf.float32, ragged_rank=0)
        doubled = tf.map_fn(lambda row: tf.concat([row, -row], 0), rows, fn_output_signature=spec)
        return doubled, doubled.to_tensor()

    check_function(model, random_array((7,)))


def test_ragged_library():
    def model(dense, lengths):
        rows = tf.RaggedTensor.from_tensor(dense, lengths)
        joined = tf.concat([rows, rows[:, :1] * 2], axis=1)
        return joined[::-1], tf.reduce_mean(joined, axis=1), joined.to_sparse()

    check_function(model, random_array((3, 4)), np.int64([2, 4, 1]), dynamic=True)
