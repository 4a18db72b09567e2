"""Providers of an algebra's plans, and the boundary around their executors."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import blades
import hyperfold as hf
from blades import Tabulated, layouts, signatures, whole_numbers
from hyperfold.clifford import (
    Assessment,
    ExecutorRegistry,
    Rejected,
    ResourceLimitError,
    ResourceLimits,
    make_algebra,
)

DEFAULT = ExecutorRegistry.default()
ONES = np.ones(4, np.float32)


def served_by(*providers, signature=(2,), **options):
    return make_algebra(*signature, registry=ExecutorRegistry(providers), **options)


def test_the_first_provider_that_accepts_within_the_limits_wins():
    ours = Tabulated("ours")
    refusing, greedy = Tabulated("no", Rejected("never")), Tabulated("big", Assessment(pairs=10**9))
    for registry, expected in [
        (DEFAULT.prepend(ours), "ours"),
        (DEFAULT.append(ours), "catalogue"),
        (DEFAULT.prepend(refusing, greedy), "catalogue"),
        (DEFAULT.prepend(refusing, greedy, ours), "ours"),
    ]:
        assert make_algebra(2, registry=registry).plan_product().provider == expected
    assert refusing.built == greedy.built == []
    assert make_algebra(2).plan_product().provider == "catalogue"


@pytest.mark.parametrize(
    "options",
    [{"resource_limits": ResourceLimits(max_pairs=1)}, {"context": hf.Context(plugins=[])}],
)
def test_an_appended_provider_serves_what_the_catalogue_cannot(options):
    plan = make_algebra(2, registry=DEFAULT.append(Tabulated("ours")), **options).plan_product()
    assert plan.provider == "ours"
    assert np.array_equal(plan(ONES, ONES), make_algebra(2).geometric_product(ONES, ONES))


def test_when_none_is_left_every_reason_is_given():
    refusing, greedy = Tabulated("no", Rejected("never")), Tabulated("big", Assessment(pairs=99))
    limits = ResourceLimits(max_pairs=1)
    algebra = make_algebra(2, registry=DEFAULT.prepend(refusing, greedy), resource_limits=limits)
    with pytest.raises(ResourceLimitError, match=r"no: never; big: it needs 99 pairs.*; .*needs"):
        algebra.plan_product()
    with pytest.raises(hf.BackendError, match="no: never"):
        served_by(refusing).plan_product()


def test_stored_lanes_count_against_the_limits():
    provider = Tabulated("ours")
    algebra = served_by(provider, signature=(40,))
    with pytest.raises(ResourceLimitError, match=f"ours: it needs {2**40} lanes"):
        algebra.plan_unary("reverse", algebra.layout(1, "canonical"))
    assert provider.built == []


def test_build_gets_the_objects_of_assess_once_for_equal_requests():
    provider = Tabulated("ours", Assessment(preparation=object()))
    algebra = served_by(provider, dtype="float64")
    spread = algebra.layout(1, "canonical")
    plan = algebra.plan_product("wedge", spread, spread, algebra.layout(2))
    for _ in range(2):
        algebra.wedge([0, 1, 0, 0], [0, 0, 1, 0], left=spread.canonical(), right=spread)
    ((request, assessment),) = provider.built
    assert request is provider.assessed[0]
    assert assessment is provider.answer
    assert (request.family, request.operation) == ("product", "wedge")
    assert (request.dtype, request.device, request.framework) == ("float64", None, "numpy")
    assert [(each.shape, each.storage) for each in request.inputs] == [((2,), "compact")] * 2
    assert request.output == plan.output
    algebra.to("float64").plan_product("wedge", spread, spread)
    assert len(provider.built) == 2


@given(signature=signatures(most=4), pairwise=st.booleans(), data=st.data())
def test_the_boundary_supplies_storage_and_pairs(signature, pairwise, data):
    algebra = served_by(Tabulated("ours"), signature=signature)
    left, right, output = (data.draw(layouts(algebra)) for _ in range(3))
    plan = algebra.plan_product("geometric_product", left, right, output, pairwise)
    a, b = whole_numbers((2, 3, left.lanes)), whole_numbers((3, right.lanes))
    spread = (a[:, :, None], b) if pairwise else (a, b)
    expected = blades.product("geometric_product", left, right, output, *spread)
    assert np.array_equal(plan(a, b), expected)
    out = np.empty(expected.shape, np.float32)
    assert plan(a.tolist(), b, out=out) is out
    assert np.array_equal(out, expected)


def test_a_moved_or_restored_plan_keeps_its_provider():
    class Picky(Tabulated):
        def assess(self, request):
            return Rejected("too wide") if request.dtype == "float64" else super().assess(request)

    registry = DEFAULT.prepend(Picky("picky"), Tabulated("ours"))
    plan = make_algebra(2, dtype="float64", registry=registry).plan_product()
    for twin in pickle.loads(pickle.dumps(plan)), plan.to("float32"):
        assert twin.provider == "ours"
        assert twin([0, 1, 0, 0], [0, 0, 1, 0]).tolist() == [0, 0, 0, 1]
    with pytest.raises(hf.BackendError, match="picky: too wide; a moved plan keeps its provider"):
        make_algebra(2, registry=registry).plan_product().to("float64")


def returning(executor):
    provider = Tabulated("ours")
    provider.build = lambda request, assessment: executor
    return served_by(provider).plan_product()


@pytest.mark.parametrize(
    ("executor", "error", "message"),
    [
        (lambda a, b: None, TypeError, "is of type NoneType; expected a numpy.ndarray"),
        (lambda a, b: a.astype(float), TypeError, "is float64; expected float32"),
        (lambda a, b: b[:, :3], ValueError, r"has shape \(2, 3\); expected \(2, 4\)"),
        (lambda a, b: a, ValueError, r"has shape \(4,\); expected \(2, 4\)"),
    ],
)
def test_a_wrong_result_is_blamed_on_its_provider(executor, error, message):
    with pytest.raises(error, match=f"ours's result {message}"):
        returning(executor)(ONES, np.ones((2, 4), np.float32))


def test_a_result_is_never_the_callers_operand():
    assert not np.shares_memory(returning(lambda a, b: a)(ONES, ONES), ONES)


@pytest.mark.parametrize("registry", [DEFAULT, DEFAULT.prepend(Tabulated("ours"))])
@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (((4,), (2, 4)), r"left has shape \(4,\) but the plan is pairwise"),
        (((2, 4), (2, 3)), r"right has shape \(2, 3\) but the plan is for \(..., 4\)"),
        (((2, 1, 4), (3, 1, 4)), r"left has shape \(2, 1, 4\) and right has shape \(3, 1, 4\)"),
    ],
)
def test_a_pairwise_error_gives_the_callers_shapes(registry, shapes, message):
    plan = make_algebra(2, registry=registry).plan_product(pairwise=True)
    with pytest.raises(ValueError, match=message):
        plan(*(np.ones(shape, np.float32) for shape in shapes))
