"""The LU, Cholesky and QR factorisations, and the methods of the first two."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._derivatives.forward import zeros_like
from hyperfold._derivatives.registry import REASONS, formula, tangent, transpose
from hyperfold._derivatives.rules.notation import (
    adj,
    diagonal,
    identity,
    is_complex,
    lower,
    mirrored,
    null_space_tangent,
    on_diagonal,
    op,
    row,
    solving,
    total,
    upper,
    with_columns,
)
from hyperfold._derivatives.rules.solvers import adjoint_solver, transposed
from hyperfold._programs.traced import cast

REASONS["lu_rcond"] = REASONS["cho_rcond"] = "it may be an estimate, so use 1 / cond(a, 1)"
REASONS["qr_raw"] = 'that holds only for mode "raw", so use another'


def _over_upper(x: Any, r: Any) -> Any:
    """x r⁻¹"""
    return op("solve_triangular", r, x.mT, trans=1).mT


def _unit_lower(factors: Any) -> Any:
    return np.where(on_diagonal(factors), 1, lower(factors))


def _permuted(pivots: Any, swaps: Any, x: Any, trans: int = 0) -> Any:
    """P x or Pᵀ x, by solving with factors that are the identity."""
    return op("lu_solve", identity(x.mT), pivots, swaps, x, trans=trans)


@tangent("lu_factor")
def _lu_factor(results: Any, a: Any, da: Any) -> Any:
    factors, pivots, swaps = results
    moved = op("solve_triangular", factors, _permuted(pivots, swaps, da), lower=1, unit_diagonal=1)
    m = _over_upper(moved, factors)
    return (
        lower(_unit_lower(factors) @ lower(m, -1), -1) + upper(upper(m) @ upper(factors)),
        None,
        None,
    )


@tangent("lu_solve")
@with_columns
def _lu_solve(x: Any, *arrays: Any, trans: int = 0) -> Any:
    factors, pivots, swaps, _, dfactors, _, _, db = arrays
    change = lower(dfactors, -1) @ upper(factors) + _unit_lower(factors) @ upper(dfactors)
    if trans:
        moved = transposed(change, trans) @ _permuted(pivots, swaps, x)
    else:
        moved = _permuted(pivots, swaps, change @ x, trans=1)
    return op("lu_solve", factors, pivots, swaps, db - moved, trans=trans)


@transpose("lu_solve", 3)
def _lu_solve_transpose(g: Any, *arrays: Any, trans: int = 0) -> Any:
    return solving(adjoint_solver("lu_solve", *arrays[:3], trans=trans), g, arrays[3])


@tangent("lu_logdet")
def _lu_logdet(y: Any, factors: Any, pivots: Any, swaps: Any, dfactors: Any, *_: Any) -> Any:
    return (diagonal(dfactors) / diagonal(factors)).sum(-1)


formula("lu_inv")(lambda *lu: op("lu_solve", *lu, identity(lu[0])))


def _factor_tangent(factor: Any, da: Any) -> Any:
    """Of the lower Cholesky factor, for a Hermitian tangent."""
    m = op("solve_triangular", factor, adj(op("solve_triangular", factor, da, lower=1)), lower=1)
    return lower(factor @ np.where(on_diagonal(m), m.real / 2, lower(m)))


@tangent("cholesky")
def _cholesky(factor: Any, a: Any, da: Any, *, upper: int = 0) -> Any:
    if upper:
        return adj(_factor_tangent(adj(factor), mirrored(da, True)))
    return _factor_tangent(factor, mirrored(da))


@tangent("cho_update")
def _cho_update(new: Any, old: Any, x: Any, dold: Any, dx: Any, *, downdate: int = 0) -> Any:
    change = dx[..., None] * row(x.conj())
    half = lower(dold) @ adj(lower(old)) + (-change if downdate else change)
    return _factor_tangent(new, half + adj(half))


@tangent("cho_solve")
@with_columns
def _cho_solve(x: Any, factor: Any, b: Any, dfactor: Any, db: Any) -> Any:
    read, dread = lower(factor), lower(dfactor)
    return op("cho_solve", factor, db - dread @ (adj(read) @ x) - read @ (adj(dread) @ x))


transpose("cho_solve", 1)(lambda g, f, b: solving(lambda c: op("cho_solve", f, c), g, b))
formula("cho_inv")(lambda factor: op("cho_solve", factor, identity(factor)))
tangent("cho_logdet")(lambda y, f, df: 2 * (diagonal(df) / diagonal(f)).real.sum(-1))


@tangent("logdet_positive_definite")
def _logdet_positive_definite(y: Any, a: Any, da: Any) -> Any:
    return total((op("cho_inv", op("cholesky", a)).conj() * mirrored(da)).real)


@tangent("qr")
def _qr(results: Any, a: Any, da: Any) -> Any:
    k = min(a.shape[-2:])
    q, rest, r = results[0][..., :k], results[0][..., k:], results[1][..., :k, :]
    x = _over_upper(da[..., :k], r[..., :k])
    m = adj(q) @ x
    # This keeps R's diagonal real.
    turn = lower(m, -1) - adj(lower(m, -1))
    turn = np.where(on_diagonal(m), 1j * m.imag, turn) if is_complex(m) else turn
    dq = q @ turn if k == a.shape[-2] else q @ (turn - m) + x
    dr = upper((m - turn) @ r if k == a.shape[-1] else adj(q) @ da - turn @ r)
    if not rest.shape[-1]:
        return dq, dr
    drest = null_space_tangent(q, dq, rest, rest.shape[-1] == 1 and not is_complex(q))
    return np.concatenate([dq, drest], -1), np.concatenate(
        [dr, zeros_like(results[1][..., k:, :])], -2
    )


@tangent("qr_r")
def _qr_r(r: Any, a: Any, da: Any) -> Any:
    q, own = op("qr", a)
    # Another kernel may have chosen other signs.
    is_flipped = (diagonal(own).real < 0) != (diagonal(r).real < 0)
    return _qr((np.where(row(is_flipped), -q, q), r), a, da)[1]


def _selection(order: Any, like: Any) -> Any:
    positions = np.arange(order.shape[-1], dtype=np.float32)[:, None]
    return cast(row(cast(order, positions.dtype)) == positions, like.dtype)


@tangent("qr_pivoted")
def _qr_pivoted(results: Any, a: Any, da: Any) -> Any:
    return *_qr(results[:2], a, da @ _selection(results[2], a)), None


@tangent("qr_r_pivoted")
def _qr_r_pivoted(results: Any, a: Any, da: Any) -> Any:
    selection = _selection(results[1], a)
    return _qr_r(results[0], a @ selection, da @ selection), None
