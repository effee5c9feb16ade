"""Starting the server: its names, its flags and the files that they name."""

import shutil
import subprocess

import pytest

from oracle.build import BUILD, EMULATOR, TUFA
from oracle.cli import assert_fails, tufa
from oracle.library import PATIENCE
from oracle.server import model_list, wait_for
from oracle.versions import answer, publish

MEANINGLESS = """
    grpc_channel_arguments=grpc.max_connection_age_ms=2000 enable_profiler=true
    flush_filesystem_caches=false remove_unused_fields_from_bundle_metagraph=true
    tensorflow_inter_op_parallelism=2 tensorflow_session_config_file=a
    thread_pool_factory_config_file=b platform_config_file=c num_tflite_pools=2
    num_tflite_interpreters_per_pool=1 per_process_gpu_memory_fraction=0.5
    xla_cpu_compilation_enabled xla_gpu_compilation_enabled=false mixed_precision=bfloat16
    skip_initialize_tpu
""".split()

MEANINGFUL = """
    grpc_socket_path= grpc_max_threads=4 ssl_config_file= use_alts_credentials=false
    enable_grpc_healthcheck_service enable_serialization_as_tensor_content=TRUE
    rest_api_num_threads=2 rest_api_timeout_in_ms=600000 rest_api_enable_cors_support=1 model_name=m
    model_config_file= model_config_file_poll_wait_seconds=0 file_system_poll_wait_seconds=-1
    saved_model_tags=serve allow_version_labels_for_unavailable_models
    enable_signature_method_name_check num_load_threads=1 num_unload_threads=1
    max_num_load_retries=0 load_retry_interval_micros=1 enable_model_warmup=true
    num_request_iterations_for_warmup=2 enable_batching batching_parameters_file=
    enable_per_model_batching_parameters tensorflow_session_parallelism=0
    tensorflow_intra_op_parallelism=1 prefer_tflite_model version=false monitoring_config_file=
""".split()


@pytest.fixture
def base(tmp_path):
    return f"--model_base_path={publish(tmp_path / 'm', 1)}"


def test_all_of_tensorflow_servings_flags(serve, base):
    assert len(MEANINGLESS + MEANINGFUL + ["port", "rest_api_port", "model_base_path"]) == 48
    server = serve(base, *(f"--{flag}" for flag in MEANINGLESS + MEANINGFUL))
    assert answer(server, "m") == 1
    warned = [line.split()[2] for line in server.log.splitlines() if " warning: " in line]
    assert warned == [f"--{flag.split('=')[0]}" for flag in MEANINGLESS]


def test_an_unknown_argument_only_warns(serve, base):
    server = serve(base, "--model_nam=x", "--model_name", "spaced")
    assert 'warning: unknown argument: --model_nam=x (did you mean "--model_name"?)' in server.log
    assert answer(server, "spaced") == 1


def test_help_and_version():
    assert "\n  serve " in tufa("--help").stdout
    assert "--model_base_path" in tufa("serve", "--help").stdout == tufa("help", "serve").stdout
    assert tufa("serve", "--version").stdout == tufa("--version").stdout


@pytest.mark.parametrize(
    "flags, saying",
    [
        (["--port=http"], '--port "http"'),
        (["--port=65536"], "0 to 65535"),
        (["--port"], "needs a value"),
        (["--port=0"], "--grpc_socket_path"),
        (["--enable_batching=yes"], "true or false"),
        (["--max_memory=lots"], "512M"),
        (["--file_system_poll_wait_seconds=nan"], "seconds"),
        (["--batching_parameters_file=x"], "needs --enable_batching"),
        (["--use_alts_credentials"], "--ssl_config_file"),
        (["--model_base_path="], "--model_config_file"),
    ],
)
def test_wrong_usage(base, flags, saying):
    assert_fails("serve", base, *flags, saying=[saying], status=2)


def test_a_uri_is_refused_with_the_workaround():
    assert_fails("serve", "--model_base_path=gs://b/m", saying=["gs://b/m", "Mount", "tufa sync"])


