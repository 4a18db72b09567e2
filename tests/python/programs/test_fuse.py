"""How a fused function is called, traced again, explained and stored, and how it fails."""

import gc
import math
import pickle
import signal
import weakref
from typing import NamedTuple

import numpy as np
import pytest

import hyperfold as hf
from hyperfold import tasks
from hyperfold._conformance import check as conformance
from programs.conftest import GENERATORS
from programs.items import assert_agree, check, item_by_item
from support import layouts, positive_definite, random

H = np.eye(2, 4)
SCALE = 2.0


@hf.fuse(ranks=(1, 2, 1, 2))
def update(x, p, z, r):
    gain = np.linalg.solve(H @ p @ H.T + r, H @ p).T
    return x + gain @ (z - H @ x), p - gain @ H @ p


def tracks(count):
    p = positive_definite((4, 4), "float64") * np.linspace(1, 2, count)[:, None, None]
    return random((count, 4)), p, random((count, 2)), np.eye(2)


class Pair(NamedTuple):
    low: np.ndarray
    high: np.ndarray


class Spring:
    damping = 0.0

    def __init__(self, k):
        self.k = np.array(k, float)

    @hf.fuse(ranks=(1,))
    def force(self, x):
        return -self.k * x - self.damping


@pytest.mark.parametrize("count", [1, 7, 8, 9, 1000])
def test_stacks_of_any_length_and_layout(runner, count):
    x, p, z, r = tracks(count)
    expected = item_by_item(update.__wrapped__, update.ranks, (x, p, z, r))
    for given in layouts(p):
        assert_agree(update(x, given, z, r, context=runner), expected)


def test_broadcasting_numbers_lists_and_empty_stacks(runner):
    check(lambda a, x: a @ a @ x, (2, 1), random((5, 1, 3, 3)), random((9, 3)), context=runner)
    scaled = hf.fuse(lambda x, s: x * s, ranks=(1, 0))
    for _ in range(2):
        assert scaled(np.ones(2, "float32"), 3, context=runner).dtype == "float32"
        assert scaled([1e8 + 1], 1.0, context=runner) == 1e8 + 1
    assert scaled(np.ones((0, 2)), 1.0, context=runner).shape == (0, 2)


def test_results_do_not_depend_on_threads_or_neighbours():
    x, p, z, r = tracks(5000)
    x[::97, 3] = np.inf
    first, *others = (update(x, p, z, r, context=hf.Context(cpu_threads=n)) for n in (1, 2, 5))
    for other in others:
        np.testing.assert_equal(other, first)
    p[11] = -np.eye(4)
    for found, expected in zip(update(x, p, z, r, errors="nan"), first, strict=True):
        assert np.isnan(found[11]).all()
        np.testing.assert_equal(np.delete(found, 11, 0), np.delete(expected, 11, 0))


def test_a_failure_names_the_item_and_the_line(runner):
    x, p, z, r = tracks(30)
    p[[21, 25]] = -np.eye(4)
    line = update.__wrapped__.__code__.co_firstlineno + 2
    out = np.zeros_like(x), np.zeros_like(p)
    with pytest.raises(
        hf.LinAlgError, match=rf"^update: .* 21 .*test_fuse.py:{line}, .*singular"
    ) as raised:
        update(x, p, z, r, out=out, context=runner)
    assert raised.value.index == (21,)
    assert not out[0].any()


def test_awkward_matrices_get_the_careful_method(runner):
    stack = np.array(
        [[[1, 1], [1, 1 + 2.0**-52]], np.eye(2) * 1e-300, [[0, 1], [1, 0]], [[1, 2], [3, 6]]] * 4
    )
    found = hf.fuse(np.linalg.inv, ranks=2)(stack, errors="nan", context=runner)
    np.testing.assert_allclose(found, hf.inv(stack, errors="nan"), rtol=1e-15)
    norms = hf.fuse(np.linalg.norm, ranks=1)(
        np.outer([0, 1e-200, 1, 1e200], [3, 4]), context=runner
    )
    np.testing.assert_allclose(norms, [0, 5e-200, 5, 5e200], rtol=1e-15)
    graded = hf.fuse(hf.svdvals, ranks=2)([[[1e8, 1], [0, 1e-8]]] * 9, context=runner)
    np.testing.assert_allclose(graded, [[1e8, 1e-8]] * 9, rtol=1e-14)


@pytest.mark.parametrize("n", [6, 16, 17, 60])
def test_larger_matrices(runner, n):
    a = random((9, n, n)) / n + np.eye(n)[::-1]
    check(lambda a, x: np.linalg.solve(a, x) + a.T @ x, (2, 1), a, random((9, n)), context=runner)


