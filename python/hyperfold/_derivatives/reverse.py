"""Reverse mode: recording a graph's steps again, and then their transposed tangents in reverse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from hyperfold._derivatives.cotangents import Cotangents, summed_to
from hyperfold._derivatives.forward import (
    Tangents,
    along_each_element,
    by_rule,
    converted,
    is_linear,
    moving_buffers,
    moving_in,
    or_zeros,
    placed,
    push_loop,
    widened,
    zeros_like,
)
from hyperfold._derivatives.registry import TRANSPOSES, apply, name_of
from hyperfold._programs.graphs import Arrays, Values, draft, loop, part_of, repeat, run, split
from hyperfold._programs.recording import recording
from hyperfold._programs.steps import Assembly, Call, Graph, Loop
from hyperfold._programs.traced import Traced, lift

Pullback = Callable[[Tangents], list[Any]]


def pull(
    graph: Graph, inputs: Arrays, wanted: Sequence[bool], known: Tangents = ()
) -> tuple[Arrays, Pullback]:
    """The outputs, and the function from their cotangents to those of the `wanted` inputs.

    `known` is as for `push`.
    """
    values, moving = Values(graph, inputs), moving_buffers(graph, wanted)
    done = []
    for step in graph.steps:
        with recording().at(step.place):
            xs = values.read(step.inputs)
            needs = [window.buffer in moving for window in step.inputs]
            if isinstance(step, Loop) and step.max_steps is None and any(needs):
                ys = _scan_with_history(step, xs)
            else:
                ys = list(known) if known and step.outputs == graph.outputs else repeat(step, xs)
            values.bind(step.outputs, ys[: len(step.outputs)])
            done.append((step, xs, ys, needs))
    wholes = {w.buffer: w for each in graph.steps for w in each.outputs}
    wholes |= {window.buffer: window for window in graph.inputs}

    def pullback(cotangents: Tangents) -> list[Any]:
        sums = Cotangents(wholes)
        for window, cotangent in zip(graph.outputs, cotangents, strict=True):
            if cotangent is not None and window.buffer in moving:
                sums.add(window, cotangent)
        for step, xs, ys, needs in reversed(done):
            with recording().at(step.place):
                gs = list(map(sums.take, step.outputs))
                if all(g is None for g in gs):
                    continue
                found = _BACKWARD[type(step)](step, xs, ys, gs, needs)
                for window, x, g, is_needed in zip(step.inputs, xs, found, needs, strict=True):
                    if is_needed and g is not None:
                        sums.add(window, summed_to(g, x))
        return list(map(sums.take, graph.inputs))

    return values.read(graph.outputs), pullback


def _assembly(step: Assembly, xs: Arrays, ys: Arrays, gs: Tangents, needs: list[bool]) -> Tangents:
    return [part_of(gs[0], step.outputs[0], target) for target in step.targets]


def _call(step: Call, xs: Arrays, ys: Arrays, gs: Tangents, needs: list[bool]) -> Tangents:
    if is_linear(step, needs):
        rules = TRANSPOSES[name_of(step.operation)]
        arrays = list(map(widened, [gs[0], *xs]))
        return [
            apply(rules[index], step.attributes, *arrays) if is_needed else None
            for index, is_needed in enumerate(needs)
        ]
    xs, ys = list(map(widened, xs)), list(map(widened, ys))
    like = list(compress(xs, needs))

    def slopes(*tangents: Traced) -> Arrays:
        found = by_rule(step, xs, ys, placed(tangents, needs))
        return [converted(dy, y) for dy, y in zip(or_zeros(found, ys), ys, strict=True)]

    # That function is linear, so its pullback is the same anywhere, and reads no value of its own.
    graph, captured = draft(slopes, like)
    wanted = [True] * len(like) + [False] * len(captured)
    outputs, pullback = pull(graph, [*map(zeros_like, like), *captured], wanted)
    seeds = [None if g is None else summed_to(g, dy) for g, dy in zip(gs, outputs, strict=True)]
    return placed(pullback(seeds), needs)


def _scan_with_history(step: Loop, inputs: Arrays) -> Arrays:
    """The outputs, and then the states that each pass began with."""
    states, xs, captured = split(inputs, step.carried, step.scanned)

    def body(given: Arrays, rows: Arrays) -> tuple[Arrays, Arrays]:
        following, ys = split(run(step.body, given + rows + captured), step.carried)
        return following, ys + given

    return loop(step, states, xs, body)


def _scan(step: Loop, inputs: Arrays, ys: Arrays, gs: Tangents, needs: list[bool]) -> Tangents:
    """Goes through the passes backwards. Each is computed again, so only the states are kept."""
    count, scanned = step.carried, step.scanned
    moving, _ = moving_in(step, needs)
    of_states, of_rows, of_captured = split(moving, count, scanned)
    states, xs, captured = split(inputs, count, scanned)
    has_seed = [g is not None for g in gs[count:]]

    def body(given: Arrays, rows: Arrays) -> tuple[Arrays, Arrays]:
        seeds, totals = split(given, sum(of_states))
        own, row_seeds = split(rows, count + scanned)
        _, pullback = pull(step.body, own + captured, moving)
        found = pullback(placed(seeds, of_states) + placed(row_seeds, has_seed))
        gstates, grows, gcaptured = split(found, count, scanned)
        terms = zip(totals, compress(gcaptured, of_captured), strict=True)
        return (
            [
                *compress(or_zeros(gstates, own[:count]), of_states),
                *(total if g is None else total + g for total, g in terms),
            ],
            list(compress(or_zeros(grows, own[count:]), of_rows)),
        )

    made = loop(
        step._replace(reverse=not step.reverse),
        [
            *compress(or_zeros(gs[:count], states), of_states),
            *(zeros_like(widened(x)) for x in compress(captured, of_captured)),
        ],
        [*ys[len(step.outputs) :], *xs, *compress(gs[count:], has_seed)],
        body,
    )
    gstates, gcaptured, grows = split(made, sum(of_states), sum(of_captured))
    return placed(gstates + grows + gcaptured, moving)


def _while(step: Loop, inputs: Arrays, ys: Arrays, gs: Tangents, needs: list[bool]) -> Tangents:
    """The passes are not counted beforehand, so their states cannot be kept. Forward mode gives
    each element of the gradient instead."""

    def part(index: int, unit: complex) -> Any:
        def slope(direction: Any) -> Arrays:
            tangent = converted(direction * unit, inputs[index])
            tangents = [tangent if each == index else None for each in range(len(inputs))]
            pairs = zip(gs, push_loop(step, inputs, tangents)[1], strict=True)
            terms = [
                np.sum((g.conj() * dy).real) for g, dy in pairs if not (g is None or dy is None)
            ]
            return [sum(terms, lift(np.float32(0)))]

        like = widened(inputs[index]).real
        return along_each_element(slope, like, unrolls=False)[0].reshape(like.shape)

    def gradient(index: int) -> Any:
        real = part(index, 1)
        return real + 1j * part(index, 1j) if inputs[index].dtype.kind == "c" else real

    return [gradient(index) if is_needed else None for index, is_needed in enumerate(needs)]


def _loop(step: Loop, *arguments: Any) -> Tangents:
    return (_scan if step.max_steps is None else _while)(step, *arguments)


_BACKWARD: dict[type, Callable[..., Tangents]] = {Assembly: _assembly, Call: _call, Loop: _loop}
