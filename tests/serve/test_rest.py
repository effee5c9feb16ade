"""The REST routes, their JSON and their errors, as TensorFlow Serving has them."""

import gzip
import json
import re

import numpy as np
import pytest
from google.protobuf.json_format import MessageToDict

from oracle.served import as_json, curl, example

ZOO = "/v1/models/zoo"
X = [[1.0, 2.0, 3.0], [-0.5, 0.25, 1e-3]]


def post(server, signature, body, verb="predict"):
    """The status and the text of the reply. The body is the text of the object's other members."""
    whole = f'{{"signature_name": "{signature}", {body}}}'.encode()
    status, reply = server.request("POST", f"{ZOO}:{verb}", whole)
    return status, reply.decode().strip()


@pytest.mark.parametrize(
    "model", [ZOO, f"{ZOO}/versions/007", f"{ZOO}/labels/go%6Fd", "/V1/Models/a%20b%2f%C3%BC"]
)
def test_every_way_to_name_a_model(zoo_server, zoo_reference, model):
    answer = curl(f"{zoo_server.url}{model}:predict?x=1", {"instances": X})["predictions"]
    np.testing.assert_allclose(answer, zoo_reference("serving_default", x=X)["y"], 1e-6)
    fine = {"error_code": "OK", "error_message": ""}
    status = {"version": "7", "state": "AVAILABLE", "status": fine}
    assert curl(zoo_server.url + model) == {"model_version_status": [status]}


def test_metadata_is_protobufs_json(zoo_server, zoo_reference):
    how = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
    theirs = {name: MessageToDict(one, **how) for name, one in zoo_reference.signatures.items()}
    ours = curl(f"{zoo_server.url}{ZOO}/metadata")
    assert ours["model_spec"] == {"name": "zoo", "signature_name": "", "version": "7"}
    ours = ours["metadata"]["signature_def"]["signature_def"]
    default, theirs_in_full = (side["scaled"].pop("defaults")["scale"] for side in (ours, theirs))
    assert ours == theirs
    assert default["float_val"] == [10.0] and default.items() <= theirs_in_full.items()


ANSWERS = [
    ("pair", '"instances": [{"a": 1, "b": [2, 3]}, {"b": [4, -5], "a": 0.25}]',
     '{"predictions": [{"digits": ["2", "3"], "twice": 2.0}, '
     '{"digits": ["4", "-5"], "twice": 0.5}]}'),
    ("pair", '"other": {"inputs": 1}, "inputs": {"extra": [[]], "a": [1], "b": [[2, 3], [4, 5]]}',
     '{"outputs": {"digits": [["2", "3"], ["4", "5"]], "twice": [2.0]}}'),
    ("double", '"instances": [{"x": [1, 2, 3]}]', '{"predictions": [[2.0, 4.0, 6.0]]}'),
    ("double", '"instances": [1, 2]', '{"predictions": [2.0, 4.0]}'),  # not as declared
    ("scaled", '"inputs": {"x": [[1]]}', '{"outputs": {"scale": 10.0, "y": [[10.0]]}}'),
    ("fill", '"inputs": 0', '{"outputs": []}'),
    ("words", r'"instances": ["\u00e9\"\ud83d\ude00", {"b64": "/wA\n="}]',
     r'{"predictions": [{"plain": "\u00e9\"\ud83d\ude00", "raw_bytes": {"b64": "w6ki8J+YgA=="}}, '
     r'{"plain": "\ufffd\u0000", "raw_bytes": {"b64": "/wA="}}]}'),
    ("echo_string", '"inputs": {"b64": "aGk"}', '{"outputs": "hi"}'),
    ("echo_float32", '"inputs": [NaN, Infinity, -Infinity, 1e39, -0.0, 1E-50]',
     '{"outputs": [NaN, Infinity, -Infinity, Infinity, -0.0, 0.0]}'),
    ("echo_float32", '"inputs": [0.1, 0.12345678, 1e6, 1234567, 100000, 1.5e-7, 1e-45]',
     '{"outputs": [0.1, 0.123456784, 1e+06, 1234567.0, 100000.0, 1.5e-07, 1.4013e-45]}'),
    ("echo_float64", '"inputs": [0.1, 0.7654321, 3]',
     '{"outputs": [0.1, 0.76543209999999995, 3.0]}'),
    ("echo_float16", '"inputs": [0.5, 0.1, 70000]', '{"outputs": [0.5, 0.0999755859, Infinity]}'),
    ("echo_int64", '"inputs": [9223372036854775807, -9223372036854775808]',
     '{"outputs": [9223372036854775807, -9223372036854775808]}'),
    ("echo_uint64", '"inputs": 18446744073709551615', '{"outputs": 18446744073709551615}'),
    ("echo_uint32", '"inputs": 4294967295', '{"outputs": 4294967295}'),
    ("echo_uint8", '"inputs": [255, 257]', '{"outputs": [255, 1]}'),
    ("echo_bool", '"instances": [true, false]', '{"predictions": [true, false]}'),
    ("echo_int32", '"in\\u0070uts" :\n[ [ ] , [ ] ]', '{"outputs": [[], []]}'),
]  # fmt: skip


