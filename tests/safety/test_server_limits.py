"""The servers at each limit, and just past it."""

import contextlib
import gzip
import http.client
import http.server
import json
import os
import re
import resource
import select
import socket
import ssl
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from kube.test_webhook import asker, refusal, review, serving
from oracle import versions
from oracle.build import BUILD, IS_SANITIZED, TUFA
from oracle.encoding import field, masked_crc32c
from oracle.kube import make_certificate, pod
from oracle.limits import LIMITS
from oracle.server import wait_for
from oracle.text_graph import (
    FLOAT,
    LOOP_FUNCTIONS,
    X,
    endless,
    floats,
    ints,
    op,
    write_saved_model,
)
from oracle.transport import Peer, post

PREDICT = "/v1/models/m:predict"
HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"


@pytest.fixture
def start(serve, tmp_path):
    """Serves "m". By default it has state, so runs on a worker; and ends only for an x of 0."""

    def start_server(*flags):
        if not Path("m").exists():
            result = op("Mul", endless(X), op("RandomUniform", ints([1]), dtype=FLOAT))
            write_saved_model(Path("m/1"), result, functions=LOOP_FUNCTIONS)
        return serve(f"--model_base_path={tmp_path}/m", "--model_name=m", *flags)

    return start_server


@pytest.fixture
def advance(monkeypatch, tmp_path):
    """Sets the clock of each server that is started from now on so many milliseconds ahead."""
    Path("ahead").touch()
    monkeypatch.setenv("CLOCK_AHEAD", str(tmp_path / "ahead"))
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests/libclock_ahead.so"))
    return lambda milliseconds: os.truncate("ahead", milliseconds)


def connect(server):
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    return grpc.insecure_channel(server.target, options)


def predictor(server):
    return connect(server).unary_unary("/tensorflow.serving.PredictionService/Predict")


def request(x=0, shape=(), model=b"m", outputs=()):
    dims = b"".join(field(2, field(1, size)) for size in shape)
    tensor = field(1, 1) + field(2, dims) + field(5, struct.pack("<f", x))
    wanted = b"".join(field(3, name) for name in outputs)
    return field(1, field(1, model)) + field(2, field(1, b"x") + field(2, tensor)) + wanted


def outcome(call):
    return call.code().name + (f": {call.details()}" if call.exception() else "")


