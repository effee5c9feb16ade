"""What is refused before it is loaded, and how close the estimate of memory comes."""

import json
import re
import shutil

import numpy as np
import pytest

from oracle.build import CORPUS, IS_SANITIZED
from oracle.cli import tufa
from oracle.server import wait_for
from oracle.versions import answer, constant, heavy, node, publish, saved_model, scaling

UNKNOWN_OP = node("odd", "NoSuchOp", "x")
MESSAGE = 'attr { key: "message" value { s: "zero" } }'
READS_OUTSIDE = [
    constant("path", "SECRET"),
    node("text", "ReadFile", "path", attrs=""),
    node("number", "StringToNumber", "text", attrs=""),
    node("y", "Mul", "x", "number"),
]


@pytest.mark.parametrize(
    "text, code, saying",
    [
        (
            saved_model(UNKNOWN_OP, node("y", "Neg", "x"), serving_default="odd", other="y"),
            "UNIMPLEMENTED",
            "NoSuchOp",
        ),
        (saved_model(UNKNOWN_OP, only="odd"), "UNIMPLEMENTED", "NoSuchOp"),
        (saved_model(*READS_OUTSIDE), "PERMISSION_DENIED", "only inside its own folder"),
        (heavy(2, 1 << 15, 1 << 15), "RESOURCE_EXHAUSTED", "at least 4.0 GiB"),
        (heavy(2, 1 << 22, 1), "RESOURCE_EXHAUSTED", "for each of 4 runs"),
    ],
    ids=["op", "op of the only signature", "file", "weights", "runs"],
)
def test_a_refused_version_leaves_the_old_one_serving(watch, config, tmp_path, text, code, saying):
    (secret := tmp_path / "secret").write_text("2")
    server = watch(
        config(("m", publish(tmp_path / "m", 1))), "--max_memory=1G", "--grpc_max_threads=4"
    )
    publish(tmp_path / "m", 2, text.replace("SECRET", str(secret)))
    wait_for(lambda: server.versions("m").get(2, "?")[0] == "END")
    _, found, message = server.versions("m")[2]
    assert found == code and saying in message
    assert answer(server, "m") == 1
    assert IS_SANITIZED or server.memory("VmHWM") < 100 << 20


def test_a_wider_folder_may_be_granted(serve, config, tmp_path):
    (secret := tmp_path / "secret").write_text("7")
    base = publish(tmp_path / "m", 1, saved_model(*READS_OUTSIDE).replace("SECRET", str(secret)))
    assert answer(serve(config(("m", base)), f"--allow_read={tmp_path}"), "m") == 7


def test_a_side_signature_need_not_run(serve, config, tmp_path):
    text = saved_model(UNKNOWN_OP, node("y", "Abs", "x"), serving_default="y", train="odd")
    server = serve(config(("m", publish(tmp_path / "m", 1, text))))
    assert answer(server, "m") == 1
    assert 'cannot run signature "train"' in server.log


def test_many_open_dimensions_do_not_overrun_the_budget(serve, config, tmp_path):
    text = scaling(1).replace("dim { size: 1 }", "dim { size: -1 } " * 5)
    assert serve(config(("m", publish(tmp_path / "m", 1, text))), "--max_memory=1G").available("m")


def estimated(server):
    number, unit = re.search(r"needs (\S+) (.)iB at its peak", server.log).groups()
    return float(number) * 1024 ** " KMG".index(unit)


def test_the_batch_and_the_runs_that_are_estimated_for(serve, config, tmp_path):
    model = config(("m", publish(tmp_path / "m", 1, heavy(1, 1 << 18, 1))))
    (batching := tmp_path / "batching").write_text(
        "max_batch_size { value: 64 } num_batch_threads { value: 3 }"
    )

    def estimate(*flags):
        return estimated(serve(model, "--enable_model_warmup=false", *flags))

    one = estimate("--rest_api_num_threads=1", "--largest_batch=1024")
    assert estimate("--rest_api_num_threads=2", "--largest_batch=1024") == pytest.approx(
        2 * one, rel=0.1
    )
    assert estimate("--grpc_max_threads=3") == estimate(
        "--grpc_max_threads=3", "--largest_batch=32"
    )
    batched = estimate("--enable_batching", f"--batching_parameters_file={batching}")
    assert batched == estimate("--grpc_max_threads=3", "--largest_batch=64")


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer has memory of its own")
@pytest.mark.parametrize(
    "width, depth, batch", [(4096, 2048, 32), (1 << 16, 16, 128)], ids=["weights", "run"]
)
def test_the_estimate_is_within_a_quarter_of_the_peak(serve, config, tmp_path, width, depth, batch):
    def peak(text):
        base = publish(tmp_path / str(len(text)), 1, text)
        server = serve(config(("m", base)), "--rest_api_num_threads=1", f"--largest_batch={batch}")
        assert answer(server, "m", rows=batch) == 1
        return server.memory("VmHWM"), estimated(server)

    idle, _ = peak(heavy(1, 2, 2))
    measured, estimate = peak(heavy(1, width, depth))
    assert estimate == pytest.approx(measured - idle, rel=0.25)


