"""Compiles the C in the docs, and runs what is a whole program."""

import subprocess

import pytest

from oracle import BUILD, ROOT
from oracle.libtensorflow import is_instrumented
from oracle.pages import PAGES, blocks_of

GUIDE = ROOT / "CONTRIBUTING.md"
COMPILE = ["cc", "-xc", "-std=c99", "-pedantic", "-Wall", "-Werror", f"-I{ROOT}/include"]


def each_c_block(pages):
    blocks = [block for page in pages for block in blocks_of(page) if block.language == "c"]
    return pytest.mark.parametrize("block", blocks, ids=lambda block: block.place)


@each_c_block(page for page in PAGES if page != GUIDE)
def test_examples(block, tmp_path):
    source, program = f"#include <tufa/tufa.h>\n{block.text}", tmp_path / "example"
    runs = "int main(" in source and not is_instrumented()
    link = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ltufa"] if runs else ["-c"]
    subprocess.run([*COMPILE, "-", *link, "-o", program], input=source, text=True, check=True)
    assert not runs or subprocess.check_output([program], cwd=ROOT).startswith(b"probability: 0.")


@each_c_block([GUIDE])
def test_the_guide_quotes_the_source(block):
    files = [*ROOT.glob("src/**/*.c"), *ROOT.glob("src/**/*.def")]
    source = "".join(path.read_text() for path in files)
    assert [line for line in block.text.splitlines() if line.strip() not in source] == []
