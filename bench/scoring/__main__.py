"""Scores a table and a folder of JPEGs from files to a CSV file, with tufa and with tf.data, and
prints a Markdown table. The status is 1 if results differ."""

import argparse
import csv
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RIVAL = [sys.executable, "-m", "bench.scoring.rival"]
FLAGS = {
    "table": ["--keep", "id"],
    "pictures": ["--size", "128x128", "--mean", "127.5", "--scale", "1/127.5", "--top", "1"],
}


@dataclass
class Run:
    seconds: float
    peak_mb: float
    printed: str


def _peak_mb(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return max((int(line.split()[1]) / 1024 for line in lines if "VmHWM" in line), default=0)


def _run(*command: object) -> Run:
    """The peak is watched from outside, since a child's ru_maxrss starts at its parent's."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, cwd=ROOT) as process:
        while process.poll() is None:
            peak = max(peak, _peak_mb(process.pid))
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        if process.returncode or not process.stdout:
            sys.exit(f"{command[0]} failed")
        return Run(seconds, peak, process.stdout.read().decode())


def _agree(ours: Path, theirs: Path) -> bool:
    """The first column names the row, and the last is a score."""
    with ours.open() as a, theirs.open() as b:
        pairs = zip(csv.reader(a), csv.reader(b), strict=True)
        next(pairs)
        return all(x[0] == y[0] and abs(float(x[-1]) / float(y[-1]) - 1) < 1e-3 for x, y in pairs)


def _inputs(case: str, rows: int, cache: Path) -> Path:
    path = cache / f"{case}-{rows}{'.csv' if case == 'table' else ''}"
    if not path.exists():
        _run(sys.executable, "-m", "bench.scoring.samples", case, rows, cache / case, path)
    return path


def _race(case: str, rows: int, args: argparse.Namespace) -> bool:
    model, inputs = args.cache / case, _inputs(case, rows, args.cache)
    ours, theirs = args.cache / "tufa.csv", args.cache / "tensorflow.csv"
    tufa = _run(args.tufa, "run", model, "--inputs", inputs, "--output", ours, *FLAGS[case])
    rival = _run(*RIVAL, case, model, inputs, theirs)
    streaming = float(rival.printed)
    print(
        f"| {case.title()} | {rows:,} | {tufa.seconds:.2f} s | {tufa.peak_mb:.0f} MiB "
        f"| {rival.seconds:.1f} s | {streaming:.1f} s | {rival.peak_mb:.0f} MiB "
        f"| {rival.seconds / tufa.seconds:.1f}x | {streaming / tufa.seconds:.1f}x |",
        flush=True,
    )
    return _agree(ours, theirs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.scoring", description=__doc__)
    parser.add_argument("--table", type=int, nargs="*", default=[500_000, 5_000_000], metavar="N")
    parser.add_argument("--pictures", type=int, nargs="*", default=[1000, 10_000], metavar="N")
    parser.add_argument("--tufa", type=Path, default=ROOT / "build/bin/tufa")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/bench/scoring")
    args = parser.parse_args()
    args.cache = args.cache.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    print(
        "| Input | Rows | tufa | Its memory | TensorFlow | Once loaded | Its memory "
        "| Lead | Once loaded |\n|---|" + "--:|" * 8
    )
    agreed = [_race(case, rows, args) for case in FLAGS for rows in getattr(args, case)]
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
