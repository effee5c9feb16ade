"""What the docs and the programs' help say."""

import functools
import re
import textwrap
from typing import NamedTuple

from .build import ROOT
from .cli import tufa

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    place: str
    language: str
    text: str


def blocks_of(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        yield Block(f"{page.name}:{line}", found[1], textwrap.dedent(found[2]))


@functools.cache
def all_help(*command):
    """That of a command and of each one under it."""
    text = tufa(*command, "--help").stdout
    names = re.findall(r"^  (\w+) ", text.split("Examples:")[0], re.MULTILINE)
    return text + "".join(all_help(*command, name) for name in names)
