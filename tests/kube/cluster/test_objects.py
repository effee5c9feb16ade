"""Kubernetes takes every manifest, under strict validation and restricted pod security."""

import pytest

from oracle.build import CORPUS
from oracle.cluster import eventually
from oracle.kube import IMAGE, manifests, objects

pytestmark = pytest.mark.sweep
RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}


def await_pods(cluster, place, count):
    eventually(lambda: len(cluster.get("get", "pods", place)["items"]) == count)


@pytest.mark.parametrize(
    ("name", "flags", "pods"),
    [
        ("plain", [], 2),
        ("pinned", ["--model-version=1", "--waypoint=none", "--scheduler=tufa", "--replicas=3"], 3),
        ("job", ["--job", "--inputs=a b/*.csv", "--shards=3", "--arg=--keep=id"], 3),
        ("one-claim", ["--job", "--inputs=t.csv", "--data-claim=models", "--shards=1"], 1),
    ],
)
def test_workloads(cluster, models, name, flags, pods):
    place = cluster.namespace(name, **RESTRICTED)
    cluster.apply(*manifests(models / "digits", *flags).values(), flags=[place])
    await_pods(cluster, place, pods)


@pytest.mark.parametrize(("name", "waypoint"), [("near", "edge"), ("far", "default/edge")])
def test_a_canary_behind_a_waypoint(cluster, models, name, waypoint):
    definitions = CORPUS.parent / "kubernetes"
    if not definitions.is_dir():
        pytest.skip("the Gateway API's definitions are not present")
    cluster.kubectl("apply", "--server-side", "-f", definitions)
    cluster.kubectl("wait", "--for=condition=Established", "-f", definitions)
    place = cluster.namespace(name, **RESTRICTED)
    cluster.apply(*manifests(models / "digits", place, "--waypoint", waypoint).values())
    found = manifests(models / "digits", place, "--waypoint", waypoint, "--canary=2=10")
    cluster.apply(*found.values())
    assert len(cluster.get("get", "httproutes", place)["items"]) == 2
    eventually(
        lambda: cluster.get("get", "pods", place, "-lapp.kubernetes.io/component=canary")["items"]
    )


def test_host_paths(cluster, models):
    place = cluster.namespace("host")
    for flags in [], ["--job", "--inputs=t.csv", "--data-host-path=/data", "--shards=1"]:
        cluster.apply(*manifests(models / "digits", place, "--host-path=/m", *flags).values())
    await_pods(cluster, place, 3)


def test_the_parts_themselves(cluster):
    """Only the agent needs the looser level that their namespace has."""
    found = objects("install", f"--image={IMAGE}", "--scheduler-image=kube-scheduler")
    cluster.apply(found["DaemonSet/tufa-agent"] | {"metadata": {"name": "agent"}})
    del found["DaemonSet/tufa-agent"]
    found["Namespace/tufa-system"]["metadata"]["labels"] = RESTRICTED
    cluster.apply(*found.values())
    await_pods(cluster, "-ntufa-system", 4)
