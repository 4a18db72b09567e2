"""How a public function reaches its operation."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar, cast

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
    inputs: int, result_type: type | None = None
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Skips a function's body when it is given only its `inputs` operands, out, copy and context.

    The body must then do nothing but call the operation of the same name with default attributes.
    """

    def decorate(body: Callable[P, R]) -> Callable[P, R]:
        native = _core.Shortcut(body, f"hyperfold.{body.__name__}", inputs, result_type)
        return cast("Callable[P, R]", functools.update_wrapper(native, body))

    return decorate


def aliases(**names: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Accepts other libraries' keywords for a function's arguments, given as `theirs="ours"`."""

    def decorate(body: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(body)
        def translated(*args: P.args, **kwargs: P.kwargs) -> R:
            for theirs in names.keys() & kwargs.keys():
                if names[theirs] in kwargs:
                    raise TypeError(
                        f"{body.__name__}: {theirs} is another name for {names[theirs]}; "
                        "give only one"
                    )
                kwargs[names[theirs]] = kwargs.pop(theirs)
            return body(*args, **kwargs)

        return translated

    return decorate


def tolerance(label: str, argument: str, value: float | None) -> float:
    """Contracts spell "the default" as a negative number."""
    if value is None:
        return -1.0
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{label}: {argument} is {value!r}; expected a number or None")
    if not value >= 0:
        raise ValueError(f"{label}: {argument} is {value}; expected 0 or more")
    return float(value)


def choice(label: str, argument: str, value: object, options: Mapping[Any, R]) -> R:
    """What `options` maps an option's value to."""
    if not isinstance(value, (str, numbers.Real, type(None))) or value not in options:
        raise ValueError(
            f"{label}: {argument} is {value!r}; expected one of {', '.join(map(repr, options))}"
        )
    return options[value]


def trans_code(label: str, trans: object) -> int:
    return choice(label, "trans", trans, {"N": 0, "T": 1, "C": 2, 0: 0, 1: 1, 2: 2})
