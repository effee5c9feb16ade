"""What tools/manual wrote during the build, as man and the shells read it."""

import os
import shutil
import subprocess

import pytest

from oracle.build import BUILD, EMULATOR, IS_SANITIZED
from oracle.cli import tufa

pytestmark = pytest.mark.skipif(bool(EMULATOR) or IS_SANITIZED, reason="this build has no manual")
MANUAL = BUILD / "generated/manual"

# bash and zsh complete only on a terminal, so zpty types at them. Control-T then tells the line.
TYPIST = r"""
zmodload zsh/zpty
zpty shell $1
zpty -w shell $2
zpty -r shell screen '*ready=1*'
for line in "${@:3}"; do
    zpty -w -n shell "$line"$'\t\C-t'
    zpty -r shell screen '*<line:*:end>*'
    print -r -- "${${screen##*<line:}%%:end>*}"
done
zpty -d shell
"""
STARTS = {
    "bash": (
        "bash --norc -i",
        rf""". {MANUAL}/tufa.bash;"""
        r""" tell() { echo "<line:$READLINE_LINE:"'end>'; READLINE_LINE=; };"""
        r""" bind -x '"\C-t": tell'; echo ready=$((1))""",
    ),
    "zsh": (
        "zsh -fi",
        rf"""fpath=({MANUAL} $fpath); autoload compinit; compinit -uD; bindkey -e;"""
        r""" tell() { print -r "<line:$BUFFER:"'end>'; BUFFER= }; zle -N tell; bindkey '^T' tell;"""
        r""" echo ready=$((1))""",
    ),
}
COMPLETIONS = {
    "tufa conv": "tufa convert",
    "tufa --vers": "tufa --version",
    "tufa kube man": "tufa kube manifests",
    "tufa kube install --sched": "tufa kube install --scheduler-image",
    "tufa serve --model_b": "tufa serve --model_base_path",
    "tufa serve --model_base_path ro": "tufa serve --model_base_path root",
    "tufa serve --model_name mod": "tufa serve --model_name mod",
    "tufa run mod": "tufa run model.pb",
    "tufa run model.pb --refe": "tufa run model.pb --reference",
    "tufa run model.pb --format js": "tufa run model.pb --format jsonl",
    "tufa run model.pb --format=js": "tufa run model.pb --format=jsonl",
    "tufa run model.pb --output mod": "tufa run model.pb --output model.pb",
    "tufa run model.pb --allow-read ro": "tufa run model.pb --allow-read root",
    "tufa run model.pb --threads mod": "tufa run model.pb --threads mod",
    "tufa inspect --dry": "tufa inspect --dry",
    "tufa devices mod": "tufa devices mod",
}


def run(*command, **keywords):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    environment = os.environ | {"TERM": "xterm", "MANWIDTH": "200", "HOME": os.getcwd()}
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        check=True,
        timeout=300,
        env=environment,
        **keywords,
    )
    assert not done.stderr
    return done.stdout


def complete_in_fish(line):
    script = "source $argv[1]; complete -C $argv[2]"
    offers = run("fish", "--no-config", "-c", script, MANUAL / "tufa.fish", line).splitlines()
    start, _, typed = line.rpartition(" ")
    (word,) = [each.split("\t")[0] for each in offers if each.startswith(typed)] or [typed]
    return f"{start} {word}"


@pytest.mark.sweep
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{os.environ['PATH']}")
    (tmp_path / "root").mkdir()
    for name in "model.pb", "rows.csv":
        (tmp_path / name).touch()
    if shell == "fish":
        lines = map(complete_in_fish, COMPLETIONS)
    else:
        lines = run("zsh", "-fc", TYPIST, "typist", *STARTS[shell], *COMPLETIONS).splitlines()
    assert [line.rstrip(" =/") for line in lines] == list(COMPLETIONS.values())


def words(text):
    return " ".join(text.replace("=", " ").split())


def test_the_man_page_has_every_word_of_the_help(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = run("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=300n", MANUAL / "tufa.1")
    for command in "run", "convert", "sync", "serve", "kube manifests":
        for line in tufa(*command.split(), "--help").stdout.splitlines():
            assert "--help" in line or words(line.removeprefix("Usage:")) in words(page)
