"""A row's inputs, which are the same in every process, and each library's way to compute it."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from scoreboard import algebra, compiled, derivatives, examples, records
from scoreboard.programs import calls as programs
from scoreboard.rows import Row, Shape

ALPHA = 1.5

# Where a peer's function of the same meaning has another name.
_NAMES = {
    "numpy": {"inner": "vecdot", "scale": "multiply"},
    "torch": {
        "inner": "vecdot",
        "scale": "multiply",
        "conjugate": "conj_physical",
        "expm": "matrix_exp",
    },
}


@functools.lru_cache(maxsize=2)
def _gaussian(shape: Shape, dtype: str, seed: int) -> Any:
    generator = np.random.default_rng(seed)
    if dtype.startswith("complex"):
        return generator.standard_normal((*shape, 2), np.finfo(dtype).dtype).view(dtype)[..., 0]
    if dtype == "bfloat16":
        importlib.import_module("ml_dtypes")
    return generator.standard_normal(shape).astype(dtype)


def adjoint(a: Any) -> Any:
    return a.mT.conj()


def inputs_of(row: Row) -> list[Any]:
    arrays = [
        _gaussian(shape[::-1], row.dtype, seed).T
        if seed == row.transposed
        else _gaussian(shape, row.dtype, seed)
        for seed, shape in enumerate(row.shapes)
    ]
    a = arrays[0]
    n = a.shape[-1]
    match row.structure:
        case "Fortran":
            arrays = list(map(np.asfortranarray, arrays))
            a = arrays[0]
        case "permuted":
            order = np.random.default_rng(0).permutation(a.ndim)
            arrays = [each.transpose(order) for each in arrays]
            a = arrays[0]
        case "strided":
            arrays = [np.repeat(each, 2, -1)[..., ::2] for each in arrays]
            a = arrays[0]
        case "graded":
            units = np.geomspace(1, 1e-4, n, dtype=a.dtype)
            a = a * units * units[:, None]
        case "tridiagonal":
            a = np.triu(np.tril(a, 1), -1)
        case "near-singular":
            a = a.copy()
            a[:, -1] = a[:, 0] + 64 * np.finfo(a.dtype).eps * a[:, -1]
    match row.function:
        case "eigh":
            return [a + adjoint(a)]
        case "cholesky":
            hermitian = a + adjoint(a)
            dominant = 1 + abs(hermitian).sum(-1).max()
            return [hermitian + dominant * np.eye(n, dtype=a.dtype)]
        case "expm":
            return [a / math.sqrt(n)]
        case "sqrt":
            return [a if np.iscomplexobj(a) else abs(a)]
        case "scale":
            return [a, ALPHA]
    return [a, *arrays[1:]]


def _function(library: str, row: Row) -> Callable[..., Any] | None:
    package = importlib.import_module("scipy.linalg" if library == "scipy" else library)
    side = math.isqrt(row.shapes[0][-1])
    match library, row.function:
        case "hyperfold", "partial_trace":
            return functools.partial(package.partial_trace, dims=(side, side), keep=0)
        case "numpy", "partial_trace":
            return lambda a: a.reshape((side,) * 4).trace(axis1=1, axis2=3)
        case "torch", "partial_trace":
            return lambda a: a.view((side,) * 4).diagonal(dim1=1, dim2=3).sum(-1)
        case "numpy" | "torch", "sandwich":
            return lambda a, b: a @ b @ adjoint(a)
        case _, "sum_first" | "sum_last":
            axis = 0 if row.function == "sum_first" else -1
            return None if library == "scipy" else lambda a: package.sum(a, axis)
        case "scipy", "qr" if row.shapes[0][-2] > row.shapes[0][-1]:
            return functools.partial(package.qr, mode="economic")
        case _, "svd" if row.shapes[0][-2] > row.shapes[0][-1]:
            return functools.partial(getattr(package, "linalg", package).svd, full_matrices=False)
        case "numpy", "lstsq" if len(row.shapes[1]) > 2:
            is_shared = len(row.shapes[0]) == 2
            return (lambda a, b: package.linalg.lstsq(a, b[..., 0].T)) if is_shared else None
        case "scipy" | "torch", "lstsq" if len(row.shapes[0]) < len(row.shapes[1]):
            return None
        case "scipy", "cholesky":
            return functools.partial(package.cholesky, lower=True)
    name = _NAMES.get(library, {}).get(row.function, row.function)
    # torch.solve and torch.cholesky are not those of torch.linalg.
    linalg = getattr(package, "linalg", None)
    homes = (linalg, package) if library == "torch" else (package, linalg)
    return next((getattr(home, name) for home in homes if hasattr(home, name)), None)


def prepare(library: str, row: Row) -> tuple[Callable[..., Any], list[Any]] | None:
    """The library's function and its own form of the inputs; None if it has no such function."""
    if row.form == "record":
        return records.prepare(library, row)
    if row.form == "gradient":
        return derivatives.prepare(library, row)
    if row.form == "program":
        return programs.prepare(library, row)
    if row.signature:
        return algebra.prepare(library, row)
    if not row.shapes:
        return examples.prepare(library, row.function)
    if library in ("eigen", "mkl"):
        inputs = inputs_of(row)
        return getattr(compiled, f"by_{library}")(row.function, inputs), inputs
    if (function := _function(library, row)) is None:
        return None
    if row.dtype == "bfloat16" and library != "hyperfold":
        row = Row(row.function, "float16", row.shapes)
    inputs = inputs_of(row)
    if library == "hyperfold" and row.form == "plan":
        function = importlib.import_module(library).default_context().plan(function, *inputs)
    if library == "torch":
        torch = importlib.import_module("torch")
        inputs = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in inputs]
    return function, inputs
