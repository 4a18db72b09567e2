"""Sylvester, Lyapunov and Riccati equations, and tridiagonal systems."""

import numpy as np
import pytest
import scipy.linalg

import hyperfold as hf
from support import adjoint, assert_close, assert_solves, layouts, positive_definite, random, wide

SIZES = [(1, 1), (2, 3), (7, 4), (17, 40), (70, 33)]


def stable(shape, dtype, seed=0):
    """In both senses."""
    n = shape[-1]
    return (random(shape, dtype, seed) / (12 * n**0.5) - np.eye(n) / 2).astype(dtype)


@pytest.mark.parametrize(("m", "n"), SIZES)
def test_linear_equations(context, dtype, m, n):
    stack = (20,) if m < 10 else ()
    a, b = stable((*stack, m, m), dtype), stable((n, n), dtype, 1)
    q, square = random((*stack, m, n), dtype), random((m, m), dtype)
    for given in layouts(a):
        x = hf.solve_sylvester(given, b, q, context=context)
        assert x.dtype == dtype
        assert_close(wide(a) @ x + x @ wide(b), q, dtype, m + n)
    whole = np.broadcast_to(square, a.shape)
    x = wide(hf.solve_continuous_lyapunov(a, square, context=context))
    assert_close(a @ x + x @ adjoint(a), whole, dtype, m)
    x = wide(hf.solve_discrete_lyapunov(a, square, context=context))
    assert_close(x - a @ x @ adjoint(a), whole, dtype, m)


def test_a_discrete_equation_with_a_nilpotent_or_unstable_matrix(context):
    assert_close(
        hf.solve_discrete_lyapunov(np.eye(3, k=1), np.eye(3), context=context), np.diag([3.0, 2, 1])
    )
    assert_close(
        hf.solve_discrete_lyapunov([[3.0]], np.eye(1), "direct", context=context), [[-1 / 8]]
    )


def test_equations_without_a_unique_solution(context):
    a, turn = random((4, 4)), np.array([[0.6, -0.8], [0.8, 0.6]])
    for function, *operands in [
        (hf.solve_sylvester, a, -a.T, a),
        (hf.solve_continuous_lyapunov, a - a.T, a),
        (hf.solve_continuous_lyapunov, np.diag([0.0, -1]), turn),
        (hf.solve_discrete_lyapunov, turn, turn),
    ]:
        with pytest.raises(hf.LinAlgError, match="no unique solution"):
            function(*operands, context=context)
    with pytest.raises(hf.LinAlgError, match="b holds NaN"):
        hf.solve_sylvester(a, a * np.nan, a, context=context)
    slow = hf.solve_continuous_lyapunov(np.diag([-1e-30, -1]), -np.eye(2), context=context)
    np.testing.assert_allclose(slow, np.diag([5e29, 0.5]), rtol=1e-15)


@pytest.mark.parametrize("name", ["solve_continuous_are", "solve_discrete_are"])
@pytest.mark.parametrize(("n", "m"), [(1, 1), (2, 1), (4, 2), (3, 6), (20, 12)])
def test_riccati_equations(context, dtype, name, n, m):
    a, b = random((20, n, n), dtype) / n**0.5, random((20, n, m), dtype, 1)
    a, q, r = a.astype(dtype), positive_definite((n, n), dtype), positive_definite((m, m), dtype)
    q, r = q + adjoint(q), r + adjoint(r)
    found = getattr(hf, name)(a, b, q, r, context=context)
    np.testing.assert_array_equal(found, adjoint(found))
    for i in 0, 7, 19:
        expected = getattr(scipy.linalg, name)(wide(a[i]), wide(b[i]), wide(q), wide(r))
        assert_close(found[i], expected, n=100 * n)
    backwards = getattr(hf, name)(a[::-1], b[::-1], q, r, context=context)
    np.testing.assert_array_equal(backwards[::-1], found)


