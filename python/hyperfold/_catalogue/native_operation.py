"""An operation of the host's catalogue, called by role."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from hyperfold._arrays.operands import ANY_DTYPE, borrow
from hyperfold._base import _core
from hyperfold._base.dtypes import FLOATING, common_precision, numpy_dtype, real_of
from hyperfold._base.types import Inferred
from hyperfold._catalogue import attributes
from hyperfold._catalogue.identifiers import OperationId
from hyperfold._catalogue.native_description import from_native
from hyperfold._catalogue.role_call import STRUCTURED, RoleCall, written
from hyperfold._errors import BackendError, Explained


class NativeOperation:
    may_copy = True

    def __init__(self, context: _core.Context, operation: OperationId) -> None:
        self._id = operation.canonical
        self.contract = context._describe(self._id)
        self.description = from_native(operation, self.contract)
        self._roles = [operand.role for operand in self.description.operands]
        self._input_count = sum(not role.is_output for role in self._roles)
        self._has_parts = any(each.kind in STRUCTURED for each in self.description.operands)

    def execute_plainly(
        self, context: _core.Context, bindings: Any, given: Mapping[str, object] | None
    ) -> Any:
        """Runs a call whose operands are ordinary arrays. For any other it is NotImplemented."""
        if self._has_parts or type(bindings) is not dict or len(bindings) != len(self._roles):
            return NotImplemented
        arrays, count = list(map(bindings.get, self._roles)), self._input_count
        views = _core.View.of_plain_arrays(dict(enumerate(arrays)))
        if views is None or any(view.read_only for view in views[count:]):
            return NotImplemented
        label, declared = self.description.id.name, self.description.attributes
        values = {} if given is None else attributes.resolve(label, declared, given)
        common = {"out": tuple(views[count:]), "context": context}
        _core.call(label, self._id, tuple(views[:count]), values, common, None)
        return written(tuple(arrays[count:]))

    def execute(self, context: _core.Context, call: RoleCall) -> None:
        inputs, out = tuple(call.flat_views(outputs=False)), tuple(call.flat_views(outputs=True))
        common = {"out": out, "context": context, "compute_dtype": _compute_dtype(call)}
        _core.call(call.label, self._id, inputs, call.attributes, common, None)

    def infer(
        self, context: _core.Context, inputs: Sequence[Any], given: Mapping[str, object] | None
    ) -> Inferred:
        label = self.description.id.name
        named = {f"input {index}": each for index, each in enumerate(inputs)}
        views = borrow(label, named, None, context, ANY_DTYPE, tracks=False)
        values = attributes.resolve(label, self.description.attributes, given)
        return tuple(
            (
                None if dtype == "none" else numpy_dtype(dtype),
                tuple(None if extent < 0 else extent for extent in shape),
            )
            for dtype, shape in context._infer(self._id, views, dict(values))
        )

    def submit(self, context: _core.Context, call: RoleCall) -> _core.Execution:
        if any(view.labels for view in call.flat_views(outputs=False)):
            # `_submit` does not compare labels, so make a dry run of the direct call, which does.
            with contextlib.suppress(Explained):
                self.rehearse(_core.Context(context, True, False), call)
        return context._submit(
            self._id,
            call.flat_views(outputs=False),
            call.flat_views(outputs=True),
            dict(call.attributes),
            _compute_dtype(call),
        )

    def rehearse(self, rehearsal: _core.Context, call: RoleCall) -> None:
        self.execute(rehearsal, call)


def _compute_dtype(call: RoleCall) -> str | None:
    """The one precision of a native kernel, or None for the default. Other roles widen to it."""
    chosen = {r: name for r, name in call.compute_dtypes.items() if name in FLOATING}
    if not chosen:
        return None
    precision = common_precision([call.compute_dtype(role) for role in call.views])
    for role, name in chosen.items():
        if real_of(name) != precision:
            raise BackendError(
                f"{call.label}: {role.name} is to be computed in {name} but another operand in "
                f"{precision}; a native kernel computes in one precision"
            )
    return precision
