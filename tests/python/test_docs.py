"""The manual's Python examples run."""

import re
from pathlib import Path

import pytest

from support import run_python

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ["algebra", "contexts", "extensions", "plans", "tasks"]),
    ],
)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    monkeypatch.chdir(tmp_path)
    result = run_python("-c", "\n".join(blocks))
    assert (result.returncode, result.stderr) == (0, "")
