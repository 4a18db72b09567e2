"""Borrowing memory through DLPack, and what PyTorch needs beyond that."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from hyperfold import _dtypes
from hyperfold._core import View
from hyperfold._errors import BackendError

_HOST_DEVICES = (1, 3)  # kDLCPU and kDLCUDAHost
_CUDA_DEVICES = (2, 13)  # kDLCUDA and kDLCUDAManaged


def borrow_dlpack(where: str, producer: Any) -> View:
    """`where` names the function and the operand, as in "solve: a"."""
    device = int(producer.__dlpack_device__()[0]) if hasattr(producer, "__dlpack_device__") else 1
    if device not in _HOST_DEVICES:
        place = "a CUDA device" if device in _CUDA_DEVICES else f"a device of DLPack type {device}"
        raise BackendError(
            f"{where} is on {place}, which no loaded plug-in drives; copy it to the host"
        )
    try:
        capsule = producer.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = producer.__dlpack__()
    try:
        return View.of_capsule(capsule)
    except (TypeError, ValueError, BackendError) as error:
        raise type(error)(f"{where}: {error}") from None


class Torch:
    """PyTorch tensors. The package never imports torch: a tensor proves that someone else has."""

    @staticmethod
    def owns(value: object) -> bool:
        tensor_type = getattr(sys.modules.get("torch"), "Tensor", None)
        return tensor_type is not None and isinstance(value, tensor_type)

    def borrow(
        self, label: str, name: str, tensor: Any, dtypes: tuple[str, ...], may_copy: bool
    ) -> View:
        torch = sys.modules["torch"]
        where = f"{label}: {name}"
        if tensor.requires_grad:
            raise TypeError(
                f"{where} requires grad, and this function does not record gradients; "
                f"pass {name}.detach()"
            )
        if tensor.layout != torch.strided or tensor.is_nested:
            raise TypeError(f"{where} is a sparse or nested tensor; pass {name}.to_dense()")
        if isinstance(tensor, torch.masked.MaskedTensor):
            raise TypeError(f"{where} is a masked tensor; pass {name}.to_tensor(value)")
        if tensor.is_meta:
            raise BackendError(f"{where} is on the meta device, and so has no values")
        if str(tensor.dtype).removeprefix("torch.") not in dtypes:
            wider = "float64" if tensor.element_size() > 2 else "float32"
            raise TypeError(
                f"{where} is {tensor.dtype}; expected a floating-point or complex dtype, "
                f"so pass {name}.to(torch.{wider})"
            )
        # DLPack has no word for the lazy bits, and PyTorch exports a negated view as if it were
        # not.
        if tensor.is_neg():
            if not may_copy:
                raise ValueError(
                    f"{where} is a lazily negated view, which cannot be borrowed; "
                    f"pass {name}.resolve_neg()"
                )
            tensor = tensor.resolve_neg()
        lazy = tensor.is_conj()
        view = borrow_dlpack(where, tensor.conj() if lazy else tensor)
        view.framework = self
        return view.conjugated() if lazy else view

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        torch = sys.modules["torch"]
        try:
            return torch.empty(shape, dtype=getattr(torch, dtype), device="cpu")
        except RuntimeError as error:
            raise MemoryError(f"cannot allocate a {dtype} tensor of shape {shape}") from error

    def mark_written(self, out: Any) -> None:
        """Lets autograd notice that a tensor it saved has been overwritten."""
        for tensor in out if isinstance(out, tuple) else (out,):
            if self.owns(tensor) and not tensor.is_inference():
                sys.modules["torch"].autograd.graph.increment_version(tensor)


TORCH = Torch()


def framework_of(value: object) -> Torch | None:
    """None stands for NumPy."""
    return TORCH if TORCH.owns(value) else None


def empty(framework: Torch | None, shape: tuple[int, ...], dtype: str) -> Any:
    if framework is not None:
        return framework.empty(shape, dtype)
    return np.empty(shape, _dtypes.numpy_dtype(dtype))
