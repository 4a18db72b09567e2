"""What the reusable factorisations share, and their stored format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from hyperfold._arrays.labels import Labels
from hyperfold._arrays.operands import ANY_DTYPE, borrow, borrow_array, is_array
from hyperfold._arrays.tracking import tracker_of
from hyperfold._base._core import Context, View
from hyperfold._base.pickles import Reduced, State, stored
from hyperfold._base.types import Array, Operand
from hyperfold._functions.checks import check, diagonal, equals
from hyperfold._functions.record import Failing, call


class Factor:
    """Holds a factorisation's arrays. A pickle keeps the arrays, but no context or labels."""

    _PARTS: ClassVar[tuple[str, ...]]

    # The labels of the matrix that was factored.
    _labels: Labels | None = None
    # If the matrix was a list: the first array in double precision, which the methods then use.
    _unrounded: Array = None

    def __init__(self, arrays: Sequence[Array], context: Context | None = None) -> None:
        # Only checks the arrays. Views are not kept, since PyTorch can move a tensor's memory.
        parts = dict(zip(self._PARTS, arrays, strict=True))
        borrow(type(self).__name__, parts, None, context, ANY_DTYPE)
        # A factor made by a plan gets the original context, and not the plan's restricted copy.
        self._hold(arrays, getattr(context, "_original", context))

    def _hold(self, arrays: Sequence[Array], context: Context | None) -> None:
        self._arrays, self._context = tuple(arrays), context

    @classmethod
    def _holding(cls, context: Context | None, arrays: Sequence[Any]) -> Self:
        """A factor of anything, unchecked, as JAX's transformations need."""
        factor = object.__new__(cls)
        factor._hold(arrays, context)
        return factor

    @classmethod
    def _of(cls, label: str, operation: str, a: Operand, common: Failing) -> Self:
        """Factors `a` by an operation whose results are the parts."""
        context = common.get("context")
        view = None if is_array(a) else borrow(label, {"a": a}, common.get("copy"), context)[0]
        parts = call(label, operation, (a if view is None else view,), common)
        factor = cls(parts if isinstance(parts, tuple) else (parts,), context)
        if view is not None:
            factor._labels = view.labels
            if view.unrounded is not None:
                wide: Failing = {**common, "out": None, "copy": None, "compute_dtype": None}
                factor._unrounded = cls._of(label, operation, view.unrounded, wide)._arrays[0]
        return factor

    def _first_part(self, label: str, context: Context | None) -> View:
        view = borrow_array(label, "the factor", self._arrays[0], context=context)
        view.labels = self._labels
        if self._unrounded is not None:
            view.unrounded = borrow_array(label, "the factor", self._unrounded)
        return view

    def _call(
        self,
        method: str,
        operation: str,
        operands: Mapping[str, Operand],
        common: Mapping[str, Any],
        **attributes: object,
    ) -> Array:
        """Runs an operation whose inputs are the factor's parts and then `operands`."""
        label = f"{type(self).__name__}.{method}"
        context = common.get("context") or self._context
        is_plain = self._labels is None and self._unrounded is None
        first = self._arrays[0] if is_plain else self._first_part(label, context)
        named = {"the factor": first, **operands}
        given: Sequence[Any] = list(named.values())
        if set(map(type, given)) != {np.ndarray}:
            given = borrow(label, named, common.get("copy"), context)
        tracker = tracker_of(given[:1]) if type(given[0]) is View else None
        indices = [
            tracker.borrow(label, name, part, ANY_DTYPE)
            if tracker is not None and tracker.owns(part)
            else borrow_array(label, name, _as_array(part), ANY_DTYPE, True, context)
            for name, part in zip(self._PARTS[1:], self._arrays[1:], strict=True)
        ]
        inputs = (given[0], *indices, *given[1:])
        return call(label, operation, inputs, {**common, "context": context}, **attributes)

    @property
    def dtype(self) -> Any:
        """The factors' dtype, which is float32 for a half-precision matrix."""
        return self._arrays[0].dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the matrix or stack that was factored."""
        return tuple(self._arrays[0].shape)

    @property
    def size(self) -> int:
        """The order n of each matrix."""
        return self.shape[-1]

    def __reduce__(self) -> Reduced:
        state = dict(zip(self._PARTS, self._arrays, strict=True))
        if self._unrounded is not None:
            state["unrounded"] = self._unrounded
        return stored("factor", type=type(self), **state)

    def __repr__(self) -> str:
        dtype = str(self.dtype).removeprefix("torch.")
        return f"<hyperfold.{type(self).__name__} of shape {self.shape} in {dtype}>"


def _as_array(part: Array) -> Array:
    return np.asarray(part) if isinstance(part, np.generic) else part


def factored_by(factorise: Any, method: Any) -> Callable[..., Any]:
    """For `check`: a function that factors its first operand and calls `method` with the rest."""
    return lambda a, *rest, context, **more: method(factorise(a, context=context), *rest, **more)


def check_rcond(factorise: Any, method: Any, elements: Callable[[Any], Array]) -> None:
    """Adds a check of `rcond` on diagonal matrices, whose diagonals `elements` makes."""
    check(
        method,
        lambda s: [np.eye(s.n) * elements(s)[..., None]],
        equals(lambda a: abs(diagonal(a)).min(-1) / abs(diagonal(a)).max(-1)),
        least=1,
        through=factored_by(factorise, method),
    )


def restore(state: State) -> Factor:
    kind: type[Factor] = state["type"]
    factor = kind([state[part] for part in kind._PARTS])
    factor._unrounded = state.get("unrounded")
    return factor
