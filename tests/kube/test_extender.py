"""The extender's answers. cluster/test_scheduling.py puts the real scheduler before it."""

import http.client
import json

import pytest

from oracle.kube import listening, pod


def node(name, models="", instructions="portable"):
    facts = {"labels": {"tufa/instructions": instructions}, "annotations": {"tufa/models": models}}
    return {"metadata": {"name": name} | facts, "status": {"capacity": {"cpu": "2"}}}


NODES = [
    node("holder", "a/1,digits/2"),
    node("quick", "digits2/2,digits/22", "avx512"),
    node("both", "digits/2", "avx2"),
    {"metadata": {"name": "bare"}},
]


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    def ask(verb, body):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(
            "POST", f"/{verb}", body if isinstance(body, bytes) else json.dumps(body)
        )
        response = connection.getresponse()
        return response.status, json.load(response)

    with listening(tmp_path_factory.mktemp("extender"), "extender", "--port=0") as port:
        yield ask


def question(subject, nodes=NODES):
    return {"Pod": subject, "Nodes": {"metadata": {}, "items": nodes}, "NodeNames": None}


@pytest.mark.parametrize(
    ("model", "scores"),
    [
        ("digits/2", [7, 3, 9, 0]),
        ("digits/", [7, 10, 9, 0]),
        ("digit", [0, 3, 2, 0]),
        (None, [0] * 4),
    ],
)
def test_scores(post, model, scores):
    expected = [{"Host": n["metadata"]["name"], "Score": s} for n, s in zip(NODES, scores)]
    assert post("prioritize", question(pod(model=model))) == (200, expected)


def test_only_a_pod_that_needs_the_cache_is_kept_from_nodes(post):
    assert post("filter", question(pod(model="digits/2")))[1]["Nodes"]["items"] == NODES
    _, answer = post(
        "filter", question(pod(model="digits/2", annotations={"tufa/cache": "required"}))
    )
    assert answer["Nodes"]["items"] == [NODES[0], NODES[2]]
    assert list(answer["FailedAndUnresolvableNodes"]) == ["quick", "bare"]


def test_a_models_name_neither_swells_nor_breaks_the_answer(post):
    def reason(name):
        body = json.dumps(question(pod(model="NAME", annotations={"tufa/cache": "required"})))
        _, answer = post("filter", body.replace("NAME", name).encode())
        return answer["FailedAndUnresolvableNodes"]["bare"]

    assert reason("a" * 9999).endswith("the model of this pod")
    assert reason(r"a\/").endswith("the model a/")


@pytest.mark.parametrize("verb", ["filter", "prioritize"])
def test_malformed_requests_get_well_formed_refusals(post, verb):
    good = json.dumps(question(pod(model='a"\\\n'), NODES[:1])).encode()
    bodies = [good[:cut] for cut in range(0, len(good), 7)] + [good + b"x", b'{"a":' * 9999]
    bodies += [good.replace(b"holder", bad) for bad in (b"\xff", b"\n", b"\\q")]
    bodies += [
        {},
        [],
        question(None),
        question(pod(), 3),
        question(pod(), [{}]),
        {"Pod": {}, "NodeNames": ["n"]},
    ]
    for body in bodies:
        status, answer = post(verb, body)
        assert status == 400 and answer["Error"], body
    assert post(verb, good)[0] == 200
