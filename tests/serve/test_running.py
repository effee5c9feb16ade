"""Where and when requests run: threads, deadlines, batches, warm-up, and what metrics say of it."""

import json
import shutil
import socket

import numpy as np
import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from oracle.library import PATIENCE
from oracle.served import (
    CLASSIFY,
    REGRESS,
    Client,
    arrays_of,
    example,
    example_request,
    monitoring,
    predict_request,
    refusal,
    samples,
    total,
)
from oracle.server import model_list, wait_for

THEIRS = ":tensorflow:serving:"
FOREVER = 2**31 - 1  # trips of the signature "spin", which take minutes
NEVER = "batch_timeout_micros { value: 500000000 }"


@pytest.fixture
def serve_zoo(zoo, serve, tmp_path):
    def start(*flags, batching=None, base=zoo):
        if batching is not None:
            (tmp_path / "batching.config").write_text(batching)
            flags += "--enable_batching", f"--batching_parameters_file={tmp_path}/batching.config"
        return serve(f"--model_base_path={base}", "--model_name=zoo", monitoring(tmp_path), *flags)

    return start


def begin(client, signature, timeout=PATIENCE, /, **inputs):
    return client.prediction.Predict.future(predict_request("zoo", signature, **inputs), timeout)


def begin_endless_run(client):
    """Once a channel is connected, its calls arrive in order."""
    refusal(client.predict, "no")
    call = begin(client, "spin", None, n=FOREVER)
    refusal(client.predict, "no")
    return call


def batches(server):
    return total(server, f"{THEIRS}batching_session:wrapped_run_count")


def test_a_run_that_turns_out_long_holds_up_nothing_and_ends_at_its_deadline(serve_zoo):
    server = serve_zoo("--rest_api_timeout_in_ms=100", "--grpc_max_threads=8")
    client = Client(server)
    for _ in range(3):  # so that the signature is taken for a quick one
        client.predict("zoo", "spin", n=1)
    long = begin(client, "spin", n=FOREVER)
    assert client.predict("zoo", "spin", n=0) == {"y": 1}  # on the same connection
    assert server.request("GET", "/healthz")[0] == 200 and not long.done()
    body = {"signature_name": "spin", "inputs": FOREVER}
    assert server.post("/v1/models/zoo:predict", body)[0] == 504
    assert refusal(begin(client, "spin", 0.1, n=FOREVER).result).startswith("DEADLINE_EXCEEDED")
    long.cancel()  # or else the server could not stop


def test_a_run_ends_when_its_client_has_gone(serve_zoo):
    server = serve_zoo("--grpc_max_threads=1", "--rest_api_timeout_in_ms=-1")
    client, connection = Client(server), server.connect()
    begin_endless_run(client).cancel()
    assert client.predict("zoo", "count", n=1) == {"total": 1}
    body = json.dumps({"signature_name": "spin", "inputs": FOREVER})
    connection.request("POST", "/v1/models/zoo:predict", body)
    connection.close()
    wait_for(lambda: total(server, f"{THEIRS}request_count", status="CANCELLED") == 2)


def test_a_client_that_shuts_only_its_side_has_not_gone(serve_zoo):
    connection = serve_zoo().connect()
    body = json.dumps({"signature_name": "spin", "inputs": 100_000})
    connection.request("POST", "/v1/models/zoo:predict", body)
    connection.sock.shutdown(socket.SHUT_WR)
    assert json.load(connection.getresponse()) == {"outputs": pytest.approx(0.739085)}


def test_state_changes_once_for_each_request_and_not_in_warm_up(serve_zoo):
    client = Client(serve_zoo(batching=""))
    calls = [begin(client, "count", n=1) for _ in range(50)]
    assert all(1 <= arrays_of(call.result())["total"] <= 50 for call in calls)  # read after the add
    assert client.predict("zoo", "count", n=0) == {"total": 50}


def test_a_full_queue_refuses_at_once(serve_zoo):
    server = serve_zoo("--grpc_max_threads=1")
    clients = Client(server), Client(server)
    calls = [begin_endless_run(clients[0])]
    calls += [begin(clients[i % 2], "count", n=1) for i in range(1100)]
    refused = wait_for(lambda: next((c for c in calls if c.done() and c.exception()), None))
    assert refusal(refused.result).startswith("RESOURCE_EXHAUSTED: The server is overloaded")
    assert server.post("/v1/models/zoo:predict", {"signature_name": "count", "inputs": 1})[0] == 429
    assert server.request("GET", "/readyz")[0] == 200
    server.kill()


# ---- Batching ----


