"""Functions of a matrix. No rule here divides by a gap, so all hold at repeated eigenvalues."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._derivatives.forward import push
from hyperfold._derivatives.registry import formula, tangent, transpose
from hyperfold._derivatives.rules.notation import (
    adj,
    as_one,
    column,
    held,
    hermitian_part,
    identity,
    is_complex,
    largest,
    mirrored,
    op,
    quotient,
    row,
)
from hyperfold._derivatives.rules.polar import polar_tangents
from hyperfold._derivatives.rules.products import power_by_squaring
from hyperfold._programs.graphs import draft

# `function` is the name of an operation, and `t` its exponent or floor, if it has one.


def _by_blocks(a: Any, e: Any, *, function: str, t: float | None = None) -> Any:
    """The function of [[a, e], [0, a]] has the derivative along e in its corner."""
    a, e = np.broadcast_arrays(a, e)
    n, size, own = a.shape[-1], held(largest(a)), held(largest(e))
    # Were e much larger or smaller than a, it would cost digits. It must not fail the call either.
    size, is_finite, own = np.where(size > 0, size, 1), own < np.inf, np.where(own > 0, own, 1)
    scaled = np.where(is_finite, e / own * size, 0)
    blocks = np.block([[a, scaled], [np.zeros_like(a), a]])
    result = op(function, blocks, **({} if t is None else {"t": t}))
    return np.where(is_finite, result[..., :n, n:] / size * own, np.nan)


@as_one
def frechet(a: Any, e: Any, **which: Any) -> Any:
    return _by_blocks(a, e, **which)


formula("frechet")(_by_blocks)
transpose("frechet", 1)(lambda g, a, e, **which: adj(frechet(a, adj(g), **which)))


def _divided_differences(w: Any, function: str, t: float, has_phases: bool) -> Any:
    """(f(x) - f(y)) / (x - y) for each pair of eigenvalues, in forms that do not cancel."""
    if function == "nearest_psd":
        x, y, raised = column(w), row(w), np.maximum(w, t)
        crossing = quotient(column(raised) - row(raised), x - y, x == y)
        return np.where((x >= t) & (y >= t), 1, crossing)
    if function == "expm":
        high, gap = np.maximum(column(w), row(w)), abs(column(w) - row(w))
        return np.exp(high) * np.where(gap == 0, 1, -np.expm1(-gap) / gap)
    # A real matrix has got this far only if its negative eigenvalues are rounding errors.
    sizes = abs(w) if has_phases else np.maximum(w, 0)
    high, low = np.maximum(column(sizes), row(sizes)), np.minimum(column(sizes), row(sizes))
    gap = high - low
    ratio = np.log1p(gap / low)
    if function == "logm":
        close = np.where(gap == 0, 1 / high, ratio / gap)
    else:
        close = np.where(gap == 0, t * high ** (t - 1), high**t * -np.expm1(-t * ratio) / gap)
    if not has_phases:
        return close
    values = np.log(w + 0j) if function == "logm" else (w + 0j) ** t
    phase = 1 if function == "logm" else complex(np.exp(1j * np.pi * t))
    across = (column(values) - row(values)) / (column(w) - row(w))
    x, y = column(w < 0), row(w < 0)
    return np.where(x != y, across, np.where(x, -phase * close, close))


@as_one
def hermitian_frechet(a: Any, e: Any, *, function: str, t: float | None = None) -> Any:
    """Daleckii and Krein's formula."""
    w, v = op("eigh", a)
    weights = _divided_differences(w, function, t or 0, is_complex(a))
    return v @ (weights * (adj(v) @ e @ v)) @ adj(v)


@transpose("hermitian_frechet", 1)
def _hermitian_transpose(g: Any, a: Any, e: Any, **which: Any) -> Any:
    return adj(hermitian_frechet(a, adj(g), **which))


@formula("hermitian_frechet")
def _for_higher_orders(a: Any, e: Any, *, function: str, t: float | None = None) -> Any:
    if is_complex(a) and function in ("logm", "fractional_matrix_power"):
        # A quarter turn takes negative eigenvalues off the branch cut, where rounding picks sides.
        phase = complex(np.exp(0.5j * np.pi * (t or 0)))
        return phase * frechet(-1j * a, -1j * e, function=function, t=t)
    if function != "nearest_psd":
        return frechet(a, e, function=function, t=t)
    # The positive part of a matrix is the mean of itself and its polar factor p.
    shifted = a - t * identity(a)
    return (e + polar_tangents(op("polar", shifted), shifted, hermitian_part(e))[1]) / 2


def _tangent(a: Any, da: Any, hermitian: int, function: str, t: float | None = None) -> Any:
    if hermitian:
        return hermitian_frechet(mirrored(a), mirrored(da), function=function, t=t)
    return frechet(a, da, function=function, t=t)


tangent("expm")(lambda y, a, da: _tangent(a, da, 0, "expm"))
tangent("expm_hermitian")(lambda y, a, da: _tangent(a, da, 1, "expm"))
tangent("logm")(lambda y, a, da, *, hermitian=0: _tangent(a, da, hermitian, "logm"))


@tangent("sqrtm")
def _sqrtm(y: Any, a: Any, da: Any, *, hermitian: int = 0) -> Any:
    if hermitian:
        return _tangent(a, da, 1, "fractional_matrix_power", 0.5)
    return op("solve_sylvester", y, y, da)


@tangent("fractional_matrix_power")
def _power(y: Any, a: Any, da: Any, *, hermitian: int = 0, t: float = 1) -> Any:
    if t != int(t):
        return _tangent(a, da, hermitian, "fractional_matrix_power", t)
    a, da = (mirrored(a), mirrored(da)) if hermitian else (a, da)
    graph, _ = draft(lambda x: [power_by_squaring(x, exponent=int(t))], [a])
    return push(graph, [a], [da])[1][0]


@tangent("nearest_psd")
def _nearest_psd(y: Any, a: Any, da: Any, *, floor: float = 0) -> Any:
    change = hermitian_frechet(
        hermitian_part(a), hermitian_part(da), function="nearest_psd", t=floor
    )
    return hermitian_part(change)
