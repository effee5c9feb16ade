"""A new config from TensorFlow Serving's own client."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf import text_format
from tensorflow_serving.apis.model_management_pb2 import ReloadConfigRequest
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub

from oracle.library import PATIENCE
from oracle.server import model_list, wait_for
from oracle.text_graph import X, op, write_saved_model
from oracle.versions import answer, endless, publish

ALL = "model_version_policy { all {} }"


def reload(server, *models):
    """The code's name, and the message."""
    request = text_format.Parse(f"config {{ {model_list(*models)} }}", ReloadConfigRequest())
    with grpc.insecure_channel(server.target) as channel:
        try:
            reply = ModelServiceStub(channel).HandleReloadConfigRequest(request, PATIENCE)
        except grpc.RpcError as error:
            return error.code().name, error.details()
    assert reply.status.error_code == 0
    return "OK", ""


@pytest.fixture
def root(tmp_path):
    for number, name in enumerate(["models/a", "models/b", "models2/c"], 1):
        publish(tmp_path / name, number)
    return tmp_path / "models"


def test_it_replaces_the_list_and_waits_for_new_models(serve, config, root):
    server = serve(config(("a", root / "a")), "--file_system_poll_wait_seconds=0")
    assert reload(server, ("b", root / "b")) == ("OK", "")
    assert answer(server, "b") == 2 and "not found" in answer(server, "a")
    wait_for(lambda: server.versions("a")[1][0] == "END")


def test_it_says_which_model_did_not_load(serve, config, root):
    server = serve(config(("a", root / "a")))
    publish(root / "bad", 1, "meta_graphs {")
    code, message = reload(server, ("a", root / "a"), ("b", root / "b"), ("bad", root / "bad"))
    assert code == "DATA_LOSS" and message.startswith('model "bad" did not become available')
    assert (answer(server, "a"), answer(server, "b")) == (1, 2)
    assert reload(server, ("none", root / "none"))[0] == "NOT_FOUND"
    write_saved_model(root / "odd" / "1", op("Odd", X))
    assert "unsupported op:\n  Odd" in reload(server, ("odd", root / "odd"))[1]


def test_a_model_that_is_stuck_can_be_dropped(serve, config, root):
    server = serve(config(("a", root / "a")))
    with ThreadPoolExecutor() as threads:
        threads.submit(reload, server, ("stuck", publish(root / "stuck", 1, endless())))
        wait_for(lambda: server.versions("stuck"))
        assert reload(server, ("b", root / "b")) == ("OK", "")
    assert answer(server, "b") == 2


def test_paths_stay_under_the_roots(serve, config, root, tmp_path):
    outside = tmp_path / "models2/c"
    (root / "link").symlink_to(outside)
    (root / "dangling").symlink_to(tmp_path / "later")
    server = serve(config(("a", root / "a")))
    for path in [
        outside,
        root / "../models2/c",
        root / "link",
        root / "dangling",
        root / "none/../../models2/c",
        tmp_path / "absent",
        "/",
    ]:
        code, message = reload(server, ("c", path))
        assert code == "PERMISSION_DENIED" and "--allowed_model_roots" in message, path
    assert answer(server, "a") == 1

    server = serve(
        config(("a", root / "a")), f"--allowed_model_roots={tmp_path}/none,{outside.parent}"
    )
    assert reload(server, ("a", root / "a"), ("c", root / "link"))[0] == "OK"
    assert answer(server, "c") == 3
    assert reload(server, ("b", root / "b"))[0] == "PERMISSION_DENIED"


def test_a_refused_config_changes_nothing(serve, config, root):
    server = serve(config(("a", root / "a")))
    b = ("b", root / "b")
    assert reload(server, b, b)[0] == reload(server, b, ("c", "c"))[0] == "INVALID_ARGUMENT"
    assert "tufa sync" in reload(server, b, ("c", "s3://bucket/c"))[1]
    assert answer(server, "a") == 1 and server.versions("b") == {}


@pytest.mark.parametrize("is_allowed", [False, True])
def test_labels_for_versions_that_are_not_available(serve, config, root, is_allowed):
    def labelled(name, version):
        return "a", root / "a", ALL, f"version_labels {{ key: '{name}' value: {version} }}"

    flag = f"--allow_version_labels_for_unavailable_models={is_allowed}"
    server = serve(config(labelled("stable", 1)), flag)
    assert reload(server, labelled("stable", 2))[0] == "FAILED_PRECONDITION"
    assert reload(server, labelled("next", 2))[0] == ("OK" if is_allowed else "FAILED_PRECONDITION")
