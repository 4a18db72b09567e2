"""Checking a role map against a contract, and viewing its objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hyperfold._arrays.frameworks import TORCH, borrow_dlpack, framework_of
from hyperfold._arrays.literals import SEQUENCES, is_number
from hyperfold._arrays.operands import ANY_DTYPE, borrow, borrow_output, is_foreign_array
from hyperfold._arrays.structured import EigenOperand, LUOperand
from hyperfold._base import _core
from hyperfold._base._core import View
from hyperfold._base.dtypes import any_name, compute_name, default_compute, numpy_dtype
from hyperfold._base.enums import OperandKind
from hyperfold._catalogue import attributes
from hyperfold._catalogue.description import OperationDescription
from hyperfold._catalogue.identifiers import OperandRole

STRUCTURED = {OperandKind.LU: LUOperand, OperandKind.EIGEN: EigenOperand}


@dataclass(frozen=True, slots=True)
class RoleCall:
    """A call whose roles are complete. Every mapping is in the contract's order."""

    label: str
    objects: dict[OperandRole, Any]
    views: dict[OperandRole, list[View]]
    # Only the dtypes that the caller chose, by `compute_dtypes=` or in a structured operand.
    compute_dtypes: dict[OperandRole, str]
    attributes: dict[str, attributes.AttributeValue]

    def flat_views(self, outputs: bool) -> list[View]:
        return [v for role, views in self.views.items() if role.is_output == outputs for v in views]

    @property
    def devices(self) -> set[int | None]:
        """The operands' devices, with None for the host. Numbers and lists are left out."""
        return {view.device for views in self.views.values() for view in views if not view.literal}

    def compute_dtype(self, role: OperandRole) -> str:
        return self.compute_dtypes.get(role) or default_compute(self.views[role][0].dtype)

    def result(self) -> Any:
        """The caller's output objects, after they have been written."""
        return written(tuple(value for role, value in self.objects.items() if role.is_output))


def written(outputs: tuple[Any, ...]) -> Any:
    """What `execute` returns. It tells PyTorch that the outputs have changed."""
    TORCH.mark_written(outputs)
    return outputs[0] if len(outputs) == 1 else outputs


def bind(
    context: _core.Context,
    contract: OperationDescription,
    bindings: Mapping[OperandRole, Any],
    compute_dtypes: Mapping[OperandRole, object] | None,
    given_attributes: Mapping[str, object] | None,
    may_copy: bool,
) -> RoleCall:
    label = contract.id.name
    kinds = {operand.role: operand.kind for operand in contract.operands}
    _check_keys(f"{label}: bindings", bindings, kinds)
    if missing := [role.name for role in kinds if role not in bindings]:
        raise ValueError(
            f"{label}: bindings lacks {', '.join(missing)}; every input and output must be given"
        )
    objects = {role: bindings[role] for role in kinds}
    views = _views(label, context, objects, kinds, may_copy)

    chosen: dict[OperandRole, object] = {
        role: value.compute_dtype
        for role, value in objects.items()
        if kinds[role] in STRUCTURED
        and value.compute_dtype != numpy_dtype(default_compute(views[role][0].dtype))
    }
    if compute_dtypes is not None:
        _check_keys(f"{label}: compute_dtypes", compute_dtypes, kinds)
        chosen.update(compute_dtypes)
    names = {}
    for role, dtype in chosen.items():
        where = f"{label}: compute_dtypes[{role.name}]"
        # A Python number has no storage dtype to hold.
        has_none = is_number(objects[role]) and dtype is not None
        storage = any_name(where, dtype) if has_none else views[role][0].dtype
        names[role] = compute_name(where, dtype, storage)
    values = attributes.resolve(label, contract.attributes, given_attributes)
    return RoleCall(label, objects, views, names, values)


def _check_keys(where: str, mapping: object, roles: Mapping[OperandRole, object]) -> None:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{where} is a {type(mapping).__name__}; expected a mapping by OperandRole")
    for key in mapping:
        if not isinstance(key, OperandRole):
            raise TypeError(
                f"{where} has the key {key!r}; expected a role, such as OperandRole.INPUT_0"
            )
        if key not in roles:
            raise ValueError(
                f"{where} has {key.name}; the contract has {', '.join(r.name for r in roles)}"
            )


def _views(
    label: str,
    context: _core.Context,
    objects: dict[OperandRole, Any],
    kinds: dict[OperandRole, OperandKind | None],
    may_copy: bool,
) -> dict[OperandRole, list[View]]:
    parts: dict[OperandRole, dict[str, Any]] = {}
    for role, value in objects.items():
        kind = kinds[role]
        wanted = None if kind is None else STRUCTURED.get(kind)
        if not isinstance(value, wanted) if wanted else isinstance(value, LUOperand | EigenOperand):
            raise TypeError(
                f"{label}: {role.name} is a {type(value).__name__}; "
                f"expected an {wanted.__name__ if wanted else 'array'}"
            )
        if isinstance(value, SEQUENCES) and not may_copy and not role.is_output:
            raise ValueError(
                f"{label}: {role.name} is a sequence, and a Python kernel gets the caller's own "
                "objects; pass an array"
            )
        items = value._arrays() if wanted else (value,)
        names = [role.name] if len(items) == 1 else [f"{role.name}[{i}]" for i in range(len(items))]
        parts[role] = dict(zip(names, items, strict=True))

    named = {
        name: _borrow_output(label, name, item, context) if role.is_output else item
        for role, items in parts.items()
        for name, item in items.items()
    }
    # Borrow all operands in one call, so that a number takes the precision of the arrays.
    borrowed = iter(
        borrow(label, named, None if may_copy else False, context, ANY_DTYPE, tracks=False)
    )
    return {role: [next(borrowed) for _ in items] for role, items in parts.items()}


def _borrow_output(label: str, name: str, value: Any, context: _core.Context) -> View:
    framework = framework_of(value)
    if framework is None and is_foreign_array(value):
        return borrow_dlpack(f"{label}: {name}", value, context)
    return borrow_output(label, name, value, framework, context)
