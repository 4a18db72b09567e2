"""Equations whose unknown is a matrix, and tridiagonal systems."""

from __future__ import annotations

import math
from typing import Any, Literal, Unpack

import numpy as np

from hyperfold._base.arguments import choice
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import Pairs, adjoint_of, check
from hyperfold._functions.record import NOT_FINITE, SINGULAR, Failing, function

__all__ = [
    "solve_continuous_are",
    "solve_continuous_lyapunov",
    "solve_discrete_are",
    "solve_discrete_lyapunov",
    "solve_sylvester",
    "solve_tridiagonal",
]

_NOT_UNIQUE = "a coefficient holds NaN or infinity, or the solution is not unique"
_NOT_STABILISING = f"{NOT_FINITE}, or there is no stabilising solution"


@function("(m, m), (n, n), (m, n) -> (m, n)", fails_if=_NOT_UNIQUE)
def solve_sylvester(a: Operand, b: Operand, q: Operand, **common: Unpack[Failing]) -> Array:
    """The x with a x + x b = q."""


@function("(n, n), (n, n) -> (n, n)", fails_if=_NOT_UNIQUE)
def solve_continuous_lyapunov(a: Operand, q: Operand, **common: Unpack[Failing]) -> Array:
    """The x with a x + x aᴴ = q."""


@function("(n, n), (n, n) -> (n, n)", fails_if=_NOT_UNIQUE)
def solve_discrete_lyapunov(
    a: Operand,
    q: Operand,
    method: Literal["direct", "bilinear"] | None = None,
    **common: Unpack[Failing],
) -> Array:
    """The x with a x aᴴ - x + q = 0. SciPy's `method` is accepted, and changes nothing."""
    choice("solve_discrete_lyapunov", "method", method, dict.fromkeys([None, "direct", "bilinear"]))
    return solve_discrete_lyapunov(a, q, **common)


@function(
    "(n, n), (n, m), (n, n), (m, m) -> (n, n)", fails_if=f"{_NOT_STABILISING}, or `r` is singular"
)
def solve_continuous_are(
    a: Operand, b: Operand, q: Operand, r: Operand, **common: Unpack[Failing]
) -> Array:
    """The x with aᴴ x + x a - x b r⁻¹ bᴴ x + q = 0 for which a - b r⁻¹ bᴴ x is stable.

    The Hermitian parts of `q` and `r` are used.
    """


@function("(n, n), (n, m), (n, n), (m, m) -> (n, n)", fails_if=_NOT_STABILISING)
def solve_discrete_are(
    a: Operand, b: Operand, q: Operand, r: Operand, **common: Unpack[Failing]
) -> Array:
    """The x with aᴴ x (a - b k) - x + q = 0 for which a - b k is stable.

    The gain k is (r + bᴴ x b)⁻¹ bᴴ x a. The Hermitian parts of `q` and `r` are used. `a` and `r`
    may be singular.
    """


@function("(n - 1), (n), (n - 1), (n, r) -> (n, r)", fails_if=SINGULAR)
def solve_tridiagonal(
    lower: Operand, diagonal: Operand, upper: Operand, b: Operand, **common: Unpack[Failing]
) -> Array:
    """Like `solve`, for the matrix with these three diagonals, with partial pivoting."""


def _plant(s: Any) -> list[Array]:
    return [s.matrix(), s.invertible() / 2, s.positive_definite(), np.eye(s.n)]


def _continuous_riccati(a: Array, b: Array, q: Array, _: Array, x: Array) -> Pairs:
    return [((adjoint_of(a) @ x + x @ a + q) / 16, x @ b @ adjoint_of(b) @ x / 16)]


def _discrete_riccati(a: Array, b: Array, q: Array, r: Array, x: Array) -> Pairs:
    gain = np.linalg.solve(r + adjoint_of(b) @ x @ b, adjoint_of(b) @ x @ a)
    return [(adjoint_of(a) @ x @ (a - b @ gain) + q, x)]


def _tridiagonal(lower: Array, diagonal: Array, upper: Array, b: Array, x: Array) -> Pairs:
    product = diagonal[..., None] * x
    product[..., 1:, :] += lower[..., None] * x[..., :-1, :]
    product[..., :-1, :] += upper[..., None] * x[..., 1:, :]
    return [(product, b)]


_ON_CPU: dict[str, Any] = {"on_cuda": False, "fails_on": math.nan}
check(
    solve_sylvester,
    lambda s: [s.right_of_axis(), s.right_of_axis(), s.matrix()],
    lambda a, b, q, x: [(a @ x + x @ b, q)],
    **_ON_CPU,
)
check(
    solve_continuous_lyapunov,
    lambda s: [s.right_of_axis(), s.matrix()],
    lambda a, q, x: [(a @ x + x @ adjoint_of(a), q)],
    **_ON_CPU,
)
check(
    solve_discrete_lyapunov,
    lambda s: [s.matrix() / 2, s.matrix()],
    lambda a, q, x: [(x - a @ x @ adjoint_of(a), q)],
    **_ON_CPU,
)
check(solve_continuous_are, _plant, _continuous_riccati, **_ON_CPU)
check(solve_discrete_are, _plant, _discrete_riccati, **_ON_CPU)
check(
    solve_tridiagonal,
    lambda s: [s.vector()[..., 1:] / 4, s.nonzero(), s.vector()[..., 1:] / 4, s.array(s.n, 2)],
    _tridiagonal,
    on_cuda=False,
)
