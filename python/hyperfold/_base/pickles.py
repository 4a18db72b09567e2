"""The stored formats. Each pickles as `hyperfold._restore(kind, version, state)`.

The name `_restore`, each kind and each released version must stay readable in every later release.
"""

from __future__ import annotations

import dataclasses
import operator
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from hyperfold._base.dtypes import FLOATING, name_of, numpy_dtype
from hyperfold._base.imports import load
from hyperfold._base.public import public

State: TypeAlias = dict[str, Any]
Reduced: TypeAlias = tuple[Any, ...]


class Format(NamedTuple):
    """The version that is written, and the function that makes the object from its state."""

    version: int
    module: str
    reader: str


FORMATS = {
    "algebra": Format(1, "clifford._algebra", "restore"),
    "algebra module": Format(1, "torch._module", "restore"),
    "algebra plan": Format(1, "clifford._plan", "restore"),
    "array": Format(1, "_base.pickles", "_restore_array"),
    "catalogue provider": Format(1, "_plans.providers", "restore_catalogue"),
    "context": Format(1, "_context.stored", "restore"),
    "device array": Format(1, "cuda", "_restore_array"),
    "factor": Format(1, "_functions.factor", "restore"),
    "function plan": Format(1, "_plans.functions", "restore"),
    "fused function": Format(1, "_programs.fused", "restore"),
    "operation function": Format(1, "_context.functions", "restore"),
    "Python kernel plan": Format(1, "_plans.python_kernels", "restore"),
    "record": Format(1, "_base.pickles", "_restore_record"),
    "structured operand": Format(1, "_arrays.structured", "restore"),
}

# Keyed by (kind, version). Each function converts a state of that version to the next version.
MIGRATIONS: dict[tuple[str, int], Callable[[State], State]] = {}


def stored(kind: str, /, **state: Any) -> Reduced:
    """What `__reduce__` returns."""
    return _restore, (kind, FORMATS[kind].version, _mapped(_wrapped, state))


@public
def _restore(kind: str, version: int, state: State) -> Any:
    """Migrates a stored state to the current version and builds its object. Pickle calls it."""
    known = FORMATS.get(kind)
    if known is None or version > known.version:
        reads = "no such format" if known is None else f"formats up to {known.version}"
        raise ValueError(
            f"this {kind} was pickled in format {version}, by a newer Hyperfold; this one reads "
            f"{reads}, so upgrade it"
        )
    # `copy.copy` hands the state back without pickling it.
    state = _mapped(lambda item: item.value if type(item) is _Array else item, state)
    for earlier in range(version, known.version):
        state = MIGRATIONS[kind, earlier](state)
    return getattr(load(known.module), known.reader)(state)


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: _mapped(function, item) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(_mapped(function, item) for item in value)
    return function(value)


def _wrapped(item: Any) -> Any:
    is_numeric = isinstance(item, np.ndarray | np.generic) and (
        item.dtype.kind in "biu" or name_of(item.dtype) in FLOATING
    )
    return _Array(item) if is_numeric else item


class _Array:
    """Pickles an array or scalar in our format: NumPy 2's names modules that NumPy 1.26 lacks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce_ex__(self, protocol: SupportsIndex) -> Reduced:
        array = np.asarray(self.value)
        name, order = name_of(array.dtype), "F" if array.flags.fnc else "C"
        in_order = array.T if order == "F" else array
        raw = np.ascontiguousarray(in_order, _little_endian(name)).reshape(-1).view(np.uint8)
        return stored(
            "array",
            dtype=name,
            shape=None if isinstance(self.value, np.generic) else array.shape,
            order=order,
            data=pickle.PickleBuffer(raw.data) if operator.index(protocol) >= 5 else raw.tobytes(),
        )


def _little_endian(name: str) -> np.dtype[Any]:
    dtype = numpy_dtype(name)
    return dtype if np.little_endian else dtype.newbyteorder("<")


def _restore_array(state: State) -> Any:
    flat = np.frombuffer(state["data"], _little_endian(state["dtype"]))
    flat = np.require(flat, numpy_dtype(state["dtype"]), ["ALIGNED", "WRITEABLE"])
    return flat[0] if state["shape"] is None else flat.reshape(state["shape"], order=state["order"])


def stored_by_fields(kind: type, /, **fields: Any) -> Reduced:
    """What `__reduce__` returns for a public class that is rebuilt as `kind(**fields)`."""
    return stored("record", type=kind, fields=fields)


class StoredByFields:
    """Makes a dataclass pickle its fields by name, so that a later release can add fields."""

    __slots__ = ()

    def __reduce__(self) -> Reduced:
        record: Any = self
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(record)}
        return stored_by_fields(type(self), **fields)


def _restore_record(state: State) -> Any:
    return state["type"](**state["fields"])
