"""Finds a kernel that reaches outside its operands, by making that crash a child process."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import itertools
import mmap
import os
import resource
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

import hyperfold as hf
from hyperfold._conformance.samples import Array

Operands = dict[hf.OperandRole, Array]
Shapes = dict[hf.OperandRole, tuple[int, ...]]


def _fenced(values: Array, order: str, at_end: bool) -> Array:
    """A copy that ends, or else begins, at memory that cannot be touched."""
    page = mmap.PAGESIZE
    usable = -(-max(values.nbytes, 1) // page) * page
    memory = np.frombuffer(mmap.mmap(-1, usable + 2 * page), np.uint8)
    for offset in 0, page + usable:
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), page, 0)
    start = page + (usable - values.nbytes) * at_end
    flat = memory[start : start + values.nbytes].view(values.dtype)
    # Each item's own axes are reversed for columns, so that a kernel that wants those gets them.
    axes = (0, *range(values.ndim - 1, 0, -1)) if order == "columns" else tuple(range(values.ndim))
    copy = flat.reshape([values.shape[axis] for axis in axes]).transpose(axes)
    copy[...] = values
    return copy


def _variations(sized: Sequence[Operands]) -> Iterator[tuple[Operands, Shapes]]:
    """Each set of operands as it is. Then, for the largest up to 17, each core axis of each operand
    in turn is shorter and longer."""
    for operands in sized:
        yield operands, {role: value.shape for role, value in operands.items()}
    small = [each for each in sized if _longest(each) <= 17] or [min(sized, key=_longest)]
    operands = max(small, key=_longest)
    shapes = {role: value.shape for role, value in operands.items()}
    for role, shape in shapes.items():
        for axis, change in itertools.product(range(1, len(shape)), (1, -1)):
            if shape[axis] + change >= 0:
                changed = (*shape[:axis], shape[axis] + change, *shape[axis + 1 :])
                yield operands, shapes | {role: changed}


def _longest(operands: Operands) -> int:
    return max(max(value.shape[1:], default=0) for value in operands.values())


def overruns(
    operation: hf.OperationId, sized: Sequence[Operands], context: hf.Context
) -> list[str]:
    """The fault, if any shapes crash the kernel. The operands have one batch axis."""
    variations = list(_variations(sized))
    reached = np.frombuffer(mmap.mmap(-1, 8), np.int64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python and JAX warn of forks. The host is safe in one.
        child = os.fork()
    if child == 0:
        try:
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for reached[0], (operands, shapes) in enumerate(variations):
                for order, at_end in itertools.product(("rows", "columns"), (True, False)):
                    bound = {
                        role: _fenced(np.resize(value, shapes[role]), order, at_end)
                        for role, value in operands.items()
                    }
                    with contextlib.suppress(ValueError, TypeError, hf.HyperfoldError):
                        context.execute(operation, bound)
        finally:
            os._exit(0)
    if os.waitpid(child, 0)[1] == 0:
        return []
    _, shapes = variations[reached[0]]
    shown = ", ".join(f"{role.name} {shape[1:]}" for role, shape in shapes.items())
    return [
        f"it reached outside its operands, or crashed, with the shapes {shown}; name the axes in "
        "the contract, so that the host checks them, and stay within the extents"
    ]
