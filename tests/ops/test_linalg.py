"""Matrix products and tf.linalg against TensorFlow."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array

FLAGS = list(itertools.product([False, True], repeat=2))
each_field = pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def flipped(x, flip):
    return adjoint(x) if flip else x


def well_conditioned(shape, dtype):
    return random_array(shape, dtype) + 3 * np.eye(*shape[-2:], dtype=dtype)[::-1]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int32"])
@pytest.mark.parametrize(("flip_x", "flip_y"), FLAGS)
def test_products(dtype, flip_x, flip_y):
    x = flipped(random_array([2, 1, 5, 7], dtype), flip_x)
    y = flipped(random_array([3, 7, 19], dtype), flip_y)
    check("MatMul", a=x[0, 0], b=y[0], transpose_a=flip_x, transpose_b=flip_y)
    check("BatchMatMulV2", x=x, y=y, adj_x=flip_x, adj_y=flip_y)


def test_product_edges():
    for rows, depth, columns in [(0, 3, 2), (2, 0, 3), (1, 300, 1)]:
        a, b = random_array([rows, depth], "float64"), random_array([columns, depth], "float64")
        check("MatMul", a=a, b=b, transpose_b=True)
    check("MatMul", a=np.float32([[0, 1]]), b=np.float32([[np.nan, 1], [1, np.inf]]))
    x = random_array([2, 3, 3])
    check("BatchMatMul", x=x, y=x)
    check("BatchMatMulV2", x=x.astype("float16"), y=x[0].astype("float16"))
    small = random_array([2, 3, 3], "int8", -128, 127)
    check("BatchMatMulV3", x=small, y=small, Tout=tf.int32, adj_y=True)
    check("SparseMatMul", a=x[0], b=x[1], transpose_a=True)
    check_refused("MatMul", a=x[0], b=x[0, :2], match="cannot multiply")
    check_refused("BatchMatMulV2", x=x, y=random_array([3, 3, 3]), match="batch dimensions")


EQUATIONS = {
    "ij,jk->ik": [[2, 3], [3, 4]],
    "ji,kj->ki": [[3, 2], [4, 3]],
    "abc,cde->abde": [[2, 3, 4], [4, 2, 5]],
    "abcd,cde->abe": [[2, 3, 4, 2], [4, 2, 5]],
    "aecd,abcd->acbe": [[2, 5, 3, 4], [2, 6, 3, 4]],
    "acbe,aecd->abcd": [[2, 3, 6, 5], [2, 5, 3, 4]],
    "cab,dce->ebad": [[4, 2, 3], [5, 4, 2]],
    "i,i->": [[5], [5]],
    "i,j->ji": [[2], [3]],
    ",i->i": [[], [3]],
    "bi,bi->bi": [[2, 3], [2, 3]],
    "ijx,yjk->ik": [[2, 3, 2], [4, 3, 5]],
    "...ij,...jk->...ik": [[2, 1, 3, 4], [5, 4, 2]],
    "i...j,j->...i": [[2, 3, 2, 4], [4]],
    "iij,jkk->ik": [[2, 2, 3], [3, 4, 4]],
    "ijk->ki": [[2, 3, 4]],
    "ii->": [[3, 3]],
    "i->ii": [[3]],
    "ab,bc->ca": [[2, 0], [0, 3]],
}


@pytest.mark.parametrize("equation", EQUATIONS)
def test_einsum(equation):
    for dtype in ["float32", "int64", "complex64"]:
        inputs = [random_array(shape, dtype) for shape in EQUATIONS[equation]]
        check("Einsum", inputs=inputs, equation=equation)


def test_einsum_with_a_constant_on_the_left():
    weights = random_array([4, 2, 5])
    function = lambda x: tf.einsum("cde,abc->abde", weights, x)  # noqa: E731
    check_function(function, random_array([2, 3, 4]), dynamic=True)


@pytest.mark.parametrize(
    "equation", ["ij,jk->ik", "ij,kl->m", "ijk,k->i", "ij,kl", "ij->i", "...j,kl->j", "i.,kl->k"]
)
def test_einsum_refusals(equation):
    inputs = [random_array([2, 3]), random_array([1, 4])]
    check_refused("Einsum", inputs=inputs, equation=equation, match="equation")


def test_cross():
    for dtype in ["float32", "int32"]:
        check("Cross", a=random_array([4, 3], dtype), b=random_array([4, 3], dtype))
    check_refused("Cross", a=random_array([2]), b=random_array([2]), match="end in 3")


@each_field
def test_square_matrices(dtype):
    a, b = well_conditioned([2, 5, 5], dtype), random_array([2, 5, 3], dtype)
    check("Cholesky", input=np.tril(a @ adjoint(a)))
    for op in ["Lu", "MatrixDeterminant", "LogMatrixDeterminant"]:
        check(op, input=a)
    for flip in [False, True]:
        check("MatrixInverse", input=a, adjoint=flip)
        check("MatrixSolve", matrix=a, rhs=b, adjoint=flip)
    for lower, flip in FLAGS:
        check("MatrixTriangularSolve", matrix=a[:, None, ::-1], rhs=b, lower=lower, adjoint=flip)


@pytest.mark.parametrize(
    "op", ["Cholesky", "Lu", "MatrixInverse", "MatrixDeterminant", "LogMatrixDeterminant"]
)
def test_empty_and_oblong_matrices(op):
    check(op, input=random_array([0, 2, 2]))
    check(op, input=random_array([2, 0, 0]))
    check_refused(op, input=random_array([2, 3]), match="not square")


def test_singular_matrices():
    a = np.float32([[1, 2], [2, 4]])
    # When it fails, TensorFlow leaves the upper triangle as its buffer had it.
    check("Cholesky", input=a, canonical=np.tril)
    for op in ["MatrixDeterminant", "LogMatrixDeterminant"]:
        check(op, input=a)
    for op in ["Lu", "MatrixInverse"]:
        check_refused(op, input=a, match="not invertible")
    check_refused("MatrixSolve", matrix=a, rhs=a, match="not invertible")
    check_refused("MatrixSolve", matrix=a, rhs=a[:1], match="rhs")
    check("MatrixSolveLs", matrix=a, rhs=a, l2_regularizer=0, fast=False)
    check_refused("MatrixSolveLs", matrix=a * 0, rhs=a, l2_regularizer=0, match="full rank")


def projectors(vectors):
    """Singular vectors and eigenvectors are unique only up to a phase, which this removes."""
    return vectors[..., :, None, :] * np.conj(vectors[..., None, :, :])


@each_field
@pytest.mark.parametrize("shape", [(2, 6, 3), (3, 5), (4, 4)])
def test_oblong_matrices(dtype, shape):
    a, b = well_conditioned(shape, dtype), random_array([*shape[:-1], 2], dtype)
    check("MatrixSolveLs", matrix=a, rhs=b, l2_regularizer=0.5)
    check("MatrixSolveLs", matrix=a, rhs=b, l2_regularizer=0, fast=False)
    rank = min(shape[-2:])

    def invariants(s, u, v):
        product = u[..., :rank] * s[..., None, :] @ adjoint(v[..., :rank])
        return s, product, adjoint(u) @ u, adjoint(v) @ v

    for full in [False, True]:
        check("Qr", input=a, full_matrices=full)
        check("Svd", input=a, full_matrices=full, canonical=invariants)
    check("Svd", input=a, compute_uv=False, only=[0])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 2, 2)])
def test_empty_factors(shape):
    a = random_array(shape)
    check("Qr", input=a)
    check("Svd", input=a)
    if shape == (0, 3):
        return  # with no equations, TensorFlow leaves the solution uninitialised
    for fast in [False, True]:
        b = random_array([*shape[:-1], 2])
        check("MatrixSolveLs", matrix=a, rhs=b, l2_regularizer=1, fast=fast)


def test_svd_of_deficient_matrices():
    a = np.float64([np.zeros([3, 3]), np.ones([3, 3]), np.diag([1e200, 0, -2e200])])
    check("Svd", input=a, canonical=lambda s, u, v: (s, adjoint(u) @ u, adjoint(v) @ v))


@each_field
def test_self_adjoint_eig(dtype):
    a = random_array([2, 5, 5], dtype) + np.diag([0, -8, 4, -4, 8]).astype(dtype)
    check("SelfAdjointEigV2", input=a, canonical=lambda e, v: (e, projectors(v)))
    check("SelfAdjointEigV2", input=a, compute_v=False, only=[0])


def test_main_diagonal():
    for dtype in ["float32", "bool"]:
        x = random_array([2, 3, 4], dtype)
        check("MatrixDiag", diagonal=x)
        check("MatrixDiagPart", input=x)
        check("MatrixSetDiag", input=x, diagonal=x[:, :, 3])
    check("MatrixDiagPart", input=x[:, :0])
    check_refused("MatrixSetDiag", input=x, diagonal=x[:, 0], match="diagonal")


@pytest.mark.parametrize("k", [0, [2], [-2, -2], [-1, 2], [1, 3], [-2, -1]])
@pytest.mark.parametrize("align", [None, "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"])
def test_bands(k, align):
    version, common = ("V3", {"k": k, "align": align}) if align else ("V2", {"k": k})
    x = random_array([2, 3, 4], "int32")
    band = check(f"MatrixDiagPart{version}", input=x, padding_value=99, **common)
    band = random_array(np.shape(band[0]), "int32")
    check(f"MatrixSetDiag{version}", input=x, diagonal=band, **common)
    common |= {"diagonal": band, "padding_value": 99}
    for rows, columns in [(-1, -1), (3, 4), (-1, 7)]:
        check(f"MatrixDiag{version}", num_rows=rows, num_cols=columns, **common)


def test_band_refusals():
    x = random_array([3, 4])
    for k in [4, -3, [1, 0], [0, 1, 2]]:
        check_refused("MatrixDiagPartV3", input=x, k=k, padding_value=0, match="k ")
    common = {"diagonal": x, "padding_value": 0, "num_cols": 5}
    check_refused("MatrixDiagV3", k=0, num_rows=5, match="does not fit", **common)
    check_refused("MatrixDiagV3", k=[0, 1], num_rows=4, match="2 diagonals", **common)


def test_band_part():
    x = random_array([2, 5, 3])
    for lower, upper in [(-1, 0), (0, -1), (0, 0), (1, 3), (-1, -1)]:
        check("MatrixBandPart", input=x, num_lower=lower, num_upper=upper)
    check_refused("MatrixBandPart", input=x, num_lower=0, num_upper=4, match="num_upper")


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("size", [1, 2, 6])
def test_tridiagonal(size, dtype):
    diagonals, rhs = random_array((2, 3, size), dtype), random_array((2, size, 4), dtype)
    for pivoting in [True, False]:
        check("TridiagonalSolve", diagonals=diagonals, rhs=rhs, partial_pivoting=pivoting)
    above, main, below = np.split(diagonals, 3, axis=1)
    check("TridiagonalMatMul", superdiag=above, maindiag=main, subdiag=below, rhs=rhs)
    check_refused("TridiagonalSolve", diagonals=diagonals[:, :2], rhs=rhs)


def test_singular_tridiagonal():
    check("TridiagonalSolve", diagonals=np.ones((3, 2)), rhs=np.ones((2, 1)))


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("adjoint", [True, False])
def test_banded_triangular_solve(lower, adjoint):
    bands, rhs = random_array((2, 1, 3, 5), np.complex128), random_array((3, 5, 2), np.complex128)
    check("BandedTriangularSolve", matrix=bands, rhs=rhs, lower=lower, adjoint=adjoint)
