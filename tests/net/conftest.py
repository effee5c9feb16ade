import pytest

from oracle.transport import Server


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="module")
def channel(server):
    with server.channel() as opened:
        yield opened


@pytest.fixture(params=["", "-later"])
def when(request):
    """The end of a path: its handler replies at once, or from another thread."""
    return request.param
