"""A model as C source."""

import subprocess

import pytest

from oracle.cli import DIGITS, tufa

PRINT = "int main(void) { return fwrite(NAME, NAME_len, 1, stdout) != 1 || (size_t)NAME % 16; }"


@pytest.mark.parametrize("name", ["7-up.cc", "7-up.h"])
def test_the_array_holds_the_file(tmp_path, name):
    for output in "model.tflite", name:
        tufa("convert", DIGITS / "model", "--fetch=probability", "--output", tmp_path / output)
    main = f'#include <stdio.h>\n#include "{name}"\n' + PRINT.replace("NAME", "model_7_up_tflite")
    command = ["cc", "-Wall", "-Werror", "-x", "c", "-", "-o", "print"]
    subprocess.run(command, input=main, text=True, cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "print") == (tmp_path / "model.tflite").read_bytes()
