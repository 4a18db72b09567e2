"""Least squares, the pseudoinverse and the rank."""

from __future__ import annotations

import math
from typing import NamedTuple, Unpack

from hyperfold._arrays import frameworks
from hyperfold._arrays.literals import SEQUENCES
from hyperfold._arrays.operands import borrow, borrow_array
from hyperfold._base._core import View
from hyperfold._base.arguments import flag, number, tolerance
from hyperfold._base.dtypes import common_precision, default_compute, is_complex, real_of
from hyperfold._base.types import Array, Cutoffs, Operand
from hyperfold._functions.checks import DEFINITE, RECTANGLES, adjoint_of, check, inverts, one
from hyperfold._functions.record import NOT_FINITE, Attribute, Failing, call, function

__all__ = ["LstsqResult", "lstsq", "matrix_rank", "pinv"]


class LstsqResult(NamedTuple):
    """The solution, the squared residual norms, the rank and the singular values."""

    x: Array
    residuals: Array
    rank: Array
    s: Array


@function(
    "(m, n), (m, r) -> (n, r), real (r), int64 (), real (k)",
    operation=None,
    result=LstsqResult,
    fails_if=NOT_FINITE,
    only_calls=False,
    may_be_empty=1,
)
def lstsq(
    a: Operand, b: Operand, rcond: float | None = None, **common: Unpack[Failing]
) -> LstsqResult:
    """The x of least norm among those that minimise ‖a @ x - b‖, as `numpy.linalg.lstsq`.

    Singular values up to `rcond` times the largest count as zero, and a negative value means eps.
    None drops only those that rounding accounts for, however many rows there are. The arithmetic is
    in double precision. Residuals are defined only if m > n and the rank is n. Otherwise they are
    empty for one matrix, and NaN for a stack or in `out`.
    """
    context = common.get("context")
    views = borrow("lstsq", {"a": a, "b": b}, common.get("copy"), context)
    if rcond is not None and number("lstsq", "rcond", rcond) < 0:
        precision = common_precision([(view.unrounded or view).dtype for view in views])
        rcond = 2.0**-52 if precision == "float64" else 2.0**-23
    result: LstsqResult = call(
        "lstsq",
        "lstsq",
        tuple(views),
        common,
        LstsqResult,
        rcond=tolerance("lstsq", "rcond", rcond),
    )
    rows, columns = views[0].shape[-2:]
    is_traced = any(view.traced is not None for view in views)
    is_fixed = common.get("out") is not None or result.rank.ndim > 0 or is_traced
    if is_fixed or (rows > columns and int(result.rank) == columns):
        return result
    kept = borrow_array("lstsq", "residuals", result.residuals, context=context)
    return result._replace(
        residuals=frameworks.empty(kept.framework, (0,), kept.dtype, kept.device, context)
    )


def _cutoffs(label: str, name: str, cutoff: Cutoffs, a: View, common: Failing) -> View | None:
    """A view of the cutoffs if each matrix has its own, and None for a number."""
    has_axes = isinstance(cutoff, SEQUENCES) or getattr(cutoff, "ndim", 0) > 0
    if not has_axes and not frameworks.framework_of(cutoff):
        return None
    context = common.get("context")
    view = borrow(label, {"a": a, name: cutoff}, None, context)[1]
    if is_complex(view.dtype):
        raise TypeError(f"{label}: {name} is {view.dtype}; expected real numbers")
    if view.traced is not None:
        return view
    return view.converted(real_of(default_compute(a.dtype)), context).weakened()


@function("(m, n) -> (n, m)", fails_if=NOT_FINITE, options={"hermitian": Attribute(flag)})
def pinv(
    a: Operand,
    rcond: Cutoffs = None,
    hermitian: bool = False,
    *,
    rtol: Cutoffs = None,
    **common: Unpack[Failing],
) -> Array:
    """The Moore-Penrose pseudoinverse, through the SVD.

    Singular values up to `rcond`, or `rtol`, times the largest count as zero. The default is that
    of `lstsq`. An array of cutoffs broadcasts against the stack. With `hermitian`, only the lower
    triangle is read.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: both rcond and rtol were given; expected at most one")
    name, cutoff = ("rcond", rcond) if rtol is None else ("rtol", rtol)
    hermitian = flag("pinv", "hermitian", hermitian)
    (view,) = borrow("pinv", {"a": a}, common.get("copy"), common.get("context"))
    if (each := _cutoffs("pinv", name, cutoff, view, common)) is not None:
        return call("pinv", "pinv_each", (view, each), common, hermitian=hermitian)
    rcond = tolerance("pinv", name, cutoff)
    return call("pinv", "pinv", (view,), common, rcond=rcond, hermitian=hermitian)


@function(
    "(m, n) -> int64 ()",
    fails_if=NOT_FINITE,
    options={"hermitian": Attribute(flag)},
    aliases={"a": "A"},
)
def matrix_rank(
    A: Operand,
    tol: Cutoffs = None,
    hermitian: bool = False,
    *,
    rtol: Cutoffs = None,
    **common: Unpack[Failing],
) -> Array:
    """The number of singular values above `tol`, or above `rtol` times the largest.

    By default it is the rank that `lstsq` finds. An array of cutoffs broadcasts against the stack.
    A 1-D `A` is one row. With `hermitian`, only the lower triangle is read.
    """
    label = "matrix_rank"
    if tol is not None and rtol is not None:
        raise ValueError(f"{label}: both tol and rtol were given; expected at most one")
    name, cutoff = ("rtol", rtol) if tol is None else ("tol", tol)
    flags = {"absolute": tol is not None, "hermitian": flag(label, "hermitian", hermitian)}
    (view,) = borrow(label, {"a": A}, common.get("copy"), common.get("context"))
    if (each := _cutoffs(label, name, cutoff, view, common)) is not None:
        return call(label, "matrix_rank_each", (view, each), common, **flags)
    return call(label, label, (view,), common, rcond=tolerance(label, name, cutoff), **flags)


check(
    lstsq,
    lambda s: [s.invertible(3, 0), s.array(s.n + 3, 2)],
    lambda a, b, x, *_: [(adjoint_of(a) @ a @ x, adjoint_of(a) @ b)],
    fails_on=math.nan,
)
for _extra in RECTANGLES:
    check(
        pinv,
        one("invertible", *_extra),
        lambda a, p: [(a @ p @ a, a), (p @ a, adjoint_of(p @ a))],
        fails_on=math.nan,
    )
    check(
        matrix_rank,
        one("invertible", *_extra),
        lambda a, rank: [(rank, min(a.shape[-2:]))],
        fails_on=math.nan,
    )
check(pinv, DEFINITE, inverts, fails_on=math.nan, hermitian=True)
