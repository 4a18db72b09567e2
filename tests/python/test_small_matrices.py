"""The kernels that cpu-simd has for one small matrix."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import hyperfold as hf
from support import (
    SIMD,
    adjoint,
    assert_close,
    assert_small,
    assert_solves,
    context_of,
    layouts,
    norm1,
    positive_definite,
    random,
    unitary,
    wide,
)

SIZES = range(1, 10)


@pytest.fixture(params=SIMD, scope="module")
def context(request):
    return context_of(request.param)


def scales(dtype):
    limits = np.finfo(dtype)
    return [2.0**exponent for exponent in (limits.minexp + 30, -40, 0, 40, limits.maxexp - 12)]


@pytest.mark.parametrize("name", ["matmul", "solve", "inv", "cholesky", "eigh", "eigvalsh"])
def test_they_take_small_matrices_but_no_long_stack(context, dtype, name):
    def is_taken(*shape):
        operands = [np.ones(shape, dtype)] * (2 if name in ("matmul", "solve") else 1)
        return context.explain(getattr(hf, name), *operands).kernel.startswith("small ")

    assert [is_taken(8, 8), is_taken(9, 9), is_taken(100, 8, 8)] == [True, False, False]


def test_products_of_every_shape(context, dtype):
    for m, k, n in itertools.product((0, 1, 3, 8), (0, 1, 2, 7, 8), range(10)):
        a, b = random((m, k), dtype), random((k, n), dtype, seed=1)
        expected = wide(a) @ wide(b)
        for left, right in zip(layouts(a), layouts(b), strict=True):
            found = hf.matmul(left, right, context=context)
            assert_small(found - expected, norm1(a) * norm1(b), k, dtype)
        found = hf.matmul(adjoint(a), adjoint(b), True, True, context=context)
        assert_small(found - expected, norm1(a) * norm1(b), k, dtype)


@pytest.mark.parametrize("n", SIZES)
def test_nothing_beside_the_result_is_written(context, dtype, n):
    a = positive_definite((n, n), dtype)
    for function, operands in (hf.matmul, (a, a)), (hf.solve, (a, a)), (hf.inv, (a,)):
        memory = np.full(n * n + 32, 7, dtype)
        options = {} if function is hf.matmul else {"errors": "nan"}
        function(*operands, out=memory[16:-16].reshape(n, n), context=context, **options)
        assert (memory[:16] == 7).all()
        assert (memory[-16:] == 7).all()


@pytest.mark.parametrize("n", SIZES)
def test_elimination(context, dtype, n):
    a = random((n, n), dtype)
    for sides in range(1, 10):
        b = random((n, sides), dtype, seed=1)
        for left, right in zip(layouts(a), layouts(b), strict=True):
            assert_solves(a, hf.solve(left, right, context=context), b)
    for matrix in *layouts(a), np.eye(n, dtype=dtype)[::-1]:
        assert_solves(matrix, hf.inv(matrix, context=context), np.eye(n))
    q = unitary(n, dtype)
    for scale in scales(dtype):
        scaled = (q * scale).astype(dtype)
        assert_close(wide(hf.inv(scaled, context=context)) * scale, adjoint(q), dtype, n)
        assert_close(hf.solve(scaled, scaled, context=context), np.eye(n), dtype, n)


@pytest.mark.parametrize("n", range(2, 9))
def test_singular_and_undefined_systems(context, dtype, n):
    a = random((n, n), dtype)
    a[-1] = a[0]
    with pytest.raises(hf.LinAlgError) as caught:
        hf.inv(a, context=context)
    assert caught.value.pivot == n - 1
    assert np.isnan(hf.solve(a, a[0], errors="nan", context=context)).all()
    a[:, 0] = 0
    a[-1, 0] = -np.nan
    assert np.isnan(hf.inv(a, context=context)).all()


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky(context, dtype, n, upper):
    a = positive_definite((n, n), dtype)
    read = np.tri(n, dtype=bool).T if upper else np.tri(n, dtype=bool)
    for given in layouts(np.where(read, a, np.nan)):
        factor = hf.cholesky(given, upper=upper, context=context)
        assert_close(factor, scipy.linalg.cholesky(wide(a), lower=not upper), dtype, n)
    for bad in -1, np.nan, np.inf:
        a[-1, -1] = bad
        with pytest.raises(hf.LinAlgError) as caught:
            hf.cholesky(a, upper=upper, context=context)
        assert caught.value.pivot == n - 1


def hermitian_matrices(n, dtype):
    limits = np.finfo(dtype)
    q, eps = unitary(n, dtype), float(limits.eps)
    for values in np.geomspace(1, eps**2, n), 1 + eps * np.arange(n), np.arange(n) % 2:
        yield q * values @ adjoint(q)
    plain = wide(random((n, n), dtype))
    plain += adjoint(plain)
    beside = np.eye(n, k=1) + np.eye(n, k=-1)
    yield from (plain, np.zeros((n, n)), np.ones((n, n)), np.eye(n), np.eye(n)[::-1], beside)
    yield beside + np.diag(abs(np.arange(n) - n // 2))
    # From elements that are merely small to those whose squares, or which themselves, underflow.
    for exponent in np.linspace(-limits.nmant, limits.minexp - limits.nmant, 12):
        grades = np.geomspace(1, 2.0 ** (exponent / 2), n)
        yield grades[:, None] * plain * grades
        yield grades[::-1, None] * plain * grades[::-1]
        yield np.diag(np.arange(n) == 0) + plain * 2.0**exponent
        yield beside * np.sqrt(grades[::-1, None] * grades[::-1])


@pytest.mark.parametrize("n", range(1, 9))
def test_eigh(context, dtype, n):
    plain = np.stack(list(hermitian_matrices(n, dtype)))
    for scale, side in zip(scales(dtype), itertools.cycle("LU"), strict=False):
        stack = (plain * scale).astype(dtype)
        a = wide(stack) / scale
        read = np.tri(n, dtype=bool) if side == "L" else np.tri(n, dtype=bool).T
        given = np.where(read, stack, np.nan)
        results = [hf.eigh(matrix, side, context=context) for matrix in given]
        values, vectors = (wide(np.stack(part)) for part in zip(*results, strict=True))
        assert (np.diff(values) >= 0).all()
        # A matrix of subnormal numbers has eigenvalues that are rounded to them.
        size = norm1(a) + np.finfo(dtype).tiny / np.float64(scale)
        assert_small(a @ vectors - vectors * (values[:, None] / scale), size, n, dtype)
        assert_small(adjoint(vectors) @ vectors - np.eye(n), 1, n, dtype)
        alone = [hf.eigvalsh(matrix, side, context=context) for matrix in given]
        np.testing.assert_array_equal(alone, values)


def test_eigh_at_the_ends_of_the_range(context, dtype):
    limits = np.finfo(dtype)
    for unit in limits.smallest_subnormal * 16, limits.max / 4:
        values = hf.eigvalsh(np.array([[2, 1], [1, 2]], dtype) * unit, context=context)
        assert_close(wide(values) / float(unit), [1, 3], dtype)
    for bad in np.nan, -np.inf:
        with pytest.raises(hf.LinAlgError, match="NaN or infinity"):
            hf.eigh(np.array([[1, 0], [bad, 1]], dtype), context=context)
