"""Whether a timed result is right, found in double precision by another route."""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes
import numpy as np

from scoreboard import algebra, derivatives, examples, records
from scoreboard.calls import adjoint
from scoreboard.programs import calls as programs
from scoreboard.rows import Row

_PLAIN = {
    "add": np.add,
    "multiply": np.multiply,
    "divide": np.divide,
    "scale": np.multiply,
    "sqrt": np.sqrt,
    "conjugate": np.conjugate,
    "kron": np.kron,
}


def _wide(x: Any) -> Any:
    return np.asarray(x, complex if np.iscomplexobj(x) else float)


def _size(x: Any) -> Any:
    """The Frobenius norm of each matrix."""
    return np.linalg.norm(x, axis=(-2, -1))


def _exponential_times(a: Any, v: Any) -> Any:
    """Taylor's series, in four steps so that its terms stay small."""
    for _ in range(4):
        term = v
        for k in range(1, 25):
            term = a @ term / (4 * k)
            v = v + term
    return v


def _residual(function: str, a: Any, b: Any, result: Any) -> Any:
    """Relative to the operands. An identity is tried on a random vector, which costs O(n²)."""
    probe = np.random.default_rng(0).standard_normal((a.shape[-1], 1))
    probe /= np.linalg.norm(probe)
    if function in ("matmul", "solve") and b.ndim == 1:
        b, result = b[:, None], result[:, None]
    match function:
        case "matmul":
            probe = np.ones((b.shape[-1], 1)) / math.sqrt(b.shape[-1])
            return _size(result @ probe - a @ (b @ probe)) / (_size(a) * _size(b))
        case "sandwich":
            return _size(result - a @ b @ adjoint(a)) / (_size(a) ** 2 * _size(b))
        case "solve":
            return _size(a @ result - b) / (_size(a) * _size(result))
        case "inv":
            sides = a @ (result @ probe), result @ (a @ probe)
            return np.minimum(*(_size(x - probe) for x in sides)) / (_size(a) * _size(result))
        case "lstsq":
            x = result[0]
            return _size(adjoint(a) @ (a @ x - b)) / (_size(a) * (_size(a) * _size(x) + _size(b)))
        case "pinv":
            return _size(result @ (a @ probe) - probe) / (_size(a) * _size(result))
        case "det":
            return abs(result - np.linalg.det(a)) / abs(result).max()
        case "cholesky":
            return _size(result @ (adjoint(result) @ probe) - a @ probe) / _size(a)
        case "expm":
            return _size(result @ probe - _exponential_times(a, probe)) / _size(result)
        case "qr":
            basis, r = result
            difference = basis @ (np.triu(r) @ probe) - a @ probe
        case "svd":
            basis, values, vh = result
            difference = basis @ (values[..., None] * (vh @ probe)) - a @ probe
        case _:
            values, basis = result
            difference = a @ (basis @ probe) - basis @ (values[..., None] * probe)
    if function == "eig":
        lost = abs(np.linalg.norm(basis, axis=-2) - 1).max()
    else:
        lost = _size(adjoint(basis) @ (basis @ probe) - probe)
    return np.maximum(_size(difference) / _size(a), lost)


def error_of(row: Row, inputs: list[Any], result: Any) -> float:
    """The result's error, in units of the rounding that its size allows."""
    if row.form == "record":
        return records.error_of(row, inputs, result)
    if row.form == "gradient":
        return derivatives.error_of(row, inputs, result)
    if row.form == "program":
        return programs.error_of(row, inputs, result)
    if row.signature:
        return algebra.error_of(row, result)
    epsilon = float(ml_dtypes.finfo(row.dtype).eps)
    result = [_wide(part) for part in result] if isinstance(result, tuple) else _wide(result)
    if not row.shapes:
        function, _ = examples.prepare("numpy", row.function)
        pairs = zip(result, map(_wide, function(*inputs)), strict=True)
        # These chain many operations, whose conditioning costs up to half of the digits.
        return max(abs(x - y).max() / abs(y).max() for x, y in pairs) / math.sqrt(epsilon) * 30
    wide = [_wide(x) for x in inputs]
    a, b = wide[0], wide[-1]
    if row.function in _PLAIN:
        expected = _PLAIN[row.function](*wide)
        return float(np.max(abs(result - expected) / (abs(expected) + 1e-300)) / epsilon)
    match row.function:
        case "sum":
            error = abs(result - a.sum()) / abs(a).sum()
        case "sum_first" | "sum_last":
            axis = 0 if row.function == "sum_first" else -1
            error = np.max(abs(result - a.sum(axis)) / abs(a).sum(axis))
        case "inner":
            error = abs(result - np.vdot(a, b)) / (abs(a) @ abs(b))
        case "norm":
            error = abs(result / math.sqrt((abs(a) ** 2).sum()) - 1)
        case "partial_trace":
            side = len(result)
            expected = np.einsum("ikjk->ij", a.reshape((side,) * 4))
            error = abs(result - expected).max() / (side * abs(a).max())
        case _:
            # Halves are summed in float32, so only their last rounding counts.
            growth = a.shape[-1] if epsilon < 1e-6 else 1 / math.sqrt(a.shape[-1])
            error = np.max(_residual(row.function, a, b, result)) / growth
    return float(error / epsilon)
