"""A real Kubernetes control plane, in a network namespace of its own with only loopback up."""

import json
import os
import secrets
import subprocess
import time

import pytest
import yaml

from .build import ROOT
from .kube import make_certificate

PROGRAMS = ROOT / os.environ.get("TUFA_KUBERNETES", "build/kubernetes") / "bin"
SERVER = "127.0.0.1:6443"

_ETCD = """--data-dir=etcd --listen-client-urls=http://127.0.0.1:2379
    --advertise-client-urls=http://127.0.0.1:2379 --listen-peer-urls=http://127.0.0.1:2380
    --initial-advertise-peer-urls=http://127.0.0.1:2380
    --initial-cluster=default=http://127.0.0.1:2380"""
_API_SERVER = f"""--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --secure-port=6443
    --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --tls-cert-file=ca.crt
    --tls-private-key-file=ca.key --token-auth-file=tokens.csv --authorization-mode=RBAC
    --service-account-key-file=accounts.crt --service-account-signing-key-file=accounts.key
    --service-account-issuer=https://{SERVER} --service-cluster-ip-range=10.96.0.0/24
    --kubelet-preferred-address-types=Hostname"""
_CONTROLLERS = """--kubeconfig=admin.yaml --secure-port=0 --leader-elect=false --root-ca-file=ca.crt
    --service-account-private-key-file=accounts.key --controllers=*,-node-lifecycle-controller
    --flex-volume-plugin-dir=plugins"""


def eventually(find, seconds=180):
    """What `find` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.25)
    return found


class Cluster:
    """Its files and logs are in `folder`. `inside` are the words that run a command in it."""

    def __init__(self, folder):
        if not (PROGRAMS / "kube-apiserver").exists():
            pytest.skip(f"there is no Kubernetes in {PROGRAMS}; `make test-cluster` installs it")
        self.folder, self.processes = folder, []

    def __enter__(self):
        try:
            self.make_credentials()
            self.inside = self.make_namespace()
            self.run("ip", "link", "set", "lo", "up")
            self.start(PROGRAMS / "etcd", *_ETCD.split())
            self.start(PROGRAMS / "kube-apiserver", *_API_SERVER.split())
            eventually(lambda: self.succeeds("get", "--raw=/readyz"))
            self.start(PROGRAMS / "kube-controller-manager", *_CONTROLLERS.split())
            eventually(lambda: self.succeeds("get", "serviceaccount/default"))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for process in reversed(self.processes):
            process.kill()
            process.wait()

    def make_credentials(self):
        make_certificate(self.folder, "ca")
        make_certificate(self.folder, "accounts")
        token = secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self.write_kubeconfig("admin.yaml", token)

    def write_kubeconfig(self, name, token):
        cluster = {"server": f"https://{SERVER}", "certificate-authority": "ca.crt"}
        config = {
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": token}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "c",
        }
        (self.folder / name).write_text(yaml.safe_dump(config))
        return name

    def make_namespace(self):
        words = "unshare --user --map-root-user --net sh -c".split()
        holder = subprocess.Popen([*words, "echo; exec sleep infinity"], stdout=subprocess.PIPE)
        self.processes.append(holder)
        assert holder.stdout.readline()
        return ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]

    def start(self, program, *flags):
        with (self.folder / f"{os.path.basename(program)}.log").open("a") as log:
            words = [*self.inside, program, *flags]
            self.processes.append(subprocess.Popen(words, cwd=self.folder, stdout=log, stderr=log))

    def start_scheduler(self, config, kubeconfig="admin.yaml"):
        config = config | {"clientConnection": {"kubeconfig": kubeconfig}}
        (self.folder / "scheduler.yaml").write_text(yaml.safe_dump(config))
        self.start(PROGRAMS / "kube-scheduler", "--secure-port=0", "--config=scheduler.yaml")

    def run(self, *words, check=True, **keywords):
        done = subprocess.run(
            [*self.inside, *words], cwd=self.folder, capture_output=True, text=True, **keywords
        )
        assert not (check and done.returncode), done.stderr
        return done

    def kubectl(self, *words, objects=(), check=True):
        flags = ["--kubeconfig=admin.yaml", "--cache-dir=cache"]
        text = yaml.safe_dump_all(objects)
        return self.run(PROGRAMS / "kubectl", *flags, *words, input=text, check=check)

    def succeeds(self, *words, objects=()):
        return not self.kubectl(*words, objects=objects, check=False).returncode

    def refusal(self, *words, objects=()):
        done = self.kubectl(*words, objects=objects, check=False)
        assert done.returncode, done.stdout
        return done.stderr

    def apply(self, *objects, flags=()):
        """A warning, such as one from pod security, is a failure."""
        done = self.kubectl("apply", "--validate=strict", "-f-", *flags, objects=objects)
        assert not done.stderr

    def get(self, *words, objects=()):
        return json.loads(self.kubectl(*words, "-ojson", objects=objects).stdout)

    def namespace(self, name, **labels):
        self.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        )
        eventually(lambda: self.succeeds("get", "serviceaccount/default", "-n", name))
        return f"--namespace={name}"

    def token(self, account, *flags):
        return self.kubectl("create", "token", account, "-ntufa-system", *flags).stdout.strip()

    def credentials(self, account, *flags):
        """The flags that give one of tufa's parts its service account, as a pod would have it."""
        folder = self.folder / secrets.token_hex(4)
        folder.mkdir()
        (folder / "token").write_text(self.token(account, *flags))
        (folder / "ca.crt").write_bytes((self.folder / "ca.crt").read_bytes())
        return [f"--api-server={SERVER}", f"--credentials={folder}"]
