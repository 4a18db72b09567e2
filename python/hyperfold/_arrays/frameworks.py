"""Borrowing memory through DLPack, and what each framework needs beyond that."""

from __future__ import annotations

import functools
import operator
import sys
from typing import Any

import numpy as np

from hyperfold._arrays import nvidia
from hyperfold._arrays.device_array import DeviceArray
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import numpy_dtype, wrong_dtype
from hyperfold._errors import BackendError

_HOST_DEVICES = (1, 3)  # kDLCPU and kDLCUDAHost
_CUDA_DEVICES = (2, 13)  # kDLCUDA and kDLCUDAManaged
_LEGACY_DEFAULT_STREAM = 1  # DLPack's name for stream 0
_PER_THREAD_DEFAULT_STREAM = 2


def _place_of(where: str, producer: Any) -> tuple[int, int]:
    place = producer.__dlpack_device__()
    try:
        kind, index = place
        # Some libraries give no index for the host.
        if (index := 0 if kind in _HOST_DEVICES else operator.index(index)) not in range(2**31):
            raise ValueError
        return int(kind), index
    except (TypeError, ValueError):
        raise TypeError(
            f"{where} gave {place!r} from __dlpack_device__; expected a device type and an index"
        ) from None


def cuda_device_of(where: str, producer: Any) -> int | None:
    """The producer's CUDA device, or None for the host. `where` is like "solve: a"."""
    kind, index = _place_of(where, producer) if hasattr(producer, "__dlpack_device__") else (1, 0)
    if kind not in _HOST_DEVICES + _CUDA_DEVICES:
        raise BackendError(
            f"{where} is on a device of DLPack type {kind}, which no loaded plug-in drives; "
            "copy it to the host"
        )
    return index if kind in _CUDA_DEVICES else None


def _stream_on(where: str, device: int, context: _core.Context | None) -> int:
    """The context's stream in DLPack's numbering. Raises if it cannot use the device."""
    nvidia.load_cupys_libraries_first()
    try:
        return _core.cuda_stream(context, device) or _LEGACY_DEFAULT_STREAM
    except BackendError as error:
        raise BackendError(f"{where} is on CUDA device {device}, but {error}") from None


def borrow_dlpack(
    where: str, producer: Any, context: _core.Context | None, per_thread: bool = True
) -> View:
    """Views a producer's memory. On a device, the producer makes our stream wait for its work."""
    device = cuda_device_of(where, producer)
    options = {} if device is None else {"stream": _stream_on(where, device, context)}
    if not per_thread and options.get("stream") == _PER_THREAD_DEFAULT_STREAM:
        options["stream"] = _LEGACY_DEFAULT_STREAM  # The per-thread stream waits for this one.
    try:
        capsule = producer.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        capsule = producer.__dlpack__(**options)
    try:
        view = View.of_capsule(capsule)
    except (TypeError, ValueError, MemoryError, BackendError) as error:
        raise type(error)(f"{where}: {error}") from None
    if view.device != device:
        raise ValueError(f"{where} exported memory that is not where its __dlpack_device__ says")
    return view


class Framework:
    """A family of arrays, whose operands get results of the same family. None stands for NumPy.

    Frameworks are found in `sys.modules`: a caller who has such an array has imported its module.
    """

    noun: str
    type_name: str
    converter: str
    # Whether its arrays may meet those of others in a call. True only for traced values.
    takes_constants = False

    def owns(self, value: object) -> bool:
        raise NotImplementedError

    def borrow(
        self,
        label: str,
        name: str,
        value: Any,
        dtypes: tuple[str, ...],
        may_copy: bool,
        context: _core.Context | None,
    ) -> View:
        raise NotImplementedError

    def empty(
        self, shape: tuple[int, ...], dtype: str, device: int | None, context: _core.Context | None
    ) -> Any:
        raise NotImplementedError

    def mark_written(self, out: Any) -> None:
        """Called after results have been written into the caller's own arrays."""


def _in_forward_mode() -> bool:
    forward_ad = sys.modules.get("torch.autograd.forward_ad")
    return forward_ad is not None and forward_ad._current_level >= 0


