"""Refusing what `numpy.asarray` would strip from the values that a store is made of."""

from __future__ import annotations

import numpy as np

from hyperfold._arrays.frameworks import TORCH, refuse_tangent
from hyperfold._arrays.labels import Labelled, Labels, labels_of, stacked
from hyperfold._arrays.literals import MOST_AXES, SEQUENCES
from hyperfold._arrays.operands import refuse_masked_or_sparse
from hyperfold._arrays.units import refuse_quantity

_NUMBERS = {bool, int, float, complex}


def check_plain(label: str, name: str, value: object, depth: int = 0) -> Labels | None:
    """Raises for a unit, a mask, a tangent or labels that differ, at any depth of sequences.

    Returns the labels that the value has, or that its items share.
    """
    where = f"{label}: {name}"
    if not isinstance(value, SEQUENCES):
        refuse_quantity(where, name, value)
        refuse_masked_or_sparse(where, name, value)
        if TORCH.owns(value):
            refuse_tangent(where, name, value)
        return labels_of(value)
    if depth == MOST_AXES:
        raise ValueError(f"{label}: its sequences are nested more than {MOST_AXES} deep")
    if all(kind in _NUMBERS or issubclass(kind, np.inexact) for kind in set(map(type, value))):
        return None
    items = []
    for i, each in enumerate(value):
        if labels := check_plain(label, item := f"{name}[{i}]", each, depth + 1):
            items.append(Labelled(item, labels))
    return stacked(label, items)
