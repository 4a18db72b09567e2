"""Bringing the axes that a function reduces to where its contract expects them: last."""

from __future__ import annotations

import itertools
import math
import operator
from typing import Any, SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

from hyperfold._context import Context
from hyperfold._core import View

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None


def normalise_axes(label: str, axis: Any, ndim: int) -> tuple[int, ...]:
    """Non-negative axes in the order given; None means all."""
    if axis is None:
        return tuple(range(ndim))
    try:
        axes = [operator.index(each) for each in (axis if isinstance(axis, tuple) else (axis,))]
    except TypeError:
        raise TypeError(
            f"{label}: axis is {axis!r}; expected an integer, a tuple of them or None"
        ) from None
    for each in axes:
        if not -ndim <= each < ndim:
            raise AxisError(each, ndim, label)
    if len({each % ndim for each in axes}) < len(axes):
        raise ValueError(f"{label}: axis is {axis!r}; expected distinct axes")
    return tuple(each % ndim for each in axes)


def move_to_last(view: View, axes: tuple[int, ...], keepdims: bool) -> View:
    """With `keepdims`, an axis of length 1 stays in each one's place, for the result to have."""
    shape, strides = view.shape, view.strides
    rest = [axis for axis in range(view.ndim) if keepdims or axis not in axes]
    return view.restrided(
        [1 if axis in axes else shape[axis] for axis in rest] + [shape[axis] for axis in axes],
        [strides[axis] for axis in (*rest, *axes)],
    )


def merge_to_last(
    view: View, axes: tuple[int, ...], keepdims: bool, context: Context | None
) -> View:
    """The same, with `axes` made one. It copies only if no stride can walk them all."""
    if axes == (view.ndim - 1,) and not keepdims:
        return view
    strides = view.strides
    moved = move_to_last(view, tuple(sorted(axes, key=lambda axis: -abs(strides[axis]))), keepdims)
    kept = moved.ndim - len(axes)
    merged = [
        (n, step)
        for n, step in zip(moved.shape[kept:], moved.strides[kept:], strict=True)
        if n != 1
    ]
    length = math.prod(moved.shape[kept:])
    step = merged[-1][1] if merged else 1
    if length > 0 and any(
        outer != n * inner for (_, outer), (n, inner) in itertools.pairwise(merged)
    ):
        moved, step = moved.converted(moved.dtype, context), 1
    return moved.restrided((*moved.shape[:kept], length), (*moved.strides[:kept], step))
