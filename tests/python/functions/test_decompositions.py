import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

import hyperfold as hf
from support import (
    BACKENDS,
    adjoint,
    assert_close,
    assert_orthonormal,
    assert_small,
    context_of,
    norm1,
    random,
    unitary,
    wide,
)

sides = st.integers(0, 9)
batches = st.sampled_from([(), (0,), (2,), (2, 1)])


def spectra(k, dtype):
    """Singular values, or eigenvalues, that trouble algorithms."""
    eps = float(np.finfo(dtype).eps)
    return {
        "graded": np.geomspace(1, eps**2, k),
        "clustered": 1 + eps * np.arange(k),
        "one large": np.r_[1, np.full(k - 1, eps)],
        "rank-deficient": np.r_[np.linspace(1, 2, k // 2), np.zeros(k - k // 2)],
    }


def hard_matrices(m, n, dtype, hermitian=False):
    """Yields (name, matrix, scale). The matrix divided by its scale is of ordinary size."""
    limits = np.finfo(dtype)
    k = min(m, n)
    left = unitary(m, dtype)[:, :k]
    right = left if hermitian else unitary(n, dtype, seed=1)[:, :k]
    matrices = {name: left * values @ adjoint(right) for name, values in spectra(k, dtype).items()}
    plain = left * np.linspace(1, 2, k) @ adjoint(right)
    grades = np.geomspace(1, float(limits.eps) ** 1.5, max(m, n))
    matrices["graded down"] = grades[:m, None] * plain * grades[:n]
    matrices["graded up"] = matrices["graded down"][::-1, ::-1]
    matrices["ones"] = np.ones((m, n))
    matrices["zero"] = np.zeros((m, n))
    matrices["identity"] = np.eye(m, n)
    matrices["tridiagonal"] = (
        np.eye(m, n, 1) + np.eye(m, n, -1) + np.eye(m, n) * abs(np.arange(n) - n // 2)
    )
    if not hermitian:
        matrices["Jordan block"] = np.eye(m, n, -1)
        matrices["cycle"] = np.roll(np.eye(m, n), 1, axis=0)
    for name, matrix in matrices.items():
        yield name, matrix.astype(dtype), 1.0
    for name, exponent in (
        ("nearly overflowing", limits.maxexp - 3),
        ("nearly underflowing", limits.minexp + limits.nmant),
    ):
        yield name, (plain * 2.0**exponent).astype(dtype), 2.0**exponent


HARD_SHAPES = [(2, 2), (3, 3), (10, 10), (31, 12), (12, 31), (70, 70), (150, 140)]
HARD_SIZES = [2, 3, 10, 70, 150]


@pytest.mark.parametrize("shape", HARD_SHAPES)
def test_qr_and_svd_of_hard_matrices(context, dtype, shape, subtests):
    for name, a, scale in hard_matrices(*shape, dtype):
        with subtests.test(name):
            plain = wide(a) / scale
            q, r = hf.qr(a, context=context)
            assert_small(q @ (wide(r) / scale) - plain, norm1(plain), max(shape), dtype)
            assert_orthonormal(q)
            u, s, vh = hf.svd(a, full_matrices=False, context=context)
            assert_small(u * (wide(s) / scale) @ vh - plain, norm1(plain), max(shape), dtype)
            assert_orthonormal(u)
            assert_orthonormal(adjoint(vh))
            for values in s, hf.svdvals(a, context=context):
                assert_close(wide(values) / scale, scipy.linalg.svdvals(plain), dtype, max(shape))


@pytest.mark.parametrize("n", HARD_SIZES)
def test_eigh_of_hard_matrices(context, dtype, n, subtests):
    for name, a, scale in hard_matrices(n, n, dtype, hermitian=True):
        with subtests.test(name):
            plain = wide(a) / scale
            values, vectors = hf.eigh(a, context=context)
            assert_small(plain @ vectors - vectors * (wide(values) / scale), norm1(plain), n, dtype)
            assert_orthonormal(vectors)
            for found in values, hf.eigvalsh(a, context=context):
                assert_close(wide(found) / scale, np.linalg.eigvalsh(plain), dtype, n)


@pytest.mark.parametrize("n", HARD_SIZES)
def test_eig_of_hard_matrices(context, dtype, n, subtests):
    for name, a, scale in hard_matrices(n, n, dtype):
        with subtests.test(name):
            plain = wide(a) / scale
            values, vectors = hf.eig(a, context=context)
            assert_small(
                plain @ vectors - vectors * (wide(values) / scale),
                norm1(plain) * norm1(vectors),
                n,
                dtype,
            )
            assert_close(np.linalg.norm(wide(vectors), axis=0), np.ones(n), dtype, n)


@pytest.mark.parametrize("n", HARD_SIZES)
@pytest.mark.parametrize("backend", BACKENDS)
def test_lu_and_cholesky_of_hard_matrices(backend, dtype, n, subtests):
    context = context_of(backend)
    for name, a, scale in hard_matrices(n, n, dtype, hermitian=True):
        with subtests.test(name):
            # A shift keeps the matrix definite, whatever its rounding did.
            plain = wide(a) / scale
            shift = 4 * n * np.finfo(dtype).eps * max(norm1(plain), 1) - min(
                0, np.linalg.eigvalsh(plain)[0]
            )
            a = ((plain + shift * np.eye(n)) * scale).astype(dtype)
            plain = wide(a) / scale
            lower = wide(hf.cholesky(a, context=context)) / np.sqrt(scale)
            assert_small(lower @ adjoint(lower) - plain, norm1(plain), n, dtype)
            factor = hf.lu_factor(a[::-1], context=context)
            permuted = plain[::-1].copy()
            for step, row in enumerate(factor.pivots):
                permuted[[step, row]] = permuted[[row, step]]
            product = (np.tril(factor.factors, -1) + np.eye(n)) @ (
                np.triu(wide(factor.factors)) / scale
            )
            assert_small(product - permuted, norm1(plain), n, dtype)


@given(batches, sides, sides, st.sampled_from(["reduced", "complete", "r", "raw"]))
def test_qr_follows_numpy(context, dtype, batch, m, n, mode):
    a = (3 * np.eye(m, n) + random((*batch, m, n), dtype) / 3).astype(dtype)
    result, expected = hf.qr(a, mode, context=context), np.linalg.qr(wide(a), mode)
    for found, wanted in zip(
        *(([result], [expected]) if mode == "r" else (result, expected)), strict=True
    ):
        assert_close(found, wanted, n=max(m, n))


@pytest.mark.parametrize("n", [3, 200])
def test_a_triangular_matrix_is_its_own_r(context, dtype, n):
    a = np.triu(random((n, n))).astype(dtype)
    np.testing.assert_equal(tuple(hf.qr(a, context=context)), (np.eye(n), a))


@given(batches, sides, sides, st.booleans())
def test_svd_follows_numpy(context, dtype, batch, m, n, full):
    a = random((*batch, m, n), dtype)
    result, expected = hf.svd(a, full, context=context), np.linalg.svd(a, full)
    assert [(part.shape, part.dtype) for part in result] == [
        (part.shape, part.dtype) for part in expected
    ]
    assert_close(result.S, expected.S, n=max(m, n))
    assert_close(hf.svd(a, compute_uv=False, context=context), expected.S, n=max(m, n))
    assert_orthonormal(result.U)
    assert_orthonormal(adjoint(result.Vh))


@given(batches, sides, st.sampled_from("LU"))
def test_eigh_follows_numpy_and_reads_one_triangle(context, dtype, batch, n, side):
    a = random((*batch, n, n), dtype)
    expected = np.linalg.eigh(wide(a), side)
    unread = ~np.tri(n, dtype=bool) if side == "L" else np.tri(n, k=-1, dtype=bool)
    values, vectors = hf.eigh(np.where(unread, np.nan, a), side, context=context)
    assert_close(values, expected.eigenvalues, n=n)
    whole = (
        expected.eigenvectors * expected.eigenvalues[..., None, :] @ adjoint(expected.eigenvectors)
    )
    assert_close(vectors * values[..., None, :] @ adjoint(vectors), whole, n=n)


@given(st.integers(1, 30))
def test_eigenvalues_follow_numpy(context, dtype, n):
    q = unitary(n, dtype)
    a = (q + adjoint(q) * 0.3 + q @ q).astype(
        dtype
    )  # Normal, so its eigenvalues are well conditioned.
    expected = np.linalg.eigvals(wide(a))
    for found in hf.eig(a, context=context).eigenvalues, hf.eigvals(a, context=context):
        assert found.dtype == np.result_type(dtype, np.complex64)
        order = scipy.optimize.linear_sum_assignment(abs(expected[:, None] - found))[1]
        assert_close(found[order], expected, n=n)


def test_a_real_matrix_has_real_or_exactly_conjugate_eigenpairs(context):
    values, vectors = hf.eig(random((25, 25)), context=context)
    assert np.array_equal(np.sort_complex(values), np.sort_complex(values.conj()))
    assert (values.imag == 0).any()
    assert not vectors[:, values.imag == 0].imag.any()
    largest = vectors[abs(vectors).argmax(0), np.arange(25)]
    assert np.array_equal(largest, abs(largest))


def test_badly_scaled_unknowns_are_balanced(context):
    values = hf.eigvals(np.array([[1, 1e10], [1e-10, 1]], np.float32), context=context)
    assert_close(np.sort_complex(values), [0, 2], n=2)


def test_a_repeated_eigenvalue_gets_orthonormal_vectors(context, dtype):
    values, vectors = hf.eigh(np.ones((4, 4), dtype), context=context)
    assert_close(values, [0, 0, 0, 4], n=4)
    assert_orthonormal(vectors)


def test_the_dominant_eigenpair(context, dtype):
    a = np.array([[1, 2], [3, -4]], dtype)
    value, vector = hf.dominant_eig(a, context=context)
    assert_close(value, -5, n=2)
    assert_close(vector, np.array([-1, 3]) / np.sqrt(10), n=2)
    assert np.array_equal(hf.principal_eigenvector(a, context=context), vector)
    assert hf.dominant_eig(np.diag([-2, 2, 1]).astype(dtype), context=context).eigenvalue == 2
    with pytest.raises(ValueError, match="no eigenvalue"):
        hf.dominant_eig(np.ones((0, 0)))


@pytest.mark.parametrize("n", [*range(2, 13), 45, 100])
def test_rounding_does_not_break_a_tie_for_the_dominant_eigenvalue(context, dtype, n):
    path = np.eye(n, k=1) + np.eye(n, k=-1)
    top = 2 * np.cos(np.pi / (n + 1))
    for matrix, expected in (
        (path, top),
        (np.roll(np.eye(n), 1, axis=0), 1),
        (np.triu(path) - np.tril(path), 1j * top),
    ):
        value, vector = hf.dominant_eig(matrix.astype(dtype), context=context)
        assert_close(value, expected, n=n)
        assert_close(matrix @ vector, expected * vector, dtype, n)


def test_a_small_lead_is_not_a_tie(context, dtype):
    lead = 1 + 100 * np.finfo(dtype).eps
    assert hf.dominant_eig(np.diag([1, -lead]).astype(dtype), context=context).eigenvalue == -lead


@pytest.mark.parametrize("n", [3, 4, 8, 45])
def test_eig_keeps_its_residual_bound_where_balancing_would_not(context, dtype, n):
    eps = float(np.finfo(dtype).eps)
    noise = random((40 if n < 10 else 4, n, n), dtype)
    grades = np.geomspace(1, eps, n)
    scattered = eps ** np.random.default_rng(0).uniform(0, 3, noise.shape)
    for matrices in noise * grades, np.triu(noise * grades[:, None], -1), noise * scattered:
        a = matrices.astype(dtype)
        values, vectors = map(wide, hf.eig(a, context=context))
        assert_small(a @ vectors - vectors * values[:, None], norm1(a) * norm1(vectors), n, dtype)


@pytest.mark.parametrize("n", [0, 1, 6])
def test_a_hermitian_svd_reads_the_lower_triangle(context, dtype, n):
    a = random((2, n, n), dtype)
    expected = np.linalg.svd(wide(a), hermitian=True)
    poisoned = np.where(np.tri(n, dtype=bool), a, np.nan)
    u, s, vh = hf.svd(poisoned, hermitian=True, context=context)
    assert_close(s, expected.S, n=n)
    assert_close(u * s[:, None] @ vh, expected.U * expected.S[:, None] @ expected.Vh, n=n)
    assert_close(hf.svd(poisoned, True, False, True, context=context), expected.S, n=n)
    with pytest.raises(ValueError, match=r"^svd: a is 2x3; expected a square matrix"):
        hf.svd(np.ones((2, 3)), hermitian=True)


SPECTRAL = [
    hf.eigh,
    hf.eigvalsh,
    hf.eig,
    hf.eigvals,
    hf.dominant_eig,
    hf.principal_eigenvector,
    hf.svd,
    hf.svdvals,
    lambda a, **options: hf.svd(a, hermitian=True, **options),
    hf.pinv,
    lambda a, **options: hf.lstsq(a, a[0, 0], **options),
    lambda a, **options: hf.norm(a, 2, (-2, -1), **options),
]


@pytest.mark.parametrize("function", SPECTRAL)
def test_nan_and_infinity_are_refused_at_once(context, dtype, function):
    for n, value in (2, np.nan), (3, np.inf), (40, -np.inf):
        a = random((3, n, n), dtype)
        good = function(a, context=context)
        a[1, -1, 0] = value
        with pytest.raises(hf.LinAlgError, match="matrix 1 of the stack, a holds NaN or infinity"):
            function(a, context=context)
        kept = function(a, errors="nan", context=context)
        for found, wanted in zip(
            *((kept, good) if isinstance(good, tuple) else ([kept], [good])), strict=True
        ):
            np.testing.assert_array_equal(found[::2], wanted[::2])
            assert np.isnan(found[1]).all() if found.dtype.kind != "i" else found[1] == 0


def test_matrices_that_have_stopped_other_libraries(context):
    with pytest.raises(hf.LinAlgError):
        hf.svd([[np.inf, 2, 0], [1, 3, 1], [0, 1, 4]], context=context)
    with pytest.raises(hf.LinAlgError):
        hf.eigvalsh([[np.nan, 0], [0, 2]], context=context)
    assert all(np.isnan(part[0]).all() for part in hf.qr([[np.inf, 2], [1, 3]], context=context))


def test_several_results_take_a_tuple_as_out():
    a = random((3, 3))
    out = np.empty(3), np.empty((3, 3))
    result = hf.eigh(a, out=out)
    assert result.eigenvalues is out[0]
    assert np.array_equal(result.eigenvectors, hf.eigh(a).eigenvectors)
    with pytest.raises(TypeError, match="expected a tuple of 2 arrays"):
        hf.eigh(a, out=out[0])
    with pytest.raises(ValueError, match="R overlaps Q"):
        hf.qr(a, out=(out[1], out[1]))
    with pytest.raises(ValueError, match="mode is 'economic'"):
        hf.qr(a, "economic")
