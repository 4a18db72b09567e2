"""Seeded operands. Their elements are about 1 in size, and their matrices are well conditioned."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._base.dtypes import is_complex, numpy_dtype, real_of
from hyperfold._functions.checks import adjoint_of

Array = np.ndarray[Any, Any]

LAYOUTS = ("rows", "columns", "strided", "reversed")


def can_sample(dtype: str) -> bool:
    """NumPy holds bfloat16 only with a package that is optional."""
    try:
        numpy_dtype(dtype)
    except TypeError:
        return False
    return True


def stored_as(array: Array, dtype: str) -> Array:
    """In that dtype's precision. A real array stays real, and indices stay as they are."""
    if array.dtype.kind == "i":
        return array
    return array.astype(numpy_dtype(dtype if np.iscomplexobj(array) else real_of(dtype)))


def in_layout(array: Array, layout: str) -> Array:
    """A copy of the array in one of LAYOUTS."""
    if array.ndim == 0 or layout == "rows":
        return array.copy()
    if layout == "columns":
        return np.asfortranarray(array)
    if layout == "strided":
        return np.repeat(array, 2, axis=-1)[..., ::2]
    return np.flip(np.flip(array).copy())


class Samples:
    """Makes operands of one size and batch shape, in double precision."""

    def __init__(self, n: int, batch: tuple[int, ...], dtype: str) -> None:
        self.n = n
        self.batch = batch
        self._is_complex = is_complex(dtype)
        self._generator = np.random.default_rng([n, *batch])

    def array(self, *core: int, batched: bool = True) -> Array:
        shape = (*(self.batch if batched else ()), *core)
        values = self._generator.uniform(-1, 1, (2, *shape))
        return np.asarray(values[0] + 1j * values[1] if self._is_complex else values[0])

    def vector(self) -> Array:
        return self.array(self.n)

    def nonzero(self) -> Array:
        return self.vector() + 2

    def matrix(self, extra_rows: int = 0, extra_columns: int = 0) -> Array:
        """Its 2-norm is about 1."""
        rows, columns = self.n + extra_rows, self.n + extra_columns
        return np.asarray(self.array(rows, columns) / np.sqrt(max(rows, columns, 1)))

    def near_identity(self, extra_rows: int = 0, extra_columns: int = 0) -> Array:
        noise = self.matrix(extra_rows, extra_columns)
        return np.asarray(np.eye(*noise.shape[-2:]) + noise / 4)

    def invertible(self, extra_rows: int = 0, extra_columns: int = 0) -> Array:
        """Its rows are shuffled, so that elimination has to pivot."""
        rows = self._generator.permutation(self.n + extra_rows)
        return self.near_identity(extra_rows, extra_columns)[..., rows, :]

    def positive_definite(self) -> Array:
        a = self.near_identity()
        return np.asarray((a + adjoint_of(a)) / 2)

    def right_of_axis(self) -> Array:
        """It is far from normal, and its eigenvalues have positive real parts."""
        return np.asarray(self.matrix() / 2 + np.eye(self.n))

    def separated(self) -> Array:
        """Its eigenvalues are far apart, and the last is the largest."""
        return np.asarray(np.diag(np.arange(1, self.n + 1)) + self.matrix() / 4) / max(self.n, 1)

    def unitary(self) -> Array:
        v = self.nonzero()[..., None]
        return np.asarray(
            np.eye(self.n) - 2 * v @ adjoint_of(v) / (adjoint_of(v) @ v + (self.n == 0))
        )
