import subprocess
import sys

from oracle import BUILD, ROOT


def test_page_is_fresh():
    command = [sys.executable, ROOT / "tools/ops_doc.py", BUILD / "tools/op_table"]
    fresh = subprocess.check_output(command, text=True)
    assert (ROOT / "docs/ops.md").read_text() == fresh, "run `make docs`"
