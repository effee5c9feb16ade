from concurrent.futures import ThreadPoolExecutor

import grpc

from oracle.server import ask_until_sent_away, wait_for
from oracle.transport import Server, grpc_error, post


def is_refusing(server):
    try:
        server.peer().close()
    except ConnectionError:
        return True
    return False


def test_every_request_that_was_begun_is_answered():
    with Server() as server, server.channel() as channel:
        sleep = channel.unary_unary("/test/sleep-later")
        sleep(b"")  # only a connected channel keeps its calls in order
        call = sleep.future(b"g", metadata=[("number", "300")])
        assert sleep(b"") == b""
        idle = server.peer(post("/echo"))
        assert idle.reply()[0] == 200
        running = server.peer(post("/sleep-later?300", b"a") + post("/echo", b"b"))
        unfinished = server.peer(post("/echo", b"cd")[:-1])
        unread = server.peer(post("/fill?20000000"))
        server.begin_drain()
        wait_for(lambda: is_refusing(server))
        assert idle.is_closed()
        unfinished.send(b"d")
        assert unfinished.reply() == (200, b"cd") and unfinished.headers["connection"] == "close"
        assert [running.reply(), running.reply()] == [(200, b"a"), (200, b"b")]
        assert unread.reply() == (200, b"x" * 20000000) and call.result() == b"g"
        assert server.has_drained()


def test_clients_in_full_flow_are_told_to_go(when):
    def over_http():
        peer.send(post(f"/echo{when}", b"a"))
        assert peer.reply() == (200, b"a")
        served.append("http")
        return peer.headers["connection"] == "close"

    def over_grpc():
        try:
            assert channel.unary_unary(f"/test/echo{when}")(b"a") == b"a"
        except grpc.RpcError as error:
            assert "failed to connect" in error.details()
            return True
        served.append("grpc")

    served = []
    with Server() as server, server.channel() as channel, ThreadPoolExecutor(4) as threads:
        peer = server.peer()
        clients = [threads.submit(ask_until_sent_away, f) for f in [over_http] + [over_grpc] * 3]
        wait_for(lambda: min(served.count("http"), served.count("grpc")) > 20)
        server.begin_drain()
        for client in clients:
            client.result()
        peer.close()
        assert server.has_drained()


def test_a_drain_that_takes_too_long_cancels_the_rest():
    with Server() as server, server.channel() as channel:
        peer = server.peer(post("/hold-later"))
        call = channel.unary_unary("/test/hold-later").future(b"")
        wait_for(lambda: server.holds() == (2, 0))
        server.begin_drain(50)
        assert not server.has_drained() and peer.is_closed()
        assert grpc_error(call.result)[0] == "UNAVAILABLE"