def test_requests_share_a_batch_and_only_the_faulty_one_fails(serve_zoo):
    server = serve_zoo(batching=f"max_batch_size {{ value: 4 }} {NEVER}")
    client = Client(server)
    rows = [np.float32([[n, 0, 1]] * count) for n, count in enumerate([1, 2, 1])]
    calls = [begin(client, "double", None, x=x) for x in rows]
    for x, call in zip(rows, calls):
        np.testing.assert_array_equal(arrays_of(call.result(PATIENCE))["y"], 2 * x)
    assert batches(server) == 1
    assert total(server, f"{THEIRS}batching_session:queuing_latency_count") == 3

    good, bad = begin(client, "look_up", None, i=[1, 0]), begin(client, "look_up", None, i=[0, 7])
    assert arrays_of(good.result(PATIENCE))["y"].tolist() == [6, 5]
    assert refusal(bad.result, PATIENCE).startswith("INVALID_ARGUMENT")

    words = [b"a", b"bb"], [b"", b"dddd"]
    requests = [
        example_request(CLASSIFY, "zoo", "classify", [example(word=[w]) for w in two])
        for two in words
    ]
    for two, call in zip(words, list(map(client.prediction.Classify.future, requests))):
        rows = call.result(PATIENCE).result.classifications
        assert [row.classes[0].label.encode() for row in rows] == two


def test_batching_steps_aside(serve_zoo):
    server = serve_zoo(batching=f"max_batch_size {{ value: 4 }} {NEVER}")
    client = Client(server)

    def run(signature, **inputs):
        return arrays_of(begin(client, signature, None, **inputs).result(PATIENCE))["y"].tolist()

    assert run("centre", x=[1.0, 3.0]) == [-1, 1]  # its rows are not independent
    assert run("echo_int32", x=3) == 3  # it has none
    assert run("double", x=np.ones((5, 3), np.float32)) == [[2] * 3] * 5  # too many
    assert run("double", x=np.ones((0, 3), np.float32)) == []
    assert run("double", x=[1.0]) == [2]  # not as declared
    assert batches(server) == 0 and '"centre"' in server.log


def test_only_like_requests_share_and_a_timeout_ends_the_wait(serve_zoo):
    server = serve_zoo(batching="batch_timeout_micros { value: 20000 }")
    client = Client(server)
    cases = [
        (np.full((1, width), 3, np.float32), scale) for width in (1, 2) for scale in (1.0, 2.0)
    ]
    calls = [begin(client, "scaled", x=x, scale=scale) for x, scale in cases * 3]
    for (x, scale), call in zip(cases * 3, calls):
        outputs = arrays_of(call.result())
        assert outputs["y"].tolist() == (x * scale).tolist() and outputs["scale"] == scale
    assert batches(server) >= 4


def test_padding_of_rows_and_of_batches(serve_zoo):
    sizes = "max_batch_size { value: 4 } allowed_batch_sizes: [2, 4]"
    client = Client(serve_zoo(batching=f"{sizes} pad_variable_length_inputs: true {NEVER}"))
    short = begin(client, "scaled", None, x=[[1.0], [2.0]], scale=1.0)
    long = begin(client, "scaled", None, x=[[3.0, 4.0], [5.0, 6.0]], scale=1.0)
    assert arrays_of(short.result(PATIENCE))["y"].tolist() == [[1, 1], [2, 1]]
    assert arrays_of(long.result(PATIENCE))["y"].tolist() == [[3, 4], [5, 6]]
    # Its deadline is sooner than the batch's, so it goes at once, with a row added.
    assert client.predict("zoo", "look_up", i=[1, 0, 1])["y"].tolist() == [6, 5, 6]


def test_large_requests_are_split(serve_zoo):
    splitting = "enable_large_batch_splitting { value: true } max_execution_batch_size { value: 4 }"
    server = serve_zoo(batching=f"{splitting} max_enqueued_batches {{ value: 1000 }}")
    client = Client(server)
    words = [[f"{count}.{i}".encode() for i in range(count)] for count in range(1, 30)]
    for some, call in zip(words, [begin(client, "words", x=some) for some in words]):
        assert arrays_of(call.result())["plain"].tolist() == some
    assert batches(server) >= sum(map(len, words)) / 4


def test_a_full_batch_queue_is_unavailable(serve_zoo):
    limits = "max_batch_size { value: 3 } max_enqueued_batches { value: 1 }"
    client = Client(serve_zoo(batching=f"{limits} {NEVER}"))
    calls = [begin(client, "look_up", None, i=[0, 1]) for _ in range(2)]
    refused = wait_for(lambda: next((call for call in calls if call.done()), None))
    assert refusal(refused.result).startswith("UNAVAILABLE")
    assert client.predict("zoo", "look_up", i=[1])["y"] == 6


# ---- Warm-up ----


def with_warm_up(zoo, base, *logs):
    shutil.copytree(zoo, base)
    (base / "7/assets.extra").mkdir()
    path = base / "7/assets.extra/tf_serving_warmup_requests"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for log in logs:
            writer.write(
                PredictionLog(**{k: {"request": r} for k, r in log.items()}).SerializeToString()
            )
    return path


