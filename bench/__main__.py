"""Times tufa against TensorFlow and LiteRT, and prints a table of medians in milliseconds."""

import argparse
import os
import tempfile
from pathlib import Path

from .cases import corpus_case, keras_case
from .models import MODELS
from .timing import new_process, report


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--corpus", nargs="+", type=Path, help="folders with a case.json, instead")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

    with tempfile.TemporaryDirectory() as folder:
        with new_process() as exporter:
            cases = [corpus_case(path) for path in args.corpus or []] or [
                exporter.submit(keras_case, name, args.batch, Path(folder)).result()
                for name in args.models
            ]
        report(cases, args.threads, args.rounds)


if __name__ == "__main__":
    main()
