"""Ten qubits in a transverse-field Ising chain: evolve a product state, and watch it entangle."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

import hyperfold as hf

State = NDArray[np.complex128]
QUBITS = 10
STEP, STEPS = 0.25, 12
X = np.array([[0.0, 1], [1, 0]])
Z = np.diag([1.0, -1])


def on_sites(operators: dict[int, NDArray[np.float64]]) -> NDArray[np.float64]:
    return functools.reduce(hf.kron, (operators.get(site, np.eye(2)) for site in range(QUBITS)))


def entropy(state: State, keep: range) -> float:
    """The von Neumann entropy of some qubits, in bits."""
    weights = hf.eigvalsh(hf.partial_trace(state, dims=[2] * QUBITS, keep=keep))
    weights = weights[weights > 1e-14]
    return float(abs(weights @ np.log2(weights)))


def ising_chain() -> NDArray[np.float64]:
    coupling = sum(on_sites({site: Z, site + 1: Z}) for site in range(QUBITS - 1))
    return -coupling - sum(on_sites({site: X}) for site in range(QUBITS))


def evolve(hamiltonian: NDArray[np.float64], state: State) -> tuple[State, list[float]]:
    """The last state, and the entropy of the chain's left half after each step."""
    propagator = hf.expm(hf.scale(hamiltonian, -1j * STEP))
    entropies = []
    for _ in range(STEPS):
        state = hf.matmul(propagator, state)
        entropies.append(entropy(state, range(QUBITS // 2)))
    return state, entropies


def simulate() -> tuple[State, list[float], State, float]:
    """What `evolve` gives; then the same state by way of the energy levels, and the lowest one."""
    hamiltonian = ising_chain()
    start = np.eye(1, 2**QUBITS, dtype=complex)[0]
    energies, modes = hf.eigh(hamiltonian)
    amplitudes = np.exp(-1j * STEP * STEPS * energies) * hf.matmul(modes, start, adjoint_a=True)
    return *evolve(hamiltonian, start), hf.matmul(modes, amplitudes), energies[0]


def main() -> None:
    state, entropies, from_levels, ground_energy = simulate()
    print("time  half-chain entropy")
    for tick, bits in enumerate(entropies, 1):
        print(f"{tick * STEP:4.2f}  {bits:.6f}")
    # The two halves of a pure state are equally entangled.
    assert abs(entropies[-1] - entropy(state, range(QUBITS // 2, QUBITS))) < 1e-9
    assert hf.norm(state - from_levels) < 1e-10
    # The chain's free fermions give its ground energy in closed form.
    assert abs(ground_energy - (1 - 1 / np.sin(np.pi / (4 * QUBITS + 2)))) < 1e-10


if __name__ == "__main__":
    main()