@pytest.mark.parametrize("signature, body, answer", ANSWERS)
def test_answers(zoo_server, signature, body, answer):
    assert post(zoo_server, signature, body) == (200, answer)


REFUSALS = [
    ("nope", '"instances": [1]', 'Serving signature name: "nope" not found in signature def'),
    ("", '"x": 1', "Missing 'inputs' or 'instances' key"),
    ("", '"inputs": 1, "instances": [1]', "expecting only one of"),
    ("", '"instances": 1', "Expecting 'instances' to be an list/array"),
    ("", '"instances": []', "No values in 'instances' array"),
    ("", '"instances": [[1, 2, 3], [1, 2]]', "element: 1 .* unexpected size: 2"),
    ("", '"instances": [[1, 2, 3], 1]', "incorrect level"),
    ("", '"instances": [[1, 2, [3]]]', "unexpected level"),
    ("", '"instances": [[1, 2, 3], {"x": [1, 2, 3]}]', "but got object at item 1"),
    ("", '"instances": [[1, 2]]', "MatMul"),
    ("", '"inputs": [[1, "2", 3]]', '"2" Type: String is not of expected type: float'),
    ("", '"inputs": [[1, null, 3]]', "Type: Null"),
    ("", '"inputs": [[{}, {}, {}]]', "Type: Object"),
    ("", '"inputs": [[1, 2, 1e400]]', "Number too big"),
    ("", '"inputs": ' + "[" * 11 + "]" * 11, "rank"),
    ("pair", '"instances": [1]', "instances is a plain list"),
    ("pair", '"inputs": [1]', "inputs is a plain value/list"),
    ("pair", '"inputs": {"a": [1]}', "Missing named input: b"),
    ("pair", '"instances": [{"a": 1}]', "keys must be equal to: a,b"),
    ("pair", '"instances": [{"a": 1, "a": 2, "b": [1, 2]}]', "once in every instance"),
    ("pair", '"instances": [{"a": 1, "b": [1, 2], "c": 3}]', "does not have named input: c"),
    ("pair", '"instances": [{"a": 1, "b": [1]}, {"a": 1, "b": [1, 2, 3, 4]}]', "element: 1"),
    ("echo_int32", '"inputs": 1.0', "not of expected type: int32"),
    ("echo_int32", '"inputs": 2147483648', "not of expected type: int32"),
    ("echo_uint32", '"inputs": -1', "not of expected type: uint32"),
    ("echo_int64", '"inputs": "1"', "not of expected type: int64"),
    ("echo_bool", '"inputs": 1', "not of expected type: bool"),
    ("echo_string", '"inputs": [1]', "not of expected type: string"),
    ("echo_string", '"inputs": [{"b64": "a-_a"}]', "Unable to base64 decode"),
    ("echo_string", '"inputs": [{"b64": "", "x": 1}]', "not formatted correctly for base64"),
    ("echo_uint16", '"instances": [1]', "Conversion of"),
    ("scaled", '"instances": [{"x": [1]}]', "scale has no shape information"),
    ("uneven", '"instances": [1, 2]', "inconsistent batch size"),
    ("look_up", '"instances": [2]', "2"),
]


