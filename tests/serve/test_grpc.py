"""The gRPC services, through TensorFlow Serving's client and gRPC's own."""

import json

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis import get_model_metadata_pb2, get_model_status_pb2
from tensorflow_serving.apis.model_management_pb2 import ReloadConfigRequest

from oracle import random_array
from oracle.certificates import make_certificate
from oracle.served import (
    CLASSIFY,
    DTYPES,
    REGRESS,
    Client,
    arrays_of,
    example,
    example_request,
    predict_request,
    refusal,
)
from oracle.server import Server

X = np.float32([[1, 2, 3], [-0.5, 0.25, 1e-3]])
EXAMPLES = [example(x=[1.0], n=[1, 2]), example(word=[b"one"])]


@pytest.fixture(scope="module")
def client(zoo_server):
    return Client(zoo_server)


@pytest.fixture(scope="module")
def content_client(zoo, tmp_path_factory):
    flags = f"--model_base_path={zoo}", "--model_name=zoo"
    log = tmp_path_factory.mktemp("content") / "log"
    with Server(log, *flags, "--enable_serialization_as_tensor_content") as server:
        yield Client(server)


def proto(dtype, shape, **values):
    dims = {"dim": [{"size": size} for size in shape]}
    return TensorProto(dtype=tf.as_dtype(dtype).as_datatype_enum, tensor_shape=dims, **values)


