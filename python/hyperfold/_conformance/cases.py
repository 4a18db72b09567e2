"""The table: for each operation, its operands and the identities that its results satisfy.

The identities use only NumPy's elementwise arithmetic and products, in double precision.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import hyperfold as hf
from hyperfold._conformance.samples import Array, Samples, adjoint

Pairs = Iterable[tuple[Any, Any]]


@dataclass(frozen=True)
class Case:
    """One way to call an operation.

    Attributes:
        name: Shown in the report.
        function: Takes the operands and `context=`.
        operands: Makes them.
        identities: From the operands and then the results, pairs that must agree.
        unique: Which results are fixed by the mathematics, and so must match cpu-scalar's.
        fails_on: A matrix filled with this value must raise LinAlgError.
        least: The smallest size that has a result.
    """

    name: str
    function: Callable[..., Any]
    operands: Callable[[Samples], list[Array]]
    identities: Callable[..., Pairs] = lambda *_: ()
    unique: slice = field(default_factory=lambda: slice(None))
    fails_on: float | None = None
    least: int = 0


def _equals(formula: Callable[..., Any]) -> Callable[..., Pairs]:
    return lambda *arrays: [(arrays[-1], formula(*arrays[:-1]))]


def _eye(a: Array) -> Array:
    return np.eye(a.shape[-1])


def _diagonal(a: Array) -> Array:
    return np.diagonal(a, axis1=-2, axis2=-1)


def _orthonormal(q: Array) -> tuple[Array, Array]:
    return adjoint(q) @ q, _eye(q)


def _solves(a: Array, b: Array, x: Array) -> Pairs:
    return [(a @ x, b) if b.ndim > 1 else ((a @ x[..., None])[..., 0], b)]


def _inverts(a: Array, inverse: Array) -> Pairs:
    return [(a @ inverse, _eye(a))]


def _method(factor: Callable[..., Any], name: str, **options: object) -> Callable[..., Any]:
    return lambda a, *rest, context, **more: getattr(factor(a, context=context), name)(
        *rest, **options, **more
    )


def _lu(a: Array, context: hf.Context) -> tuple[Array, Array]:
    factor = hf.lu_factor(a, context=context)
    return factor.factors, factor.pivots


def _lu_identities(a: Array, factors: Array, pivots: Array) -> Pairs:
    permuted = a.copy()
    for index in np.ndindex(a.shape[:-2]):
        for step, row in enumerate(pivots[index].astype(int)):
            permuted[index][[step, row]] = permuted[index][[row, step]]
    return [((np.tril(factors, -1) + _eye(a)) @ np.triu(factors), permuted)]


def _changed_factor(name: str) -> Callable[..., Array]:
    return lambda a, x, context: getattr(hf.cho_factor(a, context=context), name)(x).lower


def _rank_one(sign: int) -> Callable[..., Pairs]:
    return lambda a, x, lower: [
        (lower @ adjoint(lower), a + sign * x[..., None] @ adjoint(x[..., None]))
    ]


def _triangle(lower: bool, trans: Any, unit: bool) -> Case:
    def identities(a: Array, b: Array, x: Array) -> Pairs:
        t = (np.tril(a, -1) if lower else np.triu(a, 1)) + _eye(a) * (1 if unit else a)
        return _solves({"N": t, "T": np.swapaxes(t, -1, -2), "C": adjoint(t)}[trans], b, x)

    function = partial(hf.solve_triangular, lower=lower, trans=trans, unit_diagonal=unit)
    return Case(
        "solve_triangular",
        function,
        lambda s: [s.near_identity(), s.array(s.n, 3)],
        identities,
        fails_on=None if unit else 0,
    )


def _series(a: Array) -> Any:
    term = total = _eye(a) + 0 * a
    for order in range(1, 60):
        term = term @ a / order
        total = total + term
    return total


def _traced(rho: Array) -> Any:
    n = rho.shape[-1] // 6
    return np.einsum("...aibcid->...abcd", rho.reshape(*rho.shape[:-2], 2, n, 3, 2, n, 3)).reshape(
        *rho.shape[:-2], 6, 6
    )


def _transposed_in_part(rho: Array) -> Any:
    n = rho.shape[-1] // 2
    return np.swapaxes(rho.reshape(*rho.shape[:-2], 2, n, 2, n), -1, -3).reshape(rho.shape)


def _svd_identities(a: Array, u: Array, s: Array, vh: Array) -> Pairs:
    k = s.shape[-1]
    return [
        (u[..., :k] * s[..., None, :] @ vh[..., :k, :], a),
        _orthonormal(u),
        _orthonormal(adjoint(vh)),
        (s, -np.sort(-np.abs(s))),
    ]


def _power_sums(a: Array, values: Array) -> Pairs:
    return [(values.sum(-1), _diagonal(a).sum(-1)), ((values**2).sum(-1), _diagonal(a @ a).sum(-1))]


def _qr_identities(a: Array, q: Array, r: Array) -> Pairs:
    return [(q @ r, a), _orthonormal(q), (r, np.triu(r))]


def _two_vectors(s: Samples) -> list[Array]:
    return [s.vector(), s.nonzero()]


def _system(s: Samples) -> list[Array]:
    return [s.invertible(), s.array(s.n, 3)]


def _one(method: Callable[..., Array], *extra: int) -> Callable[[Samples], list[Array]]:
    return lambda s: [method(s, *extra)]


NONE = slice(0)
SQUARE, INVERTIBLE, DEFINITE = (
    _one(Samples.matrix),
    _one(Samples.invertible),
    _one(Samples.positive_definite),
)
SHAPES = (0, 0), (3, 0), (0, 2)

CASES = [
    Case("add", hf.add, _two_vectors, _equals(np.add)),
    Case("subtract", hf.subtract, _two_vectors, _equals(np.subtract)),
    Case("multiply", hf.multiply, _two_vectors, _equals(np.multiply)),
    Case("divide", hf.divide, _two_vectors, lambda x, y, z: [(z * y, x)]),
    Case("scale", hf.scale, lambda s: [s.vector(), s.array(1)], _equals(np.multiply)),
    Case(
        "scale", hf.scale, lambda s: [s.vector(), s.array(batched=False).real], _equals(np.multiply)
    ),
    Case(
        "sqrt",
        hf.sqrt,
        lambda s: [s.vector() ** 2],
        lambda x, root: [(root * root, x), (root.real, abs(root.real))],
    ),
    Case("conjugate", hf.conjugate, _one(Samples.vector), _equals(np.conj)),
    Case("sum", partial(hf.sum, axis=-1), _one(Samples.vector), _equals(lambda x: x.sum(-1))),
    Case("sum", partial(hf.sum, axis=-2), SQUARE, _equals(lambda a: a.sum(-2))),
    Case("inner", hf.inner, _two_vectors, _equals(lambda x, y: (x.conj() * y).sum(-1))),
    *(
        Case(
            "norm",
            partial(hf.norm, ord=p, axis=-2),
            SQUARE,
            _equals(lambda a, p=p: (abs(a) ** p).sum(-2) ** (1 / p)),
        )
        for p in (1, 2, 3)
    ),
    Case(
        "norm",
        partial(hf.norm, ord=math.inf, axis=(-2, -1)),
        SQUARE,
        _equals(lambda a: abs(a).sum(-1).max(-1, initial=0)),
    ),
    Case(
        "norm",
        partial(hf.norm, ord="nuc", axis=(-2, -1)),
        _one(Samples.unitary),
        _equals(lambda a: a.shape[-1]),
        fails_on=math.nan,
    ),
    Case(
        "vector_equal",
        partial(hf.vector_equal, rtol=0, atol=0.9),
        lambda s: [s.vector().real, np.zeros(s.n)],
        _equals(lambda x, _: (abs(x) <= 0.9).all(-1)),
    ),
    Case(
        "trace",
        partial(hf.trace, offset=1),
        _one(Samples.matrix, 0, 2),
        _equals(lambda a: _diagonal(a[..., 1:]).sum(-1)),
    ),
    Case("matmul", hf.matmul, lambda s: [s.matrix(), s.matrix()], _equals(np.matmul)),
    Case(
        "matmul",
        hf.matmul,
        lambda s: [s.matrix(1, 2), s.array(s.n + 2, 5, batched=False)],
        _equals(np.matmul),
    ),
    Case(
        "matmul",
        partial(hf.matmul, adjoint_a=True, adjoint_b=True),
        lambda s: [s.matrix(0, 1), s.matrix(2, 0)],
        _equals(lambda a, b: adjoint(b @ a)),
    ),
    Case(
        "matvec",
        hf.matvec,
        lambda s: [s.matrix(2, 0), s.vector()],
        _equals(lambda a, x: (a @ x[..., None])[..., 0]),
    ),
    Case(
        "sandwich",
        hf.sandwich,
        lambda s: [s.array(3, s.n), s.matrix(), s.array(3, 3)],
        _equals(lambda a, b, c: a @ b @ adjoint(a) + c),
    ),
    Case(
        "outer",
        hf.outer,
        lambda s: [s.vector(), s.array(3)],
        _equals(lambda x, y: x[..., None] * y[..., None, :]),
    ),
    Case(
        "kron",
        hf.kron,
        lambda s: [s.array(2, 3, batched=False), s.matrix()],
        _equals(lambda a, b: np.block([[x * b for x in row] for row in a])),
    ),
    Case(
        "matrix_power", partial(hf.matrix_power, n=5), SQUARE, _equals(lambda a: a @ a @ a @ a @ a)
    ),
    Case(
        "matrix_power",
        partial(hf.matrix_power, n=-2),
        INVERTIBLE,
        lambda a, p: _inverts(a @ a, p),
        fails_on=0,
    ),
    Case("expm", hf.expm, lambda s: [3 * s.matrix()], _equals(_series)),
    Case("expm", hf.expm, lambda s: [np.tril(3 * s.matrix() + 2 * np.eye(s.n))], _equals(_series)),
    Case(
        "transpose",
        hf.transpose,
        _one(Samples.matrix, 2, 0),
        _equals(lambda a: np.swapaxes(a, -1, -2)),
    ),
    Case("adjoint", hf.adjoint, _one(Samples.matrix, 0, 2), _equals(adjoint)),
    Case("eye", lambda a, **options: hf.eye(a.shape[-1], like=a, **options), SQUARE, _equals(_eye)),
    Case("solve", hf.solve, _system, _solves, fails_on=0),
    Case("solve", hf.solve, lambda s: [s.invertible(), s.array(s.n, batched=False)], _solves),
    _triangle(lower=True, trans="N", unit=False),
    _triangle(lower=False, trans="N", unit=True),
    _triangle(lower=True, trans="C", unit=False),
    _triangle(lower=False, trans="T", unit=False),
    Case("inv", hf.inv, INVERTIBLE, _inverts, fails_on=0),
    Case("det", hf.det, INVERTIBLE),
    Case(
        "det",
        hf.det,
        lambda s: [np.tril(s.near_identity())],
        _equals(lambda a: _diagonal(a).prod(-1)),
    ),
    Case("slogdet", hf.slogdet, _one(Samples.unitary), lambda a, sign, _: [(sign, -1)], least=1),
    Case("logdet", hf.logdet, DEFINITE),
    Case("logdet_positive_definite", hf.logdet_positive_definite, DEFINITE, fails_on=0),
    Case("lu_factor", _lu, INVERTIBLE, _lu_identities, NONE, fails_on=0),
    Case(
        "lu_factor.solve",
        _method(hf.lu_factor, "solve", trans="C"),
        _system,
        lambda a, b, x: _solves(adjoint(a), b, x),
    ),
    Case("lu_factor.inv", _method(hf.lu_factor, "inv"), INVERTIBLE, _inverts),
    Case(
        "lu_factor.rcond",
        _method(hf.lu_factor, "rcond"),
        lambda s: [np.eye(s.n) * s.nonzero()[..., None]],
        _equals(lambda a: abs(_diagonal(a)).min(-1) / abs(_diagonal(a)).max(-1)),
        least=1,
    ),
    Case(
        "cholesky",
        hf.cholesky,
        DEFINITE,
        lambda a, lower: [(lower @ adjoint(lower), a), (lower, np.tril(lower))],
        fails_on=0,
    ),
    Case(
        "cholesky",
        partial(hf.cholesky, upper=True),
        DEFINITE,
        lambda a, u: [(adjoint(u) @ u, a), (u, np.triu(u))],
        fails_on=math.nan,
    ),
    Case(
        "cho_factor.solve",
        _method(hf.cho_factor, "solve"),
        lambda s: [s.positive_definite(), s.array(s.n, 3)],
        _solves,
    ),
    Case("cho_factor.inv", _method(hf.cho_factor, "inv"), DEFINITE, _inverts),
    Case(
        "cho_factor.rcond",
        _method(hf.cho_factor, "rcond"),
        lambda s: [np.eye(s.n) * abs(s.nonzero()[..., None])],
        _equals(lambda a: abs(_diagonal(a)).min(-1) / abs(_diagonal(a)).max(-1)),
        least=1,
    ),
    *(
        Case(
            f"cho_factor.{name}",
            _changed_factor(name),
            lambda s: [s.positive_definite(), s.vector() / math.sqrt(4 * s.n + 4)],
            _rank_one(sign),
        )
        for name, sign in (("update", 1), ("downdate", -1))
    ),
    *(Case("qr", hf.qr, _one(Samples.matrix, *extra), _qr_identities, NONE) for extra in SHAPES),
    Case("qr", partial(hf.qr, mode="complete"), _one(Samples.matrix, 3, 0), _qr_identities, NONE),
    Case(
        "qr",
        partial(hf.qr, mode="r"),
        _one(Samples.matrix, 3, 0),
        lambda a, r: [(adjoint(r) @ r, adjoint(a) @ a)],
        NONE,
    ),
    Case("qr", partial(hf.qr, mode="raw"), _one(Samples.near_identity, 3, 0)),
    *(
        Case(
            "eigh",
            partial(hf.eigh, UPLO=side),
            DEFINITE,
            lambda a, w, v: [(a @ v, v * w[..., None, :]), _orthonormal(v)],
            slice(1),
            math.nan,
        )
        for side in ("L", "U")
    ),
    Case("eigvalsh", hf.eigvalsh, DEFINITE, _power_sums, fails_on=math.inf),
    Case(
        "eig",
        hf.eig,
        SQUARE,
        lambda a, w, v: [
            (a @ v, v * w[..., None, :]),
            (_diagonal(adjoint(v) @ v), 1),
            *_power_sums(a, w),
        ],
        NONE,
        math.nan,
    ),
    Case("eigvals", hf.eigvals, SQUARE, _power_sums, NONE, math.inf),
    Case(
        "dominant_eig",
        hf.dominant_eig,
        _one(Samples.separated),
        lambda a, w, v: [((a @ v[..., None])[..., 0], w[..., None] * v)],
        slice(1),
        math.nan,
        least=1,
    ),
    *(
        Case(
            "svd",
            partial(hf.svd, full_matrices=full),
            _one(Samples.matrix, *extra),
            _svd_identities,
            slice(1, 2),
            math.nan,
        )
        for extra in SHAPES
        for full in (False, True)
    ),
    Case(
        "svdvals",
        hf.svdvals,
        _one(Samples.matrix, 0, 2),
        lambda a, s: [((s**2).sum(-1), (abs(a) ** 2).sum((-2, -1)))],
        fails_on=math.inf,
    ),
    *(
        Case(
            "pinv",
            hf.pinv,
            _one(Samples.invertible, *extra),
            lambda a, p: [(a @ p @ a, a), (p @ a, adjoint(p @ a))],
            fails_on=math.nan,
        )
        for extra in SHAPES
    ),
    Case(
        "pinv",
        partial(hf.pinv, hermitian=True),
        DEFINITE,
        _inverts,
        fails_on=math.nan,
    ),
    Case(
        "lstsq",
        hf.lstsq,
        lambda s: [s.invertible(3, 0), s.array(s.n + 3, 2)],
        lambda a, b, x, *_: [(adjoint(a) @ a @ x, adjoint(a) @ b)],
        fails_on=math.nan,
    ),
    Case(
        "partial_trace",
        lambda rho, **options: hf.partial_trace(rho, (2, rho.shape[-1] // 6, 3), (2, 0), **options),
        lambda s: [s.array(6 * min(s.n, 9), 6 * min(s.n, 9))],
        _equals(_traced),
        least=1,
    ),
    Case(
        "partial_trace",
        lambda ket, **options: hf.partial_trace(ket, (2, ket.shape[0] // 6, 3), (0, 2), **options),
        lambda s: [s.array(6 * s.n, batched=False)],
        _equals(lambda ket: _traced(np.outer(ket, ket.conj()))),
        least=1,
    ),
    Case(
        "partial_transpose",
        lambda rho, **options: hf.partial_transpose(rho, (2, rho.shape[-1] // 2), 1, **options),
        lambda s: [s.array(2 * s.n, 2 * s.n)],
        _equals(_transposed_in_part),
        least=1,
    ),
    Case("is_unitary", hf.is_unitary, _one(Samples.unitary), _equals(lambda _: True)),
    Case(
        "is_unitary",
        hf.is_unitary,
        lambda s: [1.1 * s.unitary()],
        _equals(lambda _: False),
        least=1,
    ),
    Case("is_hermitian", hf.is_hermitian, DEFINITE, _equals(lambda _: True)),
    Case(
        "is_hermitian",
        hf.is_hermitian,
        lambda s: [np.triu(s.array(s.n, s.n) + 2)],
        _equals(lambda _: False),
        least=2,
    ),
]
