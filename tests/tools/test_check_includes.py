import subprocess
import sys

import pytest

from oracle import ROOT


@pytest.mark.parametrize(
    "source, header, allowed",
    [
        ("ops/a.c", '"base/mem.h"', True),
        ("base/a.c", '"ops/ops.h"', False),
        ("base/a.c", "<ops/ops.h>", False),
        ("base/a.c", '"base/../ops/ops.h"', False),
        ("passes/a.c", '"plan/plan.h"', False),
        ("cli/a.c", '"api/tooling.h"', True),
        ("cli/a.c", '"api/handles.h"', False),
        ("api/tooling.h", '"ir/ir.h"', False),
        ("novel/a.c", "<stdio.h>", False),
    ],
)
def test_direction(tmp_path, source, header, allowed):
    path = tmp_path / source
    path.parent.mkdir()
    path.write_text(f"#include {header}\n")
    command = [sys.executable, ROOT / "tools/check_includes.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, source in done.stderr) == ((0, False) if allowed else (1, True))
