"""Ctrl-C and other signals, in the midst of a call."""

import contextlib
import os
import signal
import threading
import time

import numpy as np
import pytest

import tufa
from oracle.text_graph import (
    LOOP_FUNCTIONS,
    X,
    doubling_calls,
    endless,
    floats,
    init_op,
    op,
    write_graph,
    write_saved_model,
)


@pytest.fixture
def looping(tmp_path):
    """It never ends, unless it is given 0."""
    return write_graph(tmp_path / "g.pbtxt", endless(X), functions=LOOP_FUNCTIONS)


@contextlib.contextmanager
def ctrl_c(handler=signal.default_int_handler):
    """It comes once this thread has worked for so long that it must be inside the library."""
    clock, has_ended = time.pthread_getcpuclockid(threading.get_ident()), threading.Event()
    due = time.clock_gettime(clock) + 0.05

    def press():
        while not has_ended.wait(0.01):
            if time.clock_gettime(clock) > due:
                return os.kill(os.getpid(), signal.SIGINT)

    usual, presser = signal.signal(signal.SIGINT, handler), threading.Thread(target=press)
    try:
        presser.start()
        yield
    finally:
        has_ended.set()
        presser.join()
        signal.signal(signal.SIGINT, usual)


def assert_interrupted(call):
    """Each call has a timeout, so that one that is deaf fails with that as the context."""
    with pytest.raises(KeyboardInterrupt) as caught, ctrl_c():
        call()
    frames = [entry.name for entry in caught.traceback]
    assert caught.value.__context__ is None and "from_status" not in frames


def test_a_run_is_interrupted_and_the_model_goes_on(looping):
    model = tufa.load(looping, timeout=60)
    assert_interrupted(lambda: model(1.0))
    assert list(model(0.0).values()) == [0]


def test_loading_compiling_and_converting_are_interrupted(looping, tmp_path):
    init = op("Assert", op("IsNan", endless(floats(1))), floats(1))
    slow = write_saved_model(
        tmp_path / "m", op("Neg", X), init, more=init_op(init), functions=LOOP_FUNCTIONS
    )
    assert_interrupted(lambda: tufa.load(slow, timeout=60))
    call, functions = doubling_calls(19)
    vast = tufa.load(write_graph(tmp_path / "vast.pbtxt", call, functions=functions))
    assert_interrupted(lambda: vast(1.0))
    output = tmp_path / "o.tflite"
    assert_interrupted(
        lambda: tufa.convert(looping, output, inputs=np.ones((), np.float32), timeout=60)
    )
    assert not output.exists()


def test_a_handler_that_raises_nothing_may_call_and_fork_and_the_run_goes_on(looping):
    model, heard = tufa.load(looping, timeout=1), []

    def handler(*_):
        if not (child := os.fork()):
            os._exit(7)
        heard.extend([*model(0.0).values(), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])])

    with pytest.raises(tufa.DeadlineExceededError), ctrl_c(handler):
        model(1.0)
    assert heard == [0, 7]


def test_a_fork_that_waits_for_a_run_does_not_deafen_it(looping):
    def fork():
        if not (child := os.fork()):
            os._exit(0)
        os.waitpid(child, 0)

    model, forker = tufa.load(looping, timeout=60), threading.Timer(0.02, fork)
    model(0.0)
    forker.start()
    assert_interrupted(lambda: model(1.0))
    forker.join()


def test_a_models_names_cannot_steer_a_terminal(tmp_path):
    model = tufa.load(write_graph(tmp_path / "g.pbtxt", op("Op\x1b[2J", X, name="a\x1b\u202e")))
    with pytest.raises(tufa.UnimplementedError) as caught:
        model(1.0)
    for shown in repr(model), str(caught.value):
        assert r"a\x1b\u202e" in shown and "\x1b" not in shown
