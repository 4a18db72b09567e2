"""A computation with its implementation chosen and built: what plans and caches share."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import hyperfold.clifford._derivatives  # noqa: F401 (it registers the rules)
from hyperfold._catalogue.context_base import WithoutExtensions
from hyperfold._plans.provided import ProvidedCall
from hyperfold._plans.providers import (
    CATALOGUE,
    ExecutorProvider,
    ExecutorRegistry,
    ExecutorRequest,
)
from hyperfold.clifford._boundary import ProviderBoundary, check_stack_labels, pairwise
from hyperfold.clifford._computation import Computation, from_saved
from hyperfold.clifford._selection import CatalogueRoute, choose
from hyperfold.clifford._setting import Setting


class Program:
    """An immutable computation with its executor. `TorchProgram` is the subclass for PyTorch.

    Attributes:
        run: Takes the operands as the caller stores them, with `out` and `copy`.
    """

    framework = "numpy"

    def __init__(
        self,
        computation: Computation,
        setting: Setting,
        only: ExecutorProvider | None = None,
        kept: Sequence[str] = (),
    ) -> None:
        self.computation = computation
        self.inputs = {name: setting.contract(each) for name, each in computation.inputs.items()}
        self.output = setting.contract(computation.output)
        compact = tuple(setting.contract(each.compact()) for each in computation.inputs.values())
        request = ExecutorRequest(
            computation.family,
            computation.operation,
            compact,
            setting.contract(computation.output.compact()),
            *self.placement(setting),
            compact,
            MappingProxyType({}),
            self.framework,
            CatalogueRoute(computation, setting, kept),
        )
        self.provider, executor = choose(request, setting, computation.widest, only)
        # Keep only the chosen provider, so that the registry's others can be freed.
        self.setting = dataclasses.replace(setting, registry=ExecutorRegistry([self.provider]))
        if self.provider is CATALOGUE:
            self._plugins = executor.plugins
            self.run = self._around_native(executor)
        else:
            self._plugins = ()
            self.run = self._around_provided(executor)

    @staticmethod
    def placement(setting: Setting) -> tuple[Any, Any]:
        """The dtype and the device, as the framework spells them."""
        return setting.dtype, setting.device

    def _around_native(self, native: Callable[..., Any]) -> Callable[..., Any]:
        if not self.computation.pairwise:
            return native
        return pairwise(native, self.computation, self.inputs, self.setting.context)

    def _around_provided(self, executor: Callable[..., Any]) -> Callable[..., Any]:
        boundary = ProviderBoundary(executor, self.provider.identity, self.computation, self.output)
        return ProvidedCall(
            boundary,
            self.provider.identity,
            self.computation.operation,
            self.inputs,
            self.setting.context,
            check=functools.partial(check_stack_labels, self.computation),
        )

    def moved(self, dtype: Any, device: Any) -> Self:
        setting = self.setting.moved(dtype, device)
        if (setting.dtype, setting.device) == (self.setting.dtype, self.setting.device):
            return self
        return type(self)(self.computation, setting, self.provider, self._plugins)

    def saved(self) -> dict[str, Any]:
        return {
            **self.computation.saved(),
            "dtype": self.setting.dtype,
            "device": self.setting.device,
            "resource_limits": self.setting.limits,
            "provider": None if self.provider is CATALOGUE else self.provider,
            "context": WithoutExtensions(self.setting.context),
        }

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        setting = Setting.checked(
            "a pickled plan",
            saved["dtype"],
            saved["device"],
            saved["resource_limits"],
            None if saved["provider"] is None else ExecutorRegistry([saved["provider"]]),
            saved["context"],
        )
        return cls(from_saved("a pickled plan", saved), setting)

    def __str__(self) -> str:
        place = "" if self.setting.device is None else f" on cuda:{self.setting.device}"
        return f"{self.computation}, {self.setting.dtype}{place}"
