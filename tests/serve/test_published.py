"""Every route against the corpus's serving, Estimator and TFX models, with TensorFlow's values."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from flatbuffers import flexbuffers
from google.protobuf import json_format
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow.lite.tools import flatbuffer_utils
from tensorflow_serving.apis import get_model_metadata_pb2, get_model_status_pb2

from oracle import CORPUS
from oracle.served import (
    CLASSIFY,
    PREDICT,
    REGRESS,
    Client,
    Reference,
    as_json,
    curl,
    example,
    example_request,
)

CASES = {path.parent.name: json.loads(path.read_text()) for path in CORPUS.glob("*/case.json")}
SAVED = sorted(name for name, case in CASES.items() if case["format"] == "savedmodel")
SERVED = [name for name in SAVED if name.startswith(("serving_", "tfx_", "zoltar_"))]
ALWAYS = {"serving_half_plus_two_v1_regress", "tfx_penguin_keras", "tfx_taxi_estimator"}
EXACT = {"rtol": 0, "atol": 0}
ABSENT = [pytest.param(None, marks=pytest.mark.skip(reason=f"there is no corpus at {CORPUS}"))]


def cases(names):
    """All but one each of the serving, Estimator and TFX models are left to the sweep."""
    marks = {name: [] if name in ALWAYS else pytest.mark.sweep for name in names}
    return [pytest.param(name, marks=mark) for name, mark in marks.items()] or ABSENT


def serve_case(serve, name, base, *flags):
    source = CORPUS / name / CASES[name]["model"]
    shutil.copytree(
        source if source.is_dir() else source.parent, base / "1", copy_function=shutil.copyfile
    )
    tags = [f"--saved_model_tags={','.join(CASES[name]['tags'])}"] if "tags" in CASES[name] else []
    server = serve(f"--model_base_path={base}", "--model_name=m", *tags, *flags)
    return Client(server), f"{server.url}/v1/models/m"


def assert_close(ours, theirs, case):
    assert np.shape(ours) == theirs.shape
    if theirs.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, case["rtol"], case["atol"])
    elif theirs.dtype.kind in "OS":
        np.testing.assert_array_equal(np.array(ours, "S"), theirs.astype("S"))
    else:
        np.testing.assert_array_equal(ours, theirs)


def as_object(record):
    lists = {
        k: getattr(f, f.WhichOneof("kind") or "bytes_list")
        for k, f in record.features.feature.items()
    }
    return {key: as_json(list(values.value)) for key, values in lists.items()}


def has_rows(arrays):
    firsts = {array.shape[:1] for array in arrays.values()}
    return len(firsts) == 1 and () not in firsts


def check_predict(client, url, signature, inputs, expected, case):
    columns = {key: as_json(value) for key, value in inputs.items()}
    answers = [client.predict("m", signature, **inputs)]
    outputs = curl(f"{url}:predict", {"signature_name": signature, "inputs": columns})["outputs"]
    answers.append(outputs if len(expected) > 1 else dict.fromkeys(expected, outputs))
    if has_rows(inputs) and has_rows(expected):
        rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
        rows = curl(f"{url}:predict", {"signature_name": signature, "instances": rows})[
            "predictions"
        ]
        answers.append(
            {key: [row[key] if len(expected) > 1 else row for row in rows] for key in expected}
        )
    for answer in answers:
        assert answer.keys() == expected.keys()
        for key, theirs in expected.items():
            assert_close(answer[key], theirs, case)


def check_examples(client, url, signature, method, records, expected, case):
    request = example_request(method, "m", signature, records)
    (both,) = client.prediction.MultiInference(
        example_request([method], "m", [signature], records)
    ).results
    body = {"signature_name": signature, "examples": list(map(as_object, records))}
    results = curl(f"{url}:{method.split('/')[-1]}", body)["results"]
    if method == REGRESS:
        assert client.prediction.Regress(request).result == both.regression_result
        for values in results, [one.value for one in both.regression_result.regressions]:
            assert_close(values, expected["outputs"].ravel(), case)
        return
    assert client.prediction.Classify(request).result == both.classification_result
    pairs = [
        [(c.label, c.score) for c in row.classes]
        for row in both.classification_result.classifications
    ]
    for rows in results, pairs:
        for key, theirs in expected.items():
            assert_close([[pair[key == "scores"] for pair in row] for row in rows], theirs, case)


def check_description(client, url, signatures):
    spec = {"name": "m"}
    status = client.management.GetModelStatus(
        get_model_status_pb2.GetModelStatusRequest(model_spec=spec)
    )
    assert status.model_version_status[0].state == status.model_version_status[0].AVAILABLE
    assert curl(url)["model_version_status"][0]["state"] == "AVAILABLE"
    request = get_model_metadata_pb2.GetModelMetadataRequest(
        model_spec=spec, metadata_field=["signature_def"]
    )
    found = get_model_metadata_pb2.SignatureDefMap()
    client.prediction.GetModelMetadata(request).metadata["signature_def"].Unpack(found)
    assert found.signature_def == signatures
    printed = curl(f"{url}/metadata")["metadata"]["signature_def"]
    assert json_format.ParseDict(printed, type(found)()) == found


@pytest.mark.parametrize("flags", [[], ["--enable_batching"]], ids=["alone", "batched"])
@pytest.mark.parametrize("name", cases(SAVED))
def test_the_recorded_answer(serve, tmp_path, name, flags):
    case, (client, url) = CASES[name], serve_case(serve, name, tmp_path / "base", *flags)
    inputs, expected = (dict(np.load(CORPUS / name / f"{n}.npz")) for n in ("inputs", "expected"))
    if "stateful" not in case["traits"]:
        return check_predict(client, url, case["signature"], inputs, expected, case)
    for key, ours in client.predict("m", case["signature"], **inputs).items():
        assert_close(ours, expected[key], case)


@pytest.mark.parametrize("name", cases(SERVED))
def test_every_route_of_every_signature(serve, tmp_path, name):
    case, (client, url) = CASES[name], serve_case(serve, name, tmp_path / "base")
    reference = Reference(tmp_path / "base/1")
    check_description(client, url, reference.signatures)
    recorded = [x for x in np.load(CORPUS / name / "inputs.npz").values() if x.dtype.kind == "S"]
    records = [example(x=[1.0], x2=[3.0]), example(x=[-2.5], x2=[0.5])]
    records = list(map(tf.train.Example.FromString, recorded[0].tolist())) if recorded else records
    serialized = np.array([record.SerializeToString() for record in records], object)
    for key, signature in sorted(reference.signatures.items()):
        if key.startswith("__") or not all(info.name for info in signature.outputs.values()):
            continue
        takes_examples = [info.dtype for info in signature.inputs.values()] == [tf.string]
        inputs = {
            alias: serialized
            if takes_examples
            else np.full(
                [2 if d.size < 0 else d.size for d in info.tensor_shape.dim], 1.5, np.float32
            )
            for alias, info in signature.inputs.items()
        }
        expected = {alias: np.asarray(x) for alias, x in reference(key, **inputs).items()}
        if "stateful" in case["traits"]:
            assert client.predict("m", key, **inputs) == expected
            continue
        check_predict(client, url, key, inputs, expected, case)
        if takes_examples and signature.method_name in (CLASSIFY, REGRESS):
            check_examples(client, url, key, signature.method_name, records, expected, case)


@pytest.mark.parametrize("name", [n for n in CASES if n == "serving_half_plus_two_lite"] or ABSENT)
def test_an_old_tflite_file_has_the_keys_in_its_metadata(serve, tmp_path, name):
    client, url = serve_case(serve, name, tmp_path / "base", "--prefer_tflite_model")
    x = np.float32([[1], [2], [5]])
    check_predict(client, url, "", {"x": x}, {"y": x / 2 + 2}, CASES[name])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A base path whose version is both a SavedModel and a .tflite file; an input; its outputs."""
    base, module = tmp_path_factory.mktemp("exported"), tf.Module()
    module.scale = tf.Variable([1.0, -2.0])
    function = tf.function(lambda x: {"up": x * module.scale, "down": x - 1}, autograph=False)
    function = function.get_concrete_function(tf.TensorSpec([None, 2], name="x"))
    tf.saved_model.save(module, str(base / "1"), function)
    converted = tf.lite.TFLiteConverter.from_saved_model(str(base / "1")).convert()
    (base / "1/model.tflite").write_bytes(converted)
    x = np.float32([[1, 2], [3, 4], [5, 6]])
    return base, x, {key: value.numpy() for key, value in function(tf.constant(x)).items()}


