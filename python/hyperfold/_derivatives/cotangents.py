"""Adding up what a buffer's cotangent receives through the windows that read it."""

from __future__ import annotations

import functools
import math
import operator
from collections import defaultdict
from typing import Any

import numpy as np

from hyperfold._base.dtypes import is_complex
from hyperfold._derivatives.forward import converted, spread, widened, zeros_like
from hyperfold._programs.moves import offsets_of
from hyperfold._programs.recording import recording
from hyperfold._programs.steps import Window
from hyperfold._programs.traced import Traced, complex_of, is_packed


def summed_to(cotangent: Traced, like: Traced) -> Traced:
    """The cotangent of an operand that was broadcast and promoted."""
    shape = np.broadcast_shapes(cotangent.shape, like.shape)
    padded = (1,) * (len(shape) - like.ndim) + like.shape
    total = _sum(spread(cotangent, shape), [a for a, n in enumerate(shape) if padded[a] != n])
    return converted(total if total.shape == like.shape else total.reshape(like.shape), like)


def _sum(x: Any, axes: list[int]) -> Any:
    """One axis at a time, since merging axes could take a copy."""
    for axis in axes:
        x = widened(x).sum(axis, keepdims=True)
    return x


class Cotangents:
    def __init__(self, wholes: dict[int, Window]) -> None:
        self._wholes = wholes
        self._parts: defaultdict[int, list[tuple[Window, Traced]]] = defaultdict(list)

    def add(self, window: Window, value: Traced) -> None:
        whole = self._wholes[window.buffer]
        if 0 in window.shape and window.shape != whole.shape:
            return
        value = value.conj() if window.conjugated else value
        pairs = list(zip(window.shape, window.strides, strict=True))
        repeats = [
            axis for axis, (n, stride) in enumerate(pairs) if n > 1 and stride == 0 and value.size
        ]
        value = converted(_sum(value, repeats), value)
        window = window._replace(shape=value.shape, conjugated=False)
        if is_complex(whole.dtype) and not is_complex(window.dtype):
            parts = [widened(value), zeros_like(widened(value))]
            value = complex_of(*parts[:: -1 if window.offset % 2 else 1])
            strides = tuple(stride // 2 for stride in window.strides)
            window = window._replace(dtype=whole.dtype, offset=window.offset // 2, strides=strides)
        self._parts[window.buffer].append((window, value))

    def take(self, whole: Window) -> Traced | None:
        """The total for a buffer, or None if it has received nothing."""
        terms: list[Traced] = []
        # Each layer becomes one term, from parts that have no element in common.
        layers: list[tuple[Any, list[Window], list[Window]]] = []
        parts, size = self._parts.pop(whole.buffer, []), math.prod(whole.shape)
        while parts:
            window, value = parts.pop()
            if size == 0:
                terms.append(value)
                continue
            order = sorted(range(value.ndim), key=lambda axis: -window.strides[axis])
            if value.size == size and is_packed(_permuted(window, order)):
                term = Traced(_permuted(value.window, order))
                if term.shape != whole.shape:
                    term = (term if is_packed(term.window) else term.copy()).reshape(whole.shape)
                terms.append(term)
                continue
            offsets = offsets_of(window).ravel()
            if len(np.unique(offsets)) < len(offsets):
                parts += [(Traced(window)[row].window, value[row]) for row in range(len(value))]
                continue
            layer = next((each for each in layers if not each[0][offsets].any()), None)
            if layer is None:
                layers.append(layer := (np.zeros(size, bool), [], []))
            layer[0][offsets] = True
            layer[1].append(value.window)
            layer[2].append(window)
        for _, sources, targets in layers:
            made = recording().assemble(whole.dtype, whole.shape, tuple(sources), tuple(targets))
            terms.append(Traced(made))
        return converted(functools.reduce(operator.add, terms), Traced(whole)) if terms else None


def _permuted(window: Window, order: list[int]) -> Window:
    return window._replace(
        shape=tuple(window.shape[axis] for axis in order),
        strides=tuple(window.strides[axis] for axis in order),
    )
