"""Rows for every public function, from the checks in its record, and what a peer calls instead."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from hyperfold._functions.checks import Check
    from scoreboard.rows import Row

#: These have no stack to time: the first makes one matrix, and the others only change a dtype.
UNTIMED = "eye", "pack_complex32", "unpack_complex32"


@functools.cache
def checks() -> dict[str, Check]:
    """Each function's first check, and its first for an option that changes the method."""
    from hyperfold._functions.record import FUNCTIONS

    found: dict[str, Check] = {}
    for name, function in FUNCTIONS.items():
        for check in () if name in UNTIMED else function._record.checks:
            options = [key for key in ("hermitian", "pivoting") if check.function.keywords.get(key)]
            is_pencil = name.startswith("eig") and len(_operands(check, 2, (), "float64")) == 2
            found.setdefault(":".join([name, *options, *["b"] * is_pencil]), check)
    return found


def module_of(name: str) -> str:
    from hyperfold._functions.record import FUNCTIONS

    return str(FUNCTIONS[name.partition(":")[0]]._record.body.__module__.rpartition(".")[2])


def _operands(check: Check, n: int, stack: tuple[int, ...], dtype: str) -> list[Any]:
    from hyperfold._conformance.samples import Samples, stored_as

    arrays = check.operands(Samples(n, stack, dtype))
    return [np.ascontiguousarray(stored_as(each, dtype)) for each in arrays]


def _adjoint(a: Any) -> Any:
    return a.mT.conj()


