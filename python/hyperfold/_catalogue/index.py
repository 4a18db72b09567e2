"""A context's native and Python operations, by id."""

from __future__ import annotations

import difflib
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from hyperfold._arrays.device_array import DeviceArray
from hyperfold._base import _core
from hyperfold._catalogue.execution import Execution
from hyperfold._catalogue.identifiers import OperandRole, OperationId
from hyperfold._catalogue.native_operation import NativeOperation
from hyperfold._catalogue.python_operation import PythonOperation
from hyperfold._catalogue.registrar import ExtensionRegistrar
from hyperfold._catalogue.role_call import RoleCall, bind

Operation: TypeAlias = NativeOperation | PythonOperation


class OperationIndex:
    """Holds no reference to its context, since a cycle would delay freeing the context."""

    def __init__(self, context: _core.Context, registrars: Iterable[ExtensionRegistrar]) -> None:
        # A native operation is described when it is first asked for.
        self._operations: dict[OperationId, Operation | None] = dict.fromkeys(
            map(OperationId.parse, context._operations())
        )
        for registrar in registrars:
            for operation, (contract, kernels) in registrar._operations.items():
                self._operations[operation] = PythonOperation(registrar.id, contract, kernels)
        self.ids = tuple(sorted(self._operations))
        self._by_text = {operation.canonical: operation for operation in self.ids}
        # A WeakSet could not be copied while other threads submit.
        self._running: set[weakref.ref[Execution]] = set()

    def find(self, context: _core.Context, operation: str | OperationId) -> Operation:
        known = None
        if isinstance(operation, str):
            known = self._by_text.get(operation if "@" in operation else f"{operation}@1")
        wanted = known or OperationId.parse(operation)
        if wanted not in self._operations:
            close = difflib.get_close_matches(wanted.canonical, self._by_text, n=1, cutoff=0.8)
            hint = f" (did you mean {close[0]}?)" if close else ""
            raise KeyError(f"this context has no operation {wanted}{hint}")
        found = self._operations[wanted] or NativeOperation(context, wanted)
        self._operations[wanted] = found
        return found

    def bind(
        self,
        context: _core.Context,
        operation: str | OperationId,
        bindings: Mapping[OperandRole, Any],
        compute_dtypes: Mapping[OperandRole, object] | None = None,
        attributes: Mapping[str, object] | None = None,
    ) -> tuple[Operation, RoleCall]:
        found = self.find(context, operation)
        return found, bind(
            context, found.description, bindings, compute_dtypes, attributes, found.may_copy
        )

    def submit(self, context: _core.Context, operation: Operation, call: RoleCall) -> Execution:
        if isinstance(operation, NativeOperation):
            execution = Execution(call, operation.submit(context, call))
            self._running.add(weakref.ref(execution, self._running.discard))
            for role, value in call.objects.items():
                if role.is_output and isinstance(value, DeviceArray):
                    value._writer = weakref.ref(execution)
            return execution
        # A Python kernel runs at once, so wait for earlier submissions, ignoring their errors.
        for reference in self._running.copy():
            if (earlier := reference()) is not None:
                earlier._wait_quietly()
        run = operation.prepare(context, call)
        try:
            run()
        except Exception as error:
            return Execution(call, None, error)
        return Execution(call, None)
