"""Measures tufa against other engines, and prints Markdown tables. The status is 1 if tufa gives a
wrong answer."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from . import (
    batch,
    chart,
    compile_time,
    converters,
    devices,
    extender,
    python_call,
    ranker,
    serve,
    speed,
    stand_in,
    start,
)
from .cases import ROOT, Case, cached_case, read_case
from .engines import RIVALS
from .models import GROUPS, MODELS
from .race import Track

PARTS = [
    "speed",
    "batch",
    "devices",
    "python",
    "ranker",
    "start",
    "stand-in",
    "compile",
    "convert",
    "serve",
    "extender",
]
PEER_PACKAGES = ["tensorflow-cpu", "ai-edge-litert", "onnxruntime", "openvino", "mnn"]
SLOW_ROUNDS = 3  # for the parts in which one sample takes a second or so


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="*", choices=PARTS, help="default: all, or speed if cases are named")
    add("--models", nargs="+", choices=[*MODELS, *GROUPS], metavar="NAME", help=_model_help())
    add("--corpus", nargs="+", type=Path, metavar="FOLDER", help="folders with a case.json")
    add("--engines", nargs="+", choices=RIVALS, default=list(RIVALS), help="tufa always runs")
    add("--threads", nargs="+", type=_positive, default=[1, 2], help="only speed takes several")
    add("--rounds", type=_positive, default=11)
    add("--cache", type=Path, default=ROOT / "build/bench", help="where converted models are kept")
    add("--json", type=Path, metavar="FILE", help="write every figure here")
    add("--chart", type=Path, metavar="FILE", help="write the leads here, as SVG")
    args = parser.parse_args(words)
    if args.parts is None:
        args.parts = ["speed"] if args.models or args.corpus else PARTS
    return args


def _model_help() -> str:
    return "models or groups; " + "; ".join(f"{g}: {' '.join(GROUPS[g])}" for g in GROUPS)


def _keras_cases(args: argparse.Namespace) -> list[Case]:
    chosen = args.models or ([] if args.corpus else GROUPS)
    return [cached_case(name, args.cache) for word in chosen for name in GROUPS.get(word, [word])]


def _measure(track: Track, args: argparse.Namespace) -> dict[str, list[Any]]:
    models = (
        _keras_cases(args)
        if {"speed", "batch", "devices"} & set(args.parts) or not args.parts
        else []
    )
    corpus = [read_case(folder) for folder in args.corpus or []]
    engines = [name for name in RIVALS if name in ("tufa", *args.engines)]
    threads, slow_rounds = max(args.threads), min(args.rounds, SLOW_ROUNDS)
    batchable = [case for case in models if case.format == "savedmodel"]
    parts: dict[str, Callable[[], list[Any]]] = {
        "speed": lambda: [
            row
            for count in args.threads
            for row in speed.report(track, models + corpus, engines, count, args.rounds)
        ],
        "batch": lambda: batch.report(track, batchable, threads, slow_rounds),
        "devices": lambda: devices.report(track, batchable, threads, args.rounds),
        "python": lambda: python_call.report(
            track, cached_case(python_call.MODEL, args.cache), args.rounds
        ),
        "ranker": lambda: ranker.report(args.cache, threads, slow_rounds),
        "start": lambda: start.report(cached_case(start.MODEL, args.cache), threads, args.rounds),
        "stand-in": lambda: stand_in.report(
            cached_case(stand_in.MODEL, args.cache), threads, args.rounds
        ),
        "extender": lambda: extender.report(args.rounds),
        "compile": lambda: compile_time.report(slow_rounds),
        "convert": lambda: converters.report(
            [cached_case(name, args.cache) for name in converters.NAMES], args.rounds
        ),
        "serve": lambda: serve.report(
            cached_case(serve.REST_MODEL, args.cache),
            cached_case(serve.GRPC_MODEL, args.cache),
            slow_rounds,
        ),
    }
    return {part: parts[part]() for part in args.parts}


def _versions() -> dict[str, str]:
    installed = {
        package.name.lower().replace("_", "-"): package for package in metadata.distributions()
    }
    return {name: installed[name].version for name in PEER_PACKAGES if name in installed}


def main(words: list[str] | None = None) -> int:
    args = _parse(words)
    with closing(Track()) as track:
        results = _measure(track, args)
    races = results.get("speed", [])
    if args.json:
        figures = {part: list(map(asdict, rows)) for part, rows in results.items()}
        args.json.write_text(json.dumps({"versions": _versions(), **figures}, indent=1) + "\n")
    charted = [row for row in races if row.leads and row.threads == max(args.threads)]
    if args.chart and charted:
        args.chart.write_text(chart.svg(charted))
    return int(any("tufa" in row.wrong for row in races))


if __name__ == "__main__":
    sys.exit(main())
