"""The program that asks an image model for an answer, and then for more runs of it."""

import re
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from ..cases import Case
from ..models import INPUT, OUTPUT
from . import compile_c, signature_nodes


def compile_asker(target: Path, api: str, flags: Sequence[str]) -> Path:
    return compile_c(target, ["first_answer.c", f"ask_{api}.c"], flags)


def arguments_for(case: Case, threads: int) -> list[str]:
    nodes = signature_nodes(case.model, case.signature, INPUT, OUTPUT)
    return [str(word) for word in (case.model, threads, *nodes, *case.inputs[INPUT].shape)]


@dataclass
class Asker:
    pid: int
    questions: IO[bytes]
    answers: IO[bytes]
    first_milliseconds: float = 0

    def ask(self, question: bytes, size: int) -> bytes:
        self.questions.write(question)
        self.questions.flush()
        return self.answers.read(size)

    def peak_mib(self) -> float:
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(peak) / 1024

    def time_runs(self, count: int) -> tuple[float, ...]:
        """Milliseconds."""
        return struct.unpack(f"{count}d", self.ask(bytes(count), 8 * count))


@contextmanager
def started(command: list[str], case: Case) -> Iterator[Asker]:
    """Once it has given the right answer."""
    expected, start = case.expected[OUTPUT], time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        asker = Asker(process.pid, process.stdin, process.stdout)
        answer = np.frombuffer(asker.ask(case.inputs[INPUT].tobytes(), expected.nbytes), np.float32)
        asker.first_milliseconds = 1000 * (time.perf_counter() - start)
        if answer.size != expected.size or not case.accepts([answer.reshape(expected.shape)]):
            raise SystemExit(f"{command[0]} does not give the expected outputs for {case.model}")
        yield asker
