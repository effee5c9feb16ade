"""The verdicts that only a whole run of pytest can give: leaks, and ops that no test reached."""

import pytest

from .coverage import unconverted_ops, untested_ops
from .library import stop_and_find_leaks


def pytest_addoption(parser):
    parser.addoption("--every-op", action="store_true", help="fail if some op had no test")


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    try:
        result = yield
    finally:
        faults = stop_and_find_leaks()
    if session.config.getoption("every_op") and (untested := untested_ops()):
        faults.append(f"No test compares these ops with an oracle: {', '.join(untested)}")
    if session.config.getoption("every_op") and (refused := unconverted_ops()):
        faults.append(
            f"These are said to convert, but every case was refused: {', '.join(refused)}"
        )
    if faults:
        session.testsfailed += 1
        session.config.get_terminal_writer().line("\n\n".join(["", *faults]), red=True)
    return result
