import pytest

from oracle.library import stop_and_find_leaks


@pytest.fixture(scope="module", autouse=True, params=["best", "portable"])
def kernels(request):
    """Runs this folder's tests on each set of kernels. A worker reads the choice as it starts."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "best":
            patch.setenv("TUFA_KERNELS", request.param)
        assert not stop_and_find_leaks()
        yield
        assert not stop_and_find_leaks()
