"""The meaning of a fused function: what the plain one returns for each item."""

import contextlib

import numpy as np

import hyperfold as hf


def leaves(nest):
    if isinstance(nest, tuple | list | dict):
        return [
            x for part in (nest.values() if isinstance(nest, dict) else nest) for x in leaves(part)
        ]
    return [] if nest is None else [np.asarray(nest)]


@contextlib.contextmanager
def promotion_of_numpy_2():
    switch = np._set_promotion_state if np.__version__ < "2" else lambda _: None
    switch("weak")
    try:
        yield
    finally:
        switch("legacy")


def item_by_item(function, ranks, operands):
    arrays = list(map(np.asarray, operands))
    stack = np.broadcast_shapes(
        *(a.shape[: a.ndim - r] for a, r in zip(arrays, ranks, strict=True))
    )
    whole = [
        np.broadcast_to(a, stack + a.shape[a.ndim - r :])
        for a, r in zip(arrays, ranks, strict=True)
    ]
    with np.errstate(all="ignore"), promotion_of_numpy_2():
        items = [leaves(function(*(a[i].copy() for a in whole))) for i in np.ndindex(stack)]
    return [np.reshape(parts, stack + parts[0].shape) for parts in zip(*items, strict=True)]


def assert_agree(found, expected, roundings=100):
    """Each item is compared on the scale of its own finite numbers, and the others exactly."""
    assert [(x.dtype, x.shape) for x in leaves(found)] == [(x.dtype, x.shape) for x in expected]
    for x, y in zip(leaves(found), expected, strict=True):
        if y.dtype.kind in "bi":
            np.testing.assert_array_equal(x, y)
            continue
        finite = np.isfinite(y)
        np.testing.assert_array_equal(np.isfinite(x), finite)
        if y.dtype.kind == "f":
            np.testing.assert_array_equal(x[~finite], y[~finite])
        x, y = np.where(finite, x, 0), np.where(finite, y, 0)
        scale = 1 + abs(y).max(tuple(range(1, y.ndim)), keepdims=True, initial=0)
        assert (abs(x - y) <= roundings * np.finfo(y.dtype).eps * scale).all()


def check(function, ranks, *operands, context=None, plain=None):
    found = hf.fuse(function, ranks=ranks)(*operands, context=context)
    assert_agree(found, item_by_item(plain or function, ranks, operands))
    return found
