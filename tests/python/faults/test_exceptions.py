"""Whatever a kernel, a worker or a callback throws reaches the caller, who can carry on."""

import ctypes
import gc

import numpy as np
import pytest

import hyperfold as hf
import sample_plugin
from extensions import IN0, OUT, context_with, contract, copy, kernel
from hyperfold import tasks
from isolation import assert_a_call_is_right, isolated
from task_libraries import CALLBACK, mapped, python_library

# What tests/plugins/throwing.cpp throws, in its order, and what each becomes.
KINDS = [
    (hf.BackendError, "thrown on purpose"),
    (MemoryError, "out of memory"),
    (hf.BackendError, "an unknown exception"),
]
VALUES = np.arange(200.0)


class Unusual(BaseException):
    def __str__(self):
        raise RuntimeError("it cannot even be shown")


RAISED = [ArithmeticError, MemoryError, StopIteration, KeyboardInterrupt, SystemExit, Unusual]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("throwing")
    arguments = "-std=c++20", "-Wl,--no-as-needed", "-lstdc++"
    return sample_plugin.build(folder, *arguments, source="throwing.cpp")


def controls(manifest):
    return ctypes.CDLL(str(manifest.parent / "libsample.so"))


def ways_to_negate(manifest, x):
    context = hf.ContextBuilder(cpu_threads=4).load_plugin(manifest).build()

    def submit():
        context.submit("sample.negate", {IN0: x, OUT: (out := np.empty_like(x))}).wait()
        return out

    return context, [
        lambda: context.execute("sample.negate", {IN0: x, OUT: np.empty_like(x)}),
        lambda: context.plan("sample.negate", x)(x),
        submit,
    ]


@isolated
def test_a_plugin_that_throws_during_a_call(manifest):
    plugin = controls(manifest)
    for place in b"infer", b"assess", b"prepare", b"run", b"task":
        for kind, (error, message) in enumerate(KINDS):
            # One item shares its tasks between the workers, and a stack shares its items.
            for x in VALUES, np.stack([VALUES] * 40):
                context, ways = ways_to_negate(manifest, x)
                plugin.throw_from(place, kind)
                for negate in ways:
                    with pytest.raises(error, match=message):
                        negate()
                plugin.throw_from(b"", 0)
                assert all(np.array_equal(negate(), -x) for negate in ways)
    assert_a_call_is_right(context)
    gc.collect()
    assert plugin.unreleased_states() == 0


@isolated
def test_a_plugin_that_throws_as_it_is_created(manifest):
    plugin, builder = controls(manifest), hf.ContextBuilder()
    for kind, (_, message) in enumerate(KINDS):
        plugin.throw_from(b"create", kind)
        with pytest.raises(hf.PluginError, match=f"{message}.*nothing was loaded"):
            builder.load_plugin(manifest)
    plugin.throw_from(b"", 0)
    context = builder.load_plugin(manifest).build()
    assert np.array_equal(context.plan("sample.negate", VALUES)(VALUES), -VALUES)


@isolated
def test_a_plugin_that_throws_as_it_cleans_up_is_ignored(manifest):
    plugin = controls(manifest)
    for place in b"release", b"destroy":
        for kind in range(len(KINDS)):
            plugin.throw_from(place, kind)
            assert all(
                np.array_equal(way(), -VALUES) for way in ways_to_negate(manifest, VALUES)[1]
            )
            gc.collect()
            assert plugin.throw_from(b"", 0) > 0
    assert plugin.unreleased_states() == 0


class Trap:
    """Raises what it is armed with."""

    error = None

    def __call__(self, *_):
        if self.error is not None:
            raise self.error

    def assert_passes_through(self, attempt, expected):
        for kind in RAISED:
            self.error = kind()
            with pytest.raises(kind) as caught:
                attempt()
            assert caught.value is self.error
            self.error = None
            assert np.array_equal(attempt(), expected)


@isolated
def test_python_kernels_and_validators():
    trap, x = Trap(), VALUES.astype("float32")
    for context in (
        context_with(contract(validator=trap), kernel()),
        context_with(contract(), kernel(lambda call: trap() or copy(call))),
    ):

        def submit(context=context):
            context.submit("acme.op", {IN0: x, OUT: (out := np.zeros_like(x))}).wait()
            return out

        plan = context.plan("acme.op", x, out=np.zeros_like(x))
        for attempt in (
            lambda c=context: c.execute("acme.op", {IN0: x, OUT: np.zeros_like(x)}),
            lambda plan=plan: plan(x, out=np.zeros_like(x)),
            submit,
        ):
            trap.assert_passes_through(attempt, x)


@isolated
def test_providers():
    assessing, building, running = traps = Trap(), Trap(), Trap()

    class Provider:
        identity = "trapped"

        def assess(self, request):
            return assessing() or hf.Assessment()

        def build(self, request, assessment):
            return building() or (lambda x: running() or np.sqrt(x))

    registry = hf.ExecutorRegistry.default().prepend(Provider())
    for trap in traps:
        trap.assert_passes_through(
            lambda: hf.default_context().plan(hf.sqrt, VALUES, registry=registry)(VALUES),
            np.sqrt(VALUES),
        )


@isolated
def test_task_bodies():
    trap = Trap()
    with tasks.Runtime(context=hf.Context(cpu_threads=3)) as runtime:
        library = runtime.register_library(python_library(callback=trap))
        store = runtime.from_array(VALUES, tile_shape=50)
        trap.assert_passes_through(
            lambda: tasks.add(mapped(library, CALLBACK, store), store).to_array(), 2 * VALUES
        )
