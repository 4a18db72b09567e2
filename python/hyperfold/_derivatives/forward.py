"""Forward mode: recording a graph's steps again, each with its tangent. None is a zero."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from hyperfold._base.dtypes import FLOATING, default_compute, numpy_dtype
from hyperfold._derivatives.registry import REASONS, TANGENTS, TRANSPOSES, Formula, apply, name_of
from hyperfold._programs.graphs import Arrays, Values, draft, loop, repeat, run, split, windows_of
from hyperfold._programs.recording import recording
from hyperfold._programs.steps import Assembly, Call, Graph, Loop, Step, Window
from hyperfold._programs.traced import Traced, cast, lift

Tangents = Sequence[Any]


def is_floating(x: Traced | Window) -> bool:
    return (x.window if isinstance(x, Traced) else x).dtype in FLOATING


def spread(x: Traced, shape: tuple[int, ...]) -> Traced:
    """As `numpy.broadcast_to`, in a time that does not depend on the shape."""
    strides = [stride * (n != 1) for n, stride in zip(x.shape, x.window.strides, strict=True)]
    padded = (0,) * (len(shape) - x.ndim) + tuple(strides)
    return x if x.shape == shape else Traced(x.window._replace(shape=shape, strides=padded))


def zeros_like(x: Traced) -> Traced:
    return spread(lift(np.zeros((), x.dtype)), x.shape)


def or_zeros(tangents: Tangents, like: Arrays) -> Arrays:
    return [zeros_like(x) if dx is None else dx for dx, x in zip(tangents, like, strict=True)]


def converted(x: Traced, like: Traced) -> Traced:
    is_real = not like.window.dtype.startswith("complex")
    return cast(x.real if is_real else x, like.dtype)


def widened(x: Traced) -> Traced:
    """Rules work in single precision at least."""
    return cast(x, numpy_dtype(default_compute(x.window.dtype))) if is_floating(x) else x


def moving_buffers(graph: Graph, moving: Sequence[bool]) -> set[int]:
    """The buffers whose values may depend on these inputs."""
    found = {window.buffer for window in compress(graph.inputs, moving)}
    for step in graph.steps:
        if any(window.buffer in found for window in step.inputs):
            found.update(window.buffer for window in step.outputs if is_floating(window))
    return found


def moving_in(step: Loop, moving: Sequence[bool]) -> tuple[list[bool], list[bool]]:
    """Which of the body's inputs and outputs move in some pass, if these do in the first."""
    inputs = list(moving)
    while True:
        buffers = moving_buffers(step.body, inputs)
        outputs = [window.buffer in buffers for window in step.body.outputs]
        states = list(map(operator.or_, inputs[: step.carried], outputs))
        if states == inputs[: step.carried]:
            return inputs, states + outputs[step.carried :]
        inputs[: step.carried] = states


def placed(values: Sequence[Any], mask: Sequence[bool]) -> list[Any]:
    """The values in turn where the mask is true, and None elsewhere."""
    remaining = iter(values)
    return [next(remaining) if is_set else None for is_set in mask]


def push(
    graph: Graph, inputs: Arrays, tangents: Tangents, known: Tangents = ()
) -> tuple[Arrays, list[Any]]:
    """The outputs and their tangents. `known` may hold the outputs, to spare computing them."""
    values, slopes = Values(graph, inputs), Values(graph, tangents, has_constants=False)
    for step in graph.steps:
        with recording().at(step.place):
            xs, dxs = values.read(step.inputs), slopes.read(step.inputs)
            moves = any(dx is not None for dx in dxs) and any(map(is_floating, step.outputs))
            if moves and isinstance(step, Loop):
                ys, dys = push_loop(step, xs, dxs)
            else:
                ys = list(known) if known and step.outputs == graph.outputs else repeat(step, xs)
                dys = _tangents_of(step, xs, ys, dxs) if moves else [None] * len(ys)
            values.bind(step.outputs, ys)
            slopes.bind(step.outputs, dys)
    return values.read(graph.outputs), slopes.read(graph.outputs)


def _tangents_of(step: Step, xs: Arrays, ys: Arrays, dxs: Tangents) -> list[Any]:
    moving = [dx is not None for dx in dxs]
    if isinstance(step, Assembly):
        narrowed = step._replace(targets=tuple(compress(step.targets, moving)))
        return repeat(narrowed, list(compress(dxs, moving)))
    assert isinstance(step, Call)
    name = name_of(step.operation)
    if name in _SUMS:
        found = [_SUMS[name](xs, *dxs)]
    elif is_linear(step, moving):
        terms = (
            repeat(step, [*xs[:index], dxs[index], *xs[index + 1 :]])[0]
            for index in compress(range(len(xs)), moving)
        )
        found = [functools.reduce(operator.add, terms)]
    else:
        found = by_rule(step, xs, ys, dxs)
    pairs = zip(found, ys, strict=True)
    return [None if dy is None else spread(converted(dy, y), y.shape) for dy, y in pairs]


