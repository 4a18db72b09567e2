"""Products of matrices."""

from __future__ import annotations

from hyperfold._calling import call, shortcut
from hyperfold._context import Context
from hyperfold._operands import borrow
from hyperfold._types import Array, DType, Operand


@shortcut(2)
def matmul(
    a: Operand,
    b: Operand,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The matrix product of (..., m, k) and (..., k, n), as `numpy.matmul`.

    `adjoint_a` and `adjoint_b` use an operand's conjugate transpose, at no cost. A 1-D operand is a
    vector, and its adjoint is its conjugate.
    """
    if adjoint_a or adjoint_b:
        left, right = borrow("matmul", {"a": a, "b": b}, copy, context)
        a = left.transposed().conjugated() if adjoint_a else left
        b = right.transposed().conjugated() if adjoint_b else right
    return call("matmul", (a, b), out, copy, context, compute_dtype=compute_dtype)