@pytest.mark.parametrize(
    ("function", "operands", "expected"),
    [
        (hf.solve_discrete_are, (1, 1, 1, 1), (1 + 5**0.5) / 2),
        (hf.solve_discrete_are, (0, 1, 3, 1), 3),
        (hf.solve_discrete_are, (2, 1, 0, 1), 3),
        (hf.solve_discrete_are, (2, 1, 1, 0), 1),
        (hf.solve_discrete_are, (-1, 1, 1, 1), (1 + 5**0.5) / 2),
        (hf.solve_discrete_are, (0.5, 0, 3, 1), 4),
        (hf.solve_discrete_are, (0.5, 1, 0, 1), 0),
        (
            hf.solve_discrete_are,
            ([[0, 1], [0, 0]], [[0], [1]], [[1, 2], [2, 4]], 1),
            [[1, 2], [2, 2 + 5**0.5]],
        ),
        (hf.solve_continuous_are, (1, 1, 0, 1), 2),
        (hf.solve_continuous_are, (0, 1, 4, 1), 2),
        (hf.solve_continuous_are, (-1, 0, 4, 1), 2),
        (
            hf.solve_continuous_are,
            ([[-1, 5], [0.1, -2]], [[1], [1]], np.zeros((2, 2)), 1),
            np.zeros((2, 2)),
        ),
        (
            hf.solve_continuous_are,
            ([[0, 1], [0, 0]], [[0], [1]], [[1, 0], [0, 2]], 1),
            [[2, 1], [1, 2]],
        ),
    ],
)
def test_known_riccati_solutions(context, function, operands, expected):
    found = function(*(np.atleast_2d(x).astype(float) for x in operands), context=context)
    np.testing.assert_allclose(found, np.atleast_2d(expected), rtol=1e-14, atol=1e-30)


@pytest.mark.parametrize(
    ("function", "operands", "message"),
    [
        (hf.solve_continuous_are, (1, 0, 1, 1), "no stabilising"),
        (hf.solve_continuous_are, (0, 1, 0, 1), "no stabilising"),
        (hf.solve_continuous_are, (0, 1, -1, 1), "no stabilising"),
        (
            hf.solve_continuous_are,
            ([[0, 1], [-1, 0]], [[0], [1]], np.zeros((2, 2)), 1),
            "no stabilising",
        ),
        (hf.solve_continuous_are, (np.eye(2), [[1], [1]], np.eye(2), 1), "no stabilising"),
        (hf.solve_continuous_are, (1, 1, 1, 0), "r is singular"),
        (hf.solve_discrete_are, (2, 0, 1, 1), "no stabilising"),
        (hf.solve_discrete_are, (1, 1, 0, 1), "no stabilising"),
        (hf.solve_discrete_are, (2 * np.eye(2), [[1], [3]], np.eye(2), 1), "no stabilising"),
        (hf.solve_discrete_are, (1, 1, np.inf, 1), "q holds NaN"),
    ],
)
def test_riccati_equations_without_a_solution(context, function, operands, message):
    with pytest.raises(hf.LinAlgError, match=message):
        function(*(np.atleast_2d(x).astype(float) for x in operands), context=context)


@pytest.mark.parametrize("n", [1, 2, 3, 50])
def test_tridiagonal_systems_are_pivoted(context, dtype, n):
    lower, diagonal, upper = (random((9, n), dtype, seed) for seed in range(3))
    diagonal[0] *= 1e-20 if n % 2 == 0 else 1
    a = diagonal[..., None] * np.eye(n) + lower[..., None] * np.eye(n, k=-1)
    a = a + upper[..., None] * np.eye(n, k=1)
    for b in random(n, dtype), random((9, n, 3), dtype):
        x = hf.solve_tridiagonal(lower[:, 1:], diagonal, upper[:, :-1], b, context=context)
        assert_solves(a, x, b)


def test_small_tridiagonal_systems():
    assert hf.solve_tridiagonal([1], [0, 0], [1], [2, 3]).tolist() == [3, 2]
    with pytest.raises(hf.LinAlgError, match="singular"):
        hf.solve_tridiagonal([1], [1, 1], [1], [2, 3])
    with pytest.raises(ValueError, match="one fewer than diagonal"):
        hf.solve_tridiagonal([1, 1], [1, 1], [1, 1], [2, 3])
