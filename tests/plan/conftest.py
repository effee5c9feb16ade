import contextlib
from pathlib import Path

import pytest

from oracle.build import BUILD, EMULATOR
from oracle.library import only_library, stop_and_find_leaks


def kernel_sets():
    """The AVX-512 kernels run on the processor if it has them, and otherwise over SIMDe."""
    if not EMULATOR and "avx512bw" in Path("/proc/cpuinfo").read_text():
        return ["best", "avx2", "portable"]
    return ["best", "portable", *(["simde"] if (BUILD / "simde/lib/libtufa.so").exists() else [])]


@pytest.fixture(scope="module", autouse=True, params=kernel_sets())
def kernels(request):
    """Runs this folder's tests on each set of kernels. A worker reads the choice as it starts."""
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        assert not stop_and_find_leaks()
        if request.param == "simde":
            stack.enter_context(only_library(BUILD / "simde"))
        elif request.param != "best":
            patch.setenv("TUFA_KERNELS", request.param)
        yield
        assert not stop_and_find_leaks()
