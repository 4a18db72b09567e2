"""NumPy's products and `numpy.linalg` on traced arrays."""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hyperfold._functions.record import FUNCTIONS
from hyperfold._programs.traced import RULES, Traced, cast, common_dtype, lift, moved
from hyperfold._programs.ufuncs import apply, inexact

# An array with a name for each of its axes.
_Term = tuple[Traced, list[Any]]


def _matmul(a: Any, b: Any) -> Any:
    return apply("matmul", lift(a), lift(b), keeps_exact=True)


def _arranged(term: _Term, *groups: Sequence[Any]) -> Traced:
    """The term with one axis for each group of its names."""
    x, names = term
    order = [names.index(name) for group in groups for name in group]
    shape = [math.prod(x.shape[names.index(name)] for name in group) for group in groups]
    return moved(lambda a: a.transpose(order).reshape(shape), x)  # type: ignore[no-any-return]


def _narrowed(term: _Term, needed: Sequence[Any]) -> _Term:
    """Takes the diagonals of repeated axes, and sums over those that are not needed."""
    x, names = term
    unique = list(dict.fromkeys(names))
    if len(unique) < len(names):
        axes = [unique.index(name) for name in names]
        x = moved(lambda a: np.einsum(a, axes, list(range(len(unique)))), x)
    dropped = tuple(axis for axis, name in enumerate(unique) if name not in needed)
    return x.sum(dropped, x.dtype) if dropped else x, [name for name in unique if name in needed]


def _contract(terms: list[_Term], output: list[Any]) -> Traced:
    """The sum of the terms' products over the names that `output` lacks, a pair at a time."""
    extents: dict[Any, int] = {}
    for x, names in terms:
        if len(names) != x.ndim:
            raise ValueError(f"einsum: {len(names)} subscripts name an operand of shape {x.shape}")
        for name, extent in zip(names, x.shape, strict=True):
            extents[name] = np.broadcast_shapes((extents.get(name, 1),), (extent,))[0]
    if len(set(output)) < len(output) or not set(output) <= extents.keys():
        raise ValueError("einsum: the result's subscripts must differ, and be among the operands'")
    dtype = common_dtype(*(x for x, _ in terms))
    terms = [(np.broadcast_to(cast(x, dtype), [extents[n] for n in ns]), ns) for x, ns in terms]  # type: ignore[misc]
    while len(terms) > 1:
        first = terms.pop(0)
        # A term that shares axes with this one keeps the intermediate result small.
        second = terms.pop(max(range(len(terms)), key=lambda i: len({*first[1]} & {*terms[i][1]})))
        needed = [*output, *(name for _, names in terms for name in names)]
        first = _narrowed(first, needed + second[1])
        second = _narrowed(second, needed + first[1])
        stacked = [name for name in first[1] if name in second[1] and name in needed]
        summed = [name for name in first[1] if name not in needed]
        rows = [name for name in first[1] if name not in second[1]]
        columns = [name for name in second[1] if name not in first[1]]
        a, b = _arranged(first, stacked, rows, summed), _arranged(second, stacked, summed, columns)
        names = stacked + rows + columns
        terms.insert(0, ((a @ b if summed else a * b).reshape([extents[n] for n in names]), names))
    return _arranged(_narrowed(terms[0], output), *([name] for name in output))


def _einsum(subscripts: str, *operands: Any, optimize: object = False) -> Any:
    if not isinstance(subscripts, str):
        raise TypeError('einsum: expected its subscripts as a string, such as "ij,j->i"')
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    if given.count(",") + 1 != len(operands):
        raise ValueError(f"einsum: {subscripts!r} is not for {len(operands)} operands")

    def names_in(text: str, unnamed: int) -> list[Any]:
        """The axes of an ellipsis are named by their positions from its end."""
        before, ellipsis, after = text.partition("...")
        return [*before, *range(-unnamed if ellipsis else 0, 0), *after]

    arrays = list(map(lift, operands))
    terms = [
        (x, names_in(text, x.ndim - len(text) + 3))
        for x, text in zip(arrays, given.split(","), strict=True)
    ]
    counts = Counter(name for _, names in terms for name in names)
    unnamed = sum(isinstance(name, int) for name in counts)
    once = sorted(name for name, count in counts.items() if count == 1 and isinstance(name, str))
    if arrow and unnamed and "..." not in wanted:
        raise ValueError("einsum: the operands have axes for '...', but the result has no '...'")
    return _contract(terms, names_in(wanted if arrow else "..." + "".join(once), unnamed))[()]


