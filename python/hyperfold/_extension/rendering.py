"""Descriptions as text and as JSON data."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from hyperfold._enums import ComplexLayout, ShapeRelation
from hyperfold._extension.description import (
    ExtensionProvenance,
    OperationDescription,
    OperationImplementation,
)
from hyperfold._extension.identifiers import OperandRole, OperationId
from hyperfold._extension.symbolic import SymbolicExpression
from hyperfold._tables import table

_SIGNS = dict(zip(ShapeRelation, ("=", "≤", "≥", "is divisible by"), strict=True))


def as_data(value: Any) -> Any:
    """Dictionaries, lists, numbers and strings only."""
    if isinstance(value, (OperationId, SymbolicExpression)):
        return value.canonical
    if isinstance(value, OperandRole):
        return value.name
    if dataclasses.is_dataclass(value):
        return {f.name: as_data(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return [as_data(item) for item in value] if isinstance(value, tuple) else value


def as_text(description: OperationDescription) -> str:
    names = {o.role: o.name or o.role.name for o in description.operands}
    rows = [("operation", f"{description.id}, from {_owner(description.provenance)}")]
    rows += [
        (o.role.name, f"{o.name + ': ' if o.name else ''}{o.kind or 'array'}, {o.access}")
        for o in description.operands
    ]
    rows += [("attribute", f"{a.name}, by default {a.default}") for a in description.attributes]
    if (numerics := description.numerics) is not None:
        for c in numerics.constraints:
            left, right = (side._formula(names.__getitem__) for side in (c.left, c.right))
            rows.append(("shapes", f"{left} {_SIGNS[c.relation]} {right}"))
        for r in numerics.requirements:
            who = " and ".join(names[role] for role in r.roles)
            rows.append(("requires", f"{who}: {r.kind}, for {r.purpose} ({r.enforcement})"))
            rows += [("", r.note)] if r.note else []
        rows += [("note", note) for note in numerics.notes]

    # Kernels that differ only in dtype share their lines.
    dtypes = defaultdict(list)
    for kernel in description.implementations:
        dtypes[tuple(_kernel_lines(kernel, names))].append(kernel.operands[0].dtype)
    for (title, *details), listed in dtypes.items():
        rows += [("kernel", title), *(("", f"  {line}") for line in [", ".join(listed), *details])]
    return table(rows)


def _owner(provenance: ExtensionProvenance) -> str:
    return f"{' '.join(filter(None, (provenance.id, provenance.version)))} ({provenance.kind})"


def _kernel_lines(kernel: OperationImplementation, names: dict[OperandRole, str]) -> Iterator[str]:
    numerics = kernel.numerics
    algorithm = "" if numerics is None else f"{numerics.algorithm}: "
    yield f"{algorithm}{kernel.backend}, from {_owner(kernel.provenance)}"
    for operand in kernel.operands:
        split = "split complex" if operand.complex_layout is ComplexLayout.SPLIT else None
        if wants := ", ".join(filter(None, (operand.matrix_layout, split))):
            yield f"takes {names[operand.role]} as {wants}"
    if numerics is not None:
        work = numerics.complexity.work._formula(names.__getitem__)
        yield f"stability {numerics.stability}; work {work}"
        yield from (f"{p.name} = {p.value}: {p.description}" for p in numerics.parameters)
        yield from numerics.notes
