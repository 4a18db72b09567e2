"""NumPy's functions that make, join and rearrange arrays, or select from them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperfold._programs.traced import RULES, Traced, cast, check_order, is_weak, lift, moved
from hyperfold._programs.trees import flatten
from hyperfold._programs.ufuncs import where


def _moving(function: Callable[..., Any], a: Any, *args: Any, **options: Any) -> Any:
    check_order(*args, *options.values())
    for option in flatten((args, options))[0]:
        if isinstance(option, Traced):
            option.__index__()
    return moved(lambda labels: function(labels, *args, **options), a)


def _joining(function: Callable[..., Any], arrays: Any, *args: Any, **options: Any) -> Any:
    dtype = options.pop("dtype", None)
    result = moved(lambda *labels: function(labels, *args, **options), *map(lift, arrays))
    return result if dtype is None else cast(result, np.dtype(dtype))


def _block(arrays: Any) -> Any:
    leaves, rebuild = flatten(arrays)
    return moved(lambda *labels: np.block(rebuild(labels)), *leaves)


def _pad(array: Any, pad_width: Any, mode: str = "constant") -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise TypeError(f"a fused function cannot pad in mode {mode!r}; use np.concatenate")
    return _moving(np.pad, array, pad_width, mode)


def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    value = cast(fill_value, np.dtype(a.dtype if dtype is None else dtype))
    return np.broadcast_to(value, a.shape if shape is None else shape).copy()


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    raised = lift(a).copy() if low is None else np.maximum(a, low)
    return raised if high is None else np.minimum(raised, high)


def _nan_to_num(x: Traced, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind != "f":
        raise TypeError(f"a fused function has nan_to_num only for real numbers, not {x.dtype}")
    most = np.finfo(x.dtype).max
    finite = where(x == -np.inf, -most if neginf is None else neginf, x)
    return where(np.isnan(x), nan, where(x == np.inf, most if posinf is None else posinf, finite))


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    a, b = (each if is_weak(each) else lift(each) for each in (a, b))
    return (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)


def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    x = np.moveaxis(a, axis, 0)
    for _ in range(n):
        x = x[1:] != x[:-1] if x.dtype == bool else x[1:] - x[:-1]
    return np.moveaxis(x, 0, axis)


def _where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise TypeError("where: a result's shape cannot depend on values; pass both choices")
    return where(condition, *choices)[...]


_MOVING = (
    "reshape ravel transpose swapaxes moveaxis squeeze expand_dims broadcast_to atleast_1d "
    "atleast_2d atleast_3d diag diagflat diagonal tril triu flip fliplr flipud rot90 roll tile "
    "repeat take delete split array_split hsplit vsplit"
)
for _name in _MOVING.split():
    RULES[getattr(np, _name)] = functools.partial(_moving, getattr(np, _name))
for _join in np.concatenate, np.stack, np.hstack, np.vstack, np.dstack, np.column_stack:
    RULES[_join] = functools.partial(_joining, _join)

RULES.update(
    {
        np.block: _block,
        np.pad: _pad,
        np.append: lambda arr, values, axis=None: moved(
            functools.partial(np.append, axis=axis), lift(arr), lift(values)
        ),
        np.broadcast_arrays: lambda *arrays: tuple(
            np.broadcast_to(lift(a), np.broadcast_shapes(*map(np.shape, arrays))) for a in arrays
        ),
        np.where: _where,
        np.clip: _clip,
        np.nan_to_num: _nan_to_num,
        np.isclose: _isclose,
        np.diff: _diff,
        np.round: lambda a, decimals=0: cast(np.rint(a * 10.0**decimals) / 10.0**decimals, a.dtype),
        np.real: lambda val: val.real,
        np.imag: lambda val: val.imag,
        np.angle: lambda z: np.arctan2(z.imag, z.real),
        np.copy: lambda a: a[...].copy(),
        np.full_like: _full_like,
        np.zeros_like: lambda a, dtype=None, **options: _full_like(a, 0, dtype, **options),
        np.empty_like: lambda a, dtype=None, **options: _full_like(a, 0, dtype, **options),
        np.ones_like: lambda a, dtype=None, **options: _full_like(a, 1, dtype, **options),
        np.shape: lambda a: a.shape,
        np.ndim: lambda a: a.ndim,
        np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
        np.iscomplexobj: lambda x: x.dtype.kind == "c",
        np.isrealobj: lambda x: x.dtype.kind != "c",
        np.result_type: lambda *values: np.result_type(
            *(each.dtype if isinstance(each, Traced) else each for each in values)
        ),
    }
)
