"""Links between the pages, and from them into the tree, lead somewhere."""

import re

import pytest

from pages import PAGES, ROOT, prose


def links(page):
    """The path and the anchor of each relative link."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    for target in re.findall(r"\]\((?!https?:)([^)]*)\)", text):
        path, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / path if path else ROOT / page).resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links("README.md")}
    assert {path.resolve() for path in ROOT.glob("docs/*.md")} <= listed
