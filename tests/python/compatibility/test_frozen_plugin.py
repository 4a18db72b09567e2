"""A plug-in and a manifest from each release load and compute, unchanged."""

import numpy as np
import pytest

import hyperfold as hf
from compatibility.frozen import RELEASES, build_plugin
from extensions import IN0, OUT
from support import assert_close, layouts, random


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def manifest(request, tmp_path_factory):
    return build_plugin(request.param, tmp_path_factory.mktemp("veteran"))


@pytest.fixture(params=["veteran.json", "libveteran.so"])
def context(request, manifest):
    builder = hf.ContextBuilder(cpu_threads=3, parallel_work_threshold=0)
    return builder.load_plugin(manifest.with_name(request.param)).build()


def test_prepared_state_scratch_and_nested_calls(context):
    a = np.arange(48.0).reshape(3, 4, 4) % 5
    expected = (2 * a @ a - a + 3 * np.eye(4)) / 2
    attributes = {"coefficients": [2, -1, 3], "scale": 0.5}
    plan = context.plan("veteran.polynomial", a, **attributes)
    for each in layouts(a):
        bindings = {IN0: each, OUT: np.empty_like(a)}
        found = context.execute("veteran.polynomial", bindings, attributes=attributes)
        np.testing.assert_array_equal(found, expected)
        np.testing.assert_array_equal(plan(each), expected)
    np.testing.assert_array_equal(context.plan("veteran.polynomial", a)(a[0]), np.eye(4))


def test_assessments_and_refusals(context):
    bindings = {IN0: np.eye(4), OUT: np.empty((4, 4))}
    explained = context.explain("veteran.polynomial", bindings)
    assert [child.operation for child in explained.children] == ["hyperfold.matmul@1"]
    assert explained.scratch_bytes >= 4 * 4 * 8
    with pytest.raises(hf.BackendError, match="at most 8 coefficients"):
        context.execute("veteran.polynomial", bindings, attributes={"coefficients": range(9)})
    with pytest.raises(ValueError, match="a is 2x3; expected a square matrix"):
        context.infer("veteran.polynomial", np.ones((2, 3)))


def test_inference_batches_strides_and_threads(context):
    x = np.abs(random((5, 40, 9))) + 1
    expected = 3 / np.lib.stride_tricks.sliding_window_view(1 / x, 3, axis=-1).sum(-1)
    plan = context.plan("veteran.harmonic_means", x, window=3)
    for each in layouts(x):
        assert_close(plan(each), expected)
    assert context.infer("veteran.harmonic_means", x.astype("float16")) == (
        (np.float32, (5, 40, 8)),
    )
    with pytest.raises(ValueError, match="the window does not fit"):
        context.plan("veteran.harmonic_means", x, window=10)


def test_a_failure_names_its_item(context):
    x = np.ones((2, 3, 4))
    x[1, 2, 3] = 0
    with pytest.raises(hf.LinAlgError, match="an element is zero") as failure:
        context.plan("veteran.harmonic_means", x)(x)
    assert (failure.value.index, failure.value.pivot) == ((1, 2), 3)
    expected = np.ones((2, 3, 3))
    expected[1, 2] = np.nan
    found = context.plan("veteran.harmonic_means", x, errors="nan")(x)
    np.testing.assert_array_equal(found, expected)


def test_a_contract_that_its_kernel_defines(context):
    found = context.execute("veteran.offset", {IN0: np.array(2.0), OUT: np.arange(3.0)})
    assert found.tolist() == [200, 201, 202]


@pytest.mark.parametrize(
    ("rows", "offset", "served"), [(3, 1, True), (3, -1, False), (4, 0, False)]
)
def test_a_kernel_for_a_built_in_operation(context, rows, offset, served):
    a = np.arange(rows * 5.0).reshape(rows, 5)
    assert hf.trace(a, offset, context=context) == np.trace(a, offset)
    assert (context.explain(hf.trace, a, offset).plugin == "veteran") == served


def test_its_descriptions(context):
    (kernel,) = context.describe("veteran.polynomial").implementations
    numerics = kernel.numerics
    assert kernel.provenance == hf.ExtensionProvenance("native", "veteran", "1.0")
    assert (numerics.algorithm, numerics.stability) == ("Horner", "conditionally_stable")
    assert numerics.precision.mode == "native"
    assert numerics.precision.reduction_order == "library_defined"
    assert numerics.complexity.work.canonical == "multiply(8,power(dim(0,0),3))"
    assert numerics.parameters == (hf.AlgorithmParameter("most", 8, "coefficients"),)
    assert context.describe("veteran.harmonic_means").numerics.requirements == (
        hf.NumericalRequirement(
            "nonzero", [IN0], "defined_result", "checked", "each element is inverted"
        ),
    )


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name)
def test_programs_and_internal_operations(release, tmp_path):
    context = hf.ContextBuilder().load_plugin(build_plugin(release, tmp_path)).build()
    assert context.describe("veteran.harmonic_means").internal
    a, b = random((50, 4, 3)), random((50, 5, 3))
    product = hf.fuse(lambda a, b: a[1:] @ b.T, ranks=(2, 2))
    assert_close(product(a, b, context=context), a[:, 1:] @ b.swapaxes(1, 2))
    explained = context.explain(product, a, b)
    assert (explained.plugin, explained.steps) == ("veteran", ("handed on whole",))
    longer = hf.fuse(lambda a: np.exp(a) + 1, ranks=(2,))
    assert_close(longer(a, context=context), np.exp(a) + 1)
    assert context.explain(longer, a).plugin != "veteran"
