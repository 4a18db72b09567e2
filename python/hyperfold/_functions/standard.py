"""The functions that the array API standard's `linalg` has beside NumPy's classic ones."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np

from hyperfold._arrays.device_array import DeviceArray
from hyperfold._arrays.operands import borrow, borrow_output
from hyperfold._base._core import View, parse_axes
from hyperfold._base.arguments import flag, integer, integers, is_list, number
from hyperfold._base.types import Array, Axes, Operand
from hyperfold._functions import checks
from hyperfold._functions.checks import SQUARE, check, equals, one
from hyperfold._functions.record import (
    NOT_FINITE,
    WHOLE,
    Attribute,
    Common,
    Computing,
    Failing,
    call,
    function,
)
from hyperfold._functions.reductions import norm_of_matrices, reduce_last

__all__ = [
    "cross",
    "diagonal",
    "matrix_norm",
    "matrix_transpose",
    "tensordot",
    "vecdot",
    "vector_norm",
]


def _along(label: str, x1: Operand, x2: Operand, axis: int, common: Common) -> tuple[View, ...]:
    views = borrow(label, {"x1": x1, "x2": x2}, common.get("copy"), common.get("context"))
    return tuple(view.moved_last(label, integer(label, "axis", axis), False)[0] for view in views)


def _packed(view: View, common: Common) -> View:
    """A copy in row-major order."""
    if view.traced is not None:
        return view.framework.packed(view)
    packed = view.converted(view.dtype, common.get("context"))
    packed.literal = view.literal
    if view.unrounded is not None:
        packed.unrounded = _packed(view.unrounded, common)
    return packed


@function("(3), (3) -> (3)", core_axes=("axis",), aliases={"a": "x1", "b": "x2"}, only_calls=False)
def cross(x1: Operand, x2: Operand, *, axis: int = -1, **common: Unpack[Computing]) -> Array:
    """The cross product of the vectors along `axis`. Neither operand is conjugated."""
    views = _along("cross", x1, x2, axis, common)
    if (out := common.get("out")) is None:
        result = call("cross", "cross", views, common)
        if isinstance(result, DeviceArray):
            order = list(range(result.ndim - 1))
            order.insert(axis % result.ndim, result.ndim - 1)
            own = result._view
            return result._viewed([own.shape[i] for i in order], [own.strides[i] for i in order])
        *kept, last = range(result.ndim)
        for place in reversed(kept[axis % result.ndim :]):
            result, last = result.swapaxes(place, last), place
        return result
    target = borrow_output("cross", "out", out, views[0].framework, common.get("context"))
    call("cross", "cross", views, {**common, "out": target.moved_last("cross", axis, False)[0]})
    return out


@function("(m, n) -> (k)", options={"offset": Attribute(integer)}, aliases={"a": "x"})
def diagonal(x: Operand, *, offset: int = 0, **common: Unpack[Common]) -> Array:
    """A copy of a diagonal of the last two axes. `offset` counts upwards."""


@function("(m, n) -> (n, m)", operation="transpose")
def matrix_transpose(x: Operand, **common: Unpack[Common]) -> Array:
    """The same as `transpose`."""


@function(
    "(m, n) -> real ()",
    operation="mixed_norm",
    fails_if=f'{NOT_FINITE} and `ord` is 2, -2 or "nuc"',
)
def matrix_norm(
    x: Operand,
    *,
    keepdims: bool = False,
    ord: float | Literal["fro", "nuc"] = "fro",
    **common: Unpack[Failing],
) -> Array:
    """`norm` over the last two axes."""
    (view,) = borrow("matrix_norm", {"x": x}, common.get("copy"), common.get("context"))
    moved, _ = view.moved_last("matrix_norm", (-2, -1), flag("matrix_norm", "keepdims", keepdims))
    return norm_of_matrices("matrix_norm", moved, ord, common)


@function("any -> real ()", operation=None, core_axes=("axis",), only_calls=False)
def vector_norm(
    x: Operand,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    ord: float = 2,
    **common: Unpack[Computing],
) -> Array:
    """The `norm` of the elements along one axis, several, or by default all, as one vector."""
    label = "vector_norm"
    (view,) = borrow(label, {"x": x}, common.get("copy"), common.get("context"))
    moved, count = view.moved_last(label, axis, flag(label, "keepdims", keepdims))
    order = number(label, "ord", ord)
    if order == 0 and moved.merged_last(count)[1] > 1:  # Counts of counts would be wrong.
        moved = _packed(moved, common)
    return reduce_last(label, "norm", moved, count, None, common, order)


@function("(n), (n) -> ()", operation="inner", core_axes=("axis",))
def vecdot(x1: Operand, x2: Operand, *, axis: int = -1, **common: Unpack[Computing]) -> Array:
    """The sum of conj(x1) * x2 along `axis`."""
    return call("vecdot", "inner", _along("vecdot", x1, x2, axis, common), common)


def _as_matrix(view: View, rows: Sequence[int], columns: Sequence[int], common: Common) -> View:
    """Merges two groups of axes, each in its order. It copies only where the strides force it."""

    def stride_of(group: Sequence[int]) -> int | None:
        steps = [(view.shape[i], view.strides[i]) for i in group if view.shape[i] != 1]
        merges = all(outer == n * inner for (_, outer), (n, inner) in itertools.pairwise(steps))
        return (steps[-1][1] if steps else 1) if merges else None

    shape = [math.prod(view.shape[i] for i in group) for group in (rows, columns)]
    strides = stride_of(rows), stride_of(columns)
    if strides[0] is not None and strides[1] is not None:
        return view.restrided(shape, [strides[0], strides[1]])
    moved, _ = view.moved_last("tensordot", (*rows, *columns), False)
    return _packed(moved, common).restrided(shape, [shape[1], 1])


@function(
    "any, any -> any",
    operation=None,
    core_axes=WHOLE,
    aliases={"a": "x1", "b": "x2"},
    only_calls=False,
)
def tensordot(
    x1: Operand,
    x2: Operand,
    axes: int | Sequence[Sequence[int] | int] = 2,
    **common: Unpack[Computing],
) -> Array:
    """The sum of products over the last `axes` axes of `x1` and the first of `x2`.

    `axes` may instead list those of each. The result has the other axes of `x1`, and then of `x2`.
    """
    label, context = "tensordot", common.get("context")
    a, b = borrow(label, {"x1": x1, "x2": x2}, common.get("copy"), context)
    if is_list(axes):
        pair = [integers(label, "axes", each) for each in axes]  # type: ignore[union-attr]
    elif 0 <= (count := integer(label, "axes", axes)) <= min(a.ndim, b.ndim):
        pair = [list(range(-count, 0)), list(range(count))]
    else:
        raise ValueError(f"{label}: axes is {count}; expected 0 to {min(a.ndim, b.ndim)}")
    if len(pair) != 2:
        raise ValueError(f"{label}: axes has {len(pair)} items; expected the axes of each operand")
    left, right = (
        parse_axes(label, tuple(pair[0]), a.ndim),
        parse_axes(label, tuple(pair[1]), b.ndim),
    )
    if (ours := [a.shape[i] for i in left]) != (theirs := [b.shape[i] for i in right]):
        raise ValueError(f"{label}: the axes to sum over have lengths {ours} and {theirs}")
    rows = [i for i in range(a.ndim) if i not in left]
    columns = [i for i in range(b.ndim) if i not in right]
    shape = (*(a.shape[i] for i in rows), *(b.shape[i] for i in columns))
    matrices = _as_matrix(a, rows, left, common), _as_matrix(b, right, columns, common)
    if (out := common.get("out")) is None:
        result = call(label, "matmul", matrices, common)
        if isinstance(result, DeviceArray):
            return result._viewed(shape, View.without_data(shape, "bool", None).strides)
        return result.reshape(shape) if shape else result.reshape(())[()]
    target = borrow_output(label, "out", out, a.framework or b.framework, context)
    packed = View.without_data(shape, target.dtype, None).strides
    if target.shape != shape or any(
        n > 1 and 0 not in shape and ours != theirs
        for n, ours, theirs in zip(shape, target.strides, packed, strict=True)
    ):
        raise ValueError(
            f"{label}: out has shape {target.shape}; expected {shape}, and C-contiguous"
        )
    flat = target.restrided([matrices[0].shape[0], matrices[1].shape[1]], [matrices[1].shape[1], 1])
    call(label, "matmul", matrices, {**common, "out": flat})
    return out


check(cross, lambda s: [s.array(3), s.array(3)], equals(np.cross))
check(diagonal, one("matrix", 0, 2), equals(lambda a: checks.diagonal(a[..., 1:])), offset=1)
check(matrix_transpose, one("matrix", 2, 0), equals(lambda a: np.swapaxes(a, -1, -2)))
check(matrix_norm, SQUARE, equals(lambda a: np.sqrt((abs(a) ** 2).sum((-2, -1)))))
check(vector_norm, one("vector"), equals(lambda x: np.sqrt((abs(x) ** 2).sum(-1))), axis=-1)
check(vecdot, lambda s: [s.vector(), s.nonzero()], equals(lambda x, y: (x.conj() * y).sum(-1)))
check(
    tensordot,
    lambda s: [s.matrix(), s.array(s.n, 3, batched=False)],
    equals(np.matmul),
    axes=1,
)
