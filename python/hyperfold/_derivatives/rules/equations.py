"""Matrix equations, by differentiating each equation."""

from __future__ import annotations

from typing import Any

from hyperfold._derivatives.registry import tangent, transpose
from hyperfold._derivatives.rules.notation import adj, hermitian_part, op

_CONTINUOUS, _DISCRETE = "solve_continuous_lyapunov", "solve_discrete_lyapunov"

transpose("solve_sylvester", 2)(lambda g, a, b, q: op("solve_sylvester", adj(a), adj(b), g))
transpose(_CONTINUOUS, 1)(lambda g, a, q: op(_CONTINUOUS, adj(a), g))
transpose(_DISCRETE, 1)(lambda g, a, q: op(_DISCRETE, adj(a), g))


@tangent("solve_sylvester")
def _sylvester(x: Any, a: Any, b: Any, q: Any, da: Any, db: Any, dq: Any) -> Any:
    return op("solve_sylvester", a, b, dq - da @ x - x @ db)


@tangent(_CONTINUOUS)
def _continuous_lyapunov(x: Any, a: Any, q: Any, da: Any, dq: Any) -> Any:
    return op(_CONTINUOUS, a, dq - da @ x - x @ adj(da))


@tangent(_DISCRETE)
def _discrete_lyapunov(x: Any, a: Any, q: Any, da: Any, dq: Any) -> Any:
    return op(_DISCRETE, a, dq + da @ x @ adj(a) + a @ x @ adj(da))


# The gain is optimal, so its own change drops out of both Riccati equations.


@tangent("solve_continuous_are")
def _continuous_riccati(x: Any, a: Any, b: Any, q: Any, r: Any, *tangents: Any) -> Any:
    da, db, dq, dr = tangents
    gain = op("solve", hermitian_part(r), adj(b) @ x)
    change = 2 * x @ (da - db @ gain) + adj(gain) @ dr @ gain + dq
    return op(_CONTINUOUS, adj(a - b @ gain), -hermitian_part(change))


@tangent("solve_discrete_are")
def _discrete_riccati(x: Any, a: Any, b: Any, q: Any, r: Any, *tangents: Any) -> Any:
    da, db, dq, dr = tangents
    gain = op("solve", hermitian_part(r) + adj(b) @ x @ b, adj(b) @ x @ a)
    closed = a - b @ gain
    change = 2 * adj(closed) @ x @ (da - db @ gain) + adj(gain) @ dr @ gain + dq
    return op(_DISCRETE, adj(closed), hermitian_part(change))
