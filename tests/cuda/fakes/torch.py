"""As much of PyTorch as Hyperfold uses for CUDA tensors, on the stand-ins."""

import copy
from types import SimpleNamespace

import numpy as np
import stand_in
from fake_arrays import IdleMemory, LateArray, is_capturing

strided = object()
masked = SimpleNamespace(MaskedTensor=())
_C = SimpleNamespace(
    _functorch=SimpleNamespace(is_functorch_wrapped_tensor=lambda tensor: False),
    _len_torch_dispatch_stack=lambda: 0,
)
idle = IdleMemory()
cuda = SimpleNamespace(
    device=stand_in.Device,
    empty_cache=idle.free_all_blocks,
    is_current_stream_capturing=is_capturing,
    OutOfMemoryError=type("OutOfMemoryError", (RuntimeError,), {}),
)
float16, float32, float64, complex64, complex128, int64, bool = (
    f"torch.{name}"
    for name in ("float16", "float32", "float64", "complex64", "complex128", "int64", "bool")
)


class Tensor(LateArray):
    is_cuda = True
    is_meta = is_nested = requires_grad = _conjugated = False
    layout = strided
    _version = 0

    def __init__(self, values, device):
        super().__init__(values, device)
        self.device = device
        self.dtype = f"torch.{values.dtype}"

    def __dlpack__(self, *, stream=-1, **options):
        if stream == 2:
            raise BufferError("the per-thread default stream is refused")
        return super().__dlpack__(stream=stream, **options)

    def is_neg(self):
        return False

    def _is_zerotensor(self):
        return False

    def is_inference(self):
        return False

    def is_conj(self):
        return self._conjugated

    def conj(self):
        view = copy.copy(self)
        view._conjugated = not self._conjugated
        return view


def _increment_version(tensor):
    tensor._version += 1


autograd = SimpleNamespace(graph=SimpleNamespace(increment_version=_increment_version))


def as_tensor(values, device="cuda:0"):
    return Tensor(np.asarray(values), int(device.removeprefix("cuda:")))


def empty(shape, *, dtype, device):
    try:
        return as_tensor(np.full(shape, 77, dtype.removeprefix("torch.")), device)
    except MemoryError as error:
        raise cuda.OutOfMemoryError(error) from None