def _tensordot(a: Any, b: Any, axes: Any = 2) -> Traced:
    a, b = lift(a), lift(b)
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    first, second = np.atleast_1d(first).astype(int), np.atleast_1d(second).astype(int)
    left, right = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for i, j in zip(first, second, strict=True):
        if a.shape[i] != b.shape[j]:
            raise ValueError(f"shapes {a.shape} and {b.shape} differ along an axis to sum over")
        right[j] = left[i]
    output = [name for name in left + right if (name in left) != (name in right)]
    return _contract([(a, left), (b, right)], output)


def _dot(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else _tensordot(a, b, (-1, -2))


def _inner(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    return _tensordot(a, b, (-1, -1))[()] if a.ndim and b.ndim else a * b


def _vecdot(a: Any, b: Any, axis: int = -1) -> Any:
    a, b = lift(a), lift(b)
    a, b = np.moveaxis(a, axis, -1), np.moveaxis(b, axis, -1)
    return apply("inner", a, b, keeps_exact=True)


def _cross(a: Any, b: Any, *, axis: int = -1) -> Any:
    a, b = lift(a), lift(b)
    a, b = np.moveaxis(a, axis, 0), np.moveaxis(b, axis, 0)
    if (len(a), len(b)) != (3, 3):
        raise ValueError(f"cross: the vectors have {len(a)} and {len(b)} elements; expected 3")
    return np.stack([a[i] * b[j] - a[j] * b[i] for i, j in [(1, 2), (2, 0), (0, 1)]], axis)


def _kron(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    left = moved(lambda x: np.kron(x, np.ones(b.shape, int)), a)
    return left * moved(lambda x: np.kron(np.ones(a.shape, int), x), b)


def _as_ours(function: Any) -> Callable[..., Any]:
    count = len(function._record.operands)
    return lambda *args, **options: function(*map(inexact, args[:count]), *args[count:], **options)


_BY_NAME: dict[str, Callable[..., Any]] = {
    "matmul": _matmul,
    "matvec": lambda a, x: (a @ lift(x)[..., None])[..., 0],
    "vecmat": lambda x, a: (lift(x).conj()[..., None, :] @ a)[..., 0, :],
    "dot": _dot,
    "vdot": lambda a, b: _vecdot(np.ravel(a), np.ravel(b)),
    "vecdot": _vecdot,
    "inner": _inner,
    "outer": lambda a, b: np.ravel(lift(a))[:, None] * np.ravel(lift(b)),
    "cross": _cross,
    "kron": _kron,
    "einsum": _einsum,
    "tensordot": _tensordot,
    "multi_dot": lambda arrays: functools.reduce(operator.matmul, arrays),
    "matrix_transpose": lambda a: a.mT,
}
# numpy.linalg's own `trace` and `diagonal` differ from NumPy's in taking the last two axes.
_LINALG: dict[str, Callable[..., Any]] = {
    "trace": lambda x, *, offset=0: np.trace(x, offset, -2, -1),
    "diagonal": lambda x, *, offset=0: np.diagonal(x, offset, -2, -1),
}
_OURS = {name: _as_ours(function) for name, function in FUNCTIONS.items()}

for _module, _rules in (np, _BY_NAME), (np.linalg, _OURS | _BY_NAME | _LINALG):
    RULES.update({getattr(_module, k): v for k, v in _rules.items() if hasattr(_module, k)})
