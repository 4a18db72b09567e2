"""What a plan fixes about its operands, and the checks of a call's operands against it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hyperfold._arrays.labels import Labelled, check_aligned
from hyperfold._arrays.operands import ANY_DTYPE, borrow
from hyperfold._arrays.rounding import rounded
from hyperfold._base import _core, fields
from hyperfold._base._core import View
from hyperfold._base.dtypes import FLOATING, complex_of, floating_name, is_complex, real_of
from hyperfold._base.pickles import StoredByFields
from hyperfold._base.public import public
from hyperfold._errors import BackendError


@public
@dataclass(frozen=True, slots=True)
class TensorContract(StoredByFields):
    """One operand or result of a plan.

    Attributes:
        dtype: Its name, such as "float32".
        shape: The extents that are fixed.
        device: The CUDA device, or None for the host.
        batched: Whether it may have further axes, of any extent.
        axes: Where the fixed extents are: the last axes, unless a reduction names others.
        layout: For a multivector, the grades that it holds.
        storage: For a multivector, "compact" or "canonical".
    """

    dtype: str
    shape: tuple[int, ...]
    device: int | None = None
    batched: bool = True
    axes: tuple[int, ...] = ()
    layout: Any = None
    storage: str | None = None

    def __post_init__(self) -> None:
        axes = self.axes or range(-len(self.shape), 0)
        fields.assign(self, shape=tuple(self.shape), axes=tuple(axes))

    def _check(self, label: str, name: str, view: View, place: bool = True) -> None:
        """Raises unless `view` has this dtype and shape and, if `place`, is on this device."""
        _core.check_operand(label, name, self, view)
        if place and view.device != self.device and not view.literal:
            raise BackendError(
                f"{label}: {name} is on {place_name(view.device)} but the plan is for "
                f"{place_name(self.device)}; move it, or move the plan with to()"
            )

    def __str__(self) -> str:
        return f"{self.dtype} {_core.shape_text(self)}"


def place_name(device: int | None) -> str:
    return "the host" if device is None else f"CUDA device {device}"


def admit(
    label: str,
    contracts: Mapping[str, TensorContract],
    operands: Sequence[Any],
    copy: bool | None,
    context: _core.Context,
    places: bool = True,
) -> list[View]:
    """Views of a call's operands, checked. Numbers and sequences take their contract's dtype.

    A native plan passes `places=False`: the host checks devices, and may allow a copy between them,
    and a framework may track the call.
    """
    if len(operands) != len(contracts):
        raise TypeError(
            f"{label}: it was given {len(operands)} operands; the plan takes {len(contracts)}"
            + (f" ({', '.join(contracts)})" if contracts else "")
        )
    named = dict(zip(contracts, operands, strict=True))
    views = borrow(label, named, copy, context, dtypes_for(contracts.values()), tracks=not places)
    for index, (name, contract) in enumerate(contracts.items()):
        view = views[index]
        widens = is_complex(contract.dtype) >= is_complex(view.dtype)
        if view.literal and view.dtype != contract.dtype and widens:
            # Convert the original values: `view` may be rounded to the other operands' precision.
            beside = {name: named[name], "the plan": View.without_data((), "float64", None)}
            values = borrow(label, beside, copy, context)[0]
            if view.unrounded is not None and contract.dtype == "complex64":
                view = rounded(values.converted("complex128", context), context)
            else:
                view = values.converted(contract.dtype, context)
            view.literal, view.labels = True, values.labels
            views[index] = view
        contract._check(label, name, view, places)
    if len(views) > 1 and views[0].labels and views[-1].labels:
        _check_lanes(label, contracts, views)
    return views


def _check_lanes(
    label: str, contracts: Mapping[str, TensorContract], views: Sequence[View]
) -> None:
    """Raises if multivectors of one layout have different labels on their last axis."""
    lanes = [
        Labelled(name, view.labels[-1:], [contract.layout])
        for (name, contract), view in zip(contracts.items(), views, strict=True)
        if view.labels
    ]
    check_aligned(label, lanes)


def dtypes_for(contracts: Any) -> tuple[str, ...]:
    """The dtypes that `borrow` should accept: index dtypes only if some contract has one."""
    floating = all(contract.dtype in FLOATING for contract in contracts)
    return FLOATING if floating else ANY_DTYPE


def dtype_of(label: str, dtype: Any) -> str:
    return floating_name(label, "dtype", dtype)


def device_of(label: str, device: Any) -> int | None:
    """From "cpu", "cuda", "cuda:1", a device's id, or a framework's device."""
    if found := re.fullmatch(r"cpu|cuda(?::(\d{1,9}))?|(\d{1,9})", str(device)):
        return None if found[0] == "cpu" else int(found[1] or found[2] or 0)
    raise ValueError(f'{label}: device is {device!r}; expected "cpu", "cuda:N" or a device id')


def names_device(value: Any) -> bool:
    """Whether the first argument of `to` is a device, as PyTorch allows, and not a dtype."""
    return str(value).startswith(("cpu", "cuda"))


def moved_dtypes(dtypes: Sequence[str], target: str | None) -> list[str]:
    """The dtypes after `to(target)`. Complex ones stay complex, and real ones beside them real."""
    if target is None:
        return list(dtypes)
    real = real_of(target) if any(map(is_complex, dtypes)) else target
    moved = {True: complex_of(target), False: real}
    return [moved[is_complex(d)] if d in FLOATING else d for d in dtypes]
