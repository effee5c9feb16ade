"""Threads and fork."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tufa


@pytest.fixture
def square(graph):
    """Its work is worth several threads."""
    return tufa.load(graph({"x": ("FLOAT", [-1, -1])}, ("y", "MatMul", "x", "x")), threads=2)


def is_right(square, size):
    return (square(np.ones((size, size), np.float32))["y:0"] == size).all()


def test_threads_race_to_compile_and_run(square):
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(lambda size: is_right(square, size), range(100, 180)))


def test_python_runs_during_a_call(square):
    """With no switching by the clock, only a call that lets the GIL go can let the other run."""
    x, gate, passed = np.ones((300, 300), np.float32), threading.Lock(), []
    square(x)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with gate:
            threading.Thread(target=lambda: passed.append(gate.acquire())).start()
        assert any(square(x) and passed for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)


def test_a_child_runs_a_model_that_other_threads_were_using(square):
    """New shapes keep those threads planning and taking locks."""
    is_done = threading.Event()

    def keep_busy(size):
        while not is_done.is_set():
            assert is_right(square, size := 100 + size * 7 % 61)

    with ThreadPoolExecutor(2) as threads:
        busy = [threads.submit(keep_busy, size) for size in (1, 2)]
        try:
            for _ in range(10):
                if not (child := os.fork()):
                    try:
                        signal.alarm(60)
                        os._exit(0 if is_right(square, 200) else 1)
                    finally:
                        os._exit(2)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            is_done.set()
    assert [thread.exception() for thread in busy] == [None, None]
