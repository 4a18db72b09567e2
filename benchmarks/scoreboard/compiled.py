"""Single functions on stacks of tiny float64 matrices, by Eigen loops and MKL's compact routines.

Both write into an array that they keep. MKL's time includes packing and unpacking, since the stack
is an ordinary array, and its LU does not pivot.
"""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from scoreboard.programs.calls import eigen

ROWS, PLAIN, LOWER, UPPER, NON_UNIT, UNIT, LEFT = 101, 111, 122, 121, 131, 132, 141


def by_eigen(name: str, inputs: list[Any]) -> Callable[..., Any]:
    count, n, _ = inputs[0].shape
    result = np.empty_like(inputs[-1])
    arrays = inputs[0], inputs[-1], result
    pointers = (ctypes.c_void_p * 3)(*(each.ctypes.data for each in arrays))
    loop = getattr(eigen(), f"{name}_stack")
    return lambda *_: (loop(ctypes.c_long(count), n, pointers), result)[1]


@functools.cache
def mkl() -> ctypes.CDLL:
    return ctypes.CDLL(str(max(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))


class Compact:
    """A stack, and memory for its compact form."""

    def __init__(self, stack: Any) -> None:
        self.stack, (count, rows, self.columns) = stack, stack.shape
        self.tail = mkl().mkl_get_format_compact(), count
        self._items = stack.ctypes.data + stack.strides[0] * np.arange(count, dtype=np.uint64)
        self._memory = np.empty(
            mkl().mkl_dget_size_compact(rows, self.columns, *self.tail) + 64, "u1"
        )
        start = ctypes.c_void_p(-(-self._memory.ctypes.data // 64) * 64)
        self.matrix = start, self.columns
        items = ctypes.c_void_p(self._items.ctypes.data)
        self._moved = ROWS, rows, self.columns, items, self.columns, *self.matrix, *self.tail

    def pack(self) -> None:
        mkl().mkl_dgepack_compact(*self._moved)

    def unpack(self, source: Compact) -> Any:
        mkl().mkl_dgeunpack_compact(*self._moved[:5], *source.matrix, *self.tail)
        return self.stack


def by_mkl(name: str, inputs: list[Any]) -> Callable[..., Any]:
    a, b, out = map(Compact, (inputs[0], inputs[-1], np.empty_like(inputs[-1])))
    n, tail, info = a.columns, a.tail, ctypes.byref(ctypes.c_int())
    one, zero = ctypes.c_double(1), ctypes.c_double(0)

    def run(*_: Any) -> Any:
        a.pack()
        if name == "cholesky":
            mkl().mkl_dpotrf_compact(ROWS, LOWER, n, *a.matrix, info, *tail)
            return out.unpack(a)
        b.pack()
        if name == "matmul":
            operands = one, *a.matrix, *b.matrix, zero, *out.matrix
            mkl().mkl_dgemm_compact(ROWS, PLAIN, PLAIN, n, n, n, *operands, *tail)
            return out.unpack(out)
        mkl().mkl_dgetrfnp_compact(ROWS, n, n, *a.matrix, info, *tail)
        for triangle, diagonal in (LOWER, UNIT), (UPPER, NON_UNIT):
            operands = n, b.columns, one, *a.matrix, *b.matrix
            mkl().mkl_dtrsm_compact(ROWS, LEFT, triangle, PLAIN, diagonal, *operands, *tail)
        return out.unpack(b)

    return run
