"""`Context.function`: a public function whose record is read from an operation's contract."""

from __future__ import annotations

import functools
import inspect
import keyword
import re
import weakref
from collections.abc import Callable
from typing import Any

from hyperfold._arrays.operands import ANY_DTYPE, borrow
from hyperfold._base import _core
from hyperfold._base.dtypes import FLOATING
from hyperfold._base.pickles import State, stored
from hyperfold._catalogue import attributes
from hyperfold._catalogue.index import Operation
from hyperfold._catalogue.native_operation import NativeOperation
from hyperfold._catalogue.specs import PART_RANKS
from hyperfold._functions.record import COMMON_KEYWORDS, FunctionRecord, Role


class OperationRecord(FunctionRecord):
    """A native operation's LU or eigen operand is passed as its arrays, as it is to `infer`."""

    def __init__(self, context: _core.Context, found: Operation) -> None:
        super().__init__(type(self)._call, "")
        # The function keeps its record alive. A cycle here would delay freeing the context.
        own = weakref.proxy(self)
        self.body = functools.partial(type(self)._call, own)
        convert = functools.partial(type(self)._convert, own)
        self.context, self._description = context, found.description
        self._is_native = isinstance(found, NativeOperation)
        self.name, self.id = found.description.id.name, found.description.id.canonical
        self.is_method, self.takes_out = False, True
        taken = list(COMMON_KEYWORDS)

        def parameter(name: str) -> str:
            name = re.sub(r"\W|^(?=\d)", "_", name)
            while name in taken or keyword.iskeyword(name):
                name += "_"
            taken.append(name)
            return name

        self._attributes = {parameter(each.name): each for each in found.description.attributes}
        inputs = [each for each in found.description.operands if not each.role.is_output]
        self.operands = [
            parameter(each.name or each.role.name.lower())
            for each in inputs
            for _ in (PART_RANKS[each.kind] if self._is_native and each.kind in PART_RANKS else [0])
        ]
        self.positional_count = len(self.operands)
        self.parameters = [(name, Role.OPERAND, True, None) for name in self.operands]
        for name, each in self._attributes.items():
            plain = list if isinstance(each.default, tuple) else type(each.default)
            self.parameters.append((name, Role.ATTRIBUTE, False, (convert, plain, each.name)))
        self.parameters += [(name, Role.COMMON, False, None) for name in COMMON_KEYWORDS]
        # The bindings' own path takes floating-point operands only.
        is_direct = len(self.operands) == len(inputs) and all(
            operand.dtype in FLOATING
            for kernel in found.description.implementations
            for operand in kernel.operands[: len(inputs)]
        )
        self.operation = self.id if self._is_native and is_direct else None

    def _convert(self, label: str, name: str, value: Any) -> object:
        declared = self._attributes[name]
        return attributes.resolve(label, [declared], {declared.name: value})[declared.name]

    def _call(self, /, *operands: Any, **keywords: Any) -> Any:
        operands += tuple(keywords.pop(name) for name in self.operands[len(operands) :])
        common = {name: keywords.pop(name) for name in COMMON_KEYWORDS if name in keywords}
        context: Any = common.get("context") or self.context
        common["context"] = context
        values = {
            self._attributes[k].name: self._convert(self.name, k, v) for k, v in keywords.items()
        }
        if self._is_native:
            named = dict(zip(self.operands, operands, strict=True))
            views = borrow(self.name, named, common.get("copy"), context, ANY_DTYPE)
            return _core.call(self.name, self.id, tuple(views), values, common, None)
        roles, out = [each.role for each in self._description.operands], common.get("out")
        outputs = out if isinstance(out, tuple) else (out,) * (out is not None)
        if len(operands) + len(outputs) != len(roles) or common.keys() - {"out", "context"}:
            raise TypeError(
                f"{self.name}: it has Python kernels, so it needs out, with an array for each "
                "output, and takes no copy, errors or compute_dtype"
            )
        bindings = dict(zip(roles, operands + outputs, strict=True))
        return context.execute(self.id, bindings, attributes=values)

    def signature(self) -> inspect.Signature:
        kind = inspect.Parameter
        defaults: dict[str, Any] = {name: each.default for name, each in self._attributes.items()}
        defaults |= dict.fromkeys(COMMON_KEYWORDS) | {"errors": "raise"}
        return inspect.Signature(
            [kind(name, kind.POSITIONAL_OR_KEYWORD) for name in self.operands]
            + [kind(name, kind.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
        )

    def stored(self) -> Any:
        return stored("operation function", context=self.context, operation=self.id)

    def __repr__(self) -> str:
        return f"<function for {self.id}>"


def function_for(context: _core.Context, found: Operation) -> Callable[..., Any]:
    record = OperationRecord(context, found)
    made = _core.Function(record)
    short = record.name.rpartition(".")[2]
    vars(made).update(
        _record=record, __name__=short, __qualname__=record.name, __doc__=str(found.description)
    )
    return made


def restore(state: State) -> Any:
    return state["context"].function(state["operation"])
