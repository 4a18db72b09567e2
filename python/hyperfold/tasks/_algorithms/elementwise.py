"""Elementwise arithmetic on stores and numbers, which broadcast as in NumPy."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from hyperfold.tasks._algorithms.launching import (
    Tiles,
    algorithm,
    at,
    check_stores,
    launch,
    own_tiles,
    points_of,
)
from hyperfold.tasks._regions import stand_in
from hyperfold.tasks._store import Store

Operand: TypeAlias = "Store | complex | np.number[Any]"


@algorithm
def add(x: Operand, y: Operand) -> Store:
    """x + y. Either may be a number."""
    return _apply("add", x=x, y=y)


@algorithm
def subtract(x: Operand, y: Operand) -> Store:
    """x - y. Either may be a number."""
    return _apply("subtract", x=x, y=y)


@algorithm
def multiply(x: Operand, y: Operand) -> Store:
    """x * y. Either may be a number."""
    return _apply("multiply", x=x, y=y)


@algorithm
def divide(x: Operand, y: Operand) -> Store:
    """x / y. Either may be a number."""
    return _apply("divide", x=x, y=y)


@algorithm
def scale(x: Operand, alpha: Operand) -> Store:
    """alpha * x. A real `alpha` scales real and imaginary parts separately."""
    return _apply("scale", x=x, alpha=alpha)


@algorithm
def sqrt(x: Store) -> Store:
    """The principal square root. A negative number in a real store gives NaN."""
    return _apply("sqrt", x=x)


@algorithm
def conjugate(x: Store) -> Store:
    """The complex conjugate, or a copy of a real store."""
    return _apply("conjugate", x=x)


def _apply(label: str, **operands: Any) -> Store:
    """The result is tiled like the first store of its shape, or else as the mapper chooses."""
    values = {name: _unboxed(each) for name, each in operands.items()}
    stores = {
        k: v for k, v in values.items() if not isinstance(v, (int, float, complex, np.generic))
    }
    check_stores(label, **stores)
    library = next(iter(stores.values())).runtime.core_library
    examples = [
        stand_in(each.dtype, each.shape) if name in stores else each
        for name, each in values.items()
    ]
    ((dtype, inferred),) = library.context.infer(f"hyperfold.{label}", *examples)
    shape = tuple(extent or 0 for extent in inferred)
    tile_shape = next((each.tile_shape for each in stores.values() if each.shape == shape), None)
    result: Store = library.create_store(dtype, shape, tile_shape=tile_shape)
    inputs = [_following(each, result) if name in stores else each for name, each in values.items()]
    tiles = own_tiles(result)
    launch(f"hyperfold.{label}", points_of(tiles.partition.grid), inputs, [tiles])
    return result


def _unboxed(value: Any) -> Any:
    """NumPy's integers and truth values have no precision to contribute, like Python's."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    return value.item() if isinstance(value, (np.integer, np.bool_)) else value


def _following(store: Store, result: Store) -> Tiles:
    """Cut as the result's last axes are, apart from those along which it repeats."""
    axes = range(result.ndim - store.ndim, result.ndim)
    return at(
        store.partition_by_tiling([result.tile_shape[axis] for axis in axes]),
        *(None if extent == 1 else axis for axis, extent in zip(axes, store.shape, strict=True)),
    )
