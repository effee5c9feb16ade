import pytest

from oracle.cluster import Cluster
from oracle.kube import make_model_root


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return make_model_root(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started
