"""The function or operation that a plan is for, and the operand contracts that it implies."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hyperfold._arrays import frameworks
from hyperfold._arrays.operands import ANY_DTYPE
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import FLOATING
from hyperfold._functions.factor import Factor
from hyperfold._functions.record import FUNCTIONS, FunctionRecord, sort_arguments
from hyperfold._plans.contracts import TensorContract
from hyperfold._plans.native import call_operation


def attributes_among(keywords: Mapping[str, Any], others: Sequence[str]) -> dict[str, Any]:
    """The items of `attributes=`, merged with every keyword that is not one of `others`."""
    given = keywords.get("attributes")
    if not isinstance(given, Mapping | None):
        raise TypeError(f"plan: attributes is {given!r}; expected a mapping by name")
    loose = {name: value for name, value in keywords.items() if name not in others}
    return {**(given or {}), **loose}


@dataclass(frozen=True, slots=True)
class Subject:
    """A function of the package, a method of `factor`, or a native operation by its dotted id."""

    name: str
    factor: Factor | None = None

    @classmethod
    def of(cls, function: Any) -> Subject:
        if isinstance(own := getattr(function, "_plan_subject", None), Subject):
            return own
        public = getattr(function, "__func__", function)
        factor = getattr(function, "__self__", None)
        if (
            not isinstance(public, _core.Function)
            or public._record.is_method != isinstance(factor, Factor)
            or not public._record.takes_out
        ):
            raise TypeError(
                f"plan: {function!r} is not an operation; expected a function such as "
                "hyperfold.solve, a factor's method, a fused function, or an operation's id"
            )
        return cls(function.__name__, factor)

    @property
    def is_id(self) -> bool:
        return "." in self.name

    @property
    def dtypes(self) -> tuple[str, ...]:
        """The dtypes that its operands may have."""
        return ANY_DTYPE if self.is_id else FLOATING

    @property
    def function(self) -> Callable[..., Any]:
        if self.is_id:
            return functools.partial(call_operation, self.name.partition("@")[0], self.name)
        return FUNCTIONS[self.name] if self.factor is None else getattr(self.factor, self.name)

    @property
    def record(self) -> FunctionRecord | None:
        """The function's record, or None for an operation id."""
        return getattr(self.function, "_record", None)

    @property
    def family(self) -> str:
        return self.name.rpartition(".")[0] or "linalg"

    @property
    def operation(self) -> str:
        owner = "" if self.factor is None else f"{type(self.factor).__name__}."
        return owner + self.name.rpartition(".")[2].partition("@")[0]

    @property
    def makes_several_calls(self) -> bool:
        return self.record is not None and self.record.makes_several_calls

    @property
    def stored(self) -> Any:
        """What a pickle holds for it, beside the factor."""
        return self.name

    def refuse_call_keywords(self, keywords: Mapping[str, Any]) -> None:
        if wrong := sorted(keywords.keys() & {"context", "copy", *["out"] * (not self.is_id)}):
            where = "is the one that plans" if wrong[0] == "context" else "belongs to each call"
            raise TypeError(f"plan: {wrong[0]} {where}; leave it out")

    def finished(
        self,
        executor: Callable[..., Any],
        views: Sequence[View],
        options: Mapping[str, Any],
        context: _core.Context,
    ) -> Callable[..., Any]:
        """The plan's executor, with whatever its results still need."""
        return executor

    def sort_arguments(
        self, given: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        self.refuse_call_keywords(keywords)
        if self.is_id:
            own = ("attributes", "compute_dtype", "errors", "out")
            options = {name: value for name, value in keywords.items() if name in own}
            options["attributes"] = attributes_among(keywords, own)
            return {f"input {index}": value for index, value in enumerate(given)}, options
        if self.factor is None:
            return sort_arguments(FUNCTIONS[self.name], given, keywords)
        method = getattr(type(self.factor), self.name)
        operands, options = sort_arguments(method, (self.factor, *given), keywords)
        return operands, {name: value for name, value in options.items() if name != "self"}

    def with_defaults(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """All the options, as a provider is to see them."""
        return {
            name: options.get(name, parameter.default)
            for name, parameter in inspect.signature(self.function).parameters.items()
            if name in options or parameter.default is not parameter.empty
            if name not in ("context", "copy", "out")
        }

    def placed(
        self,
        options: Mapping[str, Any],
        dtype: str | None,
        device: int | None,
        context: _core.Context,
    ) -> Mapping[str, Any]:
        """Sets `dtype` and `like` in the options of a function with no operands, such as `eye`.

        A `dtype` of None keeps the one that an earlier call put in `options`.
        """
        if self.record is None or self.record.operands or self.factor is not None:
            return options
        like, dtype = options.get("like"), dtype or options["dtype"]
        framework = frameworks.framework_of(like)
        if device != (frameworks.cuda_device_of(f"{self.name}: like", like) if framework else None):
            framework = None if device is None else frameworks.DLPACK
        elif like is None:
            return {**options, "dtype": dtype}
        # Use a new scalar array, so that the plan does not keep the caller's `like` alive.
        like = frameworks.empty(framework, (), "float32", device, context)
        return {**options, "dtype": dtype, "like": like}

    def is_direct(self, views: Sequence[View], steps: Sequence[_core.Step]) -> bool:
        """Whether the function does nothing but pass its operands to one operation."""
        passed = list(map(id, steps[0].operands)) == list(map(id, views))
        return passed and self.factor is None and (self.record is None or self.record.only_calls)

    def contracts(
        self, views: Sequence[View], options: Mapping[str, Any], step: _core.Step
    ) -> list[TensorContract]:
        """A contract for each example in `views`, given the function's first native call."""
        declared = step.inputs[-len(views) :] if self.factor else step.inputs
        contracts = []
        for view, (_, _, core, batched) in zip(views, declared, strict=False):
            axes = tuple(range(-len(core), 0))
            if self.record is not None and self.record.core_axes:
                named = [self.with_defaults(options).get(name) for name in self.record.core_axes]
                batched = view.ndim > 0 and named[0] is not None
                listed: Any = named[0] if isinstance(named[0], tuple) else named
                axes = tuple(map(int, listed if batched else range(view.ndim)))
            shape = tuple(view.shape[axis] for axis in axes)
            contracts.append(TensorContract(view.dtype, shape, step.device, batched, axes))
        return contracts
