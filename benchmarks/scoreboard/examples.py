"""The work of the four programs in examples/, and the same steps in NumPy and SciPy."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np


def _example(name: str) -> ModuleType:
    folder = str(Path(__file__).parents[2] / "examples")
    if folder not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def _kalman_step(state: Any, spread: Any, seen: Any, sensor_noise: Any) -> tuple[Any, Any]:
    model = _example("kalman_tracks")
    motion, sensor = model.MOTION, model.SENSOR
    state = state @ motion.T
    spread = motion @ spread @ motion.T + model.PROCESS_NOISE
    projected = sensor @ spread
    gain = np.linalg.solve(projected @ sensor.T + sensor_noise, projected).mT
    state = state + np.einsum("nij,nj->ni", gain, seen - state @ sensor.T)
    kept = np.eye(4) - gain @ sensor
    return state, kept @ spread @ kept.mT + gain @ sensor_noise @ gain.mT


def _detect(channel: Any, received: Any, noise: float) -> tuple[Any, Any]:
    adjoint = channel.conj().mT
    inverse = np.linalg.inv(adjoint @ channel + noise * np.eye(4, dtype=channel.dtype))
    return inverse @ (adjoint @ received), noise * np.diagonal(inverse, axis1=-2, axis2=-1).real


def _regress(x: Any, y: Any, grid: Any) -> tuple[Any, ...]:
    from scipy import linalg

    model = _example("gaussian_process")
    fits = []
    for length in model.LENGTHS:
        # The transpose is in LAPACK's order, so it is factored in place.
        matrix = model.noisy_covariance(x, length).T
        factor = linalg.cho_factor(matrix, lower=True, overwrite_a=True, check_finite=False)
        weights = linalg.cho_solve(factor, y, check_finite=False)
        fits.append((-0.5 * y @ weights - np.log(factor[0].diagonal()).sum(), length, factor[0]))
    evidence, length, lower = max(fits)
    cross = model.covariance(x, grid, length)
    mean = linalg.cho_solve((lower, True), y, check_finite=False) @ cross
    explained = linalg.solve_triangular(lower, cross, lower=True, check_finite=False)
    return evidence, length, mean, np.sqrt(1 - np.einsum("ij,ij->j", explained, explained))


def _simulate() -> tuple[Any, ...]:
    from scipy import linalg

    model = _example("entanglement")
    sites = range(model.QUBITS)

    def on_sites(operators: dict[int, Any]) -> Any:
        return functools.reduce(np.kron, (operators.get(site, np.eye(2)) for site in sites))

    coupling = sum(on_sites({site: model.Z, site + 1: model.Z}) for site in sites[:-1])
    hamiltonian = -coupling - sum(on_sites({site: model.X}) for site in sites)
    state = np.eye(1, len(hamiltonian), dtype=complex)[0]
    energies, modes = np.linalg.eigh(hamiltonian)
    amplitudes = np.exp(-1j * model.STEP * model.STEPS * energies) * (state @ modes)
    propagator = linalg.expm(-1j * model.STEP * hamiltonian)
    entropies = []
    for _ in range(model.STEPS):
        state = propagator @ state
        halves = state.reshape(2 ** (model.QUBITS // 2), -1)
        weights = np.linalg.eigvalsh(halves @ halves.conj().T)
        weights = weights[weights > 1e-14]
        entropies.append(abs(weights @ np.log2(weights)))
    return state, entropies, modes @ amplitudes, energies[0]


def _inputs(name: str) -> list[Any]:
    model = _example(name)
    generator = np.random.default_rng(0)
    normal = generator.standard_normal
    match name:
        case "kalman_tracks":
            roots = [normal((model.TRACKS, n, n)) for n in (4, 2)]
            spread, noise = (root @ root.mT + np.eye(root.shape[-1]) for root in roots)
            return [normal((model.TRACKS, 4)), spread, normal((model.TRACKS, 2)), noise]
        case "mmse_detection":
            shapes = [(model.CHANNELS, model.ANTENNAS, 2 * n) for n in (model.STREAMS, 1)]
            return [*(normal(shape, np.float32).view(np.complex64) for shape in shapes), 0.1]
        case "gaussian_process":
            return [*model.observe(generator), model.GRID]
    return []


_WAYS = {
    "kalman_tracks": ("step", _kalman_step),
    "mmse_detection": ("detect", _detect),
    "gaussian_process": ("regress", _regress),
    "entanglement": ("simulate", _simulate),
}


def prepare(library: str, name: str) -> tuple[Callable[..., Any], list[Any]] | None:
    ours, theirs = _WAYS[name]
    if library == "hyperfold":
        return getattr(_example(name), ours), _inputs(name)
    return (theirs, _inputs(name)) if library == "numpy" else None
