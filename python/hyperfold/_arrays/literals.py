"""Numbers and nested sequences as operands."""

from __future__ import annotations

import numbers
import operator
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperfold._arrays import labels
from hyperfold._arrays.rounding import rounded
from hyperfold._arrays.units import refuse_quantity, unit_of
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import complex_of, default_compute, number_dtype

SEQUENCES = (list, tuple, range, deque)

_PYTHON_NUMBERS = frozenset({bool, int, float, complex})
_NUMPY_NUMBERS = frozenset({np.float16, np.float32, np.float64, np.complex64, np.complex128})
MOST_AXES = 64


def is_number(value: object) -> bool:
    """Whether it is a number with no precision or unit of its own."""
    return type(value) in _PYTHON_NUMBERS or (
        isinstance(value, numbers.Number)
        and not isinstance(value, np.inexact)
        and unit_of(value) is None
    )


class Literal:
    """A number, or sequences that hold numbers and arrays at any depth.

    Attributes:
        arrays: A view of each array inside, by a name such as "x[1][0]". NumPy scalars of one type,
            and the NumPy arrays of a sequence that has one dtype, are represented by the first.
    """

    def __init__(
        self, label: str, name: str, value: object, borrow: Callable[[str, object], View]
    ) -> None:
        self.arrays: dict[str, View] = {}
        self._label = label
        self._where = f"{label}: {name}"
        self._borrow = borrow
        self._plain = set(_PYTHON_NUMBERS)
        self._values = self._visit(name, value, 0)
        labelled = [labels.Labelled(n, v.labels) for n, v in self.arrays.items() if v.labels]
        self._labels = labels.stacked(label, labelled) if labelled else None

    def _visit(self, name: str, item: Any, depth: int) -> object:
        """The same values, in a form that NumPy reads faithfully."""
        if type(item) in self._plain or is_number(item) or isinstance(item, np.bool_):
            return item
        if isinstance(item, SEQUENCES):
            if depth == MOST_AXES:
                raise ValueError(f"{self._where} is nested more than {MOST_AXES} deep")
            types = set(map(type, item))
            if types <= self._plain:
                return item
            if types == {np.ndarray} and len(set(map(operator.attrgetter("dtype"), item))) == 1:
                first = item[0]
                if self._visit(f"{name}[0]", first, depth + 1) is first:
                    return item
            return [self._visit(f"{name}[{i}]", each, depth + 1) for i, each in enumerate(item)]
        if isinstance(item, (str, bytes)) or not any(
            hasattr(item, method) for method in ("__array__", "__dlpack__", "__len__")
        ):
            refuse_quantity(f"{self._label}: {name}", name, item)
            raise TypeError(f"{self._where} holds something that is not a number")
        view = self.arrays[name] = self._borrow(name, item)
        if view.device is not None:
            raise TypeError(
                f"{self._where} is a sequence of arrays on a CUDA device; stack them there first"
            )
        if type(item) in _NUMPY_NUMBERS:
            self._plain.add(type(item))
            return item
        if type(item) is np.ndarray and item.dtype.type in _NUMPY_NUMBERS:
            return item
        copy = np.empty(view.shape, default_compute(view.dtype))
        view.copy_to(_view_of(copy), None)
        return copy

    def converted(self, precision: str, exact: bool, context: _core.Context | None) -> View:
        """A view of the values in the given real dtype, or in its complex partner.

        Unless `exact`, numbers beside halves stay in single precision, in which halves compute.
        """
        array = self._as_array()
        is_complex = array.dtype.kind == "c"
        dtype = complex_of(precision) if is_complex else precision
        stored = dtype if exact or self.arrays else number_dtype(precision, is_complex)
        view = _view_of(array)
        view = view if stored == view.dtype else view.converted(stored, context)
        view.literal, view.labels = True, self._labels
        for inner in self.arrays.values():
            view.framework = view.framework or inner.framework
        return view if stored == dtype or is_complex else view.weakened()

    def alone(self, context: _core.Context | None) -> View:
        """A view for a call in which no array sets the precision; see `rounding`."""
        view = rounded(_view_of(self._as_array()), context)
        view.literal = True
        return view

    def _as_array(self) -> np.ndarray[Any, Any]:
        try:
            array = np.array(self._values)
        except ValueError as error:
            raise ValueError(
                f"{self._where} is not rectangular; expected sequences of equal length"
            ) from error
        if array.dtype.type in _NUMPY_NUMBERS:
            return array if array.dtype.isnative else array.astype(array.dtype.type)
        # Fractions, decimals and very large integers arrive as objects.
        is_complex = array.dtype.kind == "O" and any(map(np.iscomplexobj, array.flat))
        try:
            return array.astype(np.complex128 if is_complex else np.float64)
        except OverflowError:
            raise ValueError(
                f"{self._where} holds an integer that is too large for float64"
            ) from None


def _view_of(packed: np.ndarray[Any, Any]) -> View:
    """Views an array that NumPy has just allocated, which can always be borrowed."""
    view = View.of_array(packed, packed.dtype.name)
    assert view is not None
    return view
