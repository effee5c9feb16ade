"""Requests with random damage, and many at once. These are worth most under the sanitizers."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from oracle.library import PATIENCE
from oracle.served import CLASSIFY, REGRESS, Client, example, example_request, predict_request

pytestmark = pytest.mark.sweep
TRIALS = 1500

BODIES = [
    ("predict", {"instances": [[1.5, -2e-3, 3], [0.123456789012, 1e30, 0]]}),
    ("predict", {"signature_name": "pair", "instances": [{"a": 1.0, "b": [2, 3]}] * 2}),
    ("predict", {"signature_name": "scaled", "inputs": {"x": [[1], [2]], "scale": 2, "z": None}}),
    ("predict", {"signature_name": "words", "instances": ["é\n", {"b64": "aGk="}]}),
    ("classify", {"signature_name": "classify", "context": {"x": 1.0}, "examples": [{"n": [1]}]}),
]


def damaged(whole, alphabet, chance):
    data = bytearray(whole)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(data)), chance.randrange(len(data))
        patch = chance.choice([b"", bytes([chance.choice(alphabet)]), data[other : other + 9]])
        data[at : at + chance.randint(0, 2)] = patch
    return bytes(data)


def is_json(body):
    try:
        json.JSONDecoder().raw_decode(body.decode().lstrip(" "))
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("verb, value", BODIES)
def test_json_is_refused_when_python_refuses_it(zoo_server, verb, value):
    chance, connection = random.Random(0), zoo_server.connect()
    for _ in range(TRIALS):
        body = damaged(json.dumps(value).encode(), b'[]{}",:\\-.e0123456789 \0', chance)
        connection.request("POST", f"/v1/models/zoo:{verb}", body)
        reply = connection.getresponse()
        error = json.loads(reply.read()).get("error", "")
        assert reply.status == (400 if error else 200), body
        assert error.startswith("JSON Parse error") != is_json(body) or "too big" in error, body


@pytest.mark.parametrize(
    "method, request_",
    [
        ("Predict", predict_request("zoo", "pair", a=[1.0, 2.0], b=np.int64([[1, 2]]))),
        ("Predict", predict_request("zoo", "words", x=[b"a", b"bc"])),
        (
            "Classify",
            example_request(CLASSIFY, "zoo", "scores", [example(n=[1])], example(x=[2.0])),
        ),
        ("MultiInference", example_request([REGRESS], "zoo", ["regress"], [example(word=[b"a"])])),
    ],
)
def test_damaged_protobuf_gets_an_answer(zoo_server, method, request_):
    chance, channel = random.Random(0), Client(zoo_server).channel
    call = channel.unary_unary(f"/tensorflow.serving.PredictionService/{method}")
    for _ in range(TRIALS):
        message = damaged(request_.SerializeToString(), [*range(36), 127, 128, 255], chance)
        code = call.future(message, PATIENCE).code()
        assert code not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNKNOWN), message


@pytest.mark.parametrize("is_batched", [False, True])
def test_every_client_gets_its_own_rows(zoo, serve, tmp_path, is_batched):
    (tmp_path / "batching.config").write_text(
        "enable_large_batch_splitting { value: true } max_execution_batch_size { value: 8 } "
        "allowed_batch_sizes: [4, 8] batch_timeout_micros { value: 300 } "
        "max_enqueued_batches { value: 1000 } num_batch_threads { value: 3 }"
    )
    flags = ["--enable_batching", f"--batching_parameters_file={tmp_path}/batching.config"]
    server = serve(f"--model_base_path={zoo}", "--model_name=zoo", *flags * is_batched)

    def work(seed):
        chance, client = np.random.default_rng(seed), Client(server)
        for _ in range(100):
            x = chance.integers(99, size=(chance.integers(1, 20), chance.integers(2, 4)))
            assert (client.predict("zoo", "double", x=np.float32(x))["y"] == 2 * x).all()
            body = {"signature_name": "look_up", "instances": (x[:, 0] // 49).tolist()}
            status, reply = server.post("/v1/models/zoo:predict", body)
            assert status == (400 if 2 in body["instances"] else 200)
            assert status == 400 or [r["y"] - 5 for r in reply["predictions"]] == body["instances"]

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))
