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
from collections.abc import Iterator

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


def _variations(operands: Operands) -> Iterator[Shapes]:
    """The operands' own shapes, and then each core axis of each in turn shorter and longer."""
    shapes = {role: value.shape for role, value in operands.items()}
    yield shapes
    for role, shape in shapes.items():
        for axis, change in itertools.product(range(1, len(shape)), (-1, 1)):
            if shape[axis] + change >= 0:
                yield shapes | {role: (*shape[:axis], shape[axis] + change, *shape[axis + 1 :])}


def overrun(operation: hf.OperationId, operands: Operands, context: hf.Context) -> str | None:
    """What went wrong, if any shapes crash the kernel. The operands have one batch axis."""
    variations = list(_variations(operands))
    reached = np.frombuffer(mmap.mmap(-1, 8), np.int64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python and JAX warn of forks. The host is safe in one.
        child = os.fork()
    if child == 0:
        try:
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for reached[0], shapes in enumerate(variations):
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
        return None
    shown = ", ".join(f"{role.name} {shape[1:]}" for role, shape in variations[reached[0]].items())
    return (
        f"it reached outside its operands, or crashed, with the shapes {shown}; name the axes in "
        "the contract, so that the host checks them, and stay within the extents"
    )
