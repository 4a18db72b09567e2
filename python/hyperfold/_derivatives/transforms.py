"""`grad`, `value_and_grad` and `jacobian`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import hyperfold._derivatives.rules.every  # noqa: F401
from hyperfold._arrays.tracking import call_for_dynamo, for_dynamo
from hyperfold._base.arguments import integers, is_list
from hyperfold._base.public import public
from hyperfold._derivatives.forward import along_each_element, is_floating, or_zeros, push
from hyperfold._derivatives.reverse import pull
from hyperfold._programs.fused import FusedFunction
from hyperfold._programs.graphs import Arrays, draft
from hyperfold._programs.loops import run_alone
from hyperfold._programs.recording import active_recording, recording
from hyperfold._programs.steps import Graph, Loop
from hyperfold._programs.traced import Traced, cast, is_weak, lift
from hyperfold._programs.trees import Structure, flatten

Function = Callable[..., Any]


class _Derivative:
    """A function's derivative. It is an object, so that it pickles and guards see the function."""

    __wrapped__: Function

    def __init__(self, make: Function, function: Function, argnums: int | Sequence[int]) -> None:
        if not callable(function):
            raise TypeError(f"{make.__name__}: it was given {function!r}; expected a function")
        self._make, self._argnums, self.__wrapped__ = make, argnums, function
        self._positions = integers(make.__name__, "argnums", argnums)
        if not self._positions or len(set(self._positions)) < len(self._positions):
            raise ValueError(f"{make.__name__}: argnums is {argnums}; expected different positions")
        self.__name__ = f"{make.__name__}({getattr(function, '__name__', 'function')})"

    def __reduce__(self) -> Any:
        return self._make, (self.__wrapped__, self._argnums)

    def __repr__(self) -> str:
        return f"<hyperfold.{self.__name__}>"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if not all(-len(arguments) <= each < len(arguments) for each in self._positions):
            raise TypeError(
                f"{self.__name__}: argnums is {self._argnums}, but it was given {len(arguments)} "
                "arguments by position"
            )
        positions = [each % len(arguments) for each in self._positions]
        if active_recording() is None:
            given = [np.asarray(x) if _is_list_of_numbers(x) else x for x in arguments]
            given = [
                float(x) if type(x) is int and i in positions else x for i, x in enumerate(given)
            ]
            return run_alone(_alone, self.__name__, self, tuple(given), **keywords)
        leaves, nest = flatten(tuple(arguments[each] for each in positions))
        inputs = list(map(_variable, leaves))
        results = Structure()

        def function(*variables: Traced) -> list[Any]:
            nonlocal results
            replaced = dict(zip(positions, nest(variables), strict=True))
            given = (replaced.get(index, each) for index, each in enumerate(arguments))
            outputs, results = flatten(self.__wrapped__(*given, **keywords))
            return outputs

        def like_arguments(arrays: Arrays) -> Any:
            nested = nest(each.copy()[()] for each in arrays)
            return nested if is_list(self._argnums) else nested[0]

        graph, captured = draft(function, inputs)
        if self._make is jacobian:
            return results(map(like_arguments, _jacobian(graph, inputs, captured)))
        value, gradients = _gradient(graph, inputs, captured, results)
        found = like_arguments(gradients)
        return found if self._make is grad else (value.copy()[()], found)


for_dynamo(_Derivative.__call__, call_for_dynamo)


def _is_list_of_numbers(x: Any) -> bool:
    return isinstance(x, list) and all(map(np.isscalar, flatten(x)[0]))


def _alone(derivative: _Derivative, *leaves: Any, structure: Structure, **keywords: Any) -> Any:
    return derivative(*structure(leaves), **keywords)


def _variable(value: Any) -> Traced:
    if is_weak(value):
        return cast(value, np.result_type(value, recording().precision))
    if not is_floating(x := lift(value)):
        raise TypeError(f"an argument to differentiate by is {x.dtype}; use astype(float)")
    return x


