"""How an operation says what its derivative is.

A *tangent rule* takes the result, or the tuple of results, then the operands, then a tangent for
each operand, and by keyword the attributes that it names. It returns the results' tangents, with
None for a zero. It must be linear in the tangents, so that reverse mode can transpose it.

That ends at operations that are *linear* in some operands. For each such operand they have a
*transpose*, which takes the result's cotangent, the operands and the attributes. Cotangents are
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
    return operation.partition("@")[0].removeprefix("hyperfold.")


def tangent(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        TANGENTS.update(dict.fromkeys(names, rule))
        return rule

    return register


def formula(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        TANGENTS.update(dict.fromkeys(names, Formula(function)))
        return function

    return register


def transpose(name: str, position: int) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        TRANSPOSES[name][position] = rule
        return rule

    return register


def apply(rule: Rule, attributes: Mapping[str, Any], *arrays: Any) -> Any:
    """Calls a rule with the attributes that it takes."""
    code = rule.__code__
    named = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    takes_all = code.co_flags & inspect.CO_VARKEYWORDS
    return rule(*arrays, **{k: v for k, v in attributes.items() if takes_all or k in named})
