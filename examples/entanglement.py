"""Ten qubits in a transverse-field Ising chain: evolve a product state, and watch it entangle."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

import hyperfold as hf

QUBITS = 10
X = np.array([[0.0, 1], [1, 0]])
Z = np.diag([1.0, -1])


def on_sites(operators: dict[int, NDArray[np.float64]]) -> NDArray[np.float64]:
    return functools.reduce(hf.kron, (operators.get(site, np.eye(2)) for site in range(QUBITS)))


def entropy(state: NDArray[np.complex128], keep: range) -> float:
    """The von Neumann entropy of some qubits, in bits."""
    weights = hf.eigvalsh(hf.partial_trace(state, dims=[2] * QUBITS, keep=keep))
    weights = weights[weights > 1e-14]
    return float(abs(weights @ np.log2(weights)))


def main() -> None:
    hamiltonian = -sum(on_sites({site: Z, site + 1: Z}) for site in range(QUBITS - 1))
    hamiltonian -= sum(on_sites({site: X}) for site in range(QUBITS))
    step, steps = 0.25, 12
    propagator = hf.expm(hf.scale(hamiltonian, -1j * step))
    assert hf.is_unitary(propagator)

    start = np.zeros(2**QUBITS, complex)
    start[0] = 1
    state = start
    print("time  half-chain entropy")
    for tick in range(1, steps + 1):
        state = hf.matmul(propagator, state)
        left = entropy(state, range(QUBITS // 2))
        # The two halves of a pure state are equally entangled.
        assert abs(left - entropy(state, range(QUBITS // 2, QUBITS))) < 1e-9
        print(f"{tick * step:4.2f}  {left:.6f}")

    # The same state by another route, and the ground energy from the chain's free fermions.
    energies, modes = hf.eigh(hamiltonian)
    amplitudes = np.exp(-1j * step * steps * energies) * hf.matmul(modes, start, adjoint_a=True)
    assert hf.norm(state - hf.matmul(modes, amplitudes)) < 1e-10
    assert abs(energies[0] - (1 - 1 / np.sin(np.pi / (4 * QUBITS + 2)))) < 1e-10


if __name__ == "__main__":
    main()
