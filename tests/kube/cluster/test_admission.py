"""The webhook as `install` sets it up, behind the real API server, seen through kubectl."""

import base64
import json

import pytest

from oracle.cli import tufa
from oracle.cluster import eventually
from oracle.kube import IMAGE, listening, manifests, objects, pod

pytestmark = pytest.mark.sweep
DRY = "--dry-run=server"


@pytest.fixture(scope="module", autouse=True)
def webhook(cluster, models):
    """With no kubelet to run its pod, its Service is pointed at loopback."""
    found = objects("install", f"--image={IMAGE}")
    found["Service/tufa-webhook"]["spec"] = {"type": "ExternalName", "externalName": "localhost"}
    cluster.apply(pod("early", "digits"), *found.values())
    for name, data in found["Secret/tufa-webhook"]["data"].items():
        (cluster.folder / name).write_bytes(base64.b64decode(data))
    lists = {"secrets": [{"name": "listed"}], "imagePullSecrets": [{"name": "puller"}]}
    cluster.kubectl("patch", "serviceaccount/default", "-p", json.dumps(lists))

    eventually(lambda: not cluster.succeeds("create", "-f-", DRY, objects=[pod(model="digits")]))
    eventually(lambda: not cluster.succeeds("annotate", "pod/early", "tufa/model-", DRY))
    cluster.kubectl("label", "pod/early", "team=a")  # nor do updates that are no business of its
    cluster.kubectl("patch", "pod/early", "--subresource=status", '-p={"status":{"reason":"r"}}')
    assert cluster.succeeds("create", "-f-", DRY, objects=[pod()]), "other pods do not need it"
    flags = [f"--model-root={models}", *cluster.credentials("tufa-webhook")]
    flags += [f"--cert={cluster.folder}/tls.crt", f"--key={cluster.folder}/tls.key"]
    with listening(cluster.folder, "webhook", *flags, inside=cluster.inside):
        eventually(
            lambda: not cluster.succeeds("create", "-f-", DRY, objects=[pod(model="broken")])
        )
        yield


@pytest.fixture(scope="module")
def need(models):
    return tufa("kube", "memory", models / "digits").stdout.strip()


def resources_of(found):
    return found["spec"]["containers"][0]["resources"]


def test_the_patch_shows_and_a_dry_run_stores_nothing(cluster, need):
    for flags in [DRY], []:
        assert not cluster.succeeds("get", "pod/patched")
        made = cluster.get("create", "-f-", *flags, objects=[pod("patched", "digits")])
        assert resources_of(made) == {"requests": {"memory": need}}
    assert resources_of(cluster.get("get", "pod/patched")) == {"requests": {"memory": need}}


def test_a_request_for_the_whole_pod_grows_too(cluster, need):
    subject = pod(model="digits")
    subject["spec"]["resources"] = {"requests": {"memory": "1Mi"}}
    made = cluster.get("create", "-f-", DRY, objects=[subject])
    assert resources_of(made) == {"requests": {"memory": need}}


def test_pods_from_the_manifests_are_admitted(cluster, models):
    place = cluster.namespace("served")
    cluster.apply(*manifests(models / "digits", place, "--threads=2", "--batch-size=900").values())
    eventually(lambda: cluster.get("get", "pods", place)["items"])


@pytest.mark.parametrize("flags", [[], [DRY]])
@pytest.mark.parametrize(
    ("subject", "saying"),
    [
        (pod(model="broken"), "will not load"),
        (pod(model="../digits"), "model root"),
        (pod(model="digits", resources={"limits": {"memory": "8Mi"}}), "over the limit"),
    ],
)
def test_refused_models(cluster, subject, saying, flags):
    assert saying in cluster.refusal("create", "-f-", *flags, objects=[subject])


def uses_in_containers(secret):
    variable = {"name": "V", "valueFrom": {"secretKeyRef": {"name": secret, "key": "k"}}}
    return [{"env": [{"name": "U"}, variable]}, {"envFrom": [{"secretRef": {"name": secret}}]}]


