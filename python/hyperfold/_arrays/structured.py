"""Owned storage for the operand kinds that have several parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from hyperfold._arrays.operands import borrow, borrow_output
from hyperfold._arrays.rounding import round_into
from hyperfold._base.arguments import in_range
from hyperfold._base.dtypes import (
    compute_name,
    default_compute,
    floating_name,
    holds,
    name_of,
    numpy_dtype,
)
from hyperfold._base.pickles import Reduced, State, stored
from hyperfold._base.public import public
from hyperfold._base.types import DType

_Array = np.ndarray[Any, Any]


class _Structured:
    """The arrays are the operand's own memory: writing to them changes it."""

    __slots__ = ("_compute_dtype", "_parts")

    def __init__(self, parts: tuple[_Array, ...], compute_dtype: DType) -> None:
        where = f"{type(self).__name__}: compute_dtype"
        compute = compute_name(where, compute_dtype, name_of(parts[0].dtype))
        self._parts = parts
        self._compute_dtype = numpy_dtype(compute)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the storage."""
        return numpy_dtype(name_of(self._parts[0].dtype))

    @property
    def compute_dtype(self) -> np.dtype[Any]:
        """The dtype that kernels compute in, unless `execute` is told otherwise."""
        return self._compute_dtype

    @property
    def size(self) -> int:
        """The order n of the matrix."""
        return len(self._parts[0])

    def _arrays(self) -> tuple[_Array, ...]:
        return self._parts

    def __reduce__(self) -> Reduced:
        compute = name_of(self._compute_dtype)
        return stored(
            "structured operand", type=type(self), parts=self._parts, compute_dtype=compute
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.size}, dtype={name_of(self.dtype)!r})"


@public
class LUOperand(_Structured):
    """Storage for an LU operand of `Context.execute`.

    Args:
        value: A square matrix to copy into `factors`, or a size for a matrix of zeros.
        dtype: By default the matrix's, or complex64 for a size. Halves are stored as singles.
        compute_dtype: By default the same as the storage.
    """

    __slots__ = ()

    def __init__(self, value: Any, *, dtype: DType = None, compute_dtype: DType = None) -> None:
        matrix = (
            None
            if isinstance(value, (int, np.integer))
            else borrow("LUOperand", {"value": value}, tracks=False)[0]
        )
        if matrix is not None and (matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]):
            raise ValueError(
                f"LUOperand: value has shape {matrix.shape}; expected a square matrix or a size"
            )
        n = in_range("LUOperand: size", value) if matrix is None else matrix.shape[0]
        default = "complex64" if matrix is None else matrix.dtype
        name = default_compute(
            floating_name("LUOperand", "dtype", default if dtype is None else dtype)
        )
        factors = np.zeros((n, n), name)
        if matrix is not None:
            if not holds(name, matrix.dtype):
                raise TypeError(
                    f"LUOperand: value is {matrix.dtype}, which dtype {name} cannot hold; "
                    "convert it first"
                )
            target = borrow_output("LUOperand", "factors", factors, None, None)
            round_into("LUOperand", matrix, target, None)
        super().__init__(
            (factors, np.arange(n, dtype=np.int64), np.zeros((), np.int64)), compute_dtype
        )

    @property
    def factors(self) -> _Array:
        """U on and above the diagonal, and L below it."""
        return self._parts[0].view()

    @property
    def pivots(self) -> _Array:
        """Step i exchanged rows i and `pivots[i]`, counting from 0."""
        return self._parts[1].view()

    @property
    def swaps(self) -> int:
        """How many steps exchanged two different rows."""
        return int(np.count_nonzero(self.pivots != np.arange(self.size)))

    def _arrays(self) -> tuple[_Array, ...]:
        # Recompute the swap count: a Python kernel or the caller updates only the pivots.
        self._parts[2][...] = self.swaps
        return self._parts


@public
class EigenOperand(_Structured):
    """Storage for an eigen operand of `Context.execute`, filled with zeros."""

    __slots__ = ()

    def __init__(
        self, size: int, *, dtype: DType = np.complex64, compute_dtype: DType = None
    ) -> None:
        n = in_range("EigenOperand: size", size)
        wanted = "complex64" if dtype is None else dtype
        storage = numpy_dtype(floating_name("EigenOperand", "dtype", wanted))
        super().__init__(
            (np.zeros(n, storage), np.zeros((n, n), storage, order="F")), compute_dtype
        )

    @property
    def values(self) -> _Array:
        """The n eigenvalues."""
        return self._parts[0].view()

    @property
    def vectors(self) -> _Array:
        """The eigenvectors as the columns of a column-major matrix."""
        return self._parts[1].view()


def restore(state: State) -> _Structured:
    operand: _Structured = object.__new__(state["type"])
    _Structured.__init__(operand, state["parts"], state["compute_dtype"])
    return operand
