"""Calling a provider's executor, with the checks that the host makes for a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hyperfold import _frameworks
from hyperfold._calling import flag
from hyperfold._context import Context
from hyperfold._core import View
from hyperfold._operands import ANY_DTYPE, borrow_array, borrow_output
from hyperfold._plans.contracts import TensorContract, admit, place_name


class ProvidedCall:
    """Gives an executor only arrays that meet `inputs`, and serves `out` and `copy` for it.

    `outputs` is for an operation whose operands' leading axes broadcast into each result. The
    results are then held to it.
    """

    def __init__(
        self,
        executor: Callable[..., Any],
        identity: str,
        label: str,
        inputs: Mapping[str, TensorContract],
        context: Context,
        outputs: Sequence[TensorContract] | None = None,
    ) -> None:
        self._executor = executor
        self._returned = f"{identity}'s result"
        self._label = label
        self._inputs = inputs
        self._context = context
        self._outputs = outputs

    def __call__(self, *operands: Any, out: Any = None, copy: bool | None = None) -> Any:
        copy = None if copy is None else flag(self._label, "copy", copy)
        views = admit(self._label, self._inputs, operands, copy, self._context)
        batch = None if self._outputs is None or not views else self._batch(views)
        model = next((view for view in views if view.framework is not None), None)
        arrays = [
            self._copied(view, model or view) if view.literal or copy else operand
            for operand, view in zip(operands, views, strict=True)
        ]
        result = self._executor(*arrays)
        if self._outputs is not None:
            self._check(_parts(result), self._outputs, batch)
        if out is not None:
            self._store(_parts(result), _parts(out))
            return out
        # As from a native plan, the result is the caller's to change.
        if any(result is operand for operand in operands):
            return self._copied(view := self._view(result), view)
        return result

    def _batch(self, views: Sequence[View]) -> tuple[int, ...]:
        leading = [
            view.shape[: view.ndim - len(contract.shape)]
            for view, contract in zip(views, self._inputs.values(), strict=True)
        ]
        try:
            return np.broadcast_shapes(*leading)
        except ValueError:
            found = " and ".join(
                f"{name} has shape {view.shape}"
                for name, view in zip(self._inputs, views, strict=True)
            )
            raise ValueError(
                f"{self._label}: {found}; expected leading axes that broadcast"
            ) from None

    def _view(self, result: Any) -> View:
        if not hasattr(result, "dtype"):
            raise TypeError(
                f"{self._label}: {self._returned} is of type {type(result).__name__}; "
                "expected an array"
            )
        return borrow_array(self._label, self._returned, result, ANY_DTYPE, True, self._context)

    def _check(
        self,
        results: Sequence[Any],
        contracts: Sequence[TensorContract],
        batch: tuple[int, ...] | None,
    ) -> None:
        where = f"{self._label}: {self._returned}"
        if len(results) != len(contracts):
            raise ValueError(f"{where} has {len(results)} parts; expected {len(contracts)}")
        for view, contract in zip(map(self._view, results), contracts, strict=True):
            if view.dtype != contract.dtype:
                raise TypeError(f"{where} is {view.dtype}; expected {contract.dtype}")
            # With no operand to follow, any batch will do.
            leading = view.shape[: view.ndim - len(contract.shape)] if batch is None else batch
            if view.shape != (shape := (*leading, *contract.shape)):
                raise ValueError(f"{where} has shape {view.shape}; expected {shape}")
            if view.device != contract.device:
                raise ValueError(
                    f"{where} is on {place_name(view.device)}; "
                    f"expected {place_name(contract.device)}"
                )

    def _store(self, results: Sequence[Any], targets: Sequence[Any]) -> None:
        """Writes nothing unless it can write all."""
        label = self._label
        if len(results) != len(targets):
            raise ValueError(f"{label}: out has {len(targets)} arrays; expected {len(results)}")
        copies = []
        for source, target in zip(map(self._view, results), targets, strict=True):
            view = borrow_output(label, "out", target, source.framework, self._context)
            if view.read_only or (view.dtype, view.shape) != (source.dtype, source.shape):
                raise ValueError(
                    f"{label}: out is not a writable {source.dtype} {source.shape} array"
                )
            copies.append((source, view, target))
        for source, view, target in copies:
            source.copy_to(view, self._context)
            if source.framework is not None:
                source.framework.mark_written(target)

    def _copied(self, source: View, model: View) -> Any:
        """A new array, of the framework and on the device of `model`."""
        framework, context = model.framework, self._context
        array = _frameworks.empty(framework, source.shape, source.dtype, model.device, context)
        source.copy_to(borrow_output(self._label, "a copy", array, framework, context), context)
        return array


def _parts(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
