"""Gaussian-process regression: pick a length scale by evidence, then predict with error bars."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import hyperfold as hf

Array = NDArray[np.float64]
NOISE = 0.1
LENGTHS = 0.25, 0.5, 1, 2, 4
GRID = np.linspace(1, 39, 500)


def truth(x: Array) -> Array:
    return np.sin(x) + 0.5 * np.cos(2.3 * x)


def observe(generator: np.random.Generator) -> tuple[Array, Array]:
    x = generator.uniform(0, 40, 1500)
    return x, truth(x) + NOISE * generator.standard_normal(len(x))


def covariance(x: Array, y: Array, length: float) -> Array:
    exponent = np.subtract.outer(x, y)
    exponent *= exponent
    exponent *= -0.5 / length**2
    # Stopping at 1e-35 changes no result, and spares the arithmetic slow subnormal numbers.
    return np.exp(np.maximum(exponent, -80, out=exponent), out=exponent)


def noisy_covariance(x: Array, length: float) -> Array:
    matrix = covariance(x, x, length)
    matrix[np.diag_indices(len(x))] += NOISE**2
    return matrix


def fit(x: Array, y: Array, length: float) -> tuple[float, float, hf.CholeskyFactor]:
    """The log evidence less a constant, the length scale, and the covariance's factor."""
    factor = hf.cho_factor(noisy_covariance(x, length))
    return -0.5 * (hf.inner(y, factor.solve(y)) + factor.logdet()), length, factor


def regress(x: Array, y: Array, grid: Array) -> tuple[float, float, Array, Array]:
    """The best log evidence, its length scale, and the mean and deviation that it predicts."""
    evidence, length, factor = max(fit(x, y, length) for length in LENGTHS)
    cross = covariance(x, grid, length)
    explained = hf.norm(hf.solve_triangular(factor.lower, cross, lower=True), axis=0)
    return evidence, length, hf.matmul(factor.solve(y), cross), np.sqrt(1 - explained**2)


def main() -> None:
    evidence, length, mean, deviation = regress(*observe(np.random.default_rng(0)), GRID)
    error = hf.norm(mean - truth(GRID)) / np.sqrt(len(GRID))
    covered = np.mean(abs(mean - truth(GRID)) < 2 * deviation)
    print(f"length scale {length}, log evidence {evidence:.1f}")
    print(f"RMS error {error:.4f}, with noise of {NOISE}; {covered:.0%} within two deviations")
    assert error < NOISE / 3
    assert covered > 0.9


if __name__ == "__main__":
    main()