def test_a_file_uri_and_a_relative_path(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(publish(tmp_path / "m", 1).parent)
    for path in [f"file://{tmp_path}/m/", "m"]:
        assert answer(serve(f"--model_base_path={path}"), "default") == 1


@pytest.mark.parametrize(
    "flag, text, saying",
    [
        (
            "model_config_file",
            "model_config_list { config { nme: 'a' } }",
            "column 30: expected name, ",
        ),
        ("model_config_file", "model_config_list {", "cut short"),
        ("model_config_file", model_list(("a", "/a"), ("a", "/b")), "model a multiple times"),
        ("model_config_file", model_list(("a", "models/a")), "absolute"),
        ("model_config_file", model_list(("", "/a")), "needs a name"),
        ("model_config_file", model_list(("a", "/a", "model_type: TENSORFLOW")), "not both"),
        (
            "model_config_file",
            model_list(("a", "/a")).replace('"tensorflow"', '"onnx"'),
            "unsupported platform",
        ),
        ("model_config_file", model_list(("a", "/a")).replace('"tensorflow"', '""'), "is missing"),
        ("model_config_file", "custom_model_config {}", "only model_config_list"),
        ("batching_parameters_file", "max_batch_size: 4", 'expected "{"'),
        ("batching_parameters_file", "max_batch_size { value: 0 }", "max_batch_size"),
        ("batching_parameters_file", "num_batch_threads { value: 0 }", "num_batch_threads"),
        ("ssl_config_file", "server_key: 'k'", "server_cert"),
        ("monitoring_config_file", "prometheus_config { enable: true path: 'm' }", "slash"),
        ("placement_config_file", "weights { key: 'luck' value: 1 }", "choose from: affinity"),
        ("placement_config_file", "weights { key: 'memory' value: -1 }", "0 or more"),
        ("placement_config_file", "group { models: 'a' } group { models: 'a' }", "two groups"),
    ],
)
def test_a_bad_file_stops_the_start(base, tmp_path, flag, text, saying):
    (path := tmp_path / "file").write_text(text)
    assert_fails("serve", base, "--enable_batching", f"--{flag}={path}", saying=[saying])


def test_a_port_that_is_taken(serve, base):
    port = serve(base).grpc_port
    assert_fails("serve", base, f"--port={port}", saying=[port, "already in use"])


def test_users_text_stays_on_its_line(serve, config, tmp_path):
    name = "a\n2030-01-01T00:00:00.000Z error: %n\x1b[2J"
    models = model_list(("NAME", publish(tmp_path / "m", 1))).replace("NAME", repr(name)[1:-1])
    (path := tmp_path / "config").write_text(models)
    log = serve(f"--model_config_file={path}").log
    assert r'"a\n2030-01-01T00:00:00.000Z error: %n\x1b[2J" version 1 is available' in log


@pytest.mark.skipif(bool(EMULATOR), reason="the emulator cannot hand over")
def test_the_server_is_a_program_of_its_own(tmp_path):
    alone = shutil.copy(TUFA, tmp_path)
    done = subprocess.run(
        [alone, "serve"], capture_output=True, text=True, env={"PATH": str(tmp_path)}
    )
    assert done.returncode == 1 and "needs the program tufa-serve" in done.stderr
    subprocess.run([alone, "serve", "--version"], check=True, env={"PATH": str(TUFA.parent)})
    assert "ssl" not in subprocess.check_output(["ldd", TUFA], text=True)


ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


@pytest.mark.parametrize(
    "name, flags, is_open",
    [
        ("tufa-serve", [], False),
        ("tufa-serve", ["--bind_address=0.0.0.0"], True),
        ("tensorflow_model_server", [], True),
        ("tensorflow_model_server", ["--bind_address=127.0.0.1"], False),
        ("a link to tufa", [], True),
    ],
)
def test_where_it_listens(base, tmp_path, name, flags, is_open):
    """In a network of its own, which has no interface but loopback."""
    if EMULATOR or subprocess.run([*ISOLATED, "ip", "link", "set", "lo", "up"]).returncode:
        pytest.skip("cannot make a network namespace")
    program = BUILD / "bin" / name
    if not program.exists():
        (program := tmp_path / "tensorflow_model_server").symlink_to(TUFA)
    script = 'ip link set lo up && exec "$@"'
    with (log := tmp_path / "log").open("w") as errors:
        process = subprocess.Popen(
            [*ISOLATED, "sh", "-c", script, "sh", program, base, *flags], stderr=errors
        )
    try:
        wait_for(lambda: "serving" in log.read_text() or process.poll() is not None)
        tables = [
            open(f"/proc/{process.pid}/net/{table}").readlines()[1:] for table in ["tcp", "tcp6"]
        ]
    finally:
        process.terminate()
        assert process.wait(PATIENCE) == 0
    addresses = [line.split()[1].split(":") for table in tables for line in table]
    assert {int(port, 16) for _, port in addresses} == {8500}
    assert {int(host, 16) == 0 for host, _ in addresses} == {is_open}
