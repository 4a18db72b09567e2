"""The derivatives of the algebra's operations, whose attributes are as `Computation` gives them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from hyperfold._derivatives.registry import formula, tangent, transpose
from hyperfold._derivatives.reverse import pull
from hyperfold._derivatives.rules.matrix_functions import frechet
from hyperfold._derivatives.rules.notation import op, row
from hyperfold._programs.graphs import draft, postponed
from hyperfold._programs.traced import call, lift
from hyperfold.clifford._computation import Computation
from hyperfold.clifford._grades import sandwich_middle
from hyperfold.clifford._layout import Layout

# The slot of the trilinear form Σ c·left·right·output that each `solve_for` computes.
_SOLVED = ("output", "left", "right")
_SLOTS = ("left", "right", "output")
# Beyond this, the matrix that multiplies by a bivector has over a million elements.
_MOST_DIMENSIONS = 11


def _native(name: str, attributes: Mapping[str, Any], *operands: Any) -> Any:
    return call(f"clifford.{name}", *operands, attributes=attributes)[0]


def _layout(how: Mapping[str, Any], name: str) -> Layout:
    storage: Any = "canonical" if how[f"{name}_canonical"] else "compact"
    return Layout((how["p"], how["q"], how["r"]), how.get(f"{name}_grades", 2), storage)


def _product(x: Any, left: Layout, y: Any, right: Layout, output: Layout) -> Any:
    computation = Computation(
        "product", "geometric_product", {"left": left, "right": right}, output
    )
    return _native("product", computation.attributes(), x, y)


def _unary(operation: str, x: Any, own: Layout, output: Layout) -> Any:
    return _native("unary", Computation("unary", operation, {"input": own}, output).attributes(), x)


def _solve_for(position: int, g: Any, x: Any, y: Any, how: Mapping[str, Any]) -> Any:
    solved = _SOLVED[how["solve_for"]]
    given = [slot for slot in _SLOTS if slot != solved]
    values = {given[0]: x, given[1]: y, solved: g}
    others = (values[slot] for slot in _SLOTS if slot != given[position])
    return _native("product", {**how, "solve_for": _SOLVED.index(given[position])}, *others)


transpose("clifford.product", 0)(lambda g, x, y, **how: _solve_for(0, g, x, y, how))
transpose("clifford.product", 1)(lambda g, x, y, **how: _solve_for(1, g, x, y, how))


@transpose("clifford.unary", 0)
def _unary_transpose(g: Any, x: Any, **how: Any) -> Any:
    pairs = [(f"input_{field}", f"output_{field}") for field in ("grades", "canonical")]
    exchanged = {a: how[b] for pair in pairs for a, b in (pair, pair[::-1])}
    return _native("unary", how | exchanged, g)


@formula("clifford.sandwich")
def _sandwich(v: Any, x: Any, **how: Any) -> Any:
    versor, operand, output = (_layout(how, name) for name in ("versor", "input", "output"))
    signature, compact = versor.signature, versor.compact()
    half = Layout(
        signature, sandwich_middle(signature, versor.grades, operand.grades, output.grades)
    )
    reverse = _unary("reverse", v, versor, compact)
    return _product(_product(v, versor, x, operand, half), half, reverse, compact, output)


# The exponential is that of the matrix which multiplies the even subalgebra by the bivector. Only
# the first derivative in reverse mode has a kernel of its own.


def _even(how: Mapping[str, Any]) -> Layout:
    signature = how["p"], how["q"], how["r"]
    if sum(signature) > _MOST_DIMENSIONS:
        raise NotImplementedError(
            f"beyond {_MOST_DIMENSIONS} dimensions bivector_exp has only a first derivative, in "
            "reverse mode; sum its series with geometric products"
        )
    return Layout(signature, range(0, sum(signature) + 1, 2))


def _as_matrix(b: Any, how: Mapping[str, Any]) -> Any:
    even = _even(how)
    return _product(
        row(b), _layout(how, "input"), lift(np.eye(even.lanes, dtype=b.dtype)), even, even
    )


def _from_matrix(matrix: Any, how: Mapping[str, Any]) -> Any:
    return _unary("grade_projection", matrix[..., 0, :], _even(how), _layout(how, "output"))


@formula("bivector_exp_tangent")
def _exponential_tangent(b: Any, db: Any, **how: Any) -> Any:
    return _from_matrix(frechet(_as_matrix(b, how), _as_matrix(db, how), function="expm"), how)


@transpose("bivector_exp_tangent", 1)
def _exponential_transpose(g: Any, b: Any, db: Any, **how: Any) -> Any:
    return _native("bivector_exp_gradient", how, b, g)


@tangent("clifford.bivector_exp")
def _exponential(y: Any, b: Any, db: Any, **how: Any) -> Any:
    return postponed("bivector_exp_tangent", _exponential_tangent, y.window, [b, db], how)


@formula("clifford.bivector_exp_gradient")
def _exponential_gradient(b: Any, g: Any, **how: Any) -> Any:
    b = np.broadcast_to(b, (*np.broadcast_shapes(b.shape[:-1], g.shape[:-1]), b.shape[-1]))
    graph, _ = draft(lambda x: [_from_matrix(op("expm", _as_matrix(x, how)), how)], [b])
    (y,), pullback = pull(graph, [b], [True])
    return pullback([np.broadcast_to(g, y.shape)])[0]
