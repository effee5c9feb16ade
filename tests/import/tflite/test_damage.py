"""No damage to a file may do worse than give an error, whether it is met on loading or running."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from oracle import TufaError, random_array, run_model
from oracle.lite_graph import LiteGraph
from oracle.ops import INTERNAL


def quantized_model():
    g = LiteGraph()
    x = g.input(random_array([1, 3, 3, 2], np.int8), (0.1, 1))
    weights = g.const(random_array([2, 2, 2, 2], np.int8), ([0.1, 0.2], 0))
    steps = {"stride_h": 1, "stride_w": 2}
    y = g.op("CONV_2D", x, weights, [5, 6], quant=(0.3, -2), Conv2D=steps, fetch=False)
    g.op(
        "SOFTMAX",
        g.op("ADD", y, y, quant=(0.5, 0), Add={}),
        quant=(2**-8, -128),
        Softmax={"beta": 1},
    )
    return g


def model_with_subgraphs_and_stored_forms():
    g = LiteGraph()
    branch = g.subgraph()
    x = random_array([1, 4])
    branch.op("FULLY_CONNECTED", branch.input(x), branch.sparse(np.eye(4, dtype=np.float32), 2))
    g.op(
        "IF",
        [True],
        g.input(x),
        out=np.float32,
        If={"then_subgraph_index": 1, "else_subgraph_index": 1},
    )
    g.op("GATHER", ["a", "bc"], [1])
    return g


def model_with_custom_ops():
    g = LiteGraph()
    x = g.input(random_array([8, 1]))
    options = flexbuffers.Dumps({"window_size": 4, "stride": 2, "magnitude_squared": True})
    g.op("AudioSpectrogram", x, custom_options=list(options))
    node = b"\x2a\x0a\x0a\x04axis\x12\x02\x18\x01"
    g.op("FlexPack", x, x, custom_options=list(flexbuffers.Dumps(["Pack", node])))
    return g


@pytest.mark.parametrize(
    "build", [quantized_model, model_with_subgraphs_and_stored_forms, model_with_custom_ops]
)
def test_every_byte(build, tmp_path):
    g, path = build(), tmp_path / "model.tflite"
    good = g.file()

    def outputs_of(data):
        path.unlink(missing_ok=True)
        path.write_bytes(data)
        try:
            outputs = run_model(path, g.feeds, threads=1, max_memory=1 << 20)
        except TufaError as refusal:
            assert refusal.code != INTERNAL, refusal
            return None
        return [output.tolist() for output in outputs.values()]

    expected = outputs_of(good)
    assert expected
    for at in range(len(good)):
        assert outputs_of(good[:at]) in (None, expected)  # a file ends in padding
        for change in 0x01, 0x84:
            outputs_of(good[:at] + bytes([good[at] ^ change]) + good[at + 1 :])
