"""The image's archive. cluster/test_kubelet.py runs it."""

import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile

import pytest

from oracle.build import BUILD, IS_SANITIZED, ROOT


@pytest.mark.skipif(IS_SANITIZED, reason="no image is made of a sanitized build")
def test_the_image(tmp_path):
    subprocess.run([ROOT / "tools/image", BUILD / "bin", tmp_path / "image.tar"], check=True)
    with tarfile.open(tmp_path / "image.tar") as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}

    def blob(descriptor):
        content = files["blobs/" + descriptor["digest"].replace(":", "/")]
        assert descriptor["digest"] == f"sha256:{hashlib.sha256(content).hexdigest()}"
        assert descriptor["size"] == len(content)
        return content

    manifest = json.loads(blob(json.loads(files["index.json"])["manifests"][0]))
    config, layer = (
        json.loads(blob(manifest["config"])),
        gzip.decompress(blob(manifest["layers"][0])),
    )
    assert config["rootfs"]["diff_ids"] == [f"sha256:{hashlib.sha256(layer).hexdigest()}"]
    assert len(layer) < 30e6
    [docker] = json.loads(files["manifest.json"])
    assert {docker["Config"], *docker["Layers"]} < set(files)

    settings = config["config"]
    recipe = dict(re.findall(r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    assert settings["User"] == recipe["USER"] == "65532:65532"
    assert settings["Env"] == recipe["ENV"].split()
    assert settings["Entrypoint"] == json.loads(recipe["ENTRYPOINT"])
    assert list(settings["ExposedPorts"]) == [f"{port}/tcp" for port in recipe["EXPOSE"].split()]

    with tarfile.open(fileobj=io.BytesIO(layer)) as archive:
        archive.extractall(tmp_path / "root", filter="tar")
    alone = ["unshare", "--user", "--map-root-user", f"--root={tmp_path}/root"]
    assert subprocess.check_output([*alone, *settings["Entrypoint"], "--version"]).startswith(
        b"tufa"
    )
