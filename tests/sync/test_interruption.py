"""strace kills the sync, or fails a system call, at each point in turn."""

import itertools
import os
import subprocess

import pytest

from oracle.build import TUFA
from oracle.cli import tufa
from oracle.trees import read_tree, write_tree


def version(path, content):
    return {f"{path}/model": content, f"{path}/variables/data": "same", f"{path}/z": content}


OLD = version("a/1", "old") | version("b/1", "old") | version("gone/1", "old") | {"config": "old"}
NEW = version("a/2", "new") | version("b/1", "new") | version("c/1", "new") | {"config": "new"}
UNITS = ["a/1", "a/2", "b/1", "c/1", "gone/1", "config"]
CHANGES = "mkdirat write linkat renameat renameat2 unlinkat".split()
OTHERS = "openat read getdents64 newfstatat fchmod fsync close".split()


def part(tree, unit):
    return {name: content for name, content in tree.items() if name.startswith(unit)}


def sync_with(faults, source, out):
    """The exit status, and whether the last fault came to pass."""
    log = source.parent / "log"
    calls = ",".join(fault.split(":")[0] for fault in faults)
    command = ["strace", "-o", log, f"--trace={calls}", *(f"--inject={f}" for f in faults)]
    done = subprocess.run(
        [*command, TUFA, "sync", source, out],
        capture_output=True,
        env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0:exitcode=99"},
    )
    return done.returncode, "INJECTED" in log.read_text() or done.returncode == -9


def interrupt_everywhere(tmp_path, call, fault):
    source = write_tree(tmp_path / "source", NEW)
    for n in itertools.count(1):
        out = write_tree(tmp_path / f"out{n}", OLD)
        status, has_struck = sync_with([f"{call}:{fault}:when={n}"], source, out)
        found = read_tree(out)
        for unit in UNITS:
            assert part(found, unit) in (part(OLD, unit), part(NEW, unit)), (n, unit)
        assert part(found, "a/1") or part(found, "a/2")
        assert found["config"] == "old" or part(found, "c/1")
        if status:
            assert status in (-9, 1, 127)  # the last is the dynamic loader's
            tufa("sync", source, out)
        assert read_tree(out) == NEW
        if not has_struck:
            return n - 1


def calls(*always):
    return [
        c if c in always else pytest.param(c, marks=pytest.mark.sweep) for c in CHANGES + OTHERS
    ]


@pytest.mark.parametrize("call", calls(*CHANGES))
def test_killed_at_any_point(tmp_path, call):
    assert interrupt_everywhere(tmp_path, call, "signal=KILL") > 0


@pytest.mark.parametrize("call", calls("write"))
def test_a_failure_at_any_point(tmp_path, call):
    assert interrupt_everywhere(tmp_path, call, "error=ENOSPC") > 0


def test_a_file_system_without_exchange_or_hard_links(tmp_path):
    out = write_tree(tmp_path / "out", OLD | {"b/1/link~": "->model"})
    faults = ["renameat2:error=EINVAL", "linkat:error=EPERM"]
    assert sync_with(faults, write_tree(tmp_path / "source", NEW), out) == (0, True)
    assert read_tree(out) == NEW | {"b/1/link~": "->model"}
