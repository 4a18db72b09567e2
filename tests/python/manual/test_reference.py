"""Each row of docs/operations.md is true of its function."""

import inspect
import math
import re
import runpy

import numpy as np
import pytest

import hyperfold as hf
from pages import ROOT, read, tables
from support import positive_definite, random

PAGE = read("docs/operations.md")
ROWS = {
    re.match(r"`(\w+)", row["Function"])[1]: row | {"Group": section.partition("\n")[0]}
    for section in PAGE.split("\n### ")[1:]
    for row in next(tables(section))
}
COMMON = {"out", "copy", "context", "compute_dtype", "errors"}
SIZES = {"m": 8, "n": 6, "k": 6, "p": 5, "q": 4, "r": 3, "d": 2, "n - 1": 5, "3": 3}
STACK = (7,)
OPTIONS = {
    "eye": {"n": 6},
    "fractional_matrix_power": {"t": -0.5},
    "matrix_power": {"n": -2},
    "partial_trace": {"dims": (2, 3), "keep": 0},
    "partial_transpose": {"dims": (2, 3), "systems": 1},
}


def shape_of(axes):
    return tuple(math.prod(map(SIZES.get, axis.split("·"))) for axis in axes.split(", ") if axis)


def operands_of(row, dtype):
    if row["Operands"].startswith("any"):
        return [random((3, 4, 4), dtype), random((4, 4), dtype)][: row["Operands"].count("any")]
    shapes = [STACK + shape_of(axes) for axes in re.findall(r"\((.*?)\)", row["Operands"])]
    return [(positive_definite if s[1:] == s[-1:] * 2 else random)(s, dtype) for s in shapes]


def own_signature(function):
    signature = inspect.signature(function)
    own = [
        p.replace(annotation=p.empty) for n, p in signature.parameters.items() if n not in COMMON
    ]
    return function.__name__ + str(inspect.Signature(own)).replace("'", '"')


def test_every_function_has_a_row():
    functions = {
        name
        for name, function in inspect.getmembers(hf, inspect.isroutine)
        if "context" in inspect.signature(function).parameters
    }
    assert functions - {"set_default_context"} == set(ROWS)


@pytest.mark.parametrize("name", ROWS)
def test_a_functions_signature(name):
    row, function = ROWS[name], getattr(hf, name)
    assert row["Function"] == f"`{own_signature(function)}`"
    (on_precision,) = re.findall(r"^\| `compute_dtype=`.*", PAGE, re.MULTILINE)
    keywords = set(COMMON)
    if row["Group"] in ("Elementwise", "Shape") or f"`{name}`" in on_precision:
        keywords -= {"compute_dtype"}
    if not row["Raises if"] and name != "expm":
        keywords -= {"errors"}
    if "No `out=` or `copy=`" in row["Meaning"]:
        keywords -= {"out", "copy"}
    assert COMMON & set(inspect.signature(function).parameters) == keywords


def marked_dtype(mark, dtype):
    match mark:
        case "real":
            return np.finfo(dtype).dtype
        case "complex":
            return np.result_type(dtype, np.complex64)
        case "complex32":
            return hf.complex32
    return np.dtype(mark or dtype)


@pytest.mark.parametrize("name", ROWS)
def test_a_functions_shapes_and_dtypes(name):
    row = ROWS[name]
    stack = () if row["Operands"] in ("any", "") else STACK
    described = re.findall(r"(?:`(\w+)` )?(?:(\w+) )?\((.*?)\)", row["Results"])
    for dtype in "float16", "float64", "complex64":
        result = getattr(hf, name)(*operands_of(row, dtype), **OPTIONS.get(name, {}))
        stays_single = dtype == "float16" and row["Group"] in ("Factors", "Spectra")
        common = "float32" if stays_single and name not in ("polar", "nearest_rotation") else dtype
        if row["Results"] == "any":
            assert (result.dtype, result.shape) == (common, (3,))
            continue
        if not described:
            assert (f"`{type(result).__name__}`", result.dtype) == (row["Results"], common)
            continue
        parts = result._asdict() if isinstance(result, tuple) else {"": result}
        assert [(field, part.dtype, part.shape) for field, part in parts.items()] == [
            (field, marked_dtype(mark, common), stack + shape_of(axes))
            for field, mark, axes in described
        ]


# No matrix is known to make expm raise.
@pytest.mark.parametrize("name", [n for n, row in ROWS.items() if row["Operands"] and n != "expm"])
def test_what_a_function_raises(name):
    cause = ROWS[name]["Raises if"].partition(" and ")[0]
    cause = cause.replace("`sqrtm` would, or `logm`", ROWS["logm"]["Raises if"])
    failing = [0] * bool(re.search("(matrix|or) is (singular|not positive definite)", cause))
    failing += [np.nan] * bool(re.search("NaN|not positive definite", cause))
    failing += [0] * (name == "solve_continuous_lyapunov")  # Its solution is then not unique.
    norms = {"norm": {"ord": 2, "axis": (1, 2)}, "matrix_norm": {"ord": 2}}
    options = OPTIONS.get(name, {}) | norms.get(name, {})
    for value in 0, np.nan:
        operands = operands_of(ROWS[name], "float64")
        for operand in operands[: 3 if name == "solve_tridiagonal" else 1]:
            operand[2] = value
        if value in failing:
            with pytest.raises(hf.LinAlgError) as raised:
                getattr(hf, name)(*operands, **options)
            assert raised.value.index == (2,)
        else:
            getattr(hf, name)(*operands, **options)


def test_the_factors_members():
    table = next(tables(PAGE.partition("## Factor objects")[2]))
    shared = re.findall(r"`(.*?)`", table[1]["`LUFactor`"])
    for factor in hf.lu_factor(np.eye(2)), hf.cho_factor(np.eye(2)):
        cells = " ".join(row[f"`{type(factor).__name__}`"] for row in table)
        members = {
            own_signature(member) if callable(member) else name
            for name, member in inspect.getmembers(factor)
            if not name.startswith("_")
        }
        assert {*re.findall(r"`(.*?)`", cells), *shared} == members


def test_the_generated_tables_are_up_to_date():
    refreshed = runpy.run_path(ROOT / "docs/tables.py")["refreshed"]
    assert refreshed(PAGE) == PAGE, "run python docs/tables.py"
