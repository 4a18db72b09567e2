"""Layouts, and the grades that a product reaches."""

import itertools
import math
import pickle

import numpy as np
import pytest

from blades import PRODUCTS, blade_product
from hyperfold.clifford import Layout, make_algebra
from hyperfold.clifford._grades import reachable


def test_lanes_go_by_ascending_mask():
    algebra = make_algebra(3)
    assert algebra.layout().names == ("1", "e1", "e2", "e12", "e3", "e13", "e23", "e123")
    assert algebra.layout((2, 1)).masks == (1, 2, 3, 4, 5, 6)
    assert make_algebra(4).layout(2).names == ("e12", "e13", "e23", "e14", "e24", "e34")


def test_canonical_storage_has_every_lane():
    compact = make_algebra(3).layout(2)
    canonical = compact.canonical()
    assert (canonical.grades, canonical.lanes, canonical.masks) == ((2,), 8, tuple(range(8)))
    assert canonical != compact == canonical.compact()


def test_names_stay_distinct_in_many_dimensions():
    names = make_algebra(12).layout((1, 2)).names
    assert len(set(names)) == 78
    assert {"e12", "e1_2"} < set(names)


def test_a_huge_layout_is_counted_and_not_listed():
    algebra = make_algebra(60, 2, 1)
    assert algebra.layout().lanes == 2**63
    assert algebra.layout(30).lanes == math.comb(63, 30)
    assert algebra.layout(62).masks[0] == 2**62 - 1
    with pytest.raises(MemoryError, match="choose fewer grades"):
        _ = algebra.layout().names


def test_a_layout_is_a_value():
    layout = make_algebra(2, 1).layout([2, np.int64(0), 2], "canonical")
    assert layout.grades == (0, 2)
    assert len({layout, Layout((2, 1, 0), {0, 2}, "canonical")}) == 1
    assert layout != Layout((3, 0, 0), (0, 2), "canonical")
    assert pickle.loads(pickle.dumps(layout)) == layout
    with pytest.raises(AttributeError, match="cannot be changed"):
        layout.grades = (1,)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (((4,),), ValueError, r"Cl\(3,0,0\) has no grade 4; expected 0 to 3"),
        ((-1,), ValueError, "no grade -1"),
        ((range(10**12),), ValueError, "no grade 4"),
        (((1.0,),), TypeError, "expected an integer"),
        ((True,), TypeError, "expected an integer"),
        (("1",), TypeError, "expected an integer"),
        ((1, "dense"), ValueError, "storage is 'dense'; expected one of 'compact', 'canonical'"),
    ],
)
def test_an_impossible_layout_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        make_algebra(3).layout(*arguments)


@pytest.mark.parametrize("op", PRODUCTS)
def test_reachable_grades_are_those_of_the_blades_products(op):
    for signature in (0, 0, 0), (0, 0, 3), (1, 0, 3), (1, 1, 2), (4, 0, 0), (2, 2, 1), (2, 0, 3):
        n = sum(signature)
        found = {pair: set() for pair in itertools.product(range(n + 1), repeat=2)}
        for a, b in itertools.product(range(2**n), repeat=2):
            sign, mask = blade_product(signature, op, a, b)
            if sign:
                found[a.bit_count(), b.bit_count()].add(mask.bit_count())
        for (i, j), grades in found.items():
            assert reachable(signature, op, [i], [j]) == tuple(sorted(grades)), (signature, i, j)
