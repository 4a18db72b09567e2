"""NumPy's reductions on traced arrays."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperfold._base import _core
from hyperfold._programs.traced import RULES, Traced, call, cast, lift, moved
from hyperfold._programs.ufuncs import floating, inexact, is_exact, truth


def _axes(x: Traced, axis: Any) -> tuple[int, ...]:
    return _core.parse_axes("a reduction", axis, x.ndim)


def reduced(along_last: Callable[[Traced], Any], x: Traced, axis: Any, keepdims: bool) -> Any:
    axes = _axes(x, axis)
    kept = [extent for index, extent in enumerate(x.shape) if index not in axes]
    length = math.prod(x.shape[index] for index in axes)
    last = range(-len(axes), 0)
    result = along_last(moved(lambda a: np.moveaxis(a, axes, last).reshape(*kept, length), x))
    return np.expand_dims(result, axes) if keepdims else result[()]


def _pairwise(ufunc: np.ufunc, x: Traced) -> Any:
    if x.shape[-1] == 0:
        return lift(ufunc.reduce(np.zeros(x.shape, x.dtype), axis=-1))
    half = x.shape[-1] // 2
    if half == 0:
        return x[..., 0].copy()
    result = _pairwise(ufunc, ufunc(x[..., :half], x[..., half : 2 * half]))
    return ufunc(result, x[..., -1]) if x.shape[-1] % 2 else result


def _in_order(x: Traced) -> Any:
    """The product, whose partial results overflow just where NumPy's do."""
    one = lift(np.ones(x.shape[:-1], x.dtype))
    return functools.reduce(operator.mul, x.T, one.T).T.copy()


def _summed(a: Any, dtype: Any) -> Traced:
    """The array in the dtype in which NumPy sums or multiplies its elements."""
    return cast(a, np.dtype(dtype or (int if is_exact(lift(a).dtype) else lift(a).dtype)))


def _sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    x = _summed(a, dtype)
    terms = cast(x, floating(x.dtype))
    return cast(reduced(lambda y: call("hyperfold.sum", y)[0], terms, axis, keepdims), x.dtype)


def _prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(_in_order, _summed(a, dtype), axis, keepdims)


def _folding(ufunc: np.ufunc, prepare: Callable[[Any], Traced] = lift) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        return reduced(functools.partial(_pairwise, ufunc), prepare(a), axis, keepdims)

    return reduce


def _running(ufunc: np.ufunc) -> Callable[..., Any]:
    def accumulate(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
        x: Any = _summed(a, dtype)
        x = np.moveaxis(x.ravel() if axis is None else x, axis or 0, 0)
        if ufunc is np.multiply and len(x):  # In order, as in `_in_order`.
            return np.stack(list(itertools.accumulate(x, ufunc)), axis or 0).copy()
        # Each round doubles the number of terms in every partial result.
        for gap in (1 << power for power in range(max(len(x) - 1, 0).bit_length())):
            x = np.concatenate([x[:gap], ufunc(x[:-gap], x[gap:])])
        return np.moveaxis(x, 0, axis or 0).copy()

    return accumulate


def _count(x: Traced, axis: Any) -> int:
    return math.prod(x.shape[index] for index in _axes(x, axis))


def _mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(inexact(a), axis, dtype, keepdims=keepdims) / _count(lift(a), axis)


def _var(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    deviation = a - _mean(a, axis, keepdims=True)
    squares = (deviation * deviation.conj()).real
    return _sum(squares, axis, keepdims=keepdims) / max(_count(deviation, axis) - ddof, 0)


def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return _sum(np.diagonal(a, offset, axis1, axis2), -1, dtype)


RULES.update(
    {
        np.sum: _sum,
        np.prod: _prod,
        np.mean: _mean,
        np.var: _var,
        np.std: lambda *args, **options: np.sqrt(_var(*args, **options)),
        np.max: _folding(np.maximum),
        np.amax: _folding(np.maximum),
        np.min: _folding(np.minimum),
        np.amin: _folding(np.minimum),
        np.any: _folding(np.logical_or, truth),
        np.all: _folding(np.logical_and, truth),
        np.count_nonzero: lambda a, axis=None, **options: _sum(truth(a), axis, **options),
        np.nansum: lambda a, *args, **options: _sum(np.where(np.isnan(a), 0, a), *args, **options),
        np.cumsum: _running(np.add),
        np.cumprod: _running(np.multiply),
        np.trace: _trace,
    }
)
