"""What is timed, in groups that each have a target and a floor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

DTYPES = ("float32", "float64", "complex64", "complex128")
STACK = 10_000
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Row:
    function: str
    dtype: str
    shapes: tuple[Shape, ...] = ()
    #: The position of an operand that is passed as a transposed view.
    transposed: int | None = None

    @property
    def operands(self) -> str:
        return " ".join(
            "x".join(map(str, shape)) + ("T" if index == self.transposed else "")
            for index, shape in enumerate(self.shapes)
        )

    @property
    def name(self) -> str:
        return f"{self.function} {self.dtype} {self.operands}".rstrip()


@dataclass(frozen=True)
class Group:
    """`target` is for the geometric mean of the rows' ratios, and `floor` for each of them."""

    title: str
    target: float | None
    floor: float
    rows: tuple[Row, ...]


def _square(functions: Iterable[str], sizes: Iterable[int], *batch: int) -> Iterator[Row]:
    for function, n, dtype in itertools.product(functions, sizes, DTYPES):
        matrix = (*batch, n, n)
        side = (*batch, n, 1) if batch else (n,)
        second = {"matmul": [matrix], "sandwich": [matrix], "solve": [side]}.get(function, [])
        yield Row(function, dtype, (matrix, *second))


def _products() -> Iterator[Row]:
    yield from _square(["matmul"], (32, 67, 128, 256, 511, 1024, 2048))
    for shapes, transposed in (
        (((512, 512), (512, 512)), 0),
        (((512, 512), (512, 512)), 1),
        (((2000, 2000), (2000, 16)), None),
        (((16, 2000), (2000, 2000)), None),
        (((2000, 16), (16, 2000)), None),
        (((32, 50_000), (50_000, 32)), 0),
        (((128, 128), (128,)), None),
        (((1024, 1024), (1024,)), None),
        (((1024, 1024), (1024,)), 0),
    ):
        yield from (Row("matmul", dtype, shapes, transposed) for dtype in DTYPES)


def _elementwise() -> Iterator[Row]:
    for size, dtype in itertools.product((10**3, 10**5, 10**7), DTYPES):
        for function in ("add", "multiply", "divide", "inner"):
            yield Row(function, dtype, ((size,), (size,)))
        for function in ("scale", "sqrt", "sum", "norm"):
            yield Row(function, dtype, ((size,),))
        if dtype.startswith("complex"):
            yield Row("conjugate", dtype, ((size,),))
        side = round(math.sqrt(math.sqrt(size)))
        yield Row("kron", dtype, ((side, side), (side, side)))
        yield Row("partial_trace", dtype, ((side**2, side**2),))


_SMALL, _STACKED = (2, 3, 4, 8), (2, 3, 4, 8, 16)
_GROUPS = (
    ("One call: add", 1.2, 1.0, (Row("add", dtype, ((8,), (8,))) for dtype in DTYPES)),
    (
        "One small matrix",
        4,
        1.5,
        _square(("matmul", "solve", "inv", "cholesky", "eigh"), _SMALL),
    ),
    (
        "Stacks: solvers, eigh, expm",
        10,
        3,
        _square(("solve", "inv", "det", "cholesky", "eigh", "expm"), _STACKED, STACK),
    ),
    (
        "Stacks: products, qr, svd",
        4,
        1.2,
        _square(("matmul", "sandwich", "qr", "svd"), _STACKED, STACK),
    ),
    ("Large matmul", 1.2, 0.95, _products()),
    (
        "Large solvers, qr, expm",
        1.5,
        1.0,
        _square(("solve", "inv", "cholesky", "qr", "expm"), (32, 100, 512, 2048)),
    ),
    ("Large eigh, svd, eig", 1.2, 0.8, _square(("eigh", "svd", "eig"), (32, 100, 256, 1024))),
    ("Elementwise and reductions", 2, 0.95, _elementwise()),
    (
        "Half-precision matmul",
        None,
        1.0,
        (
            Row("matmul", dtype, ((n, n), (n, n)))
            for n in (256, 1024)
            for dtype in ("float16", "bfloat16")
        ),
    ),
    (
        "Examples",
        3,
        1.2,
        (
            Row("kalman_tracks", "float64"),
            Row("mmse_detection", "complex64"),
            Row("gaussian_process", "float64"),
            Row("entanglement", "complex128"),
        ),
    ),
)
GROUPS = tuple(Group(title, target, floor, tuple(rows)) for title, target, floor, rows in _GROUPS)