def has_tangent(tensor: Any) -> bool:
    """Whether forward mode is carrying a derivative with a PyTorch tensor."""
    torch = sys.modules["torch"]
    if not _in_forward_mode() or not torch._C._is_fwd_grad_enabled():
        return False
    # Sparse, nested and batched tensors cannot be unpacked, nor borrowed.
    if tensor.layout != torch.strided or tensor.is_nested:
        return False
    functorch = torch._C._functorch
    if functorch.is_batchedtensor(tensor) or functorch.is_legacy_batchedtensor(tensor):
        return False
    return torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None


def refuse_tangent(where: str, name: str, tensor: Any) -> None:
    if has_tangent(tensor):
        raise TypeError(
            f"{where} is a dual tensor, and this call would drop its tangent; pass {name}.detach()"
        )


class Torch(Framework):
    noun = "PyTorch tensor"
    type_name = "torch.Tensor"
    converter = "torch.as_tensor"

    def owns(self, value: object) -> bool:
        return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))

    def device_of(self, array: Any) -> int | None:
        """Its CUDA device, if it is a tensor on one. This works while it is being compiled."""
        return array.device.index if self.owns(array) and array.is_cuda else None

    def checked_dtype(self, where: str, name: str, tensor: Any, dtypes: tuple[str, ...]) -> str:
        """The name of its dtype. Raises unless it is a dense tensor with one of these."""
        torch = sys.modules["torch"]
        if tensor.layout != torch.strided or tensor.is_nested:
            raise TypeError(f"{where} is a sparse or nested tensor; pass {name}.to_dense()")
        if isinstance(tensor, torch.masked.MaskedTensor):
            raise TypeError(f"{where} is a masked tensor; pass {name}.to_tensor(value)")
        if tensor.is_meta:
            raise BackendError(f"{where} is on the meta device, and so has no values")
        if (dtype := str(tensor.dtype).removeprefix("torch.")) not in dtypes:
            wider = "float64" if tensor.element_size() > 2 else "float32"
            raise TypeError(
                f"{where} is {tensor.dtype}; expected a floating-point or complex dtype, "
                f"so pass {name}.to(torch.{wider})"
            )
        return dtype

    def borrow(
        self,
        label: str,
        name: str,
        value: Any,
        dtypes: tuple[str, ...],
        may_copy: bool,
        context: _core.Context | None,
    ) -> View:
        torch = sys.modules["torch"]
        where = f"{label}: {name}"
        self.checked_dtype(where, name, value, dtypes)
        if value.requires_grad and torch.is_grad_enabled():
            raise TypeError(
                f"{where} requires grad, and only a function's own operands get gradients; pass "
                f"{name}.detach()"
            )
        refuse_tangent(where, name, value)
        if value._is_zerotensor():  # Some of PyTorch's own derivatives are zeros with no memory.
            value = torch.zeros(value.shape, dtype=value.dtype, device=value.device)
        value = value.detach() if value.requires_grad else value
        # DLPack cannot express lazy negation or conjugation, and PyTorch drops the negation.
        if value.is_neg():
            if not may_copy:
                raise ValueError(
                    f"{where} is a lazily negated view, which cannot be borrowed; "
                    f"pass {name}.resolve_neg()"
                )
            value = value.resolve_neg()
        lazy = value.is_conj()
        stored = value.conj() if lazy else value
        try:
            if value.is_cuda:
                # PyTorch makes our stream wait for the current stream of the current device.
                with torch.cuda.device(value.device):
                    nvidia.refuse_capture(where, torch.cuda.is_current_stream_capturing())
                    view = borrow_dlpack(where, stored, context, per_thread=False)
            else:
                view = borrow_dlpack(where, stored, context)
        except RuntimeError as error:
            if isinstance(error, BackendError):
                raise
            if torch._C._functorch.is_functorch_wrapped_tensor(value):
                raise TypeError(
                    f"{where} is inside a torch.func transform, which this call does not take part "
                    "in; make it outside the transform"
                ) from None
            if not torch._C._functorch.is_legacy_batchedtensor(value):
                raise
            raise TypeError(
                f"{where} is batched by vectorize=True or is_grads_batched=True, which hides its "
                "memory; leave that option out, or use torch.func.jacrev or torch.func.vmap"
            ) from None
        view.framework = self
        return view.conjugated() if lazy else view

    def empty(
        self, shape: tuple[int, ...], dtype: str, device: int | None, context: _core.Context | None
    ) -> Any:
        torch = sys.modules["torch"]
        place = "cpu" if device is None else f"cuda:{device}"

        def allocate() -> Any:
            try:
                return torch.empty(shape, dtype=getattr(torch, dtype), device=place)
            except RuntimeError as error:
                failure = f"cannot allocate a {dtype} tensor of shape {shape}"
                # On a device, an error from earlier asynchronous work can also be raised here.
                if device is None or isinstance(error, torch.cuda.OutOfMemoryError):
                    raise MemoryError(failure) from error
                raise BackendError(f"PyTorch {failure} on {place}: {error}") from error

        return allocate() if device is None else nvidia.with_room(allocate, device, context)

    def mark_written(self, out: Any) -> None:
        """Lets autograd notice that a tensor it saved has been overwritten."""
        for tensor in out if isinstance(out, tuple) else (out,):
            if self.owns(tensor) and not tensor.is_inference():
                sys.modules["torch"].autograd.graph.increment_version(tensor)


