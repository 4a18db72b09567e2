"""Linear systems and inverses."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._derivatives.forward import zeros_like
from hyperfold._derivatives.registry import tangent, transpose
from hyperfold._derivatives.rules.notation import (
    adj,
    column,
    lower,
    op,
    solving,
    upper,
    with_columns,
)

tangent("solve")(with_columns(lambda x, a, b, da, db: op("solve", a, db - da @ x)))
transpose("solve", 1)(lambda g, a, b: solving(lambda c: op("solve", adj(a), c), g, b))
tangent("inv")(lambda y, a, da: -(y @ da @ y))


def transposed(a: Any, trans: int) -> Any:
    return (a, a.mT, adj(a))[trans]


def adjoint_solver(name: str, *factors: Any, trans: int = 0, **attributes: Any) -> Any:
    """Solves with the adjoint of the matrix that the operation solves with."""
    if trans == 1:
        return lambda c: op(name, *factors, c.conj(), trans=0, **attributes).conj()
    return lambda c: op(name, *factors, c, trans=2 - trans, **attributes)


@tangent("solve_triangular")
@with_columns
def _triangular(x: Any, a: Any, b: Any, da: Any, db: Any, **how: int) -> Any:
    unit = how.get("unit_diagonal", 0)
    read = lower(da, -unit) if how.get("lower") else upper(da, unit)
    return op("solve_triangular", a, db - transposed(read, how.get("trans", 0)) @ x, **how)


@transpose("solve_triangular", 1)
def _triangular_transpose(g: Any, a: Any, b: Any, **how: int) -> Any:
    return solving(adjoint_solver("solve_triangular", a, **how), g, b)


@tangent("solve_tridiagonal")
@with_columns
def _tridiagonal(x: Any, *arrays: Any) -> Any:
    *diagonals, _, dlower, dmain, dupper, db = arrays
    below, above = column(dlower) * x[..., :-1, :], column(dupper) * x[..., 1:, :]
    zeros = zeros_like(x[..., :1, :])
    change = np.concatenate([zeros, below], -2) + np.concatenate([above, zeros], -2)
    return op("solve_tridiagonal", *diagonals, db - column(dmain) * x - change)


@transpose("solve_tridiagonal", 3)
def _tridiagonal_transpose(g: Any, below: Any, main: Any, above: Any, b: Any) -> Any:
    diagonals = above.conj(), main.conj(), below.conj()
    return solving(lambda c: op("solve_tridiagonal", *diagonals, c), g, b)
