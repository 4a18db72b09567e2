"""QR, eigenvalues, the SVD and the exponential of stacks of small matrices."""

import numpy as np
import pytest

import hyperfold as hf
from support import (
    adjoint,
    assert_close,
    assert_orthonormal,
    assert_small,
    layouts,
    norm1,
    random,
    unitary,
    wide,
)

COUNT = 37
SHAPES = [(n, n) for n in (1, 2, 3, 4, 5, 7, 12, 16)] + [(1, 6), (6, 1), (3, 8), (13, 5), (30, 4)]


def hard_stack(m, n, dtype):
    """Matrices of ordinary size that trouble reflections and QR iterations."""
    generator = np.random.default_rng([m, n])
    k, eps = min(m, n), float(np.finfo(dtype).eps)
    left, right = unitary(m, dtype)[:, :k], unitary(n, dtype, 1)[:, :k]
    spectra = np.geomspace(1, eps**2, k), 1 + eps * np.arange(k), np.arange(k) % 2, np.ones(k)
    dense = random((m, n), dtype)
    grades = np.geomspace(1, eps**3, max(m, n))
    graded = grades[:m, None] * dense, dense * grades[:n], grades[:m, None] * dense * grades[:n]
    # Reflections leave two diagonals alone, so these reach the iteration as they are.
    sizes = [0, eps**5, eps**2, eps / 2, eps, 3 * eps, eps**0.5, 1, 1, 1, 1 + eps, 1 + 4 * eps, -1]
    diagonals = generator.choice(sizes, (2, 150, 1, n))
    return np.stack(
        [
            *(left * values @ adjoint(right) for values in spectra),
            *graded,
            *(matrix[::-1, ::-1] for matrix in graded),
            *(np.eye(m, n, offset) for offset in (-1, 0, 1)),
            np.zeros((m, n)),
            np.ones((m, n)),
            *(diagonals[0] * np.eye(m, n) + diagonals[1] * np.eye(m, n, 1)),
            *generator.integers(-1, 2, (30, m, n)),
            *random((COUNT, m, n), dtype),
        ]
    ).astype(dtype)


def at_both_ends(stack):
    """Yields a stack and what divides it to ordinary size, matrix by matrix."""
    yield stack, 1.0
    limits = np.finfo(stack.dtype)
    usable = stack[norm1(stack) > 0.1]
    exponents = np.resize([limits.maxexp - 8, limits.minexp + 10, 0], len(usable))
    scales = 2.0 ** exponents[:, None, None]
    yield (usable * scales).astype(stack.dtype), scales


@pytest.mark.parametrize("shape", SHAPES)
def test_qr_of_hard_matrices(context, dtype, shape):
    for stack, scales in at_both_ends(hard_stack(*shape, dtype)):
        a = wide(stack) / scales
        for mode in "reduced", "complete":
            q, r = hf.qr(stack, mode, context=context)
            assert not np.tril(r, -1).any()
            assert_small(q @ (wide(r) / scales) - a, norm1(a), max(shape), dtype)
            assert_orthonormal(q)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
def test_qr_follows_numpy(context, dtype, shape, mode):
    a = (3 * np.eye(*shape) + random((COUNT, *shape), dtype) / 3).astype(dtype)
    a[4] = np.triu(a[4].real)
    expected = np.linalg.qr(wide(a), mode)
    for operand in layouts(a):
        result = hf.qr(operand, mode, context=context)
        for found, wanted in (
            [(result, expected)] if mode == "r" else zip(result, expected, strict=True)
        ):
            assert_close(found, wanted, n=max(shape))


@pytest.mark.parametrize("stack", [(), (COUNT,)])
def test_qr_keeps_each_columns_digits(context, dtype, stack):
    limits = np.finfo(dtype)
    scales = 2.0 ** np.array([limits.minexp + 40, limits.maxexp - 20, 0, limits.minexp + 30])
    a = (3 * np.eye(6, 4) + random((*stack, 6, 4), dtype) / 3).astype(dtype)
    q, r = hf.qr((a * scales).astype(dtype), context=context)
    assert_close(q, np.linalg.qr(wide(a)).Q, n=6)
    assert_close(r / scales, np.linalg.qr(wide(a)).R, dtype, 6)


