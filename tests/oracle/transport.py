"""Runs tests/net/server.c, and talks to it."""

import http.client
import socket
import subprocess

from .build import BUILD, EMULATOR
from .library import PATIENCE

PROGRAM = [*EMULATOR, BUILD / "tools/net_test_server"]


def command(settings):
    return [*PROGRAM, *(f"{name}={value}" for name, value in settings.items())]


class Peer:
    """A socket, for requests that no client would make."""

    def __init__(self, port, data=b""):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb")
        self.send = self.socket.sendall
        self.send(data)

    def reply(self, has_body=True):
        """The status and body of an HTTP/1 reply."""
        version, status, _ = self.file.readline().split(b" ", 2)
        assert version == b"HTTP/1.1"
        self.headers = http.client.parse_headers(self.file)
        return int(status), self.file.read(has_body * int(self.headers.get("content-length", 0)))

    def is_closed(self):
        return self.file.read() == b""

    def close(self):
        self.file.close()
        self.socket.close()


class Server:
    """It must end well, which is how a sanitizer's report fails a test."""

    def __init__(self, **settings):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command(settings), stdin=pipe, stdout=pipe, text=True)
        self.port = int(self.process.stdout.readline())
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process as process:
            process.stdin.close()
            try:
                assert process.wait(PATIENCE) == 0
            finally:
                process.kill()

    def peer(self, data=b""):
        return Peer(self.port, data)

    def ask(self, path, body=b"", headers=None, method="POST"):
        client = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        client.request(method, path, body, headers or {})
        with client.getresponse() as reply:
            return reply.status, reply.read()

    def holds(self):
        """How many calls of `hold` are waiting, and how many were cancelled."""
        return tuple(map(int, self.ask("/report")[1].split()))

    def channel(self, credentials=None):
        import grpc

        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        if credentials:
            return grpc.secure_channel(self.address, credentials, options)
        return grpc.insecure_channel(self.address, options)

    def begin_drain(self, milliseconds=PATIENCE * 1000):
        print(milliseconds, file=self.process.stdin, flush=True)

    def has_drained(self):
        return self.process.stdout.readline() == "drained\n"


def post(path, body=b"", *headers):
    lines = [f"POST {path} HTTP/1.1", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


def curl(*words, data=b""):
    command = ["curl", "-sS", "--noproxy", "*", "--max-time", str(PATIENCE), *map(str, words)]
    return subprocess.run(command, input=data, capture_output=True)


def grpc_error(call, *args, **keywords):
    """The name of the code, and the text."""
    import grpc

    try:
        call(*args, **keywords)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError("the call succeeded")
