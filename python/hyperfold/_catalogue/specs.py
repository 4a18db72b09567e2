"""What a Python extension declares, and what its callbacks are given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from hyperfold._base import fields
from hyperfold._base.dtypes import any_name, compute_name
from hyperfold._base.enums import BackendKind, MatrixLayout, OperandAccess, OperandKind
from hyperfold._base.pickles import StoredByFields
from hyperfold._base.public import public
from hyperfold._base.types import DType
from hyperfold._catalogue.attributes import AttributeDescription, AttributeValue, declare
from hyperfold._catalogue.identifiers import OperandRole, OperationId, role
from hyperfold._catalogue.numerics import (
    ImplementationNumerics,
    OperationNumerics,
    check_references,
)

RANKS = dict(zip(OperandKind, (0, 1, 2, 2, 2), strict=True))
PART_RANKS = {OperandKind.LU: [2, 1, 0], OperandKind.EIGEN: [1, 2]}

_access = fields.member(OperandAccess)
_kind = fields.member(OperandKind)


@public
@dataclass(frozen=True, slots=True)
class Invocation:
    """One call, as a Python kernel sees it. Its mappings are read-only.

    Attributes:
        bindings: The caller's own objects, by role.
        backend: The kernel's backend.
        cuda_device: The device that a CUDA kernel runs on; None on the CPU.
        stream: Where a CUDA kernel must enqueue its work, as an address; None on the CPU.
        compute_dtypes: The dtype to compute in, by role.
        attributes: Every attribute of the contract, by name.
    """

    bindings: Mapping[OperandRole, Any]
    backend: BackendKind
    cuda_device: int | None = None
    stream: int | None = None
    compute_dtypes: Mapping[OperandRole, str] = field(default_factory=dict)
    attributes: Mapping[str, AttributeValue] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("bindings", "compute_dtypes", "attributes"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))


@public
@dataclass(frozen=True, slots=True)
class OperandSpec(StoredByFields):
    """An operand of a contract. Inputs are READ; outputs are WRITE or READ_WRITE."""

    role: OperandRole
    kind: OperandKind
    access: OperandAccess = OperandAccess.READ

    def __post_init__(self) -> None:
        fields.convert(self, role=role, kind=_kind, access=_access)


@public
@dataclass(frozen=True, slots=True, init=False)
class BackendOperandSpec(StoredByFields):
    """The exact format in which a Python kernel takes an operand.

    `matrix_layout` defaults to row-major, or column-major for an eigen operand's vectors.
    `compute_dtype` defaults to `dtype`, or single precision for a half.
    """

    role: OperandRole
    kind: OperandKind
    access: OperandAccess
    dtype: str
    matrix_layout: MatrixLayout | None
    compute_dtype: str

    def __init__(
        self,
        role: OperandRole,
        kind: OperandKind,
        access: OperandAccess = OperandAccess.READ,
        dtype: DType = "float32",
        matrix_layout: MatrixLayout | None = None,
        compute_dtype: DType = None,
    ) -> None:
        where = "BackendOperandSpec"
        kind = _kind(f"{where}: kind", kind)
        storage = any_name(f"{where}: dtype", dtype)
        usual = MatrixLayout.COLUMN_MAJOR if kind is OperandKind.EIGEN else MatrixLayout.ROW_MAJOR
        layout = fields.member(MatrixLayout)(f"{where}: matrix_layout", matrix_layout or usual)
        if RANKS[kind] < 2 and matrix_layout is not None:
            raise ValueError(f"{where}: a {kind} has no matrix_layout; expected None")
        if kind in (OperandKind.LU, OperandKind.EIGEN) and layout is not usual:
            raise ValueError(f"{where}: {kind.name} operands are always {usual!r}")
        fields.assign(
            self,
            role=fields.instance(OperandRole)(f"{where}: role", role),
            kind=kind,
            access=_access(f"{where}: access", access),
            dtype=storage,
            matrix_layout=layout if RANKS[kind] == 2 else None,
            compute_dtype=compute_name(f"{where}: compute_dtype", compute_dtype, storage),
        )


def _check_order(where: str, operands: Sequence[OperandSpec | BackendOperandSpec]) -> None:
    roles = [operand.role for operand in operands]
    outputs = sum(each.is_output for each in roles)
    expected = [
        *map(OperandRole.input, range(len(roles) - outputs)),
        *map(OperandRole.output, range(outputs)),
    ]
    if roles != expected or not outputs:
        raise ValueError(
            f"{where}: the roles are ({', '.join(each.name for each in roles)}); expected inputs, "
            "then at least one output, each numbered from 0 with no gap"
        )
    for operand in operands:
        if (operand.access is OperandAccess.READ) == operand.role.is_output:
            wanted = "WRITE or READ_WRITE" if operand.role.is_output else "READ"
            raise ValueError(
                f"{where}: {operand.role.name} has access {operand.access.name}; expected {wanted}"
            )


@public
@dataclass(frozen=True, slots=True, init=False)
class OperationSpec(StoredByFields):
    """A contract.

    Args:
        operation: Its id, inside the registrar's namespace.
        operands: Inputs, then outputs. The caller supplies every one.
        validator: Gets the read-only bindings before any kernel runs. It raises to refuse the
            call, and otherwise returns None.
        numerics: For `describe` only.
        attributes: Names and defaults: integers, floats or sequences of integers.
    """

    operation: OperationId
    operands: tuple[OperandSpec, ...]
    validator: Callable[[Mapping[OperandRole, Any]], None] | None
    numerics: OperationNumerics | None
    attributes: tuple[AttributeDescription, ...]

    def __init__(
        self,
        operation: str | OperationId,
        operands: Sequence[OperandSpec],
        validator: Callable[[Mapping[OperandRole, Any]], None] | None = None,
        numerics: OperationNumerics | None = None,
        attributes: Mapping[str, object] | Sequence[AttributeDescription] = (),
    ) -> None:
        fields.assign(
            self,
            operation=OperationId.parse(operation),
            operands=operands,
            validator=validator,
            numerics=numerics,
            attributes=attributes,
        )
        fields.convert(
            self,
            operands=fields.each(fields.instance(OperandSpec)),
            validator=fields.optional(fields.function),
            numerics=fields.optional(fields.instance(OperationNumerics)),
            attributes=declare,
        )
        _check_order(self.operation.canonical, self.operands)
        if self.numerics is not None:
            declared = {operand.role for operand in self.operands}
            if odd := declared ^ {shape.role for shape in self.numerics.shapes}:
                raise ValueError(
                    f"{self.operation}: numerics.shapes and the operands disagree about "
                    f"{', '.join(sorted(each.name for each in odd))}; expected each role once"
                )
            kinds = {operand.role: operand.kind for operand in self.operands}
            for shape in self.numerics.shapes:
                if shape.rank != RANKS[kind := kinds[shape.role]]:
                    raise ValueError(
                        f"{self.operation}: numerics gives {shape.role.name} rank {shape.rank}; "
                        f"expected {RANKS[kind]}, as it is of kind {kind.name}"
                    )

    @property
    def outputs(self) -> tuple[OperandSpec, ...]:
        """The operands that it writes, in order."""
        return tuple(operand for operand in self.operands if operand.role.is_output)

    @property
    def output(self) -> OperandSpec:
        """The first output."""
        return self.outputs[0]

    @property
    def output_count(self) -> int:
        """How many outputs it has."""
        return len(self.outputs)

    @property
    def output_roles(self) -> tuple[OperandRole, ...]:
        """The role of each output."""
        return tuple(operand.role for operand in self.outputs)

    def preserves_output(self, role: OperandRole = OperandRole.OUTPUT) -> bool:
        """Whether that output is READ_WRITE, so that kernels see its old values."""
        if fields.instance(OperandRole)("preserves_output: role", role) not in self.output_roles:
            raise ValueError(f"{self.operation} has no output {role!r}")
        return self.outputs[role.output_index].access is OperandAccess.READ_WRITE

    @property
    def id(self) -> OperationId:
        """The same as `operation`."""
        return self.operation


@public
@dataclass(frozen=True, slots=True, init=False)
class KernelSpec(StoredByFields):
    """A Python kernel for one exact signature. `callback` writes every output and returns None."""

    operation: OperationId
    backend: BackendKind
    operands: tuple[BackendOperandSpec, ...]
    callback: Callable[[Invocation], None]
    numerics: ImplementationNumerics | None

    def __init__(
        self,
        operation: str | OperationId,
        backend: BackendKind,
        operands: Sequence[BackendOperandSpec],
        callback: Callable[[Invocation], None],
        numerics: ImplementationNumerics | None = None,
    ) -> None:
        fields.assign(
            self,
            operation=OperationId.parse(operation),
            backend=backend,
            operands=operands,
            callback=callback,
            numerics=numerics,
        )
        fields.convert(
            self,
            backend=fields.member(BackendKind),
            operands=fields.each(fields.instance(BackendOperandSpec)),
            callback=fields.function,
            numerics=fields.optional(fields.instance(ImplementationNumerics)),
        )
        _check_order(self.operation.canonical, self.operands)
        if self.numerics is not None:
            complexity = self.numerics.complexity
            check_references(
                f"{self.operation}: the complexity",
                (complexity.work, complexity.auxiliary_space),
                {operand.role: RANKS[operand.kind] for operand in self.operands},
            )

    @property
    def id(self) -> OperationId:
        """The same as `operation`."""
        return self.operation