def test_a_warm_up_file_is_replayed(zoo, serve_zoo, tmp_path):
    logs = [
        {"predict_log": predict_request("any", "count", n=5)},
        {"classify_log": example_request(CLASSIFY, "any", "classify", [example()])},
        {"regress_log": example_request(REGRESS, "any", "regress", [example()])},
        {"multi_inference_log": example_request([REGRESS], "any", ["regress"], [example()])},
    ]
    with_warm_up(zoo, tmp_path / "base", *logs)
    server = serve_zoo("--num_request_iterations_for_warmup=2", base=tmp_path / "base")
    assert Client(server).predict("zoo", "count", n=0) == {"total": 10}
    labels = {"model_path": str(tmp_path / "base/7"), "status": "OK"}
    assert total(server, f"{THEIRS}model_warmup_records_read", **labels) == 4
    assert total(server, f"{THEIRS}model_warmup_latency_count", **labels) == 1


def test_a_bad_warm_up_file_fails_the_load(zoo, serve, tmp_path):
    good = {"predict_log": predict_request("", "fill", n=1)}
    with_warm_up(zoo, tmp_path / "failing", good, {"predict_log": predict_request("", "fill")})
    with_warm_up(zoo, tmp_path / "long", *[good] * 1001)
    path = with_warm_up(zoo, tmp_path / "cut", good)
    path.write_bytes(path.read_bytes()[:-1])
    path = with_warm_up(zoo, tmp_path / "linked", good)
    path.symlink_to(path.rename(tmp_path / "elsewhere"))
    causes = {"failing": "record 2: input size", "long": "maximum (1000)", "cut": "TFRecord"}
    causes["linked"] = "only inside its own folder"
    models = model_list(("zoo", zoo), *((name, tmp_path / name) for name in causes))
    (tmp_path / "models.config").write_text(models)
    server = serve(f"--model_config_file={tmp_path}/models.config", "--max_num_load_retries=0")
    for name, cause in causes.items():
        (version,) = server.get(f"/v1/models/{name}")[1]["model_version_status"]
        assert version["state"] == "END" and cause in version["status"]["error_message"]


# ---- Metrics ----


def test_metrics_have_tensorflow_servings_names_and_labels(serve_zoo):
    server = serve_zoo(batching="")
    client = Client(server)
    client.predict("zoo", "fill", n=1)
    client.prediction.Regress(example_request(REGRESS, "zoo", "regress", [example()] * 3))
    server.post("/v1/models/zoo:predict", {"instances": [[1, 2, 3]]})
    server.post("/v1/models/zoo:predict", {})
    server.post("/v1/models/no:predict", {})

    def series(name):
        return {tuple(one.labels.items()): one.value for one in samples(server, name)}

    def of(keys, values):
        return {tuple(zip(keys.split(), some.split())): n for some, n in values.items()}

    counts = {"zoo OK": 3, "zoo INVALID_ARGUMENT": 1, "no NOT_FOUND": 1}
    assert series(f"{THEIRS}request_count") == of("model_name status", counts)
    calls = dict.fromkeys(["zoo Predict GRPC", "zoo Regress GRPC", "zoo predict REST"], 1)
    assert series(f"{THEIRS}request_latency_count") == of("model_name API entrypoint", calls)
    runs = {"zoo Predict TF1": 2, "zoo Regress TF1": 1}
    assert series(f"{THEIRS}runtime_latency_count") == of("model_name API runtime", runs)
    assert series(f"{THEIRS}request_example_count_total") == of("model", {"zoo": 3})
    assert series(f"{THEIRS}request_example_counts_sum") == of("model", {"zoo": 3})
    counts = {"zoo 7 OK": 3, "zoo 7 INVALID_ARGUMENT": 1}
    assert series(":tufa:serving:version_request_count") == of("model_name version status", counts)
    buckets = samples(server, f"{THEIRS}request_latency_bucket", API="Regress")
    bounds = [float(one.labels["le"]) for one in buckets]
    np.testing.assert_allclose(bounds, [*(10 * 1.8 ** np.arange(33)), np.inf], 1e-5)
    assert buckets[-1].value == 1


def test_clients_cannot_break_or_flood_the_metrics(serve_zoo):
    server = serve_zoo()
    client, count = Client(server), f"{THEIRS}request_count"
    odd = 'a"} 1\n\\é'
    for name in odd, "x" * 5000, *map(str, range(300)):
        refusal(client.predict, name)
    client.predict("zoo", "fill", n=1)
    assert total(server, count, model_name=odd) == total(server, count, model_name="x" * 128) == 1
    assert total(server, count, model_name="(other)") == 302 - 256
    assert total(server, count, model_name="zoo") == 1


def test_a_version_keeps_its_series_when_it_moves_to_another_folder(zoo, watch, config, tmp_path):
    server = watch(config(("zoo", zoo)), monitoring(tmp_path))
    client, count = Client(server), ":tufa:serving:version_request_count"
    call = begin_endless_run(client)  # which keeps the old one loaded
    client.predict("zoo", "fill", n=1)
    config(("zoo", shutil.copytree(zoo, tmp_path / "moved")))
    wait_for(lambda: "UNLOADING" in str(server.get("/v1/models/zoo")))
    client.predict("zoo", "fill", n=1)
    call.cancel()
    wait_for(lambda: "is unloaded" in server.log)
    assert total(server, count, status="OK") == 2
