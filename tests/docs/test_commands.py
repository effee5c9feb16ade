"""Runs the commands of the docs and of --help, and compares what a transcript shows."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from oracle import TUFA
from oracle.library import PATIENCE
from oracle.pages import PAGES, all_help, blocks_of
from oracle.server import Server

# The only programs on the PATH, beside tufa.
RUN = ["awk", "cat", "cp", "curl", "mkdir"]

# Each of these is replaced by a function that does nothing, so the rest of its line still runs.
NOT_RUN = {
    "they need a cluster, a registry or a network": "kubectl skopeo docker grpcurl",
    "tests/install runs them": "sudo pip cc pkg-config",
    "they are the build, the tests or the benchmark": "make pytest build/venv/bin/python",
    "tests/cli/test_drawing.py runs it": "dot",
    "it is the reader's own": "./program",
}
IDLE = " ".join(NOT_RUN.values()).split()

# Daemons of a cluster, which tests/kube runs.
NEEDS_A_CLUSTER = r"tufa kube (webhook|extender|agent)"
SHOWS_THE_MACHINE = "tufa devices"

# "Any model" must suit the data beside it. The first pattern that matches chooses.
ANY_MODEL = r"\b(MODEL|my_model|saved_model)\b(?![./])"
MODEL_FOR = {
    r"photos|image\.npy": "classifier",
    r"\.wav": "for_sound",
    r"customers\.csv|big\.csv|inspect MODEL": "for_customers",
    "": "saved_model",
}


def is_script(block):
    first = block.text.removeprefix("$ ").split()[0]
    return block.language in ("sh", "console") or (
        not block.language and first in ["tufa", "build/bin/tufa", *RUN, *IDLE]
    )


def is_whole(command):
    checked = subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True)
    return not checked.returncode and not command.endswith("\\\n")


def steps_of(text):
    """Each command, with the lines that a transcript shows after it."""
    steps, is_open = [], False
    for line in text.splitlines(keepends=True):
        if is_open:
            steps[-1][0] += line
        elif line.startswith("$ ") or not text.startswith("$ "):
            steps.append([line.removeprefix("$ "), []])
        else:
            steps[-1][1].append(line)
            continue
        is_open = not is_whole(steps[-1][0])
    assert not is_open
    return steps


def localised(command):
    """With a model that suits it, and no path that leads out of the current folder."""
    model = next(model for pattern, model in MODEL_FOR.items() if re.search(pattern, command))
    return re.sub(r"(?<=[ =>'\"])/(?=\w)", "root/", re.sub(ANY_MODEL, model, command))


def essence(line):
    """Fractions differ between processors in their last digits."""
    return " ".join(re.sub(r"\d+\.\d+", "#", line).split())


class Reader(ExitStack):
    """Types commands into a shell. Servers get free ports on loopback, and stop at the end."""

    server = None

    def __init__(self):
        super().__init__()
        Path("path").mkdir()
        for program in TUFA, *filter(None, map(shutil.which, RUN)):
            Path("path", Path(program).name).symlink_to(program)

    def serve(self, *flags):
        kept = [flag for flag in flags if not re.match("--(rest_api_port|bind_address)=|&", flag)]
        self.server = self.enter_context(Server("server.log", *kept))
        assert self.server.request("GET", "/readyz")[0] == 200, self.server.log

    def aimed_at_the_server(self, command):
        if not self.server:
            if not Path("half/1").exists():
                pytest.skip("the corpus has no serving_half_plus_two_v1")
            self.serve("--model_name=half", "--model_base_path=half")
        assert command.startswith("curl localhost:8501/")
        return command.replace("localhost:8501", f"--fail {self.server.url}")

    def type(self, command):
        """Gives what it printed."""
        if command.startswith("tufa serve "):
            return self.serve(*shlex.split(command)[2:]) or ""
        if re.search(r"\bcurl ", command):
            command = self.aimed_at_the_server(command)
        idle = "".join(f"{name}() {{ cat >/dev/null; }}\n" for name in IDLE)
        done = subprocess.run(
            [shutil.which("bash"), "-e", "-o", "pipefail", "-c", idle + command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
            env={"PATH": os.path.abspath("path")},
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        return done.stdout


def follow(text):
    if "--devices 2" in text and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two cores")
    with Reader() as reader:
        for command, shown in steps_of(text):
            if re.match(NEEDS_A_CLUSTER, command):
                continue
            printed = reader.type(localised(command))
            if not command.startswith(SHOWS_THE_MACHINE):
                lines = {"...", *map(essence, printed.splitlines())}
                assert [line for line in shown if essence(line) not in lines] == [], printed


SCRIPTS = [block for page in PAGES for block in blocks_of(page) if is_script(block)]


@pytest.mark.parametrize("block", SCRIPTS, ids=lambda block: block.place)
def test_commands_of_a_page(readers_folder, block):
    follow(block.text)


@pytest.mark.parametrize(
    "command", "inspect run bench grad convert diff devices sync serve kube".split()
)
def test_examples_of_the_help(readers_folder, command):
    examples = re.findall(r"^  (tufa .*\n)", all_help(command), re.MULTILINE)
    assert examples
    follow("".join(examples))
