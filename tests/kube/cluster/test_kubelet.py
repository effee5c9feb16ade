"""The built image, run by a real kubelet and containerd as an unprivileged user."""

import json
import subprocess

import numpy as np
import pytest

from oracle.build import BUILD, ROOT
from oracle.cli import DIGITS, tufa
from oracle.cluster import eventually
from oracle.kube import IMAGE, make_model_root, manifests
from oracle.node import ClusterWithNode

pytestmark = pytest.mark.sweep
ON_HOST = {"hostNetwork": True, "dnsPolicy": "Default"}  # the node has no network plugin
SAMPLE = np.load(DIGITS / "sample.npy")


@pytest.fixture(scope="module")
def cluster():
    with ClusterWithNode() as started:
        subprocess.run(
            [ROOT / "tools/image", BUILD / "bin", started.folder / "tufa.tar"], check=True
        )
        started.load_image("tufa.tar")
        make_model_root(started.folder / "models")
        yield started


def predict(cluster):
    url = "http://127.0.0.1:8501/v1/models/digits:predict"
    body = json.dumps({"instances": SAMPLE.tolist()})
    return json.loads(cluster.run("curl", "--noproxy", "*", "-d", body, url).stdout)["predictions"]


def run_until_ready(cluster, subject, name):
    cluster.apply(subject)
    eventually(lambda: cluster.get("get", "pods")["items"])
    cluster.kubectl("wait", "--for=condition=Ready", "pods", "--all", "--timeout=120s")
    assert predict(cluster)[0]["digit"] == "seven"
    log = cluster.kubectl("logs", name).stdout
    cluster.kubectl("delete", name, "--cascade=foreground")
    return log


@pytest.mark.parametrize("flags", [[], ["--model-version=1"]])
def test_a_pod_from_the_manifests_answers(cluster, flags):
    root = cluster.folder / "models"
    found = manifests(root / "digits", f"--host-path={root}", *flags)
    found["Deployment/digits"]["spec"]["template"]["spec"] |= ON_HOST
    if flags:
        cluster.apply(found["ConfigMap/digits-v1"])
    log = run_until_ready(cluster, found["Deployment/digits"], "deployment/digits")
    assert f"version {1 if flags else 2}" in log


def test_the_image_stands_in_for_tensorflow_servings(cluster):
    container = {
        "name": "serving",
        "image": IMAGE,
        "env": [{"name": "MODEL_NAME", "value": "digits"}],
        "args": ["--enable_profiler=false"],
        "volumeMounts": [{"name": "models", "mountPath": "/models"}],
        "readinessProbe": {"tcpSocket": {"port": 8500}, "periodSeconds": 1},
        "securityContext": {"runAsNonRoot": True},
    }
    volume = {"name": "models", "hostPath": {"path": str(cluster.folder / "models")}}
    spec = ON_HOST | {"containers": [container], "volumes": [volume]}
    subject = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "plain"}, "spec": spec}
    assert "--enable_profiler" in run_until_ready(cluster, subject, "pod/plain")


def test_a_sharded_job_equals_a_single_run(cluster):
    root, data = cluster.folder / "models", cluster.folder / "data"
    data.mkdir()
    data.chmod(0o777)
    rows = np.random.default_rng(0).random((3000, SAMPLE.size)).round(2)
    np.savetxt(data / "rows.csv", rows, "%g", ",")
    flags = f"--host-path={root}", f"--data-host-path={data}", "--inputs=rows.csv", "--shards=3"
    job = manifests(root / "digits", "--job", *flags)["Job/digits"]
    job["spec"]["template"]["spec"] |= ON_HOST
    cluster.apply(job)
    cluster.kubectl("wait", "--for=condition=Complete", "job/digits", "--timeout=180s")
    parts = [(data / f"scores-{i}-of-3.csv").read_text().splitlines() for i in range(3)]
    whole = tufa("run", root / "digits/2", "--inputs", data / "rows.csv").stdout.splitlines()
    assert len(whole) == 3001 and all(len(part) > 1 for part in parts)
    assert parts[0] + parts[1][1:] + parts[2][1:] == whole
