"""How a public function reaches its operation."""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable, Mapping
from typing import Any, Literal, ParamSpec, TypeVar, cast

import numpy as np

from hyperfold import _core

P = ParamSpec("P")
R = TypeVar("R")


def call(
    name: str,
    inputs: tuple[object, ...],
    out: object,
    copy: bool | None,
    context: _core.Context | None,
    *,
    label: str | None = None,
    compute_dtype: object = None,
    errors: str = "raise",
    result_type: type | None = None,
    **attributes: object,
) -> Any:
    """Runs `hyperfold.<name>`. `label` is the public function's name, if that differs."""
    return _core.call(
        label or name,
        "hyperfold." + name,
        inputs,
        attributes or None,
        out,
        copy,
        context,
        compute_dtype,
        str(errors),
        result_type,
    )


def shortcut(
    inputs: int,
    result_type: type | None = None,
    *,
    reading: Literal["plain", "arrays", "product", "reduction", "subsystems"] = "plain",
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Skips a function's body when it is given its `inputs` operands and only plain options.

    The body must then do nothing but call the operation of the same name. Every reading takes
    out, copy, context and errors, and "plain" leaves all attributes at their defaults. The others:

    arrays
        Only for NumPy arrays with at least one axis.
    product
        Takes adjoint_a and adjoint_b.
    reduction
        Takes axis, keepdims and a vector norm's ord. No axis means all of them.
    subsystems
        Needs dims, and keep or systems.
    """

    def decorate(body: Callable[P, R]) -> Callable[P, R]:
        code = getattr(body, "__wrapped__", body).__code__
        native = _core.Shortcut(
            body,
            f"hyperfold.{body.__name__}",
            inputs,
            result_type,
            reading,
            code.co_varnames[inputs : code.co_argcount + code.co_kwonlyargcount],
            code.co_argcount,
        )
        return cast("Callable[P, R]", functools.update_wrapper(native, body))

    return decorate


def aliases(**names: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Accepts other libraries' keywords for a function's arguments, given as `theirs="ours"`."""

    def decorate(body: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(body)
        def translated(*args: P.args, **kwargs: P.kwargs) -> R:
            for theirs in names.keys() & kwargs.keys() if kwargs else ():
                if names[theirs] in kwargs:
                    raise TypeError(
                        f"{body.__name__}: {theirs} is another name for {names[theirs]}; "
                        "give only one"
                    )
                kwargs[names[theirs]] = kwargs.pop(theirs)
            return body(*args, **kwargs)

        return translated

    return decorate


def _shown(value: object) -> str:
    """An array's own text would bury the message."""
    shape = getattr(value, "shape", ())
    return f"an array of shape {tuple(shape)}" if shape else repr(value)


def _unwrapped(value: Any) -> Any:
    """The Python number in a NumPy scalar, or in an array or tensor with no axes."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value


def flag(label: str, argument: str, value: object) -> bool:
    """An option that is on or off. None and integers count by their truth."""
    if value is None or isinstance(value, (int, np.bool_, np.integer)):
        return bool(value)
    raise TypeError(f"{label}: {argument} is {_shown(value)}; expected True or False")


def integer(label: str, argument: str, value: object) -> int:
    """An option that counts or numbers something, which a truth value does not."""
    if type(value) is int:
        return value
    plain = _unwrapped(value)
    if isinstance(plain, bool) or hasattr(plain, "shape") or not hasattr(plain, "__index__"):
        raise TypeError(f"{label}: {argument} is {_shown(value)}; expected an integer")
    return operator.index(plain)


def number(label: str, argument: str, value: object) -> float:
    """An option that is one real number."""
    if type(value) is float:
        return value
    plain = _unwrapped(value)
    if not isinstance(plain, numbers.Real):
        raise TypeError(f"{label}: {argument} is {_shown(value)}; expected a real number")
    try:
        return float(plain)
    except OverflowError:
        raise ValueError(f"{label}: {argument} is too large for float64") from None


def tolerance(label: str, argument: str, value: object) -> float:
    """Contracts spell "the default" as a negative number."""
    if value is None:
        return -1.0
    limit = number(label, argument, value)
    if not limit >= 0:
        raise ValueError(f"{label}: {argument} is {value}; expected 0 or more")
    return limit


def choice(label: str, argument: str, value: object, options: Mapping[Any, R]) -> R:
    """What `options` maps an option's value to."""
    if not isinstance(value, (str, numbers.Real, type(None))) or value not in options:
        raise ValueError(
            f"{label}: {argument} is {_shown(value)}; "
            f"expected one of {', '.join(map(repr, options))}"
        )
    return options[value]


def trans_code(label: str, trans: object) -> int:
    return choice(label, "trans", trans, {"N": 0, "T": 1, "C": 2, 0: 0, 1: 1, 2: 2})
