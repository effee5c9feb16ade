import gzip
import json
import random
import socket
import subprocess
import time
import zlib

import pytest

from oracle.server import wait_for
from oracle.transport import Server, command, curl, post

BIG = random.Random(0).randbytes(5_000_000)
CHUNKED = b"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"


def drip(server, request):
    peer = server.peer()
    for byte in request:
        peer.send(bytes([byte]))
        time.sleep(0.001)
    return peer


@pytest.mark.parametrize("size", [0, 1, len(BIG)])
def test_bodies_both_ways(server, when, size):
    assert server.ask(f"/echo{when}", BIG[:size]) == (200, BIG[:size])
    assert server.ask(f"/echo{when}", iter([BIG[:size], b"end"])) == (200, BIG[:size] + b"end")


@pytest.mark.parametrize(
    "head, seen",
    [
        ("GET /describe?a=%20?b HTTP/1.1\r\nNoTe: \t x y \t", "GET|/describe|a=%20?b|x y"),
        ("PUT /describe HTTP/1.1\r\nEmpty:\r\nNote:", "PUT|/describe||"),
        ("\r\nPATCH http://host:1/describe?x HTTP/1.1", "PATCH|/describe|x|none"),
        ("PROPFIND /describe HTTP/1.1\r\nOther: note\r\nNote: a", "PROPFIND|/describe||a"),
    ],
)
def test_what_a_handler_sees_however_the_bytes_are_cut(server, head, seen):
    request, expected = f"{head}\r\n\r\n".encode(), (200, f"{seen}|-1".encode())
    assert server.peer(request).reply() == drip(server, request).reply() == expected


def test_pipelined_requests_are_answered_in_order(server):
    paths = ["/echo", "/sleep-later?2", "/echo", "/echo-later"] * 10
    peer = server.peer(b"".join(post(path, b"%d" % i) for i, path in enumerate(paths)))
    assert [peer.reply() for _ in paths] == [(200, b"%d" % i) for i in range(len(paths))]


def test_replies_wait_for_a_slow_reader():
    with Server(buffered_bytes=10**6) as server:
        peer = server.peer(post("/fill?100000") * 300)
        time.sleep(0.1)
        assert all(peer.reply() == (200, b"x" * 100000) for _ in range(300))


@pytest.mark.parametrize(
    "end, connection",
    [
        ("1.1", None),
        ("1.1\r\nConnection: close", "close"),
        ("1.0", "close"),
        ("1.0\r\nConnection: Keep-Alive", "keep-alive"),
    ],
)
def test_keep_alive(server, end, connection):
    peer = server.peer(f"GET /echo HTTP/{end}\r\n\r\n".encode() + post("/echo", b"next"))
    assert peer.reply() == (200, b"") and peer.headers["connection"] == connection
    assert peer.is_closed() if connection == "close" else peer.reply() == (200, b"next")


def test_replies_without_a_body(server):
    peer = server.peer(b"HEAD /fill?7 HTTP/1.1\r\n\r\n" + post("/fail?204", b"x") + post("/echo"))
    assert peer.reply(has_body=False) == (200, b"") and peer.headers["content-length"] == "7"
    assert peer.reply() == (204, b"") and "content-length" not in peer.headers
    assert peer.reply() == (200, b"")


def test_expect_continue(server):
    peer = server.peer(post("/echo", b"abc", "Expect: 100-Continue")[:-3])
    assert peer.reply() == (100, b"")
    peer.send(b"abc")
    assert peer.reply() == (200, b"abc")


def test_chunk_extensions_and_trailers(server):
    request = CHUNKED + b"2;a=b\r\nab\r\n1\r\nc\r\n0\r\nContent-Encoding: gzip\r\n\r\n"
    assert server.peer(request).reply() == drip(server, request).reply() == (200, b"abc")


def test_an_offer_to_upgrade_is_declined(server):
    url = f"{server.url}/echo"
    assert curl("--http2", "-d", "a", "-w", "%{http_version} ", url, url).stdout == b"a1.1 a1.1 "


def test_a_header_cannot_split_a_reply(server):
    peer = server.peer(post("/describe", b"a\r\nInjected: b"))
    assert peer.reply()[0] == 200 and peer.headers["said"] == "a  Injected: b"