# These are linear in their operands together, and not in each.
_SUMS: dict[str, Any] = {
    "add": lambda _, dx, dy: dy if dx is None else dx if dy is None else dx + dy,
    "subtract": lambda _, dx, dy: -dy if dx is None else dx if dy is None else dx - dy,
    "where": lambda xs, _, *both: np.where(xs[0], *or_zeros(both, xs[1:])),
}


def is_linear(step: Call, moving: Sequence[bool]) -> bool:
    linear = TRANSPOSES.get(name_of(step.operation), ())
    return all(index in linear for index in compress(range(len(moving)), moving))


def by_rule(step: Call, xs: Arrays, ys: Arrays, dxs: Tangents) -> list[Any]:
    name = name_of(step.operation)
    if not any(x.size for x in xs):
        return [None] * len(ys)
    if name not in TANGENTS:
        reason = REASONS.get(name, "stop the gradient before it")
        raise NotImplementedError(f"{step.label} has no derivative; {reason}")
    rule, xs, ys = TANGENTS[name], list(map(widened, xs)), list(map(widened, ys))
    dxs = [None if dx is None else widened(dx) for dx in dxs]
    if isinstance(rule, Formula):

        def results(*operands: Traced) -> Arrays:
            pairs = zip(_listed(apply(rule.function, step.attributes, *operands)), ys, strict=True)
            return [x if x.shape == y.shape else x.reshape(y.shape) for x, y in pairs]

        graph, captured = draft(results, xs)
        return push(graph, xs + captured, [*dxs, *[None] * len(captured)])[1]

    def slopes(*tangents: Traced) -> list[Any]:
        return _listed(apply(rule, step.attributes, ys[0] if len(ys) == 1 else ys, *xs, *tangents))

    if all(dx is not None for dx in dxs):
        return slopes(*dxs)
    # The rule is its own derivative, and differentiating it leaves out the terms that are zero.
    graph, captured = draft(lambda *tangents: or_zeros(slopes(*tangents), ys), xs)
    return push(graph, [*map(zeros_like, xs), *captured], [*dxs, *[None] * len(captured)])[1]


def _listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple | list) else [results]


def push_loop(step: Loop, inputs: Arrays, tangents: Tangents) -> tuple[Arrays, list[Any]]:
    moving, moved = moving_in(step, [dx is not None for dx in tangents])
    count, scanned = step.carried, step.scanned
    states, xs, captured = split(inputs, count, scanned)
    dstates, dxs, dcaptured = split(tangents, count, scanned)
    extra = sum(moving[:count])

    def with_tangents(values: Arrays, slopes: Tangents, mask: Sequence[bool]) -> Arrays:
        return [*values, *compress(or_zeros(slopes, values), mask)]

    def body(given: Arrays, rows: Arrays) -> tuple[Arrays, Arrays]:
        slopes = placed(given[count:] + rows[scanned:], moving[: count + scanned]) + dcaptured
        ys, dys = push(step.body, given[:count] + rows[:scanned] + captured, slopes)
        return (
            with_tangents(ys[:count], dys[:count], moved[:count]),
            with_tangents(ys[count:], dys[count:], moved[count:]),
        )

    made = loop(
        step,
        with_tangents(states, dstates, moving[:count]),
        with_tangents(xs, dxs, moving[count : count + scanned]),
        body,
    )
    last, dlast, ys, dys = split(made, count, extra, len(step.outputs) - count)
    return last + ys, placed(dlast + dys, moved[: len(step.outputs)])


# With more directions than this, a loop goes through them.
_MOST_UNROLLED = 16


def along_each_element(function: Any, like: Traced, *, unrolls: bool = True) -> Arrays:
    """Stacks a linear function's results for each array that has one 1, and zeros elsewhere."""
    graph, captured = draft(function, [like])
    graph = graph.pruned()
    if unrolls and 0 < like.size <= _MOST_UNROLLED:
        basis = np.eye(like.size).astype(like.dtype).reshape(-1, *like.shape)
        columns = [run(graph, [lift(direction), *captured]) for direction in basis]
        return [np.stack(each) for each in zip(*columns, strict=True)]  # type: ignore[misc]
    exact = np.float32 if like.size <= 2**24 else np.float64
    positions = lift(np.arange(like.size, dtype=exact))

    def body(_: Any, rows: Any) -> Any:
        direction = cast(positions == Traced(rows[0]), like.dtype).reshape(like.shape)
        return (), windows_of(run(graph, [direction, *captured]))

    return list(map(Traced, recording().loop((), (positions.window,), body)))
