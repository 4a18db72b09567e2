"""Every function's derivative against finite differences, to second order in each framework."""

import functools

import numpy as np
import pytest
import scipy.special

import hyperfold as hf
from derivatives.modes import Hyperfold, along_a_line, assert_matches_differences
from hyperfold._conformance.runner import CHECKS
from hyperfold._conformance.samples import Samples
from hyperfold._derivatives.registry import REASONS, TANGENTS, TRANSPOSES, name_of
from hyperfold._functions.checks import ALL, DEFINITE, NONE, SQUARE, Check, one
from hyperfold._functions.record import FUNCTIONS
from support import random

# Why a function, or a function with an option, is not in the table.
LEFT_OUT = {
    "LUFactor.rcond": "it may be an estimate",
    "CholeskyFactor.rcond": "it may be an estimate",
    "schur": "its order and its signs are not fixed",
    "qr raw": "its results are reflectors",
    "pack_complex32": "it only rounds",
    "unpack_complex32": "it only widens",
}


def case(function, operands, unique=ALL, **options):
    return Check(function.__name__, functools.partial(function, **options), operands, unique=unique)


def factored(factorise, method, **options):
    def through(a, *rest, context):
        return getattr(factorise(a), method)(*rest, **options)

    through.__name__ = f"{factorise._record.result.__name__}.{method}"
    return through


def cho_factor(a, context):
    return hf.cho_factor(a).lower


def lstsq(a, b, **options):
    """Without the residuals, which these cases lack."""
    return hf.lstsq(a, b, **options)[::3]


def with_a_gap(s):
    u, _, vh = np.linalg.svd(s.matrix(1, 0), full_matrices=False)
    return [u * np.geomspace(2, 0.1, s.n) @ vh]


def system(*shape):
    return lambda s: [s.invertible(), s.array(s.n, *shape, batched=bool(shape))]


# What the records' own checks do not reach.
MORE = [
    case(cho_factor, DEFINITE),
    case(factored(hf.cho_factor, "logdet"), DEFINITE),
    case(factored(hf.lu_factor, "solve"), system()),
    case(factored(hf.lu_factor, "solve", trans="T"), system(2)),
    case(hf.det, lambda s: [s.array(2, 2)]),
    case(hf.det, lambda s: [s.array(5, 5)]),
    case(hf.matmul, lambda s: [s.array(s.n, batched=False), s.matrix()]),
    case(hf.matmul, lambda s: [s.matrix(), s.array(s.n, batched=False)]),
    case(hf.kron, lambda s: [s.array(2, batched=False), s.array(3, batched=False)]),
    case(hf.sandwich, lambda s: [s.matrix(), s.matrix()]),
    case(hf.sum, SQUARE, axis=(0, 2), keepdims=True),
    case(hf.cross, lambda s: [s.array(3, 2), s.array(3, 2)], axis=-2),
    case(hf.tensordot, lambda s: [s.array(3, 4), s.array(4, 3)], axes=((2, 1), (1, 2))),
    *(case(hf.matrix_norm, SQUARE, ord=order) for order in (2, -2, 1, -1, -np.inf)),
    *(case(hf.vector_norm, SQUARE, ord=order) for order in (0, 0.5, -1, np.inf)),
    *(case(hf.cond, one("invertible"), p=order) for order in (-2, "nuc", 1, -np.inf)),
    case(hf.pinv, with_a_gap, rcond=0.1),
    case(hf.pinv, lambda s: [with_a_gap(s)[0].mT], rcond=[0.1, 0.01]),
    case(lstsq, lambda s: [*with_a_gap(s), s.array(s.n + 1, 2)], rcond=0.1),
    case(lstsq, lambda s: [s.invertible(0, 2), s.array(s.n, batched=False)]),
    case(hf.qr, one("matrix", 1, 0), NONE, mode="r"),
    case(hf.svd, SQUARE, slice(1, 2), hermitian=True),
    case(hf.svd, SQUARE, hermitian=True, compute_uv=False),
    case(hf.fractional_matrix_power, DEFINITE, t=-1.5, hermitian=True),
    case(hf.fractional_matrix_power, one("invertible"), t=-2),
    case(hf.nearest_psd, SQUARE, floor=0.2),
    case(hf.polar, one("invertible", 0, 2)),
    case(hf.partial_trace, lambda s: [s.array(24)], dims=(2, 3, 2, 2), keep=(1, 3), ket=True),
]


def title(check):
    return " ".join([check.name, *map(str, check.function.keywords.values())])


