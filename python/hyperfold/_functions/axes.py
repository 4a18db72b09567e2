"""Bringing the axes that a function reduces to where its contract expects them: last."""

from __future__ import annotations

from typing import Any, SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

from hyperfold._arguments import integer
from hyperfold._core import View

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None


def normalise_axes(label: str, axis: Any, ndim: int) -> tuple[int, ...]:
    """Non-negative axes in the order given; None means all."""
    if axis is None:
        return tuple(range(ndim))
    try:
        axes = [
            integer(label, "axis", each) for each in (axis if isinstance(axis, tuple) else (axis,))
        ]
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


def merge_to_last(view: View, axes: tuple[int, ...], keepdims: bool) -> tuple[View, int]:
    """The same, with `axes` merged into as few as strides can walk, and the longest of those last.

    Also returns how many they have become, which is at least one.
    """
    if axes == (view.ndim - 1,) and not keepdims:
        return view, 1
    moved = move_to_last(view, axes, keepdims)
    shape, strides = moved.shape, moved.strides
    kept = len(shape) - len(axes)
    runs: list[tuple[int, int]] = []
    for axis in sorted(range(kept, len(shape)), key=lambda axis: abs(strides[axis])):
        if runs and strides[axis] == runs[-1][0] * runs[-1][1]:
            runs[-1] = runs[-1][0] * shape[axis], runs[-1][1]
        elif shape[axis] != 1:
            runs.append((shape[axis], strides[axis]))
    if not runs or 0 in shape[kept:]:
        runs = [(min(shape[kept:], default=1), 1)]
    lengths, steps = zip(*sorted(runs, key=lambda run: (run[0], -abs(run[1]))), strict=True)
    return moved.restrided(shape[:kept] + lengths, strides[:kept] + steps), len(runs)
