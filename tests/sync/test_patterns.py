"""What --preserve keeps. The sweep has real Gradle check the table, and many random patterns."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from oracle.build import ROOT
from oracle.cli import tufa
from oracle.trees import read_tree, write_tree

SOURCE = ["m/2/model", "m/2/empty/", "m/2/.git/x", "m/2/model~", "top"]
OLD = ["a.log", ".b.log", "é.txt", "keep/a", "keep/sub/b.log", "m/1/model", "m/2/c.log", "[ab]"]

# What is preserved, what is excluded, and what is left of OLD.
CASES = [
    ([], [], []),
    (["keep"], [], ["keep/"]),
    (["keep/*"], [], ["keep/a", "keep/sub/"]),
    *(([p], [], ["keep/a", "keep/sub/b.log"]) for p in ["keep/**", "keep/", "/keep//**", "keep\\"]),
    (["*.log"], [], ["a.log", ".b.log"]),
    (["**.log"], [], ["a.log", ".b.log"]),
    (["?.*"], [], ["a.log", "é.txt"]),
    (["**/*.log"], [], ["a.log", ".b.log", "keep/sub/b.log", "m/2/c.log", "m/1/"]),
    (["**/sub/**"], [], ["keep/sub/b.log", "m/1/"]),
    (["a.log/**", "*/?/mod*"], [], ["a.log", "keep/", "m/1/model"]),
    (["[ab]", "{a,b}.log", "./a.log", "A.LOG", ""], [], ["[ab]"]),
    (["keep/**"], ["keep/sub"], ["keep/a"]),
    (["keep/**"], ["keep/sub/**"], ["keep/a"]),
    (["keep/**"], ["keep/sub/*"], ["keep/a", "keep/sub/"]),
    (["keep/**"], ["keep"], []),
    ([], ["**/*.log", "m/*"], ["é.txt", "keep/a", "keep/sub/", "[ab]"]),
    (["/"], [], OLD),
]


def tufa_result(folder, source, old, preserved, excluded):
    flags = [f"--preserve={p}" for p in preserved] + [f"--preserve-exclude={p}" for p in excluded]
    tufa("sync", source, write_tree(folder, old), *flags)
    return read_tree(folder)


@pytest.mark.parametrize("preserved, excluded, left", CASES)
def test_what_is_left(tmp_path, preserved, excluded, left):
    source = write_tree(tmp_path / "source", SOURCE)
    found = tufa_result(tmp_path / "out", source, OLD, preserved, excluded)
    assert sorted(found) == sorted(["m/2/model", "m/2/empty/", "top", *left])


def test_a_pattern_of_many_stars_ends(tmp_path):
    source, deep = write_tree(tmp_path / "source", ["top"]), "a/" * 40 + "a" * 200
    patterns = ["**/a/" * 30 + "b", "**/" + "*a" * 60 + "b"]
    assert deep in tufa_result(tmp_path / "out", source, [deep], [], patterns)


def random_case(rng):
    def path(names):
        return "/".join(rng.choices(names, k=rng.randint(1, 4)))

    def tree():
        """Files have names of their own, since Gradle cannot put one in a folder's place."""
        files = ["x.log", "y.txt", ".z", "x~", ".gitignore", "%x%", "é", ""]
        folders = ["a", "ab", "b", "1", "2"] * 3 + ["CVS", ".git", "#a#"]
        return [f"{path(folders)}/{rng.choice(files)}" for _ in range(12)] + ["x.log"]

    def patterns():
        steps = ["a", "b", "1", "ab", "*", "*", "**", "**", "?", "a*", "*b", "*.log", "?.*", "a**"]
        return [path(steps) + rng.choice(["", "", "/"]) for _ in range(rng.choice([0, 1, 1, 2, 3]))]

    return dict.fromkeys(tree(), "new"), dict.fromkeys(tree(), "old"), patterns(), patterns()


BUILD_SCRIPT = """
new groovy.json.JsonSlurper().parse(file("cases.json"), "UTF-8").eachWithIndex { c, i ->
    tasks.register("case$i", Sync) {
        from "source$i"
        into "gradle$i"
        preserve { include c[0]; exclude c[1] }
    }
}
tasks.register("all") { dependsOn tasks.withType(Sync) }
"""


@pytest.mark.sweep
def test_against_gradle(tmp_path):
    home = ROOT / Path(os.environ.get("TUFA_GRADLE", "build/gradle"))
    if not (gradle := shutil.which("gradle", path=home / "bin")):
        pytest.skip(f"{home} has no Gradle")
    rng = random.Random(1)
    cases = [(SOURCE, OLD, *case[:2]) for case in CASES] + [random_case(rng) for _ in range(400)]
    for i, (source, old, _, _) in enumerate(cases):
        write_tree(tmp_path / f"source{i}", source)
        write_tree(tmp_path / f"gradle{i}", old)
    (tmp_path / "cases.json").write_text(json.dumps([case[2:] for case in cases]))
    write_tree(tmp_path, {"build.gradle": BUILD_SCRIPT, "settings.gradle": ""})
    settings = {"JAVA_HOME": str(home / "lib/jvm"), "LC_ALL": "C.UTF-8"}
    command = [gradle, "--offline", "--no-daemon", "--quiet", "-g", tmp_path / "home", "all"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True)
    for i, (_, *case) in enumerate(cases):
        ours = tufa_result(tmp_path / f"tufa{i}", tmp_path / f"source{i}", *case)
        assert ours == read_tree(tmp_path / f"gradle{i}"), case