@pytest.mark.parametrize("shape", SHAPES)
def test_svd_of_hard_matrices(context, dtype, shape):
    k = min(shape)
    for stack, scales in at_both_ends(hard_stack(*shape, dtype)):
        a = wide(stack) / scales
        for full in False, True:
            u, s, vh = hf.svd(stack, full, context=context)
            assert (np.diff(s) <= 0).all()
            assert not np.signbit(s).any()
            product = u[..., :k] * (wide(s)[:, None] / scales) @ vh[:, :k]
            assert_small(product - a, norm1(a), max(shape), dtype)
            assert_orthonormal(u)
            assert_orthonormal(adjoint(vh))
        alone = wide(hf.svdvals(stack, context=context))[:, None] / scales
        assert_small(
            alone - np.linalg.svd(a, compute_uv=False)[:, None], norm1(a), max(shape), dtype
        )


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 12, 16])
def test_eigh_of_hard_matrices(context, dtype, n):
    upper = hard_stack(n, n, dtype)
    for stack, scales in at_both_ends((upper + adjoint(upper)) / 2):
        a = wide(stack) / scales
        values, vectors = hf.eigh(stack, context=context)
        assert (np.diff(values) >= 0).all()
        assert_small(a @ vectors - vectors * (wide(values)[:, None] / scales), norm1(a), n, dtype)
        assert_orthonormal(vectors)


def test_a_diagonal_keeps_its_values_exactly(context, dtype):
    values = np.random.default_rng(0).permuted(np.tile([3e9, -7, 0, 1e-12, -7], (COUNT, 1)), axis=1)
    a = (values[:, None] * np.eye(5)).astype(dtype)
    values = values.astype(a.real.dtype)
    assert np.array_equal(hf.eigvalsh(a, context=context), np.sort(values))
    assert np.array_equal(hf.svdvals(a, context=context), np.sort(abs(values))[:, ::-1])


def test_subnormal_matrices(context, dtype):
    unit = float(np.finfo(dtype).smallest_subnormal)
    a = np.tile(np.array([[300, 400], [400, -300]]) * unit, (COUNT, 1, 1)).astype(dtype)
    assert (hf.eigvalsh(a, context=context) == [-500 * unit, 500 * unit]).all()
    assert (hf.svdvals(a, context=context) == 500 * unit).all()
    q, r = hf.qr(a, context=context)
    assert (abs(r) == 500 * unit * np.eye(2)).all()
    assert_orthonormal(q)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (2, 6)])
def test_a_matrix_that_is_not_finite(context, dtype, shape, value):
    a = random((COUNT, *shape), dtype)
    a[21, -1, -1] = value
    q, r = hf.qr(a, "complete", context=context)
    spoilt = (np.arange(COUNT) == 21)[:, None, None]
    assert (np.isnan(q) == spoilt).all()
    assert (np.isnan(r) == spoilt & np.triu(np.ones(shape, bool))).all()
    for function in hf.svd, hf.svdvals:
        with pytest.raises(hf.LinAlgError, match="matrix 21 of the stack, a holds NaN or infinity"):
            function(a, context=context)


def extended_expm(a):
    """The Taylor series of exp(a / 4096) - I, squared up in extended precision."""
    x = a.astype(np.result_type(a, np.longdouble)) / 4096
    total = term = x
    for order in range(2, 12):
        term = term @ x / order
        total = total + term
    for _ in range(12):
        total = 2 * total + total @ total
    return total + np.eye(a.shape[-1])


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6, 11, 16])
def test_each_exponential_has_its_own_scaling(context, dtype, n):
    sizes = np.resize([0, 1e-20, 1e-9, 0.05, 0.9, 3, 8, 30], COUNT)[:, None, None]
    a = (sizes / n * random((COUNT, n, n), dtype)).astype(dtype)
    a[5], a[6] = np.triu(a[5]), np.tril(a[6])
    expected = extended_expm(a)
    for operand in layouts(a):
        # The exponential's condition number is at least the matrix's norm.
        scale = norm1(expected) * np.maximum(1, norm1(a))
        assert_small(hf.expm(operand, context=context) - expected, scale, 1, dtype)


@pytest.mark.parametrize("n", [2, 5, 16])
def test_long_evolutions_stay_unitary(context, dtype, n):
    h = random((COUNT, n, n), dtype)
    a = (np.geomspace(1, 1e4, COUNT)[:, None, None] / n * (h - adjoint(h))).astype(dtype)
    values, vectors = np.linalg.eigh(-1j * wide(a))
    expected = vectors * np.exp(1j * values)[:, None] @ adjoint(vectors)
    assert_small(hf.expm(a, context=context) - expected, np.maximum(1, norm1(a)), n, dtype)


