"""Functions that only place elements."""

from __future__ import annotations

from typing import Unpack

import numpy as np

from hyperfold._arrays import frameworks
from hyperfold._arrays.operands import borrow, borrow_output
from hyperfold._arrays.rounding import round_into
from hyperfold._arrays.tracking import Deferring, tracker_of
from hyperfold._base._core import Context
from hyperfold._base.arguments import integer
from hyperfold._base.dtypes import floating_name
from hyperfold._base.types import Array, DType, Operand
from hyperfold._functions.checks import SQUARE, adjoint_of, check, equals, eye_like, one
from hyperfold._functions.record import Common, call, function

__all__ = ["adjoint", "eye", "pack_complex32", "transpose", "unpack_complex32"]


@function("(m, n) -> (n, m)", aliases={"value": "a"})
def transpose(a: Operand, **common: Unpack[Common]) -> Array:
    """A packed copy with the last two axes exchanged."""


@function("(m, n) -> (n, m)", aliases={"value": "a"})
def adjoint(a: Operand, **common: Unpack[Common]) -> Array:
    """The conjugate transpose over the last two axes, as a packed copy."""


@function(" -> float64 (n, n)", operation=None, only_calls=False)
def eye(n: int, dtype: DType = None, like: Array = None, **common: Unpack[Common]) -> Array:
    """The identity.

    `like`, or else `out`, gives the framework, the device and the default dtype, which is
    otherwise float64.
    """
    size, out, context = integer("eye", "n", n), common.get("out"), common.get("context")
    if size < 0:
        raise ValueError(f"eye: n is {size}; expected 0 or more")
    model = out if like is None else like
    if model is not None and not hasattr(model, "dtype"):
        raise TypeError(
            f"eye: {'out' if like is None else 'like'} is a {type(model).__name__}; "
            "expected an array"
        )
    name = floating_name(
        "eye", "dtype", getattr(model, "dtype", "float64") if dtype is None else dtype
    )
    framework = frameworks.framework_of(model)
    if out is None and isinstance(framework, Deferring):
        return eye(size, name, context=context)
    if out is None:
        if size > 2**28:
            raise MemoryError(f"eye: n is {size}, which no memory can hold")
        if (tracker := tracker_of([like])) is not None:
            return tracker.converted(tracker.from_numpy(np.eye(size, dtype=bool), like), name)
        device = frameworks.cuda_device_of("eye: like", like) if framework else None
        common["out"] = frameworks.empty(framework, (size, size), name, device, context)
    elif (view := borrow_output("eye", "out", out, framework, context)).dtype != name:
        raise TypeError(f"eye: out is {view.dtype} but the result is {name}")
    elif view.shape != (size, size):
        raise ValueError(f"eye: out has shape {view.shape} but the result has shape {(size, size)}")
    return call("eye", "eye", (), common)


@function("() -> complex32 ()", operation=None)
def pack_complex32(values: Operand, *, context: Context | None = None) -> Array:
    """Rounds to `complex32`, the complex dtype with float16 parts. No `out=` or `copy=`."""
    return _converted("pack_complex32", values, "complex32", context)


@function("() -> complex64 ()", operation=None)
def unpack_complex32(values: Operand, *, context: Context | None = None) -> Array:
    """Widens `complex32` to complex64. No `out=` or `copy=`."""
    return _converted("unpack_complex32", values, "complex64", context)


def _converted(label: str, values: Operand, dtype: str, context: Context | None) -> Array:
    (view,) = borrow(label, {"values": values}, None, context)
    result = frameworks.empty(view.framework, view.shape, dtype, view.device, context)
    target = borrow_output(label, "the result", result, view.framework, context)
    round_into(label, view, target, context)
    return result


check(transpose, one("matrix", 2, 0), equals(lambda a: np.swapaxes(a, -1, -2)))
check(adjoint, one("matrix", 0, 2), equals(adjoint_of))
check(eye, SQUARE, equals(eye_like), through=lambda a, **more: eye(a.shape[-1], like=a, **more))
