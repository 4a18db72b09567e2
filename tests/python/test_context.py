import json

import numpy as np
import pytest

import hyperfold as hf
from hyperfold import tasks
from support import (
    BACKENDS,
    DEVICE_PLUGINS,
    TUNED,
    context_of,
    positive_definite,
    random,
    run_python,
)


def test_the_quickstart():
    a = np.array([[1, 2], [3, 4]], dtype=np.float32)
    system = np.array([[4, 1 - 1j], [1 + 1j, 3]], dtype=np.complex64)
    rhs = np.array([1 + 2j, 3 - 1j], dtype=np.complex64)
    assert hf.matmul(a, a + 4).tolist() == [[19, 22], [43, 50]]
    np.testing.assert_allclose(hf.solve(system, rhs), [0.1 + 1j, 1.3 - 0.7j], rtol=1e-6)
    np.testing.assert_allclose(
        hf.lu_factor(system).solve(2 * rhs), [0.2 + 2j, 2.6 - 1.4j], rtol=1e-6
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_results_do_not_depend_on_the_thread_count(backend, dtype):
    def bits(function, *operands):
        results = (function(*operands, context=context_of(backend, n)) for n in (1, 2, 3, 7))
        return {
            b"".join(part.tobytes() for part in np.atleast_1d(*r))
            if isinstance(r, tuple)
            else r.tobytes()
            for r in results
        }

    shapes = [
        ((300, 300), (300, 170)),
        ((270, 270), (270,)),
        ((900, 9, 9), (900, 9, 2)),
        ((3, 130, 130), (130, 40)),
    ]
    for left, right in shapes:
        a, b = random(left, dtype), random(right, dtype, seed=1)
        assert len(bits(hf.matmul, a, b)) == len(bits(hf.solve, a, b)) == 1
    a = positive_definite((150, 150) if backend == "cpu-scalar" else (270, 270), dtype)
    for function in hf.cholesky, hf.qr, hf.eigh, hf.svd, hf.eigvals:
        assert len(bits(function, a)) == 1
    long = random(1_000_003, dtype)
    assert len(bits(hf.sum, long)) == len(bits(hf.norm, long)) == len(bits(hf.sqrt, abs(long))) == 1


def test_explain_names_the_kernel_without_running_it(context):
    singular = np.zeros((300, 300), np.float32)
    explanation = context.explain(hf.solve, singular, np.ones(300))
    backend = next((p.id for p in context.plugins() if p.loaded and p.id in TUNED), "cpu-scalar")
    assert {leaf.plugin for leaf in explanation.leaves()} == {backend}
    assert (explanation.backend == hf.BackendKind.CPU_SCALAR) == (backend == "cpu-scalar")
    assert explanation.adaptations == ("a: float32 to float64",)
    assert explanation.scratch_bytes >= 2 * 300 * 300 * 8
    assert "hyperfold.solve@1 in float64" in str(explanation)


def test_explain_lists_the_kernels_that_lost():
    explanation = hf.default_context().explain(hf.matmul, np.eye(3), np.eye(3), adjoint_a=True)
    assert {explanation.plugin, *(kernel.plugin for kernel in explanation.rejected)} == {
        *BACKENDS,
        *DEVICE_PLUGINS,
    }
    assert all(kernel.reason for kernel in explanation.rejected)


def test_the_threshold_keeps_work_on_the_calling_thread():
    a = np.ones((400, 400))
    assert hf.Context(cpu_threads=3).explain(hf.matmul, a, a).threads == 3
    assert (
        hf.Context(cpu_threads=3, parallel_work_threshold=10**9).explain(hf.matmul, a, a).threads
        == 1
    )


def test_python_has_no_fallback():
    for plugins, message in ([], "declares the operation"), (["operations"], "has a kernel"):
        with pytest.raises(hf.BackendError, match=f"^matmul: no loaded plug-in {message}"):
            hf.matmul(np.eye(2), np.eye(2), context=hf.Context(plugins=plugins))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"cpu_threads": -1}, ValueError),
        ({"cpu_threads": 10**6}, ValueError),
        ({"cpu_threads": 1.0}, TypeError),
        ({"cpu_threads": True}, TypeError),
        ({"parallel_work_threshold": -1}, ValueError),
        ({"plugins": "operations"}, TypeError),
        ({"stream_pool_size": 1}, ValueError),
        ({"stream_pool_size": None}, TypeError),
        ({"external_stream": -1}, ValueError),
        ({"external_stream": 2**64}, ValueError),
        ({"external_stream": "0"}, TypeError),
        ({"cuda_devices": -1}, ValueError),
        ({"cuda_devices": []}, ValueError),
        ({"cuda_devices": [0, -1]}, ValueError),
        ({"cuda_devices": True}, TypeError),
        ({"cuda_devices": [0, False]}, TypeError),
        ({"cuda_devices": "0"}, TypeError),
        ({"numa_policy": "on"}, ValueError),
        ({"pinning_policy": None}, ValueError),
        ({"scheduling": "output"}, ValueError),
        ({"cross_device": "copy"}, ValueError),
        ({"threads": 2}, TypeError),
    ],
)
def test_bad_options_are_named(options, error):
    for make in hf.Context, hf.ContextBuilder:
        with pytest.raises(error, match=next(iter(options))):
            make(**options)


def test_a_context_that_was_never_initialised_is_an_error():
    blank = hf.Context.__new__(hf.Context)
    for use in (
        blank.plugins,
        lambda: hf.add(1, 2, context=blank),
        lambda: blank.explain(hf.add, 1, 2),
    ):
        with pytest.raises(RuntimeError, match="before its __init__"):
            use()