class CuPy(Framework):
    noun = type_name = "CuPy array"
    converter = "cupy.asarray"

    def owns(self, value: object) -> bool:
        return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))

    def borrow(
        self,
        label: str,
        name: str,
        value: Any,
        dtypes: tuple[str, ...],
        may_copy: bool,
        context: _core.Context | None,
    ) -> View:
        if value.dtype.name not in dtypes:
            raise wrong_dtype(f"{label}: {name}", name, value.dtype, "cupy")
        with value.device:
            stream = sys.modules["cupy"].cuda.get_current_stream()
            nvidia.refuse_capture(f"{label}: {name}", stream.is_capturing())
            view = borrow_dlpack(f"{label}: {name}", value, context)
        view.framework = self
        return view

    def empty(
        self, shape: tuple[int, ...], dtype: str, device: int | None, context: _core.Context | None
    ) -> Any:
        if dtype == "complex32":
            raise TypeError("the result is complex32, which CuPy lacks; widen an operand")
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(device):
            allocate = functools.partial(cupy.empty, shape, numpy_dtype(dtype))
            return nvidia.with_room(allocate, device or 0, context)


class Dlpack(Framework):
    """DeviceArrays, and the arrays of any other producer on a CUDA device."""

    noun = type_name = "DeviceArray"
    converter = "hyperfold.cuda.to_device"

    def owns(self, value: object) -> bool:
        says_where = hasattr(type(value), "__dlpack_device__")
        on_device = says_where and _place_of("an operand", value)[0] in _CUDA_DEVICES
        return on_device and not TORCH.owns(value) and not CUPY.owns(value)

    def borrow(
        self,
        label: str,
        name: str,
        value: Any,
        dtypes: tuple[str, ...],
        may_copy: bool,
        context: _core.Context | None,
    ) -> View:
        where = f"{label}: {name}"
        if isinstance(value, DeviceArray):
            _stream_on(where, value.device, context)
            view = value._view
        else:
            view = borrow_dlpack(where, value, context)
        view.framework = self
        return view

    def empty(
        self, shape: tuple[int, ...], dtype: str, device: int | None, context: _core.Context | None
    ) -> Any:
        nvidia.load_cupys_libraries_first()
        return DeviceArray(_core.empty_on_device(context, shape, dtype, device or 0), context)


TORCH = Torch()
CUPY = CuPy()
DLPACK = Dlpack()


def framework_of(value: object) -> Framework | None:
    if isinstance(value, np.ndarray):
        return None
    if isinstance(own := getattr(type(value), "_framework", None), Framework):
        return own
    return next((each for each in (TORCH, CUPY, DLPACK) if each.owns(value)), None)


def empty(
    framework: Framework | None,
    shape: tuple[int, ...],
    dtype: str,
    device: int | None,
    context: _core.Context | None,
) -> Any:
    if framework is not None:
        return framework.empty(shape, dtype, device, context)
    return np.empty(shape, numpy_dtype(dtype))
