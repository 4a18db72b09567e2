"""The pseudoinverse and least squares, for changes that keep the rank."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._derivatives.registry import tangent
from hyperfold._derivatives.rules.notation import (
    adj,
    column,
    hermitian_part,
    mirrored,
    op,
    quotient,
    row,
)
from hyperfold._derivatives.rules.spectra import svdvals_tangent


def _at_constant_rank(x: Any, a: Any, da: Any) -> Any:
    """Golub and Pereyra's formula, with no product larger than a."""
    if a.shape[-2] < a.shape[-1]:
        return adj(_at_constant_rank(adj(x), adj(a), adj(da)))
    left, right = x @ adj(x) @ adj(da), adj(da) @ adj(x) @ x
    return left + right - (x @ da + left @ a) @ x - x @ a @ right


def _truncated(a: Any, da: Any, rcond: Any) -> Any:
    """Singular values under a caller's cutoff need not be small enough to count as zero."""
    u, s, vh = op("svd", a, full_matrices=0)
    v, is_dropped = adj(vh), s <= rcond * s[..., :1]
    inverses, m = quotient(1, s, is_dropped), adj(u) @ da @ v
    own, other = column(inverses), row(inverses)
    is_alike = column(is_dropped) == row(is_dropped)
    slopes = np.where(is_alike, -own * other, quotient(own - other, column(s) - row(s), is_alike))
    turns = quotient(own + other, column(s) + row(s), column(is_dropped) & row(is_dropped))
    inside = hermitian_part(m) * slopes + (adj(m) - m) / 2 * turns
    outside = (adj(da) @ u - v @ adj(m)) * other**2
    return (v @ inside + outside) @ adj(u) + (v * other**2) @ adj(da @ v - u @ m)


@tangent("pinv")
def _pinv(x: Any, a: Any, da: Any, *, rcond: float = -1, hermitian: int = 0) -> Any:
    a, da = (mirrored(a), mirrored(da)) if hermitian else (a, da)
    return _at_constant_rank(x, a, da) if rcond < 0 else _truncated(a, da, rcond)


@tangent("pinv_each")
def _pinv_each(x: Any, a: Any, rcond: Any, da: Any, _: Any, *, hermitian: int = 0) -> Any:
    a, da = (mirrored(a), mirrored(da)) if hermitian else (a, da)
    return _truncated(a, da, column(rcond))


@tangent("lstsq")
def _lstsq(results: Any, a: Any, b: Any, da: Any, db: Any, *, rcond: float = -1) -> Any:
    x, residuals, _, s = results
    is_vector = b.ndim == 1
    x, b, db = map(column, (x, b, db)) if is_vector else (x, b, db)
    inverse, rest, change = op("pinv", a, rcond=rcond), b - a @ x, db - da @ x
    if rcond < 0:
        free = adj(da) @ (adj(inverse) @ x)
        dx = inverse @ (change + adj(inverse) @ (adj(da) @ rest) - a @ free) + free
    else:
        dx = _truncated(a, da, rcond) @ b + inverse @ db
    dresiduals = (2 * (rest.conj() * change).real.sum(-2)).reshape(residuals.shape)
    return dx[..., 0] if is_vector else dx, dresiduals, None, svdvals_tangent(s, a, da)
