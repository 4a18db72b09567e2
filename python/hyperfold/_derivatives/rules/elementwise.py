"""Arithmetic and the elementary functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperfold._derivatives.registry import formula, tangent, transpose
from hyperfold._derivatives.rules.notation import as_one
from hyperfold._programs.traced import RULES

transpose("add", 0)(lambda g, x, y: g)
transpose("add", 1)(lambda g, x, y: g)
transpose("subtract", 0)(lambda g, x, y: g)
transpose("subtract", 1)(lambda g, x, y: -g)
transpose("multiply", 0)(lambda g, x, y: g * y.conj())
transpose("multiply", 1)(lambda g, x, y: g * x.conj())
transpose("divide", 0)(lambda g, x, y: g / y.conj())
transpose("where", 1)(lambda g, condition, x, y: np.where(condition, g, 0))
transpose("where", 2)(lambda g, condition, x, y: np.where(condition, 0, g))
formula("scale")(lambda x, alpha: x * alpha)
formula("conjugate")(lambda x: x.conj())


@as_one
def direction(x: Any, size: Any) -> Any:
    """x / size, or 0 at the kink where both are zero. There its own derivative is NaN."""
    return x / np.where(size == 0, 1, size)


# Each takes the result, the operand and its tangent.
_UNARY: dict[str, Callable[..., Any]] = {
    "sqrt": lambda y, x, dx: dx / (2 * y),
    "cbrt": lambda y, x, dx: dx / (3 * y * y),
    "exp": lambda y, x, dx: dx * y,
    "expm1": lambda y, x, dx: dx * np.exp(x),
    "expit": lambda y, x, dx: dx * (y * RULES["ufunc expit"](-x)),
    "log": lambda y, x, dx: dx / x,
    "log1p": lambda y, x, dx: dx / (1 + x),
    "log2": lambda y, x, dx: dx / (x * math.log(2)),
    "log10": lambda y, x, dx: dx / (x * math.log(10)),
    "sin": lambda y, x, dx: dx * np.cos(x),
    "cos": lambda y, x, dx: dx * -np.sin(x),
    "tan": lambda y, x, dx: dx * (1 + y * y),
    "sinh": lambda y, x, dx: dx * np.cosh(x),
    "cosh": lambda y, x, dx: dx * np.sinh(x),
    "tanh": lambda y, x, dx: dx * ((1 - y) * (1 + y)),
    "arcsin": lambda y, x, dx: dx / np.sqrt((1 - x) * (1 + x)),
    "arccos": lambda y, x, dx: dx / -np.sqrt((1 - x) * (1 + x)),
    "arctan": lambda y, x, dx: dx / (1 + x * x),
    "arcsinh": lambda y, x, dx: dx / np.hypot(1, x),
    "arccosh": lambda y, x, dx: dx / (np.sqrt(x - 1) * np.sqrt(x + 1)),
    "arctanh": lambda y, x, dx: dx / ((1 - x) * (1 + x)),
    "erf": lambda y, x, dx: dx * (2 / math.sqrt(math.pi) * np.exp(-x * x)),
    "absolute": lambda y, x, dx: dx * direction(x, y),
}
# Each takes the result, both operands and their tangents.
_BINARY: dict[str, Callable[..., Any]] = {
    "divide": lambda z, x, y, dx, dy: (dx - z * dy) / y,
    "direction": lambda z, x, y, dx, dy: (dx - z * dy) / y,
    "hypot": lambda z, x, y, dx, dy: dx * direction(x, z) + dy * direction(y, z),
    "logaddexp": lambda z, x, y, dx, dy: dx * np.exp(x - z) + dy * np.exp(y - z),
    "fmod": lambda z, x, y, dx, dy: dx - dy * np.rint((x - z) / y),
    "copysign": lambda z, x, y, dx, dy: dx * (np.copysign(1, x) * np.copysign(1, y)),
    "maximum": lambda z, x, y, dx, dy: np.where(x > y, dx, np.where(x < y, dy, (dx + dy) / 2)),
    "minimum": lambda z, x, y, dx, dy: np.where(x < y, dx, np.where(x > y, dy, (dx + dy) / 2)),
}
for _name, _rule in (_UNARY | _BINARY).items():
    tangent(_name)(_rule)
tangent("floor", "ceil", "rint")(lambda y, x, dx: None)


@tangent("arctan2")
def _arctan2(z: Any, x: Any, y: Any, dx: Any, dy: Any) -> Any:
    size = np.hypot(x, y)
    return (dx * (y / size) - dy * (x / size)) / size


@tangent("power")
def _power(z: Any, x: Any, y: Any, dx: Any, dy: Any) -> Any:
    slope = y * np.where((x == 0) & (y == 0), 1, x) ** (y - 1)
    return dx * slope + dy * (z * np.log(np.where(x == 0, 1, x)))
