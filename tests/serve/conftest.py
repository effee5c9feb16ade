import pytest

from oracle.server import Server


@pytest.fixture
def serve(tmp_path):
    """serve(*flags) starts a Server. At the test's end each must stop cleanly on SIGTERM."""
    started = []

    def start(*flags, **keywords):
        started.append(Server(tmp_path / f"server{len(started)}.log", *flags, **keywords))
        return started[-1]

    yield start
    try:
        for server in started:
            server.stop()
    finally:
        for server in started:
            server.kill()
