"""A program as Python holds it, so that it can be differentiated and recorded again.

Each step makes new buffers and no step changes one, so a step is a function of its `inputs`. Its
`outputs` are whole buffers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

from hyperfold._base._core import View


class Window(NamedTuple):
    """Some elements of one of a program's buffers; see sdk/program.hpp."""

    buffer: int
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    conjugated: bool


Windows: TypeAlias = tuple[Window, ...]


class Call(NamedTuple):
    """An operation of the catalogue or, with an `implementation`, several steps that have one
    derivative between them."""

    inputs: Windows
    outputs: Windows
    place: str
    label: str
    operation: str
    attributes: Mapping[str, Any]
    implementation: Callable[..., Any] | None = None


class Assembly(NamedTuple):
    """Converts each input into its target, a part of the one output. Any other part is zero."""

    inputs: Windows
    outputs: Windows
    place: str
    targets: Windows


class Loop(NamedTuple):
    """Its inputs are `carried` states, `scanned` arrays, and what the body reads from outside.

    The body takes the same, with a row for each scanned array, and returns the next states and
    rows to stack. With `max_steps` it is a while loop: the one scanned array is then the first
    condition, the one returned row the next, and nothing is stacked.
    """

    inputs: Windows
    outputs: Windows
    place: str
    body: Graph
    carried: int
    scanned: int
    reverse: bool
    max_steps: int | None


Step: TypeAlias = Call | Assembly | Loop


def buffers_of(windows: Iterable[Window]) -> set[int]:
    return {window.buffer for window in windows}


class Graph(NamedTuple):
    """Steps that read only the `inputs`, which are whole buffers, and `constants`."""

    inputs: Windows
    steps: Sequence[Step]
    outputs: Windows
    constants: Mapping[int, View]

    def reads(self) -> list[bool]:
        """For each input, whether anything uses it."""
        read = buffers_of(self.outputs).union(*(buffers_of(step.inputs) for step in self.steps))
        return [window.buffer in read for window in self.inputs]

    def pruned(self) -> Graph:
        """Without the steps that no output needs. A step with no outputs is a check, and stays."""
        live, kept = buffers_of(self.outputs), []
        for step in reversed(self.steps):
            used = [window.buffer in live for window in step.outputs]
            if any(used) or not used:
                kept.append(_narrowed(step, used) if isinstance(step, Loop) else step)
                live |= buffers_of(kept[-1].inputs)
        return self._replace(steps=kept[::-1])


def _narrowed(loop: Loop, used: list[bool]) -> Loop:
    """The loop with just the states, rows and inputs that the `used` outputs need."""
    count, needed = loop.carried, used + [True] * (loop.max_steps is not None)
    while True:
        body = loop.body._replace(outputs=tuple(compress(loop.body.outputs, needed))).pruned()
        taken = body.reads()
        states = [a or b for a, b in zip(needed[:count], taken, strict=False)]
        if states == needed[:count]:
            break
        needed[:count] = states
    taken[:count] = states
    # One scanned array must stay, to give the number of passes.
    taken[count] |= not any(taken[count : count + loop.scanned])
    return loop._replace(
        inputs=tuple(compress(loop.inputs, taken)),
        outputs=tuple(compress(loop.outputs, needed)),
        body=body._replace(inputs=tuple(compress(body.inputs, taken))),
        carried=sum(states),
        scanned=sum(taken[count : count + loop.scanned]),
    )
