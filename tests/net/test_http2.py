"""HTTP/2, with gRPC and without."""

import queue
import random
import socket
import struct
import subprocess

import grpc
import pytest

from oracle.server import wait_for
from oracle.transport import Server, curl, grpc_error

BIG = random.Random(0).randbytes(20_000_000)  # more than a stream's window
H2 = "--http2-prior-knowledge"


@pytest.mark.parametrize("size", [0, 1, len(BIG)])
def test_bodies_both_ways(server, channel, when, size):
    body = BIG[:size]
    assert curl(H2, "--data-binary", "@-", f"{server.url}/echo{when}", data=body).stdout == body
    assert channel.unary_unary(f"/test/echo{when}")(body) == body


def test_what_a_handler_sees(server, channel):
    reply = curl(H2, "-i", "-H", "Note: n", "-d", "x", f"{server.url}/describe?q").stdout
    assert b"said: x\r\n" in reply and reply.endswith(b"POST|/describe|q|n|-1")
    assert curl(H2, "-I", f"{server.url}/fill?9").stdout.endswith(b"text/plain\r\n\r\n")
    describe = channel.unary_unary("/test/describe")
    reply, call = describe.with_call(b"x", metadata=[("note", "n")], timeout=1000)
    seen, milliseconds = reply.rsplit(b"|", 1)
    assert seen == b"POST|/test/describe||n" and 900_000 < int(milliseconds) < 1_100_000
    assert ("said", "x") in call.initial_metadata()


@pytest.mark.parametrize("flags", [["--h1", "-m4"], ["-m50"]])
def test_many_at_once(server, when, flags):
    command = ["h2load", "-n1000", "-c4", *flags, f"{server.url}/fill{when}?100"]
    report = subprocess.check_output(command, text=True)
    assert "1000 succeeded" in report and "(100000) data" in report


@pytest.mark.parametrize("text", ["", "plain", " 100% é\r\n ", "é" * 9999], ids=range(4))
def test_errors(channel, when, text):
    fail = channel.unary_unary(f"/test/fail{when}")
    assert grpc_error(fail, text.encode(), metadata=[("number", "5")]) == ("NOT_FOUND", text[:1024])


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_compression(channel, compression):
    assert channel.unary_unary("/test/echo")(b"a" * 99999, compression=compression) == b"a" * 99999


def test_streams(channel, when):
    chat, words = channel.stream_stream(f"/test/chat{when}"), [b"%d" % i for i in range(300)]
    assert list(chat(iter(words))) == words
    turns = queue.Queue()
    replies = chat(iter(turns.get, None))
    for word in b"a", b"", BIG[:100000]:
        turns.put(word)
        assert next(replies) == word
    turns.put(None)
    assert list(replies) == []
    count = channel.unary_stream(f"/test/count{when}")
    assert list(count(b"end", metadata=[("number", "300")])) == [*words, b"end"]


def test_cancelling_and_deadlines(server, channel):
    hold = channel.unary_unary("/test/hold-later")
    call = hold.future(b"")
    wait_for(lambda: server.holds() == (1, 0))
    call.cancel()
    wait_for(lambda: server.holds() == (0, 1))
    assert grpc_error(hold, b"", timeout=0.05)[0] == "DEADLINE_EXCEEDED"
    wait_for(lambda: server.holds()[0] == 0)


def message(payload, flag=0, size=None):
    return struct.pack(">BI", flag, size or len(payload)) + payload


@pytest.mark.parametrize(
    "path, header, body, code",
    [
        ("echo", "a: b", message(b"ok"), 0),
        ("echo", "a: b", b"", 13),
        ("echo", "a: b", message(b"short", size=9), 13),
        ("chat", "a: b", message(b"ok") + b"\0\0", 13),
        ("echo", "a: b", message(b"", flag=2), 13),
        ("echo", "a: b", message(b"x", flag=1), 13),
        ("echo", "a: b", message(b"", size=2**32 - 1), 8),
        ("echo", "grpc-encoding: gzip", message(b"x", flag=1), 13),
        ("echo", "grpc-encoding: snappy", message(b"x", flag=1), 12),
        ("echo", "grpc-timeout: soon", message(b""), 13),
        ("echo", "grpc-timeout: 99999999H", message(b""), 0),
        ("hold-later", "grpc-timeout: 1m", message(b""), 4),
        ("exhaust", "a: b", message(b""), 14),
    ],
)
def test_calls_made_by_hand(server, path, header, body, code):
    headers = ["-H", "content-type: application/grpc+proto", "-H", header]
    command = ["nghttp", "-v", "-d-", *headers, f"{server.url}/test/{path}"]
    assert b"grpc-status: %d\n" % code in subprocess.check_output(command, input=body)


def test_a_port_without_grpc():
    with Server(only="http") as server, server.channel() as channel:
        assert grpc_error(channel.unary_unary("/test/echo"), b"")[0] == "UNIMPLEMENTED"


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def headers(stream, path):
    fields = {":method": "POST", ":scheme": "http", ":authority": "a", ":path": path}
    fields["content-type"] = "application/grpc"
    packed = "".join(f"\0{chr(len(k))}{k}{chr(len(v))}{v}" for k, v in fields.items())
    return frame(1, 4, stream, packed.encode())


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0)


def test_damage_at_any_byte(server, channel):
    good = PREFACE + headers(1, "/test/chat-later") + frame(0, 1, 1, message(b"a") * 2)
    good += headers(3, "/test/echo") + frame(0, 0, 3, message(b"b")) + frame(3, 0, 1, bytes(4))
    rng = random.Random(0)
    for at in range(len(good)):
        for data in good[:at], good[:at] + rng.randbytes(1) + good[at + 1 :]:
            peer = server.peer(data)
            peer.socket.shutdown(socket.SHUT_WR)
            peer.file.read()
    assert channel.unary_unary("/test/echo")(b"alive") == b"alive"


@pytest.mark.sweep  # it must act within a second
def test_a_stalled_stream_is_refused():
    with Server(stall_ms=1000, idle_ms=100) as server:
        peer = server.peer(PREFACE + headers(1, "/test/echo") + frame(0, 0, 1, b"\0"))
        assert peer.file.read().endswith(frame(7, 0, 0, struct.pack(">II", 1, 0)))


def test_streams_past_the_limit_wait_their_turn():
    with Server(streams=2) as server, server.channel() as channel:
        hold = channel.unary_unary("/test/hold-later")
        calls = [hold.future(b"") for _ in range(2)]
        wait_for(lambda: server.holds() == (2, 0))
        calls.append(hold.future(b""))
        calls[0].cancel()
        wait_for(lambda: server.holds() == (2, 1))
