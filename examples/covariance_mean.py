"""The geometric mean of 2,000 covariance matrices.

It is the point of least summed squared distance to them, in the metric that no change of
coordinates affects. Each step averages the matrices' logarithms as seen from the current guess.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import hyperfold as hf

COUNT, CHANNELS, SAMPLES = 2000, 8, 40
Array = NDArray[np.float64]


def geometric_mean(covariances: Array) -> tuple[Array, int]:
    """Returns the mean, and the steps that it took."""
    mean = covariances.mean(0)
    for steps in range(1, 100):
        whitening = hf.fractional_matrix_power(mean, -0.5, hermitian=True)
        direction = hf.logm(hf.sandwich(whitening, covariances), hermitian=True).mean(0)
        mean = hf.sandwich(hf.sqrtm(mean, hermitian=True), hf.expm(direction, hermitian=True))
        if hf.matrix_norm(direction) < 1e-12:
            return mean, steps
    raise RuntimeError("the mean did not converge")


def main() -> None:
    generator = np.random.default_rng(0)
    mixing = np.eye(CHANNELS) + generator.standard_normal((CHANNELS, CHANNELS)) / 5
    signals = generator.standard_normal((COUNT, CHANNELS, SAMPLES))
    covariances = hf.matmul(signals, signals, adjoint_b=True) / SAMPLES
    mean, steps = geometric_mean(covariances)
    print(f"The geometric mean of {COUNT:,} covariance matrices took {steps} steps.")

    # Its determinant is the geometric mean of theirs, and it follows inversion and mixing.
    assert np.isclose(np.linalg.slogdet(mean)[1], np.linalg.slogdet(covariances)[1].mean())
    assert np.allclose(geometric_mean(np.linalg.inv(covariances))[0], np.linalg.inv(mean))
    mixed, _ = geometric_mean(mixing @ covariances @ mixing.T)
    assert np.allclose(mixed, mixing @ mean @ mixing.T)
    swelling = np.linalg.det(covariances.mean(0)) / np.linalg.det(mean)
    print(f"The plain average has {swelling:.1f} times its determinant.")


if __name__ == "__main__":
    main()
