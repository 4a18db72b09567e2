"""The reusable LU factorisation."""

from __future__ import annotations

from hyperfold._calling import call, trans_code
from hyperfold._context import Context
from hyperfold._functions.factor import Factor
from hyperfold._types import Array, DType, Errors, Operand, Trans


class LUFactor(Factor):
    """P A = L U for a matrix or a stack, from `lu_factor`. It can be pickled."""

    _PARTS = ("factors", "pivots", "swaps")

    @property
    def factors(self) -> Array:
        """U on and above the diagonal, and L below it; L's unit diagonal is implied."""
        return self._arrays[0]

    @property
    def pivots(self) -> Array:
        """Step i exchanged rows i and `pivots[..., i]`, counting from 0."""
        return self._arrays[1]

    @property
    def swaps(self) -> Array:
        """How many steps exchanged two different rows."""
        return self._arrays[2]

    def solve(
        self,
        b: Operand,
        trans: Trans = "N",
        *,
        errors: Errors = "raise",
        out: Array = None,
        copy: bool | None = None,
        context: Context | None = None,
        compute_dtype: DType = None,
    ) -> Array:
        """The x with A x = b or, with `trans` "T" or "C", with A's transpose or adjoint."""
        label = "LUFactor.solve"
        return call(
            "lu_solve",
            (*self._views, b),
            out,
            copy,
            context or self._context,
            label=label,
            compute_dtype=compute_dtype,
            errors=errors,
            trans=trans_code(label, trans),
        )

    def logdet(
        self, *, out: Array = None, copy: bool | None = None, context: Context | None = None
    ) -> Array:
        """The principal logarithm of the determinant; see `hyperfold.logdet`."""
        return call(
            "lu_logdet",
            (*self._views,),
            out,
            copy,
            context or self._context,
            label="LUFactor.logdet",
        )

    def inv(
        self,
        *,
        errors: Errors = "raise",
        out: Array = None,
        copy: bool | None = None,
        context: Context | None = None,
        compute_dtype: DType = None,
    ) -> Array:
        """The inverse of the matrix."""
        return call(
            "lu_inv",
            (*self._views,),
            out,
            copy,
            context or self._context,
            compute_dtype=compute_dtype,
            errors=errors,
            label="LUFactor.inv",
        )

    def rcond(
        self, *, out: Array = None, copy: bool | None = None, context: Context | None = None
    ) -> Array:
        """The reciprocal condition number in the 1-norm.

        Above 32 rows it is an O(n²) estimate, which is never too small beyond rounding.
        """
        return call(
            "lu_rcond", (*self._views,), out, copy, context or self._context, label="LUFactor.rcond"
        )


def lu_factor(
    a: Operand,
    *,
    errors: Errors = "raise",
    out: tuple[Array, Array, Array] | None = None,
    copy: bool | None = None,
    context: Context | None = None,
    compute_dtype: DType = None,
) -> LUFactor:
    """Factors (..., n, n) with partial pivoting, for use with many right-hand sides.

    `out` is a tuple for the factors, the pivots and the swap counts. The factor's methods use the
    same context unless they are given another.

    Raises:
        LinAlgError: If a pivot is exactly zero, unless `errors="nan"`.
    """
    return LUFactor(
        call("lu_factor", (a,), out, copy, context, compute_dtype=compute_dtype, errors=errors),
        context,
    )
