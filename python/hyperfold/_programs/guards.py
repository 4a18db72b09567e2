"""Finding what a function names outside itself, so that it is traced again when that changes.

A guard is a subject, a way to look at it, and what was seen. The bindings check them at each call:

    a dict        the key to look up
    a cell        None
    other         a function of the subject, whose result is compared; for an array, its bytes
"""

from __future__ import annotations

import contextlib
import functools
import operator
from collections import UserDict, deque
from collections.abc import Iterable, Iterator
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, TypeAlias

import numpy as np

from hyperfold._base import _core
from hyperfold._programs.recording import is_library
from hyperfold._programs.traced import Traced

Guard: TypeAlias = tuple[Any, Any, Any]

_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, np.ufunc, Traced)
_VARIABLES = (dict, CellType, np.ndarray)


def _bytes_of(array: Any) -> bytes:
    return np.asarray(array).tobytes()


class _Same:
    """Equal to a sequence of the same objects, which it keeps alive so that no id is used again."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = tuple(items)

    def __eq__(self, other: Any) -> bool:
        theirs = other._items
        return len(self._items) == len(theirs) and all(map(operator.is_, self._items, theirs))


def _values_of(mapping: Any) -> _Same:
    return _Same([*mapping, *mapping.values()])


class _Search:
    def __init__(self) -> None:
        self.guards: list[Guard] = []
        self._seen: dict[int, Any] = {}
        # Every name that the code uses. Any of them may be an attribute of any of the objects.
        self._names: set[str] = set()
        self._texts: set[str] = set()
        self._objects: list[tuple[Any, set[str]]] = []
        self._waiting: list[Any] = []

    def run(self, roots: Iterable[Any]) -> None:
        self._waiting += roots
        while self._waiting:
            while self._waiting:
                value = self._waiting.pop()
                if not isinstance(value, _PLAIN) and id(value) not in self._seen:
                    self._seen[id(value)] = value
                    self._visit(value)
            for owner, done in self._objects:
                for name in self._names - done:
                    self._visit_attribute(owner, name)
                done |= self._names

    def _add(self, subject: Any, how: Any, value: Any) -> None:
        self.guards.append((subject, how, value))
        self._waiting.append(value)

    def _visit(self, value: Any) -> None:
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, MethodType):
            self._waiting += value.__func__, value.__self__
        elif isinstance(value, functools.partial):
            self._waiting += value.func, value.args, value.keywords
        elif isinstance(value, property):
            self._waiting.append(value.fget)
        elif isinstance(value, staticmethod | classmethod):
            self._waiting.append(value.__func__)
        elif isinstance(value, BuiltinMethodType):
            self._waiting.append(value.__self__)
        elif isinstance(value, UserDict | MappingProxyType):
            self.guards.append((value, _values_of, _values_of(value)))
            self._waiting += value.values()
        elif isinstance(value, list | set | deque):
            self.guards.append((value, _Same, _Same(value)))
            self._waiting += value
        elif isinstance(value, tuple):
            self._waiting += (*value, type(value))
        elif isinstance(value, dict):
            self.guards.append((value.keys(), len, len(value)))
            for key, item in value.items():
                self._add(value, key, item)
        elif hasattr(type(value), "__array__"):
            with contextlib.suppress(TypeError, RuntimeError):  # It cannot be a constant either.
                self.guards.append((value, _bytes_of, _bytes_of(value)))
        elif isinstance(value, ModuleType):
            if not is_library(value.__name__):
                self._objects.append((value, set()))
        elif isinstance(value, type):
            if not is_library(value.__module__):
                self._names |= {"__init__", "__post_init__"}
                self._objects.append((value, set()))
        else:
            # A wrapper has its function in `__wrapped__`, and a factor its arrays in `_arrays`.
            self._names |= {"__wrapped__", "_arrays"}
            # Operators call special methods without naming them.
            for kind in type(value).__mro__:
                own = () if is_library(kind.__module__) else vars(kind).items()
                self._names.update(n for n, v in own if n.startswith("__") and callable(v))
            self._objects.append((value, set()))

    def _visit_function(self, function: FunctionType) -> None:
        if is_library(function.__globals__.get("__name__")):
            self._waiting.append(getattr(function, "__wrapped__", None))
            return
        codes = [function.__code__]
        for code in codes:
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]
            self._texts.update(each for each in code.co_consts if isinstance(each, str))
            self._names.update(code.co_names, self._texts)
        for name in {
            name for code in codes for name in code.co_names
        } & function.__globals__.keys():
            self._add(function.__globals__, name, function.__globals__[name])
        cell: CellType
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                self._add(cell, None, cell.cell_contents)
        self._waiting += (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())

    def _visit_attribute(self, owner: Any, name: str) -> None:
        """Looks where Python would, but runs no property."""
        own = getattr(owner, "__dict__", None)
        if isinstance(own, dict) and name in own:
            self._add(own, name, own[name])
            return
        kinds = (owner if isinstance(owner, type) else type(owner)).__mro__
        kind = next((k for k in kinds if name in vars(k) and not is_library(k.__module__)), None)
        if kind is None:
            if isinstance(own, dict) and name in self._texts:  # As in getattr(x, "name", default).
                self.guards.append((own.keys(), operator.methodcaller("__contains__", name), False))
            return
        found = vars(kind)[name]
        if isinstance(found, MemberDescriptorType):
            if isinstance(owner, type) or not hasattr(owner, name):
                return
            found = getattr(owner, name)
            look = lambda subject: _Same([getattr(subject, name, None)])  # noqa: E731
            self.guards.append((owner, look, _Same([found])))
        elif not callable(found) and not isinstance(found, property | staticmethod | classmethod):
            # The class may change its value, and the instance may get one of its own.
            look = lambda subject: _Same([subject.get(name, getattr(kind, name, None))])  # noqa: E731
            self.guards.append((_Namespace(own), look, _Same([getattr(kind, name, None)])))
        # The base classes' too, for `super()`.
        self._waiting += found, *(vars(k)[name] for k in kinds if name in vars(k))


class _Namespace:
    """An instance's attributes without the instance, which a guard must not keep alive."""

    def __init__(self, attributes: object) -> None:
        self.get = (attributes if isinstance(attributes, dict) else {}).get


def guards_for(*roots: Any) -> list[Guard]:
    """Guards for all that these functions and objects can reach by name."""
    search = _Search()
    search.run(roots)
    return search.guards


@contextlib.contextmanager
def refusing_changes(label: str, *steps: Any) -> Iterator[None]:
    """A loop's step is traced once, so a variable that it changes would miss the other passes."""
    guards = [each for each in guards_for(*steps) if isinstance(each[0], _VARIABLES)]
    yield
    if not _core.guards_hold(tuple(guards)):
        raise TypeError(
            f"{label}: the step changes a variable outside it, which would happen once and not in "
            "each pass; make that variable part of the loop's state"
        )