def test_predict_says_what_it_resolved(client, zoo_reference):
    request = predict_request("zoo", x=X)
    request.model_spec.version_label = "good"
    response = client.prediction.Predict(request)
    spec = response.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == ("zoo", 7, "serving_default")
    expected = zoo_reference("serving_default", x=X)["y"]
    np.testing.assert_allclose(response.outputs["y"].float_val, expected.ravel(), 1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_in_both_forms(client, content_client, dtype):
    kind = tf.as_dtype(dtype).as_numpy_dtype
    for shape in (), (0, 2), (2, 3), (9000,):
        x = random_array(shape, kind)
        request = predict_request("zoo", f"echo_{dtype}", x=x)
        typed = client.prediction.Predict(request).outputs["y"]
        assert not typed.tensor_content
        np.testing.assert_array_equal(tf.make_ndarray(typed), x, strict=True)
        request.inputs["x"].CopyFrom(typed)
        raw = content_client.prediction.Predict(request).outputs["y"]
        assert bool(raw.tensor_content) == bool(x.size)
        np.testing.assert_array_equal(tf.io.parse_tensor(raw.SerializeToString(), dtype).numpy(), x)
        request.inputs["x"].CopyFrom(raw)
        assert client.prediction.Predict(request).outputs["y"] == typed


def test_a_large_tensor_may_lie_at_any_alignment(client):
    x = random_array((100_000,), np.float64)
    for padding in range(8):
        request = predict_request("zoo", "echo_float64", x=x)
        request.model_spec.MergeFromString(bytes([15 << 3 | 2, padding]) + bytes(padding))
        np.testing.assert_array_equal(arrays_of(client.prediction.Predict(request))["y"], x)


@pytest.mark.parametrize("size, values", [(3, []), (3, [1, 2]), (2, [1, 2, 3]), (200_000, [4])])
def test_values_are_repeated_or_cut_to_the_shape(client, size, values):
    x = proto("float32", [size], float_val=values)
    expected = tf.io.parse_tensor(x.SerializeToString(), tf.float32)
    np.testing.assert_array_equal(client.predict("zoo", "echo_float32", x=x)["y"], expected)


def test_defaults_and_shapes_that_were_not_declared(client):
    assert client.predict("zoo", "scaled", x=X)["scale"] == 10
    assert client.predict("zoo", "scaled", x=X, scale=2.0)["scale"] == 2
    np.testing.assert_array_equal(client.predict("zoo", "double", x=X.T[None])["y"], 2 * X.T[None])


def test_a_filter_runs_only_what_it_names(client):
    def call(*aliases):
        request = predict_request("zoo", "look_up", i=[9])
        request.output_filter.extend(aliases)
        return arrays_of(client.prediction.Predict(request))

    assert call("next") == {"next": 10}
    assert refusal(call, "y", "next").startswith("INVALID_ARGUMENT")
    assert "output tensor alias not found in signature: z" in refusal(call, "z")
    assert "duplicate output tensor alias: y" in refusal(call, "y", "y")


@pytest.mark.parametrize(
    "name, signature, inputs, start",
    [
        ("no", "", {"x": X}, "NOT_FOUND: Servable not found for request: Latest(no)"),
        ("", "", {"x": X}, "INVALID_ARGUMENT"),
        ("zoo", "no", {"x": X}, 'FAILED_PRECONDITION: Serving signature key "no" not found.'),
        ("zoo", "", {}, "INVALID_ARGUMENT: input size does not match signature: 0!=1"),
        (
            "zoo",
            "pair",
            {"z": X},
            "INVALID_ARGUMENT: input size does not match signature: 1!=2 len({z}) != len({a,b}). "
            "Sent extra: {z}. Missing but required: {a,b}.",
        ),
        ("zoo", "", {"x": X, "z": X}, "INVALID_ARGUMENT: input size does not match signature"),
        ("zoo", "", {"z": X}, "INVALID_ARGUMENT: input tensor alias not found in signature: z"),
        ("zoo", "", {"x": np.float64(X)}, "INVALID_ARGUMENT"),
        ("zoo", "", {"x": TensorProto()}, "INVALID_ARGUMENT"),
        ("zoo", "", {"x": proto("float32", [1, 3], tensor_content=b"1234")}, "INVALID_ARGUMENT"),
        ("zoo", "", {"x": proto("float32", [-1, 3], float_val=[1, 2, 3])}, "INVALID_ARGUMENT"),
        ("zoo", "", {"x": proto("float32", [2**62, 3], float_val=[1])}, "INVALID_ARGUMENT"),
        ("zoo", "", {"x": proto("float32", [2**30, 3], float_val=[1])}, "RESOURCE_EXHAUSTED"),
    ],
)
def test_refusals(client, name, signature, inputs, start):
    assert refusal(client.predict, name, signature, **inputs).startswith(start)


def test_a_long_error_is_cut(client):
    message = refusal(client.predict, "é" * 2000).split(": ", 1)[1]
    assert message.endswith("...TRUNCATED") and len(message.encode()) < 1040


def test_a_message_cut_at_any_byte_is_refused(client):
    requests = {
        "Predict": predict_request("zoo", "pair", a=[1.0], b=np.int64([[1, 2]])),
        "Classify": example_request(CLASSIFY, "zoo", "classify", EXAMPLES, example(x=[2.0])),
        "MultiInference": example_request([REGRESS], "zoo", ["regress"], EXAMPLES),
    }
    for method, request in requests.items():
        call = client.channel.unary_unary(f"/tensorflow.serving.PredictionService/{method}")
        whole = request.SerializeToString()
        codes = {refusal(call, whole[:size]).split(":")[0] for size in range(len(whole))}
        assert codes == {"INTERNAL", "INVALID_ARGUMENT"}
    assert refusal(client.channel.unary_unary("/No/Such"), b"").startswith("UNIMPLEMENTED")


def test_only_requests_to_run_or_reload_may_be_large(client):
    call = client.channel.unary_unary("/grpc.health.v1.Health/Check")
    most = b"\x0a\x00" * (32 << 10)
    assert call(most)
    assert refusal(call, most + b"\x0a").startswith("RESOURCE_EXHAUSTED")


def test_classify_regress_and_both_at_once(client, zoo_reference):
    context = example(x=[8.0], word=[b"all"])
    records = [context.SerializeToString() + one.SerializeToString() for one in EXAMPLES]
    given = EXAMPLES, context
    classified = client.prediction.Classify(example_request(CLASSIFY, "zoo", "classify", *given))
    regressed = client.prediction.Regress(example_request(REGRESS, "zoo", "regress", *given))
    rows, expected = classified.result.classifications, zoo_reference("classify", inputs=records)
    assert [[c.label.encode() for c in row.classes] for row in rows] == expected["classes"].tolist()
    assert [[c.score for c in row.classes] for row in rows] == expected["scores"].tolist()
    expected = zoo_reference("regress", inputs=records)["outputs"]
    assert [[one.value] for one in regressed.result.regressions] == expected.tolist()

    both = example_request([REGRESS, CLASSIFY], "zoo", ["regress", "classify"], *given)
    first, second = client.prediction.MultiInference(both).results
    assert (first.model_spec, first.regression_result) == (regressed.model_spec, regressed.result)
    assert second.classification_result == classified.result
    both.tasks[1].model_spec.name = "other"
    assert "must access the same model name" in refusal(client.prediction.MultiInference, both)


@pytest.mark.parametrize(
    "methods, signatures, examples, start",
    [
        ([], [], EXAMPLES, "INVALID_ARGUMENT"),
        ([REGRESS], ["regress"], [], "INVALID_ARGUMENT: Input is empty."),
        ([REGRESS], ["no"], EXAMPLES, "INVALID_ARGUMENT: Requested signature not found"),
        ([REGRESS] * 2, ["regress"] * 2, EXAMPLES, "INVALID_ARGUMENT: Duplicate evaluation"),
        (["other"], ["regress"], EXAMPLES, "UNIMPLEMENTED: Unsupported signature method_name"),
    ],
)
def test_refusals_of_tasks(client, methods, signatures, examples, start):
    request = example_request(methods, "zoo", signatures, examples)
    assert refusal(client.prediction.MultiInference, request).startswith(start)


def test_metadata_and_status(client, zoo_reference):
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec={"name": "zoo"})
    assert "at least one metadata_field" in refusal(client.prediction.GetModelMetadata, request)
    request.metadata_field.append("signature_def")
    response = client.prediction.GetModelMetadata(request)
    found = get_model_metadata_pb2.SignatureDefMap()
    assert response.metadata["signature_def"].Unpack(found)
    assert (
        found.signature_def == zoo_reference.signatures and response.model_spec.version.value == 7
    )
    request.metadata_field.append("other")
    assert "other is not supported" in refusal(client.prediction.GetModelMetadata, request)

    request = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": "zoo"})
    (one,) = client.management.GetModelStatus(request).model_version_status
    assert (one.version, one.state, one.status.error_code) == (7, one.AVAILABLE, 0)
    request.model_spec.version.value = 0
    assert refusal(client.management.GetModelStatus, request).startswith("NOT_FOUND")


