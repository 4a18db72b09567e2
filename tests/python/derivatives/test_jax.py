"""JAX's arrays, eagerly and under its transformations."""

import gc
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hyperfold as hf
from pages import ROOT
from support import positive_definite, random

A, B = positive_definite((5, 3, 3), "float64"), random((5, 3, 2))


@hf.fuse(ranks=(2, 1))
def whitened(a, x):
    return hf.solve_triangular(np.linalg.cholesky(a), x, lower=True) * np.ones(3), (x > 0).sum()


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit])
@pytest.mark.parametrize(
    "function",
    [
        hf.solve,
        lambda a, b: hf.lstsq(b, a),
        lambda a, b: hf.lu_factor(a).solve(b, trans="T"),
        lambda a, b: hf.norm(hf.scale(a, 2), axis=(0, 2), keepdims=True),
        lambda a, b: hf.matmul(A[0], b, adjoint_a=True),
        lambda a, b: hf.add(a, hf.eye(3, like=a)),
        lambda a, b: hf.is_hermitian(a),
        lambda a, b: whitened(a, b[..., 0]),
    ],
)
@pytest.mark.parametrize("has_64_bits", [True, False])
def test_results_are_jax_arrays_with_numpys_values(function, transform, has_64_bits):
    expected = jax.tree.leaves(function(A, B))
    with jax.enable_x64(has_64_bits):
        found = jax.tree.leaves(transform(function)(jnp.asarray(A), jnp.asarray(B)))
        assert [x.dtype for x in found] == [
            jax.dtypes.canonicalize_dtype(x.dtype) for x in expected
        ]
    for x, y in zip(found, expected, strict=True):
        assert isinstance(x, jax.Array)
        np.testing.assert_allclose(x, y, atol=1e-13 if has_64_bits else 1e-4, rtol=0)


def test_compiled_code_calls_the_kernel_and_not_python():
    compiled = jax.jit(hf.solve).lower(A, B).compile()
    assert compiled.as_text().count("custom_call_target=") == 1
    assert 'custom_call_target="hyperfold_run"' in compiled.as_text()
    vars(hf.default_context())["_tracked_calls"].clear()
    jax.clear_caches()
    gc.collect()
    np.testing.assert_allclose(A @ compiled(A, B), B, atol=1e-13)


@pytest.mark.parametrize("axes", [(0, 0), (None, 0), (0, None), (2, 1)])
def test_vmap_and_its_gradient(axes):
    a = A[0] if axes[0] is None else np.moveaxis(A, 0, axes[0])
    x = B[0, :, 0] if axes[1] is None else np.moveaxis(B[..., 0], 0, axes[1])

    def results(solve):
        def loss(a, x):
            return jnp.sin(jax.vmap(solve, axes)(a, x)).sum()

        return jax.tree.leaves(jax.jit(jax.value_and_grad(loss, (0, 1)))(a, x))

    for found, expected in zip(results(hf.solve), results(jnp.linalg.solve), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-13)


def test_scan_and_hessians():
    def results(module):
        def loss(start):
            return jax.lax.scan(lambda p, a: (module.inv(a + p), module.det(p)), start, A)[1].sum()

        return jax.jit(jax.hessian(loss))(np.eye(3) + 0.1)

    np.testing.assert_allclose(results(hf), results(jnp.linalg), atol=1e-12)


def test_complex_gradients_follow_jaxs_convention():
    a = random((3, 3), "complex128")
    ours, theirs = (jax.grad(lambda a, m=m: abs(m.inv(a)[0, 1]))(a) for m in (hf, jnp.linalg))
    np.testing.assert_allclose(ours, theirs)
    (transposed,) = jax.linear_transpose(lambda x: hf.matmul(a, x), a[0])(a[1])
    np.testing.assert_allclose(transposed, a.T @ a[1])


def test_a_failed_item_is_nan_under_jit_and_raises_outside_it():
    a = jnp.stack([jnp.eye(2), jnp.zeros((2, 2))])
    assert jnp.isnan(jax.jit(hf.inv)(a)).all((1, 2)).tolist() == [False, True]
    with pytest.raises(hf.LinAlgError, match="singular"):
        hf.inv(a)


def test_a_factor_passes_through_jit():
    factor = jax.jit(hf.lu_factor)(A)
    np.testing.assert_allclose(A @ jax.jit(lambda f, b: f.solve(b))(factor, B), B, atol=1e-13)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda a: hf.inv(a.astype(int)), TypeError, r"inv: a is int64.*jnp\.float64"),
        (lambda a: hf.solve(a, a[:, 1:]), ValueError, "solve: b has"),
        (lambda a: hf.solve(a, a[1:]), ValueError, "solve: the stacks do not broadcast"),
        (lambda a: hf.inv(a, out=np.empty_like(A)), TypeError, "use the result instead"),
    ],
)
def test_bad_input_is_named(attempt, error, message):
    with pytest.raises(error, match=message):
        jax.jit(attempt)(A)


def test_the_handlers_structures_are_those_of_xlas_header():
    fields = {
        "Extension Extension_Base": "kind:type",
        "Version Api_Version": "major:major_version minor:minor_version",
        "Metadata Metadata": "version:api_version traits:traits",
        "MetadataExtension Metadata_Extension": "metadata:metadata",
        "ErrorArguments Error_Create_Args": "message:message code:errc",
        "Api Api": "make_error:XLA_FFI_Error_Create",
        "Buffer Buffer": "element:dtype data:data rank:rank extents:dims",
        "Buffers Args": "count:size items:args",
        "Buffers Rets": "count:size items:rets",
        "Scalar Scalar": "value:value",
        "Attributes Attrs": "count:size items:attrs",
        "Frame CallFrame": "api:api inputs:args outputs:rets attributes:attrs",
    }
    elements = "Bool:PRED Int32:S32 Int64:S64 Float16:F16 BFloat16:BF16 Float32:F32 Float64:F64"
    claims = [
        "major_version == XLA_FFI_API_MAJOR && minor_version <= XLA_FFI_API_MINOR",
        "metadata_extension == XLA_FFI_Extension_Metadata",
        "internal_error == XLA_FFI_Error_Code_INTERNAL",
    ]
    for pair in f"{elements} Complex64:C64 Complex128:C128".split():
        claims.append("int(Element::{}) == XLA_FFI_DataType_{}".format(*pair.split(":")))
    for kinds, pairs in fields.items():
        ours, theirs = kinds.split()
        for mine, other in (pair.split(":") for pair in pairs.split()):
            claims.append(f"offsetof({ours}, {mine}) == offsetof(XLA_FFI_{theirs}, {other})")
    source = '#include "xla/ffi/api/c_api.h"\n#include "xla_frame.hpp"\n'
    source += "using namespace hyperfold::xla;\n" + "".join(
        f"static_assert({c});\n" for c in claims
    )
    folders = [f"-I{jax.ffi.include_dir()}", f"-I{ROOT}/python/bindings"]
    command = ["c++", "-std=c++20", "-fsyntax-only", "-xc++", "-", *folders]
    result = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr
