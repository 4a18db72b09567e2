"""NumPy's ufuncs on traced arrays, from the catalogue's elementwise operations.

Those take floating-point numbers, so integers and bools are computed in floating point, and the
elementary functions of complex numbers from their parts.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperfold._programs.recording import recording
from hyperfold._programs.traced import (
    RULES,
    Traced,
    call,
    cast,
    common_dtype,
    complex_of,
    composite,
    is_weak,
    lift,
)

BOOL, DOUBLE = np.dtype(bool), np.dtype(float)


def is_exact(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "bi"


def floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which to compute. For bools it is one that makes no program's lanes wider."""
    return np.dtype("float32") if dtype == BOOL else DOUBLE if is_exact(dtype) else dtype


def inexact(x: Any) -> Traced:
    """The array as NumPy's floating-point functions take it."""
    return cast(x, DOUBLE) if is_exact(lift(x).dtype) else lift(x)


def apply(name: str, *values: Any, keeps_exact: bool = False) -> Any:
    """An operation, in its operands' common dtype. With `keeps_exact`, integers give integers."""
    dtype = common_dtype(*values)
    working = floating(dtype) if keeps_exact or dtype != BOOL else DOUBLE
    # A real operand stays real, which halves the work.
    real = np.zeros(0, working).real.dtype
    inputs = [cast(x, working if lift(x).dtype.kind == "c" else real) for x in values]
    (result,) = call(f"hyperfold.{name}", *inputs)
    if keeps_exact and dtype.kind == "i":
        require_exact(
            dtype,
            result,
            *(x for x, given in zip(inputs, values, strict=True) if isinstance(given, Traced)),
        )
    return cast(result, dtype) if keeps_exact and result.dtype != BOOL else result


def require_exact(dtype: np.dtype[Any], *numbers: Traced) -> None:
    """Fails an item in which doubles cannot stand for these integers, by a loop of no steps."""
    limit = min(2.0**53, 2.0 ** (8 * dtype.itemsize - 1))
    beyond = functools.reduce(
        np.logical_or, ((abs(x) >= limit).any() for x in numbers if x.dtype != BOOL)
    )
    remark = f" (a fused function computes with {dtype} only below {limit:.0f})"
    with recording().at(recording().place() + remark):
        recording().loop((), (beyond.window,), lambda *_: ((), (beyond.window,)), max_steps=0)


def where(condition: Any, x: Any, y: Any) -> Any:
    dtype = common_dtype(x, y)
    chosen = [cast(each, floating(dtype)) for each in (x, y)]
    (result,) = call("hyperfold.where", truth(condition), *chosen)
    if dtype.kind == "i":
        require_exact(dtype, result)
    return cast(result, dtype)


def truth(x: Any) -> Traced:
    return lift(x) != 0 if lift(x).dtype.kind == "c" else cast(lift(x), BOOL)


def _exactly(name: str) -> Callable[..., Any]:
    return functools.partial(apply, name, keeps_exact=True)