def _formulas(xp: Any) -> dict[str, Callable[..., Any]]:
    """What a user of NumPy or PyTorch writes for a function that those lack, or rename."""
    linalg = xp.linalg

    def of_eigenvalues(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def apply(a: Any) -> Any:
            w, v = linalg.eigh(a)
            return v * function(w)[..., None, :] @ _adjoint(v)

        return apply

    def polar(a: Any) -> Any:
        u, s, vh = linalg.svd(a, full_matrices=False)
        return u @ vh, _adjoint(vh) * s[..., None, :] @ vh

    def rotation(a: Any) -> Any:
        u, _, vh = linalg.svd(a)
        u[..., -1] *= linalg.det(u @ vh).conj()[..., None]
        return u @ vh

    def pencil(a: Any, b: Any, solver: Any) -> Any:
        inverse = linalg.inv(linalg.cholesky(b))
        found = solver(inverse @ a @ _adjoint(inverse))
        return (found[0], _adjoint(inverse) @ found[1]) if solver is linalg.eigh else found

    def dominant(a: Any) -> Any:
        w, v = linalg.eig(a)
        return (v * (abs(w) == xp.amax(abs(w), -1)[..., None])[..., None, :]).sum(-1)

    def split(a: Any, *dims: int) -> Any:
        return a.reshape(*a.shape[:-2], *dims, *dims)

    def diagonal(a: Any, offset: int = 0) -> Any:
        return xp.diagonal(a, offset, -2, -1)

    def log_pivots(factor: Any) -> Any:
        return 2 * xp.log(diagonal(factor).real).sum(-1)

    packed = np.ascontiguousarray if xp is np else lambda a: a.resolve_conj().contiguous()
    return {
        "scale": xp.multiply,
        "conjugate": np.conj if xp is np else lambda x: x.conj().clone(),
        "sum": lambda x: x.sum(-1),
        "norm": lambda a: linalg.vector_norm(a, ord=1, axis=-2),
        "vector_norm": lambda x: linalg.vector_norm(x, axis=-1),
        "inner": linalg.vecdot,
        "trace": lambda a: diagonal(a, 1).sum(-1),
        "diagonal": lambda a: packed(diagonal(a, 1)),
        "vector_equal": lambda x, y: (abs(x - y) <= 0.9).all(-1),
        "transpose": lambda a: packed(a.mT),
        "matrix_transpose": lambda a: packed(a.mT),
        "adjoint": lambda a: packed(_adjoint(a)),
        "matvec": lambda a, x: a @ x[..., None],
        "sandwich": lambda a, b, c: a @ b @ _adjoint(a) + c,
        "outer": lambda x, y: x[..., None] * y[..., None, :],
        "kron": lambda a, b: a[:, None, :, None] * b[..., None, :, None, :],
        "cross": lambda x, y: linalg.cross(x, y),
        "tensordot": lambda a, b: xp.tensordot(a, b, 1),
        "matrix_power": lambda a: linalg.matrix_power(a, 5),
        "lstsq": lambda a, b: (
            (linalg.pinv(a) @ b) if xp is np else linalg.lstsq(a, b, driver="gelsd")
        ),
        "pinv:hermitian": lambda a: linalg.pinv(a, hermitian=True),
        "svd": lambda a: linalg.svd(a, full_matrices=False),
        "logdet": linalg.slogdet,
        "logdet_positive_definite": lambda a: log_pivots(linalg.cholesky(a)),
        "cho_factor": linalg.cholesky,
        "CholeskyFactor.logdet": lambda a: log_pivots(linalg.cholesky(a)),
        "CholeskyFactor.update": lambda a, x: linalg.cholesky(
            a + x[..., None] * x.conj()[..., None, :]
        ),
        "CholeskyFactor.downdate": lambda a, x: linalg.cholesky(
            a - x[..., None] * x.conj()[..., None, :]
        ),
        "LUFactor.logdet": linalg.slogdet,
        **{
            f"{kind}.{method}": formula
            for kind in ("LUFactor", "CholeskyFactor")
            for method, formula in [
                ("solve", linalg.solve),
                ("inv", linalg.inv),
                ("rcond", lambda a: linalg.cond(a, 1)),
            ]
        },
        "dominant_eig": dominant,
        "principal_eigenvector": dominant,
        "eigh:b": functools.partial(pencil, solver=linalg.eigh),
        "eigvalsh:b": functools.partial(pencil, solver=linalg.eigvalsh),
        "is_hermitian": lambda a: xp.amax(abs(a - _adjoint(a)), (-2, -1)) <= 1e-6,
        "is_unitary": lambda a: (
            xp.amax(abs(_adjoint(a) @ a - xp.eye(a.shape[-1])), (-2, -1)) <= 1e-6
        ),
        "partial_trace": lambda a: xp.einsum(
            "...aibcid->...abcd", split(a, 2, -(-a.shape[-1] // 6), 3)
        ),
        "partial_transpose": lambda a: packed(split(a, 2, a.shape[-1] // 2).swapaxes(-1, -3)),
        "expm:hermitian": of_eigenvalues(xp.exp),
        "sqrtm:hermitian": of_eigenvalues(xp.sqrt),
        "logm:hermitian": of_eigenvalues(xp.log),
        "fractional_matrix_power:hermitian": of_eigenvalues(lambda w: w ** (2 / 3)),
        "nearest_psd": lambda a: of_eigenvalues(lambda w: w.clip(0))((a + _adjoint(a)) / 2),
        "polar": polar,
        "nearest_rotation": rotation,
    }


def _of_scipy(linalg: Any) -> dict[str, Callable[..., Any]]:
    def tridiagonal(lower: Any, diagonal: Any, upper: Any, b: Any) -> Any:
        bands = np.zeros((*diagonal.shape[:-1], 3, diagonal.shape[-1]), diagonal.dtype)
        bands[..., 0, 1:], bands[..., 1, :], bands[..., 2, :-1] = upper, diagonal, lower
        return linalg.solve_banded((1, 1), bands, b)

    return {
        "fractional_matrix_power": lambda a: linalg.fractional_matrix_power(a, 2 / 3),
        "qr": functools.partial(linalg.qr, mode="economic"),
        "qr:pivoting": functools.partial(linalg.qr, mode="economic", pivoting=True),
        "eigh:b": linalg.eigh,
        "eigvalsh:b": linalg.eigvalsh,
        "solve_triangular": functools.partial(linalg.solve_triangular, lower=True),
        "solve_tridiagonal": tridiagonal,
    }


def _peer(library: str, name: str) -> Callable[..., Any] | None:
    if library == "scipy":
        linalg = importlib.import_module("scipy.linalg")
        # Where NumPy has the name, SciPy's is no faster on a stack, and may mean something else.
        same = (
            None if hasattr(np.linalg, name) or hasattr(np, name) else getattr(linalg, name, None)
        )
        return _of_scipy(linalg).get(name, same)
    xp = importlib.import_module(library)
    special = _formulas(xp)
    if library == "torch":
        special["expm"] = xp.linalg.matrix_exp
        special["solve_triangular"] = functools.partial(xp.linalg.solve_triangular, upper=False)
    return special.get(name, getattr(xp.linalg, name, getattr(xp, name, None)))


def prepare(library: str, row: Row) -> tuple[Callable[..., Any], list[Any]] | None:
    """A factor's method is timed together with its factorisation."""
    check, ((*stack, n),) = checks()[row.function], row.shapes
    inputs = _operands(check, n, tuple(stack), row.dtype)
    if library == "hyperfold":
        return functools.partial(check.function, context=None), inputs
    if (function := _peer(library, row.function)) is None:
        return None
    if library == "torch":
        inputs = list(map(importlib.import_module("torch").from_numpy, inputs))
    return function, inputs


def error_of(row: Row, inputs: list[Any], result: Any) -> float:
    """Of the check's identities and against the plain kernels, on at most the last few items."""
    import hyperfold as hf

    check, ((*stack, n),) = checks()[row.function], row.shapes
    results = result if isinstance(result, tuple) else (result,)
    if stack:
        inputs = [x[-3:] if x.shape[:1] == tuple(stack) else x for x in inputs]
        results = tuple(x[-3:] for x in results)
    wide = [np.asarray(x, complex if np.iscomplexobj(x) else float) for x in (*inputs, *results)]
    pairs = list(check.identities(*wide))
    if not pairs:
        plain = check.function(*inputs, context=hf.Context(plugins=["operations", "cpu-scalar"]))
        pairs = [(wide[-1], plain[-1] if isinstance(plain, tuple) else plain)]
    errors = (np.max(abs(x - 1.0 * y)) / max(1, np.max(abs(1.0 * y))) for x, y in pairs)
    return float(max(errors, default=math.nan) / (n * np.finfo(row.dtype).eps))
