"""Uses an installed tufa as somebody with no checkout would."""

import contextlib
import os
import shutil
import subprocess

from .build import ROOT
from .cli import DIGITS

# What would lead a program back to this checkout, or pass this run's `make` flags to another.
INHERITED = {"PYTHONPATH", "LD_LIBRARY_PATH", "TUFA_BUILD", "MAKEFLAGS", "DESTDIR"}


def output(*command, input=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    environment |= {name: str(value) for name, value in variables.items()}
    return subprocess.check_output(command, cwd="/", env=environment, input=input, text=True)


@contextlib.contextmanager
def passing_checkout(folder):
    """A clone of the last commit, which is then deleted."""
    checkout = folder / "checkout"
    output("git", "clone", "--quiet", ROOT.as_uri(), checkout)
    yield checkout
    shutil.rmtree(checkout)


def check_command(command):
    assert '"seven"' in output(command, "run", DIGITS / "model", "--input", DIGITS / "sample.npy")
    assert output(command, "serve", "--version").startswith("tufa ")
