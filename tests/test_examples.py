import subprocess

import numpy as np

from oracle import BUILD, check_saved_model
from oracle.cli import DIGITS


def test_demo_model_matches_tensorflow():
    outputs = check_saved_model(DIGITS / "model", {"image": np.load(DIGITS / "sample.npy")})
    assert outputs["digit"].tolist() == [b"seven"]


def test_c_example_against_the_installed_library(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    lib = next(tmp_path.rglob("libtufa.so")).parent
    flags = [f"-I{tmp_path}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltufa", "-Wall", "-Werror"]
    program = tmp_path / "classify"
    subprocess.run(["cc", DIGITS / "classify.c", *flags, "-o", program], check=True)
    drawing = (DIGITS / "sample.txt").read_bytes()
    assert subprocess.check_output([program, DIGITS / "model"], input=drawing).startswith(
        b"seven ("
    )
    assert subprocess.check_output([tmp_path / "bin/tufa", "--version"]).startswith(b"tufa ")
    (server,) = tmp_path.rglob("tensorflow_model_server")
    assert subprocess.check_output([server, "--version"]).startswith(b"tufa ")
