"""The agent, the extender and the real scheduler, each with the rights that `install` gives it."""

import json
import shutil

import pytest
import yaml

from oracle.build import TUFA
from oracle.cli import DIGITS, tufa
from oracle.cluster import SERVER, eventually
from oracle.kube import IMAGE, listening, objects, pod

pytestmark = pytest.mark.sweep
NODES = "n1", "n2", "n3"


def make_node(cluster, name):
    room = {"cpu": "8", "memory": "16Gi", "pods": "99"}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
    status = {"capacity": room, "allocatable": room}
    cluster.kubectl(
        "create",
        "-f-",
        objects=[{"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}],
    )
    cluster.kubectl("taint", "node", name, "node.kubernetes.io/not-ready-")


def binding_to(cluster, node):
    """The flags for a token like the one in that node's agent pod."""
    name = f"agent-{node}"
    cluster.apply(
        pod(name, nodeName=node, serviceAccountName="tufa-agent"), flags=["-ntufa-system"]
    )
    return "--bound-object-kind=Pod", f"--bound-object-name={name}"


def run_agent(cluster, node, root, own=None, check=True):
    credentials = cluster.credentials("tufa-agent", *binding_to(cluster, own or node))
    flags = f"--node={node}", f"--model-root={root}", f"--cache={node}", "--once", *credentials
    return cluster.run(TUFA, "kube", "agent", *flags, check=check)


@pytest.fixture(scope="module", autouse=True)
def scheduler(cluster, models, tmp_path_factory):
    """n2 holds digits. The others hold another model."""
    found = objects("install", f"--image={IMAGE}", "--scheduler-image=kube-scheduler")
    cluster.apply(
        *(
            each
            for name, each in found.items()
            if not name.startswith(("Mutating", "ValidatingWebhook", "Deployment", "DaemonSet"))
        )
    )
    others = tmp_path_factory.mktemp("others")
    shutil.copytree(DIGITS / "model", others / "other/1")
    for node in NODES:
        make_node(cluster, node)
        run_agent(cluster, node, models if node == "n2" else others)
    config = yaml.safe_load(found["ConfigMap/tufa-scheduler"]["data"]["config.yaml"])
    config["extenders"][0]["urlPrefix"] = "http://127.0.0.1:8888"
    cluster.start_scheduler(
        config, cluster.write_kubeconfig("tufa.yaml", cluster.token("tufa-scheduler"))
    )


@pytest.fixture
def extender(cluster):
    with listening(cluster.folder, "extender", inside=cluster.inside):
        yield


def placed(cluster, name, model="digits", **keywords):
    cluster.apply(pod(name, model, schedulerName="tufa", **keywords))
    return eventually(lambda: cluster.get("get", f"pod/{name}")["spec"].get("nodeName"))


def test_an_agent_publishes_its_cache_and_instruction_set(cluster, models):
    metadata = cluster.get("get", "node/n2")["metadata"]
    assert set(metadata["annotations"]["tufa/models"].split(",")) == {
        "broken/1",
        "digits/1",
        "digits/2",
    }
    assert metadata["labels"]["tufa/instructions"] in tufa("devices").stdout
    graph = "digits/2/saved_model.pb"
    assert (cluster.folder / "n2" / graph).read_bytes() == (models / graph).read_bytes()


def test_an_agent_can_change_nothing_else(cluster, models):
    token = cluster.token("tufa-agent", *binding_to(cluster, "n1"))
    curl = [
        "curl",
        "--noproxy",
        "*",
        "--cacert",
        "ca.crt",
        "-XPATCH",
        f"https://{SERVER}/api/v1/nodes/n1",
    ]
    curl += [f"-HAuthorization: Bearer {token}", "-HContent-Type: application/merge-patch+json"]
    for change in (
        {"metadata": {"labels": {"a": "b"}}},
        {"spec": {"unschedulable": True}},
        {"metadata": {"labels": {"kubernetes.io/hostname": None}}},
    ):
        assert "start with tufa/" in cluster.run(*curl, "-d", json.dumps(change)).stdout
    assert "its own Node" in run_agent(cluster, "n2", models, own="n1", check=False).stderr
    assert "forbidden" in cluster.refusal("get", "secrets", f"--token={token}")


def test_pods_land_where_their_model_is(cluster, extender):
    resources = {"requests": {"cpu": "500m", "memory": "1Gi"}}
    assert [placed(cluster, f"p{i}", resources=resources) for i in range(5)] == ["n2"] * 5


def test_the_better_instruction_set_decides_between_holders(cluster, extender):
    for better, worse in ("n1", "n3"), ("n3", "n1"):
        cluster.kubectl("label", "--overwrite", "node", better, "tufa/instructions=avx512")
        cluster.kubectl("label", "--overwrite", "node", worse, "tufa/instructions=portable")
        assert placed(cluster, f"on-{better}", "other") == better


def test_a_pod_that_needs_the_cache_waits_and_says_why(cluster, extender):
    cluster.apply(pod("waiting", "unheld", {"tufa/cache": "required"}, schedulerName="tufa"))
    conditions = eventually(lambda: cluster.get("get", "pod/waiting")["status"].get("conditions"))
    assert "3 node(s) did not hold the model unheld" in conditions[0]["message"]
    cluster.kubectl("delete", "pod/waiting")


def test_a_claim_binds_on_the_node_that_is_chosen(cluster, extender):
    kind = {"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}
    cluster.apply(
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": "local"},
            "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "WaitForFirstConsumer",
        },
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "scratch"},
            "spec": kind | {"resources": {"requests": {"storage": "1Gi"}}},
        },
    )
    for node in NODES:
        term = {
            "matchExpressions": [
                {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
            ]
        }
        spec = {
            "capacity": {"storage": "1Gi"},
            "local": {"path": "/disk"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }
        cluster.apply(
            {
                "apiVersion": "v1",
                "kind": "PersistentVolume",
                "metadata": {"name": node},
                "spec": kind | spec,
            }
        )
    assert cluster.get("get", "pvc/scratch")["status"]["phase"] == "Pending"
    assert (
        placed(
            cluster,
            "claiming",
            volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "scratch"}}],
        )
        == "n2"
    )
    claim = cluster.get("get", "pvc/scratch")
    assert (claim["status"]["phase"], claim["spec"]["volumeName"]) == ("Bound", "n2")


def test_pods_still_schedule_while_the_extender_is_down(cluster):
    assert placed(cluster, "alone") in NODES