@pytest.mark.parametrize(
    "coding, body, status",
    [
        ("gzip", gzip.compress(b"ab" * 99999), 200),
        ("GZIP", gzip.compress(b"ab" * 99998) + gzip.compress(b"ab"), 200),
        ("deflate", zlib.compress(b"ab" * 99999), 200),
        ("identity", b"ab" * 99999, 200),
        ("gzip", gzip.compress(b"ab")[:-1], 400),
        ("gzip", gzip.compress(b"ab") + b"more", 400),
        ("gzip", b"plain", 400),
        ("br", b"x", 415),
    ],
    ids=range(8),
)
def test_compressed_bodies(server, coding, body, status):
    found, reply = server.ask("/echo", body, {"Content-Encoding": coding})
    assert found == status
    assert reply == b"ab" * 99999 if status == 200 else json.loads(reply)["error"]


@pytest.mark.parametrize(
    "data, status",
    [
        (b"\x16\x03\x01\x02\x00", 400),
        (b"PRIVATE / HTTP/1.1\r\n\r\n", 400),
        (b"GET /a b HTTP/1.1\r\n\r\n", 400),
        (b"GET /\0 HTTP/1.1\r\n\r\n", 400),
        (b"GET /\r\n\r\n", 505),
        (b"GET / HTTP/3.0\r\n\r\n", 505),
        (post("/", b"", "No colon"), 400),
        (post("/", b"", "Name : value"), 400),
        (post("/", b"", "Name: \0note"), 400),
        (post("/", b"", "Content-Length: 1"), 400),
        (post("/", b"", "Transfer-Encoding: chunked"), 400),
        (b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        (b"POST / HTTP/1.1\r\nContent-Length: " + b"9" * 30 + b"\r\n\r\n", 400),
        (CHUNKED.replace(b"chunked", b"gzip, chunked"), 501),
        (CHUNKED.replace(b"chunked", b"gzip"), 400),
        (CHUNKED + b"zz\r\n", 400),
        (CHUNKED + b"1\r\nabc0\r\n\r\n", 400),
        (CHUNKED + b"1\r\na\rc0\r\n\r\n", 400),
    ],
)
def test_malformed_requests_end_the_connection(server, data, status):
    peer = server.peer(data + post("/echo"))
    found, reply = peer.reply()
    assert found == status and json.loads(reply)["error"] and peer.is_closed()


def test_damage_at_any_byte(server):
    rng, good = random.Random(0), CHUNKED + b"1\r\na\r\n0\r\n\r\n" + post("/echo-later", b"abc")
    for at in range(len(good)):
        for data in good[:at], good[:at] + rng.randbytes(1) + good[at + 1 :]:
            peer = server.peer(data)
            peer.socket.shutdown(socket.SHUT_WR)
            assert peer.file.read()[:9] in (b"", b"HTTP/1.1 ")
    assert server.ask("/echo", b"alive") == (200, b"alive")


def test_a_peer_that_leaves_cancels_its_call(server):
    peer = server.peer(post("/hold-later"))
    wait_for(lambda: server.holds() == (1, 0))
    peer.close()
    wait_for(lambda: server.holds() == (0, 1))


def test_a_peer_that_shuts_only_its_side_is_answered(server):
    peer = server.peer(post("/sleep-later?20", b"a") + post("/echo-later", b"b"))
    peer.socket.shutdown(socket.SHUT_WR)
    assert [peer.reply(), peer.reply()] == [(200, b"a"), (200, b"b")] and peer.is_closed()


def test_and_its_call_is_cancelled_only_when_it_leaves():
    with Server() as server:
        peer = server.peer(post("/hold-later"))
        peer.socket.shutdown(socket.SHUT_WR)
        assert peer.socket.recv(1, socket.MSG_PEEK) == b"H"
        wait_for(lambda: server.holds() == (1, 0))
        peer.close()
        wait_for(lambda: server.holds() == (0, 1))


def test_a_reply_that_ran_out_of_memory(server, when):
    assert server.ask(f"/exhaust{when}")[0] == 503


def refusal(**settings):
    done = subprocess.run(command(settings), input="", capture_output=True, text=True)
    assert done.returncode == 1
    return done.stderr


def test_unix_socket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind("s")
    with Server(socket="s"):
        assert "in use" in refusal(socket="s")
        assert curl("--unix-socket", "s", "-d", "a", "http://localhost/echo").stdout == b"a"
    assert not any(tmp_path.iterdir())
    (tmp_path / "s").write_text("precious")
    assert "in use" in refusal(socket="s") and (tmp_path / "s").read_text() == "precious"


def test_listening(server):
    assert f"127.0.0.1 port {server.port}: Address already in use" in refusal(port=server.port)
    assert "65535" in refusal(port=70000)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))
    with Server(host="localhost", only="grpc") as other:
        assert other.ask("/echo")[0] == 404
