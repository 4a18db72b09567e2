"""Every code block in every page is run or checked. pages.py lists the kinds."""

import functools
import re

import pytest

import pages
from pages import PAGES, ROOT, blocks, files_under, follow, read, runnable

# These need a cluster, a device or a build. Their tests unpack all their runnable blocks, and so
# fail if one is added.
FOLLOWED_BY = {
    "docs/clusters.md": "tests/python/tasks/test_cluster_guide.py",
    "docs/cuda.md": "tests/cuda/test_manual.py",
    "docs/linking.md": "tests/python/manual/test_builds.py",
    "docs/new-operation.md": "tests/python/manual/test_builds.py",
    "examples/embed/README.md": "tests/python/test_standalone_examples.py",
    "examples/plugin/README.md": "tests/python/test_standalone_examples.py",
}


def test_every_block_is_accounted_for():
    assert {"README.md", "docs/plugins.md", *FOLLOWED_BY} <= set(PAGES)
    for page in PAGES:
        assert [block.place for block in blocks(page) if block.kind is None] == []
        assert not re.search(r"```|~~~|^\n {4}", pages.prose(page), re.MULTILINE), page
        assert runnable(page) or not blocks(page, "file"), page
    for page, test in FOLLOWED_BY.items():
        assert f'"{page}"' in read(test)


@pytest.mark.parametrize("page", [p for p in PAGES if runnable(p) and p not in FOLLOWED_BY])
def test_a_page_can_be_followed(page, tmp_path):
    follow(page, tmp_path)


def unindented(text):
    return "\n" + "".join(f"{line.strip()}\n" for line in text.splitlines() if line.strip())


@functools.cache
def compiled_sources():
    """Lint fails for a native source that no target compiles."""
    folders = "examples", "manifests", "plugin-sdk", "plugins-builtin", "tests"
    patterns = "*.c", "*.h", "*.cpp", "*.hpp", "*.cu", "*.json", "CMakeLists.txt"
    return [
        unindented((ROOT / p).read_text(errors="replace")) for p in files_under(folders, *patterns)
    ]


def is_excerpt(text):
    pattern = "(?s:.*?)".join(
        re.escape(unindented(part)[:-1]) + "(?=\n)" for part in re.split(r" *// \.\.\.\n", text)
    )
    return any(re.search(pattern, source) for source in compiled_sources())


def test_excerpts_are_from_sources_that_are_compiled():
    excerpts = [block for page in PAGES for block in blocks(page, "excerpt")]
    assert excerpts
    assert [block.place for block in excerpts if not is_excerpt(block.text)] == []
    assert not is_excerpt(excerpts[0].text + "a line that no source has\n")


def test_the_one_diagram_has_every_bundled_plugin():
    (diagram,) = (block for page in PAGES for block in blocks(page, "diagram"))
    assert diagram.place.startswith("docs/architecture.md")
    folders = {path.parent.name for path in ROOT.glob("plugins-builtin/*/CMakeLists.txt")}
    assert set(re.findall(r'\w\["?([\w-]+)(?:<br>|\])', diagram.text)) == {"kernel-host", *folders}


@pytest.mark.parametrize(
    "text",
    [
        "```python\nassert 1 == 2\n```\n",
        "```python\nprint(1)\n```\n\n```text\n2\n```\n",
        "```python\nimport warnings\nwarnings.warn('stale')\n```\n",
        "```sh\nfalse\ntrue\n```\n",
        "- A step:\n\n  ```sh\n  echo 1\n  ```\n\n```text\n2\n```\n",
    ],
)
def test_a_wrong_page_cannot_be_followed(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        follow(tmp_path / "page.md", tmp_path)


@pytest.mark.parametrize("language", ["", "text", "bash", "toml"])
def test_nothing_accounts_for_other_blocks(language, tmp_path):
    (tmp_path / "page.md").write_text(f"See `unused.txt`:\n\n```{language}\nanything\n```\n")
    assert [block.kind for block in blocks(tmp_path / "page.md")] == [None]
