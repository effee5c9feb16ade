"""The webhook's answers. cluster/test_admission.py puts the real API server before it."""

import base64
import copy
import http.client
import json
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from oracle.cli import DIGITS, tufa
from oracle.cluster import eventually
from oracle.kube import listening, make_certificate, make_model_root, pod


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = make_model_root(tmp_path_factory.mktemp("root"))
    (root / "escape").symlink_to(DIGITS / "model")
    (root / "sly").mkdir()
    (root / "sly/1").symlink_to(DIGITS / "model")
    shutil.copytree(DIGITS / "model", root / "inner", ignore=lambda *_: ["saved_model.pb"])
    (root / "inner/saved_model.pb").symlink_to(DIGITS / "model/saved_model.pb")
    return root


@pytest.fixture(scope="module")
def need(root):
    return tufa("kube", "memory", root / "digits").stdout.strip()


def serving(folder, root, *flags):
    certificate, key = make_certificate(folder, "webhook")
    words = f"--model-root={root}", f"--cert={certificate}", f"--key={key}", "--port=0", *flags
    return listening(folder, "webhook", *words)


def asker(folder, port):
    context = ssl.create_default_context(cafile=folder / "webhook.crt")

    def ask(verb, body):
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
        body = body if isinstance(body, bytes) else json.dumps(body)
        connection.request("POST", f"/{verb}?timeout=30s", body)
        answer = json.load(connection.getresponse())
        assert (answer["apiVersion"], answer["kind"]) == ("admission.k8s.io/v1", "AdmissionReview")
        return answer["response"]

    return ask


@pytest.fixture(scope="module")
def ask(tmp_path_factory, root):
    folder = tmp_path_factory.mktemp("webhook")
    with serving(folder, root) as port:
        yield asker(folder, port)


def review(new, old=None, part=""):
    request = {"uid": "u-1", "kind": {"kind": "Pod"}, "namespace": "shop", "subResource": part}
    request |= {"operation": "UPDATE" if old else "CREATE", "object": new, "oldObject": old}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def refusal(ask, *pods, **keywords):
    answer = ask("validate", review(*pods, **keywords))
    assert answer["uid"] == "u-1" and answer["allowed"] == ("status" not in answer)
    return answer.get("status", {}).get("message")


def patch(ask, subject):
    answer = ask("mutate", review(subject))
    assert answer["allowed"]
    steps = json.loads(base64.b64decode(answer["patch"])) if "patch" in answer else []
    return [(step["path"], step["value"]) for step in steps]


def memory(**amounts):
    return {kind: {"memory": amount} for kind, amount in amounts.items()}


def test_the_request_is_added_at_whichever_level_is_missing(ask, need):
    path, bare = "/spec/containers/0/resources", pod(model="digits")
    assert patch(ask, bare) == [(f"{path}/requests", {"memory": need})]
    del bare["spec"]["containers"][0]["resources"]
    assert patch(ask, bare) == [(path, memory(requests=need))]
    assert patch(ask, pod(model="digits/1", resources=memory(requests="1e6"))) == [
        (f"{path}/requests/memory", need)
    ]


def test_a_sidecar_may_be_the_one_that_serves(ask, need):
    sidecars = [{"name": "a"}, {"name": "b", "resources": {}}]
    subject = pod(model="digits", annotations={"tufa/container": "b"}, initContainers=sidecars)
    assert patch(ask, subject) == [("/spec/initContainers/1/resources/requests", {"memory": need})]


def test_what_is_left_unpatched(ask):
    for subject in (
        pod(),
        pod(model="broken"),
        pod(model="digits", resources=memory(requests="1Gi")),
    ):
        assert not patch(ask, subject)
    assert not patch(ask, pod(model="digits", resources=memory(limits="1Mi")))


def test_the_limit_must_cover_the_need(ask, need):
    assert not refusal(ask, pod(model="digits", resources=memory(limits=need)))
    short = str((int(need[:-2]) << 20) - 1)
    assert f"needs {need}" in refusal(ask, pod(model="digits", resources=memory(limits=short)))
    whole = pod(model="digits")
    whole["spec"]["resources"] = memory(limits=short)
    assert "over the limit" in refusal(ask, whole)
    large = pod(
        model="digits", resources=memory(limits=need), annotations={"tufa/batch-size": "9000"}
    )
    assert "over the limit" in refusal(ask, large)


@pytest.mark.parametrize(
    ("annotations", "saying"),
    [
        ({"tufa/model": "broken"}, "will not load"),
        ({"tufa/model": "absent"}, "absent"),
        ({"tufa/model": "."}, "will not load"),
        ({"tufa/model": ""}, "names no model"),
        ({"tufa/model": "digits\0"}, "NUL"),
        ({"tufa/model": "../root0/digits"}, "lead down from the model root"),
        ({"tufa/model": str(DIGITS / "model")}, "lead down from the model root"),
        ({"tufa/model": "escape"}, "leads out"),
        ({"tufa/model": "escape/absent"}, "leads out"),
        ({"tufa/model": "sly"}, "leads out"),
        ({"tufa/model": "inner"}, "only inside its own folder"),
        ({"tufa/model": "digits", "tufa/threads": "0"}, "tufa/threads"),
        ({"tufa/model": "digits", "tufa/container": "other"}, "no container"),
    ],
)
def test_refused_annotations(ask, annotations, saying):
    assert saying in refusal(ask, pod(annotations=annotations))


