"""A model with a signature for each thing that a server does; and TensorFlow Serving's client."""

import base64
import json
import subprocess

import grpc
import numpy as np
import tensorflow as tf
from prometheus_client.parser import text_string_to_metric_families
from tensorflow_serving.apis import (
    classification_pb2,
    inference_pb2,
    input_pb2,
    model_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

from .library import PATIENCE

v1 = tf.compat.v1
CLASSIFY, REGRESS, PREDICT = (f"tensorflow/serving/{m}" for m in ("classify", "regress", "predict"))
DTYPES = """float16 bfloat16 float32 float64 complex64 complex128 int8 int16 int32 int64
    uint8 uint16 uint32 uint64 bool string""".split()


def _of_examples():
    records = v1.placeholder(tf.string, [None])
    spec = {"x": tf.io.FixedLenFeature([1], tf.float32, [-1.0])}
    spec |= {"n": tf.io.VarLenFeature(tf.int64), "word": tf.io.FixedLenFeature([], tf.string, "?")}
    features = tf.io.parse_example(records, spec)
    total = tf.cast(tf.reduce_sum(tf.sparse.to_dense(features["n"]), 1, keepdims=True), tf.float32)
    value, word = features["x"] / 2 + total, features["word"]
    scores, classes = tf.concat([value, -value], 1), tf.stack([word, word + "!"], 1)
    fed = {"inputs": records}
    return {
        "classify": (fed, {"classes": classes, "scores": scores}, CLASSIFY),
        "scores": (fed, {"scores": scores}, CLASSIFY),
        "regress": (fed, {"outputs": value}, REGRESS),
        "too_wide": (fed, {"outputs": scores}, REGRESS),
        "sparse": (fed, {"n": features["n"], "r": tf.RaggedTensor.from_tensor(scores)}, "other"),
    }


def _of_tensors():
    x, a = v1.placeholder(tf.float32, [None, 3]), v1.placeholder(tf.float32, [None])
    b, n = v1.placeholder(tf.int64, [None, 2]), v1.placeholder(tf.int32, [])
    wide, scale = v1.placeholder(tf.float32, [None, None]), v1.placeholder(tf.float32, [])
    index, words = v1.placeholder(tf.int32, [None]), v1.placeholder(tf.string, [None])
    weights = tf.Variable(np.arange(6, dtype=np.float32).reshape(3, 2) / 7)
    count = tf.Variable(0)
    _, spun = tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, tf.cos(y)), (0, 1.0))
    signatures = {
        "serving_default": ({"x": x}, {"y": x @ weights}),
        "pair": ({"a": a, "b": b}, {"twice": 2 * a, "digits": tf.as_string(b)}),
        "scaled": ({"x": wide, "scale": scale}, {"y": wide * scale, "scale": scale + 0}),
        "double": ({"x": x}, {"y": x + x}),
        "words": ({"x": words}, {"plain": words, "raw_bytes": tf.identity(words)}),
        "centre": ({"x": a}, {"y": a - tf.reduce_mean(a)}),
        "look_up": ({"i": index}, {"y": tf.gather([5.0, 6.0], index), "next": index + 1}),
        "uneven": ({"x": a}, {"y": a, "z": a[1:]}),
        "spin": ({"n": n}, {"y": spun}),
        "fill": ({"n": n}, {"y": tf.fill([n], 0.5)}),
        "count": ({"n": n}, {"total": tf.identity(count.assign_add(n))}),
    }
    for dtype in DTYPES:
        given = v1.placeholder(dtype)
        signatures[f"echo_{dtype}"] = {"x": given}, {"y": tf.identity(given)}
    return {name: (*ports, PREDICT) for name, ports in signatures.items()}


def write_zoo(path):
    with tf.Graph().as_default(), v1.Session() as session:
        definitions = {}
        for name, (inputs, outputs, method) in (_of_tensors() | _of_examples()).items():
            infos = tf.nest.map_structure(v1.saved_model.build_tensor_info, (inputs, outputs))
            definitions[name] = v1.saved_model.build_signature_def(*infos, method)
        definitions["scaled"].defaults["scale"].CopyFrom(tf.make_tensor_proto(10.0))
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["serve"], definitions)
        builder.save()


