"""Algebras whose plans are PyTorch modules. Importing this package imports PyTorch."""

from importlib.util import find_spec as _find_spec

if _find_spec("torch") is None:
    raise ModuleNotFoundError(
        "hyperfold.torch needs PyTorch; run `pip install torch`, "
        "or use hyperfold.clifford, which needs only NumPy",
        name="torch",
    )

from hyperfold._base.public import publish as _publish
from hyperfold.clifford import (
    AlgebraConfig,
    Assessment,
    ExecutorProvider,
    ExecutorRegistry,
    ExecutorRequest,
    Layout,
    PlannedOperation,
    Rejected,
    ResourceLimitError,
    ResourceLimits,
    ResourceLimitWarning,
    TensorContract,
)
from hyperfold.torch import _node as _node  # An exported program needs its operator.
from hyperfold.torch import linalg
from hyperfold.torch._algebra import AlgebraContext, make_algebra
from hyperfold.torch._module import PlannedModule
from hyperfold.torch.linalg import matmul, solve

__all__ = [
    "AlgebraConfig",
    "AlgebraContext",
    "Assessment",
    "ExecutorProvider",
    "ExecutorRegistry",
    "ExecutorRequest",
    "Layout",
    "PlannedModule",
    "PlannedOperation",
    "Rejected",
    "ResourceLimitError",
    "ResourceLimitWarning",
    "ResourceLimits",
    "TensorContract",
    "linalg",
    "make_algebra",
    "matmul",
    "solve",
]

_publish(globals(), __all__)
