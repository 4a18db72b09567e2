"""An array on a CUDA device, for programs that have neither CuPy nor PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hyperfold._base._core import View
from hyperfold._base.dtypes import numpy_dtype
from hyperfold._base.pickles import Reduced, stored
from hyperfold._base.public import public

DLPACK_CUDA = 2


class DeviceArray:
    """Device memory with a shape and a dtype. `hyperfold.cuda.to_device` makes one.

    Functions return one for operands that are DeviceArrays, or that come from any DLPack producer
    on a CUDA device other than CuPy and PyTorch. Any DLPack consumer can take it without a copy.
    """

    __slots__ = ("_context", "_view", "_writer")

    def __init__(self, view: View, context: Any) -> None:
        self._view = view
        # Drop a context with an external stream: the stream may be gone before a later copy.
        self._context = context if getattr(context, "external_stream", None) is None else None
        self._writer: Callable[[], Any] = lambda: None

    def _wait_quietly(self) -> None:
        """Waits for any submission that writes this array, without raising its error."""
        if (execution := self._writer()) is not None:
            execution._wait_quietly()

    def _viewed(self, shape: Sequence[int], strides: Sequence[int]) -> DeviceArray:
        return DeviceArray(self._view.restrided(shape, strides), self._context)

    @property
    def shape(self) -> tuple[int, ...]:
        """Each axis's extent."""
        return self._view.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._view.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of the elements."""
        return numpy_dtype(self._view.dtype)

    @property
    def device(self) -> int:
        """The device's id."""
        return self._view.device or 0

    def to_host(self) -> np.ndarray[Any, Any]:
        """A copy, as a NumPy array."""
        self._wait_quietly()
        array = np.empty(self.shape, self.dtype)
        target = View.of_array(array, self._view.dtype)
        assert target is not None
        self._view.copy_to(target, self._context)
        return array

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        self._wait_quietly()  # The data is then ready, so `stream` can be ignored.
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is exported only in place; to_host() makes a copy")
        return self._view.to_capsule(max_version is not None and max_version[0] >= 1)

    def __array__(self, *arguments: object, **options: object) -> np.ndarray[Any, Any]:
        raise TypeError("a DeviceArray is not copied to the host unasked; call its to_host()")

    def __bool__(self) -> bool:
        return bool(self.to_host())

    def __int__(self) -> int:
        return int(self.to_host())

    def __float__(self) -> float:
        return float(self.to_host())

    def __complex__(self) -> complex:
        return complex(self.to_host())

    def __reduce__(self) -> Reduced:
        return stored("device array", values=self.to_host(), device=self.device)

    def __repr__(self) -> str:
        return f"<DeviceArray of shape {self.shape} in {self._view.dtype} on device {self.device}>"


public(DeviceArray, "hyperfold.cuda")
