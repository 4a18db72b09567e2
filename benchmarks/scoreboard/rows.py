"""What is timed. Each row builds the same random inputs in every library's process."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

DTYPES = ("float32", "float64", "complex64", "complex128")


@dataclass(frozen=True)
class Row:
    function: str
    dtype: str
    shapes: tuple[tuple[int, ...], ...]

    @property
    def name(self) -> str:
        shapes = " ".join("x".join(map(str, shape)) for shape in self.shapes)
        return f"{self.function} {self.dtype} {shapes}"

    def inputs(self) -> list[np.ndarray[Any, Any]]:
        generator = np.random.default_rng(0)
        arrays = []
        for shape in self.shapes:
            array = generator.standard_normal(shape)
            if self.dtype.startswith("complex"):
                array = array + 1j * generator.standard_normal(shape)
            if self.function in ("cholesky", "eigh"):
                array = array @ _adjoint(array) + np.eye(shape[-1])
            arrays.append(array.astype(self.dtype))
        return arrays


def _adjoint(a: Any) -> Any:
    return np.swapaxes(a, -1, -2).conj()


def rows() -> Iterator[Row]:
    for dtype in DTYPES:
        yield Row("add", dtype, ((8,), (8,)))
        for n in (4, 32, 256, 1024):
            yield Row("matmul", dtype, ((n, n), (n, n)))
        yield Row("matmul", dtype, ((1024, 1024), (1024,)))
        for n in (4, 32, 256, 1024):
            yield Row("solve", dtype, ((n, n), (n,)))
        for n in (2, 4, 8, 16):
            yield Row("solve", dtype, ((10_000, n, n), (10_000, n, 1)))
            for function in ("inv", "det", "cholesky", "eigh"):
                yield Row(function, dtype, ((10_000, n, n),))


def prepare(library: str, row: Row) -> tuple[Callable[..., Any], list[Any]] | None:
    """The library's function and its own form of the inputs; None if it has no such function."""
    package = importlib.import_module("scipy.linalg" if library == "scipy" else library)
    homes = (package, getattr(package, "linalg", None))
    # torch.solve and torch.cholesky are not those of torch.linalg.
    found = [getattr(home, row.function) for home in homes if hasattr(home, row.function)]
    if not found:
        return None
    return found[-1 if library == "torch" else 0], [
        package.from_numpy(array) if library == "torch" else array for array in row.inputs()
    ]


def error_of(row: Row, inputs: list[Any], result: Any) -> float:
    """The result's error in units of n·ε, found by another route than the timed one."""
    wide = [array.astype(np.result_type(array, np.float64)) for array in inputs]
    a, b = wide[0], wide[-1]
    largest = np.abs(a).max()
    match row.function:
        case "add":
            residual, scale = result - a - b, largest + np.abs(b).max()
        case "matmul":
            residual, scale = result - a @ b, largest * np.abs(b).max()
        case "solve":
            residual, scale = a @ result - b, largest * np.abs(result).max()
        case "inv":
            residual, scale = a @ result - np.eye(a.shape[-1]), largest * np.abs(result).max()
        case "det":
            residual, scale = result - np.linalg.det(a), np.abs(result).max()
        case "cholesky":
            residual, scale = result @ _adjoint(result) - a, largest
        case _:
            values, vectors = result
            residual, scale = a @ vectors - vectors * values[..., None, :], largest
    return float(np.abs(residual).max() / (scale * a.shape[-1] * np.finfo(row.dtype).eps))
