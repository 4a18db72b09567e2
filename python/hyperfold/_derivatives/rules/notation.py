"""The shorthand in which rules are written. Matrices are the last two axes, as everywhere."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperfold._derivatives.registry import Rule, tangent, transpose
from hyperfold._programs.traced import call, composite, lift


def op(name: str, *inputs: Any, **attributes: Any) -> Any:
    """Calls `hyperfold.<name>` of the catalogue."""
    results = call(f"hyperfold.{name}", *map(lift, inputs), attributes=attributes)
    return results[0] if len(results) == 1 else results


def as_one(implementation: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function one step, whose rules are registered under its name."""
    name = implementation.__name__
    return functools.wraps(implementation)(functools.partial(composite, name, implementation))


def adj(x: Any) -> Any:
    return x.conj().mT


def is_complex(x: Any) -> bool:
    return bool(x.dtype.kind == "c")


def column(x: Any) -> Any:
    return x[..., None]


def row(x: Any) -> Any:
    return x[..., None, :]


def diagonal(x: Any) -> Any:
    return np.diagonal(x, 0, -2, -1)


def on_diagonal(x: Any) -> Any:
    return np.eye(*x.shape[-2:], dtype=bool)


def identity(x: Any) -> Any:
    return lift(np.eye(x.shape[-1], dtype=x.dtype))


def _on_or_below(x: Any, offset: int = 0) -> Any:
    return np.tri(x.shape[-2], x.shape[-1], offset, np.bool_)


def lower(x: Any, offset: int = 0) -> Any:
    return np.where(_on_or_below(x, offset), x, 0)


def upper(x: Any, offset: int = 0) -> Any:
    return np.where(_on_or_below(x, offset - 1), 0, x)


def mirrored(x: Any, from_upper: bool = False) -> Any:
    """The Hermitian matrix that a function sees when it reads one triangle."""
    x = adj(x) if from_upper else x
    full = np.where(_on_or_below(x), x, adj(x))
    return np.where(on_diagonal(x), x.real, full) if is_complex(x) else full


def hermitian_part(x: Any) -> Any:
    return (x + adj(x)) / 2


def total(x: Any) -> Any:
    """The sum of each matrix's elements."""
    return x.sum(-1).sum(-1)


def largest(x: Any) -> Any:
    """The largest magnitude in each matrix, with both axes kept."""
    return op("mixed_norm", x, inner=np.inf, outer=np.inf)[..., None, None]


def resolved(divisors: Any, values: Any) -> Any:
    """Sums or differences of a matrix's eigenvalues or singular values, as a matrix, with NaN for
    those that rounding could account for. What is divided by one of those has no derivative."""
    noise = 4 * values.shape[-1] * float(np.finfo(values.dtype).eps) * largest(row(values))
    return np.where(abs(divisors) <= noise, np.nan, divisors)


def quotient(x: Any, divisors: Any, is_left_out: Any) -> Any:
    return x * np.where(is_left_out, 0, 1 / np.where(is_left_out, 1, divisors))


@as_one
def undefined(x: Any) -> Any:
    """Marks the tangent of a result that has none. It is harmless if that result is not used."""
    return np.where(x == 0, x, np.nan)


@as_one
def held(x: Any) -> Any:
    """The same values, with no derivative."""
    return x


transpose("undefined", 0)(lambda g, x: undefined(g))
tangent("held")(lambda y, x, dx: None)


def null_space_tangent(basis: Any, dbasis: Any, rest: Any, is_unique: bool) -> Any:
    """The tangent of the columns that complete an orthonormal basis."""
    if is_unique:
        return -(basis @ (adj(dbasis) @ rest))
    # Holding them keeps their NaN out of the second derivatives of the other results.
    return undefined(basis @ (adj(dbasis) @ held(rest)))


def with_columns(rule: Rule) -> Rule:
    """Extends the tangent rule of a solver, whose last operand is b, to a b that is one vector."""

    def extended(x: Any, *arrays: Any, **attributes: Any) -> Any:
        given, count = list(arrays), len(arrays) // 2
        if given[-1].ndim > 1:
            return rule(x, *given, **attributes)
        given[count - 1], given[-1] = column(given[count - 1]), column(given[-1])
        return rule(column(x), *given, **attributes)[..., 0]

    return extended


def solving(solve: Callable[[Any], Any], g: Any, b: Any) -> Any:
    """Applies a solver to the cotangent of a solution, which is a stack of vectors if b is one."""
    return solve(g) if b.ndim > 1 else solve(column(g))[..., 0]
