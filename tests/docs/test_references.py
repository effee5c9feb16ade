"""Whatever a page names must exist: links, files, targets of make, and flags."""

import re

import pytest

from oracle import ROOT
from oracle.pages import FENCE, PAGES, all_help, blocks_of

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# They also describe the benchmark's flags, and the tests'.
FOR_CONTRIBUTORS = ["CONTRIBUTING.md", "performance.md"]


def prose_of(page):
    return FENCE.sub("", page.read_text())


def spans_of(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_files(page):
    paths = [s for s in spans_of(page) if re.fullmatch(r"(src|tests|tools|cmake)/[\w./-]+", s)]
    assert [path for path in paths if "NAME" not in path and not (ROOT / path).exists()] == []


def test_targets_of_make(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    code = "\n".join([*spans_of(page), *(block.text for block in blocks_of(page))])
    named = re.findall(r"(?:^|&& |sudo )make ([a-z][\w-]*)", code, re.MULTILINE)
    assert [name for name in named if name not in targets] == []


def test_flags(page):
    if page.name in FOR_CONTRIBUTORS:
        pytest.skip("it names other programs' flags")
    flag = r"--[a-z][\w-]*"
    spans = [span for span in spans_of(page) if span.startswith(("--", "tufa "))]
    assert set(re.findall(flag, " ".join(spans))) - set(re.findall(flag, all_help())) == set()
