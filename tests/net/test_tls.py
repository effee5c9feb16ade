import random
import socket
import ssl
import subprocess

import grpc
import pytest

from oracle.certificates import make_certificate
from oracle.transport import Server, command, curl, grpc_error, post

BIG = random.Random(0).randbytes(3_000_000)
FILES = {"key": "server.key", "certificate": "chain.pem", "authorities": "root.pem"}


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls")
    signers = {"root": None, "middle": "root", "server": "middle", "client": "root", "other": None}
    for name, signer in signers.items():
        make_certificate(path, name, signer)
    chain = (path / "server.pem").read_text() + (path / "middle.pem").read_text()
    (path / "chain.pem").write_text(chain)
    (path / "cut.pem").write_text(chain[:-100])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        yield path


@pytest.fixture(scope="module")
def server(folder):
    with Server(**FILES) as running:
        yield running


def fetch(server, who, *words, data=b"a"):
    identity = ["--cert", f"{who}.pem", "--key", f"{who}.key"] if who else []
    url = f"https://{server.address}/echo"
    return curl("--cacert", "root.pem", *identity, "--data-binary", "@-", *words, url, data=data)


def credentials(folder, who):
    names = ["root.pem", *([f"{who}.key", f"{who}.pem"] if who else [])]
    return grpc.ssl_channel_credentials(*((folder / name).read_bytes() for name in names))


@pytest.mark.parametrize(
    "flags, version",
    [("--http2", b"2"), ("--http1.1", b"1.1"), ("--no-alpn", b"1.1"), ("--tls-max 1.2", b"2")],
)
def test_alpn(server, flags, version):
    done = fetch(server, "client", *flags.split(), "-w", "%{http_version}", data=BIG)
    assert done.stdout == BIG + version


def test_grpc(server, folder, when):
    with server.channel(credentials(folder, "client")) as channel:
        assert channel.unary_unary(f"/test/echo{when}")(BIG) == BIG


@pytest.mark.parametrize("who", [None, "other"])
def test_other_clients_are_refused(server, folder, who):
    done = fetch(server, who)
    assert done.returncode and not done.stdout
    with server.channel(credentials(folder, who)) as channel:
        assert grpc_error(channel.unary_unary("/test/echo"), b"")[0] == "UNAVAILABLE"


def test_clients_need_no_certificate_unless_verified():
    with Server(key="server.key", certificate="chain.pem") as server:
        assert fetch(server, None).stdout == b"a"


def test_clear_text_is_not_served(server):
    assert b"HTTP" not in server.peer(post("/echo")).file.read()


def test_resuming_and_closing_cleanly(server):
    context = ssl.create_default_context(cafile="root.pem")
    context.load_cert_chain("client.pem", "client.key")
    session = None
    for is_resumed in False, True:
        plain = socket.create_connection(("127.0.0.1", server.port))
        settings = {"session": session, "suppress_ragged_eofs": False}
        with context.wrap_socket(plain, server_hostname="localhost", **settings) as peer:
            peer.sendall(post("/echo-later", b"a") + post("/echo", b"b", "Connection: close"))
            assert peer.makefile("rb").read().count(b"200 OK") == 2
            assert peer.session_reused == is_resumed
            session = peer.session


@pytest.mark.parametrize(
    "change, saying",
    [
        ({"key": "other.key"}, "does not belong"),
        ({"key": "server.pem"}, "not a PEM key"),
        ({"certificate": "server.key"}, "server's certificate"),
        ({"certificate": "cut.pem"}, "server's certificate"),
        ({"authorities": "root.key"}, "verifying clients"),
    ],
)
def test_bad_files(change, saying):
    done = subprocess.run(command(FILES | change), input="", capture_output=True, text=True)
    assert done.returncode == 1 and saying in done.stderr
