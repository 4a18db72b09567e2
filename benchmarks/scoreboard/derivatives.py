"""Forward and backward together. Ours runs on PyTorch's tensors, except from an energy."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from scoreboard.rows import Row

FUNCTIONS = (
    "matmul",
    "solve",
    "inv",
    "det",
    "cholesky",
    "qr",
    "eigh",
    "svd",
    "expm",
    "logm",
    "polar",
)
MU, LAMBDA = 80.0, 120.0
MOTION, SENSOR = np.eye(4) + np.eye(4, k=2) / 10, np.eye(2, 4)


def _module(library: str) -> Any:
    if library == "jax":
        importlib.import_module("jax").config.update("jax_enable_x64", True)
    return importlib.import_module({"jax": "jax.numpy", "hyperfold": "numpy"}.get(library, library))


def _function(library: str, name: str) -> Callable[..., Any]:
    """Each returns one array. The peers have no `logm` or `polar` with a gradient."""
    xp = _module(library)
    linalg = importlib.import_module("hyperfold") if library == "hyperfold" else xp.linalg

    def logm(a: Any) -> Any:
        w, v = linalg.eigh(a)
        return v * xp.log(w)[..., None, :] @ v.mT

    def polar(a: Any) -> Any:
        u, _, vh = linalg.svd(a)
        return u @ vh

    special: dict[str, Callable[..., Any]] = {
        "qr": lambda a: linalg.qr(a)[0],
        "eigh": lambda a: linalg.eigh(a)[1],
        "svd": lambda a: linalg.svd(a)[0],
    }
    if library == "hyperfold":
        special["logm"] = functools.partial(linalg.logm, hermitian=True)
        special["polar"] = lambda a: linalg.polar(a)[0]
    else:
        special |= {"logm": logm, "polar": polar, "expm": getattr(linalg, "matrix_exp", None)}
    if library == "jax":
        special["expm"] = importlib.import_module("jax.scipy.linalg").expm
    return special.get(name) or getattr(linalg, name)


def _operands(row: Row) -> list[Any]:
    generator = np.random.default_rng(0)
    a, *rest = (generator.standard_normal(shape) for shape in row.shapes)
    if row.function == "stress_and_tangent":
        return [np.eye(3) + a / 10]
    if row.function == "kalman_likelihood":
        return [np.array([0.3, 0.5]), a]
    n = a.shape[-1]
    a = a / math.sqrt(n)
    if row.function in ("cholesky", "eigh", "logm"):
        a = a @ a.mT + np.eye(n)
    elif row.function in ("solve", "inv", "det"):
        a = a / 3 + np.eye(n)
    return [each.astype(row.dtype) for each in (a, *rest)]


def _energy(xp: Any, f: Any) -> Any:
    """The determinant is written out, which is much faster in both peers."""
    rows = f[0], f[1], f[2]
    volume = xp.log(
        sum(
            rows[0][i] * (rows[1][j] * rows[2][k] - rows[1][k] * rows[2][j])
            for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1))
        )
    )
    return MU / 2 * ((f * f).sum() - 3) - MU * volume + LAMBDA / 2 * volume**2


def _likelihood(xp: Any, scan: Any, noise: Any, series: Any) -> Any:
    """Of one series. The 2×2 inverse is written out, as the determinant above is."""
    motion, sensor, identity = map(xp.asarray, (MOTION, SENSOR, np.eye(4)))

    def step(state: Any, z: Any) -> Any:
        x, p, total = state
        x, p = motion @ x, motion @ p @ motion.T + noise[0] * identity
        s, miss = sensor @ p @ sensor.T + noise[1] * identity[:2, :2], z - sensor @ x
        det = s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0]
        inverse = ((s[0, 0] + s[1, 1]) * identity[:2, :2] - s) / det
        gain = p @ sensor.T @ inverse
        return (
            x + gain @ miss,
            p - gain @ sensor @ p,
            total + miss @ inverse @ miss + xp.log(det),
        ), None

    return scan(step, (identity[0] * 0, identity, noise[0] * 0), series)[0][2]


def _loop(step: Any, state: Any, series: Any) -> Any:
    for z in series:
        state, _ = step(state, z)
    return state, None


@functools.cache
def _program(library: str, name: str) -> Callable[..., Any]:
    xp, package = _module(library), importlib.import_module(library)
    energy = functools.partial(_energy, xp)
    if library == "hyperfold":
        stress = package.grad(energy)
        if name == "stress_and_tangent":
            return package.fuse(lambda f: (stress(f), package.jacobian(stress)(f)), ranks=(2,))
        each = package.fuse(functools.partial(_likelihood, xp, package.scan), ranks=(1, 2))
        gradient = package.grad(each)
        return lambda noise, series: (gradient(noise, series).sum(0),)
    transforms = package.func if library == "torch" else package
    stress = transforms.grad(energy)
    if name == "stress_and_tangent":
        return transforms.vmap(lambda f: (stress(f), transforms.jacfwd(stress)(f)))
    scan = _loop if library == "torch" else package.lax.scan
    each = transforms.vmap(functools.partial(_likelihood, xp, scan), (None, 0))
    return lambda noise, series: (transforms.grad(lambda x: each(x, series).sum())(noise),)


def prepare(library: str, row: Row) -> tuple[Callable[..., Any], list[Any]]:
    operands = _operands(row)
    is_program = row.function not in FUNCTIONS
    function = (_program if is_program else _function)(library, row.function)
    if library == "jax":
        import jax

        def both(*arrays: Any) -> Any:
            result, pullback = jax.vjp(function, *arrays)
            return result, *pullback(result * result)

        compiled = jax.jit(function if is_program else both)
        return lambda *arrays: jax.block_until_ready(compiled(*arrays)), jax.device_put(operands)
    if is_program and library == "hyperfold":
        return function, operands
    import torch

    tensors = [torch.from_numpy(x).requires_grad_(not is_program) for x in operands]
    if is_program:
        return function, tensors
    seed = function(*tensors).detach() ** 2

    def step(*arrays: Any) -> Any:
        result = function(*arrays)
        return result, *torch.autograd.grad(result, arrays, seed)

    return step, tensors


def error_of(row: Row, inputs: list[Any], results: Any) -> float:
    """Against central differences along one direction, in units of 30 times their own error."""
    operands = [np.asarray(x, float) for x in _operands(row)]
    found = [np.asarray(x.detach() if hasattr(x, "detach") else x, float) for x in results]
    direction = np.random.default_rng(1).standard_normal(operands[0].shape)
    if row.function == "stress_and_tangent":
        operands, direction = [operands[0][-1]], direction[-1]
        gradient = np.tensordot(direction, found[1][-1]) + found[0][-1]

        def loss(f: Any) -> Any:
            volume, g = np.log(np.linalg.det(f)), np.linalg.inv(f).T
            return _energy(np, f) + (direction * (MU * f + (LAMBDA * volume - MU) * g)).sum()
    elif row.function == "kalman_likelihood":
        gradient = found[0]
        plain = importlib.import_module("hyperfold")
        each = plain.fuse(functools.partial(_likelihood, np, plain.scan), ranks=(1, 2))

        def loss(noise: Any) -> Any:
            return each(noise, operands[1]).sum()
    else:
        gradient, function = found[1], _function("hyperfold", row.function)

        def loss(a: Any) -> Any:
            # Vectors take the signs of those that were timed.
            result = function(a, *operands[1:])
            return (
                np.copysign(result, found[0]) if row.function in ("qr", "eigh", "svd") else result
            ) * found[0] ** 2

    step = 1e-7
    ends = (loss(operands[0] + sign * step * direction) for sign in (1, -1))
    slope = np.sum(np.subtract(*ends)) / (2 * step)
    return float(abs(slope - (gradient * direction).sum()) / np.linalg.norm(gradient) / 1e-4)
