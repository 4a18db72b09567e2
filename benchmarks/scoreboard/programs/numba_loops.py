"""The programs as loops for Numba. Each does a range of items, so that it allocates only once."""

from __future__ import annotations

import math
from typing import Any

import numba
import numpy as np

from scoreboard.programs.definitions import FIT, LAMBDA, MOTION, MU, NOISE

helper = numba.njit(inline="always", fastmath=True, error_model="numpy")
kernel = numba.njit(fastmath=True, error_model="numpy")


@helper
def multiply(a: Any, b: Any, out: Any, m: int, k: int, n: int, transposed: bool) -> None:
    for i in range(m):
        for j in range(n):
            total = 0.0
            for s in range(k):
                total += a[i, s] * (b[j, s] if transposed else b[s, j])
            out[i, j] = total


@helper
def jacobi(a: Any, v: Any, n: int) -> None:
    """Diagonalises `a`, and leaves its eigenvectors in `v`."""
    for i in range(n):
        for j in range(n):
            v[i, j] = i == j
    done = False
    while not done:
        done = True
        for p in range(n):
            for q in range(p + 1, n):
                if a[p, q] ** 2 > 1e-30 * abs(a[p, p] * a[q, q]):
                    done = False
                    half = (a[q, q] - a[p, p]) / 2
                    t = a[p, q] / (half + math.copysign(math.sqrt(half**2 + a[p, q] ** 2), half))
                    c = 1 / math.sqrt(1 + t * t)
                    s, first, second = t * c, a[p, p] - t * a[p, q], a[q, q] + t * a[p, q]
                    for k in range(n):
                        a[p, k], a[q, k] = c * a[p, k] - s * a[q, k], s * a[p, k] + c * a[q, k]
                        v[k, p], v[k, q] = c * v[k, p] - s * v[k, q], s * v[k, p] + c * v[k, q]
                    for k in range(n):
                        a[k, p], a[k, q] = a[p, k], a[q, k]
                    a[p, p], a[q, q], a[p, q], a[q, p] = first, second, 0, 0


@kernel
def kalman(first: int, end: int, arrays: Any) -> None:
    xs, ps, zs, rs, new_x, new_p = arrays
    t, p, kept, gain, x = (
        np.empty((4, 4)),
        np.empty((4, 4)),
        np.empty((4, 4)),
        np.empty((4, 2)),
        np.empty(4),
    )
    for n in range(first, end):
        multiply(MOTION, ps[n], t, 4, 4, 4, False)
        multiply(t, MOTION, p, 4, 4, 4, True)
        for i in range(4):
            x[i] = 0
            for j in range(4):
                p[i, j] += NOISE[i, j]
                x[i] += MOTION[i, j] * xs[n, j]
        a, b, d = p[0, 0] + rs[n, 0, 0], p[0, 1] + rs[n, 0, 1], p[1, 1] + rs[n, 1, 1]
        scale = 1 / (a * d - b * b)
        for i in range(4):
            gain[i, 0], gain[i, 1] = (
                (p[i, 0] * d - p[i, 1] * b) * scale,
                (p[i, 1] * a - p[i, 0] * b) * scale,
            )
            new_x[n, i] = x[i] + gain[i, 0] * (zs[n, 0] - x[0]) + gain[i, 1] * (zs[n, 1] - x[1])
            for j in range(4):
                kept[i, j] = (i == j) - (gain[i, j] if j < 2 else 0)
        multiply(kept, p, t, 4, 4, 4, False)
        multiply(t, kept, p, 4, 4, 4, True)
        multiply(gain, rs[n], t, 4, 2, 2, False)
        for i in range(4):
            for j in range(4):
                new_p[n, i, j] = p[i, j] + t[i, 0] * gain[j, 0] + t[i, 1] * gain[j, 1]


@helper
def cofactor(f: Any, n: int, i: int, j: int) -> Any:
    p, q, r, s = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
    return f[n, p, r] * f[n, q, s] - f[n, p, s] * f[n, q, r]


@kernel
def stress(first: int, end: int, arrays: Any) -> None:
    f, out = arrays
    for n in range(first, end):
        det = (
            f[n, 0, 0] * cofactor(f, n, 0, 0)
            + f[n, 0, 1] * cofactor(f, n, 0, 1)
            + f[n, 0, 2] * cofactor(f, n, 0, 2)
        )
        scale = (LAMBDA * math.log(det) - MU) / det
        for i in range(3):
            for j in range(3):
                out[n, i, j] = MU * f[n, i, j] + scale * cofactor(f, n, i, j)


@kernel
def density(first: int, end: int, arrays: Any) -> None:
    x, covariance, out = arrays
    lower = np.empty((6, 5))  # The last row is the solution.
    for n in range(first, end):
        product, squares = 1.0, 0.0
        for j in range(5):
            inverse = 0.0
            for i in range(j, 6):
                rest = covariance[n, i, j] if i < 5 else x[n, j]
                for k in range(j):
                    rest -= lower[i, k] * lower[j, k]
                if i == j:
                    product, inverse = product * rest, 1 / math.sqrt(rest)
                lower[i, j] = rest * inverse
            squares += lower[5, j] ** 2
        out[n] = -0.5 * (squares + math.log(product)) - 2.5 * math.log(2 * math.pi)


