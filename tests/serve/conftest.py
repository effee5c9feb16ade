import pytest

from oracle.server import Server, model_list
from oracle.versions import rewrite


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


@pytest.fixture
def config(tmp_path):
    """Writes or rewrites a model config, as model_list takes it, and gives its flag."""
    path = tmp_path / "models.config"
    return lambda *models: f"--model_config_file={rewrite(path, model_list(*models))}"


@pytest.fixture
def watch(serve):
    """As serve, but it notices changes at once."""
    eager = ["--file_system_poll_wait_seconds=0.02", "--model_config_file_poll_wait_seconds=0.02"]
    return lambda *flags: serve(*eager, *flags)


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """The base path of oracle.served's model, whose one version is 7."""
    from oracle.served import write_zoo

    base = tmp_path_factory.mktemp("zoo")
    write_zoo(base / "7")
    return base


@pytest.fixture(scope="session")
def zoo_reference(zoo):
    from oracle.served import Reference

    return Reference(zoo / "7")


@pytest.fixture(scope="module")
def zoo_server(zoo, tmp_path_factory):
    """Serves it as "zoo", with the label "good", and as "a b/ü"."""
    from oracle.served import monitoring

    folder = tmp_path_factory.mktemp("zoo_server")
    label = 'version_labels { key: "good" value: 7 }'
    (folder / "models.config").write_text(model_list(("zoo", zoo, label), ("a b/ü", zoo)))
    flags = f"--model_config_file={folder / 'models.config'}", monitoring(folder)
    with Server(folder / "server.log", *flags) as server:
        yield server
