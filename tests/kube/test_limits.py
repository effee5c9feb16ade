"""A server with the manifests' arguments stays within their limit. No kubelet here enforces it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oracle.build import IS_SANITIZED
from oracle.cli import DIGITS
from oracle.kube import manifests
from oracle.server import Server

PREDICT = "/v1/models/digits:predict"
ROW = np.load(DIGITS / "sample.npy").tolist()


def start(folder, *flags):
    """The server, and its container's limit."""
    shutil.copytree(DIGITS / "model", folder / "digits/1")
    found = manifests(folder / "digits", *flags)["Deployment/digits"]
    [container] = found["spec"]["template"]["spec"]["containers"]
    words = [w.replace("=/models", f"={folder}") for w in container["args"] if "port=" not in w]
    limit = int(container["resources"]["limits"]["memory"].removesuffix("Mi")) << 20
    return Server(folder / "log", *words), limit


def test_requests_have_a_budget_and_batching_fits_the_models(tmp_path):
    server, _ = start(tmp_path, "--arg=--max_request_memory=64K", "--arg=--enable_batching")
    with server:
        assert server.post(PREDICT, {"instances": ROW})[0] == 200
        assert server.request("POST", PREDICT, headers={"Content-Length": "70000"})[0] == 503


def test_a_run_past_the_budget_is_refused(tmp_path):
    server, _ = start(tmp_path, "--arg=--max_memory=2M", "--batch-size=1")
    with server:
        assert server.post(PREDICT, {"instances": ROW * 5000})[0] == 429
        assert server.post(PREDICT, {"instances": ROW})[0] == 200


@pytest.mark.sweep
@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer takes memory of its own")
def test_a_flood_of_requests_is_refused_before_the_limit(tmp_path):
    def ask(_):
        try:
            return server.request("POST", PREDICT, body)[0]
        except ConnectionError:  # refused before all of it was sent
            return 503

    server, limit = start(tmp_path)
    body = json.dumps({"instances": ROW * 500}).encode().ljust(8 << 20)
    with server, ThreadPoolExecutor(150) as clients:
        statuses = set(clients.map(ask, range(150)))
        assert 200 in statuses and statuses <= {200, 429, 503, 504}
        assert server.memory("VmHWM") < limit
        assert server.post(PREDICT, {"instances": ROW})[0] == 200
