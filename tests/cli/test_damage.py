"""Cut and byte-flipped copies of published models give an answer or an error, and nothing worse.

A case depends only on its number and on which models are there. Odd cases have their checksums
recomputed, in the one format that has any.
"""

import functools
import json
import os
import random
import re
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from oracle import CORPUS
from oracle.build import IS_SANITIZED
from oracle.checksums import recompute
from oracle.cli import DIGITS, tufa

LIMITS = ["--max-memory", "4G", "--timeout", "10", "--threads", "1"]
LONGEST_SECONDS = 30  # beyond which a run counts as hung
INDEX = Path("variables/variables.index")
BLOCK = 256


@dataclass(frozen=True)
class Model:
    path: Path
    flags: tuple

    @functools.cached_property
    def files(self):
        """By their paths within the model."""
        paths = sorted(self.path.rglob("*")) if self.path.is_dir() else [self.path]
        return {p.relative_to(self.path): p.read_bytes() for p in paths if p.is_file()}

    @property
    def weight(self):
        """A large model costs more to run, and has few more kinds of bytes."""
        return 1 / (sum(map(len, self.files.values())) + (64 << 10))


def corpus_model(folder):
    case = json.loads((folder / "case.json").read_text())
    flags = ["--inputs", folder / "inputs.npz"]
    flags += ["--tags", ",".join(case["tags"])] if "tags" in case else []
    if case["format"] == "savedmodel":
        flags += ["--signature", case["signature"]]
    else:
        flags += [f"--fetch={key}" for key in np.load(folder / "expected.npz")]
    return Model(folder / case["model"], tuple(flags))


@functools.cache
def models():
    published = [corpus_model(path.parent) for path in sorted(CORPUS.glob("*/case.json"))]
    return published or [Model(DIGITS / "model", ("--input", DIGITS / "sample.npy"))]


@functools.cache
def block_odds(data):
    """Cumulative. A block with many different bytes holds weights, and is seldom chosen."""
    variety = [len(set(data[at : at + BLOCK])) for at in range(0, len(data), BLOCK)]
    return np.cumsum([1 if count < 90 else 0.02 for count in variety]).tolist()


def damage(data, rng):
    def place():
        odds = block_odds(data)
        start = BLOCK * rng.choices(range(len(odds)), cum_weights=odds)[0]
        return rng.randrange(start, min(start + BLOCK, len(data)))

    if rng.random() < 0.1:
        return data[: place()]
    damaged = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        damaged[place()] ^= rng.choice([1 << rng.randrange(8), rng.randrange(1, 256)])
    return bytes(damaged)


def shards_of(files):
    """A model may hold the shards of an older checkpoint, which had fewer."""
    numbered = [(re.search(r"\.data-(\d+)-of-", name.name), data) for name, data in files.items()]
    return {int(match[1]): data for match, data in numbered if match}


def damaged_files(model, rng, has_right_checksums):
    names = [name for name, data in model.files.items() if data]
    odds = [6 if "saved_model" in name.name else 3 if name == INDEX else 1 for name in names]
    [name] = rng.choices(names, odds)
    files = model.files | {name: damage(model.files[name], rng)}
    if has_right_checksums and name.parent == INDEX.parent:
        good = model.files
        files[INDEX] = recompute(good[INDEX], shards_of(good), files[INDEX], shards_of(files))
    return name, files


def run_case(number, folder):
    """Gives how it ended. A case that fails is left in the folder."""
    rng = random.Random(number)
    [model] = rng.choices(models(), [model.weight for model in models()])
    name, files = damaged_files(model, rng, has_right_checksums=number % 2)
    copy = folder / str(number) / model.path.name
    for within, data in files.items():
        (copy / within).parent.mkdir(parents=True, exist_ok=True)
        (copy / within).write_bytes(data)
    words = ["run", copy, *model.flags, *LIMITS, "--output", copy.parent / "outputs.npz"]
    start = time.monotonic()
    try:
        done = tufa(*words, status=(0, 1), errors="replace")
        assert time.monotonic() - start < LONGEST_SECONDS, "it hung"
    except Exception as fault:
        return f"FAILED with {name} damaged: tufa {' '.join(map(str, words))}\n{fault}"
    shutil.rmtree(copy.parent)
    return "refused" if done.returncode else "ran"


def run_cases(count, folder):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        endings = Counter(pool.map(lambda number: run_case(number, folder), range(count)))
    print(
        f"{count} damaged models: {endings['ran']} ran every kernel, {endings['refused']} refused"
    )
    assert not (failures := endings.keys() - {"ran", "refused"}), "\n".join(sorted(failures))
    assert endings["ran"] > count // 10 and endings["refused"] > count // 10


def test_a_few_copies(tmp_path):
    run_cases(36, tmp_path)


@pytest.mark.sweep
@pytest.mark.skipif(not IS_SANITIZED, reason="it needs TUFA_BUILD=build/asan")
def test_ten_thousand_copies(tmp_path):
    run_cases(10_000, tmp_path)


def test_recomputed_checksums_pass(digits):
    good = Model(digits, ()).files
    [shard] = [name for name in good if ".data-" in name.name]
    files = good | {shard: good[shard][:100] + b"\0\0\0\0" + good[shard][104:]}
    (digits / shard).write_bytes(files[shard])
    words = ["run", digits, "--input", DIGITS / "sample.npy"]
    assert "checksum" in tufa(*words, status=1).stderr
    (digits / INDEX).write_bytes(
        recompute(good[INDEX], shards_of(good), good[INDEX], shards_of(files))
    )
    tufa(*words)
