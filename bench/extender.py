"""How the scheduler extender's time grows with the number of Nodes."""

import http.client
import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from typing import Any

from .cases import ROOT
from .table import figure, print_head, print_row

COUNTS = [50, 500, 5000]


@dataclass
class Row:
    nodes: int
    megabytes: float
    ms: float


def _node(index: int) -> dict[str, Any]:
    """Of about the size of a real one, most of which is its list of images."""
    labels = {f"topology.example/key-{i}": "value" for i in range(20)}
    models = ",".join(f"model-{(index + i) % 100}/1" for i in range(50))
    images = [{"names": [f"image-{i}@sha256:{i:064}"], "sizeBytes": 10**8} for i in range(50)]
    metadata = {
        "name": f"node-{index}",
        "labels": labels | {"tufa/instructions": "avx2"},
        "annotations": {"tufa/models": models},
    }
    return {"metadata": metadata, "spec": {}, "status": {"images": images}}


def _question(count: int) -> bytes:
    pod = {"metadata": {"annotations": {"tufa/model": "model-7"}}}
    nodes = {"metadata": {}, "items": [_node(i) for i in range(count)]}
    return json.dumps({"Pod": pod, "Nodes": nodes, "NodeNames": None}).encode()


def _time(connection: http.client.HTTPConnection, count: int, body: bytes) -> float:
    start = time.perf_counter()
    connection.request("POST", "/prioritize", body)
    answer = connection.getresponse().read()
    elapsed = time.perf_counter() - start
    assert len(json.loads(answer)) == count
    return elapsed * 1000


def report(rounds: int) -> list[Row]:
    bodies = {count: _question(count) for count in COUNTS}
    command = [str(ROOT / "build/bin/tufa"), "kube", "extender", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            port = int(server.stderr.readline().split()[-1])
            connection = http.client.HTTPConnection("127.0.0.1", port)
            samples = [[_time(connection, *each) for each in bodies.items()] for _ in range(rounds)]
            connection.close()
        finally:
            server.terminate()
    medians = map(statistics.median, zip(*samples))
    rows = [Row(count, len(bodies[count]) / 1e6, ms) for count, ms in zip(COUNTS, medians)]
    print_head("The extender's median time to score Nodes.", ["Nodes", "MB", "ms", "µs a Node"])
    for row in rows:
        print_row([row.nodes, *map(figure, (row.megabytes, row.ms, row.ms * 1000 / row.nodes))])
    return rows
