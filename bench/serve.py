"""`tufa serve` on one core, under load from another: a small model over REST against one nginx
worker that returns a fixed body, and a large one over gRPC against `tufa bench`."""

import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import Case
from .models import INPUT
from .native import PROGRAM
from .table import figure, print_head, print_row, spread

REST_MODEL, GRPC_MODEL = "MLP", "MobileNetV2"
SECONDS = 3
REST_CONNECTIONS, GRPC_CONNECTIONS = 32, 2
REST_PATH, GRPC_PATH = "/v1/models/m:predict", "/tensorflow.serving.PredictionService/Predict"

NGINX_CONFIG = """daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; keepalive_requests 1000000000; default_type application/json;
    client_body_temp_path t; fastcgi_temp_path t; proxy_temp_path t; scgi_temp_path t;
    uwsgi_temp_path t;
    server { listen 127.0.0.1:PORT; return 200 'BODY'; }
}
"""
WRK_SCRIPT = """wrk.method, wrk.body = "POST", 'BODY'
wrk.headers["Content-Type"] = "application/json"
function done(all, latency)
    local e = all.errors
    print(all.requests, all.duration, latency:percentile(50), latency:percentile(99),
          e.connect + e.read + e.write + e.status + e.timeout)
end
"""


@dataclass
class Sample:
    per_second: float
    p50_ms: float
    p99_ms: float | None  # `tufa bench` does not give it


@dataclass
class Row:
    name: str
    samples: list[Sample]  # for each round


def _pinned(which: int, *words: object) -> list[str]:
    """Servers get the first core, and clients the last."""
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[which]), *map(str, words)]


def _client(*words: object) -> str:
    return subprocess.check_output(_pinned(-1, *words), text=True)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _server(port: int, *words: object) -> Iterator[None]:
    with subprocess.Popen(_pinned(0, *words)) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            else:
                raise SystemExit(f"{words[0]} did not start")
            yield
        finally:
            process.terminate()


@contextmanager
def _tufa(case: Case, folder: Path, port_flag: str) -> Iterator[str]:
    """Gives its address."""
    base, port = folder / case.folder.name, _free_port()
    shutil.copytree(case.model, base / "1")
    ports = {"port": _free_port(), port_flag: port}
    flags = [f"--{name}={value}" for name, value in ports.items()]
    with _server(port, PROGRAM, "serve", "--model_name=m", f"--model_base_path={base}", *flags):
        yield f"127.0.0.1:{port}"


def _check(case: Case, output: np.ndarray) -> None:
    if not case.accepts([output]):
        raise SystemExit(f"the server does not give the expected outputs for {case.model}")


def _take_turns(entrants: dict[str, Callable[[], Sample]], rounds: int) -> list[Row]:
    turns = [[measure() for measure in entrants.values()] for _ in range(rounds)]
    return [Row(name, list(samples)) for name, samples in zip(entrants, zip(*turns))]


def _wrk(address: str, script: Path) -> Sample:
    flags = "-t1", f"-c{REST_CONNECTIONS}", f"-d{SECONDS}", "-s", script
    report = _client("wrk", *flags, f"http://{address}{REST_PATH}")
    count, microseconds, p50, p99, errors = map(float, report.splitlines()[-1].split())
    if errors:
        raise SystemExit(f"some requests failed:\n{report}")
    return Sample(count / microseconds * 1e6, p50 / 1000, p99 / 1000)