def _by_kind(real: Callable[..., Any], complex_rule: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *x: (complex_rule if common_dtype(*x).kind == "c" else real)(*x)


def _logical(name: str) -> Callable[..., Any]:
    return lambda x, y: apply(name, truth(x), truth(y), keeps_exact=True)


def _not(x: Any) -> Any:
    return apply("equal", truth(x), False, keeps_exact=True)


def _for_bools(rule: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*values: Any) -> Any:
        if (dtype := common_dtype(*values)) != BOOL:
            raise TypeError(f"a fused function has &, |, ^ and ~ only for bools, not {dtype}")
        return rule(*values)

    return checked


def _subtract(x: Any, y: Any) -> Any:
    if common_dtype(x, y) == BOOL:
        raise TypeError("bools cannot be subtracted; write x ^ y, or use astype")
    return apply("subtract", x, y, keeps_exact=True)


def _power(x: Any, y: Any) -> Any:
    dtype = common_dtype(x, y)
    base = cast(x, dtype)
    is_constant = is_weak(y) or isinstance(y, np.generic)
    if is_constant and y == 0.5:
        return np.sqrt(base)
    if is_constant and y in range(-8, 9):
        count = abs(int(np.real(y)))
        if is_exact(dtype) and y < 0:
            raise ValueError("integers have no negative powers; use astype(float)")
        if count == 0:
            return lift(np.ones(base.shape, dtype))
        factor = 1 / base if np.real(y) < 0 else base
        result = factor.copy()
        for bit in f"{count:b}"[1:]:
            result = result * result * factor if bit == "1" else result * result
        return result
    if dtype.kind == "c":
        return composite("power", _complex_power, base, cast(y, dtype))
    result = apply("power", x, y)
    return cast(np.rint(result), dtype) if is_exact(dtype) else result


def _complex_power(x: Any, y: Any) -> Any:
    return where(y == 0, 1, where((x == 0) & (y.real > 0), 0, np.exp(y * np.log(x))))


def _whole(name: str, implementation: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose steps have branches, and so would give a wrong derivative."""

    def rule(*values: Any) -> Any:
        dtype = common_dtype(*values)
        inputs = (cast(x, DOUBLE if is_exact(dtype) else dtype) for x in values)
        return composite(name, implementation, *inputs)

    return rule


def _remainder(x: Any, y: Any) -> Any:
    rest, divisor = apply("fmod", x, y), cast(y, floating(common_dtype(x, y)))
    signed = where((rest < 0) != (divisor < 0), rest + divisor, rest)
    return cast(where(rest == 0, np.copysign(0, divisor), signed), common_dtype(x, y))


def _floor_divide(x: Any, y: Any) -> Any:
    dtype = common_dtype(x, y)
    x, y = cast(x, floating(dtype)), cast(y, floating(dtype))
    rest = apply("fmod", x, y)
    whole = np.rint((x - rest) / y) - ((rest != 0) & ((rest < 0) != (y < 0)))
    return cast(where(y == 0, 0 if is_exact(dtype) else x / y, whole), dtype)


def _exp(z: Traced) -> Traced:
    # The size is split in two, so that it overflows only if a part of the result does.
    half = np.exp(z.real / 2)
    sine = where(z.imag == 0, z.imag, half * np.sin(z.imag) * half)
    return complex_of(half * np.cos(z.imag) * half, sine)


def _log(z: Traced) -> Traced:
    big, small = np.maximum(abs(z.real), abs(z.imag)), np.minimum(abs(z.real), abs(z.imag))
    near_one = np.log1p((big - 1) * (big + 1) + small * small) / 2
    size = where((big > 0.7) & (big < 1.5), near_one, np.log(abs(z)))
    return complex_of(size, np.arctan2(z.imag, z.real))


def _tanh(z: Traced) -> Traced:
    # Kahan's form, with the real part held where tanh has long since reached 1.
    tangent, sine = np.tan(z.imag), np.sinh(np.clip(z.real, -20, 20))
    secant = 1 + tangent * tangent
    divisor = 1 + secant * sine * sine
    small = tangent / divisor * np.exp(2 * np.minimum(20 - abs(z.real), 0))
    return complex_of(secant * np.sqrt(1 + sine * sine) * sine / divisor, small)


def _turned(z: Any) -> Traced:
    """i z"""
    return complex_of(-z.imag, z.real)


def _logaddexp(x: Any, y: Any) -> Any:
    gap = where(x == y, 0, -abs(x - y))
    return np.maximum(x, y) + np.log1p(np.exp(gap))


_COMPLEX: dict[str, Callable[..., Any]] = {
    "exp": _exp,
    "log": _log,
    "log2": lambda z: _log(z) / math.log(2),
    "log10": lambda z: _log(z) / math.log(10),
    "sinh": lambda z: complex_of(
        np.sinh(z.real) * np.cos(z.imag), np.cosh(z.real) * np.sin(z.imag)
    ),
    "cosh": lambda z: complex_of(
        np.cosh(z.real) * np.cos(z.imag), np.sinh(z.real) * np.sin(z.imag)
    ),
    "tanh": _tanh,
    "sin": lambda z: -_turned(np.sinh(_turned(z))),
    "cos": lambda z: np.cosh(_turned(z)),
    "tan": lambda z: -_turned(_tanh(_turned(z))),
}
_SAME_NAME = (
    "divide sqrt exp expm1 log log1p log2 log10 cbrt sin cos tan arcsin arccos arctan sinh cosh "
    "tanh arcsinh arccosh arctanh arctan2 hypot copysign rint"
)
for _name in _SAME_NAME.split():
    _real = functools.partial(apply, _name)
    RULES[getattr(np, _name)] = _by_kind(
        _real, _whole(_name, _COMPLEX[_name]) if _name in _COMPLEX else _real
    )
for _name in [
    "add",
    "multiply",
    "maximum",
    "minimum",
    "less",
    "less_equal",
    "fmod",
    "floor",
    "ceil",
]:
    RULES[getattr(np, _name)] = _exactly(_name)

RULES.update(
    {
        np.subtract: _subtract,
        np.negative: lambda x: x * -1,
        np.positive: lambda x: x.copy(),
        np.conjugate: lambda x: x.conj(),
        np.absolute: _by_kind(_exactly("absolute"), lambda z: np.hypot(z.real, z.imag)),
        np.fabs: lambda x: apply("absolute", x),
        np.square: lambda x: x * x,
        np.reciprocal: lambda x: cast(1 / x, x.dtype),
        np.power: _power,
        np.float_power: lambda x, y: _power(cast(x, common_dtype(x, np.float64())), y),
        np.exp2: lambda x: _power(2.0, x),
        np.remainder: _remainder,
        np.floor_divide: _floor_divide,
        np.trunc: lambda x: cast(np.copysign(np.floor(abs(x)), x), x.dtype),
        np.sign: _by_kind(
            lambda x: where(x > 0, 1, where(x < 0, -1, abs(x))),
            lambda z: where(z == 0, 0, z / where(z == 0, 1, abs(z))),
        ),
        np.heaviside: lambda x, y: where(x == 0, y, np.maximum(np.sign(inexact(x)), 0)),
        np.deg2rad: lambda x: x * (math.pi / 180),
        np.radians: lambda x: x * (math.pi / 180),
        np.rad2deg: lambda x: x * (180 / math.pi),
        np.degrees: lambda x: x * (180 / math.pi),
        np.logaddexp: _whole("logaddexp", _logaddexp),
        np.fmax: lambda x, y: where(np.isnan(y) | (x >= y), x, y),
        np.fmin: lambda x, y: where(np.isnan(y) | (x <= y), x, y),
        np.greater: lambda x, y: apply("less", y, x, keeps_exact=True),
        np.greater_equal: lambda x, y: apply("less_equal", y, x, keeps_exact=True),
        np.equal: _by_kind(
            _exactly("equal"), lambda x, y: (np.real(x) == np.real(y)) & (np.imag(x) == np.imag(y))
        ),
        np.not_equal: lambda x, y: _not(RULES[np.equal](x, y)),
        np.isnan: lambda x: x != x,
        np.isinf: _by_kind(
            lambda x: abs(x) == math.inf, lambda z: np.isinf(z.real) | np.isinf(z.imag)
        ),
        np.isfinite: _by_kind(
            lambda x: abs(x) < math.inf, lambda z: np.isfinite(z.real) & np.isfinite(z.imag)
        ),
        np.signbit: lambda x: np.copysign(1, x) < 0,
        np.logical_and: _logical("multiply"),
        np.logical_or: _logical("add"),
        np.logical_xor: lambda x, y: truth(x) != truth(y),
        np.logical_not: _not,
        np.bitwise_and: _for_bools(np.logical_and),
        np.bitwise_or: _for_bools(np.logical_or),
        np.bitwise_xor: _for_bools(np.logical_xor),
        np.invert: _for_bools(_not),
        # SciPy's, by name, since it need not be installed.
        "ufunc erf": lambda x: apply("erf", x),
        "ufunc expit": _whole("expit", lambda x: 1 / (1 + np.exp(-x))),
    }
)
