"""What the reusable factorisations share, and their stored format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from hyperfold._calling import call
from hyperfold._context import Context
from hyperfold._operands import ANY_DTYPE, borrow, borrow_array
from hyperfold._pickles import Reduced, State, stored
from hyperfold._types import Array, Operand


class Factor:
    """Holds a factorisation's arrays. A pickle keeps those, but not the context."""

    _PARTS: ClassVar[tuple[str, ...]]

    def __init__(self, arrays: Sequence[Array], context: Context | None = None) -> None:
        self._arrays = tuple(arrays)
        # What a plan returns is not bound by that plan.
        self._context = getattr(context, "_original", context)
        parts = dict(zip(self._PARTS, self._arrays, strict=True))
        # The views are not kept: PyTorch can move a tensor's memory at any time.
        borrow(type(self).__name__, parts, None, context, ANY_DTYPE)
        self._indices = [
            (name, np.asarray(part) if isinstance(part, np.generic) else part)
            for name, part in list(parts.items())[1:]
        ]

    def _call(
        self,
        method: str,
        operation: str,
        operands: Mapping[str, Operand],
        out: Array,
        copy: bool | None,
        context: Context | None,
        **options: Any,
    ) -> Array:
        """Runs an operation whose inputs are the factor's parts and then `operands`."""
        label = f"{type(self).__name__}.{method}"
        context = context or self._context
        given: Sequence[object] = [self._arrays[0], *operands.values()]
        if set(map(type, given)) != {np.ndarray}:
            given = borrow(label, {"the factor": given[0], **operands}, copy, context)
        indices = [
            borrow_array(label, name, part, ANY_DTYPE, True, context)
            for name, part in self._indices
        ]
        inputs = (given[0], *indices, *given[1:])
        return call(operation, inputs, out, copy, context, label=label, **options)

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
        return stored(
            "factor", type=type(self), **dict(zip(self._PARTS, self._arrays, strict=True))
        )

    def __repr__(self) -> str:
        dtype = str(self.dtype).removeprefix("torch.")
        return f"<hyperfold.{type(self).__name__} of shape {self.shape} in {dtype}>"


def restore(state: State) -> Factor:
    kind: type[Factor] = state["type"]
    return kind([state[part] for part in kind._PARTS])