def test_reload_and_watching_health(zoo, serve):
    server = serve(f"--model_base_path={zoo}")
    client, ask = Client(server), health_pb2.HealthCheckRequest
    assert refusal(client.management.HandleReloadConfigRequest, ReloadConfigRequest())
    config = {"name": "new", "base_path": str(zoo), "model_platform": "tensorflow"}
    request = ReloadConfigRequest(config={"model_config_list": {"config": [config]}})
    assert client.management.HandleReloadConfigRequest(request).status.error_code == 0
    assert client.predict("new", "count", n=2) == {"total": 2}
    assert refusal(client.predict, "default", x=X).startswith("NOT_FOUND")

    health, answer = health_pb2_grpc.HealthStub(client.channel), health_pb2.HealthCheckResponse
    for name in "", "PredictionService", "tensorflow.serving.ModelService":
        assert health.Check(ask(service=name)).status == answer.SERVING
    assert refusal(health.Check, ask(service="other")).startswith("NOT_FOUND")
    watch, dropped = health.Watch(ask()), health.Watch(ask(service="other"))
    assert (next(watch).status, next(dropped).status) == (answer.SERVING, answer.SERVICE_UNKNOWN)
    dropped.cancel()
    server.stop()
    assert [one.status for one in watch] == [answer.NOT_SERVING]


def assert_declared_as_theirs(ours, theirs, seen):
    """Each of our fields and enum values has the name, number and type that theirs has."""
    if ours.full_name in seen:
        return
    seen.add(ours.full_name)
    for field in ours.fields:
        other = theirs.fields_by_name[field.name]
        for fact in "number", "type", "label", "json_name":
            assert getattr(field, fact) == getattr(other, fact), field.full_name
        for value in field.enum_type.values if field.enum_type else []:
            assert other.enum_type.values_by_name[value.name].number == value.number
        if field.message_type:
            assert_declared_as_theirs(field.message_type, other.message_type, seen)


def test_reflection_is_enough_to_make_a_call(client):
    database = ProtoReflectionDescriptorDatabase(client.channel)
    pool, theirs = descriptor_pool.DescriptorPool(database), descriptor_pool.Default()
    names = [name for name in database.get_services() if "reflection" not in name]
    assert len(names) == 3
    methods = [method for name in names for method in pool.FindServiceByName(name).methods]
    assert len(methods) == 9
    for ours in (kind for method in methods for kind in (method.input_type, method.output_type)):
        assert_declared_as_theirs(ours, theirs.FindMessageTypeByName(ours.full_name), set())
    with pytest.raises(KeyError):
        pool.FindMessageTypeByName("tensorflow.serving.Nothing")

    method = pool.FindMethodByName("tensorflow.serving.PredictionService.Predict")
    asked, answered = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    value = {"model_spec": {"name": "zoo", "version": "7", "signature_name": "echo_int32"}}
    value["inputs"] = {"x": {"dtype": "DT_INT32", "int_val": [5]}}
    call = client.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    reply = call(json_format.Parse(json.dumps(value), asked()).SerializeToString())
    assert answered.FromString(reply).outputs["y"].int_val == [5]


def test_tls_with_client_certificates(zoo, serve, tmp_path):
    signers = {"authority": None, "stranger": None, "server": "authority", "client": "authority"}
    for name, signer in signers.items():
        make_certificate(tmp_path, name, signer)
    files = {"server_key": "server.key", "server_cert": "server.pem", "custom_ca": "authority.pem"}
    fields = [f"{key}: {json.dumps((tmp_path / name).read_text())}" for key, name in files.items()]
    (tmp_path / "tls.config").write_text("\n".join([*fields, "client_verify: true"]))
    server = serve(f"--model_base_path={zoo}", f"--ssl_config_file={tmp_path}/tls.config")

    def call(*own):
        pems = ((tmp_path / name).read_bytes() for name in ("authority.pem", *own))
        return Client(server, grpc.ssl_channel_credentials(*pems)).predict("default", "double", x=X)

    np.testing.assert_array_equal(call("client.key", "client.pem")["y"], 2 * X)
    assert refusal(call, "stranger.key", "stranger.pem").startswith("UNAVAILABLE")
    assert refusal(call).startswith("UNAVAILABLE")
    assert refusal(Client(server).predict, "default", x=X).startswith("UNAVAILABLE")
