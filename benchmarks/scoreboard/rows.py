"""What is timed. Each row builds the same random inputs in every library's process."""

from __future__ import annotations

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
            arrays.append(array.astype(self.dtype))
        return arrays


def rows() -> Iterator[Row]:
    for dtype in DTYPES:
        yield Row("add", dtype, ((8,), (8,)))
        for n in (4, 32, 256, 1024):
            yield Row("matmul", dtype, ((n, n), (n, n)))
        yield Row("matmul", dtype, ((1024, 1024), (1024,)))
        for n in (4, 32, 256, 1024):
            yield Row("solve", dtype, ((n, n), (n,)))


def function_of(library: str, name: str) -> Callable[..., Any]:
    if library == "hyperfold":
        import hyperfold

        return getattr(hyperfold, name)
    return getattr(np, name, None) or getattr(np.linalg, name)


def error_of(row: Row, inputs: list[Any], result: Any) -> float:
    """The result's error in units of n·ε, found by another route than the timed one."""
    a, b = (array.astype(np.result_type(array, np.float64)) for array in inputs)
    if row.function == "add":
        residual, scale = result - a - b, np.abs(a).max() + np.abs(b).max()
    elif row.function == "matmul":
        residual, scale = result - a @ b, np.abs(a).max() * np.abs(b).max()
    else:
        residual, scale = a @ result - b, np.abs(a).max() * np.abs(result).max()
    return float(np.abs(residual).max() / (scale * len(a) * np.finfo(row.dtype).eps))