def first_status(server, head):
    with socket.create_connection(("127.0.0.1", server.rest_port)) as peer:
        peer.sendall(f"POST {PREDICT} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        return int(peer.makefile("rb").readline().split()[1])


# ---- Sizes ----


def test_header_bytes(start):
    server, most = start(), LIMITS["HEADER_BYTES"]
    assert [first_status(server, "a: " + "b" * n) for n in (most - 50, most)] == [400, 431]


def test_body_bytes(start):
    server, most = start(), LIMITS["BODY_BYTES"]
    heads = (f"Expect: 100-continue\r\nContent-Length: {size}" for size in (most, most + 1))
    assert [first_status(server, head) for head in heads] == [100, 413]


@pytest.mark.sweep
def test_inflated_body_bytes(start):
    server, most = start(), LIMITS["INFLATED_BODY_BYTES"]
    for size, status in (most, 200), (most + 1, 413):
        body = gzip.compress(b'{"inputs": 0}'.ljust(size), 1)
        assert server.request("POST", PREDICT, body, {"Content-Encoding": "gzip"})[0] == status


@pytest.mark.sweep
def test_buffered_bytes(start):
    """Two bodies that never end take over half. What is left is known to within their heads."""

    def offer(size):
        return first_status(server, f"Expect: 100-continue\r\nContent-Length: {size}")

    server, piece, pieces = start(), bytes(1 << 20), 520
    head = f"POST {PREDICT} HTTP/1.1\r\nContent-Length: {LIMITS['BODY_BYTES']}\r\n\r\n".encode()
    holders = [Peer(server.rest_port, head) for _ in range(2)]
    for holder in holders * pieces:
        holder.send(piece)
    left = LIMITS["BUFFERED_BYTES"] - len(holders) * pieces * len(piece)
    wait_for(lambda: offer(left + 1) == 503)
    assert offer(left - 200) == 100
    server.kill()


def padded(message, size):
    """With a field that nobody reads."""
    candidates = (message + field(15, bytes(size - len(message) - head)) for head in range(2, 7))
    return next(each for each in candidates if len(each) == size)


def test_small_call_bytes(start):
    most = LIMITS["SMALL_CALL_BYTES"]
    check = connect(start()).unary_unary("/grpc.health.v1.Health/Check")
    assert outcome(check.future(padded(b"", most))) == "OK"
    assert f"at most {most} bytes" in outcome(check.future(padded(b"", most + 1)))


def reloader(server):
    return connect(server).unary_unary("/tensorflow.serving.ModelService/HandleReloadConfigRequest")


def reloading(name, path):
    config = field(1, name) + field(2, bytes(path)) + field(4, b"tensorflow")
    return field(1, field(1, field(1, config)))


def test_reload_bytes(start, tmp_path):
    server, most = start(), LIMITS["RELOAD_BYTES"]
    reload, same = reloader(server), reloading(b"m", tmp_path / "m")
    assert outcome(reload.future(padded(same, most))) == "OK"
    assert f"at most {most} bytes" in outcome(reload.future(padded(same, most + 1)))
    empty_models = field(1, field(1, field(1, b"") * (most // 2 - 9)))
    assert "memory limit" in outcome(reload.future(empty_models))
    assert IS_SANITIZED or server.memory("VmHWM") < 25 * most


def test_json_nesting(start):
    server, most = start(), LIMITS["NESTING"]
    for depth in most, most + 1:
        answer = server.request("POST", PREDICT, "[" * depth + "]" * depth)[1]
        assert (b"Nested too deeply" in answer) == (depth > most)


@pytest.mark.sweep
def test_request_tensor_bytes(start):
    write_saved_model(Path("m/1"), op("Size", X))
    predict, most = predictor(start()), LIMITS["REQUEST_TENSOR_BYTES"] // 4
    assert outcome(predict.future(request(shape=[most - 1]))) == "OK"
    assert "limit" in outcome(predict.future(request(shape=[most + 1])))


def test_error_bytes(start):
    def complaint(size):
        return predict.future(request(model=b"x" * size)).details()

    predict, most = predictor(start()), LIMITS["ERROR_BYTES"]
    fitting = most - len(complaint(1)) + 1
    assert len(complaint(fitting)) == most and complaint(fitting + 1)[most:] == "...TRUNCATED"


# ---- Counts ----


def test_warm_up_records(start):
    def record(data):
        size = struct.pack("<Q", len(data))
        return size + masked_crc32c(size) + data + masked_crc32c(data)

    for version, count in (1, LIMITS["WARM_UP_RECORDS"]), (2, LIMITS["WARM_UP_RECORDS"] + 1):
        extra = write_saved_model(Path(f"m/{version}"), op("Neg", X)) / "assets.extra"
        extra.mkdir()
        (extra / "tf_serving_warmup_requests").write_bytes(
            record(field(6, field(1, request()))) * count
        )
    server = start("--max_num_load_retries=0")
    wait_for(lambda: server.available("m") == {1})
    assert "exceeds the maximum (1000)" in server.versions("m")[2][2]


def test_variants(start):
    """An output that always fails shows when a filter no longer gets a form of its own."""
    most = LIMITS["VARIANTS"]
    good = [op("Add", X, floats(i), name=f"y{i}") for i in range(most)]
    bad = op("CheckNumerics", op("Log", X), name="bad", message="")
    model = write_saved_model(Path("m/1"), bad, *good)
    ports = "".join(f'outputs {{ key: "{n.name}" value {{ name: "{n.name}:0" }} }}' for n in good)
    path = model / "saved_model.pbtxt"
    path.write_text(path.read_text().replace("outputs {", ports + "outputs {"))
    predict = predictor(start())
    answers = [outcome(predict.future(request(outputs=[node.name.encode()]))) for node in good]
    assert answers[:-1] == ["OK"] * (most - 1) and '"bad"' in answers[-1]


@pytest.mark.sweep
def test_watchers(start):
    server = start()
    with connect(server) as first, connect(server) as second:
        watch = [each.unary_stream("/grpc.health.v1.Health/Watch") for each in (first, second)]
        streams = [watch[i % 2](b"") for i in range(LIMITS["WATCHERS"])]
        assert all(next(stream) for stream in streams)
        assert "watching already" in outcome(watch[0](b""))


@pytest.mark.sweep
def test_streams(start):
    with connect(start()) as channel:
        watch = channel.unary_stream("/grpc.health.v1.Health/Watch")
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        streams = [watch(b"") for _ in range(LIMITS["STREAMS"] - 1)]
        assert all(next(stream) for stream in streams) and outcome(check.future(b"")) == "OK"
        assert next(last := watch(b""))
        waiting = check.future(b"")
        time.sleep(0.5)
        assert not waiting.done()
        last.cancel()
        assert outcome(waiting) == "OK"


@pytest.mark.sweep
def test_connections(start):
    most, (_, descriptors) = LIMITS["CONNECTIONS"], resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors < most + 1000:
        pytest.skip("a process may not have enough descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    server, statuses = start(), []
    with contextlib.ExitStack() as peers:
        for _ in range(most + 1):
            peer = Peer(server.rest_port, HEALTH)
            statuses.append(peers.enter_context(contextlib.closing(peer)).reply()[0])
    assert statuses == [200] * most + [503]


def counted_names(start, names):
    """The labels under which requests for these unknown models are counted."""
    Path("monitoring").write_text("prometheus_config { enable: true path: '/metrics' }")
    server = start("--monitoring_config_file=monitoring")
    for name in names:
        assert server.post(f"/v1/models/{name}:predict", {"inputs": 0})[0] == 404
    page = server.request("GET", "/metrics")[1].decode()
    return set(re.findall(r'request_count{model_name="(.*?)",status="NOT_FOUND"', page))


def test_strange_series(start):
    names = [f"n{i}" for i in range(LIMITS["STRANGE_SERIES"] + 1)]
    assert counted_names(start, names) == {*names[:-1], "(other)"}


def test_label_bytes(start):
    most = LIMITS["LABEL_BYTES"]
    assert counted_names(start, ["a" * most, "b" * (most + 1)]) == {"a" * most, "b" * most}


def occupy(server):
    """Gives its one worker endless work. A channel's calls arrive in order."""
    predict = predictor(server)
    predict.future(request(model=b"none")).exception()
    call = predict.future(request(1))
    time.sleep(0.5)
    return predict, call


def send_in_order(predict, count):
    calls = [predict.future(request()) for _ in range(count)]
    predict.future(request(model=b"none")).exception()
    return calls


@pytest.mark.sweep
def test_queue_length(start):
    server, half = start("--grpc_max_threads=1"), LIMITS["QUEUE_LENGTH"] // 2
    predict, endless_call = occupy(server)
    waiting = send_in_order(predict, half) + send_in_order(predictor(server), half)
    assert "overloaded" in outcome(predict.future(request()))
    assert not any(call.done() for call in [endless_call, *waiting])
    server.kill()


@pytest.mark.sweep
def test_reloads(start, tmp_path):
    stuck = versions.publish(tmp_path / "stuck", 1, versions.endless())
    server, calls = start(), []
    reload = reloader(server)
    for _ in range(2 * LIMITS["RELOADS"] + 1):
        calls.append(reload.future(reloading(b"stuck", stuck)))
        time.sleep(0.05)
    assert "overloaded" in outcome(calls.pop()) and not any(call.done() for call in calls)
    server.kill()


# ---- Times ----


@pytest.mark.sweep
def test_queue_ms(advance, start):
    server, most = start("--grpc_max_threads=1"), LIMITS["QUEUE_MS"]
    predict, endless_call = occupy(server)
    waiting = send_in_order(predict, 1)
    advance(most - 1000)
    waiting += send_in_order(predict, 1)
    advance(most)
    assert "overloaded" in outcome(predict.future(request()))
    assert not any(call.done() for call in [endless_call, *waiting])
    server.kill()


def hears_at(milliseconds, server, advance, peer):
    """Whether the server speaks or hangs up by then. Its threads are woken to see the time."""
    advance(milliseconds)
    with contextlib.ExitStack() as others:
        for _ in range(2 * os.cpu_count()):
            others.enter_context(contextlib.closing(Peer(server.rest_port, HEALTH))).reply()
    return bool(select.select([peer.socket], [], [], 0.3)[0])


@pytest.mark.sweep
def test_stall_ms(advance, start):
    server, most = start(), LIMITS["STALL_MS"]
    peer = Peer(server.rest_port, post(PREDICT, b"{}")[:-1])
    assert not hears_at(0, server, advance, peer)
    assert not hears_at(most - 2000, server, advance, peer)
    assert hears_at(most, server, advance, peer) and peer.reply()[0] == 408


@pytest.mark.sweep
def test_idle_ms(advance, start):
    server, most = start(), LIMITS["IDLE_MS"]
    peer = Peer(server.rest_port, HEALTH)
    assert peer.reply()[0] == 200 and not hears_at(0, server, advance, peer)
    assert not hears_at(most - 2000, server, advance, peer)
    assert hears_at(most, server, advance, peer) and peer.is_closed()


def assert_ends_after(seconds, advance, call):
    advance((seconds - 4) * 1000)
    time.sleep(0.5)
    assert not call.done()
    advance(seconds * 1000)
    wait_for(call.done)


@pytest.mark.sweep
def test_request_seconds(advance, start):
    _, call = occupy(start())
    assert_ends_after(LIMITS["REQUEST_SECONDS"], advance, call)
    assert outcome(call).startswith("DEADLINE_EXCEEDED")


# ---- Kubernetes ----


@pytest.mark.sweep
def test_measuring_seconds(advance, tmp_path):
    versions.publish(tmp_path / "root/stuck", 1, versions.endless())
    with serving(tmp_path, tmp_path / "root") as port, ThreadPoolExecutor() as thread:
        call = thread.submit(refusal, asker(tmp_path, port), pod(model="stuck"))
        time.sleep(1)
        assert_ends_after(LIMITS["MEASURING_SECONDS"], advance, call)
        assert "over 300 seconds" in call.result()


@pytest.mark.sweep
def test_review_bytes(tmp_path):
    with serving(tmp_path, tmp_path) as port:
        context = ssl.create_default_context(cafile="webhook.crt")
        for size, status in (LIMITS["REVIEW_BYTES"], 200), (LIMITS["REVIEW_BYTES"] + 1, 413):
            connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
            connection.request("POST", "/validate", b"{}".ljust(size))
            assert connection.getresponse().status == status


@pytest.mark.sweep
def test_reviews(tmp_path):
    """Each waits for a measurement that does not end."""
    versions.publish(tmp_path / "root/stuck", 1, versions.endless())
    body, most = json.dumps(review(pod(model="stuck"))), LIMITS["REVIEWS"]
    with serving(tmp_path, tmp_path / "root") as port:
        context = ssl.create_default_context(cafile="webhook.crt")
        clients = [
            http.client.HTTPSConnection("127.0.0.1", port, context=context) for _ in range(most + 1)
        ]
        for client in clients:
            client.connect()
        for client in clients:
            client.request("POST", "/validate?timeout=4s", body)
        answers = [client.getresponse().read().decode() for client in clients]
    assert sum("too many reviews" in answer for answer in answers) == 1
    assert sum("still being measured" in answer for answer in answers) == most


@pytest.mark.sweep
def test_pod_batch(tmp_path):
    versions.publish(tmp_path / "root/m", 1)
    with serving(tmp_path, tmp_path / "root") as port:
        for rows in LIMITS["POD_BATCH"], LIMITS["POD_BATCH"] + 1:
            subject = pod(annotations={"tufa/model": "m", "tufa/batch-size": str(rows)})
            complaint = refusal(asker(tmp_path, port), subject) or ""
            assert ("tufa/batch-size" in complaint) == (rows > LIMITS["POD_BATCH"])


@contextlib.contextmanager
def api_server(answer):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_PATCH(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(409)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*make_certificate(Path(), "ca"))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield server.server_port


@pytest.mark.sweep
@pytest.mark.parametrize("excess, saying", [(0, "409: heard"), (1, "the answer is over")])
def test_answer_bytes(excess, saying):
    versions.publish(Path("root/m"), 1)
    Path("token").write_text("made-up")
    answer = json.dumps({"message": "heard"}).encode().ljust(LIMITS["ANSWER_BYTES"] + excess)
    with api_server(answer) as port:
        flags = "--model-root=root", "--cache=cache", "--node=n", "--credentials=."
        words = [TUFA, "kube", "agent", *flags, f"--api-server=127.0.0.1:{port}"]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as agent:
            try:
                assert saying in next(line for line in agent.stderr if "publishing" in line)
            finally:
                agent.terminate()
