"""Turning whatever the caller passed into views.

The bindings read ordinary NumPy arrays and PyTorch tensors, and come here for everything else.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from hyperfold._arrays.frameworks import Framework, borrow_dlpack, framework_of
from hyperfold._arrays.labels import labels_of
from hyperfold._arrays.literals import SEQUENCES, Literal, is_number
from hyperfold._arrays.tracking import tracker_of
from hyperfold._arrays.units import refuse_quantity
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import (
    FLOATING,
    INDEXING,
    common_precision,
    name_of,
    numpy_dtype,
    wrong_dtype,
)

ANY_DTYPE = FLOATING + INDEXING

_NUMPY_TYPES = (np.ndarray, np.generic)

# NumPy takes microseconds to spell a dtype's name.
_name_of = functools.lru_cache(name_of)


def borrow(
    label: str,
    operands: dict[str, Any],
    copy: bool | None = None,
    context: _core.Context | None = None,
    dtypes: tuple[str, ...] = FLOATING,
    *,
    tracks: bool = True,
) -> list[View]:
    """A view of each operand, in order. Numbers and sequences take the arrays' precision.

    With no arrays they are single precision, and keep their doubles (see `rounding`). With
    `dtypes=ANY_DTYPE` they are converted to exactly the precision, which any kernel may require.
    A caller that needs every view to have data passes `tracks=False`; see `tracking`.
    """
    if dtypes in (FLOATING, ANY_DTYPE) and (views := View.of_plain_arrays(operands)):
        return views
    found: list[View | Literal] = []
    arrays: dict[str, View] = {}
    tracker = tracker_of(operands.values()) if tracks else None
    for name, value in operands.items():
        if tracker is not None and tracker.owns(value):
            found.append(arrays.setdefault(name, tracker.borrow(label, name, value, dtypes)))
            continue
        if type(value) is np.ndarray or not _is_literal(value, dtypes):
            arrays[name] = borrow_array(label, name, value, dtypes, copy is not False, context)
            found.append(arrays[name])
            continue
        if copy is False and isinstance(value, SEQUENCES):
            raise ValueError(
                f"{label}: {name} is a sequence, which copy=False cannot borrow; pass an array"
            )
        literal = Literal(
            label, name, value, functools.partial(borrow_array, label, context=context)
        )
        arrays |= literal.arrays
        found.append(literal)
    _check_one_framework(label, arrays)
    exact = dtypes is ANY_DTYPE
    if not exact and all(view.unrounded is not None for view in arrays.values()):
        return [each if isinstance(each, View) else each.alone(context) for each in found]
    precision = common_precision([view.dtype for view in arrays.values()])
    return [
        each if isinstance(each, View) else each.converted(precision, exact, context)
        for each in found
    ]


def borrow_output(
    label: str, name: str, out: Any, framework: Framework | None, context: _core.Context | None
) -> View:
    """A view of memory that the results can be written straight into."""
    if not (framework.owns(out) if framework is not None else isinstance(out, np.ndarray)):
        expected = "numpy.ndarray" if framework is None else framework.type_name
        raise TypeError(
            f"{label}: {name} is a {_type_name(out)}; expected a {expected}, like the operands"
        )
    if framework is None and name_of(out.dtype) not in ANY_DTYPE:
        raise TypeError(f"{label}: {name} is {out.dtype}; expected the dtype of the result")
    return borrow_array(label, name, out, ANY_DTYPE, False, context)


def is_array(value: object) -> bool:
    """Whether it is an array of some framework, and so has a precision and no labels."""
    return hasattr(type(value), "__dlpack__")


def is_foreign_array(value: object) -> bool:
    """Whether it exports DLPack, and is not NumPy's. From NumPy 2.6, scalars export it too."""
    return hasattr(value, "__dlpack__") and not isinstance(value, _NUMPY_TYPES)


def _type_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")


def _is_literal(value: object, dtypes: tuple[str, ...]) -> bool:
    if dtypes is ANY_DTYPE and isinstance(value, np.generic):
        return False
    return isinstance(value, SEQUENCES) or is_number(value)


