"""What `manifests` and `install` print. cluster/ shows that Kubernetes takes it."""

import base64
import re
import shutil

import pytest

from oracle.build import ROOT
from oracle.cli import DIGITS, assert_fails, tufa
from oracle.kube import IMAGE, make_certificate, manifests, objects

WAYPOINT = "istio.io/use-waypoint"
HOSTILE = "\"\n---\nkind: Secret # ${image} $(HOME) \\ '\u2028\x1b😀"


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def container_of(workload):
    return pod_of(workload)["containers"][0]


def mebibytes(model, *flags):
    return int(tufa("kube", "memory", model, *flags).stdout.removesuffix("Mi\n"))


def test_a_server_asks_for_what_its_plan_needs(models):
    flags = "--threads=4", "--batch-size=5000"
    found = manifests(models / "digits", *flags, "--replicas=3-7")
    kinds = "Deployment", "Service", "HorizontalPodAutoscaler", "PodDisruptionBudget"
    assert list(found) == [f"{kind}/digits" for kind in kinds]
    need = mebibytes(models / "digits", *flags)
    assert need > mebibytes(models / "digits") + 10
    assert container_of(found["Deployment/digits"])["resources"] == {
        "requests": {"cpu": "4", "memory": f"{need}Mi"},
        "limits": {"memory": f"{2 * need + 512}Mi"},
    }
    scaler = found["HorizontalPodAutoscaler/digits"]["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"]) == (3, 7)


@pytest.mark.parametrize(
    ("flags", "volume"),
    [
        ([], {"persistentVolumeClaim": {"claimName": "models", "readOnly": True}}),
        (["--claim=123"], {"persistentVolumeClaim": {"claimName": "123", "readOnly": True}}),
        ([f"--host-path=/{HOSTILE}"], {"hostPath": {"path": f"/{HOSTILE}", "type": "Directory"}}),
    ],
)
def test_volumes(flags, volume):
    found = manifests(DIGITS / "model", *flags)
    assert pod_of(found["Deployment/digits"])["volumes"] == [{"name": "models"} | volume]


def test_arguments_stay_text():
    found = manifests(DIGITS / "model", "--arg", HOSTILE, "--model-name=my_digits")
    words = container_of(found["Deployment/digits"])["args"]
    assert words[-1] == HOSTILE.replace("$", "$$") and "--model_name=my_digits" in words


@pytest.mark.parametrize(
    ("waypoint", "labels", "place"),
    [
        ("edge", {WAYPOINT: "edge"}, "shop"),
        ("shop/edge", {WAYPOINT: "edge"}, "shop"),
        ("none/edge", {WAYPOINT: "edge", f"{WAYPOINT}-namespace": "none"}, "none"),
        ("none", {WAYPOINT: "none"}, None),
    ],
)
def test_waypoints(waypoint, labels, place):
    found = manifests(DIGITS / "model", "--namespace=shop", "--waypoint", waypoint)
    own = found["Service/digits"]["metadata"]["labels"]
    assert {key: value for key, value in own.items() if "istio" in key} == labels
    in_mesh = found["Deployment/digits"]["spec"]["template"]["metadata"]["labels"]
    assert in_mesh.get("istio.io/dataplane-mode") == ("ambient" if place else None)
    gateways = [each for each in found.values() if each["kind"] == "Gateway"]
    assert [each["metadata"]["namespace"] for each in gateways] == ([place] if place else [])
    for gateway in gateways:
        assert ("allowedRoutes" in gateway["spec"]["listeners"][0]) == (place != "shop")


@pytest.mark.parametrize("model", ["digits", "digits/1"])
def test_a_canary_divides_requests_between_two_versions(models, model):
    found = manifests(models / model, "--waypoint=edge", "--canary=2=10")
    assert "versions: 1 " in found["ConfigMap/digits-v1"]["data"]["models.config"]
    assert "versions: 2 " in found["ConfigMap/digits-canary-v2"]["data"]["models.config"]
    for name, port in ("grpc", 8500), ("http", 8501):
        route = found[f"HTTPRoute/digits-{name}"]["spec"]
        assert route["parentRefs"] == [
            {"group": "", "kind": "Service", "name": "digits", "port": port}
        ]
        backends = route["rules"][0]["backendRefs"]
        assert [(b["name"], b["weight"]) for b in backends] == [
            ("digits", 90),
            ("digits-canary", 10),
        ]
    assert (
        found["Service/digits"]["spec"]["selector"]
        != found["Service/digits-canary"]["spec"]["selector"]
    )


def test_the_stable_version_is_never_guessed(tmp_path):
    for version in "123":
        shutil.copytree(DIGITS / "model", tmp_path / version)
    words = "kube", "manifests", tmp_path, "--name=n", "--image=i", "--canary=3=10"
    assert_fails(*words, saying=["--model-version"])
    assert "ConfigMap/digits-v1" in manifests(tmp_path, "--canary=3=10", "--model-version=1")


def test_a_job_may_have_one_claim_for_both():
    job = manifests(DIGITS / "model", "--job", "--inputs=t.csv", "--data-claim=models")[
        "Job/digits"
    ]
    assert pod_of(job)["volumes"] == [
        {"name": "models", "persistentVolumeClaim": {"claimName": "models"}},
        {"name": "scratch", "emptyDir": {}},
    ]
    mounts = {each["mountPath"]: each["name"] for each in container_of(job)["volumeMounts"]}
    assert mounts == {"/models": "models", "/data": "models", "/tmp": "scratch"}


