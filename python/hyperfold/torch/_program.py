"""An algebra's program for PyTorch: it takes tensors alone, and records gradients."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from hyperfold._arrays.frameworks import has_tangent
from hyperfold._base._core import View
from hyperfold._errors import BackendError
from hyperfold.clifford._boundary import ProviderBoundary, result_shape
from hyperfold.clifford._program import Program
from hyperfold.clifford._setting import Setting


class TorchProgram(Program):
    """Adds `call`, which is like `run` but takes a tuple of operands, and so is faster."""

    framework = "torch"

    def __call__(self, *operands: Tensor) -> Any:
        return self.call(operands)

    @staticmethod
    def placement(setting: Setting) -> tuple[torch.dtype, torch.device]:
        device = "cpu" if setting.device is None else f"cuda:{setting.device}"
        return getattr(torch, setting.dtype), torch.device(device)

    def _around_native(self, native: Callable[..., Any]) -> Callable[..., Any]:
        computation = self.computation
        check = _Check(self)
        count = len(self.inputs)

        def call(operands: Sequence[Any]) -> Any:
            # The native plan checks the rest.
            if len(operands) != count or not (
                isinstance(operands[0], Tensor) and isinstance(operands[-1], Tensor)
            ):
                check(operands)
            return native(*operands)

        def call_pairwise(operands: Sequence[Any]) -> Any:
            check(operands)
            result_shape(computation, [operand.shape for operand in operands])
            return native(operands[0].unsqueeze(-2), operands[1].unsqueeze(-3))

        return self._around_call(call_pairwise if computation.pairwise else call)

    def _around_provided(self, executor: Callable[..., Any]) -> Callable[..., Any]:
        where = f"{self.computation.operation}: {self.provider.identity}'s"
        if not isinstance(executor, torch.nn.Module):
            raise TypeError(f"{where} build returned {executor!r}; expected a torch.nn.Module")
        boundary = ProviderBoundary(executor, self.provider.identity, self.computation, self.output)
        check = _Check(self)

        def detached(what: str) -> RuntimeError:
            return RuntimeError(
                f"{where} executor detached its result from operands that {what}; "
                "expected it to compute with operations that PyTorch differentiates"
            )

        def call(operands: Sequence[Any]) -> Any:
            check(operands)
            result = boundary(*operands)
            recording = torch.is_grad_enabled() and any(x.requires_grad for x in operands)
            if recording and not result.requires_grad:
                raise detached("require grad")
            if any(map(has_tangent, operands)) and not has_tangent(result):
                raise detached("have tangents")
            return result

        return self._around_call(call)

    def _around_call(self, call: Callable[[Sequence[Any]], Any]) -> Callable[..., Any]:
        self.call = call
        label = self.computation.operation

        def run(*operands: Any, out: Any = None, copy: bool | None = None) -> Any:
            if out is not None or copy is not None:
                raise TypeError(
                    f"{label}: a differentiable call takes neither out nor copy; "
                    "hyperfold.clifford takes both, with tensors too"
                )
            return call(operands)

        return run


class _Check:
    """Checks operands against a program's contracts without borrowing their memory."""

    def __init__(self, program: Program) -> None:
        self._label = program.computation.operation
        self._contracts: Mapping[str, Any] = program.inputs

    def __call__(self, operands: Sequence[Any]) -> None:
        label = self._label
        if len(operands) != len(self._contracts):
            raise TypeError(
                f"{label}: it was given {len(operands)} operands; "
                f"the plan takes {len(self._contracts)} ({', '.join(self._contracts)})"
            )
        for (name, contract), operand in zip(self._contracts.items(), operands, strict=True):
            if not isinstance(operand, Tensor):
                raise TypeError(
                    f"{label}: {name} is of type {type(operand).__name__}; "
                    f"expected a tensor, so pass torch.as_tensor({name})"
                )
            if not (operand.is_cpu or operand.is_cuda):
                raise BackendError(
                    f"{label}: {name} is on the {operand.device} device; expected the CPU or CUDA"
                )
            dtype = str(operand.dtype).removeprefix("torch.")
            contract._check(
                label, name, View.without_data(operand.shape, dtype, operand.device.index)
            )
