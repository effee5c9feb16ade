"""The tuned Gather, on every size of row that it treats apart."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check_graph, check_refused, random_array
from plan.steps import check_steps, values


@pytest.mark.parametrize("width", [1, 3, 8, 16, 200])
@pytest.mark.parametrize("axis", [0, 1])
def test_rows_shared_between_threads(width, axis):
    table = values(*[7, 50][1 - axis :], width)
    indices = random_array((30, 111), [np.int32, np.int64][axis], 0, 50)
    assert check_steps(lambda t, i: tf.gather(t, i, axis=axis), table, indices) == ["gather"]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_indices_from_the_end(dtype):
    def build(table, i):
        return tf.gather(table, tf.where(i < 0, i + 5, i))

    check_graph(build, values(5, 2), np.array([-5, -1, 0, 4], dtype))


@pytest.mark.parametrize("index", [-1, 50, 2**32])
def test_a_bad_index_is_named(index):
    indices = np.int64([0] * 4000 + [index])
    check_refused(
        "GatherV2", params=values(50, 16), indices=indices, axis=0, match=rf"\[4000\] = {index} "
    )
