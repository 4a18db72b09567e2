"""CuPy and PyTorch behind one interface, on device 0."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

SIMULATED = "HYPERFOLD_STAND_INS" in os.environ
if SIMULATED:
    import rehearsal  # noqa: F401 (it completes the fake frameworks)

# About a tenth of a second.
DELAY_CYCLES = 200_000_000


class UnavailableError(Exception):
    """The peer is not installed, or cannot use the device."""


class Peer:
    module_name: str

    def __init__(self) -> None:
        try:
            self.module: Any = importlib.import_module(self.module_name)
            self.to_host(self.from_host(np.zeros(1)))
        except Exception as error:
            raise UnavailableError(f"{self.module_name} cannot be used: {error!r}") from error

    def function(self, name: str) -> Callable[..., Any]:
        return getattr(self.module if name in ("add", "matmul") else self.module.linalg, name)

    def from_host(self, values: np.ndarray) -> Any:
        raise NotImplementedError

    def to_host(self, array: Any) -> np.ndarray:
        raise NotImplementedError

    def is_on_device(self, value: object) -> bool:
        """Whether it is one of the peer's own device arrays."""
        raise NotImplementedError

    def side_stream(self) -> AbstractContextManager[Any]:
        """Makes current a new stream, which does not synchronise with the default one."""
        raise NotImplementedError

    def delay(self) -> None:
        """Enqueues a long kernel on the current stream."""
        raise NotImplementedError

    def copy(self, target: Any, source: Any) -> None:
        """Enqueues a copy on the current stream."""
        raise NotImplementedError

    def wait(self) -> None:
        """Waits for the whole device."""
        raise NotImplementedError


class CuPy(Peer):
    module_name = "cupy"

    def __init__(self) -> None:
        super().__init__()
        source = """extern "C" __global__ void spin(long long cycles) {
            for (const long long start = clock64(); clock64() - start < cycles;) {}
        }"""
        self._spin = self.module.RawKernel(source, "spin")

    def from_host(self, values: np.ndarray) -> Any:
        return self.module.asarray(values)

    def to_host(self, array: Any) -> np.ndarray:
        return array.get()

    def is_on_device(self, value: object) -> bool:
        return isinstance(value, self.module.ndarray)

    def side_stream(self) -> AbstractContextManager[Any]:
        return self.module.cuda.Stream(non_blocking=True)

    def delay(self) -> None:
        self._spin((1,), (1,), (np.int64(DELAY_CYCLES),))

    def copy(self, target: Any, source: Any) -> None:
        self.module.copyto(target, source)

    def wait(self) -> None:
        self.module.cuda.runtime.deviceSynchronize()


class PyTorch(Peer):
    module_name = "torch"

    def from_host(self, values: np.ndarray) -> Any:
        return self.module.as_tensor(values, device="cuda:0")

    def to_host(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()

    def is_on_device(self, value: object) -> bool:
        return isinstance(value, self.module.Tensor) and value.is_cuda

    def side_stream(self) -> AbstractContextManager[Any]:
        return self.module.cuda.stream(self.module.cuda.Stream())

    def delay(self) -> None:
        self.module.cuda._sleep(DELAY_CYCLES)

    def copy(self, target: Any, source: Any) -> None:
        target.copy_(source)

    def wait(self) -> None:
        self.module.cuda.synchronize()


PEERS: dict[str, type[Peer]] = {"CuPy": CuPy, "PyTorch": PyTorch}
