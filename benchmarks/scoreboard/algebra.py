"""Geometric products in Hyperfold, clifra and kingdon, and the table that all must agree with."""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from scoreboard.rows import Row

Prepared = tuple[Callable[..., Any], list[Any]]


def _squares(row: Row) -> list[int]:
    p, q, r = row.signature
    return [1] * p + [-1] * q + [0] * r


def _grades(row: Row) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those of each operand, and those of the result."""
    every = tuple(range(sum(row.signature) + 1))
    return ((1,), (0, 2)) if row.function == "vector_product" else (every, every)


def _blades(row: Row, grades: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(mask for mask in range(1 << sum(row.signature)) if mask.bit_count() in grades)


def _inputs(row: Row) -> list[Any]:
    """The two operands and, for a backward pass, the gradient of the result."""
    generator = np.random.default_rng(0)
    count = 3 if row.function == "forward_backward" else 2
    return [generator.standard_normal(row.shapes[0], row.dtype) for _ in range(count)]


def _on_tensors(module: Callable[..., Any], row: Row) -> Prepared:
    torch = importlib.import_module("torch")
    tensors = [torch.from_numpy(values) for values in _inputs(row)]
    if row.function != "forward_backward":
        return module, tensors
    for operand in tensors[:2]:
        operand.requires_grad_()
    return lambda a, b, gradient: torch.autograd.grad(module(a, b), (a, b), gradient), tensors


def _hyperfold(row: Row) -> Prepared:
    package = "hyperfold.torch" if row.form == "module" else "hyperfold.clifford"
    algebra = importlib.import_module(package).make_algebra(*row.signature, dtype=row.dtype)
    layout = algebra.layout(_grades(row)[0])
    plan = algebra.plan_product(left=layout, right=layout)
    return _on_tensors(plan, row) if row.form == "module" else (plan, _inputs(row))


def _clifra(row: Row) -> Prepared:
    dtype = getattr(importlib.import_module("torch"), row.dtype)
    algebra = importlib.import_module("clifra").make_algebra(*row.signature, dtype=dtype)
    layout, output = map(algebra.layout, _grades(row))
    plan = algebra.plan_product(left_layout=layout, right_layout=layout, output_layout=output)
    return _on_tensors(plan, row)


def _kingdon(row: Row) -> Prepared:
    """It is fastest on Python floats for one product, and on an array for each blade for many."""
    algebra = importlib.import_module("kingdon").Algebra(signature=_squares(row))
    keys = _blades(row, _grades(row)[0])
    a, b = (
        algebra.multivector(keys=keys, values=x.tolist() if x.ndim == 1 else list(x.T.copy()))
        for x in _inputs(row)
    )
    # Keeping the generated product, as one keeps a plan, spares the look-up in `a * b`.
    return algebra.gp[a, b], [a, b]


def prepare(library: str, row: Row) -> Prepared | None:
    """The library's retained product and its own form of the inputs."""
    ways = {"hyperfold": _hyperfold, "clifra": _clifra, "kingdon": _kingdon}
    return ways[library](row) if library in ways else None


def _table(row: Row) -> Any:
    """Each product of two blades, by moving every vector of the second past those of the first."""
    operand, output = (_blades(row, grades) for grades in _grades(row))
    table = np.zeros((len(operand), len(operand), len(output)))
    for (i, left), (j, right) in itertools.product(enumerate(operand), repeat=2):
        sign = 1
        for bit, square in enumerate(_squares(row)):
            if right >> bit & 1:
                sign *= (-1) ** (left >> bit + 1).bit_count() * (square if left >> bit & 1 else 1)
        table[i, j, output.index(left ^ right)] = sign
    return table


def _as_array(row: Row, result: Any) -> Any:
    if hasattr(result, "algebra"):
        by_blade = dict(result.items())
        return np.stack([by_blade[mask] for mask in _blades(row, _grades(row)[1])], axis=-1)
    return result if isinstance(result, np.ndarray) else result.numpy()


def error_of(row: Row, result: Any) -> float:
    """The error of items from all over the batch, in units of the rounding of one of its sums."""

    def sample(x: Any) -> Any:
        items = x.reshape(-1, x.shape[-1])
        return items[::-1][:: 1 + len(items) // 1000].astype(float)

    table, (a, b, *gradient) = _table(row), map(sample, _inputs(row))
    if gradient:
        sums = [("ijk,nj,nk->ni", b, *gradient), ("ijk,ni,nk->nj", a, *gradient)]
    else:
        sums, result = [("ijk,ni,nj->nk", a, b)], [result]
    errors = [
        abs(sample(_as_array(row, found)) - np.einsum(rule, table, x, y, optimize=True))
        / np.einsum(rule, abs(table), abs(x), abs(y), optimize=True)
        for found, (rule, x, y) in zip(result, sums, strict=True)
    ]
    return float(np.max(errors) / np.finfo(row.dtype).eps)
