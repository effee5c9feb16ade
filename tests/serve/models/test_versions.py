"""Which versions are served, as folders and the config file change."""

import re
import shutil

import pytest

from oracle.cli import DIGITS
from oracle.server import wait_for
from oracle.versions import answer, endless, publish, rewrite, scaling, withdraw

ALL = "model_version_policy { all {} }"
ENDED = ("END", "OK", "")


def label(name, version):
    return f"version_labels {{ key: '{name}' value: {version} }}"


@pytest.fixture
def base(tmp_path):
    return publish(tmp_path / "m", 1)


def test_policies(serve, config, base):
    for name in [2, "0003", 10]:
        publish(base, name)
    (base / "11").write_text("a file is no version")
    (base / "12.tmp").mkdir()
    server = serve(
        config(
            ("usual", base),
            ("two", base, "model_version_policy { latest { num_versions: 2 } }"),
            ("all", base, ALL, "logging_config { sampling_config { sampling_rate: 1 } }"),
            ("some", base, "model_version_policy { specific { versions: 1 versions: [3, 7] } }"),
        )
    )
    served = {name: server.available(name) for name in ["usual", "two", "all", "some"]}
    assert served == {"usual": {10}, "two": {3, 10}, "all": {1, 2, 3, 10}, "some": {1, 3}}
    assert [answer(server, name) for name in ["all", "all/versions/2", "some"]] == [10, 2, 3]
    assert answer(server, "two/versions/1") == "Servable not found for request: Specific(two, 1)"
    assert answer(server, "none") == "Servable not found for request: Latest(none)"
    assert "has no version 7" in server.log and "logging_config is ignored" in server.log


def test_forward_and_back(watch, config, base):
    server = watch(config(("m", base)))
    publish(base, 2)
    wait_for(lambda: server.versions("m")[1] == ENDED)
    assert answer(server, "m") == 2
    withdraw(base, 2)
    wait_for(lambda: server.versions("m")[2] == ENDED)
    assert answer(server, "m") == 1
    steps = re.findall(r"version (\d) is (\w+)", server.log)
    assert steps[:4] == [
        ("1", "available"),
        ("2", "available"),
        ("1", "unloaded"),
        ("1", "available"),
    ]


def test_a_folder_that_goes_missing_changes_nothing(watch, config, base):
    server = watch(config(("m", base)))
    base.rename(base.with_name("away"))
    wait_for(lambda: "No such file" in server.log)
    assert answer(server, "m") == 1


def test_a_model_that_arrives_later(watch, config, tmp_path):
    server = watch(config(("m", tmp_path / "m")))
    assert server.versions("m") == {}
    publish(tmp_path / "m", 4)
    wait_for(lambda: answer(server, "m") == 4)


def test_a_saved_model_in_place_of_a_base_path(serve):
    assert (
        "move what it holds into a folder named 1" in serve(f"--model_base_path={DIGITS}/model").log
    )


def test_one_bad_model_blocks_no_other(serve, config, base, tmp_path):
    server = serve(config(("bad", publish(tmp_path / "bad", 1, "meta_graphs {")), ("good", base)))
    assert answer(server, "good") == 1
    assert "cut short" in server.versions("bad")[1][2]


def test_the_version_below_stands_in_until_a_bad_one_is_mended(watch, config, base):
    server = watch(config(("m", publish(base, 2, "meta_graphs {"))), "--max_num_load_retries=0")
    assert server.versions("m")[2][:2] == ("END", "DATA_LOSS")
    assert answer(server, "m") == 1
    rewrite(base / "2/saved_model.pbtxt", scaling(2))
    wait_for(lambda: server.versions("m") == {1: ENDED, 2: ("AVAILABLE", "OK", "")})


def test_a_bad_version_leaves_one_serving_whose_folder_has_gone(watch, config, base):
    server = watch(config(("m", publish(base, 2))))
    publish(base, 3, "meta_graphs {")
    wait_for(lambda: "version 3 failed" in server.log)
    withdraw(base, 2)
    rewrite(base / "3/saved_model.pbtxt", "meta_graphs { !")
    wait_for(lambda: "field's name" in server.versions("m")[3][2])
    assert server.available("m") == {2} and answer(server, "m") == 2


