"""Index moves, by NumPy's own functions. Each element is replaced by a label that says where it
lies, the function moves the labels, and the result is read off as windows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from hyperfold._base.dtypes import numpy_dtype
from hyperfold._programs.recording import recording
from hyperfold._programs.steps import Window

Labels: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]

# A label is an element's offset in its buffer, plus its window's number above these bits. Windows
# count from 1, so that the label 0 stands for the number 0.
_OFFSET_BITS = 40


def offsets_of(window: Window) -> Labels:
    offsets = np.array(window.offset)
    for extent, stride in zip(window.shape, window.strides, strict=True):
        offsets = offsets[..., None] + stride * np.arange(extent)
    return offsets


def labels_for(windows: Sequence[Window]) -> list[Labels]:
    numbered = enumerate(windows, start=1)
    return [offsets_of(w._replace(offset=(n << _OFFSET_BITS) + w.offset)) for n, w in numbered]


def view_of_large(function: Callable[[Any], Any], window: Window) -> Window | None:
    """The window that the function shows of a large one, if it only makes a view.

    Labels would take time and memory. The bytes that stand in here are never touched by a view.
    """
    if math.prod(window.shape) <= 4096:
        return None
    reaches = [(n - 1) * stride for n, stride in zip(window.shape, window.strides, strict=True)]
    start = -sum(min(reach, 0) for reach in reaches)
    memory = np.empty(sum(map(abs, reaches)) + 1, np.int8)
    view = function(np.ndarray(window.shape, np.int8, memory, start, window.strides))
    if not isinstance(view, np.ndarray) or not np.may_share_memory(view, memory) or not view.ndim:
        return None
    offset = window.offset + view.ctypes.data - memory.ctypes.data - start
    strides = tuple(stride * (n > 1) for n, stride in zip(view.shape, view.strides, strict=True))
    return window._replace(offset=offset, shape=view.shape, strides=strides)


def assemble(moved: Any, windows: Sequence[Window]) -> Window:
    """The value whose elements have these labels: a view if they are evenly spaced, or a copy."""
    labels, dtype = np.asarray(moved), windows[0].dtype
    if labels.size == 0:
        return recording().constant(np.zeros(labels.shape, numpy_dtype(dtype)))
    if _first_break(labels) is None:
        return _window_of(labels, windows)
    strides = tuple(math.prod(labels.shape[axis + 1 :]) for axis in range(labels.ndim))
    boxes, sources, targets = [(labels, 0)], [], []
    while boxes:
        box, offset = boxes.pop()
        if (found := _first_break(box)) is None:
            sources.append(_window_of(box, windows))
            targets.append(Window(0, dtype, offset, box.shape, strides, False))
            continue
        axis, position = found
        before, after = np.split(box, [position], axis)
        boxes += [(after, offset + position * strides[axis]), (before, offset)]
    return recording().assemble(dtype, labels.shape, tuple(sources), tuple(targets))


def _first_break(labels: Labels) -> tuple[int, int] | None:
    """An axis and a position at which to cut labels that no one window holds, or else None."""
    if labels.size == 1:
        return None
    sources = labels >> _OFFSET_BITS
    is_mixed = sources.min() != sources.max()
    for axis in range(labels.ndim):
        if labels.shape[axis] == 1:
            continue
        steps = np.diff((sources if is_mixed else labels).swapaxes(0, axis), axis=0)
        steps = steps.reshape(len(steps), -1)
        breaks = np.flatnonzero((steps != (0 if is_mixed else steps[0, 0])).any(axis=1))
        if len(breaks):
            # Cutting at the middle one keeps a long shuffle from taking quadratic time.
            is_regular = not is_mixed and (steps[breaks] == steps[breaks[0], 0]).all()
            return axis, int(breaks[0 if is_regular else len(breaks) // 2]) + 1
    return None


def _window_of(labels: Labels, windows: Sequence[Window]) -> Window:
    first = int(labels.flat[0])
    number, offset = divmod(first, 1 << _OFFSET_BITS)
    zero = np.zeros((), numpy_dtype(windows[0].dtype))
    source = windows[number - 1] if number else recording().constant(zero)
    strides = tuple(
        int(labels[tuple(int(other == axis) for other in range(labels.ndim))]) - first
        if extent > 1
        else 0
        for axis, extent in enumerate(labels.shape)
    )
    return source._replace(offset=offset, shape=labels.shape, strides=strides)
