"""Adds what `peers` uses to the fake CuPy and PyTorch of tests/cuda/fakes.

They have one stream, whose work waits until something waits for it. So every stream is a side
stream here, and every producer is delayed.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import cupy
import numpy as np
import stand_in
import torch
from fake_arrays import LateArray, current_stream

# A framework does not give away memory that has work pending on it.
_in_use: list[LateArray] = []


def _copy(target: LateArray, source: LateArray) -> None:
    _in_use.extend([target, source])
    stand_in.enqueue_copy(target._memory, source._memory, current_stream(0))


def _wait() -> None:
    stand_in.call("cudaStreamSynchronize", stand_in.c_void_p(current_stream(0)))
    _in_use.clear()


def _nothing(*arguments: object, **options: object) -> None:
    pass


def _stream(*arguments: object, **options: object) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def _on_host(function: Callable[..., Any], upload: Callable[..., Any]) -> Callable[..., Any]:
    def wrapped(*arrays: LateArray) -> Any:
        result = function(*(array.get() for array in arrays))
        return tuple(map(upload, result)) if isinstance(result, tuple) else upload(result)

    return wrapped


for _module, _upload in (cupy, cupy.asarray), (torch, torch.as_tensor):
    _module.add, _module.matmul = _on_host(np.add, _upload), _on_host(np.matmul, _upload)
    _names = ("cholesky", "eigh", "inv", "solve")
    _module.linalg = SimpleNamespace(
        **{n: _on_host(getattr(np.linalg, n), _upload) for n in _names}
    )
    _module.cuda.Stream = _stream

cupy.RawKernel = lambda source, name: _nothing
cupy.copyto = _copy
cupy.cuda.runtime = SimpleNamespace(deviceSynchronize=_wait)
cupy.ndarray.T = property(_on_host(np.transpose, cupy.asarray))

torch.cuda.stream = _stream
torch.cuda.synchronize = _wait
torch.cuda._sleep = _nothing
torch.Tensor.copy_ = _copy
torch.Tensor.cpu = lambda self: SimpleNamespace(numpy=self.get)
torch.Tensor.T = property(_on_host(np.transpose, torch.as_tensor))
