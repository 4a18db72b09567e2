"""What `torch.compile` traces in place of a call, which it could not follow into the bindings.

The call becomes one node of the graph. PyTorch then runs that node on tensors without values, and
so reaches the operator in `_node`.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from hyperfold._base._core import Function
from hyperfold._functions.factor import Factor

# What a graph cannot hold: each call's function, the keywords that are objects, and the level of
# forward mode, which a running graph enters without telling Python.
_CALLS: list[tuple[Any, dict[str, Any], int]] = []
# The keys of the dicts in each call's result, once it has been run.
_KEYS: dict[int, Any] = {}


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _number_of(function: Any, instance: Any, /, **objects: Any) -> int:
    bound = function if instance is None else function.__get__(instance)
    _CALLS.append((bound, objects, forward_ad._current_level))
    return len(_CALLS) - 1


def _fixed(value: Any) -> Any:
    """A number that the compiler has made symbolic, as its present value."""
    if isinstance(value, tuple | list):
        return _like(value, map(_fixed, value))
    kinds = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
    return kinds[type(value)](value) if type(value) in kinds else value


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _run(number: int, /, *operands: Any, **options: Any) -> Any:
    function, objects, level = _CALLS[number]
    objects, given = dict(objects), list(_fixed(operands))
    if "factor" in objects:
        given[0] = objects.pop("factor")(given[0], objects.get("context"))
    before, forward_ad._current_level = forward_ad._current_level, level
    try:
        result = function(*given, **{k: _fixed(v) for k, v in options.items()}, **objects)
    finally:
        forward_ad._current_level = before
    result, _KEYS[number] = _without_dicts(result._arrays if isinstance(result, Factor) else result)
    return result


def _without_dicts(nest: Any) -> tuple[Any, Any]:
    """A node cannot return a dict. This gives tuples instead, and their keys, or None."""
    if not isinstance(nest, tuple | list | dict):
        return nest, None
    parts = list(map(_without_dicts, nest.values() if isinstance(nest, dict) else nest))
    items, inner = tuple(part[0] for part in parts), tuple(part[1] for part in parts)
    if isinstance(nest, dict):
        return items, (tuple(nest), inner)
    return (_like(nest, items), (None, inner)) if any(inner) else (nest, None)


def _with_dicts(nest: Any, keys: Any) -> Any:
    if keys is None:
        return nest
    items = [_with_dicts(item, inner) for item, inner in zip(nest, keys[1], strict=True)]
    return _like(nest, items) if keys[0] is None else dict(zip(keys[0], items, strict=True))


def _like(sequence: Any, items: Any) -> Any:
    return getattr(sequence, "_make", type(sequence))(items)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _keys_of(number: int) -> Any:
    return _KEYS[number]


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _returns_factor(function: Any) -> bool:
    result = function._record.result if isinstance(function, Function) else None
    return result is not None and issubclass(result, Factor)


def call(function: Any, instance: Any, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    plain = (Tensor, int, float, complex, str, tuple, list, torch.dtype, type(None))
    options = {k: v for k, v in keywords.items() if isinstance(v, plain)}
    objects = {k: v for k, v in keywords.items() if not isinstance(v, plain)}
    if operands and isinstance(factor := operands[0], Factor):
        operands, objects["factor"] = (factor._arrays, *operands[1:]), type(factor)
        if factor._context is not None:
            objects.setdefault("context", factor._context)
    number = _number_of(function, instance, **objects)
    result = _with_dicts(_run(number, *operands, **options), _keys_of(number))
    if not _returns_factor(function):
        return result
    made = object.__new__(objects.get("factor") or function._record.result)
    made._hold(result, objects.get("context"))
    return made