class Reference:
    """A SavedModel in a TensorFlow session, which is how TensorFlow Serving runs it."""

    def __init__(self, path):
        self.session = v1.Session(graph=tf.Graph())
        with self.session.graph.as_default():
            self.signatures = v1.saved_model.load(self.session, ["serve"], str(path)).signature_def

    def __call__(self, signature, /, **inputs):
        ports = self.signatures[signature]
        feeds = {ports.inputs[key].name: value for key, value in inputs.items()}
        return self.session.run({key: info.name for key, info in ports.outputs.items()}, feeds)


def example(**features):
    record = tf.train.Example()
    for name, values in features.items():
        kind = {float: "float_list", int: "int64_list", bytes: "bytes_list"}[type(values[0])]
        getattr(record.features.feature[name], kind).value.extend(values)
    return record


def predict_request(name, signature="", /, **inputs):
    spec = model_pb2.ModelSpec(name=name, signature_name=signature)
    protos = {
        key: value if hasattr(value, "tensor_shape") else tf.make_tensor_proto(value)
        for key, value in inputs.items()
    }
    return predict_pb2.PredictRequest(model_spec=spec, inputs=protos)


def example_request(method, name, signature, examples, context=None):
    """For CLASSIFY or REGRESS; or for multi-inference, if the two are lists."""
    fed = input_pb2.Input()
    if context:
        fed.example_list_with_context.context.CopyFrom(context)
    (fed.example_list_with_context if context else fed.example_list).examples.extend(examples)
    if isinstance(method, list):
        specs = [{"name": name, "signature_name": one} for one in signature]
        tasks = [{"model_spec": spec, "method_name": m} for spec, m in zip(specs, method)]
        return inference_pb2.MultiInferenceRequest(tasks=tasks, input=fed)
    kind = {CLASSIFY: classification_pb2.ClassificationRequest}.get(method)
    spec = {"name": name, "signature_name": signature}
    return (kind or regression_pb2.RegressionRequest)(model_spec=spec, input=fed)


def arrays_of(response):
    return {key: tf.make_ndarray(value) for key, value in response.outputs.items()}


class Client:
    def __init__(self, server, credentials=None):
        options = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
        options.append(("grpc.enable_http_proxy", 0))
        self.channel = (
            grpc.secure_channel(f"localhost:{server.grpc_port}", credentials, options)
            if credentials
            else grpc.insecure_channel(server.target, options)
        )
        self.prediction = prediction_service_pb2_grpc.PredictionServiceStub(self.channel)
        self.management = model_service_pb2_grpc.ModelServiceStub(self.channel)

    def predict(self, name, signature="", /, **inputs):
        request = predict_request(name, signature, **inputs)
        return arrays_of(self.prediction.Predict(request, PATIENCE))


def refusal(call, *arguments, **keywords):
    """The name of a call's code, a colon, and its message."""
    try:
        call(*arguments, **keywords)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    raise AssertionError("the call succeeded")


def curl(url, value=None):
    """The parsed reply, which must be a success."""
    posting = [] if value is None else ["--data-binary", "@-"]
    command = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", *posting, url]
    done = subprocess.run(command, input=json.dumps(value), capture_output=True, text=True)
    assert not done.returncode, done.stdout
    return json.loads(done.stdout)


def as_json(value):
    """An array as nested lists, with each string in base64."""
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return [as_json(item) for item in value] if isinstance(value, list) else value


def monitoring(folder):
    """The flag that turns metrics on."""
    (folder / "monitoring.config").write_text("prometheus_config { enable: true }")
    return f"--monitoring_config_file={folder / 'monitoring.config'}"


def samples(server, name, **labels):
    """Those of one metric that have these labels, as Prometheus's own parser reads them."""
    page = server.request("GET", "/monitoring/prometheus/metrics")[1].decode()
    found = (sample for family in text_string_to_metric_families(page) for sample in family.samples)
    names = name, f"{name}_total"  # as the parser renames a counter
    return [one for one in found if one.name in names and labels.items() <= one.labels.items()]


def total(server, name, **labels):
    return sum(sample.value for sample in samples(server, name, **labels))
