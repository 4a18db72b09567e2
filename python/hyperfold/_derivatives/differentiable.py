"""A program as PyTorch and JAX see it: one operation, whose derivatives are other programs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import hyperfold._derivatives.rules.every  # noqa: F401
from hyperfold._arrays.operands import ANY_DTYPE, borrow
from hyperfold._base import _core
from hyperfold._base.caching import cached_property
from hyperfold._base.dtypes import FLOATING
from hyperfold._derivatives.forward import placed, push
from hyperfold._derivatives.reverse import pull
from hyperfold._programs.graphs import Arrays, build, identifier, split, windows_of
from hyperfold._programs.recording import Recording
from hyperfold._programs.steps import Graph
from hyperfold._programs.traced import Traced
from hyperfold._programs.tracing import Form


class Derivative(NamedTuple):
    """A derivative is given the inputs, the outputs and then the seeds, and `takes` some of those.

    It `gives` the results that are not zero. If there are none, it has no `function`.
    """

    function: Any
    takes: tuple[int, ...]
    gives: tuple[bool, ...]

    def evaluate(self, apply: Callable[..., Sequence[Any]], given: Any) -> Sequence[Any]:
        if self.function is None:
            return [None] * len(self.gives)
        results = apply(self.function, [given[index] for index in self.takes])
        return results if len(results) == len(self.gives) else placed(results, self.gives)


def graph_of(
    label: str,
    function: Callable[..., Sequence[Any]],
    forms: Sequence[Form],
    context: _core.Context | None,
) -> Graph:
    record = Recording(context, identifier(label))
    with record.activated(), record.at(""):
        inputs = tuple(record.placeholder(*form) for form in forms)
        outputs = windows_of(function(*map(Traced, inputs)))
    return Graph(inputs, record.steps, outputs, record.constants).pruned()


class Differentiable:
    """With `reuses_outputs`, the graph is one call, whose derivatives may read its results."""

    def __init__(
        self,
        label: str,
        graph: Graph,
        names: Sequence[str],
        context: _core.Context | None,
        *,
        reuses_outputs: bool = False,
    ) -> None:
        self.label, self.graph, self.names, self.context = label, graph, names, context
        self.inputs: list[Form] = [(each.dtype, each.shape) for each in graph.inputs]
        self.outputs: list[Form] = [(each.dtype, each.shape) for each in graph.outputs]
        self.ranks = [len(shape) for _, shape in self.inputs]
        self.guards: tuple[Any, ...] = ()
        # For PyTorch: which inputs and outputs the pullback reads, by the inputs that are wanted.
        self.kept: dict[tuple[bool, ...], Sequence[int]] = {}
        self._reuses_outputs = reuses_outputs
        self._takes_indices = any(dtype not in FLOATING for dtype, _ in self.inputs)
        self._derivatives: dict[object, Derivative] = {}

    def __repr__(self) -> str:
        return self.label

    @cached_property
    def program(self) -> _core.Program:
        return build(self.label, self.graph, self.names, self.context)

    def borrowed(self, operands: Sequence[Any]) -> tuple[Any, ...]:
        """The operands as the bindings take them."""
        if not self._takes_indices:
            return tuple(operands)
        named = dict(zip(self.names, operands, strict=True))
        return tuple(borrow(self.label, named, None, self.context, ANY_DTYPE))

    def run(self, operands: Sequence[Any], fills_nan: bool) -> tuple[Any, ...]:
        common = {"context": self.context, "errors": "nan" if fills_nan else "raise"}
        results = self.program.run(self.borrowed(operands), common)
        return results if type(results) is tuple else (results,)

    def stacks_of(self, operands: Sequence[Any]) -> list[Any]:
        pairs = zip(operands, self.ranks, strict=True)
        return [x.shape[: len(x.shape) - rank] for x, rank in pairs]

    def pushforward(self, moving: tuple[bool, ...]) -> Derivative:
        """Its seeds are the tangents of the `moving` inputs, and it gives those of the outputs."""

        def tangents(xs: Arrays, ys: Arrays, seeds: Arrays) -> list[Any]:
            return push(self.graph, xs, seeds, ys)[1]

        return self._derivatives.get(moving) or self._derive(moving, tangents, self.inputs, moving)

    def pullback(self, wanted: tuple[bool, ...], seeded: tuple[bool, ...]) -> Derivative:
        """From the cotangents of the `seeded` outputs, it gives each item's for `wanted` inputs."""
        if (known := self._derivatives.get((wanted, seeded))) is not None:
            return known

        def cotangents(xs: Arrays, ys: Arrays, seeds: Arrays) -> list[Any]:
            return pull(self.graph, xs, wanted, ys)[1](seeds)

        return self._derive((wanted, seeded), cotangents, self.outputs, seeded)

    def _derive(
        self,
        key: object,
        sweep: Callable[..., list[Any]],
        seeds: list[Form],
        seeded: Sequence[bool],
    ) -> Derivative:
        gives: list[bool] = []

        def function(*given: Traced) -> Arrays:
            xs, ys, dxs = split(given, len(self.inputs), len(self.outputs))
            masked = [dx if is_set else None for dx, is_set in zip(dxs, seeded, strict=True)]
            found = sweep(xs, ys if self._reuses_outputs else [], masked)
            gives.extend(each is not None for each in found)
            return list(compress(found, gives))

        label = f"the derivative of {self.label}"
        graph = graph_of(label, function, self.inputs + self.outputs + seeds, self.context)
        reads = graph.reads()
        if any(seeded):  # A seed brings the stack's shape, even to results that are constants.
            reads[len(reads) - len(seeded) + list(seeded).index(True)] |= not any(
                reads[-len(seeded) :]
            )
        takes = tuple(compress(range(len(reads)), reads))
        graph = graph._replace(inputs=tuple(graph.inputs[index] for index in takes))
        names = [f"operand {index}" for index in takes]
        made = Differentiable(label, graph, names, self.context) if any(gives) else None
        return self._derivatives.setdefault(key, Derivative(made, takes, tuple(gives)))
