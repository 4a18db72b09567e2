"""Importing and calling change nothing that belongs to the process."""

import ctypes
import itertools
import os
import platform
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from isolation import isolated

LIBC = ctypes.CDLL(None)
LIBM = ctypes.CDLL("libm.so.6")
# Where the control register lies in a fenv_t, and its bits.
CONTROL_WORD, FLAGS, MODES = {
    "x86_64": (7, 0x3F, {"flush": 0x8040, "round upwards": 0x4000, "trap": 0x0680}),
    "aarch64": (0, 0, {"flush": 1 << 24, "round upwards": 1 << 22, "trap": 0x0700}),
}[platform.machine()]


def float_environment():
    words = (ctypes.c_uint32 * 8)()
    LIBM.fegetenv(words)
    return words


def float_mode():
    return float_environment()[CONTROL_WORD] & ~FLAGS, LIBM.fegetround(), LIBM.fegetexcept()


def toggle(mode):
    words = float_environment()
    words[CONTROL_WORD] = (words[CONTROL_WORD] & ~FLAGS) ^ MODES[mode]
    LIBM.fesetenv(words)


def handler_of(number):
    action = (ctypes.c_void_p * 32)()
    LIBC.sigaction(number, None, action)
    return action[0]


def environment():
    """The C library's, which os.environ does not follow."""
    entries, found = ctypes.POINTER(ctypes.c_char_p).in_dll(LIBC, "environ"), []
    while entries[len(found)] is not None:
        found.append(entries[len(found)])
    return found


def process_state():
    return {
        "floating-point mode": float_mode(),
        "handlers": [handler_of(number) for number in signal.valid_signals()],
        "mask": signal.pthread_sigmask(signal.SIG_BLOCK, []),
        "environment": environment(),
        "affinity": os.sched_getaffinity(0),
        "directory": os.getcwd(),
        "NumPy's error handling": np.geterr(),
        "dlopen flags": sys.getdlopenflags(),
    }


@isolated
def test_importing_and_calling_leave_it_as_it_was():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    before = process_state()
    assert "hyperfold" not in sys.modules
    import hyperfold as hf
    import workloads

    assert process_state() == before
    pinned = {"cpu_threads": min(2, len(before["affinity"])), "pinning_policy": "strict"}
    for folder in {each.folder for each in hf.default_context().plugins() if each.loaded}:
        if folder.startswith("cpu-"):
            context = workloads.build(folder, **pinned)
            for work in workloads.WORKLOADS:
                work(context)
                assert process_state() == before, (folder, work)


@isolated
def test_no_worker_receives_the_programs_signals():
    import hyperfold as hf

    context = hf.Context(cpu_threads=3)
    hf.matmul(np.ones((300, 300)), np.ones((300, 300)), context=context)
    statuses = [path.read_text() for path in Path("/proc/self/task").glob("*/status")]
    masks = [
        int(status.split("SigBlk:")[1].split()[0], 16)
        for status in statuses
        if status.split()[1] == "hyperfold"
    ]
    assert len(masks) == 2
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGCHLD:
        assert all(mask >> (number - 1) & 1 for mask in masks)


@isolated
def test_the_callers_floating_point_mode_is_kept_and_changes_no_result():
    import hyperfold as hf
    import workloads
    from support import BACKENDS, context_of, random

    a, subnormal = random((130, 130)), 1e-310 * random(300_000)
    extremes = np.resize([0.0, 1e308, np.inf], 300_000)

    def results(context):
        out = np.empty_like(subnormal)
        context.submit("hyperfold.add", workloads.product_bindings(subnormal, 0.0, out)).wait()
        found = [
            out,
            hf.matmul(a, a, context=context),
            hf.solve(a, a, context=context),
            hf.add(subnormal, subnormal, context=context),
            hf.sum(subnormal, context=context),
            hf.multiply(extremes, extremes[::-1], context=context),
        ]
        return [each.tobytes() for each in found]

    for backend in BACKENDS:
        expected = results(context_of(backend, 1))
        assert expected[3] == (subnormal + subnormal).tobytes()
        for mode in MODES:
            # Workers that began in the default mode, workers that begin in this one, and none.
            contexts = context_of(backend, 2), context_of.__wrapped__(backend, 3)
            results(contexts[0])
            toggle(mode)
            chosen = float_mode()
            found = [results(each) for each in (*contexts, context_of(backend, 1))]
            kept = float_mode()
            toggle(mode)
            assert (kept, found == [expected] * 3) == (chosen, True), (backend, mode)


IN_ORDER = """
import importlib, sys
for name in sys.argv[1:]:
    module = importlib.import_module(name)
    if name == "hyperfold":
        # libflame then starts, and its symbols are in use, before the next import.
        flame = [each.folder for each in module.default_context().plugins() if "flame" in each.id]
        context = module.Context(plugins=["operations", "cpu-scalar", *flame])
        module.det([[2.0, 1.0], [1.0, 3.0]], context=context)
import hyperfold, numpy, scipy.linalg, torch
a = numpy.random.default_rng(0).standard_normal((100, 100))
for values in (
    hyperfold.svdvals(a),
    hyperfold.svdvals(torch.from_numpy(a), context=context),
    scipy.linalg.svdvals(a),
    torch.linalg.svdvals(torch.from_numpy(a)),
):
    assert numpy.allclose(values.tolist(), numpy.linalg.svd(a, compute_uv=False))
assert sys.float_info.min / 2 > 0
"""


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["hyperfold", "scipy.linalg", "torch"])), ids=" ".join
)
def test_it_can_be_imported_before_or_after_the_other_libraries(order):
    """Each of them brings NumPy in."""
    command = [sys.executable, "-c", IN_ORDER, *order]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
