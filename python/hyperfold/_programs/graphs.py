"""Tracing a function into a graph, and recording a graph's steps again on other values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from hyperfold._base import _core
from hyperfold._programs.recording import Recording, recording
from hyperfold._programs.steps import Assembly, Call, Graph, Loop, Step, Window, Windows
from hyperfold._programs.traced import Traced, call, composite, is_packed, lift

Arrays: TypeAlias = list[Traced]


def windows_of(arrays: Iterable[Any]) -> Windows:
    return tuple(lift(each).window for each in arrays)


def draft(function: Callable[..., Sequence[Any]], like: Iterable[Any]) -> tuple[Graph, Arrays]:
    """The graph of a function of arrays like these, which adds nothing to the program.

    The traced values that the function names become the graph's last inputs, and are returned too.
    """
    record = recording()
    inputs = tuple(record.placeholder(x.dtype, x.shape) for x in windows_of(like))
    with record.aside() as steps:
        outputs = windows_of(function(*map(Traced, inputs)))
    graph, captured = record.closed(inputs, steps, outputs)
    return graph, list(map(Traced, captured))


def part_of(value: Traced, whole: Window, window: Window) -> Traced:
    """The elements that `window` would show if `value` were the buffer `whole`."""
    if window[1:] == whole[1:]:
        return value
    base = (value if is_packed(value.window) else value.copy()).window
    offset = window.offset + base.offset * (1 if window.dtype == base.dtype else 2)
    return Traced(window._replace(buffer=base.buffer, offset=offset))


class Values:
    """What stands for each buffer of a graph. One that has no value reads as None."""

    def __init__(self, graph: Graph, given: Iterable[Any], *, has_constants: bool = True) -> None:
        self._constants = graph.constants if has_constants else {}
        self._values: dict[int, tuple[Window, Traced]] = {}
        self.bind(graph.inputs, given)

    def bind(self, wholes: Windows, values: Iterable[Any]) -> None:
        for whole, value in zip(wholes, values, strict=True):
            if value is not None:
                self._values[whole.buffer] = whole, value

    def read(self, windows: Windows) -> list[Any]:
        return list(map(self._read, windows))

    def _read(self, window: Window) -> Traced | None:
        if window.buffer in self._constants:
            return Traced(
                window._replace(buffer=recording().adopt(self._constants[window.buffer]).buffer)
            )
        if window.buffer not in self._values:
            return None
        whole, value = self._values[window.buffer]
        if window[1:] != whole[1:] and not is_packed(value.window):
            self._values[window.buffer] = whole, (value := value.copy())
        return part_of(value, whole, window)


def loop(
    like: Loop,
    states: Arrays,
    xs: Arrays,
    body: Callable[[Arrays, Arrays], tuple[Arrays, Arrays]],
) -> Arrays:
    """A loop of the same kind and direction as `like`."""

    def step(given: Windows, rows: Windows) -> tuple[Windows, Windows]:
        following, results = body(list(map(Traced, given)), list(map(Traced, rows)))
        return windows_of(following), windows_of(results)

    made = recording().loop(windows_of(states), windows_of(xs), step, like.reverse, like.max_steps)
    return list(map(Traced, made))


def split(values: Sequence[Any], *counts: int) -> list[list[Any]]:
    """The first few values, the next few and so on, and then the rest."""
    if not counts:
        return [list(values)]
    return [list(values[: counts[0]]), *split(values[counts[0] :], *counts[1:])]


def postponed(
    name: str,
    implementation: Callable[..., Any],
    like: Window,
    inputs: Arrays,
    attributes: Mapping[str, Any],
) -> Traced:
    """A `composite` with a result like this one. Its steps are traced only if it is ever run."""
    record = recording()
    if record.is_final:
        return composite(name, implementation, *inputs, **attributes)
    result = record.placeholder(like.dtype, like.shape)
    step = Call(
        windows_of(inputs), (result,), record.place(), name, name, attributes, implementation
    )
    record.steps.append(step)
    return Traced(result)


def repeat(step: Step, inputs: Arrays) -> Arrays:
    """Records the step again."""
    if isinstance(step, Assembly):
        (whole,) = step.outputs
        made = recording().assemble(whole.dtype, whole.shape, windows_of(inputs), step.targets)
        return [Traced(made)]
    if isinstance(step, Call):
        if step.implementation is not None:
            like = step.outputs[0]
            return [postponed(step.operation, step.implementation, like, inputs, step.attributes)]
        return list(call(step.operation, *inputs, label=step.label, attributes=step.attributes))
    states, xs, captured = split(inputs, step.carried, step.scanned)

    def body(given: Arrays, rows: Arrays) -> Any:
        return split(run(step.body, given + rows + captured), step.carried)

    return loop(step, states, xs, body)


def run(graph: Graph, inputs: Iterable[Any]) -> Arrays:
    values = Values(graph, inputs)
    for step in graph.steps:
        with recording().at(step.place):
            values.bind(step.outputs, repeat(step, values.read(step.inputs)))
    return values.read(graph.outputs)


def identifier(label: str) -> str:
    return "_" * label[:1].isdigit() + re.sub(r"\W", "_", label, flags=re.ASCII)


def build(
    label: str, graph: Graph, names: Sequence[str], context: _core.Context | None
) -> _core.Program:
    """The host's program for a graph, in which no step is repeated."""
    record = Recording(context, identifier(label), is_final=True)
    forms = [(window.dtype, window.shape) for window in graph.inputs]
    with record.activated():
        inputs = [
            Traced(record.input(name, *form)) for name, form in zip(names, forms, strict=True)
        ]
        outputs = windows_of(run(graph, inputs))
    return _core.Program(record.builder, outputs, label, context, forms)
