"""Reading and writing .npy files a tile at a time."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperfold._platform import is_unlinked, reserve_disk_space
from hyperfold.tasks._tiling import Shape


@dataclass(frozen=True, slots=True)
class NpyFile:
    """An array in a file. It is mapped only while a tile is read, so its pages do not add up."""

    path: str
    dtype: np.dtype[Any]
    shape: Shape
    offset: int
    fortran_order: bool
    # Its size and the time of its last change.
    stamp: tuple[int, int]

    @classmethod
    def behind(cls, array: object) -> NpyFile | None:
        """The file that a read-only memory map shows whole, if `array` is one."""
        is_map = isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap)
        if not is_map or not isinstance(array, np.memmap) or array.mode != "r":
            return None
        if array.filename is None or not os.path.exists(path := os.fspath(array.filename)):
            return None
        if is_unlinked(array.ctypes.data):
            return None
        by_columns = not array.flags.c_contiguous
        return cls(path, array.dtype, array.shape, array.offset, by_columns, _stamp(path))

    def read(self, selection: tuple[Any, ...], target: np.ndarray[Any, Any]) -> None:
        if _stamp(self.path) != self.stamp:
            raise OSError(f"{self.path} has changed since its store was made; open it again")
        order: Any = "F" if self.fortran_order else "C"
        target[...] = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, order)[
            selection
        ]


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def write_npy(
    path: str,
    dtype: np.dtype[Any],
    shape: Shape,
    tiles: Iterable[tuple[tuple[Any, ...], np.ndarray[Any, Any]]],
) -> None:
    """The file appears only when it is complete, and until then any old one stays."""
    if dtype.kind == "V" and dtype.names is None:
        raise TypeError(f"to_npy: the store is {dtype}, which the .npy format cannot name")
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        offset = np.lib.format.open_memmap(partial, "w+", dtype, shape).offset
        reserve_disk_space(partial)
        for selection, tile in tiles:
            np.memmap(partial, dtype, "r+", offset, shape)[selection] = tile
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)
