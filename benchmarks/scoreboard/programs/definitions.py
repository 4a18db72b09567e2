"""The programs, for one item. `xp` is NumPy or jax.numpy, and `loop` a while loop like ours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

MOTION = np.kron([[1.0, 1], [0, 1]], np.eye(2))
NOISE = 0.05 * np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2))
SENSOR = np.eye(2, 4)
# Gives a diffusion tensor's six numbers from the logarithms of 16 signals.
FIT = np.linalg.pinv(np.random.default_rng(1).standard_normal((16, 6)))
MU, LAMBDA = 80.0, 120.0
RANKS = {
    "kalman": (1, 2, 1, 2),
    "stress": (2,),
    "density": (1, 2),
    "rotation": (2,),
    "logarithm": (2,),
    "mmse": (2, 1),
    "diffusion": (1,),
    "plasticity": (2, 0),
}


def programs(xp: Any, loop: Any, solve_lower: Any) -> dict[str, Callable[..., Any]]:
    def kalman(x: Any, p: Any, z: Any, r: Any) -> Any:
        x, p = MOTION @ x, MOTION @ p @ MOTION.T + NOISE
        gain = xp.linalg.solve(SENSOR @ p @ SENSOR.T + r, SENSOR @ p).T
        kept = np.eye(4) - gain @ SENSOR
        return x + gain @ (z - SENSOR @ x), kept @ p @ kept.T + gain @ r @ gain.T

    def stress(f: Any) -> Any:
        return (MU * f + (LAMBDA * xp.log(xp.linalg.det(f)) - MU) * xp.linalg.inv(f).T,)

    def density(x: Any, covariance: Any) -> Any:
        lower = xp.linalg.cholesky(covariance)
        y = solve_lower(lower, x)
        return (-0.5 * y @ y - xp.log(xp.prod(xp.diag(lower))) - 2.5 * np.log(2 * np.pi),)

    def rotation(f: Any) -> Any:
        u, _, vh = xp.linalg.svd(f)
        return (u * xp.where(np.arange(3) == 2, xp.sign(xp.linalg.det(f)), 1) @ vh,)

    def logarithm(a: Any) -> Any:
        w, v = xp.linalg.eigh(a)
        return (v * xp.log(w) @ v.T,)

    def mmse(h: Any, y: Any) -> Any:
        gram = h.conj().T @ h + np.eye(4, dtype="float32") / 8
        return (xp.linalg.solve(gram, h.conj().T @ y),)

    def diffusion(signals: Any) -> Any:
        w = xp.linalg.eigvalsh((FIT @ xp.log(signals))[np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])])
        return w, xp.sqrt(1.5 * xp.sum((w - xp.mean(w)) ** 2) / (w @ w))

    def plasticity(strain: Any, past: Any) -> Any:
        volume = xp.trace(strain)
        trial = 2 * MU * (strain - volume / 3 * np.eye(3))
        size = xp.sqrt(1.5 * xp.sum(trial * trial))

        def state_at(flow: Any) -> Any:
            decay = xp.exp(-20 * (past + flow))
            return flow, size - 3 * MU * flow - (0.5 - 0.25 * decay), 3 * MU + 5 * decay

        flow = loop(
            lambda s: s[1] > 1e-10, lambda s: state_at(s[0] + s[1] / s[2]), state_at(0 * size)
        )[0]
        return (1 - 3 * MU * flow / size) * trial + (LAMBDA + 2 * MU / 3) * volume * np.eye(
            3
        ), past + flow

    return {name: function for name, function in locals().items() if name in RANKS}


def operands(name: str, count: int) -> list[Any]:
    generator = np.random.default_rng(0)

    def normal(*shape: int) -> Any:
        # A longer stack repeats these, which takes far less time to make.
        return generator.standard_normal((min(count, 10_000), *shape))

    def definite(n: int) -> Any:
        a = normal(n, n)
        return a @ a.swapaxes(1, 2) / n + np.eye(n)

    def signal(*shape: int) -> Any:
        return (normal(*shape) + 1j * normal(*shape)).astype("complex64")

    made = {
        "kalman": lambda: [normal(4), definite(4), normal(2), definite(2)],
        "stress": lambda: [np.eye(3) + normal(3, 3) / 10],
        "density": lambda: [normal(5), definite(5)],
        "rotation": lambda: [np.eye(3) + normal(3, 3) / 10],
        "logarithm": lambda: [definite(6)],
        "mmse": lambda: [signal(8, 4), signal(8)],
        "diffusion": lambda: [np.exp(normal(16))],
        "plasticity": lambda: [(definite(3) - 2 * np.eye(3)) / 100, abs(normal()) / 20],
    }[name]()
    return [np.resize(each, (count, *each.shape[1:])) for each in made]
