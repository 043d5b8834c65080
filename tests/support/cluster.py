"""A real Ray cluster of two nodes, on loopback."""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

RAY_ENV = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""The second keeps Ray on 127.0.0.1 on every system."""
NODE_TOKEN = "only-the-nodes"
HOST = """
import sys
from ray._private.node import Node
from ray.cluster_utils import Cluster

# With the dashboard off, its process would still start, and ask a name server about this machine.
Node.start_api_server = lambda *args, **options: None
cluster = Cluster()
lean = dict(include_dashboard=False, include_log_monitor=False, no_monitor=True, object_store_memory=80_000_000)
for _ in sys.stdin:
    node = cluster.add_node(node_ip_address="127.0.0.1", **lean)
    print("started", cluster.address, node.all_processes["raylet"][0].process.pid, flush=True)
"""


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def family(pid):
    """This process and all below it, with their command lines."""
    parents, found, members = {}, {}, [pid]
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[int(folder.name)] = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
    for member in members:
        members += [child for child, parent in parents.items() if parent == member]
        with suppress(OSError):
            found[member] = Path(f"/proc/{member}/cmdline").read_text()
    return found


def kill(pid):
    for member in family(pid):
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)


class Cluster:
    """Where the system allows it, the nodes see an empty folder in place of `content`."""

    def __init__(self, home, content):
        hide = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(content)]
        hides = subprocess.run(["env", *hide, "true"], capture_output=True).returncode == 0
        # Without this file the head asks cloud metadata services where it is, even with usage statistics off.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = RAY_ENV | {"RAY_TMPDIR": str(home), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, **self.env}
        env |= {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
        env |= {"TOKEN": NODE_TOKEN, "ANTHROPIC_API_KEY": NODE_TOKEN, "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
        # A dead node is noticed in seconds.
        env |= {"RAY_health_check_period_ms": "300", "RAY_health_check_initial_delay_ms": "0"}
        command = [*hide * hides, sys.executable, "-c", HOST]
        self.host = subprocess.Popen(
            command, env=env, cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.home, self.nodes = home, {}

    def start(self, name):
        print(file=self.host.stdin, flush=True)
        _, address, pid = next(line for line in self.host.stdout if line.startswith("started ")).split()
        self.nodes[name], self.words = int(pid), ["executor=ray", f"executor.address={address}"]

    def worker(self, name):
        return next((pid for pid, line in family(self.nodes[name]).items() if line.startswith("ray::Worker")), None)

    def kill(self, name):
        kill(self.nodes.pop(name))


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return tmp_path_factory.mktemp("content")


@pytest.fixture(scope="module")
def nodes(content):
    if find_spec("ray") is None or sys.platform != "linux":
        pytest.skip("this needs Linux and Ray: install dokimi-engine[ray]")
    # Ray's sockets need a short path.
    with TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        cluster = Cluster(Path(home), content)
        with cluster.host:
            try:
                cluster.start("head")
                yield cluster
            finally:
                kill(cluster.host.pid)


@pytest.fixture
def cluster(nodes, dokimi, content, request):
    """The `dokimi` fixture then works below the hidden folder."""
    if "second" not in nodes.nodes:
        nodes.start("second")
    dokimi.folder = content / request.node.name
    dokimi.folder.mkdir()
    dokimi.env |= nodes.env
    return nodes