def _check_one_framework(label: str, views: Mapping[str, View]) -> None:
    """Refuses mixed frameworks. Operands named like "the factor" get no advice to convert them."""
    if any(view.framework and view.framework.takes_constants for view in views.values()):
        return
    # Compare only device operands, if any: the host has a better error for CPU arrays among them.
    on_device = {name: view for name, view in views.items() if view.device is not None}
    views = on_device or views
    first, framework = next(((n, v.framework) for n, v in views.items() if v.framework), ("", None))
    if framework is None:
        return
    for other, view in views.items():
        if view.framework is not framework and (view.ndim > 0 or view.framework is not None):
            remedies = [f"{framework.converter}({other})", *[f"{first}.numpy()"] * (not on_device)]
            raise TypeError(
                f"{label}: {first} is a {framework.noun} but {other} is not; "
                f"pass {' or '.join(remedy for remedy in remedies if ' ' not in remedy)}"
            )


def borrow_array(
    label: str,
    name: str,
    value: Any,
    dtypes: tuple[str, ...] = FLOATING,
    may_copy: bool = True,
    context: _core.Context | None = None,
) -> View:
    """A view of one operand that has a dtype of its own."""
    where = f"{label}: {name}"
    if isinstance(value, View):
        return value
    if type(value) is np.ndarray:
        return _borrow_ndarray(where, name, value, dtypes, may_copy)
    if (view := View.of_plain_tensor(value)) is not None and view.dtype in dtypes:
        return view
    if (framework := framework_of(value)) is not None:
        view = framework.borrow(label, name, value, dtypes, may_copy, context)
        return _checked_export(where, name, view, dtypes, may_copy)
    refuse_quantity(where, name, value)
    refuse_masked_or_sparse(where, name, value)
    labels = None if isinstance(value, _NUMPY_TYPES) else labels_of(value)
    if labels is None and is_foreign_array(value):
        return _checked_export(where, name, borrow_dlpack(where, value, context), dtypes, may_copy)
    array = _as_array(where, value)
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        raise TypeError(
            f"{where} is a {_type_name(value)}; expected an array, a number or sequences of numbers"
        )
    view = _borrow_ndarray(where, name, array, dtypes, may_copy)
    view.literal, view.labels = isinstance(value, np.generic), labels
    return view


def _checked_export(
    where: str, name: str, view: View, dtypes: tuple[str, ...], may_copy: bool
) -> View:
    if view.dtype not in dtypes:
        raise wrong_dtype(where, name, np.dtype(view.dtype))
    if view.copied and not may_copy:
        raise ValueError(f"{where} can only be exported as a copy, which copy=False forbids")
    return view


def is_masked(value: Any) -> bool:
    """Whether it is one of NumPy's or astropy's masked arrays, or a Dask array of them."""
    if hasattr(type(value), "__dask_graph__"):
        value = getattr(value, "_meta", None)
    masked_type = getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())
    return isinstance(value, np.ndarray) and (
        isinstance(value, masked_type) or hasattr(value, "unmasked")
    )


def refuse_masked_or_sparse(where: str, name: str, value: object) -> None:
    if is_masked(value):
        raise TypeError(
            f"{where} is a masked array, whose mask would be ignored; pass {name}.filled(value)"
        )
    if hasattr(type(value), "todense"):
        method = "toarray" if hasattr(value, "toarray") else "todense"
        raise TypeError(
            f"{where} is a sparse array ({type(value).__name__}); pass {name}.{method}()"
        )


def _as_array(where: str, value: object) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"{where} is not rectangular; expected sequences of equal length"
        ) from error


def _borrow_ndarray(
    where: str, name: str, array: np.ndarray[Any, Any], dtypes: tuple[str, ...], may_copy: bool
) -> View:
    dtype = _name_of(array.dtype)
    if dtype not in dtypes:
        raise wrong_dtype(where, name, array.dtype)
    view = View.of_array(array, dtype) if array.dtype.isnative else None
    if view is None and may_copy:
        view = View.of_array(np.array(array, numpy_dtype(dtype), order="C"), dtype)
    if view is None:
        fault = "misaligned" if array.dtype.isnative else "byte-swapped"
        raise ValueError(f"{where} is {fault}, so it cannot be used without a copy")
    return view
