"""Counts with a sparse result."""

import numpy as np
import pytest

from oracle import check, check_refused, random_array

VALUES = random_array([3, 20], "int64", 0, 9)


@pytest.mark.parametrize(
    "options", [{}, {"minlength": 30}, {"maxlength": 4}, {"maxlength": 0}, {"binary_output": True}]
)
@pytest.mark.parametrize("weights", [np.int64([]), random_array([60], "float32")])
def test_counts(options, weights):
    options = {"binary_output": False} | options
    flat = {"values": VALUES.ravel().astype("int32"), "weights": weights, **options}
    check("DenseCountSparseOutput", **flat)
    check("DenseCountSparseOutput", values=VALUES, weights=weights.reshape(-1, 20), **options)
    check("RaggedCountSparseOutput", splits=[0, 0, 45, 60], **flat)
    indices = np.argwhere(VALUES >= 0)[::-1]
    check("SparseCountSparseOutput", indices=indices, dense_shape=[4, 20], **flat)
    check("SparseCountSparseOutput", indices=indices[:, 1:], dense_shape=[20], **flat)


def test_edges():
    options = {"weights": np.float64([]), "binary_output": False}
    check("DenseCountSparseOutput", values=VALUES[:, :0], **options)
    check_refused("DenseCountSparseOutput", values=-VALUES, **options, match="cannot be counted")
    check_refused("DenseCountSparseOutput", values=VALUES[None], **options, match="matrix")
    check_refused("RaggedCountSparseOutput", splits=[0, 99], values=VALUES[0], **options)
