"""What `Context.describe` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from hyperfold import _dtypes
from hyperfold._enums import (
    BackendKind,
    ComplexLayout,
    DataLocation,
    ExtensionKind,
    MatrixLayout,
    OperandAccess,
    OperandKind,
    StorageFormat,
)
from hyperfold._extension import attributes, fields
from hyperfold._extension.attributes import AttributeDescription
from hyperfold._extension.identifiers import OperandRole, OperationId, operation_id, role
from hyperfold._extension.numerics import ImplementationNumerics, OperationNumerics
from hyperfold._pickles import Record
from hyperfold._public import public

_access = fields.member(OperandAccess)
_kind = fields.optional(fields.member(OperandKind))


@public
@dataclass(frozen=True, slots=True)
class ExtensionProvenance(Record):
    """Who owns a contract or a kernel: a plug-in, or a Python registrar, which has no version."""

    kind: ExtensionKind
    id: str
    version: str | None = None

    def __post_init__(self) -> None:
        fields.convert(
            self,
            kind=fields.member(ExtensionKind),
            id=fields.name,
            version=fields.optional(fields.text),
        )


@public
@dataclass(frozen=True, slots=True)
class OperationOperandDescription(Record):
    """An operand of a contract. `kind` is None for a plain array, such as an elementwise one."""

    role: OperandRole
    access: OperandAccess
    kind: OperandKind | None
    name: str | None = None

    def __post_init__(self) -> None:
        fields.convert(
            self, role=role, access=_access, kind=_kind, name=fields.optional(fields.text)
        )


@public
@dataclass(frozen=True, slots=True)
class ImplementationOperandDescription(Record):
    """The format in which a kernel takes an operand. No `matrix_layout` means any strides."""

    role: OperandRole
    access: OperandAccess
    kind: OperandKind | None
    dtype: str
    location: DataLocation
    storage_format: StorageFormat
    complex_layout: ComplexLayout
    matrix_layout: MatrixLayout | None
    compute_dtype: str | None = None

    def __post_init__(self) -> None:
        fields.convert(
            self,
            role=role,
            access=_access,
            kind=_kind,
            dtype=_dtypes.any_name,
            location=fields.member(DataLocation),
            storage_format=fields.member(StorageFormat),
            complex_layout=fields.member(ComplexLayout),
            matrix_layout=fields.optional(fields.member(MatrixLayout)),
            compute_dtype=fields.optional(_dtypes.any_name),
        )


@public
@dataclass(frozen=True, slots=True)
class OperationImplementation(Record):
    """One registered kernel. Adaptation lets a native one serve more formats than it lists."""

    backend: BackendKind
    operands: Sequence[ImplementationOperandDescription]
    provenance: ExtensionProvenance
    numerics: ImplementationNumerics | None = None

    def __post_init__(self) -> None:
        fields.convert(
            self,
            backend=fields.member(BackendKind),
            operands=fields.each(fields.instance(ImplementationOperandDescription)),
            provenance=fields.instance(ExtensionProvenance),
            numerics=fields.optional(fields.instance(ImplementationNumerics)),
        )


@public
@dataclass(frozen=True, slots=True)
class OperationDescription(Record):
    """A contract, and its kernels in the order in which they are offered a call. Prints as text."""

    id: OperationId
    operands: Sequence[OperationOperandDescription]
    provenance: ExtensionProvenance
    implementations: Sequence[OperationImplementation]
    numerics: OperationNumerics | None = None
    attributes: Sequence[AttributeDescription] = ()

    def __post_init__(self) -> None:
        fields.convert(
            self,
            id=operation_id,
            operands=fields.each(fields.instance(OperationOperandDescription)),
            provenance=fields.instance(ExtensionProvenance),
            implementations=fields.each(fields.instance(OperationImplementation)),
            numerics=fields.optional(fields.instance(OperationNumerics)),
            attributes=attributes.declare,
        )

    def __repr__(self) -> str:
        count = len(self.implementations)
        return f"<OperationDescription of {self.id}, with {count} kernels; print it for more>"

    def __str__(self) -> str:
        from hyperfold._extension.rendering import as_text

        return as_text(self)
