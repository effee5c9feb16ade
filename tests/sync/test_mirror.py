import fcntl
import os
import pty
import subprocess

import pytest

from oracle.build import TUFA
from oracle.cli import assert_fails, tufa
from oracle.trees import read_tree, write_tree

MODELS = {"m/1/model": "one", "m/1/variables/data": "weights", "models.config": "m"}


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "source", MODELS)


@pytest.fixture
def out(tmp_path, source):
    tufa("sync", source, tmp_path / "new/out")
    return tmp_path / "new/out"


def test_copies_only_what_changed(source, out):
    assert read_tree(out) == MODELS
    assert tufa("sync", source, out).stdout == "0 added, 0 updated, 0 deleted, 6 unchanged\n"
    inodes = {name: (out / name).stat().st_ino for name in MODELS}
    (source / "m/1/model").write_text("uno")
    for top in source, out:
        os.utime(top / "m/1/model", (0, 0))
    assert tufa("sync", source, out).stdout.startswith("update  m/1/model\n0 added, 1 updated")
    assert read_tree(out) == read_tree(source)
    assert [name for name in MODELS if (out / name).stat().st_ino != inodes[name]] == ["m/1/model"]


@pytest.mark.parametrize("size", [0, 2**20, 2**21 + 1])
def test_a_difference_in_the_last_byte(source, out, size):
    for last in "ab":
        (source / "big").write_text("x" * (size - 1) + last[:size])
        tufa("sync", source, out)
        assert read_tree(out) == read_tree(source)


def test_dry_run_tells_the_same_and_writes_nothing(source, out, tmp_path):
    write_tree(source, ["m/2/model", "new\x1b[2J"])
    before = read_tree(write_tree(out, ["stale/deep/file"]))
    *planned, total = tufa("sync", source, out, "--dry-run").stdout.splitlines()
    assert read_tree(out) == before and "dry run" in total
    assert planned == ["add     m/2/", "add     m/2/model", "add     new\\x1b[2J", "delete  stale/"]
    assert tufa("sync", source, out).stdout.splitlines()[:-1] == planned
    for absent in "absent/a", "absent/7":
        assert "add " in tufa("sync", source, tmp_path / absent, "--dry-run").stdout
    assert not (tmp_path / "absent").exists()


def test_notices_a_changed_filter(source, out):
    write_tree(out, ["extra"])
    tufa("sync", source, out, "--preserve", "extra")
    assert "extra" in read_tree(out)
    tufa("sync", source, out)
    assert read_tree(out) == MODELS


def test_a_changed_version_keeps_what_is_preserved_or_ignored(source, out):
    kept = {"m/1/logs/a": "a", "m/1/logs/link": "->nowhere", "m/1/.git/deep/x": "x"}
    write_tree(out, kept | {"m/1/stale": ""})
    write_tree(source, {"m/1/model": "changed"})
    tufa("sync", source, out, "--preserve", "*/*/logs/")
    assert read_tree(out) == read_tree(source) | kept


def test_modes(source, out):
    write_tree(source, ["m/2/tool"])
    modes = {"m": 0o750, "m/1/model": 0o400, "m/2": 0o555, "m/2/tool": 0o777}
    for name, mode in modes.items():
        (source / name).chmod(mode)
    tufa("sync", source, out)
    assert {name: (out / name).stat().st_mode & 0o777 for name in modes} == modes | {"m/2": 0o755}
    assert "0 updated" in tufa("sync", source, out).stdout


@pytest.mark.parametrize("flags", [[], ["--preserve", "**/*.log"]])
def test_links_in_the_destination_are_never_followed(source, tmp_path, flags):
    outside = write_tree(tmp_path / "outside", ["file", "1/model"])
    links = {"m": outside, "models.config": outside / "file", "stale": outside, "old/link": outside}
    out = write_tree(tmp_path / "out", {name: f"->{target}" for name, target in links.items()})
    tufa("sync", source, out, *flags)
    assert read_tree(out) == MODELS | ({"old/": ""} if flags else {})
    assert read_tree(outside) == {"file": "file", "1/model": "1/model"}


def test_links_in_the_source_are_copied_as_their_targets(source, out):
    write_tree(source, {"m/2": "->1", "copy": "->models.config", "m/loop": "->.."})
    tufa("sync", source, out)
    assert read_tree(out) == MODELS | {
        "m/2/model": "one",
        "m/2/variables/data": "weights",
        "copy": "m",
    }


def test_file_against_folder(source, tmp_path):
    out = write_tree(tmp_path / "out", ["m", "models.config/notes"])
    assert_fails("sync", source, out, "--preserve=**/notes", saying=["models.config", "preserved"])
    assert sorted(read_tree(out)) == ["m", "models.config/notes"]
    tufa("sync", source, out, "--preserve=**/other")
    assert read_tree(out) == MODELS


def test_a_destination_that_is_a_version_leaves_its_neighbours(source, out):
    write_tree(out, ["m/2/log", "m/2/stale"])
    for version in "2", "3/":
        tufa("sync", source / "m/1", f"m/{version}", "--preserve=log", cwd=out)
    copies = {k.replace("1", n): v for k, v in MODELS.items() for n in "123"}
    assert read_tree(out) == copies | {"m/2/log": "m/2/log"}


@pytest.mark.parametrize(
    "entries, words, saying",
    [
        ({}, "absent out", "No such file"),
        ({"in/": ""}, "in out", "holds no files"),
        ({"in/m/1/": "", "in/.git/x": ""}, "in out", "holds no files"),
        ({"in": ""}, "in out", "in is not a folder"),
        ({"in/a": "", "file": ""}, "in file", "file is not a folder"),
        ({"in/a": "", "in/z": "->absent"}, "in out", "link in/z"),
        ({"in/" + "a/" * 201: ""}, "in out", "nested more than"),
        ({}, "out out/.", "overlaps"),
        ({}, "out/m out", "overlaps"),
        ({}, "out out/absent/deeper", "overlaps"),
        ({"in": "->out/m"}, "in out", "overlaps"),
        ({"in/a": "", "in/z": "->../out/m/1/model"}, "in out", "in/z overlaps"),
        ({"in/a": "", "alias": "->in"}, "in alias/out", "overlaps"),
        ({"in/a": ""}, "in absent/../in", "does not exist"),
    ],
)
def test_a_bad_source_changes_nothing(tmp_path, entries, words, saying):
    write_tree(tmp_path / "out", MODELS)
    before = read_tree(write_tree(tmp_path, entries))
    assert_fails("sync", *words.split(), saying=[saying], cwd=tmp_path)
    assert read_tree(tmp_path) == before


def test_a_pipe_is_refused_in_the_source_and_replaced_in_the_destination(source, tmp_path):
    out = write_tree(tmp_path / "out", [])
    os.mkfifo(out / "models.config")
    tufa("sync", source, out)
    assert read_tree(out) == MODELS
    os.mkfifo(source / "pipe")
    assert_fails("sync", source, out, saying=["pipe is neither"])


def test_one_sync_at_a_time(source, out):
    folder = os.open(out, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert_fails("sync", source, out, saying=["another sync"])
    os.close(folder)


def test_progress_on_a_terminal(source, tmp_path):
    ours, theirs = pty.openpty()
    command = [TUFA, "sync", source, tmp_path / "out"]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"%  1 files" in os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)