def test_it_is_traced_again_only_when_something_has_changed(monkeypatch):
    calls, offset, table = [], np.zeros(2), {"gain": 1.0}

    def helper(x):
        return x * SCALE

    @hf.fuse(ranks=(1,))
    def function(x, power=1):
        calls.append(x.shape)
        return (helper(x) * table["gain"] + offset) ** power

    x = np.ones((3, 2))
    assert function(x)[0, 0] == function(x[0])[0] == function(x.tolist())[0, 0] == 2
    assert len(calls) == 1
    offset[0] = 1
    assert function(x)[0, 0] == 3
    table["gain"] = 2.0
    assert function(x)[0, 0] == 5
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert function(x)[0, 0] == 7
    offset = np.full(2, 4.0)
    assert [function(x, power=power)[0, 0] for power in (2, 1, 2)] == [100, 10, 100]
    assert len(calls) == 6


def test_the_cache_is_bounded():
    function = hf.fuse(lambda x: x + 1, ranks=1)
    for size in range(1, 50):
        function(np.ones(size))
    assert len(function._traces.by_key) == 32


def test_methods(monkeypatch):
    soft, stiff, x = Spring([1]), Spring([5]), np.ones(1)
    assert (soft.force(x), stiff.force(x), soft.force(x)) == (-1, -5, -1)
    soft.k[0] = 2
    monkeypatch.setattr(Spring, "damping", 1.0)
    stiff.damping = 2.0
    assert (soft.force(x), stiff.force(x)) == (-3, -7)
    assert pickle.loads(pickle.dumps(stiff.force))(x) == -7
    alive = weakref.ref(soft)
    del soft
    gc.collect()
    assert alive() is None


def test_one_calls_another_on_a_stack_of_its_own():
    x, p, z, r = tracks(6)
    outer = hf.fuse(lambda x, p: update(x, p, z[0], r), ranks=(2, 3))
    assert_agree(outer(x[None], p[None]), [each[None] for each in update(x, p, z[0], r)])


def test_pickles():
    assert pickle.loads(pickle.dumps(update)) is update
    assert pickle.loads(pickle.dumps(hf.fuse(np.exp, ranks=0)))(0.0) == 1


def test_explain_and_trace(runner):
    function = hf.fuse(lambda a: np.linalg.eigvalsh(a @ a.T) + 1, ranks=2)
    explanation = runner.explain(function, random((50, 3, 3)))
    assert [step.split()[2].rstrip(":") for step in explanation.steps] == [
        "hyperfold.matmul",
        "hyperfold.eigvalsh",
        "hyperfold.add",
    ]
    is_generated = explanation.plugin in GENERATORS
    assert ["splits" in step for step in explanation.steps] == [False, is_generated, False]
    assert explanation.steps[1] in str(explanation)
    with runner.trace() as trace:
        function(random((3, 3)), context=runner)
    assert [event.plugin for event in trace if event.depth == 0] == [explanation.plugin]
    assert ("hyperfold.matmul@1" in {event.operation for event in trace}) != is_generated


def test_a_kernel_that_was_loaded_explicitly_keeps_its_calls():
    path = next(each.path for each in hf.Context().plugins() if each.id == "cpu-scalar")
    context = hf.ContextBuilder(plugins=["operations", *GENERATORS]).load_plugin(path).build()
    with context.trace() as trace:
        update(*tracks(3), context=context)
    assert ("hyperfold.matmul@1", "cpu-scalar") in {
        (event.operation, event.plugin) for event in trace
    }


def test_plans():
    operands = tracks(20)
    plan = hf.default_context().plan(update, *operands)
    for each in plan, pickle.loads(pickle.dumps(plan)):
        np.testing.assert_equal(each(*operands), update(*operands))
    assert plan.inputs[1].shape == (4, 4)
    named = hf.fuse(lambda x, keep: Pair(x.min() * keep, x.max()), ranks=(1, 0))
    for keep in np.ones(()), np.ones((), bool):
        assert hf.default_context().plan(named, np.ones(3), keep)(
            np.arange(3.0), keep
        )._asdict() == {"low": 0, "high": 2}
    solver = hf.default_context().plan("hyperfold.solve_triangular", np.eye(2), np.ones(2), lower=1)
    check(lambda a: solver(a, a[0]), (2,), random((9, 2, 2)) + 4 * np.eye(2))


def test_tasks():
    operands = tracks(20)
    with tasks.Runtime() as runtime:
        stores = [runtime.from_array(each, [7] * each.ndim) for each in operands]
        found = [each.to_array() for each in tasks.apply(update, *stores)]
        bounds = hf.fuse(lambda x, s: Pair(x.min() * s, x.max()), ranks=(1, 0))
        np.testing.assert_equal(
            tasks.apply(bounds, stores[0], 2).low.to_array(), operands[0].min(1) * 2
        )
    assert_agree(found, list(update(*operands)))


