"""What the host does for acme's kernels, which have no code for any of it.

Usage: python tour.py build/acme.json
"""

import subprocess
import sys

import numpy as np

import hyperfold as hf


def main(manifest: str) -> None:
    context = hf.ContextBuilder(cpu_threads=2).load_plugin(manifest).build()
    random = np.random.default_rng(0)

    print("== A new operation, on a stack of reversed vectors")
    x = np.arange(6, dtype=np.float32).reshape(2, 3)[:, ::-1]
    bindings = {hf.OperandRole.INPUT_0: x, hf.OperandRole.OUTPUT: np.empty((2, 3), np.float32)}
    copied = context.execute("acme.copy@1", bindings)
    np.testing.assert_array_equal(copied, x)
    print(copied)
    print(context.describe("acme.copy@1"))

    print("\n== Batching, broadcasting and threads, with a transposed operand packed")
    a, b = random.standard_normal((5000, 8, 8)), random.standard_normal((8, 8)).T
    np.testing.assert_allclose(hf.matmul(a, b, context=context), a @ b, atol=1e-12)
    print(context.explain(hf.matmul, a, b))

    print("\n== Interleaved complex numbers, split into planes and joined again")
    z = a[0] + 1j * a[1]
    np.testing.assert_allclose(hf.matmul(z, z, context=context), z @ z, atol=1e-12)
    print(context.explain(hf.matmul, z, z))

    print("\n== A shape that acme declines goes to the next kernel")
    print(context.explain(hf.matmul, np.eye(17), np.eye(17)))

    print("\n== matrix_power is made of products, so it now uses acme's")
    with context.trace() as trace:
        power = hf.matrix_power(np.array([[1.0, 1], [1, 0]]), 30, context=context)
    np.testing.assert_equal(power[0, 1], 832040)  # The 30th Fibonacci number.
    print(trace.summary())

    print("\n== The conformance check", flush=True)
    check = [sys.executable, "-m", "hyperfold", "check", manifest, "--sizes", "0", "3", "16", "17"]
    subprocess.run(check, check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
