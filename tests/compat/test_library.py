"""The stand-in as a linker and a loader see it, and its plainest types."""

import re
import subprocess

import pytest

from oracle import BUILD, ROOT
from oracle.libtensorflow import (
    OURS,
    PROGRAMS,
    REAL_HEADERS,
    check_program,
    is_instrumented,
    run_ours,
)

STABLE_HEADER = "tensorflow/c/eager/c_api.h"  # which includes the others


def declarations(headers):
    """Each function's name, and its prototype as the compiler spells it."""
    command = ["cc", "-xc", "-fsyntax-only", "-aux-info", "/dev/stdout", f"-I{headers}", "-"]
    listing = subprocess.check_output(command, input=f'#include "{STABLE_HEADER}"', text=True)
    listing = listing.replace("const int ,", "int,").replace("TSL_", "TF_")
    listing = listing.replace("/* ??? */", "void")
    return {
        name: whole
        for whole, name in re.findall(r"extern (.*?\b(TFE?_(?!TString)\w+) \(.*);", listing)
    }


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" [^A] (\S+)", listing))


def test_headers_declare_what_the_real_ones_do():
    assert declarations(ROOT / "include") == declarations(REAL_HEADERS)


@pytest.mark.parametrize(
    ("name", "version"),
    [("libtensorflow.so.2", "VERS_1.0"), ("libtensorflow_cc.so.2", "tensorflow")],
)
def test_exports_are_the_stable_functions(name, version):
    assert exports(OURS / name) == {f"{each}@@{version}" for each in declarations(REAL_HEADERS)}
    assert f"soname: [{name}]" in subprocess.check_output(["readelf", "-d", OURS / name], text=True)


def test_docs_list_the_unimplemented_functions():
    table = (ROOT / "src/compat/unimplemented.c").read_text()
    docs = (ROOT / "docs/libtensorflow.md").read_text().split("## Unimplemented")[1]
    listed = re.findall(r"`(TFE?_\w+)`", docs.split("\n## ")[0])
    assert set(listed) - {"TF_UNIMPLEMENTED"} == set(re.findall(r"\b(TFE?_\w+),\s+\(", table))


def test_values():
    check_program("values")


def test_installed_library_serves_a_program_that_also_links_the_framework(tmp_path):
    if is_instrumented():
        pytest.skip("a plain program cannot load this build")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    lib = next(tmp_path.rglob("libtensorflow.so")).parent
    assert lib.name == "tufa"
    flags = [f"-I{tmp_path}/include/tufa", f"-L{lib}", f"-Wl,--no-as-needed,-rpath,{lib}"]
    flags += ["-ltensorflow_framework", "-ltensorflow"]
    subprocess.run(["cc", PROGRAMS / "values.c", *flags, "-o", tmp_path / "values"], check=True)
    printed = subprocess.check_output([tmp_path / "values"], text=True)
    assert printed.splitlines() == run_ours("values").lines
