"""`make install` and `make deb`. Each tree is moved before it is used."""

import re
import shlex
from pathlib import Path

import pytest

from oracle.build import BUILD, ROOT
from oracle.cli import DIGITS
from oracle.installed import check_command, output, passing_checkout

pytestmark = pytest.mark.sweep
HERE = Path(__file__).parent
PROGRAMS = {
    "tufa": DIGITS / "classify.c",
    "tufa-tensorflow": ROOT / "tests/compat/programs/values.c",
}


def check_programs(folder, **variables):
    drawing = (DIGITS / "sample.txt").read_text()
    answer = output(folder / "classify", DIGITS / "model", input=drawing, **variables)
    assert answer.startswith("seven (")
    assert "\nset: 16 '100%s wrong'\n" in output(folder / "values")


def check_tree(installed, scratch):
    prefix = installed.rename(scratch / "moved")
    for path in prefix.rglob("*"):
        assert path.resolve(strict=True).is_relative_to(prefix)
        for former in (ROOT, scratch) if path.is_file() else ():
            assert f"{former}/".encode() not in path.read_bytes(), path
    check_command(prefix / "bin/tufa")
    assert "max-memory" in output("man", "tufa", MANPATH=prefix / "share/man")

    (pc,) = prefix.rglob("pkgconfig")
    for package, source in PROGRAMS.items():
        flags = output("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_LIBDIR=pc)
        output("cc", source, *shlex.split(flags), "-o", scratch / source.stem)
    check_programs(scratch, LD_LIBRARY_PATH=pc.parent)

    output("cmake", "-GNinja", "-S", HERE, "-B", scratch / "user", CMAKE_PREFIX_PATH=prefix)
    output("cmake", "--build", scratch / "user")
    check_programs(scratch / "user")


def test_staged_in_destdir(tmp_path):
    output("cmake", "--install", BUILD, "--prefix", "/opt/tufa", DESTDIR=tmp_path / "stage")
    check_tree(tmp_path / "stage/opt/tufa", tmp_path)


def test_make_install_outlives_its_checkout(tmp_path):
    with passing_checkout(tmp_path) as checkout:
        output("make", "-C", checkout, "install", "PREFIX=/opt/tufa", f"DESTDIR={tmp_path}/stage")
    check_tree(tmp_path / "stage/opt/tufa", tmp_path)


def package_of(library):
    architecture = output("cc", "-print-multiarch").strip()
    return output("dpkg-query", "--search", f"*/{architecture}/{library}").split(":")[0]


def test_the_deb(tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (deb,) = tmp_path.glob("tufa_*.deb")
    output("dpkg", "-x", deb, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert {line.split()[1] for line in output("dpkg", "-c", deb).splitlines()} == {"root/root"}
    assert (usr / "share/zsh/vendor-completions/_tufa").exists()

    own = {path.name: path for path in [*usr.glob("bin/*"), *usr.rglob("*.so.*")]}
    needed = set(re.findall(r"NEEDED.*\[(.+)\]", output("readelf", "-d", *own.values())))
    depends = output("dpkg-deb", "--field", deb, "Depends").split(",")
    assert {each.split()[0] for each in depends} == set(map(package_of, needed - set(own)))
    check_tree(usr, tmp_path)
