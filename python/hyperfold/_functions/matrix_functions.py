"""Functions of a square matrix."""

from __future__ import annotations

import math
from typing import Any, Unpack

import numpy as np

from hyperfold._base.arguments import flag, number
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import DEFINITE, Pairs, adjoint_of, check, equals, eye_like, one
from hyperfold._functions.record import NOT_FINITE, Attribute, Failing, call, function

__all__ = ["expm", "fractional_matrix_power", "logm", "nearest_psd", "sqrtm"]

_HERMITIAN = {"hermitian": Attribute(flag)}
_NOT_REAL = f"{NOT_FINITE}, is real with a negative eigenvalue"


@function("(n, n) -> (n, n)", aliases={"A": "a"})
def expm(a: Operand, *, hermitian: bool = False, **common: Unpack[Failing]) -> Array:
    """The matrix exponential, by scaling and squaring a Taylor polynomial.

    With `hermitian`, only the lower triangle is read. A matrix that holds NaN or infinity gives all
    NaN. No bundled kernel fails, so `errors` matters only for one that you have loaded.
    """
    return call("expm", "expm" + "_hermitian" * flag("expm", "hermitian", hermitian), (a,), common)


@function(
    "(n, n) -> (n, n)",
    fails_if=f"{_NOT_REAL}, or has a defective eigenvalue 0",
    options=_HERMITIAN,
    aliases={"A": "a"},
)
def sqrtm(a: Operand, *, hermitian: bool = False, **common: Unpack[Failing]) -> Array:
    """The principal square root, whose eigenvalues have no negative real part.

    A negative eigenvalue within rounding of zero counts as zero. With `hermitian`, only the lower
    triangle is read, and the method is faster.
    """


@function(
    "(n, n) -> (n, n)",
    fails_if=f"{_NOT_REAL}, or is singular",
    options=_HERMITIAN,
    aliases={"A": "a"},
)
def logm(a: Operand, *, hermitian: bool = False, **common: Unpack[Failing]) -> Array:
    """The principal logarithm, whose eigenvalues have imaginary parts in (-π, π].

    `hermitian` is as for `sqrtm`.
    """


@function(
    "(n, n) -> (n, n)",
    fails_if="`sqrtm` would, or `logm` for a negative `t`; for a whole `t`, `matrix_power`",
    options={"t": Attribute(number), **_HERMITIAN},
    aliases={"A": "a"},
)
def fractional_matrix_power(
    a: Operand, t: float, *, hermitian: bool = False, **common: Unpack[Failing]
) -> Array:
    """The principal power `expm(t * logm(a))`, for any real `t`. `hermitian` is as for `sqrtm`."""


@function("(n, n) -> (n, n)", fails_if=NOT_FINITE, options={"floor": Attribute(number)})
def nearest_psd(a: Operand, floor: float = 0, **common: Unpack[Failing]) -> Array:
    """The Hermitian matrix with no eigenvalue below `floor` that is nearest in the Frobenius norm.

    It reads both triangles, and returns unchanged a matrix that already qualifies.
    """


def _series(a: Array) -> Array:
    term = total = eye_like(a) + 0 * a
    for order in range(1, 60):
        term = term @ a / order
        total = total + term
    return total


def _projects(a: Array, x: Array) -> Pairs:
    """What was taken away is orthogonal to what is left."""
    return [(x, adjoint_of(x)), (x @ ((a + adjoint_of(a)) / 2 - x), 0)]


check(expm, lambda s: [3 * s.matrix()], equals(_series))
check(expm, lambda s: [np.tril(3 * s.matrix() + 2 * np.eye(s.n))], equals(_series))
check(expm, DEFINITE, equals(_series), hermitian=True)
for _a, _hermitian in (one("right_of_axis"), False), (DEFINITE, True):
    _options: dict[str, Any] = {
        "fails_on": math.nan,
        "on_cuda": _hermitian,
        "hermitian": _hermitian,
    }
    check(sqrtm, _a, lambda a, x: [(x @ x, a)], **_options)
    check(logm, _a, lambda a, x: [(_series(x), a)], **_options)
    check(fractional_matrix_power, _a, lambda a, x: [(x @ x @ x, a @ a)], t=2 / 3, **_options)
check(nearest_psd, one("matrix"), _projects, fails_on=math.nan)
