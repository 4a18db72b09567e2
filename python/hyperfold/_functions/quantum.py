"""Composite systems, and tests of operators. Subsystem 0 is the leftmost Kronecker factor."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, Unpack

import numpy as np

from hyperfold._arrays.operands import borrow
from hyperfold._arrays.rounding import fits_single
from hyperfold._base.arguments import choice, flag, integers, tolerance
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import DEFINITE, check, equals, one
from hyperfold._functions.record import Attribute, Common, Computing, Role, call, function

__all__ = ["is_hermitian", "is_unitary", "partial_trace", "partial_transpose"]

_NEEDED_LIST = Attribute(integers, role=Role.NEEDED_ATTRIBUTE)


@function(
    "(n, n) -> (d, d)",
    for_fewer_axes="partial_trace_ket",
    options={"dims": _NEEDED_LIST, "keep": _NEEDED_LIST},
    aliases={"a": "state"},
)
def partial_trace(
    state: Operand,
    dims: Iterable[int],
    keep: Iterable[int] | int | Literal["left", "right"] | None = None,
    *,
    trace_out: Literal["left", "right"] | None = None,
    ket: bool = False,
    **common: Unpack[Computing],
) -> Array:
    """The reduced density matrix of the subsystems in `keep`, which stay in ascending order.

    `state` is a 1-D ket or density matrices, and `dims` lists the subsystems' dimensions. For two
    subsystems, `trace_out` may name the one to remove instead; it defaults to "left", and may stand
    in `keep`'s position. With `ket`, the last axis is a ket and any others are a stack.
    """
    sizes = integers("partial_trace", "dims", dims)
    if isinstance(keep, str) and trace_out is None:
        keep, trace_out = None, keep
    if keep is None and len(sizes) == 2:
        keep = choice("partial_trace", "trace_out", trace_out or "left", {"left": 1, "right": 0})
    elif keep is None or trace_out is not None:
        raise ValueError("partial_trace: expected keep or, for exactly two subsystems, trace_out")
    kept = integers("partial_trace", "keep", keep)
    if flag("partial_trace", "ket", ket):
        return call("partial_trace", "partial_trace_ket", (state,), common, dims=sizes, keep=kept)
    return partial_trace(state, sizes, kept, **common)


@function("(n, n) -> (n, n)", options={"dims": Attribute(integers), "systems": Attribute(integers)})
def partial_transpose(
    rho: Operand, dims: Iterable[int], systems: Iterable[int] | int, **common: Unpack[Common]
) -> Array:
    """Density matrices with the subsystems in `systems` transposed."""


def _test(name: str, a: Operand, atol: float | None, common: Common) -> Array:
    """Runs a predicate. With the default `atol`, which is float32's, a list is rounded first."""
    (view,) = borrow(name, {"a": a}, common.get("copy"), common.get("context"))
    values = view.unrounded
    if atol is None and values is not None and fits_single(values, 2, common.get("context")):
        view.unrounded = None
    return call(name, name, (view,), common, atol=tolerance(name, "atol", atol))


@function("(n, n) -> bool ()", options={"atol": Attribute(tolerance)}, lists_need_body=True)
def is_unitary(a: Operand, atol: float | None = None, **common: Unpack[Computing]) -> Array:
    """Whether no element of Aᴴ A - I exceeds `atol` in magnitude.

    The default is 2 eps of the dtype, plus 16 n eps of the dtype that it computes in.
    """
    return _test("is_unitary", a, atol, common)


@function("(n, n) -> bool ()", options={"atol": Attribute(tolerance)}, lists_need_body=True)
def is_hermitian(a: Operand, atol: float | None = None, **common: Unpack[Common]) -> Array:
    """Whether no element of A - Aᴴ exceeds `atol` in magnitude.

    The default is that of `is_unitary` times the largest element, so that scale does not matter.
    """
    return _test("is_hermitian", a, atol, common)


def _trace_middle(state: Array, **options: Any) -> Array:
    return partial_trace(state, (2, state.shape[-1] // 6, 3), **options)


def _traced(rho: Array) -> Array:
    stack, n = rho.shape[:-2], rho.shape[-1] // 6
    summed = np.einsum("...aibcid->...abcd", rho.reshape(*stack, 2, n, 3, 2, n, 3))
    return summed.reshape(*stack, 6, 6)


def _transposed_in_part(rho: Array) -> Array:
    n = rho.shape[-1] // 2
    return np.swapaxes(rho.reshape(*rho.shape[:-2], 2, n, 2, n), -1, -3).reshape(rho.shape)


check(
    partial_trace,
    lambda s: [s.array(6 * min(s.n, 9), 6 * min(s.n, 9))],
    equals(_traced),
    least=1,
    through=_trace_middle,
    keep=(2, 0),
)
check(
    partial_trace,
    lambda s: [s.array(6 * min(s.n, 9))],
    equals(lambda ket: _traced(ket[..., None] * ket.conj()[..., None, :])),
    least=1,
    ket=True,
    through=_trace_middle,
    keep=(0, 2),
)
check(
    partial_transpose,
    lambda s: [s.array(2 * s.n, 2 * s.n)],
    equals(_transposed_in_part),
    least=1,
    through=lambda rho, **more: partial_transpose(rho, (2, rho.shape[-1] // 2), 1, **more),
)
check(is_unitary, one("unitary"), equals(lambda _: True))
check(is_unitary, lambda s: [1.1 * s.unitary()], equals(lambda _: False), least=1)
check(is_hermitian, DEFINITE, equals(lambda _: True))
check(is_hermitian, lambda s: [np.triu(s.array(s.n, s.n) + 2)], equals(lambda _: False), least=2)
