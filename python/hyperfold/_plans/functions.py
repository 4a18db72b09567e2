"""`Context.plan` for functions and native operations."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from hyperfold._arrays import frameworks
from hyperfold._arrays.operands import ANY_DTYPE, borrow
from hyperfold._arrays.tracking import Deferring
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import is_complex
from hyperfold._base.pickles import Reduced, State, stored
from hyperfold._base.read_only import ReadOnly
from hyperfold._catalogue.context_base import ContextBase, WithoutExtensions
from hyperfold._catalogue.limits import ResourceLimits
from hyperfold._plans.contracts import TensorContract, moved_dtypes
from hyperfold._plans.native import RehearsedRoute, rehearse
from hyperfold._plans.planned import PlannedOperation, destination
from hyperfold._plans.provided import ProvidedCall
from hyperfold._plans.providers import (
    CATALOGUE,
    ExecutorProvider,
    ExecutorRegistry,
    ExecutorRequest,
    select,
)
from hyperfold._plans.results import FunctionResults
from hyperfold._plans.subjects import Subject


class Example(NamedTuple):
    """All that is kept of an example operand. A `literal` was a number or a sequence."""

    dtype: str
    shape: tuple[int, ...]
    literal: bool = False


@dataclasses.dataclass(frozen=True, slots=True)
class Recipe:
    """What a plan is made from."""

    context: ContextBase
    subject: Subject
    operands: Mapping[str, Example]
    # Empty unless the operation leaves its outputs' shapes to the caller.
    outputs: Sequence[Example]
    options: Mapping[str, Any]
    device: int | None
    registry: ExecutorRegistry
    limits: ResourceLimits

    def stand_ins(self) -> list[View]:
        # Literals take their dtype from the arrays beside them, if there are any.
        has_array = not all(example.literal for example in self.operands.values())
        named = {
            name: np.zeros(shape, complex if is_complex(dtype) else float).tolist()
            if literal and has_array
            else View.without_data(shape, dtype, self.device)
            for name, (dtype, shape, literal) in self.operands.items()
        }
        return borrow(self.subject.operation, named, None, self.context, self.subject.dtypes)


class FunctionPlan(ReadOnly, PlannedOperation):
    """See `PlannedOperation`. `Context.plan` makes one."""

    def __init__(
        self,
        recipe: Recipe,
        views: Sequence[View],
        only: ExecutorProvider | None = None,
        kept: Sequence[str] = (),
    ) -> None:
        context, subject, options = recipe.context, recipe.subject, recipe.options
        out = tuple(View.without_data(s, d, recipe.device) for d, s, _ in recipe.outputs)
        function = subject.function
        steps = rehearse(
            context, function, views, {**options, "out": out or None}, subject.makes_several_calls
        )
        device = steps[0].device
        names = [name for name, *_ in steps[0].inputs] if subject.is_id else recipe.operands
        inputs = dict(zip(names, subject.contracts(views, options, steps[0]), strict=True))
        outputs = tuple(TensorContract(d, shape, device) for _, d, shape, _ in steps[-1].outputs)
        options = subject.placed(options, outputs[0].dtype, device, context)
        direct = subject.is_direct(views, steps)
        request = ExecutorRequest(
            subject.family,
            subject.operation,
            (None,) * len(inputs),
            None,
            (*inputs.values(), *outputs)[0].dtype,
            device,
            tuple(inputs.values()),
            MappingProxyType(subject.with_defaults(options)),
            "numpy",
            RehearsedRoute(context, function, options, steps, inputs, direct, recipe.limits, kept),
        )
        provider, executor = select(request, recipe.registry, recipe.limits, only)
        if provider is not CATALOGUE:
            results = FunctionResults(context, subject, options, out)
            executor = ProvidedCall(
                executor, provider.identity, subject.operation, inputs, context, results
            )
        executor = subject.finished(executor, views, options, context)
        output = outputs[0] if len(outputs) == 1 else outputs
        super().__init__(executor, list(inputs.values()), output, provider)
        self._recipe = dataclasses.replace(recipe, options=options, device=device)

    def to(self, dtype: Any = None, device: Any = None) -> FunctionPlan:
        old = self._recipe
        dtype, device = destination(dtype, device, old.device)
        examples = [*old.operands.values(), *old.outputs]
        dtypes = moved_dtypes([example.dtype for example in examples], dtype)
        examples = [e._replace(dtype=moved) for e, moved in zip(examples, dtypes, strict=True)]
        options = dict(old.options)
        if dtype is not None:
            options.pop("compute_dtype", None)
        new = dataclasses.replace(
            old,
            operands=dict(zip(old.operands, examples, strict=False)),
            outputs=examples[len(old.operands) :],
            options=old.subject.placed(options, dtype, device, old.context),
            device=device,
        )
        kept = self._executor.plugins if isinstance(self._executor, _core.Plan) else ()
        return FunctionPlan(new, new.stand_ins(), self._provider, kept)

    def __reduce__(self) -> Reduced:
        recipe = self._recipe
        return stored(
            "function plan",
            context=WithoutExtensions(recipe.context),
            name=recipe.subject.stored,
            factor=recipe.subject.factor,
            operands={name: tuple(example) for name, example in recipe.operands.items()},
            outputs=[tuple(example) for example in recipe.outputs],
            options=dict(recipe.options),
            device=recipe.device,
            registry=recipe.registry,
            limits=recipe.limits,
        )

    def __repr__(self) -> str:
        operands = ", ".join(map(str, self.inputs))
        return f"<hyperfold.PlannedOperation {self._recipe.subject.operation}({operands})>"


def restore(state: State) -> FunctionPlan:
    recipe = Recipe(
        state["context"],
        Subject.of(state["name"])
        if callable(state["name"])
        else Subject(state["name"], state["factor"]),
        {name: Example(*example) for name, example in state["operands"].items()},
        [Example(*example) for example in state["outputs"]],
        state["options"],
        state["device"],
        state["registry"],
        state["limits"],
    )
    return FunctionPlan(recipe, recipe.stand_ins())


def plan_function(
    context: ContextBase,
    subject: Subject,
    given: Sequence[Any],
    keywords: Mapping[str, Any],
    registry: ExecutorRegistry,
    limits: ResourceLimits,
) -> FunctionPlan:
    label = subject.operation
    operands, options = subject.sort_arguments(given, keywords)
    # A plan is made of its examples' forms, whatever a framework is doing with their values.
    views = [
        View.without_data(view.shape, view.dtype, frameworks.TORCH.device_of(view.traced))
        if isinstance(view.framework, Deferring) and not hasattr(view.traced, "_framework")
        else view
        for view in borrow(label, operands, None, context, subject.dtypes)
    ]
    out = options.pop("out", None)
    named = {f"out[{i}]": each for i, each in enumerate(out if isinstance(out, tuple) else [out])}
    outputs = [] if out is None else borrow(label, named, None, context, ANY_DTYPE)
    recipe = Recipe(
        context,
        subject,
        {n: Example(v.dtype, v.shape, v.literal) for n, v in zip(operands, views, strict=True)},
        [Example(view.dtype, view.shape) for view in outputs],
        {name: value if name == "like" else _frozen(value) for name, value in options.items()},
        next((view.device for view in (*outputs, *views) if view.device is not None), None),
        registry,
        limits,
    )
    return FunctionPlan(recipe, views)


def _frozen(option: Any) -> Any:
    """A private copy of an option. Iterators become tuples, so that `to` can read them again."""
    if isinstance(option, list):
        return list(map(_frozen, option))
    if isinstance(option, tuple | Iterator):
        return tuple(map(_frozen, option))
    if isinstance(option, Mapping):
        return {name: _frozen(value) for name, value in option.items()}
    if frameworks.TORCH.owns(option):
        return option.clone()
    changes = isinstance(option, set | np.ndarray) or frameworks.CUPY.owns(option)
    return option.copy() if changes else option