def test_a_long_loop_can_be_interrupted(runner):
    forever = hf.fuse(
        lambda x: hf.while_loop(lambda y: y > 0, np.sqrt, x, max_steps=2**32), ranks=0
    )
    forever(0.0, context=runner)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            forever(2.0, context=runner)
    finally:
        signal.signal(signal.SIGALRM, previous)


def changes_a_view(x):
    part = x[:2]
    part += 1
    return x + 1


def changes_a_view_without_axes(x):
    part = x[0, ...]
    part += 1
    return x + 1


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if x[0] > 0 else -x, TypeError, "np.where"),
        (lambda x: math.exp(x[0]), TypeError, "np.exp"),
        (lambda x: x[x > 0], TypeError, "cannot be an index"),
        (lambda x: np.sort(x), TypeError, "cannot trace numpy.sort"),
        (lambda x: x.argmax(), TypeError, r"cannot trace \.argmax"),
        (lambda x: np.add(x, 1, out=np.ones(3)), TypeError, r"x = x \+ y"),
        (lambda x: hf.inv(np.diag(x), errors="nan"), TypeError, "pass those to the fused function"),
        (changes_a_view, TypeError, "has been changed in place"),
        (changes_a_view_without_axes, TypeError, "has been changed in place"),
        (lambda x: np.asarray(x * 1j), TypeError, "np.stack"),
        (lambda x: np.linalg.det(np.array([[x[0]]])), TypeError, "np.stack or np.block"),
        (lambda x: np.outer(x, x).ravel("K"), TypeError, "no order in memory"),
        (lambda x: x.max(initial=0), TypeError, "cannot trace this max: .*initial"),
        (lambda x: hf.scan(lambda c, r: (c, x.__iadd__(r)), 0.0, x), TypeError, "carry it"),
        (lambda x: H @ x, ValueError, "b has 3 elements but a is 2x4"),
        (lambda x: x + np.ones(2), ValueError, "broadcast"),
        (lambda x: x[3], IndexError, "out of bounds"),
    ],
)
def test_a_mistake_names_the_line(function, error, message):
    with pytest.raises(error, match=rf"at test_fuse.py:\d+, .*{message}"):
        hf.fuse(function, ranks=1)(np.ones(3))


def test_wrong_calls():
    escaped = []
    hf.fuse(lambda x: escaped.append(x) or x, ranks=0)(1.0)
    with pytest.raises(TypeError, match="outside the call"):
        escaped[0] + 1
    with pytest.raises(TypeError, match="has ranks for 4"):
        update(np.ones(4))
    with pytest.raises(ValueError, match=r"^update: p has shape \(4,\); expected at least 2 axes"):
        update(*[np.ones(4)] * 4)
    with pytest.raises(ValueError, match="ranks is"):
        hf.fuse(abs, ranks=[5])
    with pytest.raises(ValueError, match="at most 30"):
        hf.fuse(tuple, ranks=1)(np.ones(30))


@pytest.mark.parametrize("plugin", GENERATORS)
def test_conformance(plugin):
    (report,) = conformance(plugin, [0, 1, 2, 3, 5, 8])
    assert report.failures == []
    assert report.served["program.fused@1"] > 1000


def test_constants_behind_base_classes_operators_and_lazy_set_up():
    class Base:
        def gain(self):
            return self.k

        def __getitem__(self, key):
            return self.table[key]

    class Model(Base):
        def gain(self):
            return super().gain() * getattr(self, "extra", 1)

    model, lazy = Model(), None
    model.k, model.table = 1.0, {"a": 1.0}

    @hf.fuse(ranks=0)
    def function(x):
        nonlocal lazy
        lazy = np.ones(()) if lazy is None else lazy
        return x * model.gain() * model["a"] * lazy

    found = [function(1.0)]
    for change in {"k": 2.0}, {"table": {"a": 2.0}}, {"extra": 2}:
        vars(model).update(change)
        found.append(function(1.0))
    lazy = np.full((), 2.0)
    assert [*found, function(1.0)] == [1, 2, 4, 8, 16]


def test_an_integer_that_a_double_cannot_hold_fails(runner):
    gap = hf.fuse(lambda t: t[1] - t[0], ranks=1)
    assert gap(np.array([2**52, 2**52 + 1]), context=runner) == 1
    with pytest.raises(hf.LinAlgError, match="computes with int64 only below"):
        gap(np.array([2**60, 2**60 + 1]), context=runner)


def test_a_result_that_is_larger_than_the_caches(runner):
    a = np.resize(random((1001, 3, 3)), (400_001, 3, 3))
    a[-70] = np.diag([1e-300, 1, 1])
    found = hf.fuse(lambda a: np.linalg.solve(a, a).T, ranks=2)(a, context=runner)
    assert abs(found - np.eye(3)).max() < 1e-9
