"""The polar factors and the nearest rotation, which divide only by sums of singular values."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._derivatives.registry import tangent, transpose
from hyperfold._derivatives.rules.notation import (
    adj,
    as_one,
    column,
    hermitian_part,
    identity,
    is_complex,
    on_diagonal,
    op,
    quotient,
    resolved,
    row,
)


@as_one
def lyapunov(p: Any, c: Any, *, is_skew: bool = False) -> Any:
    """The x with p x + x p = c, for a Hermitian p. A real, skew c lets one eigenvalue be zero."""
    w, v = op("eigh", p)
    sums = resolved(column(w) + row(w), w)
    return v @ quotient(adj(v) @ c @ v, sums, on_diagonal(p) & is_skew) @ adj(v)


tangent("lyapunov")(lambda x, p, c, dp, dc, **how: lyapunov(p, dc - dp @ x - x @ dp, **how))
transpose("lyapunov", 1)(lambda g, p, c, **how: lyapunov(p, g, **how))


def _unitary_tangent(u: Any, a: Any, da: Any) -> Any:
    if a.shape[-2] < a.shape[-1]:
        return adj(_unitary_tangent(adj(u), adj(a), adj(da)))
    p, m = hermitian_part(adj(u) @ a), adj(u) @ da
    turn = lyapunov(p, m - adj(m))
    du = u @ ((turn - adj(turn)) / 2)
    return du if a.shape[-2] == a.shape[-1] else du + adj(op("solve", p, adj(da - u @ m)))


@tangent("polar")
def polar_tangents(results: Any, a: Any, da: Any, *, left: int = 0) -> Any:
    u = results[0]
    du = _unitary_tangent(u, a, da)
    return du, hermitian_part(da @ adj(u) + a @ adj(du) if left else adj(u) @ da + adj(du) @ a)


@tangent("nearest_rotation")
def _nearest_rotation(r: Any, a: Any, da: Any) -> Any:
    p, m = hermitian_part(adj(r) @ a), adj(r) @ da
    turn = lyapunov(p, m - adj(m), is_skew=not is_complex(r))
    if is_complex(r):  # The determinant stays 1 only if the turn has no trace.
        share = lyapunov(p, identity(p))
        ratio = np.trace(turn, 0, -2, -1) / np.trace(share, 0, -2, -1)
        turn = turn - ratio[..., None, None] * share
    return r @ ((turn - adj(turn)) / 2)
