"""Determinants. That of `det` is the adjugate, which singular matrices have too."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._derivatives.registry import formula, tangent, transpose
from hyperfold._derivatives.rules.notation import (
    adj,
    as_one,
    column,
    diagonal,
    is_complex,
    largest,
    on_diagonal,
    op,
    row,
    total,
)
from hyperfold._programs.recording import recording
from hyperfold._programs.traced import Traced, lift

tangent("logdet")(lambda y, a, da: total(op("inv", a).mT * da))


@tangent("slogdet")
def _slogdet(results: Any, a: Any, da: Any) -> Any:
    change = total(op("inv", a).mT * da)
    return 1j * change.imag * results[0] if is_complex(a) else None, change.real


@tangent("det")
def _det(y: Any, a: Any, da: Any) -> Any:
    n = a.shape[-1]
    if n <= 1:
        return total(da)
    if n == 2:
        return total(a[..., ::-1, ::-1] * np.array([[1, -1], [-1, 1]], np.float32) * da)
    if n == 3:
        b, near, far = np.tile(a, (2, 2)), slice(1, 4), slice(2, 5)
        minors = b[..., near, near] * b[..., far, far] - b[..., near, far] * b[..., far, near]
        return total(minors * da)
    return total(adjugate(a).mT * da)


def _singular_form(a: Any) -> tuple[Any, Any, Any, Any]:
    """U, the singular values, V, and the factor by which their adjugate differs from a's."""
    is_finite = largest(a) < np.inf
    u, s, vh = op("svd", np.where(is_finite, a, 0))
    phase = (op("det", u) * op("det", vh))[..., None, None]
    return u, s, adj(vh), np.where(is_finite, phase, np.nan)


def _products(s: Any, *, pairs: bool) -> Any:
    """As a matrix, the product of the values without those of the row and perhaps the column."""
    zeros, logs = (s == 0).astype(s.dtype), np.log(np.where(s == 0, 1, s))

    def rest(x: Any) -> Any:
        others = column(x.sum(-1, keepdims=True) - x)
        return others - row(x) if pairs else others

    return np.where(rest(zeros) > 0, 0, np.exp(rest(logs)))


@as_one
def adjugate(a: Any) -> Any:
    # A tiny pivot cancels between the determinant and the inverse, if both use the same factors.
    factors, *exchanges = op("lu_factor", a, allow_singular=1)
    det = op("lu_det", factors, *exchanges)[..., None, None]
    regular = np.where(on_diagonal(a) & (factors == 0), 1, factors)
    result = det * op("lu_inv", regular, *exchanges)
    is_lost = ~((abs(det) >= np.finfo(a.dtype).tiny) & (largest(result) < np.inf))

    def by_svd(*_: Any) -> Any:
        u, s, v, phase = _singular_form(a)
        exact = phase * (v @ (_products(s, pairs=False) * adj(u)))
        return [np.where(is_lost, exact, result).window], [lift(False).window]

    # A loop of at most one pass is a branch.
    (last,) = recording().loop((result.window,), (is_lost.any().window,), by_svd, max_steps=1)
    return Traced(last)


@as_one
def adjugate_tangent(a: Any, da: Any) -> Any:
    u, s, v, phase = _singular_form(a)
    m, weights = adj(u) @ da @ v, np.where(on_diagonal(a), 0, _products(s, pairs=True))
    change = np.where(on_diagonal(a), weights @ column(diagonal(m)), -(weights * m))
    return phase * (v @ change @ adj(u))


tangent("adjugate")(lambda y, a, da: adjugate_tangent(a, da))
transpose("adjugate_tangent", 1)(lambda g, a, da: adj(adjugate_tangent(a, adj(g))))


@formula("adjugate_tangent")
def _by_inverse(a: Any, da: Any) -> Any:
    inverse = op("inv", a)
    change = total(inverse.mT * da)[..., None, None] * inverse - inverse @ da @ inverse
    return op("det", a)[..., None, None] * change
