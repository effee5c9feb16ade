"""A cluster with one real Node. All of it runs in user, network, mount and PID namespaces, as a
user with no rights: a kubelet that was root would change the machine's own settings."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
import yaml

from .cluster import PROGRAMS, Cluster, eventually

RUNTIME = PROGRAMS.parent / "runtime"  # Debian's containerd and runc, unpacked and not installed
USER = 100000
ADDRESS = "192.0.2.1"  # a Node's cannot be loopback; both ends of its link are in the namespace

_PREPARE = f"""
    for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
    mount --make-rshared /
    ip link add node type veth peer name peer
    ip address add {ADDRESS}/24 dev node
    ip link set node up
    ip link set peer up"""
_CONTAINERD = """
    version = 2
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "localhost/pause:1"
    disable_cgroup = true
    disable_apparmor = true
    restrict_oom_score_adj = true
    containerd.snapshotter = "native"
    cni.conf_dir = "cni"
"""
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "featureGates": {"KubeletInUserNamespace": True},
    "address": "127.0.0.1",
    "readOnlyPort": 0,
    "healthzPort": 0,
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "oomScoreAdj": 0,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/plugins",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
}


def _archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(content), 0o755
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def _pause_image(folder):
    source = b"#include <unistd.h>\nint main(void) { for (;;) pause(); }"
    subprocess.run(["gcc", "-static", "-xc", "-", "-o", folder / "pause"], input=source, check=True)
    layer = _archive({"pause": (folder / "pause").read_bytes()})
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
        "os": "linux",
        "config": {"Entrypoint": ["/pause"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": ["localhost/pause:1"], "Layers": ["layer"]}]
    texts = {"manifest.json": manifest, "config.json": config}
    return _archive(
        {name: json.dumps(text).encode() for name, text in texts.items()} | {"layer": layer}
    )


class ClusterWithNode(Cluster):
    def __init__(self):
        if os.getuid() or not RUNTIME.is_dir():
            pytest.skip("a Node needs containerd, and root to map its user's ids")
        super().__init__(Path(tempfile.mkdtemp()))  # pytest's folders are closed to other users

    def __enter__(self):
        super().__enter__()
        try:
            self.start_node()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        super().__exit__()
        shutil.rmtree(self.folder, ignore_errors=True)

    def make_namespace(self):
        for path in self.folder, *self.folder.iterdir():
            os.chown(path, USER, USER)
        words = f"""setpriv --reuid={USER} --regid={USER} --clear-groups unshare --user --net
            --mount --pid --ipc --uts --fork --kill-child --mount-proc --keep-caps sh -c""".split()
        holder = subprocess.Popen([*words, "echo; exec sleep infinity"], stdout=subprocess.PIPE)
        self.processes.append(holder)
        assert holder.stdout.readline()
        first = int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())
        for kind in "uid", "gid":
            Path(f"/proc/{first}/{kind}_map").write_text(f"0 {USER} 65536")
        path = f"PATH={RUNTIME}/usr/bin:{RUNTIME}/usr/sbin:/usr/bin:/usr/sbin"
        spaces = "--user --net --mount --pid --ipc --uts".split()
        return ["nsenter", f"--target={first}", *spaces, "env", "-i", "-C", self.folder, path]

    def load_image(self, name):
        words = "ctr -n k8s.io images import --snapshotter native".split()
        eventually(lambda: not self.run(*words, name, check=False).returncode, seconds=60)

    def start_node(self):
        (self.folder / "cni").mkdir()
        network = {"cniVersion": "0.3.1", "name": "none", "plugins": [{"type": "loopback"}]}
        (self.folder / "cni/10.conflist").write_text(json.dumps(network))
        (self.folder / "containerd.toml").write_text(_CONTAINERD)
        (self.folder / "kubelet.yaml").write_text(yaml.safe_dump(_KUBELET))
        (self.folder / "pause.tar").write_bytes(_pause_image(self.folder))
        self.run("sh", "-ec", _PREPARE)
        self.start("containerd", "--config=containerd.toml")
        self.load_image("pause.tar")
        flags = "--config=kubelet.yaml --kubeconfig=admin.yaml --hostname-override=localhost"
        self.start(PROGRAMS / "kubelet", *flags.split(), f"--node-ip={ADDRESS}")
        self.start_scheduler(
            {
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "leaderElection": {"leaderElect": False},
            }
        )
        eventually(lambda: self.succeeds("wait", "--for=condition=Ready", "node/localhost"))
        self.kubectl("taint", "node", "localhost", "node.kubernetes.io/not-ready-")
