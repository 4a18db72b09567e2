"""An operation's contract, as a task sees it: a flat list of arrays in and out."""

from __future__ import annotations

from dataclasses import dataclass

from hyperfold import ExtensionKind, OperandAccess, OperandKind, OperationDescription

_VIEWS = {OperandKind.LU: 3, OperandKind.EIGEN: 2}


@dataclass(frozen=True, slots=True)
class Signature:
    operation: str
    is_native: bool
    input_count: int
    # For each output, whether the kernel sees its old values.
    reads_output: tuple[bool, ...]
    attributes: tuple[str, ...]

    @classmethod
    def of(cls, description: OperationDescription) -> Signature:
        is_native = description.provenance.kind is not ExtensionKind.PYTHON
        if not is_native and any(operand.kind in _VIEWS for operand in description.operands):
            raise TypeError(
                f"{description.id} has Python kernels with an LU or eigen operand, which a task "
                "cannot bind; declare its parts as separate operands"
            )
        accesses = [
            operand.access
            for operand in description.operands
            for _ in range(_VIEWS.get(operand.kind or OperandKind.SCALAR, 1))
        ]
        return cls(
            description.id.canonical,
            is_native,
            accesses.count(OperandAccess.READ),
            tuple(a is OperandAccess.READ_WRITE for a in accesses if a is not OperandAccess.READ),
            tuple(attribute.name for attribute in description.attributes),
        )

    @property
    def label(self) -> str:
        return self.operation.partition("@")[0]
