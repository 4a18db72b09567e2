"""Arrays whose calls do not go straight to a kernel: traced values, tensors that PyTorch is
differentiating, transforming or compiling, and JAX's arrays."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from hyperfold._arrays.frameworks import Framework, has_tangent
from hyperfold._base._core import Context, View
from hyperfold._base.imports import load


class Request(NamedTuple):
    """A call without its operands. The bindings make it as a plain tuple."""

    label: str
    operation: str
    attributes: tuple[tuple[str, Any], ...]
    compute_dtype: str | None
    fills_nan: bool
    has_out: bool
    # Whether the context is a plan's, and this is the call that the plan has fixed.
    is_planned: bool
    # Each operand's name, and the most core axes that it has.
    names: tuple[str, ...]
    ranks: tuple[int, ...]


class Deferring(Framework):
    """Its views have no data, and the bindings hand it any call on one."""

    def add_call(
        self, inputs: Sequence[Any], request: tuple[Any, ...], context: Context | None
    ) -> tuple[Any, ...]:
        raise NotImplementedError

    def packed(self, view: View) -> View:
        """A view of the same elements in row-major order."""
        raise NotImplementedError


@functools.cache
def _reader(module: str) -> Any:
    """It is in a higher layer, and imports its framework, so it waits for one of those arrays."""
    return load(module).READER


def is_compiling(torch: Any, tensors: Iterable[Any]) -> bool:
    """Whether PyTorch is recording operations, and so would not see a kernel run."""
    for tensor in tensors:
        if type(tensor) is not torch.Tensor:
            kinds = (
                torch._subclasses.FakeTensor,
                torch._subclasses.functional_tensor.FunctionalTensor,
            )
            if isinstance(tensor, kinds):
                return True
    return bool(torch._C._len_torch_dispatch_stack())


def is_tracked(torch: Any, tensor: Any) -> bool:
    return (
        (tensor.requires_grad and torch.is_grad_enabled())
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        or is_compiling(torch, [tensor])
        or has_tangent(tensor)
    )


def tracker_of(operands: Iterable[Any]) -> Any:
    """The reader of the framework that must see a call on these operands, or None."""
    torch, jax, found = sys.modules.get("torch"), sys.modules.get("jax"), None
    if torch is None and jax is None:
        return None
    tensor, array = getattr(torch, "Tensor", ()), getattr(jax, "Array", ())
    for x in operands:
        if isinstance(x, tensor):
            found = found or (_reader("torch._reader") if is_tracked(torch, x) else None)
        elif type(x) is View:
            if x.traced is not None:
                return None if hasattr(x.traced, "_framework") else x.framework
        elif hasattr(type(x), "_framework"):
            return None
        elif jax is not None and isinstance(x, array) and _is_on_host(jax, x):
            found = found or _reader("_jax")
    return found


def _is_on_host(jax: Any, x: Any) -> bool:
    return isinstance(x, jax.core.Tracer) or all(each.platform == "cpu" for each in x.devices())


def for_dynamo(function: Any, stand_in: Callable[..., Any]) -> None:
    """Makes `torch.compile` trace `stand_in` in place of the function. It costs a call nothing."""
    function._torchdynamo_inline = stand_in


def _load_compiler() -> bool:
    return bool(load("torch._compiler"))


# What `torch.compiler.assume_constant_result` does: the function is run, and not traced.
vars(_load_compiler)["_dynamo_marked_constant"] = True


def call_for_dynamo(function: Any, /, *operands: Any, **keywords: Any) -> Any:
    return method_for_dynamo(function, None, *operands, **keywords)


def method_for_dynamo(function: Any, instance: Any, /, *operands: Any, **keywords: Any) -> Any:
    _load_compiler()
    return sys.modules["hyperfold.torch._compiler"].call(function, instance, operands, keywords)
