"""Placement in a running server."""

import re

import pytest

from oracle.build import IS_SANITIZED
from oracle.server import wait_for
from oracle.versions import answer, heavy, publish

ONE_RUN = "--rest_api_num_threads=1"


def metrics(server):
    lines = server.request("GET", "/metrics")[1].decode().splitlines()
    return {
        name: float(value)
        for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")
    }


def reserved(server):
    return sum(value for name, value in metrics(server).items() if "reserved_bytes" in name)


@pytest.fixture
def monitored(watch, tmp_path):
    (path := tmp_path / "monitoring").write_text(
        "prometheus_config { enable: true path: '/metrics' }"
    )
    return lambda *flags: watch(f"--monitoring_config_file={path}", ONE_RUN, *flags)


@pytest.fixture
def rules(tmp_path):
    def write(text):
        (path := tmp_path / "placement").write_text(text)
        return f"--placement_config_file={path}"

    return write


@pytest.fixture
def base(tmp_path):
    """Of a model with 4 MiB of weights."""
    return publish(tmp_path / "m", 1, heavy(1))


@pytest.fixture
def size(monitored, config, base):
    """What it holds once it is loaded. While its weights are packed it needs nearly twice that."""
    with monitored(config(("m", base))) as server:
        return int(reserved(server))


def test_twenty_models_and_a_budget_for_ten(monitored, config, base, size, tmp_path):
    names = {f"m{i}" for i in range(20)}
    with monitored(config(("m", publish(tmp_path / "tiny", 1)))) as server:
        assert answer(server, "m") == 1 and metrics(server)
        idle = server.memory("VmHWM")
    budget = int(11.5 * size)
    server = monitored(config(*((name, base) for name in names)), f"--max_memory={budget}")
    first = {name for name in names if answer(server, name, rows=32) == 1}
    assert len(first) == 10 and reserved(server) == 10 * size
    for name in names - first:
        state, code, message = server.versions(name)[1]
        assert (state, code) == ("START", "RESOURCE_EXHAUSTED")
        assert re.fullmatch(r"cpu:0 has \S+ MiB of memory free, and it needs \S+ MiB", message)

    config(*((name, base) for name in names - first))
    wait_for(lambda: all(answer(server, name, rows=32) == 1 for name in names - first))
    assert IS_SANITIZED or server.memory("VmHWM") - idle <= budget

    config()
    wait_for(lambda: reserved(server) == 0)
    wait_for(lambda: IS_SANITIZED or server.memory() - idle < size)  # so not one was kept


def test_a_version_that_waits_for_room_leaves_the_old_one_serving(monitored, config, base, size):
    server = monitored(config(("m", base)), f"--max_memory={size * 5 // 2}")
    publish(base, 2, heavy(2))
    wait_for(lambda: server.versions("m").get(2, "??")[1] == "RESOURCE_EXHAUSTED")
    assert answer(server, "m") == 1


def test_a_failed_warm_up_leaves_nothing_reserved(monitored, config, base):
    (base / "1/assets.extra").mkdir()
    (base / "1/assets.extra/tf_serving_warmup_requests").write_text("not a record, by any means")
    server = monitored(config(("m", base)), "--max_num_load_retries=0")
    assert "tf_serving_warmup_requests" in server.versions("m")[1][2]
    assert metrics(server)[':tufa:serving:reserved_bytes{device="cpu:0"}'] == 0
    assert answer(monitored(config(("m", base)), "--enable_model_warmup=false"), "m") == 1


def test_a_group_loads_whole_or_not_at_all(monitored, config, rules, base, size):
    flags = [f"--max_memory={4 * size}", rules("group { models: ['a', 'b'] }")]
    server = monitored(config(("other", base)), *flags)
    config(("other", base), ("a", base), ("b", base))
    wait_for(
        lambda: (
            all(server.versions(name).get(1, "??")[0] == "START" for name in "ab")
            and "memory free" in server.versions("b")[1][2]
        )
    )
    assert server.versions("a")[1][2] == 'model "b" of its group has no room yet'
    assert reserved(server) == size
    config(("a", base), ("b", base))
    wait_for(lambda: answer(server, "a") == answer(server, "b") == 1)


def test_devices_and_rules(monitored, config, rules, tmp_path):
    models = [(name, publish(tmp_path / name, 1)) for name in "abcd"]
    text = "together { models: ['a', 'b', 'c'] } apart { models: ['a', 'd'] }"
    text += "weights { key: 'balance' value: 9 }"
    server = monitored(config(*models), "--devices=2", rules(text), "--num_load_threads=1")
    devices = dict(re.findall(r'"(.)" version 1 is available on (\S+),', server.log))
    assert devices["a"] == devices["b"] == devices["c"] != devices["d"]
    assert all(answer(server, name) == 1 for name in "abcd")


def test_each_point_has_a_histogram_and_loads_are_counted(monitored, config, base):
    server = monitored(config(("m", base)))
    found = metrics(server)
    for point in "Filter PreScore Score Reserve Permit PreBind Bind PostBind".split():
        assert found[f':tufa:serving:placement_latency_count{{point="{point}"}}'] == 1
    loader = ":tensorflow:cc:saved_model:"
    assert found[f'{loader}load_attempt_count{{model_path="{base}/1",status="success"}}'] == 1
    assert found[f'{loader}load_latency{{model_path="{base}/1"}}'] > 0