def test_the_estimate_goes_past_an_op_that_refuses_made_up_inputs(serve, config, tmp_path):
    def estimate(name, text):
        return estimated(
            serve(config(("m", publish(tmp_path / name, 1, text))), "--largest_batch=256")
        )

    plain = heavy(1, 1 << 14, 1)
    guard = node("log", "Log", "x") + node("guard", "CheckNumerics", "log", attrs=MESSAGE)
    guarded = plain.replace('input: "x"', 'input: "guard"').replace(
        "versions {", guard + "versions {"
    )
    assert estimate("guarded", guarded) == pytest.approx(estimate("plain", plain), rel=0.1)


@pytest.mark.sweep
@pytest.mark.skipif(
    IS_SANITIZED or not CORPUS.is_dir(), reason="needs the corpus, and no sanitizer"
)
@pytest.mark.parametrize("name", ["basic_pitch", "basic_pitch_lite", "mlperf_resnet_float"])
def test_the_estimate_for_published_models(serve, config, tmp_path, name):
    def peak(*args):
        report = tufa("bench", *args, "--runs=2", "--threads=1", "--json").stdout
        return json.loads(report)["peak_rss_mb"] * (1 << 20)

    (model,) = (CORPUS / name).glob("model*")
    shutil.copytree(model if model.is_dir() else model.parent, tmp_path / "m/1")
    with np.load(CORPUS / name / "inputs.npz") as inputs:
        np.savez(tmp_path / "batch", **{key: x[:1].repeat(32, 0) for key, x in inputs.items()})
    idle = peak(publish(tmp_path / "tiny", 1) / "1")
    measured = peak(model, "--inputs", tmp_path / "batch.npz") - idle
    flags = ["--rest_api_num_threads=1", "--tensorflow_intra_op_parallelism=1"]
    assert estimated(serve(config(("m", tmp_path / "m")), *flags)) == pytest.approx(
        measured, rel=0.25
    )


def test_defaults_that_a_versions_own_files_fill_in(serve, config, tmp_path):
    base = publish(tmp_path / "m", 1)
    tufa("convert", publish(tmp_path / "other", 5) / "5", "--output", base / "1/model.tflite")
    (base / "1/batching_params.pbtxt").write_text("max_batch_size { value: 0 }")
    model = config(("m", base))
    assert answer(serve(model, "--enable_batching"), "m") == 1
    assert answer(serve(model, "--prefer_tflite_model"), "m") == 5
    server = serve(model, "--enable_batching", "--enable_per_model_batching_parameters")
    assert "batching_params.pbtxt: max_batch_size" in server.versions("m")[1][2]


def test_tags(serve, config, tmp_path):
    both = scaling(1) + scaling(2).replace('"serve"', '"serve" tags: "gpu"')
    model = config(("m", publish(tmp_path / "m", 1, both)))
    assert answer(serve(model), "m") == 1
    assert answer(serve(model, "--saved_model_tags=gpu,serve"), "m") == 2


@pytest.mark.sweep
@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus")
def test_every_published_model_is_admitted(serve, config, tmp_path):
    found = [*CORPUS.glob("*/model/saved_model.pb*"), *CORPUS.glob("*/model.tflite")]
    names = [path.relative_to(CORPUS).parts[0] for path in found]
    for name, path in zip(names, found):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1").symlink_to(path.parent)
    server = serve(config(*((name, tmp_path / name) for name in names)))
    assert {name: server.versions(name) for name in names if not server.available(name)} == {}
