"""The package as other builds make it."""

import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from oracle.build import ROOT, SHADOW
from oracle.cli import DIGITS
from oracle.installed import check_command, output, passing_checkout
from oracle.library import sanitizer_environment

HERE = Path(__file__).parent
USE = f"""
import ctypes, numpy, tufa
print(tufa.load("{DIGITS}/model")(image=numpy.load("{DIGITS}/sample.npy"))["digit"][0].decode())
print(ctypes.CDLL(tufa.__path__[0] + "/lib/tufa/libtensorflow.so.2").TF_DataTypeSize(1))
"""


@pytest.mark.skipif(not SHADOW, reason="TUFA_SHADOW names no sanitized build")
def test_under_the_sanitizers():
    """Without the forks, which this ASan's own allocator does not survive."""
    environment = sanitizer_environment(ROOT / SHADOW / "lib/libtufa.so")
    environment |= {"TUFA_BUILD": SHADOW, "TUFA_SHADOW": "", "ASAN_OPTIONS": "detect_leaks=0"}
    files = [HERE / f"test_{name}.py" for name in ("arrays", "convert", "model", "threads")]
    command = [sys.executable, "-m", "pytest", "-qs", "-k", "not child", *files]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def install_wheel(pip, folder):
    output(pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (wheel,) = folder.glob("tufa-*-abi3-*.whl")
    output(pip, "install", wheel)


def install_from_git(pip, folder):
    with passing_checkout(folder) as checkout:
        output(pip, "install", f"git+{checkout.as_uri()}")


@pytest.mark.sweep
@pytest.mark.parametrize("install", [install_wheel, install_from_git])
def test_the_package_needs_only_numpy(tmp_path, install):
    venv.create(tmp_path / "venv", with_pip=True)
    pip, python, command = (tmp_path / "venv/bin" / name for name in ("pip", "python", "tufa"))
    install(pip, tmp_path)
    assert re.findall(r"^\w+", output(pip, "freeze"), re.M) == ["numpy", "tufa"]
    assert output(python, "-c", USE).split() == ["seven", "4"]
    check_command(command)

    (package,) = tmp_path.glob("venv/lib/*/site-packages/tufa")
    assert (package / "py.typed").exists()
    binaries = [*package.glob("bin/*"), *package.glob("*.so"), *package.rglob("*.so.*")]
    linked = re.findall(r"(lib[^.\s]+)\S* => (\S+)", output("ldd", *binaries))
    outside = {name for name, path in linked if not path.startswith(str(package))}
    assert outside <= {"libc", "libm", "libstdc++", "libgcc_s"}
