"""The header, docs/limits.md and the tests all have the same limits."""

import re
from pathlib import Path

from oracle.build import ROOT
from oracle.limits import LIMITS

# A program may set the transport's limits, so tests/net tries them at small values.
TRIED_ELSEWHERE = {
    "BUFFERED_BYTES": "net/test_limits.py::test_buffered_bytes",
    "CONNECTIONS": "net/test_limits.py::test_connections",
    "STREAMS": "net/test_http2.py::test_streams_past_the_limit_wait_their_turn",
    "STALL_MS": "net/test_limits.py::test_stalls",
    "IDLE_MS": "net/test_limits.py::test_a_peer_that_says_nothing_more_is_closed",
    "STRANGE_SERIES": "serve/test_running.py::test_clients_cannot_break_or_flood_the_metrics",
    "LABEL_BYTES": "serve/test_running.py::test_clients_cannot_break_or_flood_the_metrics",
}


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


def test_each_limit_has_a_test():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test*_limits.py"))
    assert set(LIMITS) - set(re.findall(r'"([A-Z_]+)"', tests)) == set(TRIED_ELSEWHERE)
    for path, name in (place.split("::") for place in TRIED_ELSEWHERE.values()):
        assert f"def {name}(" in (ROOT / "tests" / path).read_text()
