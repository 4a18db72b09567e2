"""Products, and the functions that only place or add elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hyperfold._derivatives.registry import formula, transpose
from hyperfold._derivatives.rules.notation import adj, column, identity, op, row
from hyperfold._programs.traced import cast, lift


def _summed_product(left: Any, right: Any, like: Any) -> Any:
    """`left @ right`, summed over the axes of the stack along which `like` was broadcast.

    Those join the product's own sum, so that no matrix is stored for each repeat.
    """
    stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    padded = ((1,) * (len(stack) + 2) + like.shape)[-len(stack) - 2 : -2]
    summed = [axis for axis, n in enumerate(stack) if padded[axis] != n]
    if not summed:
        return left @ right
    kept = [axis for axis in range(len(stack)) if axis not in summed]
    length = math.prod(stack[axis] for axis in summed) * right.shape[-2]

    def tall(x: Any) -> Any:
        moved = np.broadcast_to(x, stack + x.shape[-2:]).transpose(*kept, *summed, -2, -1)
        return moved.copy().reshape(*padded, length, x.shape[-1])

    return tall(left.mT).mT @ tall(right)


def _as_matrices(g: Any, a: Any, b: Any) -> tuple[Any, Any, Any]:
    g, b = (column(g), column(b)) if b.ndim == 1 else (g, b)
    return (row(g), row(a), b) if a.ndim == 1 else (g, a, b)


@transpose("matmul", 0)
def _matmul_left(g: Any, a: Any, b: Any) -> Any:
    g, matrix, b = _as_matrices(g, a, b)
    return _summed_product(g, adj(b), matrix).reshape(a.shape)


@transpose("matmul", 1)
def _matmul_right(g: Any, a: Any, b: Any) -> Any:
    g, a, matrix = _as_matrices(g, a, b)
    return _summed_product(adj(a), g, matrix).reshape(b.shape)


formula("matvec")(lambda a, x: (a @ column(x))[..., 0])
formula("sandwich")(lambda a, b: a @ b @ adj(a))
formula("sandwich_add")(lambda a, b, c: a @ b @ adj(a) + c)
formula("outer")(lambda x, y: column(x) * row(y))
formula("cross")(lambda x, y: np.cross(x, y))
formula("transpose")(lambda a: a.mT)
formula("adjoint")(adj)
formula("diagonal")(lambda a, *, offset=0: np.diagonal(a, offset, -2, -1))
formula("trace")(lambda a, *, offset=0: np.trace(a, offset, -2, -1))
transpose("partial_transpose", 0)(lambda g, rho, **how: op("partial_transpose", g, **how))


@formula("kron")
def _kron(a: Any, b: Any) -> Any:
    a, b = np.atleast_2d(a), np.atleast_2d(b)
    return a[..., :, None, :, None] * b[..., None, :, None, :]


@formula("matrix_power")
def power_by_squaring(a: Any, *, exponent: int = 1) -> Any:
    if exponent == 0:
        return np.broadcast_to(identity(a), a.shape)
    result = base = op("inv", a) if exponent < 0 else a
    for bit in f"{abs(exponent):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


@transpose("partial_trace", 0)
def _partial_trace(g: Any, rho: Any, *, dims: Sequence[int], keep: Sequence[int]) -> Any:
    """The cotangent on the kept subsystems, and the identity on the others."""
    kept, traced = np.zeros((2, rho.shape[-1]), int)
    digits = np.unravel_index(np.arange(rho.shape[-1]), dims)
    for system, (size, digit) in enumerate(zip(dims, digits, strict=True)):
        index = kept if system in keep else traced
        index[:] = index * size + digit
    selection = cast(lift(column(kept) == np.arange(g.shape[-1])), g.dtype)
    return np.where(column(traced) == traced, selection @ g @ selection.mT, 0)


@formula("partial_trace_ket")
def _partial_trace_ket(ket: Any, *, dims: Sequence[int], keep: Sequence[int]) -> Any:
    stack, size = ket.shape[:-1], math.prod(dims[system] for system in keep)
    # Moving one subsystem at a time to the end keeps each step within four axes.
    for system in reversed([each for each in range(len(dims)) if each not in keep]):
        blocks = ket.reshape(math.prod(stack), math.prod(dims[:system]), dims[system], -1)
        ket = blocks.mT.copy()
    matrix = ket.reshape(*stack, size, -1)
    return matrix @ adj(matrix)