@pytest.mark.parametrize("has_metadata", [False, True])
def test_a_tflite_file_from_before_signatures(exported, serve, tmp_path, has_metadata):
    base, x, expected = exported
    model = flatbuffer_utils.read_model(str(base / "1/model.tflite"))
    (signature,), model.signatureDefs = model.signatureDefs, None
    for port in *signature.inputs, *signature.outputs:
        model.subgraphs[0].tensors[port.tensorIndex].name = port.name + b":0"
    inputs = {"x": x}
    if has_metadata:
        definition = SignatureDef()
        definition.inputs["in"].name, definition.outputs["out"].name = "x:0", "up:0"
        buffer, entry = type(model.buffers[0])(), type(model.metadata[0])()
        buffer.data = flexbuffers.Dumps({"serving_default": definition.SerializeToString()})
        entry.name, entry.buffer = "signature_defs_metadata", len(model.buffers)
        model.buffers.append(buffer)
        model.metadata.append(entry)
        inputs, expected = {"in": x}, {"out": expected["up"]}
    (tmp_path / "1").mkdir()
    flatbuffer_utils.write_model(model, str(tmp_path / "1/model.tflite"))
    server = serve(f"--model_base_path={tmp_path}", "--model_name=m", "--prefer_tflite_model")
    check_predict(Client(server), f"{server.url}/v1/models/m", "", inputs, expected, EXACT)


def test_a_function_as_a_saved_model_and_as_tflite(exported, serve):
    base, x, expected = exported
    for flags in [], ["--prefer_tflite_model", "--enable_batching"]:
        server = serve(f"--model_base_path={base}", "--model_name=m", *flags)
        client, url = Client(server), f"{server.url}/v1/models/m"
        check_predict(client, url, "", {"x": x}, expected, EXACT)
        listed = curl(f"{url}/metadata")["metadata"]["signature_def"]["signature_def"]
        assert ("__saved_model_init_op" in listed) == (not flags)
        assert listed["serving_default"]["method_name"] == PREDICT
        assert listed["serving_default"]["outputs"].keys() == expected.keys()
