"""Duals, norms, inverses, reflections and projections, as compositions of an algebra's calls."""

from __future__ import annotations

import dataclasses
from typing import Any

from hyperfold._base.types import Array, Operand
from hyperfold._errors import LinAlgError
from hyperfold._functions.record import call
from hyperfold._functions.reductions import norm
from hyperfold.clifford._computation import Declared, declared_layout
from hyperfold.clifford._layout import Layout, Signature


class Geometry:
    """The part of an algebra that plans nothing of its own. `input` is always the layout of `x`."""

    _signature: Signature

    def dual(self: Any, x: Operand, /, *, input: Declared = None, output: Declared = None) -> Array:
        """x I⁻¹, where I is the unit pseudoscalar. By default it has the complementary grades.

        If a basis vector squares to 0, I has no inverse. The dual of each basis blade e is then
        its complement, for which e ∧ dual(e) = I.
        """
        source, target = self._complementary("dual", input, output)
        if self.r == 0:
            square = (-1) ** (self.n * (self.n - 1) // 2 + self.q)
            return self._times_pseudoscalar(x, square, source, target)
        cache = self._state[1]
        if "euclidean" not in cache:
            config = dataclasses.replace(self.config, p=self.n, q=0, r=0)
            cache["euclidean"] = type(self).from_config(config)
        twin = cache["euclidean"]
        source, target = (twin.layout(each.grades, each.storage) for each in (source, target))
        return twin._times_pseudoscalar(twin.reverse(x, input=source), 1, source, target)

    def pseudoscalar_product(
        self: Any, x: Operand, /, *, input: Declared = None, output: Declared = None
    ) -> Array:
        """x I. By default it has the complementary grades."""
        return self._times_pseudoscalar(
            x, 1, *self._complementary("pseudoscalar_product", input, output)
        )

    def signature_norm_squared(
        self: Any, x: Operand, /, *, input: Declared = None, output: Declared = None
    ) -> Array:
        """⟨x reverse(x)⟩₀, which may be negative. By default it has one lane."""
        return self.scalar_product(
            x,
            self.reverse(x, input=input),
            left=input,
            right=input,
            output=output or self.layout(0),
        )

    def norm(self: Any, x: Operand, /, *, input: Declared = None) -> Array:
        """√|⟨x reverse(x)⟩₀|, in one lane. It overflows only if the result does."""
        unit, scale, layout = self._scaled("norm", x, "input", input)
        size = self._call("absolute", self.signature_norm_squared(unit, input=layout))
        return self._call("multiply", self._call("sqrt", size), scale)

    def lane_norm(self: Any, x: Operand, /, *, input: Declared = None) -> Array:
        """The Euclidean norm of the coefficients, in one lane."""
        layout = declared_layout("lane_norm", "input", self.signature, input)
        compact = self.grade_projection(x, input=layout, output=layout.compact())
        return norm(compact, axis=-1, keepdims=True, context=self.context)

    def versor_inverse(
        self: Any, x: Operand, /, *, input: Declared = None, output: Declared = None
    ) -> Array:
        """reverse(x) / ⟨x reverse(x)⟩₀, which is the inverse if x is a product of vectors.

        Raises:
            LinAlgError: An item's squared norm is zero.
        """
        unit, scale, layout = self._scaled("versor_inverse", x, "input", input)
        output = declared_layout("versor_inverse", "output", self.signature, output or input)
        reverse = self.reverse(unit, input=layout, output=output)
        return self._call(
            "divide", self._over_square("versor_inverse", reverse, unit, layout), scale
        )

    def blade_inverse(
        self: Any, x: Operand, /, *, input: Declared = None, output: Declared = None
    ) -> Array:
        """The same as `versor_inverse`, since a blade that has an inverse is a versor."""
        return self.versor_inverse(x, input=input, output=output)

    def reflect(
        self: Any,
        x: Operand,
        n: Operand,
        /,
        *,
        input: Declared = None,
        normal: Declared = None,
        output: Declared = None,
    ) -> Array:
        """x mirrored in the hyperplane that is normal to the vector n, which need not be a unit.

        Raises:
            LinAlgError: A normal squares to zero.
        """
        unit, _, layout = self._scaled("reflect", n, "normal", normal or self.layout(1))
        if layout.grades != (1,):
            layout, given = self.layout(1), layout
            unit = self.grade_projection(unit, input=given, output=layout)
        flipped = self.grade_involution(x, input=input)
        mirrored = self.sandwich_action(unit, flipped, versor=layout, input=input, output=output)
        return self._over_square("reflect", mirrored, unit, layout)

    def blade_project(
        self: Any,
        x: Operand,
        b: Operand,
        /,
        *,
        input: Declared = None,
        blade: Declared = None,
        output: Declared = None,
    ) -> Array:
        """(x ⌋ b) b⁻¹: the part of x that lies in the blade b. By default it has x's layout.

        Raises:
            LinAlgError: A blade squares to zero.
        """
        unit, _, layout = self._scaled("blade_project", b, "blade", blade)
        output = declared_layout("blade_project", "output", self.signature, output or input)
        contraction = self.plan_product("left_contraction", input, layout)
        product = self.geometric_product(
            contraction(x, unit),
            self.reverse(unit, input=layout),
            left=contraction.output,
            right=layout,
            output=output,
        )
        return self._over_square("blade_project", product, unit, layout)

    def blade_reject(
        self: Any,
        x: Operand,
        b: Operand,
        /,
        *,
        input: Declared = None,
        blade: Declared = None,
        output: Declared = None,
    ) -> Array:
        """x less its `blade_project`."""
        output = declared_layout("blade_reject", "output", self.signature, output or input)
        inside = self.blade_project(x, b, input=input, blade=blade, output=output)
        return self._call("subtract", self.grade_projection(x, input=input, output=output), inside)

    def _constant(self, value: float) -> Any:
        """One lane, as this algebra's calls take it."""
        return [value]

    def _call(self: Any, operation: str, *operands: Any) -> Any:
        return call(operation, operation, operands, {"context": self.context})

    def _complementary(
        self, label: str, input: Declared, output: Declared
    ) -> tuple[Layout, Layout]:
        source = declared_layout(label, "input", self._signature, input)
        opposite = Layout(self._signature, [sum(self._signature) - k for k in source.grades])
        return source, declared_layout(label, "output", self._signature, output or opposite)

    def _times_pseudoscalar(self: Any, x: Any, sign: int, input: Layout, output: Layout) -> Any:
        unit = self._constant(float(sign))
        return self.geometric_product(x, unit, left=input, right=self.layout(self.n), output=output)

    def _scaled(
        self: Any, label: str, x: Any, name: str, declared: Declared
    ) -> tuple[Any, Any, Layout]:
        """x over a power of two near its size, that power, and the quotient's compact layout.

        Its square is then in range, and as the division is exact, a null x stays null.
        """
        layout = declared_layout(label, name, self.signature, declared)
        compact = self.grade_projection(x, input=layout, output=layout.compact())
        size = norm(compact, axis=-1, keepdims=True, context=self.context)
        least = -126.0 if self._state[0].dtype == "float32" else -1022.0
        exponent = self._call("maximum", self._call("floor", self._call("log2", size)), least)
        scale = self._call("power", 2.0, exponent)
        return self._call("divide", compact, scale), scale, layout.compact()

    def _over_square(self: Any, label: str, x: Any, versor: Any, layout: Layout) -> Any:
        square = self.signature_norm_squared(versor, input=layout)
        try:
            # A solve, unlike a division, refuses zero and says where it is.
            return self._call("solve", square[..., None], x[..., None, :])[..., 0, :]
        except LinAlgError as error:
            place = f" at index {error.index}" if error.index else ""
            message = f"{label}: the multivector{place} squares to zero, and so has no inverse"
            raise LinAlgError(message, error.index) from None
