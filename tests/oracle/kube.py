"""Runs the parts of `tufa kube`."""

import contextlib
import os
import re
import shutil
import subprocess

import yaml

from .build import EMULATOR, TUFA
from .cli import DIGITS, SANITIZERS, tufa

IMAGE = f"localhost/tufa:{tufa('--version').stdout.split()[1]}"


def objects(*words):
    """What a command prints, by "Kind/name"."""
    found = list(yaml.safe_load_all(tufa("kube", *words).stdout))
    named = {f"{each['kind']}/{each['metadata']['name']}": each for each in found}
    assert len(named) == len(found)
    return named


def manifests(model, *flags):
    return objects("manifests", model, "--name=digits", f"--image={IMAGE}", *flags)


def make_model_root(root):
    """digits has two versions; the only version of broken is cut short."""
    for version in "digits/1", "digits/2", "broken/1":
        shutil.copytree(DIGITS / "model", root / version)
    graph = root / "broken/1/saved_model.pb"
    graph.write_bytes(graph.read_bytes()[:1000])
    return root


def make_certificate(folder, name):
    """Self-signed, for loopback; gives the paths of it and its key."""
    paths = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = "subjectAltName=IP:127.0.0.1,DNS:localhost"
    words = ["-subj", f"/CN={name}", "-addext", names, "-out", paths[0], "-keyout", paths[1]]
    subprocess.run([*command.split(), *words], check=True, capture_output=True)
    return paths


@contextlib.contextmanager
def listening(folder, *words, inside=()):
    """Gives the port of a webhook or an extender, which must then stop cleanly."""
    log = folder / f"{words[0]}.log"
    command = [*inside, *EMULATOR, TUFA, "kube", *map(str, words)]
    env = os.environ | SANITIZERS
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors, env=env) as process:
        try:
            while not (found := re.search(r"listening on port (\d+)\n", log.read_text())):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    raise AssertionError(f"it ended with {process.wait(0.02)}: {log.read_text()}")
            yield int(found[1])
        finally:
            process.terminate()
        assert process.wait(60) == 0, log.read_text()


def pod(name="p", model=None, annotations=None, resources=None, **spec):
    container = {"name": "main", "image": IMAGE, "resources": resources or {}}
    annotations = ({"tufa/model": model} if model else {}) | (annotations or {})
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"containers": [container]} | spec,
    }
