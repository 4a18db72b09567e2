"""Eigenvalues and singular values. Half-precision matrices give single-precision results."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Unpack

import numpy as np

from hyperfold._base.arguments import choice, flag, integers
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import (
    DEFINITE,
    NONE,
    RECTANGLES,
    SQUARE,
    Pairs,
    adjoint_of,
    check,
    diagonal,
    one,
    orthonormal,
)
from hyperfold._functions.record import NOT_FINITE, Attribute, Failing, call, function

__all__ = [
    "DominantEigResult",
    "EigResult",
    "EighResult",
    "SVDResult",
    "dominant_eig",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "principal_eigenvector",
    "svd",
    "svdvals",
]


class EighResult(NamedTuple):
    """Ascending eigenvalues, and orthonormal eigenvectors as columns."""

    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    """Complex eigenvalues, and right eigenvectors of unit length as columns."""

    eigenvalues: Array
    eigenvectors: Array


class DominantEigResult(NamedTuple):
    """The eigenvalue of largest magnitude, and its eigenvector."""

    eigenvalue: Array
    eigenvector: Array


class SVDResult(NamedTuple):
    """a = U @ diag(S) @ Vh, with S descending."""

    U: Array
    S: Array
    Vh: Array


def _is_upper(label: str, option: str, value: object) -> bool:
    return choice(label, option, value, {"L": False, "U": True, "l": False, "u": True})


_TRIANGLE = {"UPLO": Attribute(_is_upper, "upper")}
_NOT_DEFINITE = f"{NOT_FINITE}, or `b` is not positive definite"


def _variant(
    name: str,
    a: Operand,
    b: Operand,
    side: object,
    subset: Sequence[int] | None,
    common: Failing,
    result: type | None = None,
) -> Array:
    attributes = {"upper": int(_is_upper(name, "UPLO", side))}
    if subset is not None:
        ends = integers(name, "subset_by_index", subset)
        if len(ends) != 2 or min(ends) < 0:
            raise ValueError(f"{name}: subset_by_index is {ends}; expected two indices, from 0 up")
        attributes |= {"first": ends[0], "last": ends[1]}
    if b is not None:
        return call(name, f"{name}_pencil", (a, b), common, result, **attributes)
    return call(name, name + "_subset" * (subset is not None), (a,), common, result, **attributes)


@function(
    "(n, n) -> real (n), (n, n)", result=EighResult, fails_if=_NOT_DEFINITE, options=_TRIANGLE
)
def eigh(
    a: Operand,
    UPLO: Literal["L", "U"] = "L",
    *,
    b: Operand = None,
    subset_by_index: Sequence[int] | None = None,
    **common: Unpack[Failing],
) -> EighResult:
    """Of a Hermitian matrix, from one triangle: ascending eigenvalues, and vectors as columns.

    With a positive definite `b`, read from the same triangle, it solves a v = w b v, and vᴴ b v is
    1. `subset_by_index` gives the first and the last index of the eigenvalues to return.
    """
    result: EighResult = _variant("eigh", a, b, UPLO, subset_by_index, common, EighResult)
    return result


@function("(n, n) -> real (n)", fails_if=_NOT_DEFINITE, options=_TRIANGLE)
def eigvalsh(
    a: Operand,
    UPLO: Literal["L", "U"] = "L",
    *,
    b: Operand = None,
    subset_by_index: Sequence[int] | None = None,
    **common: Unpack[Failing],
) -> Array:
    """The eigenvalues that `eigh` gives."""
    return _variant("eigvalsh", a, b, UPLO, subset_by_index, common)


@function("(n, n) -> complex (n), complex (n, n)", result=EigResult, fails_if=NOT_FINITE)
def eig(a: Operand, **common: Unpack[Failing]) -> EigResult:
    """Eigenvalues and right eigenvectors, always as complex arrays, in no set order.

    Each vector has unit length, and its largest component is real and positive.
    """


@function("(n, n) -> complex (n)", fails_if=NOT_FINITE)
def eigvals(a: Operand, **common: Unpack[Failing]) -> Array:
    """The eigenvalues, always as a complex array, in no set order."""


@function("(n, n) -> complex (), complex (n)", result=DominantEigResult, fails_if=NOT_FINITE)
def dominant_eig(a: Operand, **common: Unpack[Failing]) -> DominantEigResult:
    """The eigenvalue of largest magnitude and its eigenvector, both complex.

    Among equal magnitudes the largest real part wins, then the largest imaginary part. Values
    within rounding error, 16 √n eps times that magnitude, count as equal.
    """


@function("(n, n) -> complex (n)", fails_if=NOT_FINITE)
def principal_eigenvector(a: Operand, **common: Unpack[Failing]) -> Array:
    """The eigenvector that `dominant_eig` gives."""


@function(
    "(m, n) -> (m, m), real (k), (n, n)",
    result=SVDResult,
    fails_if=NOT_FINITE,
    options={"full_matrices": Attribute(flag)},
)
def svd(
    a: Operand,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    **common: Unpack[Failing],
) -> Array:
    """The singular value decomposition, as `numpy.linalg.svd`.

    Without `full_matrices` the factors are (m, k) and (k, n), and without `compute_uv` it returns
    the singular values alone. With `hermitian`, only the lower triangle is read.
    """
    full = flag("svd", "full_matrices", full_matrices)
    suffix = "_hermitian" if flag("svd", "hermitian", hermitian) else ""
    if not flag("svd", "compute_uv", compute_uv):
        return call("svd", "svdvals" + suffix, (a,), common)
    return call(
        "svd", "svd" + suffix, (a,), common, SVDResult, full_matrices=None if suffix else full
    )


@function("(m, n) -> real (k)", fails_if=NOT_FINITE)
def svdvals(a: Operand, **common: Unpack[Failing]) -> Array:
    """The singular values, descending."""


def _power_sums(a: Array, values: Array) -> Pairs:
    return [(values.sum(-1), diagonal(a).sum(-1)), ((values**2).sum(-1), diagonal(a @ a).sum(-1))]


def _eigh_identities(a: Array, w: Array, v: Array) -> Pairs:
    return [(a @ v, v * w[..., None, :]), orthonormal(v)]


def _eig_identities(a: Array, w: Array, v: Array) -> Pairs:
    return [(a @ v, v * w[..., None, :]), (diagonal(adjoint_of(v) @ v), 1), *_power_sums(a, w)]


def _svd_identities(a: Array, u: Array, s: Array, vh: Array) -> Pairs:
    k = s.shape[-1]
    product = u[..., :k] * s[..., None, :] @ vh[..., :k, :]
    return [(product, a), orthonormal(u), orthonormal(adjoint_of(vh)), (s, -np.sort(-np.abs(s)))]


for _side in "LU":
    check(eigh, DEFINITE, _eigh_identities, unique=slice(1), fails_on=math.nan, UPLO=_side)
check(eigvalsh, DEFINITE, _power_sums, fails_on=math.inf)
check(
    eigh,
    lambda s: [s.positive_definite(), s.positive_definite()],
    lambda a, b, w, v: [
        (a @ v, b @ v * w[..., None, :]),
        (adjoint_of(v) @ b @ v, np.eye(a.shape[-1])),
    ],
    unique=slice(1),
    through=lambda a, b, **more: eigh(a, b=b, **more),
)
check(eigh, DEFINITE, _eigh_identities, unique=slice(1), least=2, subset_by_index=(1, 1))
check(eigvalsh, DEFINITE, least=2, subset_by_index=(0, 1))
check(
    eigvalsh,
    lambda s: [(a := s.positive_definite()), 2 * a],
    lambda a, b, w: [(w, 0.5)],
    through=lambda a, b, **more: eigvalsh(a, b=b, **more),
)
check(eig, SQUARE, _eig_identities, unique=NONE, fails_on=math.nan)
check(eigvals, SQUARE, _power_sums, unique=NONE, fails_on=math.inf)
check(
    dominant_eig,
    one("separated"),
    lambda a, w, v: [((a @ v[..., None])[..., 0], w[..., None] * v)],
    unique=slice(1),
    fails_on=math.nan,
    least=1,
)
check(principal_eigenvector, one("separated"), fails_on=math.nan, least=1)
for _extra, _full in itertools.product(RECTANGLES, (False, True)):
    _a = one("matrix", *_extra)
    check(svd, _a, _svd_identities, unique=slice(1, 2), fails_on=math.nan, full_matrices=_full)
check(
    svdvals,
    one("matrix", 0, 2),
    lambda a, s: [((s**2).sum(-1), (abs(a) ** 2).sum((-2, -1)))],
    fails_on=math.inf,
)
