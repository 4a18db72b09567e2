import json
from pathlib import Path

import numpy as np
import pytest

import hyperfold as hf
from hyperfold._conformance import check
from hyperfold._conformance.runner import CHECKS
from hyperfold._conformance.samples import Samples
from support import BACKENDS, SIMD, run_python

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("backend", BACKENDS)
def test_conformance(backend):
    (report,) = check(backend)
    assert report.failures == []
    assert report.passed


def test_the_check_command():
    result = run_python("-m", "hyperfold", "check", "cpu-simd", "--sizes", 2, "--json")
    assert result.returncode == 0
    assert [report["plugin"] for report in json.loads(result.stdout)] == SIMD
    result = run_python("-m", "hyperfold", "check", "cpu-simb")
    assert result.returncode == 2
    assert "there is no such file" in result.stderr


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_at_256_every_leaf_kernel_is_a_tuned_one(dtype):
    context = hf.Context()
    for case in CHECKS:
        operands = [operand.astype(dtype) for operand in case.operands(Samples(256, (), dtype))]
        with context.trace() as trace:
            case.function(*operands, context=context)
        plugins = {event.plugin for event in trace if event.leaf}
        assert plugins
        assert plugins.isdisjoint({"cpu-scalar", "operations"}), case.name
        explained = context.explain(case.function, *operands)
        assert {leaf.plugin for leaf in explained.leaves()}.isdisjoint({"cpu-scalar", "operations"})


def test_a_stacks_scratch_does_not_grow_with_its_length():
    context = hf.Context(cpu_threads=2)
    for function in hf.inv, hf.det, hf.expm, hf.pinv, hf.is_unitary:
        stacks = (
            np.broadcast_to(np.eye(4, dtype=np.float16), (length, 4, 4))
            for length in (10**5, 10**8)
        )
        assert len({context.explain(function, stack).scratch_bytes for stack in stacks}) == 1


@pytest.mark.parametrize(
    "name",
    [
        "entanglement",
        "mmse_detection",
        "gaussian_process",
        "covariance_mean",
        "regulator_gains",
        "kalman_noise",
        "kalman_tracks",
        "plasticity",
        "smoother",
    ],
)
def test_the_examples_confirm_their_own_answers(name):
    result = run_python(EXAMPLES / f"{name}.py")
    assert (result.returncode, result.stderr) == (0, "")