def test_a_model_is_measured_again_once_it_changes(ask, root):
    graph = shutil.copytree(DIGITS / "model", root / "fickle") / "saved_model.pb"
    with ThreadPoolExecutor(8) as threads:
        assert not any(threads.map(lambda _: refusal(ask, pod(model="fickle")), range(16)))
    graph.write_bytes(b"no longer a model")
    assert "will not load" in refusal(ask, pod(model="fickle"))


def test_the_version_below_stands_in_as_it_will_in_the_server(ask, root, need):
    shutil.copytree(root / "digits/1", root / "spoilt/1")
    shutil.copytree(root / "broken/1", root / "spoilt/2")
    assert patch(ask, pod(model="spoilt"))[0][1] == {"memory": need}
    answer = ask("validate", review(pod(model="spoilt")))
    assert answer["allowed"] and "version 2: it will not load" in answer["warnings"][0]
    assert "will not load" in refusal(ask, pod(model="spoilt/2"))
    for version in "345":
        (root / "spoilt" / version).mkdir()
    assert "will not load" in refusal(ask, pod(model="spoilt"))


def test_a_version_over_the_servers_budget_is_passed_over(ask):
    subject = pod(model="digits")
    subject["spec"]["containers"][0]["args"] = ["--max_memory=1G", "--max_memory=1Ki"]
    answer = ask("validate", review(subject))
    assert "version 2" in answer["warnings"][0] and not answer["allowed"]
    assert "over the server's --max_memory" in answer["status"]["message"]
    subject["spec"]["containers"][0]["args"].append("--max_memory=$(BUDGET)")
    assert not refusal(ask, subject)


def test_resizes(ask, need):
    def resized(model="digits", **amounts):
        old = pod(model=model, resources=memory(requests="1Gi", limits="2Gi"))
        return refusal(ask, pod(model=model, resources=memory(**amounts)), old, part="resize")

    assert not resized(requests=need, limits=need)
    assert "over the request" in resized(requests="1Mi", limits="2Gi")
    assert "over the limit" in resized(requests="1Mi", limits="1Mi")
    assert not resized("absent", requests="2Gi", limits="2Gi")


def test_what_selects_a_pod_cannot_change(ask):
    old = pod(model="absent")
    old["metadata"]["labels"] = {"tufa/admit": "yes", "app": "a"}
    new = copy.deepcopy(old)
    del new["metadata"]["labels"]["app"]
    assert not refusal(ask, new, old)
    del new["metadata"]["labels"]["tufa/admit"]
    assert "label tufa/admit" in refusal(ask, new, old)
    assert "annotation tufa/model" in refusal(ask, pod(), pod(model="digits"))
    assert "annotation tufa/model" in refusal(ask, pod(model="digits"), pod())


def test_a_large_review_takes_linear_time(ask):
    """Compared in pairs, these would take minutes."""
    names = [str(i) for i in range(40000)]
    large = pod(volumes=[{"name": name, "secret": {"secretName": "s"}} for name in names])
    large["metadata"]["labels"] = {f"tufa/{name}": "" for name in names}
    assert not refusal(ask, large, large, part="ephemeralcontainers")


def test_a_secret_is_refused_when_nobody_can_be_asked(ask):
    assert "cannot tell" in refusal(ask, pod(imagePullSecrets=[{"name": "s"}]))


@pytest.mark.parametrize("verb", ["mutate", "validate"])
def test_malformed_reviews_get_well_formed_refusals(ask, verb):
    good = review(pod())
    text = json.dumps(good).encode()
    bodies = [text[:cut] for cut in range(0, len(text), 29)] + [b"\xff", b"[" * 9999, {}]
    for key in "uid", "kind", "namespace", "operation", "object":
        bodies += [good | {"request": good["request"] | {key: bad}} for bad in (None, 3, [])]
    for body in bodies + [good | {"kind": "Pod"}, review(pod(containers=7))]:
        answer = ask(verb, body)
        assert not answer["allowed"] and answer["status"]["code"] == 400, body
    assert ask(verb, good) == {"uid": "u-1", "allowed": True}


def test_measuring_has_a_cap_on_memory(tmp_path, root):
    with serving(tmp_path, root, "--max-memory=1K") as port:
        assert "--max-memory" in refusal(asker(tmp_path, port), pod(model="digits"))


@pytest.mark.sweep
def test_a_renewed_certificate_is_taken_up(tmp_path, root):
    def is_trusted():
        try:
            return asker(tmp_path, port)("validate", review(pod()))["allowed"]
        except ssl.SSLCertVerificationError:
            return False

    with serving(tmp_path, root) as port:
        make_certificate(tmp_path, "webhook")
        eventually(is_trusted)
