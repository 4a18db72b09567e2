"""An algebra: its layouts, its plans, and the direct calls that go through its cache."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Generic, Self, TypeVar

from hyperfold._base.pickles import Reduced, State, stored
from hyperfold._base.types import Array, DType, Operand
from hyperfold._catalogue.limits import ResourceLimits
from hyperfold._context.context import Context
from hyperfold._plans.planned import PlannedOperation
from hyperfold._plans.providers import ExecutorRegistry
from hyperfold.clifford import _computation
from hyperfold.clifford._computation import Computation, Declared
from hyperfold.clifford._config import AlgebraConfig
from hyperfold.clifford._geometry import Geometry
from hyperfold.clifford._layout import Layout, Signature, Storage, algebra_name, checked_signature
from hyperfold.clifford._plan import AlgebraPlan
from hyperfold.clifford._program import Program
from hyperfold.clifford._setting import Setting

Plan = TypeVar("Plan", bound=PlannedOperation)


def _direct_product(op: str, summary: str) -> Callable[..., Array]:
    def product(
        self: Algebra[Any],
        a: Operand,
        b: Operand,
        /,
        *,
        left: Declared = None,
        right: Declared = None,
        output: Declared = None,
        pairwise: bool = False,
        out: Array = None,
        copy: bool | None = None,
    ) -> Array:
        key = _computation.product, op, left, right, output, pairwise
        return self._program(op, key).run(a, b, out=out, copy=copy)

    product.__name__, product.__qualname__ = op, f"Algebra.{op}"
    product.__doc__ = f"{summary} The layouts and `pairwise` are those of `plan_product`."
    return product


def _direct_unary(op: str, summary: str) -> Callable[..., Array]:
    def unary(
        self: Algebra[Any],
        x: Operand,
        /,
        *,
        input: Declared = None,
        output: Declared = None,
        out: Array = None,
        copy: bool | None = None,
    ) -> Array:
        return self._program(op, (_computation.unary, op, input, output)).run(x, out=out, copy=copy)

    unary.__name__, unary.__qualname__ = op, f"Algebra.{op}"
    unary.__doc__ = f"{summary} The layouts are those of `plan_unary`."
    return unary


class Algebra(Geometry, Generic[Plan]):
    """The base of the NumPy and PyTorch algebras. A subclass sets its program and plan types."""

    _program_type: type[Program]
    _plan_type: Callable[[Any], Plan]

    def __init__(
        self,
        p: int,
        q: int = 0,
        r: int = 0,
        *,
        dtype: DType = "float32",
        device: Any = None,
        resource_limits: ResourceLimits | None = None,
        registry: ExecutorRegistry | None = None,
        context: Context | None = None,
    ) -> None:
        label = "make_algebra"
        self._signature = checked_signature(label, p, q, r)
        self._replace_setting(
            Setting.checked(label, dtype, device, resource_limits, registry, context)
        )

    def _replace_setting(self, setting: Setting) -> None:
        # Replace both in one assignment, so that no thread caches a program of the old setting.
        self._state: tuple[Setting, dict[object, Program]] = setting, {}

    @classmethod
    def from_config(cls, config: AlgebraConfig) -> Self:
        """The algebra that `config` describes."""
        if not isinstance(config, AlgebraConfig):
            raise TypeError(f"from_config: config is {config!r}; expected an AlgebraConfig")
        return cls(**vars(config))

    @property
    def config(self) -> AlgebraConfig:
        """The configuration that rebuilds this algebra, with its present dtype and device."""
        setting = self._state[0]
        return AlgebraConfig(
            *self._signature,
            dtype=setting.dtype,
            device=setting.device,
            resource_limits=setting.limits,
            registry=setting.registry,
            context=setting.context,
        )

    @property
    def signature(self) -> Signature:
        """(p, q, r)."""
        return self._signature

    @property
    def p(self) -> int:
        """How many basis vectors square to +1. They come first."""
        return self._signature[0]

    @property
    def q(self) -> int:
        """How many square to −1. They come next."""
        return self._signature[1]

    @property
    def r(self) -> int:
        """How many square to 0. They come last."""
        return self._signature[2]

    @property
    def n(self) -> int:
        """p + q + r."""
        return sum(self._signature)

    @property
    def dim(self) -> int:
        """2ⁿ, the number of basis blades."""
        return 1 << self.n

    @property
    def dtype(self) -> Any:
        """The dtype of plans made from now on."""
        return self._program_type.placement(self._state[0])[0]

    @property
    def device(self) -> Any:
        """The device of plans made from now on."""
        return self._program_type.placement(self._state[0])[1]

    @property
    def resource_limits(self) -> ResourceLimits:
        """The budget of every plan: the object that was given, or else the context's."""
        return self._state[0].limits

    @property
    def registry(self) -> ExecutorRegistry:
        """The providers that plans are offered to."""
        return self._state[0].registry

    @property
    def context(self) -> Context:
        """The context whose kernels and threads native plans use."""
        return self._state[0].context

    def to(self, dtype: Any = None, device: Any = None) -> Self:
        """Sets the dtype and device of later plans and calls, empties the cache, and returns self.

        Existing plans stay as they are. The device may be the first argument.
        """
        self._replace_setting(self._state[0].moved(dtype, device))
        return self

    def layout(
        self, grades: Iterable[int] | int | None = None, storage: Storage = "compact"
    ) -> Layout:
        """The blades of some grades, or of all. "canonical" storage has all 2ⁿ lanes."""
        return Layout(self._signature, grades, storage)

    def plan_product(
        self,
        op: str = "geometric_product",
        left: Declared = None,
        right: Declared = None,
        output: Declared = None,
        pairwise: bool = False,
    ) -> Plan:
        """Plans a product, to be called as `plan(a, b)`.

        Args:
            op: "geometric_product", "wedge", "left_contraction", "right_contraction",
                "scalar_product", "commutator_product" or "anti_commutator_product".
            left: The layout of `a`, or a contract that has one. None is every grade.
            right: The same for `b`.
            output: What to project the product onto. None is the grades it can reach, compact.
            pairwise: Maps (..., N, a) and (..., M, b) to (..., N, M, c).

        Raises:
            ResourceLimitError: It does not fit the algebra's budget.
        """
        return self._plan("plan_product", _computation.product, op, left, right, output, pairwise)

    def plan_unary(self, op: str, input: Declared = None, output: Declared = None) -> Plan:
        """Plans an operation that changes signs or selects grades, to be called as `plan(x)`.

        Args:
            op: "reverse", "grade_involution", "clifford_conjugation" or "grade_projection".
            input: The layout of `x`. None is every grade.
            output: None is the input's layout. A projection needs one, and also converts storage.
        """
        return self._plan("plan_unary", _computation.unary, op, input, output)

    def plan_bivector_exp(self, input: Declared = None, output: Declared = None) -> Plan:
        """Plans the exponential of any bivector, simple or not, to be called as `plan(b)`.

        Args:
            input: A layout of grade 2 alone. None is the compact one.
            output: None is the even grades, compact.
        """
        return self._plan("plan_bivector_exp", _computation.bivector_exp, input, output)

    def plan_sandwich_action(
        self, versor: Declared = None, input: Declared = None, output: Declared = None
    ) -> Plan:
        """Plans V x reverse(V), to be called as `plan(v, x)`. V is not normalised.

        Args:
            versor: The layout of `v`. None is every grade.
            input: The same for `x`.
            output: None is the input's layout, which holds all of the result if V is a versor.
        """
        return self._plan("plan_sandwich_action", _computation.sandwich, versor, input, output)

    geometric_product = _direct_product("geometric_product", "AB.")
    wedge = _direct_product("wedge", "The outer product A ∧ B.")
    left_contraction = _direct_product("left_contraction", "Grade j − i of each AᵢBⱼ.")
    right_contraction = _direct_product("right_contraction", "Grade i − j of each AᵢBⱼ.")
    scalar_product = _direct_product("scalar_product", "Grade 0 of AB.")
    commutator_product = _direct_product("commutator_product", "AB − BA.")
    anti_commutator_product = _direct_product("anti_commutator_product", "AB + BA.")

    reverse = _direct_unary("reverse", "Reverses the order of the vectors in each blade.")
    grade_involution = _direct_unary("grade_involution", "Negates the odd grades.")
    clifford_conjugation = _direct_unary("clifford_conjugation", "The involution of the reverse.")
    grade_projection = _direct_unary("grade_projection", "Keeps the grades of `output`.")

    def bivector_exp(
        self,
        b: Operand,
        /,
        *,
        input: Declared = None,
        output: Declared = None,
        out: Array = None,
        copy: bool | None = None,
    ) -> Array:
        """The exponential of a bivector. The layouts are those of `plan_bivector_exp`."""
        key = _computation.bivector_exp, input, output
        return self._program("bivector_exp", key).run(b, out=out, copy=copy)

    def sandwich_action(
        self,
        v: Operand,
        x: Operand,
        /,
        *,
        versor: Declared = None,
        input: Declared = None,
        output: Declared = None,
        out: Array = None,
        copy: bool | None = None,
    ) -> Array:
        """V x reverse(V). The layouts are those of `plan_sandwich_action`."""
        key = _computation.sandwich, versor, input, output
        return self._program("sandwich_action", key).run(v, x, out=out, copy=copy)

    def _plan(self, label: str, *key: Any) -> Plan:
        return self._plan_type(self._program(label, key))

    def _program(self, label: str, key: tuple[Any, ...]) -> Program:
        """`key` is a function of `_computation` and the caller's arguments to it."""
        setting, cache = self._state
        try:
            return cache[key]
        except (KeyError, TypeError):
            pass  # An unhashable argument gets its own error from the next line.
        computation: Computation = key[0](label, self._signature, *key[1:])
        # No lock is held while a provider builds. Racing threads all get the first one stored.
        program = cache.get(computation.key) or self._program_type(computation, setting)
        return cache.setdefault(key, cache.setdefault(computation.key, program))

    def __reduce__(self) -> Reduced:
        return stored("algebra", type=type(self), config=self.config)

    def __repr__(self) -> str:
        name = algebra_name(self._signature)
        return f"<{type(self).__module__}.{type(self).__name__} {name} in {self._state[0].dtype}>"


