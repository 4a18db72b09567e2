"""Solves three real systems, and shows each residual, the kernel used and NumPy's time."""

from __future__ import annotations

import time
import timeit
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import hyperfold

System = tuple[NDArray[np.inexact], NDArray[np.inexact]]


def love_equation(n: int = 1000) -> System:
    """The charge on a parallel-plate capacitor: an integral equation, by Gauss quadrature."""
    points, weights = np.polynomial.legendre.leggauss(n)
    gap = 0.1
    kernel = gap / (np.pi * (gap**2 + np.subtract.outer(points, points) ** 2))
    return np.eye(n) - kernel * weights, np.ones(n)


def multiple_scattering(n: int = 600) -> System:
    """A plane wave among point scatterers, each lit by all the others."""
    places = np.random.default_rng(0).uniform(0, 10, (n, 3))
    distance = np.linalg.norm(places[:, None] - places, axis=-1) + np.eye(n)
    coupling = np.exp(2j * np.pi * distance) / (4 * np.pi * distance) * (1 - np.eye(n))
    return np.eye(n) - coupling, np.exp(2j * np.pi * places[:, 2])


def barycentric_coordinates(count: int = 20_000) -> System:
    """Where one point lies in each of many tetrahedra."""
    corners = np.random.default_rng(0).standard_normal((count, 4, 4))
    corners[:, 3] = 1
    return corners, np.array([0.1, 0.2, 0.3, 1.0])


def milliseconds(solve: Callable[..., object], system: System) -> float:
    time.sleep(0.3)  # The other library's idle threads may still be spinning.
    return 1e3 * min(timeit.repeat(lambda: solve(*system), number=1, repeat=9))


def main() -> None:
    context = hyperfold.default_context()
    for problem in love_equation, multiple_scattering, barycentric_coordinates:
        a, b = problem()
        x = hyperfold.solve(a, b)
        residual = np.abs((a @ x[..., None])[..., 0] - b).max(-1)
        relative = (residual / (np.abs(a).sum(-1).max(-1) * np.abs(x).max(-1))).max()
        assert relative < 30 * len(b) * np.finfo(a.dtype).eps
        how = context.explain(hyperfold.solve, a, b)
        print(problem.__doc__)
        print(f"  system    {a.shape} {a.dtype}")
        print(f"  residual  {relative:.1e} (relative)")
        print(f"  kernel    {how.kernel} from {how.plugin}, on {how.threads} thread(s)")
        print(
            f"  time      {milliseconds(hyperfold.solve, (a, b)):.2f} ms; "
            f"NumPy {milliseconds(np.linalg.solve, (a, b)):.2f} ms\n"
        )


if __name__ == "__main__":
    main()
