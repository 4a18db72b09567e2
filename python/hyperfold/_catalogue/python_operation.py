"""An operation whose kernels are Python callbacks."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import INDEXING, is_complex, numpy_dtype, real_of
from hyperfold._base.enums import (
    BackendKind,
    ComplexLayout,
    DataLocation,
    ExtensionKind,
    MatrixLayout,
    StorageFormat,
)
from hyperfold._base.types import Inferred
from hyperfold._catalogue import attributes, description
from hyperfold._catalogue.explanation import Explanation, RejectedKernel
from hyperfold._catalogue.role_call import RoleCall
from hyperfold._catalogue.specs import (
    PART_RANKS,
    RANKS,
    BackendOperandSpec,
    Invocation,
    KernelSpec,
    OperandSpec,
    OperationSpec,
)
from hyperfold._errors import BackendError, Explained, NoMatchingKernel


class PythonOperation:
    """Runs a callback once, on the calling thread, if its signature matches the call exactly."""

    may_copy = False

    def __init__(self, owner: str, contract: OperationSpec, kernels: Sequence[KernelSpec]) -> None:
        self._owner = owner
        self._contract = contract
        # Best first, and in an order that registration does not affect.
        self._kernels = sorted(kernels, key=lambda k: (-k.backend._position, repr(k.operands)))
        provenance = description.ExtensionProvenance(ExtensionKind.PYTHON, owner)
        self.description = description.OperationDescription(
            contract.operation,
            [
                description.OperationOperandDescription(o.role, o.access, o.kind)
                for o in contract.operands
            ],
            provenance,
            [
                description.OperationImplementation(
                    k.backend, [_describe(k.backend, o) for o in k.operands], provenance, k.numerics
                )
                for k in self._kernels
            ],
            contract.numerics,
            contract.attributes,
        )

    def prepare(
        self, context: _core.Context, call: RoleCall, chosen: KernelSpec | None = None
    ) -> Callable[[], None]:
        """Refuses the call, or returns the function that runs it."""
        kernel = chosen or self.choose(call)
        computes = {operand.role: operand.compute_dtype for operand in kernel.operands}
        (device,) = call.devices

        def invoke(stream: int | None) -> None:
            invocation = Invocation(
                call.objects, kernel.backend, device, stream, computes, call.attributes
            )
            _expect_none(call.label, "callback", kernel.callback, invocation)

        def run() -> None:
            start, failed = _core.trace_clock(), True
            try:
                if device is None:
                    invoke(None)
                else:
                    _core.on_cuda_stream(context, device, invoke)
                failed = False
            finally:
                context._add_trace_event(
                    self._contract.operation.canonical,
                    self._owner,
                    _name(kernel),
                    kernel.backend._position,
                    kernel.operands[0].compute_dtype,
                    start,
                    failed,
                )

        return run

    def execute_plainly(self, *_: object) -> Any:
        return NotImplemented

    def execute(self, context: _core.Context, call: RoleCall) -> None:
        self.prepare(context, call)()

    def infer(
        self, context: _core.Context, inputs: Sequence[Any], given: Mapping[str, object] | None
    ) -> Inferred:
        """Each output's rank, with its dtype if all kernels agree on one. Extents are None."""
        label = self._contract.operation.name
        attributes.resolve(label, self.description.attributes, given)
        ranks = [
            (operand, rank)
            for operand in self._contract.operands
            for rank in PART_RANKS.get(operand.kind, [RANKS[operand.kind]])
        ]
        read = [(operand, rank) for operand, rank in ranks if not operand.role.is_output]
        if len(inputs) != len(read):
            raise ValueError(f"{label}: it was given {len(inputs)} inputs; expected {len(read)}")
        for (operand, rank), value in zip(read, inputs, strict=True):
            if len(shape := tuple(getattr(value, "shape", ()))) != rank:
                raise _wrong_rank(label, operand, shape)

        def dtype(operand: OperandSpec) -> np.dtype[Any] | None:
            place = self._contract.operands.index(operand)
            names = {kernel.operands[place].dtype for kernel in self._kernels}
            is_plain = len(names) == 1 and operand.kind not in PART_RANKS
            return numpy_dtype(names.pop()) if is_plain else None

        return tuple((dtype(operand), (None,) * rank) for operand, rank in ranks[len(read) :])

    def rehearse(self, rehearsal: _core.Context, call: RoleCall) -> None:
        raise Explained(self._explain(call))

    def _explain(self, call: RoleCall) -> Explanation:
        kernel = self.choose(call)
        rejected = tuple(
            RejectedKernel(self._owner, _name(k), _mismatch(k, call) or "another is preferred")
            for k in self._kernels
            if k is not kernel
        )
        return Explanation(
            self._contract.operation.canonical,
            self._owner,
            _name(kernel),
            kernel.backend,
            kernel.operands[0].compute_dtype,
            adaptations=(),
            threads=1,
            scratch_bytes=0,
            rejected=rejected,
            children=(),
            cuda_device=next(iter(call.devices)),
        )

    def choose(self, call: RoleCall, only: KernelSpec | None = None) -> KernelSpec:
        kernels = self._kernels if only is None else [only]
        self._check_operands(call)
        if self._contract.validator is not None:
            bindings = MappingProxyType(dict(call.objects))
            _expect_none(call.label, "validator", self._contract.validator, bindings)
        matches = [kernel for kernel in kernels if _mismatch(kernel, call) is None]
        if not matches:
            reasons = [f"{_name(k)} ({k.backend}): {_mismatch(k, call)}" for k in kernels]
            raise NoMatchingKernel(
                f"{call.label}: no kernel matches exactly, and Python kernels get no adaptation; "
                + ("; ".join(reasons) or "none is registered"),
                operation=call.label,
                reason="unsupported",
                device=next(iter(call.devices), None),
            )
        return min(matches, key=lambda kernel: _distance(kernel, call))

    def _check_operands(self, call: RoleCall) -> None:
        if len(call.devices) > 1:
            places = sorted("the host" if d is None else f"device {d}" for d in call.devices)
            raise BackendError(
                f"{call.label}: the operands are on {' and '.join(places)}; a Python kernel gets "
                "the caller's own objects, so they must all be in one place"
            )
        earlier: list[tuple[str, View]] = []
        for operand in self._contract.operands:
            name, views = operand.role.name, call.views[operand.role]
            if len(views) == 1 and views[0].ndim != RANKS[operand.kind]:
                raise _wrong_rank(call.label, operand, views[0].shape)
            for view in views if operand.role.is_output else ():
                if view.read_only or view.overlaps_itself():
                    fault = "is read-only" if view.read_only else "has elements that overlap"
                    raise ValueError(f"{call.label}: {name} {fault}; expected writable memory")
                for other, memory in earlier:
                    if view.overlaps(memory):
                        raise ValueError(
                            f"{call.label}: {name} overlaps {other}; "
                            "expected separate memory for each result"
                        )
            earlier += [(name, view) for view in views]


