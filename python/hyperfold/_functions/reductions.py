"""Sums, norms and comparisons."""

from __future__ import annotations

import math
from typing import Any, Literal

from hyperfold import _core
from hyperfold._calling import aliases, call, choice, shortcut
from hyperfold._context import Context
from hyperfold._functions.axes import Axes, merge_to_last, move_to_last, normalise_axes
from hyperfold._operands import borrow
from hyperfold._types import Array, DType, Errors, Operand


@aliases(value="x", a="x")
def sum(
    x: Operand,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The sum over one axis, several, or by default all, added pairwise."""
    (view,) = borrow("sum", {"x": x}, copy, context)
    merged = merge_to_last(view, normalise_axes("sum", axis, view.ndim), keepdims, context)
    return call("sum", (merged,), out, copy, context, compute_dtype=compute_dtype)


@shortcut(2)
@aliases(left="x", right="y")
def inner(
    x: Operand,
    y: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The sum of conj(x) * y along the last axis, as `numpy.vecdot`."""
    return call("inner", (x, y), out, copy, context, compute_dtype=compute_dtype)


_Order = float | Literal["fro", "nuc"] | None

# Each matrix norm's operation, whether it takes the transpose, and its attributes.
_MATRIX_NORMS: dict[_Order, tuple[str, bool, dict[str, Any]]] = {
    None: ("mixed_norm", False, {}),
    "fro": ("mixed_norm", False, {}),
    "nuc": ("schatten_norm", False, {"ord": 1}),
    1: ("mixed_norm", True, {"inner": 1, "outer": math.inf}),
    -1: ("mixed_norm", True, {"inner": 1, "outer": -math.inf}),
    2: ("schatten_norm", False, {"ord": math.inf}),
    -2: ("schatten_norm", False, {"ord": -math.inf}),
    math.inf: ("mixed_norm", False, {"inner": 1, "outer": math.inf}),
    -math.inf: ("mixed_norm", False, {"inner": 1, "outer": -math.inf}),
}


@aliases(value="x")
def norm(
    x: Operand,
    ord: _Order = None,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """A vector norm over one axis or a matrix norm over two, as `numpy.linalg.norm`.

    It overflows or underflows only if the norm itself is out of range.

    Raises:
        LinAlgError: If a norm that needs singular values (2, -2 or "nuc") meets NaN or infinity,
            unless `errors="nan"`.
    """
    (view,) = borrow("norm", {"x": x}, copy, context)
    axes = normalise_axes("norm", axis, view.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        if isinstance(ord, str):
            raise ValueError(f"norm: ord is {ord!r}, which is for matrices; expected a number")
        name, attributes = "norm", {"ord": 2 if ord is None else ord}
        view = merge_to_last(view, axes, keepdims, context)
    elif len(axes) == 2:
        name, by_columns, attributes = choice("norm", "ord", ord, _MATRIX_NORMS)
        view = move_to_last(view, axes[::-1] if by_columns else axes, keepdims)
    else:
        raise ValueError(
            f"norm: it was asked to reduce {len(axes)} axes; expected axis to name one or two"
        )
    return _core.call(
        "norm",
        f"hyperfold.{name}",
        (view,),
        attributes,
        out,
        copy,
        context,
        compute_dtype,
        errors,
        None,
    )


@shortcut(2)
@aliases(left="x", right="y")
def vector_equal(
    x: Operand,
    y: Operand,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
) -> Array:
    """Whether |x - y| <= atol + rtol * |y| all along the last axis.

    Infinities must be equal, and NaN equals nothing.
    """
    return call("vector_equal", (x, y), out, copy, context, rtol=rtol, atol=atol)


@shortcut(1)
@aliases(value="a", x="a")
def trace(
    a: Operand,
    offset: int = 0,
    axis1: int = -2,
    axis2: int = -1,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The sum along a diagonal of the last two axes; `offset` counts upwards."""
    if (axis1, axis2) != (-2, -1):
        (view,) = borrow("trace", {"a": a}, copy, context)
        a = move_to_last(view, normalise_axes("trace", (axis1, axis2), view.ndim), keepdims=False)
    return call("trace", (a,), out, copy, context, compute_dtype=compute_dtype, offset=offset)
