"""Repeating anything takes no more memory, threads, descriptors or references."""

import contextlib
import ctypes
import gc
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np

import hyperfold as hf
import sample_plugin
import workloads
from isolation import isolated

# malloc counts what its per-thread caches hold as in use, and each arena has some overhead.
# coverage.py must stay out too, since it keeps a record for every thread that has ever run.
isolated = isolated(
    GLIBC_TUNABLES="glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1",
    COVERAGE_PROCESS_CONFIG="",
)

X = np.eye(4) + 1


class MallocStatistics(ctypes.Structure):
    _fields_ = (("values", ctypes.c_size_t * 10),)


def allocated_bytes():
    statistics = ctypes.CDLL(None).mallinfo2
    statistics.restype = MallocStatistics
    values = statistics().values
    mapped, in_arenas = values[4], values[7]
    return mapped + in_arenas


def usage(threads, watched):
    gc.collect()
    # Idle threads leave by themselves. One that never does is a leak, which shows as a hang.
    while len(os.listdir("/proc/self/task")) > threads:
        time.sleep(0.01)
    gc.collect()
    # The interpreter's cache of attributes keeps up to 4096 names alive.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    return {
        "bytes": allocated_bytes(),
        "Python blocks": sys.getallocatedblocks(),
        "mappings": len(Path("/proc/self/maps").read_bytes().splitlines()),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "references": sum(map(sys.getrefcount, [None, X, X.dtype, np.ndarray, *watched])),
    }


def assert_no_leak(function, times, *watched):
    """A leak grows in every round, by at least malloc's least block for each run. A cache fills."""
    gc.freeze()  # Collections then skip what the imports made.
    threads, runs = len(os.listdir("/proc/self/task")), times // 2
    bounds = {"bytes": min(16 * runs, 16384), "descriptors": 1}
    function()
    rounds = [usage(threads, watched)]
    while len(rounds) < 20:
        for _ in range(runs):
            function()
        rounds.append(usage(threads, watched))
        before, after = rounds[-2:]
        if len(rounds) > 2 and all(
            after[name] - before[name] < bounds.get(name, min(runs // 2, 100)) for name in after
        ):
            return
    raise AssertionError(function, rounds[-2:])


@isolated
def test_the_check_notices_the_smallest_leak_of_each_kind():
    malloc, increase = ctypes.CDLL(None).malloc, ctypes.pythonapi.Py_IncRef
    for leak in (
        lambda: malloc(1),
        lambda: increase(ctypes.py_object(X)),
        lambda: increase(ctypes.py_object(object())),
        lambda: os.dup(0),
    ):
        with contextlib.suppress(AssertionError):
            assert_no_leak(leak, 40)
            raise SystemExit("a leak went unnoticed")


@isolated
def test_a_million_calls():
    context = hf.Context(cpu_threads=1)
    out, plan, factor = X.copy(), context.plan(hf.matmul, X, X), hf.lu_factor(X)

    def ten_calls():
        hf.add(X, X), hf.scale(X, 2.0), hf.matmul(X, X, out=out, context=context), hf.det(X)
        hf.solve(X, X), hf.sum(X), hf.inner(X, X), hf.slogdet(X), plan(X, X), plan(X, X, out=out)

    assert_no_leak(ten_calls, 100_000, context, out, plan)
    assert_no_leak(lambda: factor.solve(X), 1000, factor)


@isolated
def test_calls_that_fail():
    context, singular, integers = hf.Context(cpu_threads=1), 0 * X, X.astype(int)
    plan, empty = context.plan(hf.inv, X), hf.Context(plugins=[])
    bindings = {hf.OperandRole.INPUT_0: singular, hf.OperandRole.OUTPUT: X.copy()}
    failures = [
        (hf.LinAlgError, lambda: hf.inv(singular)),
        (hf.LinAlgError, lambda: plan(singular)),
        (hf.LinAlgError, lambda: context.submit("hyperfold.inv", bindings).wait()),
        (ValueError, lambda: hf.matmul(X, X[:3], context=context)),
        (ValueError, lambda: hf.matmul(X, X, out=X)),
        (ValueError, lambda: context.plan(hf.matmul, X, X[:3])),
        (TypeError, lambda: hf.add(X, integers)),
        (hf.BackendError, lambda: hf.add(X, X, context=empty)),
    ]

    def fail_in_each_way():
        for error, function in failures:
            with contextlib.suppress(error):
                function()
                raise AssertionError(function)

    assert_no_leak(fail_in_each_way, 400, context, singular, integers, hf.LinAlgError)


@isolated
def test_a_thousand_contexts():
    a = np.ones((2, 40_000))

    def use_a_context():
        context = hf.Context(cpu_threads=2, plugins=["operations", "cpu-scalar"])
        assert context.plan(hf.sum, a, axis=1)(a).tolist() == [40_000] * 2

    assert_no_leak(use_a_context, 1000, a)


@isolated
def test_loading_plugins(tmp_path):
    manifest = sample_plugin.build(tmp_path)
    (tmp_path / "broken.json").write_text('{"id": ')

    def load():
        builder = hf.ContextBuilder(plugins=[]).load_plugin(manifest)
        for rejected in manifest, tmp_path / "broken.json", tmp_path / "absent.so":
            with contextlib.suppress(hf.PluginError):
                builder.load_plugin(rejected)
        assert builder.build().operations()

    assert_no_leak(load, 200)


@isolated
def test_each_way_of_using_a_context():
    for folder in {each.folder for each in hf.default_context().plugins() if each.loaded}:
        if folder.startswith("cpu-"):
            context = workloads.build(folder, cpu_threads=1)
            natives = workloads.multiply, workloads.factor, workloads.decompose, workloads.fail
            for work in natives if folder != "cpu-simd" else workloads.WORKLOADS:
                assert_no_leak(lambda: work(context), 40, context, workloads.A)  # noqa: B023


@isolated
def test_short_lived_threads():
    context = hf.Context(cpu_threads=1)

    def call_on_a_new_thread():
        thread = threading.Thread(target=workloads.factor, args=(context,))
        thread.start()
        thread.join()

    assert_no_leak(call_on_a_new_thread, 200, context)
