"""Linear systems, inverses and determinants."""

from __future__ import annotations

from typing import NamedTuple

from hyperfold._arguments import flag, trans_code
from hyperfold._calling import call, shortcut
from hyperfold._context import Context
from hyperfold._types import Array, DType, Errors, Operand, Trans


class SlogdetResult(NamedTuple):
    """A determinant as `sign * exp(logabsdet)`."""

    sign: Array
    logabsdet: Array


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


@shortcut(2)
def solve_triangular(
    a: Operand,
    b: Operand,
    lower: bool = False,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """Like `solve`, reading only the upper or the lower triangle of `a`.

    `trans` "T" or "C" solves with that triangle's transpose or adjoint. With `unit_diagonal` the
    diagonal is taken to be ones.

    Raises:
        LinAlgError: If a pivot is exactly zero, unless `errors="nan"`.
    """
    return call(
        "solve_triangular",
        (a, b),
        out,
        copy,
        context,
        compute_dtype=compute_dtype,
        errors=errors,
        trans=trans_code("solve_triangular", trans),
        lower=flag("solve_triangular", "lower", lower),
        unit_diagonal=flag("solve_triangular", "unit_diagonal", unit_diagonal),
    )


@shortcut(1)
def inv(
    a: Operand,
    *,
    errors: Errors = "raise",
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The inverse. To apply it, `solve` is faster and more accurate.

    Raises:
        LinAlgError: If a pivot is exactly zero, unless `errors="nan"`.
    """
    return call("inv", (a,), out, copy, context, compute_dtype=compute_dtype, errors=errors)


@shortcut(1)
def det(
    a: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The determinant. It overflows only if its own value does; then use `slogdet`."""
    return call("det", (a,), out, copy, context, compute_dtype=compute_dtype)


@shortcut(1, SlogdetResult)
def slogdet(
    a: Operand,
    *,
    out: tuple[Array, Array] | None = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> SlogdetResult:
    """The determinant's sign, or phase, and the logarithm of its magnitude.

    A singular matrix gives 0 and -inf.
    """
    return call(
        "slogdet", (a,), out, copy, context, compute_dtype=compute_dtype, result_type=SlogdetResult
    )


@shortcut(1)
def logdet(
    a: Operand,
    *,
    out: Array = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> Array:
    """The principal logarithm of the determinant, in the dtype of `a`.

    So a real matrix with a negative determinant gives NaN, and a singular one -inf.
    """
    return call("logdet", (a,), out, copy, context, compute_dtype=compute_dtype)
