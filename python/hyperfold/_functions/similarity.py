"""The Schur and polar decompositions."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, Unpack

import numpy as np

from hyperfold._base.arguments import choice
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import NONE, SQUARE, Pairs, adjoint_of, check, one, orthonormal
from hyperfold._functions.record import NOT_FINITE, Attribute, Failing, call, function

__all__ = ["PolarResult", "SchurResult", "nearest_rotation", "polar", "schur"]


class SchurResult(NamedTuple):
    """a = Z @ T @ Zᴴ, with Z unitary."""

    T: Array
    Z: Array


class PolarResult(NamedTuple):
    """a = u @ p or p @ u, with p positive semidefinite."""

    u: Array
    p: Array


_OUTPUTS = {"real": "schur", "r": "schur", "complex": "schur_complex", "c": "schur_complex"}


@function("(n, n) -> (n, n), (n, n)", result=SchurResult, fails_if=NOT_FINITE)
def schur(
    a: Operand, output: Literal["real", "complex"] = "real", **common: Unpack[Failing]
) -> SchurResult:
    """The upper triangular T and the unitary Z with a = Z T Zᴴ, in no set order.

    For a real matrix T has a 2×2 block for each complex pair of eigenvalues, with their real part
    on its diagonal, unless `output` asks for complex results.
    """
    operation = choice("schur", "output", output, _OUTPUTS)
    result: SchurResult = call("schur", operation, (a,), common, SchurResult)
    return result


def _is_left(label: str, option: str, value: object) -> bool:
    return choice(label, option, value, {"right": False, "left": True})


@function(
    "(m, n) -> (m, n), (n, n)",
    result=PolarResult,
    fails_if=NOT_FINITE,
    options={"side": Attribute(_is_left, "left")},
)
def polar(
    a: Operand, side: Literal["right", "left"] = "right", **common: Unpack[Failing]
) -> PolarResult:
    """The u with orthonormal columns or rows and the positive semidefinite p with a = u p.

    For `side="left"` a = p u, and p is (m, m).
    """


@function("(n, n) -> (n, n)", fails_if=NOT_FINITE)
def nearest_rotation(a: Operand, **common: Unpack[Failing]) -> Array:
    """The orthogonal or unitary matrix of determinant +1 that is nearest in the Frobenius norm."""


def _schur_identities(a: Array, t: Array, z: Array) -> Pairs:
    return [(z @ t @ adjoint_of(z), a), orthonormal(z), (t, np.triu(t, int(t.imag.any()) - 1))]


def _rotation_identities(a: Array, r: Array) -> Pairs:
    """At the optimum, the skew part of rᴴ a is a multiple of the identity."""
    skew = adjoint_of(r) @ a - adjoint_of(a) @ r
    return [orthonormal(r), (skew, skew[..., :1, :1] * np.eye(a.shape[-1]))]


for _output in "real", "complex":
    check(
        schur,
        SQUARE,
        _schur_identities,
        unique=NONE,
        fails_on=math.nan,
        on_cuda=False,
        output=_output,
    )
check(
    polar,
    one("invertible"),
    lambda a, u, p: [(u @ p, a), orthonormal(u), (p, adjoint_of(p))],
    fails_on=math.nan,
)
check(polar, one("invertible", 3, 0), lambda a, u, p: [(p @ u, a), orthonormal(u)], side="left")
check(
    nearest_rotation, one("near_identity"), _rotation_identities, fails_on=math.nan, on_cuda=False
)
check(nearest_rotation, lambda s: [s.invertible().real], _rotation_identities, unique=NONE)