def test_a_job_runs_the_batch_size_that_was_asked_for():
    flags = "--inputs", "*.csv", "in", "--output=in2/s.csv", "--batch-size=7"
    job = manifests(DIGITS / "model", "--job", *flags)["Job/digits"]
    assert "--batch-size=7" in container_of(job)["args"]


def test_a_job_keeps_to_one_version(tmp_path):
    shutil.copytree(DIGITS / "model", tmp_path / "007")
    found = manifests(tmp_path, "--job", "--shards=3", "--inputs=a.csv", "--output=out/s.jsonl")
    assert found["Job/digits"]["spec"]["completions"] == 3
    assert container_of(found.pop("Job/digits"))["args"] == [
        "/models/digits/007",
        "--threads=1",
        "--inputs=a.csv",
        "--shard=$(JOB_COMPLETION_INDEX)/3",
        "--output=out/s-$(JOB_COMPLETION_INDEX)-of-3.jsonl",
    ]
    assert not found


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--waypoint=~", "reserved"),
        ("--waypoint=shop/~", "reserved"),
        ("--waypoint=shop/none", "reserved"),
        ("--waypoint=*/none", "reserved"),
        ("--waypoint=", "lower-case"),
        ("--waypoint=/edge", "its namespace"),
        ("--waypoint=a/b/c", "lower-case"),
        (f"--waypoint={'w' * 64}", "1 to 63"),
        ("--waypoint=digits", "must differ"),
        ("--waypoint=none --canary=2=10", "opts out"),
        ("--canary=2=101", "2=10"),
        ("--canary=2", "2=10"),
        ("--namespace=Shop", "--namespace"),
        ("--claim=a..b", "--claim"),
        ("--claim=a --host-path=/b", "not both"),
        ("--host-path=/a/../b", "absolute"),
        ("--model-name=../x", "--model-name"),
        ("--replicas=3-2", "range"),
        ("--shards=2", "needs --job"),
        ("--job", "--inputs"),
        ("--job --inputs=../t.csv", "data volume"),
        ("--job --inputs=t.csv --output=s", ".csv"),
        ("--job --inputs=*.csv", "also read the results"),
        ("--job --inputs=. --output=out/s.csv", "also read the results"),
        ("--job --inputs=./in/ --output=in/out/s.csv", "also read the results"),
        ("--job --inputs=in/**/*.csv --output=./in/s.csv", "also read the results"),
        ("--job --inputs=t.csv --arg=--rejects=r.csv", "each shard needs its own"),
        ("--job --inputs=t.csv --canary=2=1", "for a server"),
    ],
)
def test_wrong_usage(flags, saying):
    words = "kube", "manifests", "absent", "--name=digits", "--image=i", *flags.split()
    assert_fails(*words, saying=[saying], status=2)


@pytest.mark.parametrize(
    "flags", [["--image=i"], ["--name=n"], ["--name=1st", "--image=i"], ["--name=n", "--image=a b"]]
)
def test_a_name_and_an_image_are_needed(flags):
    assert_fails("kube", "manifests", DIGITS / "model", *flags, saying=["--"], status=2)


@pytest.mark.parametrize(
    ("model", "flags", "saying"),
    [
        ("broken", [], "saved_model.pb"),
        ("absent", [], "absent"),
        ("digits", ["--canary=3=5"], "no version 3"),
        ("digits/2", ["--canary=2=5"], "also the stable one"),
        ("digits/1/saved_model.pb", [], "folder of a version"),
    ],
)
def test_a_model_that_cannot_be_served(models, model, flags, saying):
    assert_fails(
        "kube", "manifests", models / model, "--name=n", "--image=i", *flags, saying=[saying]
    )


def test_install_grants_two_verbs():
    found = objects("install", f"--image={IMAGE}")
    rules = [
        rule for each in found.values() if each["kind"] == "ClusterRole" for rule in each["rules"]
    ]
    assert [(r["resources"], r["verbs"]) for r in rules] == [
        (["serviceaccounts"], ["get"]),
        (["nodes"], ["patch"]),
    ]
    assert "Secret/tufa-webhook" in found and "Deployment/tufa-scheduler" not in found


def test_install_leaves_the_users_own_namespace_alone():
    assert "Namespace/tufa-system" in objects("install", "--image=i")
    assert "Namespace/shop" not in objects("install", "--image=i", "--namespace=shop")


def test_install_with_the_users_own_certificate(tmp_path):
    authority, key = make_certificate(tmp_path, "own")
    found = objects("install", "--image=i", "--webhook-ca", authority)
    hook = found["MutatingWebhookConfiguration/tufa"]["webhooks"][0]
    assert base64.b64decode(hook["clientConfig"]["caBundle"]) == authority.read_bytes()
    assert "Secret/tufa-webhook" not in found
    key.write_text(key.read_text() + authority.read_text())
    assert_fails("kube", "install", "--image=i", "--webhook-ca", key, saying=["private key"])


def test_every_flag_is_documented():
    docs = (ROOT / "docs/kubernetes.md").read_text()
    commands = re.findall(r"^  (\w+) ", tufa("kube", "--help").stdout, re.MULTILINE)
    assert len(commands) == 6
    for command in commands:
        flags = re.findall(r"^  (--[a-z-]+)", tufa("kube", command, "--help").stdout, re.MULTILINE)
        assert [flag for flag in flags if f"`{flag}" not in docs] == ["--help"]