def restore(state: State) -> Algebra[Any]:
    algebra: Algebra[Any] = object.__new__(state["type"])
    Algebra.__init__(algebra, **vars(state["config"]))
    return algebra


class AlgebraContext(Algebra[PlannedOperation]):
    """The Clifford algebra Cl(p,q,r), for NumPy. It takes the arguments of `make_algebra`.

    Any number of threads may share one. Its plans keep working after it is dropped.
    """

    _program_type = Program
    _plan_type = AlgebraPlan


def make_algebra(
    p: int,
    q: int = 0,
    r: int = 0,
    *,
    dtype: DType = "float32",
    device: Any = None,
    resource_limits: ResourceLimits | None = None,
    registry: ExecutorRegistry | None = None,
    context: Context | None = None,
) -> AlgebraContext:
    """The algebra whose first p basis vectors square to +1, next q to −1, and last r to 0.

    Args:
        dtype: float32 or float64.
        device: "cuda:N" or a device's id. None is the host.
        resource_limits: The budget of its plans. None is the context's.
        registry: The providers of its plans, in place of the default ones.
        context: Where its native plans run. None is the default context.
    """
    return AlgebraContext(
        p,
        q,
        r,
        dtype=dtype,
        device=device,
        resource_limits=resource_limits,
        registry=registry,
        context=context,
    )
