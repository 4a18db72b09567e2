"""Factorisations at sizes that span several panels, with ragged edges."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import hyperfold as hf
from support import (
    SIMD,
    adjoint,
    assert_close,
    assert_orthonormal,
    assert_small,
    assert_solves,
    context_of,
    norm1,
    positive_definite,
    random,
    unitary,
    wide,
)


@pytest.fixture(params=SIMD, scope="session")
def backend(request):
    return request.param


def on_any_threads(backend, function, *operands, **options):
    """The result, which must not depend on the number of threads."""
    first, *others = (
        function(*operands, **options, context=context_of(backend, threads))
        for threads in (1, 2, 5)
    )
    for other in others:
        np.testing.assert_equal(other, first)
    return first


@pytest.mark.parametrize(
    "shape",
    [
        (17, 17),
        (67, 67),
        (331, 331),
        (700, 45),
        (45, 2500),
        (300, 5),
        (5, 300),
        (3, 9000),
        (150, 97),
    ],
)
def test_qr(backend, dtype, shape):
    a = random(shape, dtype)
    for mode in "reduced", "complete":
        q, r = on_any_threads(backend, hf.qr, a, mode)
        assert_small(wide(q) @ r - a, norm1(a), max(shape), dtype)
        assert_orthonormal(q)
        assert not np.tril(r, -1).any()
    compact = on_any_threads(backend, hf.qr, a, "raw")
    for found, expected in zip(compact, np.linalg.qr(wide(a), "raw"), strict=True):
        assert_close(found, expected, n=max(shape))


def test_qr_is_accurate_in_each_column_whatever_its_scale(backend, dtype):
    reach = np.finfo(dtype).maxexp * 3 // 4
    scales = np.ldexp(1.0, np.random.default_rng(0).integers(-reach, reach, 70))
    a = random((90, 70), dtype)
    a[:, 20], a[:, 41] = 0, a[:, 3]
    q, r = hf.qr((a * scales).astype(dtype), context=context_of(backend))
    assert_small(wide(q) @ (r / scales) - a, norm1(a), 90, dtype)
    assert_orthonormal(q)


@pytest.mark.parametrize("n", [17, 67, 130, 389])
def test_solve_inv_and_lu(backend, dtype, n):
    a = random((n, n), dtype)
    for b in random(n, dtype), random((n, 3), dtype), random((n, 301), dtype):
        assert_solves(a, on_any_threads(backend, hf.solve, a, b), b)
    assert_solves(a, on_any_threads(backend, hf.inv, a), np.eye(n))
    assert_solves(a, hf.lu_factor(a, context=context_of(backend)).solve(b), b)


def test_the_inverse_of_an_ill_conditioned_matrix_has_a_small_residual(backend, dtype):
    n = 270
    values = np.geomspace(1, 100 * np.finfo(dtype).eps, n)
    a = (unitary(n, dtype) * values @ unitary(n, dtype, 1)).astype(dtype)
    assert_solves(a, hf.inv(a, context=context_of(backend)), np.eye(n))


@pytest.mark.parametrize("n", [21, 301])
def test_lu_of_matrices_that_are_singular_or_not_finite(backend, dtype, n):
    context = context_of(backend, 2)
    for column in 0, n // 2, n - 1:
        a = random((n, n), dtype)
        a[:, column] = 0
        with pytest.raises(hf.LinAlgError) as caught:
            hf.inv(a, context=context)
        assert caught.value.pivot == column
        for value in np.nan, np.inf:
            a[:, column] = value
            assert np.isnan(hf.solve(a, random(n, dtype), context=context)).any()


@pytest.mark.parametrize("n", [17, 67, 130, 451])
def test_cholesky(backend, dtype, n):
    a = positive_definite((n, n), dtype)
    expected = np.linalg.cholesky(wide(a))
    a[np.triu_indices(n, 1)] = np.nan
    lower = on_any_threads(backend, hf.cholesky, a)
    assert_close(lower, expected)
    assert not np.triu(lower, 1).any()
    assert_close(on_any_threads(backend, hf.cholesky, adjoint(a), upper=True), adjoint(expected))
    for pivot in n - 1, n // 2, 0:
        a[pivot, pivot] = -1
        with pytest.raises(hf.LinAlgError) as caught:
            hf.cholesky(a, context=context_of(backend, 2))
        assert caught.value.pivot == pivot


@pytest.mark.parametrize(("n", "sides"), [(13, ()), (67, ()), (603, ()), (203, (150,))])
def test_triangular_solves(backend, dtype, n, sides):
    a, b = (2 * np.eye(n) + random((n, n), dtype) / n).astype(dtype), random((n, *sides), dtype)
    for lower, trans, unit in itertools.product([False, True], "NC", [False, True]):
        expected = scipy.linalg.solve_triangular(wide(a), b, trans, lower, unit)
        unread = ~np.tri(n, k=-unit, dtype=bool) if lower else np.tri(n, k=unit - 1, dtype=bool)
        poisoned = np.where(unread, np.nan, a).astype(dtype)
        found = on_any_threads(backend, hf.solve_triangular, poisoned, b, lower, trans, unit)
        assert_close(found, expected)
