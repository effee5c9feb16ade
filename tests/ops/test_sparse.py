"""The ops behind tf.sparse and tf.sets."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array


def sparse(*shape, dtype=np.float32, density=0.5, shuffled=False):
    """Indices, values and dense shape."""
    indices = np.argwhere(random_array(shape, np.float32, 0, 1) < density)
    if shuffled:
        indices = indices[np.argsort(random_array([len(indices)]))]
    high = 5 if dtype is str else None
    return indices, random_array([len(indices)], dtype, high=high), np.int64(shape)


def named(prefix, parts):
    return {prefix + name: part for name, part in zip(["indices", "values", "shape"], parts)}


def to_dense_keywords(indices, values, shape):
    default = random_array((), np.asarray(values).dtype.type if values.dtype != object else str)
    return dict(
        sparse_indices=indices, output_shape=shape, sparse_values=values, default_value=default
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.bool_, str])
def test_to_dense(dtype):
    check("SparseToDense", **to_dense_keywords(*sparse(3, 4, 2, dtype=dtype)))


def test_to_dense_short_forms():
    check("SparseToDense", **to_dense_keywords([1, 3], np.float32(2), [5]))
    check("SparseToDense", **to_dense_keywords(1, np.float32(2), [3]))
    check("SparseToDense", **to_dense_keywords(*sparse(2, 0)))


def test_to_dense_validates():
    values = np.float32([1, 2])
    for indices, fault in [([2, 1], "out of order"), ([1, 1], "repeated")]:
        keywords = to_dense_keywords(indices, values, [3])
        check("SparseToDense", validate_indices=False, **keywords)
        check_refused("SparseToDense", match=fault, **keywords)
    for length in [0, 2]:
        check_refused(
            "SparseToDense", match="outside", **to_dense_keywords([1, 2], values, [length])
        )


def test_reshape():
    indices, _, shape = sparse(2, 3, 4, shuffled=True)
    for new_shape in [[6, -1], [24], [2, 3, 4], [1, 4, -1, 2]]:
        check("SparseReshape", input_indices=indices, input_shape=shape, new_shape=new_shape)
    check("SparseReshape", input_indices=[[1, 2**49]], input_shape=[4, 2**50], new_shape=[-1])
    check("SparseReshape", input_indices=indices[:0], input_shape=[2, 0, 3], new_shape=[-1, 3])
    for new_shape in [[5, -1], [-1, -1], [23], [0, -1]]:
        check_refused(
            "SparseReshape", input_indices=indices, input_shape=shape, new_shape=new_shape
        )


@pytest.mark.parametrize("dtype, density", [(np.float32, 0.7), (str, 0.3), (np.int64, 0)])
def test_rearranging(dtype, density):
    def make(*shape, **keywords):
        return sparse(*shape, dtype=dtype, density=density, **keywords)

    check("SparseReorder", **named("input_", make(5, 4, 3, shuffled=True)))
    for start, size in [([1, 0], [2, 3]), ([2, 3], [9, 9]), ([7, 0], [1, 1])]:
        check("SparseSlice", start=start, size=size, **named("", make(4, 5)))
    for axis, parts in [(0, 2), (-1, 3)]:
        check("SparseSplit", split_dim=axis, num_split=parts, **named("", make(4, 8)))
    for axis, second in [(0, (2, 4)), (-1, (3, 2))]:
        indices, values, shapes = zip(make(3, 4), make(*second))
        check("SparseConcat", indices=indices, values=values, shapes=shapes, concat_dim=axis)


def test_rearranging_refusals():
    indices, values, shapes = zip(sparse(3, 4), sparse(2, 4))
    check_refused("SparseConcat", indices=indices, values=values, shapes=shapes, concat_dim=1)
    check_refused("SparseSplit", split_dim=0, num_split=4, **named("", sparse(3, 4)))
    check_refused("SparseReorder", **named("input_", ([[0, 0]], [1.0, 2.0], [2, 2])))


@pytest.mark.parametrize("rows", [[0, 0, 3], [3, 1, 3], [0, 1, 2, 3, 4], []])
@pytest.mark.parametrize("dtype", [np.int64, str])
def test_fill_empty_rows(rows, dtype):
    rows, values = np.int64(rows), random_array([len(rows)], dtype)
    indices = np.stack([rows, np.arange(len(rows))], axis=1)
    keywords = dict(values=values, default_value=random_array((), dtype))
    _, filled, _, places = check(
        "SparseFillEmptyRows", indices=indices, dense_shape=[5, 9], **keywords
    )
    check("RaggedFillEmptyRows", value_rowids=np.sort(rows), nrows=5, **keywords)
    check(
        "SparseFillEmptyRowsGrad", reverse_index_map=places, grad_values=random_array(filled.shape)
    )


def test_fill_empty_rows_checks_rows():
    keywords = dict(values=[1.0], dense_shape=[2, 2], default_value=0.0)
    check_refused("SparseFillEmptyRows", indices=[[2, 0]], match="is 2", **keywords)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_two_sparse_operands(dtype):
    keywords = named("a_", sparse(5, 6, dtype=dtype)) | named("b_", sparse(5, 6, dtype=dtype))
    for threshold in [0, 0.7 if dtype == np.float32 else 7]:
        check("SparseAdd", thresh=dtype(threshold), **keywords)
    check("SparseSparseMaximum", **keywords)
    check("SparseSparseMinimum", **keywords)
    check_refused("SparseAdd", thresh=dtype(0), **keywords | {"b_shape": [5, 7]}, match="differ")


@pytest.mark.parametrize("kind", ["Add", "Mul", "Div"])
def test_sparse_with_dense(kind):
    op, keywords = f"SparseDenseCwise{kind}", named("sp_", sparse(3, 4, 2))
    for shape in [(3, 4, 2), (4, 1), ()]:
        check(op, dense=random_array(shape, np.float32, 1, 2), **keywords)
    check_refused(op, dense=random_array((2, 3, 4, 2)), match="broadcast", **keywords)


def test_add_to_dense():
    keywords = named("a_", sparse(3, 4, shuffled=True))
    check("SparseTensorDenseAdd", b=random_array((3, 4)), **keywords)
    check_refused("SparseTensorDenseAdd", b=random_array((3, 5)), match="differ", **keywords)


@pytest.mark.parametrize("adjoint_a", [False, True])
@pytest.mark.parametrize("adjoint_b", [False, True])
def test_mat_mul(adjoint_a, adjoint_b):
    a = sparse(*((5, 3) if adjoint_a else (3, 5)), shuffled=True)
    b = random_array((4, 5) if adjoint_b else (5, 4))
    check(
        "SparseTensorDenseMatMul", b=b, adjoint_a=adjoint_a, adjoint_b=adjoint_b, **named("a_", a)
    )


def test_mat_mul_refusals():
    b = random_array((2, 2))
    check_refused("SparseTensorDenseMatMul", b=b, match="multiply", **named("a_", sparse(2, 3)))
    outside = named("a_", (np.int64([[0, 2]]), [1.0], [2, 2]))
    check_refused("SparseTensorDenseMatMul", b=b, match="outside", **outside)


@pytest.mark.parametrize("op", ["Sum", "Max", "SumSparse", "MaxSparse"])
@pytest.mark.parametrize(
    "axes, keep", [([1], False), ([-1, 0], True), ([0, 1, 2], False), ([], False)]
)
def test_reduce(op, axes, keep):
    keywords = named("input_", sparse(3, 4, 2, shuffled=True))
    check(f"SparseReduce{op}", reduction_axes=axes, keep_dims=keep, **keywords)


def test_softmax():
    check("SparseSoftmax", **named("sp_", sparse(2, 3, 5, shuffled=True)))
    check_refused("SparseSoftmax", match="rank 2", **named("sp_", sparse(5)))


@pytest.mark.parametrize("operation", ["a-b", "b-a", "intersection", "union"])
@pytest.mark.parametrize("dtype", [np.uint8, str])
def test_set_operations(operation, dtype):
    dense = [random_array((2, 3, length), dtype, 0, 5) for length in [4, 2]]
    first, second = (named(f"set{n}_", sparse(2, 3, 3 + n, dtype=dtype)) for n in [1, 2])
    check("DenseToDenseSetOperation", set1=dense[0], set2=dense[1], set_operation=operation)
    check("DenseToSparseSetOperation", set1=dense[0], set_operation=operation, **second)
    check("SparseToSparseSetOperation", set_operation=operation, **first, **second)


def test_set_size():
    check("SetSize", **named("set_", sparse(3, 2, 6, dtype=str)))
    check_refused(
        "SetSize", match="out of order", **named("set_", ([[1, 0], [0, 0]], [1, 2], [2, 1]))
    )


def test_sets_must_agree_in_shape():
    check_refused("DenseToDenseSetOperation", set1=[[1]], set2=[[1], [2]], set_operation="union")


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("density", [0.2, 0.8])
def test_edit_distance(normalize, density):
    hypothesis = named("hypothesis_", sparse(3, 4, 6, dtype=str, density=density))
    truth = named("truth_", sparse(4, 4, 5, dtype=str, density=density))
    check("EditDistance", normalize=normalize, **hypothesis, **truth)


@pytest.mark.parametrize("combiner", ["sum", "mean", "sqrtn"])
def test_embedding_column(combiner):
    table = tf.Variable(random_array((6, 3)))

    def embed(ids):
        present = tf.where(ids >= 0)
        entries = tf.SparseTensor(present, tf.gather_nd(ids, present), tf.shape(ids, tf.int64))
        return tf.nn.safe_embedding_lookup_sparse(table, entries, combiner=combiner)

    check_function(embed, np.int64([[1, 5, 1], [-1, -1, -1], [-1, 0, 2]]), dynamic=True)


def test_gradients_of_add_and_slice():
    a, b = np.int64([[0, 1], [1, 0], [1, 2], [2, 2]]), np.int64([[0, 0], [1, 0], [2, 1]])
    kept, gradient = np.int64([[0, 0], [1, 0], [1, 2], [2, 1]]), np.float32([1, 2, 3, 4])
    check("SparseAddGrad", backprop_val_grad=gradient, a_indices=a, b_indices=b, sum_indices=kept)
    sliced = {"input_indices": a, "input_start": [1, 1], "output_indices": [[0, 1], [1, 1]]}
    check("SparseSliceGrad", backprop_val_grad=gradient[:2], **sliced)
    check_refused("SparseSliceGrad", backprop_val_grad=gradient, **sliced)
