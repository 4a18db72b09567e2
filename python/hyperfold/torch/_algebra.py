"""An algebra whose plans are modules."""

from __future__ import annotations

from typing import Any

import torch

from hyperfold._base.types import DType
from hyperfold._catalogue.limits import ResourceLimits
from hyperfold._context.context import Context
from hyperfold._plans.providers import ExecutorRegistry
from hyperfold.clifford._algebra import Algebra
from hyperfold.torch._module import PlannedModule
from hyperfold.torch._program import TorchProgram


class AlgebraContext(Algebra[PlannedModule]):
    """The Clifford algebra Cl(p,q,r), for PyTorch. It takes the arguments of `make_algebra`.

    It is not a module: moving a parent module moves the parent's plans, but not the algebra.
    """

    _program_type = TorchProgram
    _plan_type = PlannedModule

    def _constant(self, value: float) -> torch.Tensor:
        return torch.full((1,), value, dtype=self.dtype, device=self.device)


def make_algebra(
    p: int,
    q: int = 0,
    r: int = 0,
    *,
    dtype: DType = "float32",
    device: Any = None,
    resource_limits: ResourceLimits | None = None,
    registry: ExecutorRegistry | None = None,
    context: Context | None = None,
) -> AlgebraContext:
    """Like `hyperfold.clifford.make_algebra`, with differentiable calls and `PlannedModule`s."""
    return AlgebraContext(
        p,
        q,
        r,
        dtype=dtype,
        device=device,
        resource_limits=resource_limits,
        registry=registry,
        context=context,
    )
