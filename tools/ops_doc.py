"""Prints docs/ops.md.

Usage: ops_doc.py OP_TABLE_PROGRAM
"""

import json
import subprocess
import sys
import textwrap
from collections import defaultdict

TITLES = {
    "array": "Arrays",
    "math": "Math",
    "linalg": "Linear algebra",
    "nn": "Neural networks",
    "image": "Images",
    "signal": "Signals and audio",
    "quantize": "Quantization",
    "control": "Control flow and lists",
    "state": "Variables",
    "train": "Optimizers",
    "random": "Random numbers",
    "string": "Strings",
    "text": "TensorFlow Text",
    "lookup": "Tables",
    "parse": "Parsing",
    "sparse": "Sparse tensors",
    "ragged": "Ragged tensors",
    "io": "Checkpoints and files",
    "lite": "LiteRT",
}

INTRODUCTION = """\
# Supported ops

<!-- Generated from the op table by `make docs`. -->

tufa runs the {count} ops below, under TensorFlow's names. Each is tested against TensorFlow or
LiteRT. `tufa inspect MODEL` tells whether a model needs any other.

Placeholders, function calls and TF1's control flow (`Switch`, `Merge`, `Enter` and the like) are
resolved on import, and are not listed. An op of a `.tflite` file becomes TensorFlow's op where the
meaning is the same, and otherwise one of the last section's.

A [gradient](gradients.md) can pass through an op in **bold**. One in *italics* is made of other
ops, and has a gradient if they do. An op that gives only integers, booleans or strings needs none.

Ops after "Converts" have a built-in form in a [.tflite file](convert.md), at least in float32 with
fixed shapes and settings. Any other that is pure converts if its inputs are constants.\
"""

MARKS = {"rule": "**", "parts": "*", "": ""}
LABELS = {True: "Converts", False: "Only runs"}


def main() -> None:
    families: dict[str, dict[bool, dict[str, str]]] = defaultdict(lambda: {True: {}, False: {}})
    for op in json.loads(subprocess.check_output([sys.argv[1]])):
        if not op["name"].startswith("_"):
            names = [op["name"], *op["aliases"]]
            families[op["family"]][op["converts"]] |= dict.fromkeys(names, MARKS[op["gradient"]])
    count = sum(len(ops) for family in families.values() for ops in family.values())
    print(INTRODUCTION.format(count=count))
    for family in sorted(families, key=list(TITLES).index):
        print(f"\n## {TITLES[family]}")
        for converts, ops in families[family].items():
            if listed := ", ".join(f"{m}`{name}`{m}" for name, m in sorted(ops.items())):
                print(f"\n{textwrap.fill(f'{LABELS[converts]}: {listed}', 100)}")


if __name__ == "__main__":
    main()
