"""The mathematics that a plan fixes, and its spelling as a native operation."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias

from hyperfold._base.arguments import choice, flag
from hyperfold._plans.contracts import TensorContract
from hyperfold.clifford._grades import reachable
from hyperfold.clifford._layout import Layout, Signature, algebra_name, native_attributes

Declared: TypeAlias = Layout | TensorContract | None
"""A layout, the contract of another plan's operand or result, or None for the default."""

# The values of the native operations' `kind`.
_PRODUCTS = {
    "geometric_product": 0,
    "wedge": 1,
    "left_contraction": 2,
    "right_contraction": 3,
    "scalar_product": 4,
    "commutator_product": 5,
    "anti_commutator_product": 6,
}
_UNARIES = {"grade_projection": 0, "reverse": 1, "grade_involution": 2, "clifford_conjugation": 3}


@dataclasses.dataclass(frozen=True)
class Computation:
    """An operation between layouts of one algebra, with every default filled in.

    Attributes:
        family: "product", "unary", "bivector_exp" or "sandwich", as the native operation is named.
        operation: The name of the direct call.
        inputs: Each operand's layout, by the name of the argument that declared it.
    """

    family: str
    operation: str
    inputs: Mapping[str, Layout]
    output: Layout
    pairwise: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for equal computations, and hashable."""
        return self.operation, *self.inputs.values(), self.output, self.pairwise

    @property
    def widest(self) -> int:
        """The most lanes in an operand or the result."""
        return max(layout.lanes for layout in (*self.inputs.values(), self.output))

    def attributes(self) -> dict[str, object]:
        """The attributes of the native `clifford.<family>`, which has no `pairwise`."""
        found = native_attributes(**self.inputs, output=self.output)
        if self.family == "product":
            found |= {"kind": _PRODUCTS[self.operation], "solve_for": 0}
        elif self.family == "unary":
            found["kind"] = _UNARIES[self.operation]
        elif self.family == "bivector_exp":
            del found["input_grades"]
        return found

    def saved(self) -> dict[str, Any]:
        """The computation as numbers, strings and containers, which `from_saved` reads."""
        layouts = {**self.inputs, "output": self.output}
        return {
            "signature": self.output.signature,
            "family": self.family,
            "operation": self.operation,
            "layouts": {name: (each.grades, each.storage) for name, each in layouts.items()},
            "pairwise": self.pairwise,
        }

    def __str__(self) -> str:
        operands = ", ".join(f"{name}={_brief(each)}" for name, each in self.inputs.items())
        return (
            f"{'pairwise ' * self.pairwise}{self.operation}({operands}) -> {_brief(self.output)} "
            f"in {algebra_name(self.output.signature)}"
        )


def _brief(layout: Layout) -> str:
    return f"{'canonical ' * (layout.storage == 'canonical')}{layout.grades}"


def declared_layout(label: str, name: str, signature: Signature, declared: object) -> Layout:
    """Checks a declared layout. None stands for every grade."""
    if declared is None:
        return Layout(signature)
    layout = declared.layout if isinstance(declared, TensorContract) else declared
    if not isinstance(layout, Layout):
        raise TypeError(
            f"{label}: {name} is of type {type(declared).__name__}; "
            "expected a layout, such as algebra.layout((1,))"
        )
    if layout.signature != signature:
        raise ValueError(
            f"{label}: {name} is a layout of another algebra, {algebra_name(layout.signature)}; "
            f"expected one of {algebra_name(signature)}, so pass algebra.layout({layout.grades})"
        )
    return layout


def product(
    label: str,
    signature: Signature,
    op: str,
    left: Declared,
    right: Declared,
    output: Declared,
    pairwise: bool,
) -> Computation:
    choice(label, "op", op, _PRODUCTS)
    left = declared_layout(label, "left", signature, left)
    right = declared_layout(label, "right", signature, right)
    if output is None:
        output = Layout(signature, reachable(signature, op, left.grades, right.grades))
    output = declared_layout(label, "output", signature, output)
    inputs = {"left": left, "right": right}
    return Computation("product", op, inputs, output, flag(label, "pairwise", pairwise))


def unary(
    label: str, signature: Signature, op: str, input: Declared, output: Declared
) -> Computation:
    choice(label, "op", op, _UNARIES)
    input = declared_layout(label, "input", signature, input)
    if output is None and op == "grade_projection":
        raise TypeError(
            f"{label}: output is missing; expected the layout to project onto, "
            "such as output=algebra.layout((0,))"
        )
    output = input if output is None else declared_layout(label, "output", signature, output)
    return Computation("unary", op, {"input": input}, output)


def bivector_exp(
    label: str, signature: Signature, input: Declared, output: Declared
) -> Computation:
    n = sum(signature)
    if n < 2:
        raise ValueError(
            f"{label}: {algebra_name(signature)} has no bivectors; expected 2 or more dimensions"
        )
    input = (
        Layout(signature, 2) if input is None else declared_layout(label, "input", signature, input)
    )
    if input.grades != (2,):
        raise ValueError(
            f"{label}: input has grades {input.grades}; expected (2,), so pass algebra.layout((2,))"
        )
    if output is None:
        output = Layout(signature, range(0, n + 1, 2))
    output = declared_layout(label, "output", signature, output)
    return Computation("bivector_exp", "bivector_exp", {"input": input}, output)


def sandwich(
    label: str, signature: Signature, versor: Declared, input: Declared, output: Declared
) -> Computation:
    versor = declared_layout(label, "versor", signature, versor)
    input = declared_layout(label, "input", signature, input)
    output = input if output is None else declared_layout(label, "output", signature, output)
    return Computation("sandwich", "sandwich_action", {"versor": versor, "input": input}, output)


def from_saved(label: str, saved: Mapping[str, Any]) -> Computation:
    """Rebuilds a saved computation, with the same checks as for a caller's arguments."""
    signature = tuple(saved["signature"])
    arguments = {name: Layout(signature, *each) for name, each in saved["layouts"].items()}
    families: dict[str, tuple[Any, dict[str, object]]] = {
        "product": (product, {"op": saved["operation"], "pairwise": saved["pairwise"]}),
        "unary": (unary, {"op": saved["operation"]}),
        "bivector_exp": (bivector_exp, {}),
        "sandwich": (sandwich, {}),
    }
    declare, options = choice(label, "family", saved["family"], families)
    computation: Computation = declare(label, signature, **arguments, **options)
    return computation