def test_damaged_weights_are_found_while_loading(watch, config, tmp_path):
    shutil.copytree(DIGITS / "model", tmp_path / "m/1")
    server = watch(config(("m", tmp_path / "m")))
    draft = shutil.copytree(DIGITS / "model", tmp_path / "draft")
    data = next(draft.glob("variables/*.data-*"))
    data.write_bytes(bytes(data.stat().st_size))
    draft.rename(tmp_path / "m/2")
    wait_for(lambda: server.versions("m").get(2, ENDED)[1] == "DATA_LOSS")
    assert server.available("m") == {1}


def test_pauses_are_bounded_and_retries_end(serve, config, tmp_path):
    bad = config(("m", publish(tmp_path / "m", 1, "meta_graphs {")))
    server = serve(bad, "--max_num_load_retries=3", "--load_retry_interval_micros=1000")
    wait_for(lambda: "waits for its files to change" in server.log)
    assert re.findall(r"again in (\S+) s", server.log) == ["0.001"] * 3


@pytest.mark.sweep
def test_each_pause_is_twice_the_last(serve, config, tmp_path):
    server = serve(
        config(("m", publish(tmp_path / "m", 1, ""))), "--load_retry_interval_micros=5000000"
    )
    wait_for(lambda: server.log.count("again in") == 4)
    assert re.findall(r"again in (\S+) s", server.log)[:4] == ["1", "2", "4", "5"]


def test_labels_work_from_the_start_and_move_only_to_what_is_available(watch, config, base):
    server = watch(config(("m", publish(base, 2), ALL, label("stable", 1), label("next", 3))))
    assert answer(server, "m/labels/stable") == 1
    assert answer(server, "m/labels/next") == "Servable not found for request: Specific(m, 3)"
    assert answer(server, "m/labels/other") == "Unrecognized servable version label: other"
    config(("m", base, ALL, label("stable", 3)))
    wait_for(lambda: "not currently available" in server.log)
    assert answer(server, "m/labels/stable") == 1
    publish(base, 3)
    wait_for(lambda: answer(server, "m/labels/stable") == 3)


def test_the_config_file_is_followed_unless_it_is_broken(watch, config, base, tmp_path):
    server = watch(config(("a", base)))
    for text, saying in [("model_config_list {", "cut short"), ("", "no model_config_list")]:
        rewrite(tmp_path / "models.config", text)
        wait_for(lambda saying=saying: saying in server.log)
        assert answer(server, "a") == 1
    config(("b", base))
    wait_for(lambda: server.versions("a") == {1: ENDED} and answer(server, "b") == 1)
    assert server.log.count("cut short") == 1


def test_a_model_moves_to_another_folder_with_the_same_number(watch, config, base, tmp_path):
    server = watch(config(("m", base)))
    config(("m", publish(tmp_path / "bad", 1, "")))
    wait_for(lambda: "failed" in server.log)
    assert answer(server, "m") == 1
    config(("m", publish(tmp_path / "good", 1, scaling(5))))
    wait_for(lambda: answer(server, "m") == 5)
    wait_for(lambda: len(server.get("/v1/models/m")[1]["model_version_status"]) == 1)
    assert server.available("m") == {1}


def test_only_a_few_versions_are_tried_as_stand_ins(serve, config, tmp_path):
    for number in range(1, 9):
        publish(tmp_path / "m", number, "")
    assert set(serve(config(("m", tmp_path / "m"))).versions("m")) == {5, 6, 7, 8}


@pytest.mark.sweep
def test_a_load_that_never_ends_holds_up_neither_others_nor_the_exit(watch, config, base, tmp_path):
    stuck = publish(tmp_path / "stuck", 1, endless())
    server = watch(config(("m", base)))
    config(("m", base), ("stuck", stuck))
    wait_for(lambda: server.versions("stuck").get(1, "?")[0] == "LOADING")
    for number in [2, 3]:
        publish(base, number)
        wait_for(lambda n=number: server.versions("m")[n - 1] == ENDED)
    assert server.versions("stuck")[1][0] == "LOADING" and answer(server, "m") == 3


@pytest.mark.sweep
def test_nor_does_it_keep_the_ports_shut_or_the_only_load_thread(serve, config, base, tmp_path):
    stuck = publish(tmp_path / "stuck", 1, endless())
    server = serve(config(("a", stuck), ("b", base)), "--num_load_threads=1")
    assert server.versions("a")[1][0] == "LOADING" and answer(server, "b") == 1
