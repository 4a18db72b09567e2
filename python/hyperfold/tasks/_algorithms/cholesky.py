"""The tiled Cholesky factorisation, and solving with it."""

from __future__ import annotations

from hyperfold.tasks._algorithms.launching import (
    algorithm,
    at,
    check_axes,
    check_stores,
    launch,
    new_store,
    widened,
    working_dtype,
)
from hyperfold.tasks._store import Partition, Store

# A point's coordinates: the row and the column of the tile that it writes, and the step.
ROW, COLUMN, STEP = range(3)


@algorithm
def cholesky(a: Store) -> Store:
    """The lower L with a = L Lᴴ, from the lower triangle of `a`. Halves give single precision.

    Its tiles are squares, with the shorter side of a's. If `a` is not positive definite, waiting
    for the result raises `LinAlgError` with the pivot.
    """
    check_stores("cholesky", a=a)
    _check_square("cholesky", a)
    return _factor(widened(a)).store


@algorithm
def solve(a: Store, b: Store) -> Store:
    """The x with a @ x = b for a Hermitian, positive definite `a`, through `cholesky`.

    Only the lower triangle of `a` is read. `b` is a matrix or a vector.
    """
    check_stores("solve", a=a, b=b)
    _check_square("solve", a)
    check_axes("solve", "b", b, 1, 2)
    if b.shape[0] != a.shape[0]:
        raise ValueError(
            f"solve: b has {b.shape[0]} rows but a has shape {a.shape}; expected {a.shape[0]}"
        )
    dtype = working_dtype(a, b)
    factor = _factor(widened(a, dtype))
    tile_shape = (min(a.tile_shape), *b.tile_shape[1:])
    x = new_store(b, dtype, b.shape, tile_shape).partition_by_tiling(tile_shape)
    _substitute(factor, b.partition_by_tiling(tile_shape), x, adjoint=False)
    _substitute(factor, x, x, adjoint=True)
    return x.store


def _check_square(label: str, a: Store) -> None:
    if a.ndim != 2 or a.shape[0] != a.shape[1]:
        raise ValueError(f"{label}: a has shape {a.shape}; expected a square matrix")


def _factor(a: Store) -> Partition:
    """Each step finishes a column of tiles, and takes its share out of those to its right."""
    tile_shape = (side := min(a.tile_shape), side)
    factor = new_store(a, a.dtype, a.shape, tile_shape).partition_by_tiling(tile_shape)
    rest, count = a.partition_by_tiling(tile_shape), factor.grid[0]
    target, left = at(factor, ROW, COLUMN), at(factor, ROW, STEP)
    for k in range(count):
        old, later = at(rest, ROW, COLUMN), range(k + 1, count)
        launch("tiles.cholesky", [(k, k, k)], [old], [target], first=k * side)
        panel = [(i, k, k) for i in later]
        launch("tiles.solve_panel", panel, [at(factor, STEP, STEP), old], [target])
        launch("tiles.update_lower", [(i, i, k) for i in later], [left, old], [target])
        below = [(i, j, k) for j in later for i in range(j + 1, count)]
        inputs = [left, at(factor, COLUMN, STEP), old]
        launch("tiles.update", below, inputs, [target], adjoint_b=True, subtract=True)
        rest = factor
    launch("hyperfold.fill", [(i, j) for j in range(count) for i in range(j)], [], [target])
    return factor


def _substitute(factor: Partition, b: Partition, x: Partition, adjoint: bool) -> None:
    """Solves with the factor from the top down, or with its adjoint from the bottom up."""
    order = range(factor.grid[0])[:: -1 if adjoint else 1]
    columns = range((*x.grid, 1)[1])
    target = at(x, ROW, COLUMN)
    coupling = at(factor, STEP, ROW) if adjoint else at(factor, ROW, STEP)
    for done, k in enumerate(order, start=1):
        old = at(b, ROW, COLUMN)
        launch(
            "hyperfold.solve_triangular",
            [(k, j, k) for j in columns],
            [at(factor, STEP, STEP), old],
            [target],
            trans=2 if adjoint else 0,
            lower=True,
        )
        launch(
            "tiles.update",
            [(i, j, k) for i in order[done:] for j in columns],
            [coupling, at(x, STEP, COLUMN), old],
            [target],
            adjoint_a=adjoint,
            subtract=True,
        )
        b = x
