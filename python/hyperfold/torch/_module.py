"""An algebra's plan as a PyTorch module."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor

from hyperfold._arrays.tracking import call_for_dynamo, for_dynamo
from hyperfold._base.pickles import Reduced, State, stored
from hyperfold._plans.contracts import TensorContract
from hyperfold._plans.planned import PlannedOperation
from hyperfold.torch._program import TorchProgram


class PlannedModule(torch.nn.Module, PlannedOperation):  # type: ignore[misc]
    """A `PlannedOperation` that is a module, and differentiable. An algebra makes one.

    As with any module, `to`, `double` and the like move it in place, also when they are called on
    a parent. No other plan is affected. It adds nothing to a `state_dict`.
    """

    def __init__(self, program: TorchProgram) -> None:
        # Skip PlannedOperation.__init__: its executor is fixed, but `to` replaces `_program`.
        torch.nn.Module.__init__(self)
        self._program = program

    @property
    def inputs(self) -> tuple[TensorContract, ...]:
        """A contract for each operand."""
        return tuple(self._program.inputs.values())

    @property
    def output(self) -> TensorContract:
        """The result's contract."""
        return self._program.output

    @property
    def provider(self) -> str:
        """The identity of the provider that built it."""
        return self._program.provider.identity

    def forward(self, *operands: Tensor) -> Any:
        """The result, for a tensor that meets each of `inputs`."""
        return self._program.call(operands)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        # `to`, `double` and `cuda` all call this. Find their target by applying `fn` to a probe.
        dtype, device = self._program.placement(self._program.setting)
        probe = fn(torch.empty(0, dtype=dtype, device=device))
        self._program = self._program.moved(probe.dtype, probe.device)
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        return self

    def extra_repr(self) -> str:
        """The computation, for the module's repr."""
        return str(self._program)

    def _module_state(self) -> dict[str, Any]:
        state = super().__getstate__()  # type: ignore[no-untyped-call]
        return {name: value for name, value in state.items() if name != "_program"}

    def __reduce__(self) -> Reduced:
        return *stored("algebra module", **self._program.saved()), self._module_state()

    def __copy__(self) -> Self:
        duplicate = type(self)(self._program)
        vars(duplicate).update(self._module_state())
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        duplicate = memo[id(self)] = type(self)(self._program)
        vars(duplicate).update(copy.deepcopy(self._module_state(), memo))
        return duplicate


def _forward_for_dynamo(module: PlannedModule, *operands: Tensor) -> Any:
    return call_for_dynamo(module._program, *operands)


for_dynamo(PlannedModule.forward, _forward_for_dynamo)


def restore(state: State) -> PlannedModule:
    return PlannedModule(TorchProgram.from_saved(state))