@pytest.mark.parametrize("signature, body, pattern", REFUSALS)
def test_refusals(zoo_server, signature, body, pattern):
    status, reply = post(zoo_server, signature, body)
    assert status == 400 and re.search(pattern, json.loads(reply)["error"])


def test_a_dtype_that_json_does_not_carry_is_unimplemented_in_columns(zoo_server):
    assert post(zoo_server, "echo_complex64", '"inputs": [1]')[0] == 501


def test_json_is_strict(zoo_server):
    values = ["[1,]", "[01]", "[1.]", "[.5]", "[+1]", "[1e]", "[1 2]", "nan", "-true", "{1: 2}"]
    values += ['{"a" 1}', '"\\x"', '"\\ud800"', '"\n"', "[\0]", "[" * 200 + "]" * 200]
    whole = '{"inputs": [[1e0, -2.5, 3]], "k": [{"\\u00e9\\n": null}]}'
    bodies = [whole[:size] for size in range(len(whole))]
    for body in bodies + [f'{{"k": {value}, "inputs": [[1, 2, 3]]}}' for value in values]:
        status, reply = zoo_server.request("POST", f"{ZOO}:predict", body)
        assert status == 400 and json.loads(reply)["error"].startswith("JSON Parse error: "), body
    for body in whole.encode() + b" and more", b"\xef\xbb\xbf" + whole.encode():
        assert zoo_server.request("POST", f"{ZOO}:predict", body)[0] == 200
    assert zoo_server.post(f"{ZOO}:predict", [1])[1] == {"error": "JSON Value: [1] Is not object"}
    assert zoo_server.post(f"{ZOO}:predict", {"signature_name": 1, "inputs": 1})[0] == 400


def test_large_bodies_and_replies_keep_every_bit(zoo_server):
    x = np.random.default_rng(0).integers(0, 0x7F000000, (100, 300), np.uint32).view(np.float32)
    body = json.dumps({"signature_name": "echo_float32", "instances": as_json(x)}).encode()
    zipped = gzip.compress(body, 1), {"Content-Encoding": "gzip"}
    reply = json.loads(zoo_server.request("POST", f"{ZOO}:predict", *zipped)[1])
    np.testing.assert_array_equal(np.float32(reply["predictions"]), x)
    for _ in range(3):  # the last is quick to run, but not to write
        assert (
            json.loads(post(zoo_server, "fill", '"inputs": 20000')[1])["outputs"] == [0.5] * 20000
        )


def test_classify_and_regress(zoo_server, zoo_reference):
    body = {"context": {"word": "all", "x": 8.0}}
    body["examples"] = [{"x": 1.0, "n": [1, True]}, {"word": [{"b64": "b25l"}]}, {"x": []}]
    records = example(x=[1.0], n=[1, 1], word=[b"all"]), example(x=[8.0], word=[b"one"])
    records = [record.SerializeToString() for record in (*records, example(word=[b"all"]))]

    def results(verb, signature):
        return curl(f"{zoo_server.url}{ZOO}:{verb}", body | {"signature_name": signature})[
            "results"
        ]

    expected = zoo_reference("classify", inputs=records)
    rows = zip(expected["classes"], expected["scores"].tolist())
    pairs = [[[label.decode(), score] for label, score in zip(*row)] for row in rows]
    assert results("classify", "classify") == pairs
    assert results("classify", "scores") == [[["", score] for _, score in row] for row in pairs]
    expected = zoo_reference("regress", inputs=records)["outputs"]
    assert results("regress", "regress") == expected.ravel().tolist()


