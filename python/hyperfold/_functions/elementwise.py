"""Elementwise arithmetic. Operands broadcast as in NumPy."""

from __future__ import annotations

from hyperfold._calling import call, shortcut
from hyperfold._context import Context
from hyperfold._types import Array, Operand


@shortcut(2)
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
