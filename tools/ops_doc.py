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
ops, and has a gradient if they do. An op that gives only integers, booleans or strings needs none.\
"""

MARKS = {"rule": "**", "parts": "*", "": ""}


def main() -> None:
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for op in json.loads(subprocess.check_output([sys.argv[1]])):
        if not op["name"].startswith("_"):
            names = [op["name"], *op["aliases"]]
            families[op["family"]] |= dict.fromkeys(names, MARKS[op["gradient"]])
    print(INTRODUCTION.format(count=sum(map(len, families.values()))))
    for family in sorted(families, key=list(TITLES).index):
        listed = ", ".join(f"{m}`{name}`{m}" for name, m in sorted(families[family].items()))
        print(f"\n## {TITLES[family]}\n\n{textwrap.fill(listed, 100)}")


if __name__ == "__main__":
    main()
