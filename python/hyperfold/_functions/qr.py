"""The QR factorisation."""

from __future__ import annotations

from typing import Literal, NamedTuple, Unpack

import numpy as np

from hyperfold._base.arguments import choice, flag
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import (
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
from hyperfold._functions.record import Computing, call, function

__all__ = ["PivotedQRResult", "QRResult", "qr"]


class QRResult(NamedTuple):
    """a = Q @ R."""

    Q: Array
    R: Array


class PivotedQRResult(NamedTuple):
    """a[:, P] = Q @ R."""

    Q: Array
    R: Array
    P: Array


# Each mode's operation, result type and attributes.
_MODES: dict[str, tuple[str, type | None, dict[str, int]]] = {
    "reduced": ("qr", QRResult, {}),
    "complete": ("qr", QRResult, {"complete": 1}),
    "r": ("qr_r", None, {}),
    "raw": ("qr_raw", None, {}),
}
_PIVOTED_MODES: dict[str, tuple[str, type | None, dict[str, int]]] = {
    "reduced": ("qr_pivoted", PivotedQRResult, {}),
    "complete": ("qr_pivoted", PivotedQRResult, {"complete": 1}),
    "r": ("qr_r_pivoted", None, {}),
}


@function("(m, n) -> (m, k), (k, n)", result=QRResult)
def qr(
    a: Operand,
    mode: Literal["reduced", "complete", "r", "raw"] = "reduced",
    *,
    pivoting: bool = False,
    **common: Unpack[Computing],
) -> Array:
    """The Householder QR factorisation. NumPy's modes "complete", "r" and "raw" work too.

    With `pivoting` a last result P orders the columns, so that a[:, P] = Q R and the sizes on R's
    diagonal descend; there is then no mode "raw". A matrix that holds NaN or infinity gives factors
    of NaN.
    """
    modes = _PIVOTED_MODES if flag("qr", "pivoting", pivoting) else _MODES
    operation, result, attributes = choice("qr", "mode", mode, modes)
    return call("qr", operation, (a,), common, result, **attributes)


def _identities(a: Array, q: Array, r: Array) -> Pairs:
    return [(q @ r, a), orthonormal(q), (r, np.triu(r))]


def _pivoted_identities(a: Array, q: Array, r: Array, order: Array) -> Pairs:
    sizes = abs(diagonal(r))
    permuted = np.take_along_axis(a, order.real.astype(int)[..., None, :], -1)
    return [*_identities(permuted, q, r), (sizes, -np.sort(-sizes))]


_TALL = one("matrix", 3, 0)
for _extra in RECTANGLES:
    check(qr, one("matrix", *_extra), _identities, unique=NONE)
check(qr, _TALL, _identities, unique=NONE, mode="complete")
check(qr, _TALL, lambda a, r: [(adjoint_of(r) @ r, adjoint_of(a) @ a)], unique=NONE, mode="r")
check(qr, one("near_identity", 3, 0), mode="raw")
check(qr, SQUARE, _pivoted_identities, unique=NONE, on_cuda=False, pivoting=True)
check(
    qr,
    _TALL,
    lambda a, r, _: [((abs(r) ** 2).sum((-2, -1)), (abs(a) ** 2).sum((-2, -1)))],
    unique=NONE,
    on_cuda=False,
    mode="r",
    pivoting=True,
)