@kernel
def rotation(first: int, end: int, arrays: Any) -> None:
    """From the eigenvectors of FᵀF, which is enough for these well-conditioned matrices."""
    f, out = arrays
    a, v, u = np.empty((3, 3)), np.empty((3, 3)), np.empty((3, 3))
    for n in range(first, end):
        multiply(f[n].T, f[n], a, 3, 3, 3, False)
        jacobi(a, v, 3)
        multiply(f[n], v, u, 3, 3, 3, False)
        for j in range(3):
            scale = 1 / math.sqrt(a[j, j])
            for i in range(3):
                u[i, j] *= scale
        multiply(u, v, out[n], 3, 3, 3, True)


@kernel
def logarithm(first: int, end: int, arrays: Any) -> None:
    given, out = arrays
    a, v, u = np.empty((6, 6)), np.empty((6, 6)), np.empty((6, 6))
    for n in range(first, end):
        for i in range(6):
            for j in range(6):
                a[i, j] = given[n, i, j]
        jacobi(a, v, 6)
        for j in range(6):
            scale = math.log(a[j, j])
            for i in range(6):
                u[i, j] = v[i, j] * scale
        multiply(u, v, out[n], 6, 6, 6, True)


@kernel
def mmse(first: int, end: int, arrays: Any) -> None:
    h, y, out = arrays
    a = np.empty((4, 5), np.complex64)  # The last column is the right-hand side.
    for n in range(first, end):
        for i in range(4):
            for j in range(i, 5):
                total = np.complex64(0.125 if i == j else 0)
                for k in range(8):
                    total += h[n, k, i].conjugate() * (h[n, k, j] if j < 4 else y[n, k])
                for k in range(i):
                    total -= a[k, i].conjugate() * a[k, j] * a[k, k].real
                a[i, j] = np.float32(1) / total.real if i == j else total
        for i in range(3, -1, -1):
            total = a[i, 4]
            for j in range(i + 1, 4):
                total -= a[i, j] * out[n, j]
            out[n, i] = total * a[i, i].real


@kernel
def diffusion(first: int, end: int, arrays: Any) -> None:
    """With the closed form for the eigenvalues."""
    signals, w, anisotropy = arrays
    d = np.empty(6)
    for n in range(first, end):
        d[:] = 0
        for k in range(16):
            value = math.log(signals[n, k])
            for i in range(6):
                d[i] += FIT[i, k] * value
        mean = (d[0] + d[3] + d[5]) / 3
        a, b, c = d[0] - mean, d[3] - mean, d[5] - mean
        squares = a * a + b * b + c * c + 2 * (d[1] ** 2 + d[2] ** 2 + d[4] ** 2)
        det = a * b * c + 2 * d[1] * d[2] * d[4] - a * d[4] ** 2 - b * d[2] ** 2 - c * d[1] ** 2
        radius = math.sqrt(squares / 6)
        angle = math.acos(min(max(det / (2 * radius**3), -1), 1)) / 3
        w[n, 0] = mean + 2 * radius * math.cos(angle + 2 * math.pi / 3)
        w[n, 2] = mean + 2 * radius * math.cos(angle)
        w[n, 1] = 3 * mean - w[n, 0] - w[n, 2]
        anisotropy[n] = math.sqrt(1.5 * squares / (squares + 3 * mean**2))


@kernel
def plasticity(first: int, end: int, arrays: Any) -> None:
    strain, past, out, total = arrays
    for n in range(first, end):
        volume, squares = strain[n, 0, 0] + strain[n, 1, 1] + strain[n, 2, 2], 0.0
        for i in range(3):
            for j in range(3):
                squares += (strain[n, i, j] - (i == j) * volume / 3) ** 2
        size, flow = 2 * MU * math.sqrt(1.5 * squares), 0.0
        while True:
            decay = math.exp(-20 * (past[n] + flow))
            excess = size - 3 * MU * flow - (0.5 - 0.25 * decay)
            if excess <= 1e-10:
                break
            flow += excess / (3 * MU + 5 * decay)
        scale = (1 - 3 * MU * flow / size) * 2 * MU
        for i in range(3):
            for j in range(3):
                out[n, i, j] = scale * strain[n, i, j] + (i == j) * volume * (
                    LAMBDA + (2 * MU - scale) / 3
                )
        total[n] = past[n] + flow


def parallel(name: str) -> Any:
    loop = globals()[name]

    @numba.njit(parallel=True)
    def run(count: int, arrays: Any) -> None:
        threads = numba.get_num_threads()
        for thread in numba.prange(threads):
            loop(count * thread // threads, count * (thread + 1) // threads, arrays)

    return run