def _gradient(graph: Graph, xs: Arrays, captured: Arrays, nest: Structure) -> tuple[Traced, Arrays]:
    ys, pullback = pull(graph, xs + captured, [True] * len(xs) + [False] * len(captured))
    if nest != Structure() or ys[0].shape or ys[0].dtype.kind == "c" or not is_floating(ys[0]):
        found = f"{ys[0].dtype} of shape {ys[0].shape}" if nest == Structure() else "several values"
        raise TypeError(
            f"the function returns {found}; expected one real number, or else use jacobian"
        )
    return ys[0], or_zeros(pullback([lift(np.ones((), ys[0].dtype))])[: len(xs)], xs)


def _has_while_loop(graph: Graph) -> bool:
    loops = (step for step in graph.steps if isinstance(step, Loop) and step.outputs)
    return any(step.max_steps is not None or _has_while_loop(step.body) for step in loops)


def _jacobian(graph: Graph, xs: Arrays, captured: Arrays) -> list[Arrays]:
    """For each output, its derivative by each input, in the mode that takes fewer sweeps."""
    if any(x.dtype.kind == "c" for x in xs):
        raise TypeError(
            "an argument is complex, and a Jacobian needs real ones; pass its real and imaginary "
            "parts separately"
        )
    inputs, wanted = xs + captured, [True] * len(xs) + [False] * len(captured)

    def only(index: int, direction: Traced, count: int) -> list[Any]:
        return [direction if each == index else None for each in range(count)]

    def columns(index: int, direction: Traced) -> Arrays:
        ys, dys = push(graph, inputs, only(index, direction, len(inputs)))
        return or_zeros(dys, ys)

    def rows(index: int, direction: Traced) -> Arrays:
        return or_zeros(pullback(only(index, direction, len(ys)))[: len(xs)], xs)

    is_real = all(window.dtype.startswith(("float", "bfloat")) for window in graph.outputs)
    is_wide = sum(x.size for x in xs) > sum(np.prod(window.shape) for window in graph.outputs)
    if is_real and is_wide and not _has_while_loop(graph):
        ys, pullback = pull(graph, inputs, wanted)
        found = [along_each_element(functools.partial(rows, i), y) for i, y in enumerate(ys)]
    else:
        by_input = [along_each_element(functools.partial(columns, i), x) for i, x in enumerate(xs)]
        found = [
            [np.moveaxis(b, 0, -1).copy() for b in each] for each in zip(*by_input, strict=True)
        ]
    return [
        [block.reshape(y.shape + x.shape) for block, x in zip(blocks, xs, strict=True)]
        for blocks, y in zip(found, graph.outputs, strict=True)
    ]


def _derive(make: Function, function: Function, argnums: int | Sequence[int]) -> Function:
    if isinstance(function, FusedFunction):
        return FusedFunction(_Derivative(make, function.__wrapped__, argnums), function.ranks)
    return _Derivative(make, function, argnums)


@public
def grad(function: Function, argnums: int | Sequence[int] = 0) -> Function:
    """The gradient of a function that returns one real number, by reverse mode.

    The function is written for one item, as for `fuse`, and so is the result, which `fuse` takes.
    If the function is fused already, the result is fused with the same ranks. `argnums` is the
    position of the argument to differentiate by, which may be a tuple or a dict of arrays, or a
    tuple of positions. For a complex argument x + iy the gradient is ∂/∂x + i ∂/∂y.
    """
    return _derive(grad, function, argnums)


@public
def value_and_grad(function: Function, argnums: int | Sequence[int] = 0) -> Function:
    """Like `grad`, but the result returns the function's value and then the gradient."""
    return _derive(value_and_grad, function, argnums)


@public
def jacobian(function: Function, argnums: int | Sequence[int] = 0) -> Function:
    """Like `grad`, for real arguments and any results: the derivative of each element by each.

    An array of derivatives has a result's axes, and then an argument's.
    """
    return _derive(jacobian, function, argnums)
