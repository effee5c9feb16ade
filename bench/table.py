"""Markdown, printed a row at a time since each takes seconds to measure."""

import math
import statistics
from collections.abc import Iterable


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def spread(ratios: list[float]) -> str:
    return f"**{statistics.median(ratios):.2f}x** ({min(ratios):.2f}-{max(ratios):.2f})"


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(caption: str, columns: list[str]) -> None:
    print(f"\n{caption}\n")
    print_row(columns)
    print("|---" * len(columns) + "|")
