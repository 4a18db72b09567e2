"""Sums, norms and comparisons."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, Unpack

import numpy as np

from hyperfold._arrays.operands import borrow, borrow_output
from hyperfold._arrays.rounding import rounded
from hyperfold._base._core import View, dtype_code
from hyperfold._base.arguments import choice, flag, integer, number
from hyperfold._base.dtypes import (
    common_precision,
    complex_of,
    default_compute,
    floating_name,
    holds,
    is_complex,
    numpy_dtype,
    real_of,
)
from hyperfold._base.types import Array, Axes, DType, Operand
from hyperfold._functions.checks import SQUARE, Pairs, check, diagonal, equals, one
from hyperfold._functions.record import (
    NOT_FINITE,
    Attribute,
    Common,
    Computing,
    Failing,
    Role,
    call,
    function,
)

__all__ = ["inner", "norm", "sum", "trace", "vector_equal"]

_AXES = {"axis": Role.AXIS, "keepdims": Role.KEEPDIMS}


def reduce_last(
    label: str,
    name: Literal["sum", "norm"],
    view: View,
    count: int,
    dtype: str | None,
    common: Mapping[str, Any],
    order: float | None = None,
) -> Array:
    """Reduces the last `count` axes to a result in `dtype`, or else in the operation's own dtype.

    Axes that cannot be merged into one are reduced by a call each, the longest first, with no copy.
    """
    context, out = common.get("context"), common.get("out")
    merged, calls = view.merged_last(count)
    if calls > 1 and (values := merged.unrounded) is not None:
        # Pack a list's doubles so that one call suffices and no partial result is rounded.
        merged, calls = rounded(values.converted(values.dtype, context), context).merged_last(calls)
    if calls == 1 and dtype is None:
        return call(label, name, (merged,), common, ord=order)

    own = view.dtype if name == "sum" else real_of(view.dtype)
    dtype = dtype or own
    precision = default_compute(common_precision([view.dtype, dtype]))
    if (asked := common.get("compute_dtype")) is not None:
        precision = real_of(floating_name(label, "compute_dtype", asked))
        if not holds(precision, real_of(dtype)):
            raise ValueError(
                f"{label}: compute_dtype is {precision}, narrower than the {dtype} result; "
                "expected that or wider"
            )
    partial = complex_of(precision) if is_complex(own) else precision

    def step(source: View, result: str, target: Array = None) -> Array:
        # For a list, leave `dtype` unset if possible: only then is the result's range checked.
        code = None if view.unrounded is not None and result == own else dtype_code(result)
        keywords = {**common, "out": target, "compute_dtype": partial}
        return call(label, name, (source,), keywords, ord=order, dtype=code)

    # Check for overlap here: the last call sees only partial results, and not `x`.
    for target in () if out is None else out if isinstance(out, tuple) else (out,):
        if borrow_output(label, "out", target, view.framework, context).overlaps(view):
            raise ValueError(f"{label}: out overlaps x; expected separate memory for each result")
    for _ in range(calls - 1):
        (merged,) = borrow(label, {"x": step(merged, partial)}, None, context)
    if is_complex(own) or not is_complex(dtype):
        return step(merged, dtype, out)
    total, zero = step(merged, real_of(dtype)), np.zeros((), numpy_dtype(dtype))[()]
    return call(label, "add", (total, zero), {"out": out, "context": context})


@function(
    "any -> ()",
    options=_AXES,
    aliases={"value": "x", "a": "x"},
    core_axes=("axis",),
    only_calls=False,
)
def sum(
    x: Operand,
    axis: Axes = None,
    dtype: DType = None,
    *,
    keepdims: bool = False,
    **common: Unpack[Computing],
) -> Array:
    """The sum over one axis, several, or by default all, added pairwise.

    `dtype` is the result's. The additions are at least as precise as both it and `x`.
    """
    operands = {"x": x}
    name = None if dtype is None else floating_name("sum", "dtype", dtype)
    if name is not None and real_of(name) == "float64":
        # Borrow a float64 scalar too, so that numbers and lists in `x` become float64.
        operands["dtype"] = np.float64()
    view = borrow("sum", operands, common.get("copy"), common.get("context"))[0]
    if view.ndim == 0 and isinstance(axis, (int, np.integer)) and axis in (0, -1):
        axis = None
    moved, count = view.moved_last("sum", axis, flag("sum", "keepdims", keepdims))
    return reduce_last("sum", "sum", moved, count, name, common)


_Order = float | Literal["fro", "f", "nuc"] | None

# Each matrix norm's operation, whether it takes the transpose, and its attributes.
_MATRIX_NORMS: dict[_Order, tuple[str, bool, dict[str, Any]]] = {
    None: ("mixed_norm", False, {}),
    "fro": ("mixed_norm", False, {}),
    "f": ("mixed_norm", False, {}),
    "nuc": ("schatten_norm", False, {"ord": 1}),
    1: ("mixed_norm", True, {"inner": 1, "outer": math.inf}),
    -1: ("mixed_norm", True, {"inner": 1, "outer": -math.inf}),
    2: ("schatten_norm", False, {"ord": math.inf}),
    -2: ("schatten_norm", False, {"ord": -math.inf}),
    math.inf: ("mixed_norm", False, {"inner": 1, "outer": math.inf}),
    -math.inf: ("mixed_norm", False, {"inner": 1, "outer": -math.inf}),
}


@function(
    "any -> real ()",
    fails_if=f'{NOT_FINITE} and `ord` is 2, -2 or "nuc"',
    options={"ord": Attribute(number, role=Role.PLAIN_ATTRIBUTE), **_AXES},
    aliases={"value": "x"},
    core_axes=("axis",),
    only_calls=False,
)
def norm(
    x: Operand,
    ord: _Order = None,
    axis: Axes = None,
    keepdims: bool = False,
    **common: Unpack[Failing],
) -> Array:
    """A vector norm over one axis or a matrix norm over two, as `numpy.linalg.norm`.

    It overflows or underflows only if the norm itself is out of range.
    """
    (view,) = borrow("norm", {"x": x}, common.get("copy"), common.get("context"))
    moved, count = view.moved_last("norm", axis, flag("norm", "keepdims", keepdims))
    if count == 1 or (axis is None and ord is None):
        if isinstance(ord, str):
            raise ValueError(f"norm: ord is {ord!r}, which is for matrices; expected a number")
        order = None if ord is None else number("norm", "ord", ord)
        return reduce_last("norm", "norm", moved, count, None, common, order)
    if count != 2:
        raise ValueError(
            f"norm: it was asked to reduce {count} axes; expected axis to name one or two"
        )
    return norm_of_matrices("norm", moved, ord, common)


def norm_of_matrices(label: str, view: View, order: _Order, common: Failing) -> Array:
    name, by_columns, attributes = choice(label, "ord", order, _MATRIX_NORMS)
    return call(label, name, (view.transposed() if by_columns else view,), common, **attributes)


@function("(n), (n) -> ()", aliases={"left": "x", "right": "y"})
def inner(x: Operand, y: Operand, **common: Unpack[Computing]) -> Array:
    """The sum of conj(x) * y along the last axis, as `numpy.vecdot`."""


@function(
    "(m, n) -> ()",
    options={"offset": Attribute(integer)},
    aliases={"value": "a", "x": "a"},
    core_axes=("axis1", "axis2"),
)
def trace(
    a: Operand, offset: int = 0, axis1: int = -2, axis2: int = -1, **common: Unpack[Computing]
) -> Array:
    """The sum along a diagonal, by default of the last two axes. `offset` counts upwards."""
    axes = integer("trace", "axis1", axis1), integer("trace", "axis2", axis2)
    (view,) = borrow("trace", {"a": a}, common.get("copy"), common.get("context"))
    return trace(view.moved_last("trace", axes, False)[0], offset, **common)


@function(
    "(n), (n) -> bool ()",
    options={"rtol": Attribute(number), "atol": Attribute(number)},
    aliases={"left": "x", "right": "y"},
)
def vector_equal(
    x: Operand, y: Operand, rtol: float = 1e-5, atol: float = 1e-8, **common: Unpack[Common]
) -> Array:
    """Whether abs(x - y) <= atol + rtol * abs(y) all along the last axis.

    Infinities must be equal, and NaN equals nothing.
    """


def _column_norms(p: int) -> Callable[..., Pairs]:
    return equals(lambda a: (abs(a) ** p).sum(-2) ** (1 / p))


check(sum, one("vector"), equals(lambda x: x.sum(-1)), axis=-1)
check(sum, SQUARE, equals(lambda a: a.sum(-2)), axis=-2)
for _p in 1, 2, 3:
    check(norm, SQUARE, _column_norms(_p), ord=_p, axis=-2)
check(
    norm, SQUARE, equals(lambda a: abs(a).sum(-1).max(-1, initial=0)), ord=math.inf, axis=(-2, -1)
)
check(
    norm, one("unitary"), equals(lambda a: a.shape[-1]), fails_on=math.nan, ord="nuc", axis=(-2, -1)
)
check(inner, lambda s: [s.vector(), s.nonzero()], equals(lambda x, y: (x.conj() * y).sum(-1)))
check(trace, one("matrix", 0, 2), equals(lambda a: diagonal(a[..., 1:]).sum(-1)), offset=1)
check(
    vector_equal,
    lambda s: [s.vector().real, np.zeros(s.n)],
    equals(lambda x, _: (abs(x) <= 0.9).all(-1)),
    rtol=0,
    atol=0.9,
)
