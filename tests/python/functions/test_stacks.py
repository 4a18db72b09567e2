"""Stacks of small matrices, which the tuned backends work on several at a time."""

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
    layouts,
    norm1,
    positive_definite,
    random,
    unitary,
    wide,
)

SIZES = [1, 2, 3, 5, 6, 10, 16, 17]
COUNT = 37


def bits(result):
    parts = result if isinstance(result, tuple) else (result,)
    return [b"".join(part[i].tobytes() for part in parts) for i in range(len(parts[0]))]


def at_every_scale(stack, dtype):
    limits = np.finfo(dtype)
    exponents = np.linspace(limits.minexp + 30, limits.maxexp - 12, len(stack)).astype(int)
    return (stack * 2.0 ** exponents[:, None, None]).astype(dtype), 2.0 ** exponents[:, None, None]


@pytest.mark.parametrize("n", SIZES)
def test_elimination(context, dtype, n):
    a, b = random((COUNT, n, n), dtype), random((COUNT, n, 3), dtype, seed=1)
    for left, right in zip(layouts(a), layouts(b), strict=True):
        assert_solves(a, hf.solve(left, right, context=context), b)
        assert_solves(a, hf.inv(left, context=context), np.eye(n))
    q = np.stack([unitary(n, dtype, seed) for seed in range(COUNT)])
    assert_close(hf.det(q.astype(dtype), context=context), np.linalg.det(q), n=n)

    scaled, scales = at_every_scale(q, dtype)
    assert_close(hf.inv(scaled, context=context) * scales, adjoint(q), dtype, n)
    assert_close(hf.solve(scaled, scaled, context=context), np.tile(np.eye(n), (COUNT, 1, 1)), n=n)
    assert_close(
        hf.solve(q.astype(dtype), scaled, context=context) / scales,
        np.tile(np.eye(n), (COUNT, 1, 1)),
        dtype,
        n,
    )


def test_a_determinants_partial_products_may_leave_the_range(context, dtype):
    step = 2.0 ** (np.finfo(dtype).maxexp // 4)
    a = np.tile(np.diag([step] * 6 + [1 / step] * 6 + [-3]).astype(dtype), (COUNT, 1, 1))
    assert (hf.det(a, context=context) == -3).all()
    assert (hf.det(a[:, ::-1, ::-1], context=context) == -3).all()


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("upper", [False, True])
def test_hermitian_matrices(context, dtype, n, upper):
    def one_triangle(a):
        return np.where(np.tri(n, dtype=bool).T if upper else np.tri(n, dtype=bool), a, np.nan)

    a = positive_definite((COUNT, n, n), dtype)
    factor = wide(hf.cholesky(one_triangle(a), upper=upper, context=context))
    lower = adjoint(factor) if upper else factor
    assert not np.triu(lower, 1).any()
    assert_small(lower @ adjoint(lower) - a, norm1(a), n, dtype)

    q, eps = unitary(n, dtype), float(np.finfo(dtype).eps)
    spectra = np.geomspace(1, eps, n), 1 + eps * np.arange(n), np.arange(n) % 2, np.zeros(n)
    hard = [
        *(q * values @ adjoint(q) for values in spectra),
        np.ones((n, n)),
        scipy.linalg.hilbert(n),
    ]
    noise = random((COUNT - len(hard), n, n), dtype)
    plain = np.concatenate([hard, noise])
    for stack, scales in (
        ((plain + adjoint(plain)).astype(dtype), 1.0),
        at_every_scale(plain + adjoint(plain), dtype),
    ):
        a, side = wide(stack) / scales, "U" if upper else "L"
        values, vectors = hf.eigh(one_triangle(stack), side, context=context)
        values, vectors = wide(values)[:, None] / scales, wide(vectors)
        assert (np.diff(values) >= 0).all()
        assert_small(a @ vectors - vectors * values, norm1(a), n, dtype)
        assert_small(adjoint(vectors) @ vectors - np.eye(n), 1, n, dtype)
        alone = wide(hf.eigvalsh(one_triangle(stack), side, context=context))[:, None] / scales
        assert_small(alone - np.linalg.eigvalsh(a)[:, None], norm1(a), n, dtype)


@pytest.mark.parametrize("n", [2, 7])
@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "eigh"])
def test_a_result_ignores_its_neighbours(context, dtype, name, n):
    a = positive_definite((COUNT, n, n), dtype)
    a[3], a[8] = np.eye(n), -0.0 * a[8] + np.diag(np.arange(1.0, n + 1))
    others = a.copy()
    others[1::4], others[2::4], others[5] = 0, np.nan, a[5] * 1e30
    options = {} if name == "det" else {"errors": "nan"}
    found, expected = (bits(getattr(hf, name)(x, context=context, **options)) for x in (others, a))
    assert (found[::4], found[3::4]) == (expected[::4], expected[3::4])


def test_the_first_failure_is_named_with_its_pivot(context, dtype):
    a = positive_definite((COUNT, 4, 4), dtype)
    a[21, :, 3] = 0
    a[22] = 0
    with pytest.raises(hf.LinAlgError) as caught:
        hf.inv(a, context=context)
    assert (caught.value.index, caught.value.pivot) == ((21,), 3)
    assert hf.det(a, context=context)[21:23].tolist() == [0, 0]
    a[21] = np.diag([1, 1, -1, 1])
    with pytest.raises(hf.LinAlgError) as caught:
        hf.cholesky(a, context=context)
    assert (caught.value.index, caught.value.pivot) == ((21,), 2)

    a[:] = np.eye(4)
    a[9, 2, 0] = np.nan
    for result in hf.inv(a, context=context), hf.det(a, context=context):
        assert np.flatnonzero(np.isnan(result).reshape(COUNT, -1).any(axis=1)).tolist() == [9]


@pytest.mark.skipif(not SIMD, reason="no SIMD backend fits")
@pytest.mark.parametrize("n", [2, 9, 16])
def test_stacks_get_their_own_kernels_and_constant_scratch(dtype, n):
    context = hf.Context(cpu_threads=2)
    unary = hf.inv, hf.det, hf.cholesky, hf.eigh, hf.eigvalsh, hf.expm, hf.qr, hf.svd, hf.svdvals
    binary = hf.solve, hf.matmul, hf.sandwich
    stacks = [np.broadcast_to(np.eye(n, dtype=dtype), (count, n, n)) for count in (10**4, 10**5)]
    for function in unary + binary:
        short, long = (context.explain(function, *[a] * (1 + (function in binary))) for a in stacks)
        assert "lanes" in short.kernel or "stacked" in short.kernel
        assert (short.kernel, short.scratch_bytes) == (long.kernel, long.scratch_bytes)
