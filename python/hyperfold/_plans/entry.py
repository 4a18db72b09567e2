"""From the arguments of `Context.plan` to the right kind of plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from hyperfold._catalogue.context_base import ContextBase
from hyperfold._catalogue.identifiers import OperationId
from hyperfold._catalogue.limits import ResourceLimits, checked_limits
from hyperfold._catalogue.python_operation import PythonOperation
from hyperfold._plans.functions import plan_function
from hyperfold._plans.planned import PlannedOperation
from hyperfold._plans.providers import checked_registry
from hyperfold._plans.python_kernels import plan_python_kernel
from hyperfold._plans.subjects import Subject


def plan(
    context: ContextBase,
    function: Any,
    operands: Sequence[Any],
    options: Mapping[str, Any],
    registry: object,
    limits: object,
) -> PlannedOperation:
    budget = checked_limits("plan", limits, ResourceLimits())
    providers = checked_registry("plan", registry)
    function = getattr(getattr(function, "_record", None), "id", function)
    if not isinstance(function, str | OperationId):
        return plan_function(context, Subject.of(function), operands, options, providers, budget)
    found = context._index.find(context, function)
    name = found.description.id.canonical
    if not isinstance(found, PythonOperation):
        return plan_function(context, Subject(name), operands, options, providers, budget)
    if registry is not None:
        raise TypeError(f"plan: {name} has Python kernels, which take no registry; leave it out")
    return plan_python_kernel(context, found, operands, options)
