"""Times tufa against other engines: `make bench`, or `python -m bench --help`."""

import os

# Set here, before any peer is imported, and inherited by every process of the benchmark.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1", TF_CPP_MIN_LOG_LEVEL="3"
)
