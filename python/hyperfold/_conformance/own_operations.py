"""Checks of a plug-in's own operations. With no reference, they test only self-consistency."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

import hyperfold as hf
from hyperfold._base.dtypes import INDEXING, name_of, numpy_dtype, real_of
from hyperfold._conformance.guard_pages import Operands, overruns
from hyperfold._conformance.on_device import on_device
from hyperfold._conformance.samples import LAYOUTS, Array, Samples, can_sample, in_layout

_RANKS = {None: 1, hf.OperandKind.SCALAR: 0, hf.OperandKind.VECTOR: 1, hf.OperandKind.MATRIX: 2}
_BATCH = 3


def trials(
    description: hf.OperationDescription,
    sizes: Sequence[int],
    context: hf.Context,
    threaded: hf.Context,
    device: int | None,
) -> Iterator[tuple[str, Iterator[str]]]:
    """Each trial's title and faults. Every axis has the same extent, which suits most contracts."""
    if any(operand.kind not in _RANKS for operand in description.operands):
        return
    ranks = {operand.role: _RANKS[operand.kind] for operand in description.operands}
    if description.numerics is not None:
        ranks = {shape.role: shape.rank for shape in description.numerics.shapes}
    signatures = {
        tuple(operand.dtype for operand in kernel.operands): None
        for kernel in description.implementations
        if (kernel.backend is hf.BackendKind.CUDA) == (device is not None)
        and all(can_sample(operand.dtype) for operand in kernel.operands)
    }
    for dtypes in signatures:
        sized = [
            {
                role: _sample(Samples(n, (_BATCH,), dtype), ranks[role], dtype, shift)
                for shift, (role, dtype) in enumerate(zip(ranks, dtypes, strict=True))
            }
            for n in sizes
        ]
        title = f"{description.id}, {dtypes[0]}"
        if device is None and (faults := overruns(description.id, sized, context)):
            yield title, iter(faults)
            continue  # In this process it would corrupt the heap.
        for n, operands in zip(sizes, sized, strict=True):
            yield f"{title}, n={n}", _faults(description, operands, context, threaded, device)


def _sample(samples: Samples, rank: int, dtype: str, shift: int) -> Array:
    """Positive, or positive definite, so as to meet the usual requirements."""
    values = samples.positive_definite() if rank == 2 else samples.array(*[samples.n] * rank) + 2
    values = np.roll(values, shift, axis=0)
    if dtype == "complex32":
        return np.asarray(hf.pack_complex32(values.astype(np.complex64)))
    return (values * 0 if dtype in INDEXING else values).astype(numpy_dtype(dtype))


def _faults(
    description: hf.OperationDescription,
    operands: Operands,
    context: hf.Context,
    threaded: hf.Context,
    device: int | None,
) -> Iterator[str]:
    written = {o.role for o in description.operands if o.access is hf.OperandAccess.WRITE}

    def run(given: Operands, where: hf.Context, layout: str = "rows", byte: int = 1) -> Operands:
        bound = {role: in_layout(value, layout) for role, value in given.items()}
        for role in written:
            filled = np.full(bound[role].nbytes, byte, np.uint8).view(bound[role].dtype)
            bound[role][...] = filled.reshape(bound[role].shape)
        execute = where.execute if device is None else on_device(where.execute, device)
        execute(description.id, bound)
        return bound

    try:
        first = run(operands, context)
    except (ValueError, TypeError, hf.LinAlgError):
        return  # The made-up operands are not valid for this operation.
    for role, value in operands.items():
        if not role.is_output and first[role].tobytes() != value.tobytes():
            yield f"it changed {role.name}"
    if role_name := _first_difference(first, run(operands, context, byte=0)):
        yield f"{role_name} depends on what it held before, so it is not written in full"
    if role_name := _first_difference(first, run(operands, threaded)):
        yield f"{role_name} is not bit-identical on 1 and 3 threads"
    for layout in LAYOUTS[1:]:
        if role_name := _first_difference(first, run(operands, context, layout), exact=False):
            yield f"{role_name} is different when the operands' layout is {layout}"
    alone = run({role: value[-1, ...] for role, value in operands.items()}, context)
    if role_name := _first_difference({r: v[-1, ...] for r, v in first.items()}, alone, False):
        yield f"{role_name} is different for an item alone and in a stack"


def _first_difference(expected: Operands, found: Operands, exact: bool = True) -> str | None:
    for role in expected:
        a, b = expected[role], found[role]
        if a.tobytes() == b.tobytes():
            continue
        name = name_of(a.dtype)
        if exact or name in INDEXING:
            return role.name
        if name == "complex32":
            a, b = hf.unpack_complex32(a), hf.unpack_complex32(b)
        a, b = a.astype(np.complex128), b.astype(np.complex128)
        # The conditioning is unknown, so only the loss of half the digits counts as a fault.
        bits = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}[real_of(name)]
        scale = np.abs(a[np.isfinite(a)]).max(initial=1)
        if not np.allclose(a, b, rtol=0, atol=2 ** (-bits / 2) * scale, equal_nan=True):
            return role.name
    return None
