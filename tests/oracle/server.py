"""Runs `tufa serve` on free loopback ports. It needs no TensorFlow."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

from .build import EMULATOR, TUFA
from .cli import SANITIZERS
from .library import PATIENCE


def wait_for(condition):
    """The first value of condition() that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def ask_until_sent_away(ask):
    """Repeats ask() until it gives True. No request may be lost, unless this machine held the
    client up for the second that a draining server waits for a silent one."""
    earlier = began = time.monotonic()
    try:
        while not ask():
            earlier, began = began, time.monotonic()
    except Exception:
        if time.monotonic() - earlier < 1:
            raise


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


def model_list(*models):
    """A model config's text. Each model is (name, base path, any further fields...)."""
    entries = (
        f"config {{ name: {json.dumps(name)} base_path: {json.dumps(str(path))} "
        f'model_platform: "tensorflow" {" ".join(fields)} }}\n'
        for name, path, *fields in models
    )
    return f"model_config_list {{\n{''.join(entries)}}}\n"


class Server:
    """Its ports are open once it is made. As a context manager, it stops at the end."""

    def __init__(self, log_path, *flags, program=(TUFA, "serve")):
        self.log_path = Path(log_path)
        while True:
            self.grpc_port, self.rest_port = free_ports()
            ports = [f"--port={self.grpc_port}", f"--rest_api_port={self.rest_port}"]
            with self.log_path.open("w") as log:
                self.process = subprocess.Popen(
                    [*EMULATOR, *program, *ports, *map(str, flags)],
                    stderr=log,
                    env=os.environ | SANITIZERS,
                )
            try:
                wait_for(lambda: "info: serving " in self.log or self.process.poll() is not None)
            except BaseException:
                self.kill()
                raise
            if "already in use" not in self.log:  # someone else may take a port first
                break
        assert self.process.poll() is None, self.log
        self.target = f"127.0.0.1:{self.grpc_port}"
        self.url = f"http://127.0.0.1:{self.rest_port}"

    @property
    def log(self):
        return self.log_path.read_text()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.rest_port, timeout=PATIENCE)

    def request(self, method, path, body=None, headers=None):
        """The status and the body's bytes."""
        connection = self.connect()
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def get(self, path):
        """The status and the parsed JSON, as has post."""
        status, body = self.request("GET", path)
        return status, json.loads(body)

    def post(self, path, value):
        status, body = self.request("POST", path, json.dumps(value))
        return status, json.loads(body)

    def versions(self, name):
        """Each listed version's (state, error code, message), by its number."""
        listed = self.get(f"/v1/models/{name}")[1].get("model_version_status", [])
        return {
            int(v["version"]): (v["state"], v["status"]["error_code"], v["status"]["error_message"])
            for v in listed
        }

    def available(self, name):
        return {
            number for number, (state, *_) in self.versions(name).items() if state == "AVAILABLE"
        }

    def memory(self, kind="VmRSS"):
        """In bytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024

    def stop(self, status=0):
        """Does nothing the second time."""
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(PATIENCE) == status, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        try:
            self.stop()
        finally:
            self.kill()
