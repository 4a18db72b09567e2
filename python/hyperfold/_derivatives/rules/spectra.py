"""Eigenvalues, singular values and their vectors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from hyperfold._derivatives.registry import REASONS, tangent, transpose
from hyperfold._derivatives.rules.notation import (
    adj,
    as_one,
    column,
    diagonal,
    hermitian_part,
    identity,
    is_complex,
    largest,
    mirrored,
    null_space_tangent,
    on_diagonal,
    op,
    quotient,
    resolved,
    row,
)
from hyperfold._programs.traced import cast

REASONS["schur"] = REASONS["schur_complex"] = (
    "its order and its signs are not fixed, so use eig or a matrix function"
)


@as_one
def unordered(dw: Any, w: Any) -> Any:
    """Marks the tangents of values of which only a symmetric function has a derivative at a tie."""
    return dw


@transpose("unordered", 0)
def _unordered_transpose(g: Any, dw: Any, w: Any) -> Any:
    spread = largest(np.where(column(w) == row(w), column(g) - row(g), 0))
    tolerance = math.sqrt(np.finfo(g.dtype).eps) * largest(row(g))
    return g * np.where(spread > tolerance, np.nan, cast(1, g.dtype))[..., 0]


tangent("unordered")(lambda y, dw, w, ddw, _: unordered(ddw, w))


def _eigh(name: str, results: Any, *arrays: Any, upper: int = 0, **subset: int) -> Any:
    """For all the Hermitian problems. The tangent of b is last, if there is one."""
    operands, tangents = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    has_values_only = name.startswith("eigvalsh")
    with_vectors = name.replace("eigvalsh", "eigh")
    w, v = op(with_vectors, *operands, upper=upper, **subset) if has_values_only else results
    change = mirrored(tangents[0], bool(upper)) @ v
    if len(operands) == 2:
        stretch = mirrored(tangents[1], bool(upper)) @ v
        change = change - stretch * row(w)
    dw = unordered((v.conj() * change).real.sum(-2), w)
    if has_values_only:
        return dw
    is_whole = v.shape[-1] == v.shape[-2]
    whole = "eigh" if len(operands) == 1 else name
    every, basis = (w, v) if is_whole else op(whole, *operands, upper=upper)
    is_own = np.eye(v.shape[-2], v.shape[-1], -subset.get("first", 0), bool)
    gaps = resolved(row(w) - column(every), every)
    dv = basis @ quotient(adj(basis) @ change, gaps, is_own)
    return dw, dv if len(operands) == 1 else dv - v * row((v.conj() * stretch).real.sum(-2) / 2)


def _for(name: str) -> Any:
    return lambda *arrays, **attributes: _eigh(name, *arrays, **attributes)


for _name in "eigh", "eigvalsh":
    for _variant in _name, f"{_name}_subset", f"{_name}_pencil":
        tangent(_variant)(_for(_variant))


def _normalised(v: Any, dv: Any) -> Any:
    """Keeps each column's length 1, and its largest element real."""
    sizes = abs(v)
    # The kernel has made exactly real the one that it took for the largest.
    candidates = np.where((v.imag == 0) & (v.real > 0), sizes, 0)
    is_pivot = candidates == candidates.max(-2, keepdims=True)
    turn = np.where(is_pivot, dv.imag, 0).sum(-2) / np.where(is_pivot, v.real, 0).sum(-2)
    return dv - v * row((v.conj() * dv).real.sum(-2) + 1j * turn)


def _general(w: Any, v: Any, da: Any) -> tuple[Any, Any, Any]:
    """The values' tangents, that of the matrix in the basis of the vectors, and the gaps."""
    m = op("solve", v, da @ v)
    gaps = np.where(on_diagonal(m), 1, resolved(row(w) - column(w), w))
    return diagonal(m) * np.where(np.isnan(gaps).any(-1), np.nan, cast(1, w.real.dtype)), m, gaps


@tangent("eig")
def _eig(results: Any, a: Any, da: Any) -> Any:
    dw, m, gaps = _general(results[0], results[1], da)
    return dw, _normalised(results[1], results[1] @ np.where(on_diagonal(m), 0, m / gaps))


@tangent("eigvals")
def _eigvals(w: Any, a: Any, da: Any) -> Any:
    own, v = op("eig", a)
    # `eig` may give them in another order.
    distances = abs(column(w) - row(own))
    is_match = distances == distances.min(-1, keepdims=True)
    return np.where(is_match, row(_general(own, v, da)[0]), 0).sum(-1)


@tangent("dominant_eig")
def _dominant_eig(results: Any, a: Any, da: Any) -> Any:
    """The bordered system needs no other eigenvalue to be simple."""
    w, v = results[0][..., None, None], column(results[1])
    size = largest(a)
    system = np.block([[a - w * identity(a), -size * v], [size * adj(v), 0 * w]])
    inverse = op("inv", system)
    is_simple = largest(inverse) * size < 1 / (16 * a.shape[-1] * float(np.finfo(a.dtype).eps))
    solution = np.where(is_simple, inverse[..., :-1], np.nan) @ -(da @ v)
    return (size * solution[..., -1:, :])[..., 0, 0], _normalised(v, solution[..., :-1, :])[..., 0]


@tangent("principal_eigenvector")
def _principal_eigenvector(v: Any, a: Any, da: Any) -> Any:
    return _dominant_eig((op("inner", v, op("matvec", a, v)), v), a, da)[1]


def _completed(vectors: Any, tangents: Any) -> Any:
    """Adds the tangents of the vectors that span the null space, of which only one is unique."""
    k = tangents.shape[-1]
    if k == vectors.shape[-1]:
        return tangents
    is_unique = vectors.shape[-1] == k + 1
    rest = null_space_tangent(vectors[..., :k], tangents, vectors[..., k:], is_unique)
    return np.concatenate([tangents, rest], -1)


@tangent("svd")
def _svd(results: Any, a: Any, da: Any) -> Any:
    s, k = results[1], results[1].shape[-1]
    u, v = results[0][..., :k], adj(results[2])[..., :k]
    m = adj(u) @ da @ v
    gaps, sums = resolved(row(s) - column(s), s), resolved(row(s) + column(s), s)
    both = quotient(hermitian_part(m), gaps, on_diagonal(m))
    opposed = quotient((m - adj(m)) / 2, sums, on_diagonal(m) & (not is_complex(m)))
    du, dv = u @ (both + opposed), v @ (both - opposed)
    if a.shape[-2] > k:
        du = du + (da @ v - u @ m) / resolved(row(s), s)
    if a.shape[-1] > k:
        dv = dv + (adj(da) @ u - v @ adj(m)) / resolved(row(s), s)
    ds = unordered(diagonal(m).real, s)
    return _completed(results[0], du), ds, adj(_completed(adj(results[2]), dv))


@tangent("svdvals")
def svdvals_tangent(s: Any, a: Any, da: Any) -> Any:
    u, own, vh = op("svd", a, full_matrices=0)
    return unordered((u.conj() * (da @ adj(vh))).real.sum(-2), own)


tangent("svd_hermitian")(lambda results, a, da: _svd(results, a, mirrored(da)))
tangent("svdvals_hermitian")(lambda s, a, da: svdvals_tangent(s, mirrored(a), mirrored(da)))
