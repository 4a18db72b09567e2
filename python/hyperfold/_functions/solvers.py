"""Linear systems, inverses and determinants."""

from __future__ import annotations

from hyperfold._calling import call, shortcut
from hyperfold._context import Context
from hyperfold._types import Array, DType, Errors, Operand


@shortcut(2)
def solve(
    a: Operand,
    b: Operand,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The x with a @ x = b, by LU with partial pivoting.

    `a` is (..., n, n), and `b` is (..., n, r) or one vector (n,). For a stack of vectors pass
    `b[..., None]`.

    Raises:
        LinAlgError: If a pivot is exactly zero, unless `errors="nan"`.
    """
    return call("solve", (a, b), out, copy, context, compute_dtype=compute_dtype, errors=errors)