def test_a_large_norm_with_small_powers_is_not_squared_needlessly(context, dtype):
    corners = np.geomspace(1, 2**14, COUNT)
    a = np.array([[[0, corner], [-1 / corner, 0]] for corner in corners], dtype)
    # a² is −I, to rounding.
    expected = np.cos(1) * np.eye(2) + np.sin(1) * wide(a)
    np.testing.assert_allclose(hf.expm(a, context=context), expected, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("n", [2, 3, 9])
def test_exponentials_of_badly_balanced_matrices(context, dtype, n):
    b = (random((COUNT, n, n), dtype) / n**0.5).astype(dtype)
    b[::4] -= 3 * np.eye(n, dtype=dtype)
    exponents = np.linspace(0, np.arange(COUNT), n).T.astype(int)
    similarity = np.ldexp(1.0, exponents[:, :, None] - exponents[:, None])
    found, expected = hf.expm((b * similarity).astype(dtype), context=context), extended_expm(b)
    assert_small(found / similarity - expected, norm1(expected), n, dtype)


def test_decay_keeps_its_digits(context, dtype):
    times = np.geomspace(1e-4, 40, 200).astype(np.float32).astype(float)[:, None, None]
    projector = np.full((4, 4), 1 / 4)
    a = (times * (projector / 64 - np.eye(4))).astype(dtype)
    expected = np.exp(-times) * (np.eye(4) + np.expm1(times / 64) * projector)
    scale = norm1(expected) * np.maximum(1, norm1(a))
    assert_small(hf.expm(a, context=context) - expected, scale, 1, dtype)


def test_stiff_triangles_are_right_in_every_element(context, dtype):
    fast = np.geomspace(2, 1e4, COUNT).round()
    a = np.array([[[-1, 0], [rate, -rate]] for rate in fast], dtype)
    expected = np.zeros((COUNT, 2, 2))
    expected[:, 0, 0], expected[:, 1, 1] = np.exp(-1), np.exp(-fast)
    expected[:, 1, 0] = fast * (np.exp(-1) - np.exp(-fast)) / (fast - 1)
    a[::2], expected[::2] = adjoint(a[::2]).copy(), adjoint(expected[::2]).copy()
    limits = np.finfo(dtype)
    np.testing.assert_allclose(
        hf.expm(a, context=context), expected, rtol=8 * limits.eps, atol=limits.tiny
    )


def test_awkward_exponentials_are_the_same_in_a_stack(context, dtype):
    awkward = [
        [[np.nan, 1], [1, 0]],
        [[0, 1], [np.inf, 0]],
        [[1, 1e20], [0, -1]],
        [[1500, 1], [0, 1]],
        [[1500, 0], [0, 1]],
        [[-1e30, 1], [1, -1e30]],
        [[0, 0], [0, 0]],
    ]
    a = random((COUNT, 2, 2), dtype)
    a[::5][: len(awkward)] = awkward
    for found, matrix in zip(hf.expm(a, context=context)[::5], awkward, strict=False):
        np.testing.assert_array_equal(found, hf.expm(np.array(matrix, dtype), context=context))


def test_a_piece_of_one_matrix_takes_the_same_kernel(context, dtype):
    a = random((COUNT, 5, 5), dtype)
    expected = hf.svd(a, hermitian=True, context=context)
    # After a failure, the rest of the piece is done one matrix at a time.
    a[0, 1, 0] = np.nan
    found = hf.svd(a, hermitian=True, errors="nan", context=context)
    assert [part[1:].tobytes() for part in found] == [part[1:].tobytes() for part in expected]


@pytest.mark.parametrize("n", [2, 3, 9])
@pytest.mark.parametrize("name", ["qr", "svd", "svdvals", "eigh", "expm"])
def test_a_result_ignores_its_place_in_the_stack(context, dtype, name, n):
    def run(stack):
        result = getattr(hf, name)(stack, context=context)
        return result if isinstance(result, tuple) else (result,)

    a = hard_stack(n, n, dtype)
    a[::3] *= -0.125
    order = np.random.default_rng(0).permutation(len(a))
    for found, expected in zip(run(a[order]), run(a), strict=True):
        assert found.tobytes() == expected[order].tobytes()
