"""Choosing between implementations of a planned operation."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from hyperfold._base import _core, fields
from hyperfold._base.pickles import Reduced, State, StoredByFields, stored
from hyperfold._base.public import public
from hyperfold._catalogue.limits import ResourceLimits
from hyperfold._errors import BackendError, ResourceLimitError, ResourceLimitWarning
from hyperfold._plans.contracts import TensorContract

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@public
@dataclass(frozen=True, slots=True, kw_only=True)
class Assessment(StoredByFields):
    """A provider's acceptance, with upper bounds on what its executor needs.

    Attributes:
        lanes: The most coefficients in one operand or temporary.
        pairs: The interactions between coefficients that it holds at once.
        scratch_bytes: The temporary memory of one call.
        preparation: Anything of the provider's own, which its `build` gets back.
    """

    lanes: int = 0
    pairs: int = 0
    scratch_bytes: int = 0
    preparation: Any = None

    def __post_init__(self) -> None:
        count = fields.integer(most=2**1024)
        fields.convert(self, lanes=count, pairs=count, scratch_bytes=count)


@public
@dataclass(frozen=True, slots=True)
class Rejected(StoredByFields):
    """A provider's refusal, which leaves the request to the next one."""

    reason: str

    def __post_init__(self) -> None:
        fields.convert(self, reason=fields.name)


class OverBudget(Rejected):
    """A refusal of a request that larger resource limits would have allowed."""

    __slots__ = ()


class Route(Protocol):
    """How the catalogue would serve one request."""

    def assess(self) -> Assessment | Rejected: ...
    def build(self) -> Any: ...


@public
@dataclass(frozen=True, slots=True, eq=False)
class ExecutorRequest:
    """An operation that is to be planned.

    Attributes:
        family: "linalg" for the package's functions, the namespace for an operation's id, or an
            algebra's family, such as "product".
        operation: Its name, such as "solve" or "wedge".
        inputs: A compact contract for each multivector, and None for each ordinary tensor.
        output: A compact contract for a multivector result, and otherwise None.
        dtype: The first operand's dtype, or the result's if there is no operand.
        device: The CUDA device, or None for the host.
        operands: A contract for every operand, ordinary ones too.
        options: The other arguments, such as `lower` or `errors`, with their defaults.
        framework: "torch" if `build` must return a `torch.nn.Module`, and otherwise "numpy".
    """

    family: str
    operation: str
    inputs: tuple[TensorContract | None, ...]
    output: TensorContract | None
    dtype: Any
    device: Any
    operands: tuple[TensorContract, ...]
    options: Mapping[str, Any]
    framework: str
    _route: Route = field(repr=False)


@public
@runtime_checkable
class ExecutorProvider(Protocol):
    """A source of implementations. Any object with these three members is one."""

    @property
    def identity(self) -> str:
        """A name that is unique in a registry, and never changes."""

    def assess(self, request: ExecutorRequest) -> Assessment | Rejected:
        """Accepts only what it computes in full, to rounding. It must not allocate buffers."""

    def build(self, request: ExecutorRequest, assessment: Assessment) -> Callable[..., Any]:
        """Gets the objects that `assess` saw and returned. The result is called with operands."""


class CatalogueProvider:
    """Stands for all the kernels of a context's plug-ins, which the host chooses between."""

    identity = "catalogue"

    def assess(self, request: ExecutorRequest) -> Assessment | Rejected:
        return request._route.assess()

    def build(self, request: ExecutorRequest, assessment: Assessment) -> Any:
        return request._route.build()

    def __reduce__(self) -> Reduced:
        return stored("catalogue provider")

    def __repr__(self) -> str:
        return "<the catalogue's provider>"


CATALOGUE = CatalogueProvider()


def restore_catalogue(state: State) -> CatalogueProvider:
    return CATALOGUE


@public
@dataclass(frozen=True, slots=True, init=False)
class ExecutorRegistry(StoredByFields):
    """Providers in order of precedence. The first that accepts, within the limits, is used.

    A registry never changes, and replaces the default one wherever it is given.
    """

    providers: tuple[ExecutorProvider, ...]

    def __init__(self, providers: Iterable[ExecutorProvider]) -> None:
        listed = fields.each(_provider)("ExecutorRegistry: providers", providers)
        fields.refuse_repeats("ExecutorRegistry: providers", [each.identity for each in listed])
        fields.assign(self, providers=listed)

    @classmethod
    def default(cls) -> ExecutorRegistry:
        """The registry whose only provider is the context's catalogue."""
        return cls([CATALOGUE])

    def prepend(self, *providers: ExecutorProvider) -> ExecutorRegistry:
        """A registry in which these win whenever they accept."""
        return ExecutorRegistry(providers + self.providers)

    def append(self, *providers: ExecutorProvider) -> ExecutorRegistry:
        """A registry in which these serve what no other does."""
        return ExecutorRegistry(self.providers + providers)


def _provider(where: str, provider: Any) -> Any:
    has_methods = all(callable(getattr(provider, name, None)) for name in ("assess", "build"))
    if isinstance(provider, type) or not has_methods or not hasattr(provider, "identity"):
        raise TypeError(
            f"{where} is {provider!r}; expected an object with identity, assess and build"
        )
    fields.name(f"{where}.identity", provider.identity)
    return provider


def checked_registry(label: str, registry: object) -> ExecutorRegistry:
    if registry is not None and not isinstance(registry, ExecutorRegistry):
        raise TypeError(f"{label}: registry is {registry!r}; expected an ExecutorRegistry or None")
    return registry or ExecutorRegistry.default()


def select(
    request: ExecutorRequest,
    registry: ExecutorRegistry,
    limits: ResourceLimits,
    only: ExecutorProvider | None = None,
) -> tuple[ExecutorProvider, Any]:
    """The first provider that accepts within the limits, and the executor that it builds."""
    label = request.operation
    reasons = []
    over_budget = False
    for provider in registry.providers if only is None else [only]:
        answer = provider.assess(request)
        if isinstance(answer, Assessment):
            needs = (min(n, 2**63 - 1) for n in (answer.lanes, answer.pairs, answer.scratch_bytes))
            excess, warning = _core.judge(limits, *needs)
            if not excess:
                return provider, _build(provider, request, answer, warning)
            answer = OverBudget(excess)
        if not isinstance(answer, Rejected):
            raise TypeError(
                f"{label}: {provider.identity}'s assess returned {answer!r}; "
                "expected an Assessment or Rejected"
            )
        over_budget |= isinstance(answer, OverBudget)
        reasons.append(("" if provider is CATALOGUE else f"{provider.identity}: ") + answer.reason)
    listed = "; ".join(reasons) or "the registry has no providers"
    if over_budget:
        raise ResourceLimitError(f"{label}: {listed}; {_core.BUDGET_REMEDY}")
    moving = "; a moved plan keeps its provider, so plan again to choose another"
    raise BackendError(
        f"{label}: {listed}{moving if only not in (None, CATALOGUE) else ''}",
        operation=label,
        reason="unsupported",
    )


def _build(
    provider: ExecutorProvider, request: ExecutorRequest, assessment: Assessment, warning: str
) -> Any:
    if warning:
        warnings.warn(f"{request.operation}: {warning}", ResourceLimitWarning, _caller_level())
    executor = provider.build(request, assessment)
    if not callable(executor):
        raise TypeError(
            f"{request.operation}: {provider.identity}'s build returned {executor!r}; "
            "expected something to call with the operands"
        )
    return executor


def _caller_level() -> int:
    """The stack level of the first frame outside the package."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    return level
