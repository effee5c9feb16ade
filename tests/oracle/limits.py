"""The values in src/base/limits.h, by name without LIMIT_."""

import re

from .build import ROOT

_DEFINITION = r"(?:#define |    )LIMIT_(\w+) (?:= |\(INT64_C\()(\d+)\)?(?: << (\d+))?"

LIMITS = {
    name: int(number) << int(shift or 0)
    for name, number, shift in re.findall(_DEFINITION, (ROOT / "src/base/limits.h").read_text())
}
