"""What is timed, in groups that each have a target and a floor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from scoreboard.programs.definitions import RANKS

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
    #: Ours is a retained "plan", a PyTorch "module" or a fused "program", or else the direct call.
    form: str = ""
    #: The p, q and r of a Clifford algebra.
    signature: tuple[int, ...] = ()
    #: The matrix is "graded", "tridiagonal" or "near-singular", or else plainly random.
    structure: str = ""

    @property
    def operands(self) -> str:
        shapes = " ".join(
            "x".join(map(str, shape)) + ("T" if index == self.transposed else "")
            for index, shape in enumerate(self.shapes)
        )
        if self.signature:
            p, q, r = self.signature
            shapes = f"Cl({p},{q}{f',{r}' if r else ''}) {shapes.partition(' ')[0]}"
        return f"{shapes} {self.form or self.structure}".rstrip()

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
    #: With none, a row is set against our own direct call.
    peers: tuple[str, ...] = ("numpy", "scipy", "torch")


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


def _plans() -> Iterator[Row]:
    functions = ("matmul", "solve", "cholesky", "eigh")
    for row in (
        *(Row("add", dtype, ((8,), (8,))) for dtype in DTYPES),
        *_square(functions, (4, 100)),
        *_square(functions, (4,), STACK),
    ):
        if row.dtype in ("float64", "complex64"):
            yield replace(row, form="plan")


def _awkward() -> Iterator[Row]:
    """Matrices that get a second, slower look for the sake of their small values."""
    for structure, rows in (
        ("graded", _square(("eigh", "svd"), (3, 8), 1000)),
        ("graded", _square(("eigh", "svd"), (4, 32, 256, 512))),
        ("graded", _square(("eig",), (4, 64, 256))),
        ("tridiagonal", _square(("expm",), (32, 512))),
        ("near-singular", _square(("solve",), (4, 128, 512))),
    ):
        yield from (replace(row, structure=structure) for row in rows if row.dtype in DTYPES[:2])


def _geometric(function: str, form: str, *batch: int) -> Iterator[Row]:
    for signature, dtype in itertools.product(((3, 0, 0), (3, 0, 1), (4, 1, 0)), DTYPES[:2]):
        lanes = sum(signature) if function == "vector_product" else 2 ** sum(signature)
        yield Row(function, dtype, ((*batch, lanes),) * 2, form=form, signature=signature)


def _one_product(form: str) -> tuple[Row, ...]:
    return (*_geometric("vector_product", form), *_geometric("full_product", form))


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
_ALGEBRAS = ("clifra", "kingdon")
_PROGRAMS = tuple(
    Row(name, "complex64" if name == "mmse" else "float64", ((count,),), form="program")
    for name, count in itertools.product(RANKS, (STACK, 1_000_000))
)
GROUPS = (
    Group("Fused programs", 4, 1.2, _PROGRAMS, ("jax", "numba", "eigen")),
    *(Group(title, target, floor, tuple(rows)) for title, target, floor, rows in _GROUPS),
    Group("Awkward matrices", None, 0, tuple(_awkward())),
    Group("Plans over direct calls", None, 1, tuple(_plans()), ()),
    Group("Clifford: one product, NumPy", 5, 5, _one_product("plan"), _ALGEBRAS),
    Group("Clifford: one product, PyTorch", 5, 5, _one_product("module"), _ALGEBRAS),
    Group(
        "Clifford: 100,000 products",
        5,
        5,
        tuple(_geometric("full_product", "plan", 100_000)),
        _ALGEBRAS,
    ),
    Group(
        "Clifford: forward and backward",
        3,
        3,
        tuple(row for n in (1000, 100_000) for row in _geometric("forward_backward", "module", n)),
        ("clifra",),
    ),
)
