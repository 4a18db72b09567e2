"""The Schur and polar decompositions, pivoted QR, and the variants of eigh."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize

import hyperfold as hf
from support import (
    adjoint,
    assert_close,
    assert_orthonormal,
    layouts,
    positive_definite,
    random,
    unitary,
    wide,
)


def awkward(n, dtype):
    q = unitary(n, dtype)
    a = random((n, n), dtype)
    jordan = np.eye(n) + np.eye(n, k=1)
    units = np.geomspace(1, 1e-6, n)
    matrices = [
        a,
        a + a.T,
        a - a.T,
        np.tril(a),
        q,
        np.roll(np.eye(n), 1, 0),
        np.ones((n, n)),
        0 * a,
    ]
    matrices += [q @ jordan @ adjoint(q), np.eye(n) + 1e-7 * a, a * np.outer(units, units)]
    matrices += [np.eye(n, k=1) - np.eye(n, k=-1), np.kron(np.eye(n), [[1, 2], [-3, 1]])[:n, :n]]
    return np.array([*matrices, *random((24, n, n), dtype)], dtype)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 8, 13, 32, 33, 70])
def test_schur_forms_are_standard(context, dtype, n):
    stack = awkward(n, dtype)[: 37 if n < 34 else 13]
    for output in "real", "complex":
        together = hf.schur(stack, output, context=context)
        alone = [(a, *hf.schur(a, output, context=context)) for a in stack[:13]]
        for a, t, z in [*zip(stack, *together, strict=True), *alone]:
            assert_close(wide(z) @ t @ adjoint(z), a, dtype, n)
            assert_orthonormal(z)
            assert not np.tril(t, -1 if np.iscomplexobj(t) else -2).any()
            for k in np.flatnonzero(t.diagonal(-1)):
                assert t[k, k] == t[k + 1, k + 1]
                assert np.sign(t[k, k + 1]) == -np.sign(t[k + 1, k])
                assert k == 0 or t[k, k - 1] == 0


@pytest.mark.parametrize("n", [2, 3, 4, 7, 16, 32])
def test_eigenpairs_of_a_stack_do_not_depend_on_the_neighbours(context, dtype, n):
    stack = awkward(n, dtype)
    values, vectors = hf.eig(stack, context=context)
    for a, w, v in zip(stack, values, vectors, strict=True):
        assert abs(wide(a) @ v - v * w).max() <= 30 * n * np.finfo(dtype).eps * abs(a).max()
        assert_close(np.linalg.norm(v, axis=0), np.ones(n), dtype)
        assert np.iscomplexobj(a) or sorted(w, key=repr) == sorted(w.conj() + 0, key=repr)
    for function in hf.eig, hf.schur:
        forwards, backwards = (function(x, context=context) for x in (stack, stack[::-1]))
        assert [x.tobytes() for x in forwards] == [x[::-1].tobytes() for x in backwards]


def test_a_triangle_keeps_its_eigenvalues_exactly(context):
    a = np.tril(random((20, 6, 6)), -1) + np.diag([1e-300, 1e300, 2, 2, 2, 0])
    t = hf.schur(a, context=context).T
    assert (np.sort(np.diagonal(t, 0, 1, 2)) == [0, 1e-300, 2, 2, 2, 1e300]).all()


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("shape", [(3, 3), (5, 2), (2, 5), (37, 3, 3), (37, 4, 6), (40, 40)])
def test_polar(context, dtype, shape, side):
    a = (random(shape, dtype) + 12 * np.eye(*shape[-2:])).astype(dtype)
    for given in layouts(a):
        for found, expected in zip(
            hf.polar(given, side, context=context), scipy.linalg.polar(wide(a), side), strict=True
        ):
            assert_close(found, expected, n=shape[-1])


def test_the_polar_factor_of_a_singular_matrix_is_unitary(context):
    for a in np.zeros((3, 3)), np.ones((20, 3, 3)):
        u, p = hf.polar(a, context=context)
        assert_orthonormal(u)
        assert_close(u @ p, a)


@pytest.mark.parametrize("n", [1, 2, 3, 6])
def test_the_nearest_rotation_of_a_real_matrix(context, n):
    a = np.concatenate([random((37, n, n)), np.zeros((1, n, n)), np.ones((1, n, n))])
    r = hf.nearest_rotation(a, context=context)
    assert_orthonormal(r)
    assert_close(np.linalg.det(r), np.ones(39), n=n)
    values = np.linalg.svd(a, compute_uv=False)
    values[:, -1] *= np.sign(np.linalg.det(a))
    assert_close((r * a).sum((1, 2)), values.sum(1), n=n)
    assert (hf.nearest_rotation(np.diag([3.0, 2, -1]), context=context) == np.eye(3)).all()


@pytest.mark.parametrize("values", [(3, 2, 1), (1, 1, 1), (1.2, 1.1, 1), (2, 1, 0), (5, 1, 1)])
@pytest.mark.parametrize("angle", [0, 0.3, -2, 3, np.pi])
def test_the_nearest_rotation_of_a_complex_matrix_shares_out_the_phase(context, values, angle):
    a = np.diag(values) * np.exp([1j * angle, 0, 0])
    r = hf.nearest_rotation(a, context=context)
    assert_orthonormal(r)
    assert_close(np.linalg.det(r), 1, n=3)
    best = scipy.optimize.brute(
        lambda x: -np.dot(values, np.cos([*x, angle - x.sum()])),
        [(-np.pi, np.pi)] * 2,
        full_output=True,
    )[1]
    assert np.vdot(r, a).real >= -best - 1e-13


@pytest.mark.parametrize(
    "shape", [(1, 1), (6, 6), (9, 4), (4, 9), (5, 7, 7), (19, 9, 4), (19, 3, 17), (150, 130)]
)
def test_pivoted_qr_chooses_lapacks_columns(context, dtype, shape):
    a = (random(shape, dtype) * np.geomspace(1e-3, 1, shape[-1])).astype(dtype)
    for mode, theirs in ("reduced", "economic"), ("complete", "full"):
        q, r, order = hf.qr(a, mode, pivoting=True, context=context)
        _, expected, expected_order = scipy.linalg.qr(wide(a), mode=theirs, pivoting=True)
        np.testing.assert_array_equal(order, expected_order)
        assert_close(r, expected, n=shape[-2])
        assert_close(wide(q) @ r, np.take_along_axis(a, order[..., None, :], -1), dtype, shape[-2])
        assert_orthonormal(q)
    r, _ = hf.qr(a, "r", pivoting=True, context=context)
    assert_close(r, expected[..., : min(shape[-2:]), :], n=shape[-2])


def test_pivoted_qr_reveals_the_rank_at_any_scale(context):
    a = random((30, 4)) @ random((4, 12))
    sizes = abs(hf.qr(a, pivoting=True, context=context).R.diagonal())
    assert (np.diff(sizes) <= 0).all()
    assert sizes[4] < 1e-14 * sizes[3]
    scales = np.array([1e-200, 1e305, 1e-305, 1, 1e-250])
    assert hf.qr(random((8, 5)) * scales, pivoting=True, context=context).P.tolist() == [
        1,
        3,
        0,
        4,
        2,
    ]


@pytest.mark.parametrize("shape", [(4, 4), (3, 6)])
def test_pivoted_qr_treats_awkward_matrices_in_a_stack_as_it_does_alone(context, dtype, shape):
    a, limits = random((20, *shape), dtype), np.finfo(dtype)
    a[1] = 0
    a[2, :, 1:3] = 0
    a[3] *= limits.max / 64
    a[4] *= limits.tiny * 64
    a[5] *= np.geomspace(limits.tiny * 64, 1, shape[1]).astype(dtype)
    a[6, 0, -1] = np.nan
    q, r, order = hf.qr(a, pivoting=True, context=context)
    assert np.isnan(r[6]).any()
    for i in {*range(20)} - {6}:
        alone = hf.qr(a[i], pivoting=True, context=context)
        np.testing.assert_array_equal(order[i], alone.P)
        sizes = abs(wide(alone.R)).max(0) + limits.tiny
        assert_close(wide(r[i]) / sizes, wide(alone.R) / sizes, dtype, n=16)
        assert_orthonormal(q[i])


@pytest.mark.parametrize("subset", [None, (0, 0), (1, 3)])
@pytest.mark.parametrize("shape", [(4, 4), (37, 5, 5), (40, 40)])
def test_pencils_and_subsets(context, dtype, shape, subset):
    n, a, b = shape[-1], random(shape, dtype), positive_definite(shape, dtype)
    a = a + adjoint(a)
    for given in b, None:
        expected = scipy.linalg.eigh(wide(a), None if given is None else wide(b))[0]
        first, last = subset or (0, n - 1)
        for side, triangle in ("L", np.tril), ("U", np.triu):
            options = {"b": None if given is None else triangle(b), "subset_by_index": subset}
            w, v = hf.eigh(triangle(a), side, **options, context=context)
            for values in w, hf.eigvalsh(triangle(a), side, **options, context=context):
                error = abs(values - expected[..., first : last + 1]).max()
                assert error <= 30 * n * np.finfo(dtype).eps * abs(expected).max()
            weighted = wide(v) if given is None else wide(b) @ v
            assert_close(weighted * w[..., None, :], wide(a) @ v, dtype, 3 * n)
            gram = adjoint(v) @ weighted
            assert_close(gram, np.broadcast_to(np.eye(w.shape[-1]), gram.shape), dtype, n)


def test_mistakes_with_pencils_and_subsets():
    with pytest.raises(hf.LinAlgError, match="b is not positive definite"):
        hf.eigh(np.eye(2), b=-np.eye(2))
    for subset in (1, 0), (0, 2), (0, -1), (0,):
        with pytest.raises(ValueError, match="subset_by_index"):
            hf.eigvalsh(np.eye(2), subset_by_index=subset)
