"""Operands for the functions that are checked and timed, and the residuals of their results."""

from __future__ import annotations

from typing import Any

import numpy as np


def operands(function: str, shape: tuple[int, ...], dtype: str) -> list[np.ndarray]:
    """For a matrix, or a stack of them, of that shape."""
    random = np.random.default_rng(0)

    def draw(shape: tuple[int, ...]) -> np.ndarray:
        values = random.standard_normal(shape, np.float32)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * random.standard_normal(shape, np.float32)
        return values.astype(dtype, copy=False)

    a, n = draw(shape), shape[-1]
    if function in ("add", "matmul"):
        return [a, draw(shape)]
    if function in ("cholesky", "eigh"):
        a = a + a.conj().swapaxes(-1, -2)
    if function != "eigh":
        # Beyond the spectrum of the random part, even at its largest in a long stack.
        a[..., range(n), range(n)] += 6 * n**0.5 + 8
    return [a, draw((*shape[:-1], 1))] if function == "solve" else [a]


def fault(function: str, given: list[np.ndarray], results: list[np.ndarray]) -> str | None:
    """Checks an identity on a random vector, which costs the host n² where the call cost n³."""
    dtype, n = given[0].dtype, given[0].shape[-1]
    wide = np.result_type(dtype, np.float64)
    a, *rest = [array.astype(wide) for array in (*given, *results)]
    v = np.random.default_rng(1).standard_normal((n, 1))
    pairs: list[tuple[Any, Any]]
    match function, rest:
        case "add", [b, c]:
            pairs = [(c, a + b)]
        case "matmul", [b, c]:
            pairs = [(c @ v, a @ (b @ v))]
        case "solve", [b, x]:
            pairs = [(a @ x, b)]
        case "inv", [inverse]:
            pairs = [(a @ (inverse @ v), v)]
        case "cholesky", [lower]:
            pairs = [(lower @ (lower.conj().swapaxes(-1, -2) @ v), a @ v)]
        case "eigh", [values, vectors]:
            pairs = [
                (a @ (vectors @ v), vectors @ (values[..., None] * v)),
                (vectors.conj().swapaxes(-1, -2) @ (vectors @ v), v),
            ]
        case _:
            return f"{function} gave {len(results)} results"
    # LAPACK's bound on the arithmetic, which for halves is in float32, and then their storage.
    allowed = 30 * n * np.finfo(np.result_type(dtype, np.float32)).eps + 4 * np.finfo(dtype).eps
    for found, wanted in pairs:
        if not (error := np.abs(found - wanted).max() / np.abs(wanted).max()) <= allowed:
            return f"the residual is {error:.1e}; expected at most {allowed:.1e}"
    return None
