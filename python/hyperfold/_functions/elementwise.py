"""Elementwise arithmetic. Operands broadcast as in NumPy."""

from __future__ import annotations

from hyperfold._calling import aliases, call, shortcut
from hyperfold._context import Context
from hyperfold._types import Array, Operand


@shortcut(2)
@aliases(left="x", right="y")
def add(
    x: Operand,
    y: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
) -> Array:
    """x + y, element by element."""
    return call("add", (x, y), out, copy, context)


@shortcut(2)
@aliases(left="x", right="y")
def subtract(
    x: Operand,
    y: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
) -> Array:
    """x - y, element by element."""
    return call("subtract", (x, y), out, copy, context)


@shortcut(2)
@aliases(left="x", right="y")
def multiply(
    x: Operand,
    y: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
) -> Array:
    """x * y, element by element."""
    return call("multiply", (x, y), out, copy, context)


@shortcut(2)
@aliases(left="x", right="y", value="x", scalar="y")
def divide(
    x: Operand,
    y: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
) -> Array:
    """x / y, element by element.

    A complex quotient overflows or underflows only if its own value is out of range.
    """
    return call("divide", (x, y), out, copy, context)


@shortcut(2)
@aliases(value="x", scalar="alpha")
def scale(
    x: Operand,
    alpha: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
) -> Array:
    """alpha * x. A real `alpha` scales real and imaginary parts separately."""
    return call("scale", (x, alpha), out, copy, context)


@shortcut(1)
@aliases(value="x")
def sqrt(
    x: Operand, *, out: Array = None, copy: bool | None = None, context: Context | None = None
) -> Array:
    """The principal square root of each element; NaN for a negative real one."""
    return call("sqrt", (x,), out, copy, context)


@shortcut(1)
@aliases(value="x")
def conjugate(
    x: Operand, *, out: Array = None, copy: bool | None = None, context: Context | None = None
) -> Array:
    """The complex conjugate of each element."""
    return call("conjugate", (x,), out, copy, context)
