"""libtufa.so as a linker sees it."""

import re
import subprocess

from oracle import BUILD, ROOT

LIBRARY = BUILD / "lib/libtufa.so"


def test_exports_are_the_header():
    declared = re.findall(r"^TUFA_API .*?(\w+)\(", (ROOT / "include/tufa/tufa.h").read_text(), re.M)
    listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    assert set(re.findall(r" [^A] ([^_\s]\S*)", listing)) == set(declared)


def test_soname():
    assert b"soname: [libtufa.so.1]" in subprocess.check_output(["readelf", "-d", LIBRARY])
