"""Geometric algebra from its definition: a blade is a word of basis vectors, sorted by swaps."""

import functools

import numpy as np
from hypothesis import strategies as st

from hyperfold.clifford import Assessment

PRODUCTS = [
    "geometric_product",
    "wedge",
    "left_contraction",
    "right_contraction",
    "scalar_product",
    "commutator_product",
    "anti_commutator_product",
]
UNARIES = ["reverse", "grade_involution", "clifford_conjugation", "grade_projection"]


def word(mask):
    return [i for i in range(mask.bit_length()) if mask >> i & 1]


def simplified(signature, letters):
    """The coefficient and mask of a product of basis vectors."""
    p, q, r = signature
    squares = [1] * p + [-1] * q + [0] * r
    letters, sign, at = list(letters), 1, 0
    while at + 1 < len(letters):
        first, second = letters[at : at + 2]
        if first < second:
            at += 1
            continue
        sign *= squares[first] if first == second else -1
        letters[at : at + 2] = [] if first == second else [second, first]
        at = max(at - 1, 0)
    return sign, sum(1 << letter for letter in letters)


@functools.cache
def blade_product(signature, op, a, b):
    sign, mask = simplified(signature, word(a) + word(b))
    if "commutator" in op:
        exchanged = simplified(signature, word(b) + word(a))[0]
        return sign + (exchanged if op.startswith("anti") else -exchanged), mask
    i, j, k = a.bit_count(), b.bit_count(), mask.bit_count()
    kept = {"wedge": i + j, "left_contraction": j - i, "right_contraction": i - j}
    return sign * (k == (kept | {"scalar_product": 0}).get(op, k)), mask


def lanes_of(layout):
    """The lane of each blade that counts, and how many lanes there are."""
    masks = range(1 << sum(layout.signature))
    held = [mask for mask in masks if mask.bit_count() in layout.grades]
    if layout.storage == "canonical":
        return {mask: mask for mask in held}, len(masks)
    return {mask: lane for lane, mask in enumerate(held)}, len(held)


def product_table(op, left, right, output):
    (rows, height), (columns, width), (results, depth) = map(lanes_of, (left, right, output))
    table = np.zeros((height, width, depth))
    for a, row in rows.items():
        for b, column in columns.items():
            sign, mask = blade_product(left.signature, op, a, b)
            if mask in results:
                table[row, column, results[mask]] = sign
    return table


def unary_table(op, input, output):
    (rows, height), (results, width) = lanes_of(input), lanes_of(output)
    table = np.zeros((height, width))
    for mask in rows.keys() & results.keys():
        turned = simplified(input.signature, word(mask)[::-1])[0]
        negated = (-1) ** mask.bit_count()
        signs = [turned, negated, turned * negated, 1]
        table[rows[mask], results[mask]] = signs[UNARIES.index(op)]
    return table


def product(op, left, right, output, a, b):
    return np.einsum("ijk,...i,...j->...k", product_table(op, left, right, output), a, b)


def sandwich(algebra, versor, input, output, v, x):
    full = algebra.layout()
    half = product("geometric_product", versor, input, full, v, x)
    reverse = v @ unary_table("reverse", versor, versor)
    return product("geometric_product", full, versor, output, half, reverse)


class Tabulated:
    """A provider of products from `product_table`, which notes what it is asked."""

    def __init__(self, identity, answer=None):
        self.identity, self.answer = identity, answer or Assessment()
        self.assessed, self.built = [], []

    def assess(self, request):
        self.assessed.append(request)
        return self.answer

    def build(self, request, assessment):
        self.built.append((request, assessment))
        contracts = (*request.inputs, request.output)
        return self.executor(
            product_table(request.operation, *(each.layout for each in contracts)), request.dtype
        )

    def executor(self, table, dtype):
        return functools.partial(np.einsum, "ijk,...i,...j->...k", table.astype(dtype))

    def __reduce__(self):
        return type(self), (self.identity,)


def whole_numbers(shape, dtype="float32", seed=0):
    """Small enough that sums of their products are exact."""
    return np.random.default_rng([seed, *shape]).integers(-4, 5, shape).astype(dtype)


@st.composite
def signatures(draw, least=0, most=5):
    kinds = draw(st.lists(st.integers(0, 2), min_size=least, max_size=most))
    return tuple(map(kinds.count, range(3)))


def layouts(algebra, least=0):
    grades = st.sets(st.integers(0, algebra.n), min_size=least)
    return st.builds(algebra.layout, grades, st.sampled_from(["compact", "canonical"]))
