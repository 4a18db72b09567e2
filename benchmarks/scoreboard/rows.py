"""What is timed, in groups that each have a target and a floor."""

from __future__ import annotations

import itertools
import math
import platform
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from scoreboard import derivatives, records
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
    #: Ours is a retained "plan", a PyTorch "module" or a fused "program". With "record" it is
    #: a check in the function's record, whose stack and order are the shape. With "gradient" it
    #: is forward and backward together. Otherwise it is the direct call, or names a row's one peer.
    form: str = ""
    #: The p, q and r of a Clifford algebra.
    signature: tuple[int, ...] = ()
    #: The matrix is "graded", "tridiagonal" or "near-singular", or else plainly random.
    #: Or its layout is "Fortran", "permuted" or "strided".
    structure: str = ""

    @property
    def operands(self) -> str:
        shapes = " ".join(
            "x".join(map(str, shape)) + ("T" if index == self.transposed else "")
            for index, shape in enumerate(self.shapes)
        )
        if self.shapes and len(self.shapes[0]) > 8:
            shapes = f"{len(self.shapes[0])} axes"
        if self.form == "record":
            return "{} of order {}".format(*(1, *self.shapes[0])[-2:])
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


def _tiny_stacks(peer: str) -> tuple[Row, ...]:
    rows = _square(["matmul", "solve", "cholesky"], (2, 3, 4), STACK)
    return tuple(replace(row, form=peer) for row in rows if row.dtype == "float64")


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


def _of_records(
    names: Iterable[str], sizes: Iterable[tuple[int, int]], dtypes: Iterable[str]
) -> Iterator[Row]:
    """Each size is a number of matrices, or 0 for no stack, and their order."""
    for name, (count, n), dtype in itertools.product(names, sizes, dtypes):
        # SciPy takes minutes for a larger Riccati equation.
        if n <= 256 or not name.endswith("_are"):
            yield Row(name, dtype, ((count, n) if count else (n,),), form="record")


def _tall() -> Iterator[Row]:
    for (m, n), dtype in itertools.product(
        ((400_000, 4), (250_000, 5), (20_000, 32), (5000, 200)), DTYPES[:2]
    ):
        yield from (Row(function, dtype, ((m, n),)) for function in ("qr", "svd", "pinv"))
        yield Row("lstsq", dtype, ((m, n), (m, 1)))
    yield Row("lstsq", "float64", ((10_000_000, 2), (10_000_000, 1)))
    yield Row("lstsq", "float64", ((1000, 24, 20), (1000, 24, 1)))
    yield Row("lstsq", "float64", ((200, 20), (STACK, 200, 1)))


def _in_other_layouts() -> Iterator[Row]:
    for layout, shape in (
        *itertools.product(("Fortran", "strided"), ((300, 300), (2000, 2000), (200, 100, 50))),
        ("permuted", (200, 100, 50)),
        ("permuted", (2,) * 21),
    ):
        yield Row("add", "float64", (shape, shape), structure=layout)
        for function in "sum", "sum_first", "sum_last":
            yield Row(function, "float64", (shape,), structure=layout)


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
# The functions that SciPy has or lacks for one matrix at a time, by their modules and options.
_OF_MATRICES = [
    name
    for name in records.checks()
    if name.endswith((":b", ":pivoting", "expm:hermitian"))
    or (
        records.module_of(name) in ("matrix_functions", "similarity", "equations")
        and name != "expm"
    )
]
# These do little but read and write each element once, as every peer does too.
_STREAMING = [
    name
    for name in records.checks()
    if records.module_of(name) in ("elementwise", "reductions", "shapes", "standard")
]
_OTHERS = [name for name in records.checks() if name not in _OF_MATRICES + _STREAMING]
_MIXED = ("float64", "complex64")
_RECORD_GROUPS = (
    (
        "Stacks: matrix functions, factors, equations",
        30,
        5,
        _of_records(_OF_MATRICES, ((500, 3), (250, 8), (128, 16)), _MIXED),
    ),
    (
        "One matrix: functions, factors, equations",
        2,
        1.0,
        _of_records(_OF_MATRICES, ((0, 32), (0, 128), (0, 1024)), ["float64"]),
    ),
    (
        "Stacks: every other function",
        10,
        2,
        _of_records(_OTHERS, ((STACK, 3), (2000, 8), (1000, 16)), _MIXED),
    ),
    (
        "Stacks of 17 to 64 rows",
        3.5,
        1.2,
        _of_records(_OF_MATRICES + _OTHERS, ((128, 17), (64, 33), (32, 64)), ["float64"]),
    ),
    ("Tall qr, svd, lstsq, pinv", 3, 1.0, _tall()),
    (
        "Elementwise and reductions: stacks, layouts",
        1.5,
        0.9,
        (
            *_of_records(_STREAMING, ((STACK, 3), (STACK, 16), (1000, 64)), _MIXED),
            *_in_other_layouts(),
        ),
    ),
)


def _gradients(sizes: Iterable[int], *batch: int) -> tuple[Row, ...]:
    rows = _square(derivatives.FUNCTIONS, sizes, *batch)
    return tuple(replace(row, form="gradient") for row in rows if row.dtype == "float64")


_FRAMEWORKS = ("torch", "jax")
_GRADIENT_GROUPS = (
    Group("Gradients: stacks", 8, 2, _gradients((3, 8), STACK), _FRAMEWORKS),
    Group("Gradients: one large matrix", 1.5, 0.9, _gradients([256]), _FRAMEWORKS),
    Group("Gradients: one small call", 1, 0.7, _gradients([4]), ("torch",)),
    Group(
        "Gradients: programs",
        30,
        10,
        (
            Row("stress_and_tangent", "float64", ((1_000_000, 3, 3),), form="gradient"),
            Row("kalman_likelihood", "float64", ((1000, 100, 2),), form="gradient"),
        ),
        _FRAMEWORKS,
    ),
)
_ALGEBRAS = ("clifra", "kingdon")
_PROGRAMS = tuple(
    Row(name, "complex64" if name == "mmse" else "float64", ((count,),), form="program")
    for name, count in itertools.product(RANKS, (STACK, 1_000_000))
)
GROUPS = (
    Group("Fused programs", 4, 1.2, _PROGRAMS, ("jax", "numba", "eigen")),
    *(
        Group(title, target, floor, tuple(rows))
        for title, target, floor, rows in (*_GROUPS, *_RECORD_GROUPS)
    ),
    *_GRADIENT_GROUPS,
    Group("Reference: Eigen loops", None, 0, _tiny_stacks("eigen"), ("eigen",)),
    *[Group("Reference: MKL compact", None, 0, _tiny_stacks("mkl"), ("mkl",))]
    * (platform.machine() == "x86_64"),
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
