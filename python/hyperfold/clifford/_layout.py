"""Which coefficients of a multivector are stored, and in which lanes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, overload

from hyperfold._base import _core
from hyperfold._base.arguments import choice, integer, is_list
from hyperfold._base.caching import cached_property
from hyperfold._base.pickles import Reduced, stored_by_fields
from hyperfold._base.types import Array, Operand

Signature: TypeAlias = tuple[int, int, int]
Storage: TypeAlias = Literal["compact", "canonical"]

# A blade's mask is a signed 64-bit integer in the kernels.
_MOST_DIMENSIONS = 63
# Listing more blades than this would take minutes and gigabytes.
_MOST_LISTED = 1 << 22
_STORAGES: dict[str, Storage] = {"compact": "compact", "canonical": "canonical"}


def checked_signature(label: str, p: object, q: object, r: object) -> Signature:
    signature = integer(label, "p", p), integer(label, "q", q), integer(label, "r", r)
    for name, count in zip("pqr", signature, strict=True):
        if count < 0:
            raise ValueError(f"{label}: {name} is {count}; expected 0 or more basis vectors")
    if sum(signature) > _MOST_DIMENSIONS:
        raise ValueError(
            f"{label}: p + q + r is {sum(signature)}; "
            f"expected at most {_MOST_DIMENSIONS} basis vectors"
        )
    return signature


def algebra_name(signature: Signature) -> str:
    return "Cl({},{},{})".format(*signature)


def _checked_grades(signature: Signature, grades: Iterable[int] | int | None) -> tuple[int, ...]:
    n = sum(signature)
    if grades is None:
        return tuple(range(n + 1))
    given: Any = grades if is_list(grades) else (grades,)
    found = set()
    for each in given:
        grade = integer("layout", "a grade", each)
        if not 0 <= grade <= n:
            raise ValueError(
                f"layout: {algebra_name(signature)} has no grade {grade}; expected 0 to {n}"
            )
        found.add(grade)
    return tuple(sorted(found))


def native_attributes(**layouts: Layout) -> dict[str, object]:
    """How the native operations are told the algebra, and the layouts of these names."""
    found: dict[str, object] = dict(zip("pqr", layouts["output"].signature, strict=True))
    for name, layout in layouts.items():
        found[f"{name}_grades"] = list(layout.grades)
        found[f"{name}_canonical"] = int(layout.storage == "canonical")
    return found


class Layout:
    """Whole grades of an algebra, and how their coefficients lie along an array's last axis.

    `algebra.layout` makes one. It is immutable, and equal to any other with the same signature,
    grades and storage. No blade is listed until `masks` or `names` is read.

    Attributes:
        signature: The algebra's (p, q, r).
        grades: In ascending order.
        storage: "compact" has a lane for each blade of those grades. "canonical" has one for each
            blade of the algebra; the others are ignored in an operand and zero in a result.
        lanes: The extent of the last axis.
    """

    signature: Signature
    grades: tuple[int, ...]
    storage: Storage
    lanes: int
    _key: tuple[Signature, tuple[int, ...], Storage]
    _hash: int

    def __init__(
        self,
        signature: Signature,
        grades: Iterable[int] | int | None = None,
        storage: Storage = "compact",
    ) -> None:
        if not isinstance(signature, (tuple, list)) or len(signature) != 3:
            raise TypeError(f"layout: signature is {signature!r}; expected (p, q, r)")
        signature = checked_signature("layout", *signature)
        grades = _checked_grades(signature, grades)
        storage = choice("layout", "storage", storage, _STORAGES)
        n = sum(signature)
        lanes = 1 << n if storage == "canonical" else sum(math.comb(n, k) for k in grades)
        key = signature, grades, storage
        vars(self).update(
            signature=signature,
            grades=grades,
            storage=storage,
            lanes=lanes,
            _key=key,
            _hash=hash(key),
        )

    @property
    def dim(self) -> int:
        """The same as `lanes`."""
        return self.lanes

    @overload
    def compact(self) -> Layout: ...
    @overload
    def compact(self, values: Operand) -> Array: ...
    def compact(self, values: Operand = None) -> Any:
        """The same grades in compact storage. Given canonical values, it converts those to it."""
        layout = Layout(self.signature, self.grades, "compact")
        return layout if values is None else layout.convert(values, self.canonical())

    def full(self, values: Operand) -> Array:
        """Values in this layout, spread over all 2ⁿ lanes."""
        return self.canonical().convert(values, self)

    def convert(self, values: Operand, source: Layout) -> Array:
        """Values that are in `source`, in this layout. Grades that `source` lacks are zero."""
        if not isinstance(source, Layout) or source.signature != self.signature:
            raise ValueError(
                f"convert: source is {source!r}; "
                f"expected a layout of {algebra_name(self.signature)}"
            )
        attributes = native_attributes(input=source, output=self)
        return _core.call("convert", "clifford.unary", (values,), attributes, {}, None)

    def canonical(self) -> Layout:
        """The same grades in canonical storage, where a blade's lane is its mask."""
        return Layout(self.signature, self.grades, "canonical")

    @cached_property
    def masks(self) -> tuple[int, ...]:
        """Each lane's blade, in ascending order. Bit i − 1 of a mask stands for eᵢ."""
        if self.lanes > _MOST_LISTED:
            raise MemoryError(
                f"{self!r} has {self.lanes:,} lanes, and at most {_MOST_LISTED:,} can be listed; "
                "choose fewer grades, in compact storage"
            )
        if self.storage == "canonical":
            return tuple(range(self.lanes))
        bits = [1 << index for index in range(sum(self.signature))]
        blades = (itertools.combinations(bits, grade) for grade in self.grades)
        return tuple(sorted(map(sum, itertools.chain.from_iterable(blades))))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each lane's blade: "1", "e1", "e12". From ten dimensions on, that last one is "e1_2"."""
        n = sum(self.signature)
        separator = "_" if n >= 10 else ""
        return tuple(
            "e" + separator.join(str(i + 1) for i in range(n) if mask >> i & 1) if mask else "1"
            for mask in self.masks
        )

    def __eq__(self, other: object) -> bool:
        return self._key == other._key if isinstance(other, Layout) else NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Layout cannot be changed; make another for a different {name}")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __reduce__(self) -> Reduced:
        return stored_by_fields(
            Layout, signature=self.signature, grades=self.grades, storage=self.storage
        )

    def __repr__(self) -> str:
        return f"<{self.storage} layout of grades {self.grades} in {algebra_name(self.signature)}>"
