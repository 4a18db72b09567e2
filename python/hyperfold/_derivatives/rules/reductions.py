"""Sums and norms. At a kink, a norm's derivative is a subgradient."""

from __future__ import annotations

import math
from typing import Any

from hyperfold._derivatives.registry import formula, tangent, transpose
from hyperfold._derivatives.rules.elementwise import direction
from hyperfold._derivatives.rules.notation import column, op, total

transpose("sum", 0)(lambda g, x: column(g))
transpose("inner", 0)(lambda g, x, y: column(g).conj() * y)
transpose("inner", 1)(lambda g, x, y: column(g) * x)


@tangent("norm")
def _norm(size: Any, x: Any, dx: Any, *, ord: float = 2) -> Any:
    size = column(size.real)
    if ord == 0:
        return None
    if ord == 2:
        return op("inner", direction(x, size), dx).real
    slopes = direction(x, abs(x))
    if math.isinf(ord):
        # The norm may have been rounded in another way than these magnitudes.
        is_extreme = abs(x) == column(op("norm", abs(x), ord=ord))
        weights = is_extreme.astype(abs(x).dtype)
        slopes = slopes * (weights / weights.sum(-1, keepdims=True))
    elif ord != 1:
        slopes = slopes * direction(abs(x), size) ** (ord - 1)
    return op("inner", slopes, dx).real


@formula("mixed_norm")
def _mixed_norm(a: Any, *, inner: float = 2, outer: float = 2) -> Any:
    if inner == outer != 0:
        return op("norm", a.copy().reshape(*a.shape[:-2], math.prod(a.shape[-2:])), ord=inner)
    return op("norm", op("norm", a, ord=inner), ord=outer)


@tangent("schatten_norm")
def _schatten_norm(size: Any, a: Any, da: Any, *, ord: float = math.inf) -> Any:
    if ord == 1:  # This form has higher derivatives at repeated singular values too.
        return total((op("polar", a)[0].conj() * da).real)
    u, s, vh = op("svd", a, full_matrices=0)
    ds = (u.conj() * (da @ vh.conj().mT)).real.sum(-2)
    return _norm(size, s, ds, ord=ord)


@formula("cond")
def _cond(a: Any, *, ord: float = math.inf, schatten: int = 1) -> Any:
    def norm(x: Any, order: float = ord) -> Any:
        if schatten:
            return op("schatten_norm", x, ord=order)
        if order == 2:
            return op("mixed_norm", x)
        return op("mixed_norm", x if math.isinf(order) else x.mT, inner=1, outer=order * math.inf)

    return norm(a) / norm(a, -ord) if schatten and math.isinf(ord) else norm(a) * norm(op("inv", a))
