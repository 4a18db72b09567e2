"""Gaussian-process regression: pick a length scale by evidence, then predict with error bars."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import hyperfold as hf

Array = NDArray[np.float64]
NOISE = 0.1


def truth(x: Array) -> Array:
    return np.sin(x) + 0.5 * np.cos(2.3 * x)


def covariance(x: Array, y: Array, length: float) -> Array:
    return np.exp(-0.5 * (np.subtract.outer(x, y) / length) ** 2)


def fit(x: Array, y: Array, length: float) -> tuple[float, float, hf.CholeskyFactor]:
    """The log evidence less a constant, the length scale, and the covariance's factor."""
    factor = hf.cho_factor(covariance(x, x, length) + NOISE**2 * np.eye(len(x)))
    return -0.5 * (hf.inner(y, factor.solve(y)) + factor.logdet()), length, factor


def main() -> None:
    generator = np.random.default_rng(0)
    x = generator.uniform(0, 40, 1500)
    y = truth(x) + NOISE * generator.standard_normal(len(x))
    evidence, length, factor = max(fit(x, y, length) for length in (0.25, 0.5, 1, 2, 4))

    grid = np.linspace(1, 39, 500)
    cross = covariance(x, grid, length)
    mean = hf.matmul(factor.solve(y), cross)
    explained = hf.norm(hf.solve_triangular(factor.lower, cross, lower=True), axis=0)
    deviation = np.sqrt(1 - explained**2)

    error = hf.norm(mean - truth(grid)) / np.sqrt(len(grid))
    covered = np.mean(abs(mean - truth(grid)) < 2 * deviation)
    print(f"length scale {length}, log evidence {evidence:.1f}, rcond {factor.rcond():.1e}")
    print(f"RMS error {error:.4f}, with noise of {NOISE}; {covered:.0%} within two deviations")
    assert error < NOISE / 3
    assert covered > 0.9


if __name__ == "__main__":
    main()