@pytest.mark.parametrize(
    "verb, signature, body, words",
    [
        ("regress", "nope", '"examples": [{}]', "No signature was found with the name: nope"),
        ("regress", "regress", '"instances": [{}]', "key 'examples' is expected"),
        ("regress", "regress", '"examples": []', "empty array"),
        ("regress", "regress", '"examples": [1]', "must be JSON object but got JSON Number"),
        ("regress", "regress", '"examples": [{"x": [1.0, 1]}]', "expecting type: float"),
        ("regress", "regress", '"examples": [{"x": [[1.0]]}]', "unexpected JSON type: Array"),
        ("regress", "regress", '"examples": [{"n": 9223372036854775808}]', "Only int64_t"),
        ("regress", "regress", '"examples": [{"x": 1}]', "float"),
        ("regress", "too_wide", '"examples": [{}]', "[batch_size, 1] but got [1,2]"),
        ("regress", "classify", '"examples": [{}]', "Expected one output Tensor."),
        ("classify", "regress", '"examples": [{}]', "at least one of"),
        ("classify", "double", '"examples": [{}]', "No classification inputs found"),
    ],
)
def test_refusals_of_examples(zoo_server, verb, signature, body, words):
    status, reply = post(zoo_server, signature, body, verb)
    assert status == 400 and words in json.loads(reply)["error"]


@pytest.mark.parametrize(
    "method, path, status, message",
    [
        ("POST", "no:predict", 404, "Servable not found for request: Latest(no)"),
        ("POST", "zoo/versions/3:predict", 404, "Servable not found for request: Specific(zoo, 3)"),
        ("POST", "zoo/labels/x:predict", 400, "Unrecognized servable version label: x"),
        ("GET", "no", 404, "Could not find any versions of model no"),
        ("GET", "zoo/versions/3", 404, "Could not find version 3 of model zoo"),
        ("GET", "no/metadata", 404, "Servable not found for request: Latest(no)"),
        ("GET", "zoo/versions/99999999999999999999", 400, "Failed to convert version"),
        ("GET", "%22%0A%ff", 404, 'Could not find any versions of model "\\n\ufffd'),
        ("GET", "zoo%00x", 404, "Could not find any versions"),
        ("GET", "zoo:predict", 400, "Malformed request: GET /v1/models/zoo:predict"),
        ("GET", "zoo/", 400, "Malformed request"),
        ("GET", "zoo/versions/-1", 400, "Malformed request"),
        ("POST", "zoo", 400, "Malformed request"),
        ("POST", "zoo:Predict", 400, "Malformed request"),
        ("POST", "zoo/versions/7/labels/good:predict", 400, "Malformed request"),
        ("PUT", "zoo:predict", 400, "Malformed request"),
    ],
)
def test_refusals_of_paths(zoo_server, method, path, status, message):
    got, reply = zoo_server.request(method, f"/v1/models/{path}", json.dumps({"instances": X}))
    assert got == status and json.loads(reply)["error"].startswith(message)


def test_health_and_the_listing(zoo_server):
    assert (
        zoo_server.request("GET", "/healthz")
        == zoo_server.request("GET", "/readyz")
        == (200, b"ok\n")
    )
    assert zoo_server.request("GET", "/v2/models/zoo")[0] == 404
    first, second = zoo_server.get("/v1/models")[1]["models"]
    assert (first["name"], first["labels"], second["labels"]) == ("a b/ü", {}, {"good": "7"})
    assert [(one["version"], one["state"]) for one in second["versions"]] == [("7", "AVAILABLE")]


def test_cors_and_method_names_wait_for_their_flags(zoo_server, zoo, serve):
    flags = "--rest_api_enable_cors_support", "--enable_signature_method_name_check"
    strict = serve(f"--model_base_path={zoo}", "--model_name=zoo", *flags)
    for server, origin, status in (zoo_server, None, 200), (strict, "*", 500):
        connection = server.connect()
        connection.request("OPTIONS", f"{ZOO}:predict", headers={"Origin": "https://example.com"})
        reply = connection.getresponse()
        assert (reply.status, reply.getheader("Access-Control-Allow-Origin")) == (200, origin)
        connection.close()
        assert server.request("OPTIONS", ZOO)[0] == 400
        assert post(server, "sparse", '"inputs": [""]')[0] == status
    assert "method_name to be" in post(strict, "regress", '"examples": [{}]', "classify")[1]