def _wrong_rank(label: str, operand: OperandSpec, shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"{label}: {operand.role.name} has shape {shape}; expected one {operand.kind}, since "
        "Python kernels take no batches"
    )


def _expect_none(label: str, what: str, function: Callable[[Any], object], argument: Any) -> None:
    if (returned := function(argument)) is not None:
        raise TypeError(f"{label}: the {what} returned {type(returned).__name__}; expected None")


def _name(kernel: KernelSpec) -> str:
    if kernel.numerics is not None:
        return kernel.numerics.algorithm
    return str(getattr(kernel.callback, "__name__", type(kernel.callback).__name__))


def _has_layout(view: View, layout: MatrixLayout) -> bool:
    (rows, columns), (row_step, column_step) = view.shape, view.strides
    if layout is MatrixLayout.COLUMN_MAJOR:
        rows, columns, row_step, column_step = columns, rows, column_step, row_step
    packed = (columns == 1 or column_step == 1) and (rows == 1 or row_step == columns)
    return packed or rows * columns == 0


def _number_fits(value: Any, dtype: str) -> bool:
    if dtype in INDEXING:
        if dtype == "bool" or not isinstance(value, int):
            return isinstance(value, bool)
        return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)
    part = real_of(dtype)
    largest = float(np.finfo("float32" if part == "bfloat16" else part).max)
    in_range = not any(largest < abs(each) < math.inf for each in (value.real, value.imag))
    return in_range and (is_complex(dtype) or not isinstance(value, complex))


def _distance(kernel: KernelSpec, call: RoleCall) -> int:
    """Scores a kernel, lowest best: integer dtypes for Python ints, else the operands' own."""
    return sum(
        -1
        if o.dtype in INDEXING and isinstance(call.objects[o.role], int)
        else o.dtype != call.views[o.role][0].dtype
        for o in kernel.operands
    )


def _mismatch(kernel: KernelSpec, call: RoleCall) -> str | None:
    """Why the kernel cannot take the call, or None if it can."""
    if (kernel.backend is BackendKind.CUDA) == (None in call.devices):
        return f"the operands are on {'the host' if None in call.devices else 'a device'}"
    for operand in kernel.operands:
        role, views, value = operand.role, call.views[operand.role], call.objects[operand.role]
        if isinstance(value, numbers.Number) and not isinstance(value, np.generic):
            if not _number_fits(value, operand.dtype):
                return f"{role.name} is {value!r}, which {operand.dtype} cannot hold"
            compute = call.compute_dtypes.get(role, operand.compute_dtype)
        elif views[0].dtype != operand.dtype:
            return f"{role.name} is {views[0].dtype}, not {operand.dtype}"
        else:
            compute = call.compute_dtype(role)
        if compute != operand.compute_dtype:
            return f"{role.name} is to be computed in {compute}, not {operand.compute_dtype}"
        layout = operand.matrix_layout
        if layout is not None and len(views) == 1 and not _has_layout(views[0], layout):
            return f"{role.name} is not packed in {layout} order"
    return None


def _describe(
    backend: BackendKind, operand: BackendOperandSpec
) -> description.ImplementationOperandDescription:
    return description.ImplementationOperandDescription(
        operand.role,
        operand.access,
        operand.kind,
        operand.dtype,
        DataLocation.CUDA_DEVICE if backend is BackendKind.CUDA else DataLocation.PAGEABLE_HOST,
        StorageFormat.DENSE,
        ComplexLayout.INTERLEAVED if is_complex(operand.dtype) else ComplexLayout.NONE,
        operand.matrix_layout,
        operand.compute_dtype,
    )
