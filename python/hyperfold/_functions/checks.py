"""Declaring how `python -m hyperfold check` calls a function, and what its results must satisfy.

The identities use only NumPy's elementwise arithmetic and products, in double precision.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hyperfold._base.types import Array

Pairs: TypeAlias = Iterable[tuple[Any, Any]]
# Takes the `Samples` of a size, a batch and a dtype.
MakeOperands: TypeAlias = Callable[[Any], list[Array]]

ALL, NONE = slice(None), slice(0)
# The rows and columns to add to n, for a square, a tall and a wide matrix.
RECTANGLES = (0, 0), (3, 0), (0, 2)


class Check(NamedTuple):
    """One way to call a function.

    Attributes:
        name: Shown in the report.
        function: Takes the operands and `context=`.
        operands: Makes the operands from a `Samples`.
        identities: Takes the operands and then the results, and returns pairs that must agree.
        unique: Which results are fixed by the mathematics, and so must match cpu-scalar's.
        fails_on: A matrix filled with this value must raise LinAlgError.
        least: The smallest size that has a result.
        on_cuda: Whether it has a CUDA form in every dtype. Without one it raises BackendError.
    """

    name: str
    function: Callable[..., Any]
    operands: MakeOperands
    identities: Callable[..., Pairs] = lambda *_: ()
    unique: slice = ALL
    fails_on: float | None = None
    least: int = 0
    on_cuda: bool = True


def check(
    public: Any,
    operands: MakeOperands,
    identities: Callable[..., Pairs] = lambda *_: (),
    *,
    unique: slice = ALL,
    fails_on: float | None = None,
    least: int = 0,
    on_cuda: bool = True,
    through: Callable[..., Any] | None = None,
    **options: object,
) -> None:
    """Adds a check to the record of `public`. It calls `through`, if given, or else `public`."""
    record, function = public._record, functools.partial(through or public, **options)
    record.checks.append(
        Check(record.name, function, operands, identities, unique, fails_on, least, on_cuda)
    )


def one(sample: str, *extra: int) -> MakeOperands:
    """One operand, from the method of `Samples` that has this name."""
    return lambda s: [getattr(s, sample)(*extra)]


SQUARE, INVERTIBLE, DEFINITE = one("matrix"), one("invertible"), one("positive_definite")


def equals(formula: Callable[..., Any]) -> Callable[..., Pairs]:
    return lambda *arrays: [(arrays[-1], formula(*arrays[:-1]))]


def adjoint_of(a: Array) -> Array:
    return np.swapaxes(a, -1, -2).conj()


def eye_like(a: Array) -> Array:
    return np.eye(a.shape[-1])


def diagonal(a: Array) -> Array:
    return np.diagonal(a, axis1=-2, axis2=-1)


def orthonormal(q: Array) -> tuple[Array, Array]:
    return adjoint_of(q) @ q, eye_like(q)


def solves(a: Array, b: Array, x: Array) -> Pairs:
    return [(a @ x, b) if b.ndim > 1 else ((a @ x[..., None])[..., 0], b)]


def inverts(a: Array, inverse: Array) -> Pairs:
    return [(a @ inverse, eye_like(a))]
