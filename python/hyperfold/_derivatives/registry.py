"""How an operation says what its derivative is.

Reverse mode transposes the tangent rules, down to operations that are linear in some operand and
have a transpose of their own. A rule may return None for a zero. Cotangents are
those of the real inner product Re Σ conj(x) y, as in PyTorch.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

Rule: TypeAlias = Callable[..., Any]


class Formula(NamedTuple):
    """A function of the operands with the same results, whose derivative is to be used."""

    function: Rule


TANGENTS: dict[str, Rule | Formula] = {}
TRANSPOSES: defaultdict[str, dict[int, Rule]] = defaultdict(dict)
# Why an operation has no rule, and what to use instead.
REASONS: dict[str, str] = {}


def name_of(operation: str) -> str:
    return operation.removesuffix("@1").removeprefix("hyperfold.")


def tangent(operation: str, *others: str) -> Callable[[Rule], Rule]:
    """A decorator that makes a function the tangent rule of the operations with these ids.

    The rule takes the result, or the tuple of results, then the operands, then a tangent for each
    operand, and by keyword the attributes that it names. It returns the results' tangents, and
    must be linear in those of the operands.
    """

    def register(rule: Rule) -> Rule:
        TANGENTS.update(dict.fromkeys(map(name_of, (operation, *others)), rule))
        return rule

    return register


def formula(operation: str, *others: str) -> Callable[[Rule], Rule]:
    """A decorator for a function with these operations' results, whose derivative they take."""

    def register(function: Rule) -> Rule:
        TANGENTS.update(dict.fromkeys(map(name_of, (operation, *others)), Formula(function)))
        return function

    return register


def transpose(operation: str, position: int) -> Callable[[Rule], Rule]:
    """A decorator for the transpose of an operation that is linear in the operand at `position`.

    The rule takes the result's cotangent, the operands and the attributes, and returns that
    operand's cotangent. Reverse mode needs it if a rule applies the operation to a tangent.
    """

    def register(rule: Rule) -> Rule:
        TRANSPOSES[name_of(operation)][position] = rule
        return rule

    return register


def apply(rule: Rule, attributes: Mapping[str, Any], *arrays: Any) -> Any:
    """Calls a rule with the attributes that it takes."""
    code = rule.__code__
    named = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    takes_all = code.co_flags & inspect.CO_VARKEYWORDS
    return rule(*arrays, **{k: v for k, v in attributes.items() if takes_all or k in named})