def _race_rest(case: Case, folder: Path, rounds: int) -> list[Row]:
    rows = [[float(str(x)) for x in row] for row in case.inputs[INPUT]]  # float32's own digits
    body, script, port = json.dumps({"instances": rows}), folder / "post.lua", _free_port()
    script.write_text(WRK_SCRIPT.replace("BODY", body))
    with _tufa(case, folder, "rest_api_port") as address:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        reply = direct.open(f"http://{address}{REST_PATH}", body.encode()).read().decode()
        _check(case, np.array(json.loads(reply)["predictions"], np.float32))
        config = NGINX_CONFIG.replace("PORT", str(port)).replace("BODY", reply)
        (folder / "nginx.conf").write_text(config)
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        with _server(port, nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"):
            entrants = {
                f"{REST_MODEL} over REST": lambda: _wrk(address, script),
                "nginx, a fixed body": lambda: _wrk(f"127.0.0.1:{port}", script),
            }
            return _take_turns(entrants, rounds)


def _predict_once(case: Case, address: str) -> tuple[bytes, bytes]:
    """A request and its reply, once that is found right. Both are only nested, counted bytes."""
    import grpc
    import tensorflow as tf
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet
    from google.protobuf.wrappers_pb2 import BytesValue

    def field(number: int, value: bytes) -> bytes:
        return bytes([number << 3 | 2]) + BytesValue(value=value).SerializeToString()[1:]

    def find(number: int, message: bytes) -> bytes:
        fields = UnknownFieldSet(Empty.FromString(message))
        return next(each.data for each in fields if each.field_number == number)

    tensor = tf.make_tensor_proto(case.inputs[INPUT])
    entry = field(1, INPUT.encode()) + field(2, tensor.SerializeToString())
    request = field(1, field(1, b"m")) + field(2, entry)
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        reply = channel.unary_unary(GRPC_PATH)(request)
    _check(case, tf.make_ndarray(tensor.FromString(find(2, find(1, reply)))))
    return request, reply


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(5, "big") + message


def _h2load(address: str, request: Path, reply_size: int) -> Sample:
    log = request.with_suffix(".log")
    log.write_text("")
    headers = "-H", "content-type: application/grpc", "-H", "te: trailers"
    flags = f"-c{GRPC_CONNECTIONS}", f"-D{SECONDS}", "-d", request, f"--log-file={log}"
    report = _client("h2load", *headers, *flags, f"http://{address}{GRPC_PATH}")
    milliseconds = np.loadtxt(log, usecols=2, ndmin=1) / 1000
    # h2load takes a gRPC error for success, but such a reply has no message.
    (data,) = re.findall(r"\((\d+)\) data", report)
    if int(data) // reply_size < len(milliseconds):
        raise SystemExit(f"some requests failed:\n{report}")
    return Sample(len(milliseconds) / SECONDS, *np.percentile(milliseconds, [50, 99]).tolist())


def _tufa_bench(case: Case) -> Sample:
    words = PROGRAM, "bench", case.model, "--inputs", case.folder / "inputs.npz", "--threads", 1
    median = json.loads(subprocess.check_output(_pinned(0, *words, "--json")))["median_ms"]
    return Sample(1000 / median, median, None)


def _race_grpc(case: Case, folder: Path, rounds: int) -> list[Row]:
    with _tufa(case, folder, "port") as address:
        request, reply = map(_framed, _predict_once(case, address))
        (file := folder / "request").write_bytes(request)
        entrants = {
            f"{GRPC_MODEL} over gRPC": lambda: _h2load(address, file, len(reply)),
            "tufa bench --threads 1": lambda: _tufa_bench(case),
        }
        return _take_turns(entrants, rounds)


def _print(row: Row, share: str) -> None:
    columns = zip(*((s.per_second, s.p50_ms, s.p99_ms) for s in row.samples))
    print_row([row.name, *(figure(statistics.median(c)) if c[0] else "" for c in columns), share])


def report(small: Case, large: Case, rounds: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        races = [_race_rest(small, Path(folder), rounds), _race_grpc(large, Path(folder), rounds)]
    caption = (
        f"One core serves; wrk keeps {REST_CONNECTIONS} requests in flight from another, and "
        f"h2load {GRPC_CONNECTIONS}. Medians, and the range over rounds."
    )
    print_head(caption, ["", "Requests/s", "p50 ms", "p99 ms", "Rate against the next row"])
    for ours, theirs in races:
        _print(
            ours,
            spread([a.per_second / b.per_second for a, b in zip(ours.samples, theirs.samples)]),
        )
        _print(theirs, "")
    return [row for race in races for row in race]
