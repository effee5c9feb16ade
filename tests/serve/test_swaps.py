"""Publishing and stopping under load."""

import http.client
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from oracle.build import IS_SANITIZED
from oracle.cli import tufa
from oracle.library import PATIENCE
from oracle.served import Client
from oracle.server import ask_until_sent_away, wait_for
from oracle.versions import answer, heavy, publish

PREDICT = "/v1/models/m:predict"
WIDTH = 16 if IS_SANITIZED else 2048  # of 4 KiB each


def note(answers, rows):
    (number,) = {row[0] for row in rows}
    assert not answers or number >= answers[-1]
    answers.append(number)


def over_rest(server, rows, answers):
    def ask():
        connection.request("POST", PREDICT, json.dumps({"instances": [[1]] * rows}))
        reply = connection.getresponse()
        body = reply.read()
        assert reply.status == 200, body
        note(answers, json.loads(body)["predictions"])
        return reply.will_close

    connection = server.connect()
    ask_until_sent_away(ask)


def over_grpc(server, rows, answers):
    def ask():
        try:
            note(answers, client.predict("m", x=[[1.0]] * rows)["y"])
        except grpc.RpcError as error:
            assert "failed to connect" in error.details()
            return True

    client = Client(server)
    ask_until_sent_away(ask)


@pytest.mark.parametrize("flags", [[], ["--enable_batching"]], ids=["plain", "batching"])
@pytest.mark.parametrize("swaps", [6, pytest.param(100, marks=pytest.mark.sweep)])
def test_no_request_is_lost(watch, tmp_path, swaps, flags):
    staging, live = tmp_path / "staging", tmp_path / "live"

    def release(number, text):
        shutil.rmtree(staging, ignore_errors=True)
        tufa("sync", publish(staging, number, text), live)

    def await_alone(number):
        wait_for(
            lambda: (
                {n for n, (state, *_) in server.versions("m").items() if state != "END"} == {number}
            )
        )
        seen = [len(each) for each in answers]
        wait_for(
            lambda: all(
                len(each) > n + 1 or client.done()
                for each, n, client in zip(answers, seen, clients)
            )
        )

    release(1, heavy(1, WIDTH))
    server = watch("--model_name=m", f"--model_base_path={live}", *flags)
    answers = [[], [], [], []]
    with ThreadPoolExecutor(len(answers)) as pool:
        clients = [
            pool.submit(ask, server, 1 + 3 * i, answers[i])
            for i, ask in enumerate([over_rest, over_grpc] * 2)
        ]
        try:
            await_alone(1)
            at_first = server.memory()
            for number in range(2, swaps + 3):
                if number == swaps // 2:
                    release(number, heavy(number)[:500])
                    wait_for(lambda n=number: server.versions("m").get(n, "??")[1] == "DATA_LOSS")
                    assert answer(server, "m") == number - 1
                else:
                    release(number, heavy(number, WIDTH))
                    await_alone(number)
            at_last = server.memory()
        finally:
            server.stop()
        for client in clients:
            client.result()
    assert all(set(each) == set(range(1, swaps + 3)) - {swaps // 2} for each in answers)
    print(
        f"{sum(map(len, answers))} requests; {at_first >> 10} KiB at first, {at_last >> 10} at last"
    )
    assert IS_SANITIZED or at_last - at_first < WIDTH << 12, "a version's weights were kept"
    assert IS_SANITIZED or swaps < 100 or at_last <= 1.1 * at_first


def begin_request(server):
    """A connection that is known to be accepted, and the rest of a request that it has begun."""
    body = b'{"instances": [[1]]}'
    connection = server.connect()
    connection.request("GET", "/v1/models/m")
    connection.getresponse().read()
    connection.putrequest("POST", PREDICT)
    connection.putheader("Content-Length", len(body))
    connection.endheaders(body[:5])
    return connection, body[5:]


@pytest.fixture
def model(config, tmp_path):
    return config(("m", publish(tmp_path / "m", 3)))


def test_sigterm_waits_for_a_request_that_has_begun(serve, model):
    server = serve(model, f"--drain_timeout_seconds={PATIENCE}")
    connection, rest = begin_request(server)
    server.process.terminate()
    wait_for(lambda: "stopping" in server.log)
    connection.send(rest)
    assert json.load(connection.getresponse()) == {"predictions": [[3]]}
    connection.close()
    assert server.process.wait(PATIENCE) == 0


def test_but_not_for_ever(serve, model):
    server = serve(model, "--drain_timeout_seconds=0.05")
    connection, _ = begin_request(server)
    server.stop(status=1)
    assert "unanswered" in server.log
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        connection.getresponse()


def test_it_goes_on_serving_while_a_balancer_finds_it_unready(serve, model):
    server = serve(model, f"--drain_delay_seconds={PATIENCE}")
    assert server.request("GET", "/readyz")[0] == 200
    server.process.terminate()
    wait_for(lambda: server.request("GET", "/readyz")[0] == 503)
    assert answer(server, "m") == 3
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(PATIENCE) == 128 + signal.SIGINT
