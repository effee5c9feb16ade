"""Checks that includes point one way: down the layers of src/.

Usage: check_includes.py SRC
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder stands on. It may also include whatever those may.
LAYERS = {
    "base": [],
    "tensor": ["base"],
    "kernels": ["base"],
    "wire": ["tensor"],
    "data": ["wire"],
    "ir": ["tensor"],
    "ops": ["ir", "data"],
    "import": ["ops"],
    "passes": ["ops"],
    "analysis": ["passes"],
    "plan": ["ops", "kernels"],
    "runtime": ["import", "passes", "plan"],
    "compat": ["runtime"],
    "export": ["runtime"],
    "api": ["export", "analysis"],
    "net": ["base"],
    "sync": ["base"],
    "command": ["data"],
    "serve": ["command", "net"],
    "kube": ["serve", "sync"],
    "server": ["kube"],
    "cli": ["command", "sync"],
}

# The programs reach the compiler only through tufa.h and this header, which must not leak it.
TOOLING = "api/tooling.h"
PROGRAMS = ["cli", "serve", "kube"]


def reachable(folder: str) -> set[str]:
    return {folder}.union(*map(reachable, LAYERS[folder]))


def may_include(source: str, header: str) -> bool:
    folder = "data" if source == TOOLING else source.split("/")[0]
    if header == "tufa/tufa.h" or (header == TOOLING and folder in PROGRAMS):
        return True
    if header.startswith("tensorflow/"):
        return folder == "compat"
    return ".." not in header and header.split("/")[0] in reachable(folder)


def faults(src: Path) -> Iterator[str]:
    for path in sorted(filter(Path.is_file, src.rglob("*"))):
        source = path.relative_to(src).as_posix()
        if source.split("/")[0] not in LAYERS:
            yield f"{path}: its folder has no row in LAYERS"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            found = re.match(r'\s*#\s*include\s*(["<])(.+?)[">]', line)
            is_ours = found and (found[1] == '"' or found[2].split("/")[0] in LAYERS)
            if found and is_ours and not may_include(source, found[2]):
                yield f"{path}:{number}: may not include {found[2]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
