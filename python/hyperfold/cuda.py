"""CUDA devices: whether they can be used, and arrays on them."""

from __future__ import annotations

from hyperfold._arrays import nvidia
from hyperfold._arrays.device_array import DeviceArray
from hyperfold._arrays.frameworks import DLPACK
from hyperfold._arrays.operands import ANY_DTYPE, borrow
from hyperfold._base import _core
from hyperfold._base.arguments import integer
from hyperfold._base.pickles import State
from hyperfold._base.types import Operand
from hyperfold._context.context import Context
from hyperfold._errors import BackendError

__all__ = [
    "DeviceArray",
    "device_count",
    "free_idle_memory",
    "is_available",
    "to_device",
    "unavailable_reason",
]


def __dir__() -> list[str]:
    return __all__


def unavailable_reason() -> str | None:
    """What is missing or unsuitable: the plug-in, its libraries, the driver or a device."""
    nvidia.load_cupys_libraries_first()
    try:
        _core.cuda_device_count(None)
    except BackendError as error:
        return str(error)
    return None


def is_available() -> bool:
    """Whether CUDA operands can be used. To find out, it opens NVIDIA's libraries."""
    return unavailable_reason() is None


def device_count() -> int:
    """How many devices there are to compute on."""
    return _core.cuda_device_count(None) if is_available() else 0


def to_device(array: Operand, device: int = 0, *, context: Context | None = None) -> DeviceArray:
    """A packed copy on a device, of an array that is on the host or on any device."""
    if not 0 <= (wanted := integer("to_device", "device", device)) < 2**31:
        raise ValueError(f"to_device: device is {wanted}; expected an id from 0")
    (source,) = borrow("to_device", {"array": array}, None, context, ANY_DTYPE, tracks=False)
    result: DeviceArray = DLPACK.empty(source.shape, source.dtype, wanted, context)
    source.copy_to(result._view, context)
    return result


def _restore_array(state: State) -> DeviceArray:
    return to_device(state["values"], state["device"])


def free_idle_memory(context: Context | None = None) -> None:
    """Frees the device and pinned memory that a context is keeping for later calls."""
    _core.free_idle_cuda_memory(context)
