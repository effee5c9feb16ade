"""The header, docs/limits.md and the tests all have the same limits."""

import re
from pathlib import Path

from oracle.build import ROOT
from oracle.limits import LIMITS
from safety.test_limits import CASES


def value_of(cell):
    if cell.startswith("2^"):
        return 2 ** int(cell[2:])
    number, _, unit = cell.replace(",", "").partition(" ")
    return int(number) * 1024 ** ["", "KiB", "MiB", "GiB"].index(unit)


def test_every_limit_is_read_from_the_header():
    header = (ROOT / "src/base/limits.h").read_text()
    assert set(re.findall(r"\bLIMIT_(\w+)", header)) == set(LIMITS)


def test_the_page_states_each_limit():
    rows = re.findall(r"^\| `([A-Z_]+)` \| (.*?) \|", (ROOT / "docs/limits.md").read_text(), re.M)
    assert {name: value_of(cell) for name, cell in rows} == LIMITS


def test_each_limit_has_a_pair_of_tests():
    """As a `case` of the command, or else as a server's test that has its name and its value."""
    server_tests = (Path(__file__).parent / "test_server_limits.py").read_text()
    of_servers = {
        name.upper()
        for name, body in re.findall(r"^def test_(\w+)\(.*\n((?:\n| .*\n)*)", server_tests, re.M)
        if f'LIMITS["{name.upper()}"]' in body
    }
    assert {case.values[1] for case in CASES} | of_servers == set(LIMITS)