TABLE = [each for each in CHECKS + MORE if not {each.name, title(each)} & LEFT_OUT.keys()]


def test_every_function_is_in_the_table_or_has_a_reason():
    assert {each.name for each in TABLE} == FUNCTIONS.keys() - LEFT_OUT.keys()


def test_every_operation_has_a_rule_or_a_reason():
    import hyperfold.clifford  # noqa: F401

    context = hf.default_context()
    described = (context.describe(each) for each in context.operations())
    names = {name_of(each.id.canonical) for each in described if not each.internal}
    # The results of these are constants, integers or bools.
    assert names - {*TANGENTS, *TRANSPOSES, *REASONS} == {
        *("eye", "matrix_rank", "matrix_rank_each", "is_hermitian", "is_unitary"),
        *("vector_equal", "equal", "less", "less_equal"),
    }


def without_phases(check, results):
    """Takes the sizes of the results that are not unique, and leaves out a null space's basis."""
    unique = range(len(results))[check.unique]
    if check.name in ("eig", "dominant_eig", "lu_factor") or check.unique == ALL:
        return results
    corners = (x[..., :3, :3] if x.ndim > 2 else x for x in results)
    return [x if i in unique else (x * x.conj()).real for i, x in enumerate(corners)]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("check", TABLE, ids=title)
def test_a_rule(check, dtype, framework):
    # The checks' operands are special in many ways. These are near them, and are not.
    special = check.operands(Samples(3, (2,), dtype))
    operands = [x + random(np.shape(x), x.dtype, seed) / 50 for seed, x in enumerate(special)]
    function = functools.partial(check.function, context=None)
    make = along_a_line(function, operands, functools.partial(without_phases, check))
    assert_matches_differences(framework, make)


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda a: hf.schur(a).T, "schur has no derivative.*use eig"),
        (lambda a: hf.qr(a, "raw")[0], 'qr has no derivative.*only for mode "raw"'),
        (lambda a: hf.lu_factor(a).rcond(), r"rcond has no derivative.*1 / cond\(a, 1\)"),
        (lambda a: hf.cho_factor(a).rcond(), r"rcond has no derivative.*1 / cond\(a, 1\)"),
    ],
)
@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_a_function_without_a_rule_says_what_to_use(function, advice, mode, framework):
    a = framework.array(np.array([[2.0, 1], [1, 3]]))
    with pytest.raises(NotImplementedError, match=advice):
        getattr(framework, mode)(lambda t: function(a * t).sum())(framework.array(1.0))


REAL_UFUNCS = (
    "sqrt cbrt exp exp2 expm1 log log1p log2 log10 sin cos tan arcsin arccos arctan sinh cosh tanh "
    "arcsinh arctanh absolute square reciprocal sign floor ceil rint trunc arctan2 hypot power "
    "copysign fmod remainder maximum minimum fmax logaddexp"
)
COMPLEX_UFUNCS = "sqrt exp log log2 log10 sin cos tan sinh cosh tanh absolute sign power"


@pytest.mark.parametrize(
    ("ufunc", "start"),
    [
        *((getattr(np, name), 0.0) for name in REAL_UFUNCS.split()),
        # On the real axis, the steps of several of these take another branch.
        *((getattr(np, name), z) for name in COMPLEX_UFUNCS.split() for z in (0j, 0.3j)),
        (np.arccosh, 1.0),
        (scipy.special.erf, 0.0),
        (scipy.special.expit, 0.0),
    ],
)
def test_a_ufunc(ufunc, start):
    operands = [start + np.array([0.3, 0.7]), start + np.array([0.55, 0.25])][: ufunc.nin]
    assert_matches_differences(Hyperfold, along_a_line(ufunc, operands))


@pytest.mark.parametrize("signature", [(3, 0, 0), (2, 1, 1)])
@pytest.mark.parametrize("name", ["product", "unary", "sandwich_action", "bivector_exp"])
def test_an_algebras_operation(name, signature, framework):
    algebra = hf.clifford.make_algebra(*signature, dtype="float64")
    vectors = algebra.layout((1,))
    options = {
        "product": {"op": "wedge", "left": vectors},
        "unary": {"op": "reverse", "output": algebra.layout((1, 2))},
        "sandwich_action": {"input": vectors},
    }
    plan = getattr(algebra, f"plan_{name}")(**options.get(name, {}))
    stacks = (2,), ()
    operands = [random((*stacks[i], *each.shape), seed=i) for i, each in enumerate(plan.inputs)]
    assert_matches_differences(framework, along_a_line(plan, operands))
