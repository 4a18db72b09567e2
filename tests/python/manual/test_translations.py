"""The tables of docs/numpy.md, against NumPy, SciPy and PyTorch. The page imports torch."""

import ast
import inspect
import re

import numpy as np
import pytest

import hyperfold as hf
from pages import blocks, read, tables
from support import assert_close

PAGE = "docs/numpy.md"
*TRANSLATIONS, SHAPES, _, _ = tables(read(PAGE))


@pytest.fixture(scope="module")
def evaluate():
    names = {}
    exec(blocks(PAGE, "python")[0].text, names)
    return lambda code: eval(code.strip("`"), names)


@pytest.mark.parametrize(
    ("theirs", "ours"), [tuple(row.values()) for table in TRANSLATIONS for row in table]
)
def test_both_sides_of_a_translation_agree(theirs, ours, evaluate):
    expected, found = evaluate(theirs), evaluate(ours)
    if not isinstance(expected, tuple):
        expected, found = (expected,), (found,)
    for one, other in zip(found, expected, strict=True):
        assert_close(np.asarray(one, complex), np.asarray(other, complex), n=4)


@pytest.mark.parametrize("row", SHAPES, ids=lambda row: row["Call"])
def test_the_shapes_that_differ(row, evaluate):
    for package, column in ("np", "Shape in NumPy"), ("hf", "Shape here"):
        shown = ast.literal_eval(row[column].split("`")[1])
        assert evaluate(f"{package}.{row['Call'].strip('`')}").shape == shown


def test_the_functions_that_keep_their_arguments():
    listed = re.search(r"These keep their names and arguments:([^.]*)", read(PAGE))[1]
    # NumPy 1 has no svdvals.
    names = [name for name in re.findall(r"`(\w+)`", listed) if hasattr(np.linalg, name)]
    assert len(names) >= 15
    for name in names:
        ours = inspect.signature(getattr(hf, name)).parameters
        theirs = inspect.signature(getattr(np.linalg, name)).parameters.values()
        named = [parameter for parameter in theirs if parameter.kind != parameter.POSITIONAL_ONLY]
        assert [p.name for p in named] == [n for n in ours if n in {p.name for p in named}], name