def uses(secret):
    reference = {"name": secret}
    volumes = [
        {"secret": {"secretName": secret}},
        {"projected": {"sources": [{"configMap": {"name": "c"}}, {"secret": reference}]}},
        {"csi": {"driver": "d", "nodePublishSecretRef": reference}},
        {"azureFile": {"secretName": secret, "shareName": "s"}},
        {"flexVolume": {"driver": "d", "secretRef": reference}},
    ]
    found = [{"volumes": [{"name": "v"} | volume]} for volume in volumes]
    for kind in "containers", "initContainers":
        found += [{kind: [{"name": "c", "image": "i"} | use]} for use in uses_in_containers(secret)]
    return found


@pytest.mark.parametrize(("listed", "unlisted"), zip(uses("listed"), uses("puller")))
def test_secrets(cluster, listed, unlisted):
    cluster.kubectl("create", "-f-", DRY, objects=[pod(model="digits", **listed)])
    message = cluster.refusal("create", "-f-", objects=[pod(model="digits", **unlisted)])
    assert 'does not list the secret "puller"' in message


def test_pull_secrets_have_a_list_of_their_own(cluster):
    listed, unlisted = (
        pod(model="digits", imagePullSecrets=[{"name": n}]) for n in ("puller", "listed")
    )
    cluster.kubectl("create", "-f-", DRY, objects=[listed])
    assert "among its imagePullSecrets" in cluster.refusal("create", "-f-", objects=[unlisted])


def test_a_namespace_can_have_every_pod_checked(cluster):
    subject = pod(**uses("other")[0])
    cluster.kubectl("create", "-f-", DRY, objects=[subject])
    place = cluster.namespace("strict", **{"tufa/admission": "all"})
    assert "does not list" in cluster.refusal("create", "-f-", place, objects=[subject])


def test_ephemeral_containers(cluster):
    def debug(use):
        (cluster.folder / "custom.json").write_text(json.dumps(use))
        return "debug", "debugged", "--image=i", "--profile=general", "--custom=custom.json"

    cluster.apply(pod("debugged", "digits"))
    for listed, unlisted in zip(uses_in_containers("listed"), uses_in_containers("other")):
        assert "ephemeral container" in cluster.refusal(*debug(unlisted))
        cluster.kubectl(*debug(listed))
    found = cluster.get("get", "pod/debugged")
    assert len(found["spec"]["ephemeralContainers"]) == 2
    found["spec"]["ephemeralContainers"].append({"name": "dry", "image": "i"} | unlisted)
    (cluster.folder / "dry.json").write_text(json.dumps(found))
    path = "/api/v1/namespaces/default/pods/debugged/ephemeralcontainers?dryRun=All"
    assert "does not list" in cluster.refusal("replace", "--raw", path, "-f", "dry.json")


def test_a_pod_cannot_slip_out_of_sight(cluster):
    subject = pod("watched", "digits")
    subject["metadata"]["labels"] = {"tufa/admit": "yes"}
    cluster.apply(subject)
    assert "tufa/model" in cluster.refusal("annotate", "pod/watched", "tufa/model-")
    assert "tufa/admit" in cluster.refusal("label", "pod/watched", "tufa/admit-")
    shed = json.dumps({"metadata": {"annotations": {"tufa/model": None}}})
    assert "tufa/model" in cluster.refusal(
        "patch", "pod/watched", "--subresource=status", "-p", shed
    )
    cluster.kubectl("label", "pod/watched", "team=a")


def test_a_resize_cannot_go_under_the_need(cluster, need):
    def resize(amount):
        containers = [{"name": "main", "resources": {"requests": {"memory": amount}}}]
        return (
            "patch",
            "pod/resized",
            "--subresource=resize",
            "-p",
            json.dumps({"spec": {"containers": containers}}),
        )

    cluster.apply(pod("resized", "digits", resources={"requests": {"memory": "1Gi"}}))
    assert f"needs {need}" in cluster.refusal(*resize("1Mi"))
    cluster.kubectl(*resize(need))
