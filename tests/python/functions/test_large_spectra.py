"""The eigensolvers and the SVD, at sizes that reach divide and conquer and multishift QR."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize

import hyperfold as hf
from support import (
    SIMD,
    adjoint,
    assert_close,
    assert_orthonormal,
    assert_small,
    context_of,
    layouts,
    norm1,
    random,
    unitary,
    wide,
)


@pytest.fixture(params=SIMD, scope="module")
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def context(backend):
    return context_of(backend)


def check_eigh(a, context):
    n = len(a)
    values, vectors = hf.eigh(a, context=context)
    assert_small(wide(a) @ vectors - vectors * wide(values), norm1(a), n, a.dtype)
    assert_orthonormal(vectors)
    expected = np.linalg.eigvalsh(wide(a))
    for found in values, hf.eigvalsh(a, context=context):
        assert_close(found, expected, n=n)
        assert (np.diff(found) >= 0).all()


def check_svd(a, context, full=False):
    k = min(a.shape)
    u, s, vh = hf.svd(a, full, context=context)
    assert_small(u[:, :k] * wide(s) @ vh[:k] - a, norm1(a), max(a.shape), a.dtype)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    expected = scipy.linalg.svdvals(wide(a))
    for found in s, hf.svdvals(a, context=context):
        assert_close(found, expected, n=max(a.shape))
        assert (np.diff(found, append=0) <= 0).all()


def check_eig(a, context):
    n = len(a)
    values, vectors = hf.eig(a, context=context)
    residual = wide(a) @ vectors - wide(vectors) * values
    assert_small(residual / abs(vectors).sum(0), norm1(a), n, a.dtype)
    assert_close(np.linalg.norm(wide(vectors), axis=0), np.ones(n), a.dtype, n)
    # The residuals would not notice an eigenvalue that was found in place of another.
    for found in values, hf.eigvals(a, context=context):
        assert_small(np.array([[wide(found).sum() - np.trace(wide(a))]]), norm1(a), n, a.dtype)
    return values


def assert_same_values(found, expected, n):
    order = scipy.optimize.linear_sum_assignment(abs(expected[:, None] - found))[1]
    assert_close(found[order], expected, n=n)


def hard_bands(n, dtype):
    """Diagonals and off-diagonals. The reductions leave these as they are."""
    eps = float(np.finfo(dtype).eps)
    generator = np.random.default_rng(n)
    index = np.arange(n)
    ones = np.ones(n - 1)
    yield "Toeplitz", np.full(n, 2.0), ones
    yield "zero diagonal", np.zeros(n), ones
    yield "Clement", np.zeros(n), np.sqrt(index[1:] * index[:0:-1])
    yield "Wilkinson", abs(index - (n - 1) / 2), ones
    yield "some zeros", generator.integers(0, 2, n), generator.integers(0, 8, n - 1)
    for power in 0.25, 0.5, 0.9, 1.5:
        glue = np.where(index[1:] % 21 == 0, eps**power, 1)
        yield f"glued Wilkinson {power}", abs(index % 21 - 10), glue
        yield f"nearly the identity {power}", np.ones(n), ones * eps**power
        grades = np.geomspace(1, eps ** (2 * power), n)
        yield f"graded down {power}", grades, grades[1:] / 2
        yield f"graded up {power}", grades[::-1], grades[:0:-1]
        yield (
            f"scattered {power}",
            eps ** generator.uniform(0, 2 * power, n) * generator.choice([-1, 1], n),
            eps ** generator.uniform(0, 2 * power, n - 1),
        )


@pytest.mark.parametrize("n", [25, 131])
def test_hard_bands(context, dtype, n, subtests):
    for name, diagonal, beside in hard_bands(n, dtype):
        with subtests.test(name):
            upper = np.diag(diagonal) + np.diag(beside, 1)
            check_svd(upper.astype(dtype), context)
            symmetric = (upper + np.diag(beside, -1)).astype(dtype)
            check_eigh(symmetric, context)
            check_eig(symmetric, context)


def hard_general_matrices(n, dtype):
    eps = float(np.finfo(dtype).eps)
    noise = wide(random((n, n), dtype))
    q = unitary(n, dtype)
    grades = np.geomspace(1, eps, n)
    index = np.arange(n)
    jordan = np.eye(n, k=1)
    turn = np.kron(np.eye(n // 2 + 1), [[0, 1], [-1, 0]])[:n, :n]
    yield "Jordan block", jordan + np.eye(n)
    yield "hidden Jordan block", q @ jordan @ adjoint(q)
    yield "small Jordan blocks", q @ (jordan * (index % 3 > 0) + np.diag(index // 9)) @ adjoint(q)
    yield "repeated pairs", q @ turn @ adjoint(q)
    yield "defective pairs", turn + np.eye(n, k=2)
    yield "weakly coupled pairs", abs(turn) + np.roll(np.diag(index % 2 * 1e-4), 1, axis=0)
    yield "Grcar", np.triu(np.tri(n, k=3)) - jordan.T
    yield "Frank", np.triu(n - np.maximum(index, index[:, None]), -1)
    yield "companion", np.vstack([noise[:1], np.eye(n - 1, n)])
    yield "permutation", np.eye(n)[np.random.default_rng(0).permutation(n)]
    yield "skew", noise - adjoint(noise)
    yield "rank three", noise[:, :3] @ noise[:3]
    yield "sparse", noise * (abs(noise) > np.quantile(abs(noise), 1 - 1.5 / n))
    yield "block triangular", noise * (index[:, None] // 67 <= index // 67)
    yield "Hessenberg", np.triu(noise, -1)
    yield "graded rows", noise * grades[:, None]
    yield "unbalanced", noise * grades[:, None] / grades


@pytest.mark.parametrize("n", [33, 141])
def test_hard_general_matrices(context, dtype, n, subtests):
    for name, a in hard_general_matrices(n, dtype):
        with subtests.test(name):
            check_eig(a.astype(dtype), context)
            check_svd(a.astype(dtype), context)


def test_every_remainder_of_the_blocks(context, dtype):
    for n in [*range(1, 36), *range(59, 68), 97, 255]:
        a = random((n, n), dtype)
        check_eigh(a + adjoint(a), context)
        check_svd(a, context)
        check_eig(a, context)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", [(50, 1), (300, 7), (59, 30), (60, 30), (401, 45), (230, 170)])
def test_rectangular_svd(context, dtype, shape, full):
    a = random(shape, dtype)
    a[:, -1] = a[:, 0]
    check_svd(a, context, full)
    check_svd(a.T.copy(), context, full)


def test_reduced_and_full_blocks_in_turn(context, dtype):
    full = random((9, 9), dtype)
    band = np.triu(np.tril(full.real, 1))
    a = scipy.linalg.block_diag(band, full, np.eye(5), np.triu(full), band, full).astype(dtype)
    check_eigh(a + adjoint(a), context)
    check_svd(a, context)
    check_eig(a, context)


def test_rows_too_small_to_square(context, dtype):
    a = random((40, 40), dtype)
    a[:20] *= np.sqrt(np.finfo(dtype).tiny) / 1e3
    a[1:, 0] = 0
    check_svd(a, context)


@pytest.mark.parametrize("n", [40, 200])
def test_a_normal_matrix_has_all_of_its_eigenvalues_found(context, dtype, n):
    q = unitary(n, dtype)
    a = (q + 0.3 * adjoint(q) + q @ q).astype(dtype)
    expected = np.linalg.eigvals(wide(a))
    assert_same_values(check_eig(a, context), expected, n)
    assert_same_values(hf.eigvals(a, context=context), expected, n)


def test_a_permuted_triangle_has_its_diagonal_as_eigenvalues(context, dtype):
    order = np.random.default_rng(0).permutation(90)
    a = np.tril(random((90, 90), dtype))[order][:, order]
    assert np.array_equal(np.sort_complex(check_eig(a, context)), np.sort_complex(a.diagonal()))


def test_a_diagonal_matrix_keeps_its_small_values(context, dtype):
    diagonal = np.geomspace(1, np.finfo(dtype).eps ** 3, 50).astype(np.finfo(dtype).dtype)
    a = np.diag(diagonal).astype(dtype)
    assert np.array_equal(hf.svd(a, context=context).S, diagonal)
    assert np.array_equal(hf.eigh(a, context=context).eigenvalues, diagonal[::-1])


@pytest.mark.parametrize("function", [hf.eigh, hf.svd, hf.eig])
def test_powers_of_two_change_only_the_values(context, dtype, function):
    limits = np.finfo(dtype)
    a = np.round(4 * random((70, 70), dtype))
    expected = function(a, context=context)
    position = 1 if function is hf.svd else 0
    for exponent in limits.maxexp - 10, limits.minexp - limits.nmant:
        scale = limits.dtype.type(2.0**exponent)
        for index, found in enumerate(function(a * scale, context=context)):
            assert np.array_equal(found, expected[index] * (scale if index == position else 1))


@pytest.mark.parametrize("function", [hf.eigh, hf.svd, hf.eig])
def test_the_layout_changes_no_bit(context, dtype, function):
    a = random((37, 37), dtype)
    expected = tuple(function(a, context=context))
    for source in layouts(a):
        np.testing.assert_equal(tuple(function(source, context=context)), expected)


@pytest.mark.parametrize("n", [45, 130, 333])
@pytest.mark.parametrize("function", [hf.eigh, hf.svd, hf.eig])
def test_the_thread_count_changes_no_bit(backend, dtype, function, n):
    a = random((n, n), dtype)
    expected = function(a, context=context_of(backend, 1))
    for threads in 2, 3:
        np.testing.assert_equal(
            tuple(function(a, context=context_of(backend, threads))), tuple(expected)
        )


@pytest.mark.parametrize("function", [hf.eigh, hf.svd, hf.eig])
def test_a_matrix_ignores_its_neighbours_in_a_stack(context, dtype, function):
    a = random((5, 70, 70), dtype)
    a[1, -1, 0] = np.nan
    found = function(a, errors="nan", context=context)
    assert all(np.isnan(part[1]).all() for part in found)
    np.testing.assert_equal([part[2] for part in found], list(function(a[2], context=context)))


def test_eigh_reads_one_triangle(context, dtype):
    a = random((45, 45), dtype)
    lower = np.tri(45, dtype=bool)
    whole = np.tril(a, -1) + adjoint(np.tril(a, -1)) + np.diag(a.diagonal().real)
    expected = tuple(hf.eigh(whole, context=context))
    for side, matrix in (
        ("L", np.where(lower, a, np.nan)),
        ("U", adjoint(np.where(lower, a, np.inf))),
    ):
        np.testing.assert_equal(tuple(hf.eigh(matrix, side, context=context)), expected)


@pytest.mark.parametrize("function", [hf.eigh, hf.eigvalsh, hf.svd, hf.svdvals, hf.eig, hf.eigvals])
def test_these_kernels_are_the_default_for_a_large_matrix(dtype, function):
    assert "simd" in hf.default_context().explain(function, random((40, 40), dtype)).plugin


@pytest.mark.parametrize("gap", [0, 20])
def test_svd_of_values_a_rounding_error_apart(context, gap):
    eps = np.finfo(float).eps
    a = np.diag([1 + eps, 3 * eps, 1 + eps, eps, eps**0.5] + [1] * gap)
    a += np.diag([1, 1 + eps, eps / 2, 1 + 4 * eps] + [0] * gap, 1)
    check_svd(a, context)
