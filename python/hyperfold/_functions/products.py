"""Products of matrices, and functions built from them."""

from __future__ import annotations

from typing import Unpack

import numpy as np

from hyperfold._arrays.operands import borrow
from hyperfold._base.arguments import flag, integer
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import (
    INVERTIBLE,
    SQUARE,
    adjoint_of,
    check,
    equals,
    inverts,
)
from hyperfold._functions.record import (
    SINGULAR,
    Attribute,
    Common,
    Computing,
    Failing,
    Role,
    call,
    function,
)

__all__ = ["kron", "matmul", "matrix_power", "matvec", "outer", "sandwich"]


@function(
    "(m, n), (n, p) -> (m, p)",
    options={"adjoint_a": Role.ADJOINT, "adjoint_b": Role.ADJOINT},
    aliases={"left": "a", "right": "b"},
)
def matmul(
    a: Operand,
    b: Operand,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    **common: Unpack[Computing],
) -> Array:
    """The matrix product, as `numpy.matmul`.

    `adjoint_a` and `adjoint_b` use an operand's conjugate transpose, at no cost. A 1-D operand is a
    vector, and its adjoint is its conjugate.
    """
    adjoints = flag("matmul", "adjoint_a", adjoint_a), flag("matmul", "adjoint_b", adjoint_b)
    if any(adjoints):
        views = borrow("matmul", {"a": a, "b": b}, common.get("copy"), common.get("context"))
        a, b = (
            v.transposed().conjugated() if on else v for v, on in zip(views, adjoints, strict=True)
        )
    return matmul(a, b, **common)


@function("(m, n), (n) -> (m)", aliases={"matrix": "a", "vector": "x"})
def matvec(a: Operand, x: Operand, **common: Unpack[Computing]) -> Array:
    """Matrices times vectors, as `numpy.matvec`."""


@function("(m, n), (n, n), (m, m) -> (m, m)")
def sandwich(a: Operand, b: Operand, c: Operand = None, **common: Unpack[Computing]) -> Array:
    """A B Aᴴ, plus C if that is given."""
    if c is None:
        return sandwich(a, b, **common)
    return call("sandwich", "sandwich_add", (a, b, c), common)


@function("(m), (n) -> (m, n)", aliases={"left": "x", "right": "y", "a": "x", "b": "y"})
def outer(x: Operand, y: Operand, **common: Unpack[Common]) -> Array:
    """Each element of `x` times each of `y`. Neither operand is conjugated."""


@function(
    "(m, n), (p, q) -> (m·p, n·q)", for_fewer_axes="multiply", aliases={"left": "a", "right": "b"}
)
def kron(a: Operand, b: Operand, **common: Unpack[Common]) -> Array:
    """The Kronecker product. Two vectors give a vector, and a number scales the other operand."""


@function(
    "(m, m) -> (m, m)",
    fails_if=f"{SINGULAR} and `n` is negative",
    options={"n": Attribute(integer, "exponent")},
)
def matrix_power(a: Operand, n: int, **common: Unpack[Failing]) -> Array:
    """`a` to any 64-bit integer power, by repeated squaring."""


check(matmul, lambda s: [s.matrix(), s.matrix()], equals(np.matmul))
check(matmul, lambda s: [s.matrix(1, 2), s.array(s.n + 2, 5, batched=False)], equals(np.matmul))
check(
    matmul,
    lambda s: [s.matrix(0, 1), s.matrix(2, 0)],
    equals(lambda a, b: adjoint_of(b @ a)),
    adjoint_a=True,
    adjoint_b=True,
)
check(
    matvec,
    lambda s: [s.matrix(2, 0), s.vector()],
    lambda a, x, y: [(y[..., None], a @ x[..., None])],
)
check(
    sandwich,
    lambda s: [s.array(3, s.n), s.matrix(), s.array(3, 3)],
    equals(lambda a, b, c: a @ b @ adjoint_of(a) + c),
)
check(
    outer, lambda s: [s.vector(), s.array(3)], equals(lambda x, y: x[..., None] * y[..., None, :])
)
check(
    kron,
    lambda s: [s.array(2, 3, batched=False), s.matrix()],
    equals(lambda a, b: np.block([[x * b for x in row] for row in a])),
)
check(matrix_power, SQUARE, equals(lambda a: a @ a @ a @ a @ a), n=5)
check(matrix_power, INVERTIBLE, lambda a, p: inverts(a @ a, p), fails_on=0, n=-2)