def test_an_assignment_that_would_do_nothing_raises():
    context, builder = hf.Context(cpu_threads=1, cuda_devices=[0]), hf.ContextBuilder()
    with tasks.Runtime(context=context) as runtime:
        core, store = runtime.core_library, runtime.from_array([1.0])
        plan, task = context.plan(hf.sqrt, np.ones(2)), core.create_task("hyperfold.sqrt")
        for each in context, builder, plan, context.trace(), runtime, core, store, task:
            for name in *hf.Context.__init__.__kwdefaults__, "cluster_timeout", "provenance":
                with pytest.raises(AttributeError, match=f"{name} cannot be set"):
                    setattr(each, name, 2)
    context.cuda_devices.append(1)
    assert (context.cpu_threads, context.cuda_devices) == (1, [0])


def test_a_subclass_may_have_attributes_of_its_own():
    class Labelled(hf.Context):
        pass

    context = Labelled()
    context.label = "mine"
    assert context.label == "mine"
    with pytest.raises(AttributeError, match=r"make a Context\(cpu_threads=2\)"):
        context.cpu_threads = 2


def test_options_are_kept_as_attributes():
    defaults = {
        "cpu_threads": 0,
        "parallel_work_threshold": 32768,
        "numa_policy": "auto",
        "pinning_policy": "auto",
        "cuda_devices": None,
        "stream_pool_size": 32,
        "external_stream": None,
        "scheduling": "auto",
        "cross_device": "reject",
    }
    values = [8, 65536, "disabled", "disabled", (1, 0), 2, 0, "preferred", "staged_host"]
    chosen = dict(zip(defaults, values, strict=True))
    for options in {}, chosen, {"cuda_devices": 0, "cross_device": "peer_copy"}:
        for context in hf.Context(**options), hf.ContextBuilder(**options).build():
            assert {name: getattr(context, name) for name in defaults} == defaults | options
            assert hf.add(1, 2, context=context) == 3


def test_pinning_binds_the_workers_and_never_the_caller():
    script = """
import os, sys, numpy as np, hyperfold as hf
before, mask = set(os.listdir("/proc/self/task")), os.sched_getaffinity(0)
context = hf.Context(cpu_threads=len(mask), pinning_policy=sys.argv[1])
hf.matmul(np.ones((300, 300)), np.ones((300, 300)), context=context)
workers = [os.sched_getaffinity(int(t)) for t in set(os.listdir("/proc/self/task")) - before]
assert os.sched_getaffinity(0) == mask and len(workers) == len(mask) - 1
assert all(len(cpus) == (1 if sys.argv[1] == "strict" else len(mask)) for cpus in workers)
"""
    for policy in "strict", "disabled":
        assert run_python("-c", script, policy).stderr == ""


def test_calls_without_a_context_share_one_that_is_made_on_first_use():
    script = """
import hyperfold as hf
assert not hf._context.context._standard
hf.add(1, 2)
with hf._context.context._standard[None].trace() as trace:
    hf.add(1, 2)
print(len(trace.events), hf.default_context() is hf._context.context._standard[None])
"""
    assert run_python("-c", script).stdout == "1 True\n"


def test_a_trace_lists_nested_calls_and_saves_them(tmp_path):
    context, a = hf.Context(), np.ones((5, 3, 3))
    with context.trace() as trace:
        hf.matrix_power(a, 4, context=context)
    hf.add(1, 2, context=context)
    outer, *nested = trace
    assert (outer.operation, outer.batch, outer.depth, outer.leaf) == (
        "hyperfold.matrix_power@1",
        5,
        0,
        False,
    )
    assert [(event.operation, event.depth) for event in nested] == [("hyperfold.matmul@1", 1)] * 2
    assert outer.duration >= sum(event.duration for event in nested) > 0
    assert len(trace.summary().splitlines()) == 3
    trace.save(tmp_path / "trace.json")
    saved = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [(e["name"], e["ph"], e["cat"]) for e in saved] == [
        (e.operation, "X", e.plugin) for e in trace
    ]


def test_a_cpu_without_vector_instructions_runs_and_is_told():
    script = (
        "import hyperfold as hf; print(hf.default_context().explain(hf.add, 1, 2).plugin, "
        "hf.add(1, 2))"
    )
    result = run_python("-c", script, HYPERFOLD_DISABLE_CPU_FEATURES="avx2,neon")
    assert result.stdout == "cpu-scalar 3.0\n"
    assert result.stderr.count("its operations run on much slower kernels") == 1


def test_lacking_only_the_widest_instructions_is_not_worth_a_warning():
    result = run_python(
        "-m", "hyperfold", "info", "--json", HYPERFOLD_DISABLE_CPU_FEATURES="avx512f"
    )
    assert result.stderr == ""
    loaded = {plugin["id"] for plugin in json.loads(result.stdout)["plugins"] if plugin["loaded"]}
    usual = {plugin.id for plugin in hf.default_context().plugins() if plugin.loaded}
    assert usual >= {"operations", "clifford", *BACKENDS, *DEVICE_PLUGINS}
    assert loaded == usual - {"cpu-simd-avx512", "cpu-fused-avx512", "clifford-avx512"}


def test_info_shows_the_version_and_each_plugin():
    text = run_python("-m", "hyperfold", "info").stdout
    assert all(word in text for word in (hf.__version__, "operations", *BACKENDS))
