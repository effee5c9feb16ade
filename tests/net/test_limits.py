import gzip
import select
import time

import grpc
import pytest

from oracle.server import wait_for
from oracle.transport import Server, curl, grpc_error, post


@pytest.fixture(scope="module")
def server():
    with Server(header_bytes=1000, body_bytes=10000, inflated_bytes=5000) as running:
        yield running


def test_header_bytes(server, channel):
    assert server.ask("/echo", headers={"a": "x" * 800})[0] == 200
    assert server.ask("/echo", headers={"a": "x" * 1000})[0] == 431
    assert server.ask("/" + "x" * 1000)[0] == 431
    echo = channel.unary_unary("/test/echo")
    assert grpc_error(echo, b"", metadata=[("a", "x" * 1000)])[0] == "RESOURCE_EXHAUSTED"


def test_body_bytes(server, channel):
    assert server.ask("/echo", bytes(10000))[0] == 200
    assert server.ask("/echo", iter([bytes(10000), b"x"]))[0] == 413
    assert server.ask("/echo", bytes(10**7))[0] == 413, "a client that sends it all still hears why"
    assert server.peer(post("/echo", bytes(10001), "Expect: 100-continue")[:99]).reply()[0] == 413
    words = "--http2-prior-knowledge", "--data-binary", "@-", server.url
    assert b"too large" in curl(*words, data=bytes(10**6)).stdout
    echo = channel.unary_unary("/test/echo")
    assert grpc_error(echo, bytes(10001))[0] == "RESOURCE_EXHAUSTED"
    assert echo(bytes(10000)) == bytes(10000)


def test_inflated_bytes(server, channel):
    for size, status in (5000, 200), (5001, 413), (10**6, 413):
        packed = gzip.compress(bytes(size))
        assert server.ask("/echo", packed, {"Content-Encoding": "gzip"})[0] == status
    echo = channel.unary_unary("/test/echo")
    assert "inflated" in grpc_error(echo, bytes(5001), compression=grpc.Compression.Gzip)[1]


def test_buffered_bytes():
    with Server(buffered_bytes=100000) as server, server.channel() as channel:
        echo = channel.unary_unary("/test/echo")
        holder = server.peer(post("/hold-later", bytes(60000)))
        wait_for(lambda: server.holds() == (1, 0))
        assert server.ask("/echo", bytes(60000))[0] == 503
        assert grpc_error(echo, bytes(60000))[0] == "UNAVAILABLE"
        holder.close()
        wait_for(lambda: server.ask("/echo", bytes(99000))[0] == 200)
        assert all(echo(bytes(40000)) for _ in range(20)), "what is done with is not counted"


@pytest.mark.sweep  # as is each test that must act within a second
def test_connections():
    with Server(connections=2) as server:
        peers = [server.peer(post("/echo")) for _ in range(3)]
        assert [peer.reply()[0] for peer in peers] == [200, 200, 503] and peers[2].is_closed()
        with server.channel() as channel:
            assert grpc_error(channel.unary_unary("/test/echo"), b"")[0] == "UNAVAILABLE"
        peers[0].close()
        wait_for(lambda: server.ask("/echo")[0] == 200)


def test_a_peer_that_says_nothing_more_is_closed():
    with Server(stall_ms=50) as server:
        assert server.peer().is_closed()
    with Server(idle_ms=50) as server:
        peer = server.peer(post("/sleep-later?100", b"a"))
        assert peer.reply() == (200, b"a") and peer.is_closed()


@pytest.mark.sweep
def test_stalls():
    with Server(stall_ms=1000) as server:
        silent, body = server.peer(), server.peer(post("/echo", b"abc")[:-1])
        slow_handler = server.peer(post("/sleep-later?1500", b"a"))
        dripping = server.peer(b"GET /")
        while not select.select([dripping.socket], [], [], 0.02)[0]:
            dripping.send(b"x")
        assert dripping.reply()[0] == body.reply()[0] == 408
        assert silent.is_closed() and slow_handler.reply() == (200, b"a")

        deaf = server.peer(post("/fill?40000000"))
        with pytest.raises(ConnectionError):
            wait_for(lambda: deaf.send(b"\n"))


@pytest.mark.sweep
def test_a_steady_sender_is_given_time():
    with Server(stall_ms=1000) as server:
        request = post("/echo", bytes(300000))
        peer = server.peer()
        for at in range(0, len(request), 10000):
            peer.send(request[at : at + 10000])
            time.sleep(0.1)
        assert peer.reply() == (200, bytes(300000))


@pytest.mark.sweep
def test_an_idle_channel_is_sent_away():
    with Server(idle_ms=500) as server, server.channel() as channel:
        states = []
        assert channel.unary_unary("/test/echo")(b"a", wait_for_ready=True) == b"a"
        channel.subscribe(states.append)
        wait_for(lambda: grpc.ChannelConnectivity.IDLE in states)
