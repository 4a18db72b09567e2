"""Factorisations at sizes that span several panels, with ragged edges."""

import numpy as np
import pytest

import hyperfold as hf
from support import TUNED, adjoint, assert_close, assert_small, context_of, norm1, random, wide

SIMD = [backend for backend in TUNED if "simd" in backend]


@pytest.fixture(params=SIMD, scope="session")
def backend(request):
    return request.param


def on_any_threads(backend, function, *operands, **options):
    """The result, which must not depend on the number of threads."""
    first, *others = (
        function(*operands, **options, context=context_of(backend, threads))
        for threads in (1, 2, 5)
    )
    for other in others:
        np.testing.assert_equal(other, first)
    return first


@pytest.mark.parametrize("shape", [(17, 17), (67, 67), (331, 331), (700, 45), (45, 700), (150, 97)])
def test_qr(backend, dtype, shape):
    a = random(shape, dtype)
    for mode in "reduced", "complete":
        q, r = on_any_threads(backend, hf.qr, a, mode)
        assert_small(wide(q) @ r - a, norm1(a), max(shape), dtype)
        assert_small(adjoint(wide(q)) @ q - np.eye(q.shape[1]), 1, max(shape), dtype)
        assert not np.tril(r, -1).any()
    compact = on_any_threads(backend, hf.qr, a, "raw")
    for found, expected in zip(compact, np.linalg.qr(wide(a), "raw"), strict=True):
        assert_close(found, expected, n=max(shape))


def test_qr_is_accurate_in_each_column_whatever_its_scale(backend, dtype):
    reach = np.finfo(dtype).maxexp * 3 // 4
    scales = np.ldexp(1.0, np.random.default_rng(0).integers(-reach, reach, 70))
    a = random((90, 70), dtype)
    a[:, 20], a[:, 41] = 0, a[:, 3]
    q, r = hf.qr((a * scales).astype(dtype), context=context_of(backend))
    assert_small(wide(q) @ (r / scales) - a, norm1(a), 90, dtype)
    assert_small(adjoint(wide(q)) @ q - np.eye(70), 1, 90, dtype)
