"""`fuse`, and the calls of a fused function."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import MethodType
from typing import Any, Self

import numpy as np

from hyperfold._arrays.literals import SEQUENCES
from hyperfold._arrays.operands import ANY_DTYPE, borrow
from hyperfold._arrays.tracking import call_for_dynamo, for_dynamo, method_for_dynamo, tracker_of
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.arguments import integers
from hyperfold._base.pickles import State, stored
from hyperfold._base.public import public
from hyperfold._errors import NeedsContext
from hyperfold._programs.recording import active_recording
from hyperfold._programs.traced import Traced, is_weak, lift
from hyperfold._programs.tracing import Form, Trace, operand_names, trace
from hyperfold._programs.trees import flatten

COMMON = ("out", "copy", "context", "errors")
# The traces that a function keeps, and how many of the latest a call tries before it asks Python.
MOST_TRACES = 32
RECENT_TRACES = 4


class _Traces:
    """A bounded cache. It takes no lock: threads that race trace twice, and keep either result."""

    def __init__(self, owner: object = None) -> None:
        self.by_key: dict[Hashable, Trace] = {}
        self.recent: tuple[Trace, ...] = ()
        # The context of an operation that the function calls and that the default context lacks.
        self.context: _core.Context | None = None
        # An instance that cannot be weakly referenced is held, so that its id stays its own.
        self._owner = owner

    def use(self, key: Hashable, found: Trace) -> None:
        others = {k: v for k, v in list(self.by_key.items())[-MOST_TRACES:] if k != key}
        self.by_key = dict([*others.items(), (key, found)][-MOST_TRACES:])
        self.recent = tuple(reversed(self.by_key.values()))[:RECENT_TRACES]


@public
class FusedFunction:
    """What `fuse` returns. It has `ranks`, and the plain function as `__wrapped__`."""

    __wrapped__: Callable[..., Any]
    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[..., Any], ranks: tuple[int, ...]) -> None:
        self.__name__ = self.__qualname__ = "fused"
        functools.update_wrapper(self, function, updated=())
        self.ranks = ranks
        self._traces = _Traces()
        self._by_instance: dict[int, _Traces] = {}

    def __call__(self, /, *operands: Any, **keywords: Any) -> Any:
        traces = self._traces
        if traces.context is not None and keywords.get("context") is None:
            keywords["context"] = traces.context
        result = _core.call_first_fit(traces.recent, operands, keywords)
        return self._call_slowly(operands, keywords) if result is NotImplemented else result

    def _call_slowly(self, operands: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        common = {name: value for name, value in keywords.items() if name in COMMON}
        constants = {name: value for name, value in keywords.items() if name not in COMMON}
        if active_recording() is not None:
            return self._inline(operands, constants, common)
        try:
            return self._trace_and_call(operands, constants, common)
        except NeedsContext as needed:
            if common.get("context") is not None:
                raise
            self._traces.context = needed.context
        return self._trace_and_call(operands, constants, common | {"context": self._traces.context})

    def _trace_and_call(
        self, operands: Sequence[Any], constants: dict[str, Any], common: dict[str, Any]
    ) -> Any:
        if (tracker := tracker_of(operands)) is not None:
            return self._call_tracked(tracker, operands, constants, common)
        views = self._borrow(operands, common.get("copy"), common.get("context"))
        found = self._trace_for(views, constants, common.get("context"))
        if found.rebuild is not None and isinstance(common.get("out"), tuple | list | dict):
            common["out"] = tuple(flatten(common["out"])[0])
        result = found.program.run(tuple(views), common)
        return result if found.rebuild is None else found.rebuild(result)

    def _call_tracked(
        self, tracker: Any, operands: Sequence[Any], constants: Any, common: Mapping[str, Any]
    ) -> Any:
        """Leaves the call to a framework, which differentiates or compiles it as one operation."""
        self._check_count(operands)
        label, context = self.__name__, common.get("context")
        items = [
            tracker.item_of(label, name, x, self._form_of(name, rank, x)) if tracker.owns(x) else x
            for name, rank, x in zip(self._names, self.ranks, operands, strict=True)
        ]
        views = self._borrow(items, common.get("copy"), context)
        found = self._trace_for(views, constants, context)
        like = next(filter(tracker.owns, operands))
        arrays = [
            x if tracker.owns(x) else tracker.array_of(view, like)
            for x, view in zip(operands, views, strict=True)
        ]
        results = tracker.run_trace(label, found, self._names, arrays, common)
        result = results[0] if len(results) == 1 else tuple(results)
        return result if found.rebuild is None else found.rebuild(result)

    def _check_count(self, operands: Sequence[Any]) -> None:
        if len(operands) != len(self.ranks):
            raise TypeError(
                f"{self.__name__}: it was given {len(operands)} operands by position but has ranks "
                f"for {len(self.ranks)}; pass every operand by position, and constants by keyword"
            )

    @property
    def _plan_subject(self) -> Any:
        from hyperfold._programs.planning import FusedSubject

        return FusedSubject(self.__name__, None, self)

    @functools.cached_property
    def _names(self) -> list[str]:
        return operand_names(self.__wrapped__, len(self.ranks))

    def _borrow(self, operands: Sequence[Any], copy: bool | None, context: Any) -> list[View]:
        """Lists are as NumPy reads them. Numbers take the arrays' precision, or else double."""
        self._check_count(operands)
        named = {}
        for name, operand in zip(self._names, operands, strict=True):
            if isinstance(operand, SEQUENCES) and copy is not False:
                operand = np.asarray(operand)
            named[name] = operand
        arrays = {name: each for name, each in named.items() if not is_weak(each)}
        views = dict(
            zip(arrays, borrow(self.__name__, arrays, copy, context, ANY_DTYPE), strict=True)
        )
        if len(views) < len(named):
            is_floating = any(
                view.dtype not in ("bool", "int32", "int64") for view in views.values()
            )
            exact: dict[type, Any] = {bool: np.bool_}
            if views and not is_floating:
                exact[int] = np.result_type(0, *(view.dtype for view in views.values())).type
            numbers = {n: exact.get(type(x), lambda x: x)(x) for n, x in named.items()} | views
            beside = {} if is_floating else {"": np.float64()}
            return borrow(self.__name__, numbers | beside, copy, context, ANY_DTYPE)[: len(named)]
        return list(views.values())

    def _form_of(self, name: str, rank: int, view: View | Traced) -> tuple[int, ...]:
        if view.ndim < rank:
            raise ValueError(
                f"{self.__name__}: {name} has shape {tuple(view.shape)}; expected at least "
                f"{rank} axes"
            )
        return tuple(map(int, view.shape[view.ndim - rank :]))

    def _trace_for(self, views: Sequence[View], constants: dict[str, Any], context: Any) -> Trace:
        forms: list[Form] = [
            (view.dtype, self._form_of(name, rank, view))
            for name, rank, view in zip(self._names, self.ranks, views, strict=True)
        ]
        named = frozenset((name, _key_of(value)) for name, value in constants.items())
        key = _core.context_identity(context), tuple(forms), named
        found = self._traces.by_key.get(key)
        if found is None or not _core.guards_hold(found.guards):
            found = trace(self.__name__, self.__wrapped__, forms, constants, context)
        self._traces.use(key, found)
        return found

    def _inline(self, operands: Sequence[Any], constants: Any, common: Mapping[str, Any]) -> Any:
        """Adds its steps to the program of the fused function that has called it."""
        if common.get("out") is not None or common.get("errors", "raise") != "raise":
            raise TypeError(f"{self.__name__}: inside a fused function it takes no out or errors")
        self._check_count(operands)
        values = [each if is_weak(each) else lift(each) for each in operands]
        cores = [
            self._form_of(name, rank, lift(each))
            for name, rank, each in zip(self._names, self.ranks, values, strict=True)
        ]
        stacks = [
            np.shape(x)[: np.ndim(x) - rank] for x, rank in zip(values, self.ranks, strict=True)
        ]
        stack = np.broadcast_shapes(*stacks)
        if not stack:
            return self.__wrapped__(*values, **constants)
        if 0 in stack:
            raise ValueError(f"{self.__name__}: inside a fused function its stack cannot be empty")
        whole = [
            np.broadcast_to(x, stack + core) if own else None
            for x, core, own in zip(values, cores, stacks, strict=True)
        ]
        items = [
            flatten(
                self.__wrapped__(
                    *(x if w is None else w[index] for x, w in zip(values, whole, strict=True)),
                    **constants,
                )
            )
            for index in np.ndindex(stack)
        ]
        joined = map(lift, zip(*(leaves for leaves, _ in items), strict=True))
        return items[0][1](each.reshape(stack + each.shape[1:]) for each in joined)

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None:
            return self
        if (traces := self._by_instance.get(id(instance))) is None:
            try:
                weakref.finalize(instance, self._by_instance.pop, id(instance), None)
                traces = _Traces()
            except TypeError:
                traces = _Traces(instance)
            # An instance that its own attributes lead back to is kept alive by its guards.
            for oldest in list(self._by_instance)[: -8 * MOST_TRACES]:
                self._by_instance.pop(oldest, None)
            self._by_instance[id(instance)] = traces
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), _traces=traces)
        bound.__wrapped__ = MethodType(self.__wrapped__, instance)
        vars(bound).pop("_names", None)
        return bound

    def __reduce__(self) -> Any:
        function = self.__wrapped__
        instance = getattr(function, "__self__", None)
        if isinstance(getattr(type(instance), self.__name__, None), FusedFunction):
            return getattr, (instance, self.__name__)
        # A decorated function has taken the plain one's name, so it can only be stored by that.
        found: Any = sys.modules.get(self.__module__)
        for name in self.__qualname__.split("."):
            found = getattr(found, name, None)
        if found is self:
            return self.__qualname__
        return stored("fused function", function=function, ranks=self.ranks)

    def __repr__(self) -> str:
        return f"<fused function {self.__qualname__} with ranks {self.ranks}>"


def _bound_for_dynamo(function: FusedFunction, instance: object, owner: type | None = None) -> Any:
    return (
        function if instance is None else functools.partial(method_for_dynamo, function, instance)
    )


for_dynamo(FusedFunction.__call__, call_for_dynamo)
for_dynamo(FusedFunction.__get__, _bound_for_dynamo)


def _key_of(constant: Any) -> Hashable:
    """Equal for constants that act alike. The trace keeps one that is known by its id alive."""
    if type(constant) is tuple:
        return tuple(map(_key_of, constant))
    is_plain = is_weak(constant) or isinstance(constant, str | np.generic | np.dtype)
    return (str(type(constant)), repr(constant)) if is_plain else id(constant)


def restore(state: State) -> FusedFunction:
    return FusedFunction(state["function"], state["ranks"])


@public
def fuse(function: Callable[..., Any] | None = None, /, *, ranks: int | Sequence[int]) -> Any:
    """Makes a function that is written for one item, in NumPy, run as one program on stacks.

    Item i of the result is what the plain function returns for item i, to rounding. The fused
    function takes its operands by position, and `out=`, `copy=`, `context=` and `errors=`. Its
    other keywords are constants. It is traced at the first call with each set of dtypes, core
    shapes and constants, and again when an array or a number that it names outside itself
    has changed.

    Inside it can use arithmetic, `@`, comparisons and constant indices; Hyperfold's functions,
    factors and plans; `scan` and `while_loop`; NumPy's common ufuncs and reductions; the functions
    that join and rearrange arrays; `where`, `clip`, `einsum`, the products and `numpy.linalg`.
    Anything else, such as `if` on a value, is a `TypeError`.

    Args:
        function: The plain function. Without it, `fuse` returns a decorator.
        ranks: For each operand, its number of core axes, from 0 to 4. Any axes before those are
            the stack, and broadcast. A method's `self` is not an operand.
    """
    counts = tuple(integers("fuse", "ranks", ranks))
    if not counts or not all(0 <= count <= 4 for count in counts):
        raise ValueError(f"fuse: ranks is {ranks}; expected a number from 0 to 4 for each operand")
    if function is None:
        return functools.partial(fuse, ranks=counts)
    if not callable(function):
        raise TypeError(f"fuse: it was given {function!r}; expected a function")
    return FusedFunction(function, counts)
