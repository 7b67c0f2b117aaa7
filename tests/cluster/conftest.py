"""Test clusters from cluster_scripts/test_clusters, and one-rank results to compare with."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "cluster_scripts"


class Cluster:
    """Runs commands on the host "head" of a cluster that a script keeps running."""

    def __init__(self, cluster_process, directory):
        names = ["HUBWIRE_SSH", "SLURM_CONF"]
        values = cluster_process.stdout.readline().rstrip("\n").split(",")
        assert len(values) == len(names), "the cluster did not start"
        self.variables = os.environ | dict(zip(names, values, strict=True))
        self.variables["HUBWIRE_RENDEZVOUS_DIR"] = str(directory)
        self.nsenter_command = [
            "nsenter",
            f"--target={cluster_process.pid}",
            "--net",
            "--uts",
            "--mount",
        ]
        self.nsenter_command += [
            f"--pid=/proc/{cluster_process.pid}/ns/pid_for_children",
            f"--wdns={directory}",
        ]

    def start(self, *command, **variables):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        arguments = [*self.nsenter_command, *map(str, command)]
        return subprocess.Popen(arguments, text=True, env=self.variables | variables, **pipes)

    def run(self, *command, status=0, text=None, **variables):
        process = self.start(*command, **variables)
        stdout, stderr = process.communicate(text, timeout=120)
        assert status in (None, process.returncode), f"exit {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def signal_command(self, process, name):
        """Signals the command of a process from start(), which is the nsenter that waits for it."""
        pid = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        os.kill(int(pid), signal.Signals[f"SIG{name}"])

    def assert_no_processes_or_files_remain(self):
        wait_command = "while grep -qsx hubwire /proc/[0-9]*/comm; do sleep 0.05; done; ls /dev/shm"
        assert self.run("timeout", 5, "sh", "-c", wait_command).stdout == ""


@contextlib.contextmanager
def open_cluster(script, directory):
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    idle_command = ["sh", "-c", 'echo "$HUBWIRE_SSH,$SLURM_CONF"; exec cat']
    command = [SCRIPTS / "test_clusters" / script, *idle_command]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as cluster_process:
        yield Cluster(cluster_process, directory)


@pytest.fixture
def hosts(work_directory):
    with open_cluster("hosts.sh", work_directory) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def slurm(work_directory):
    with open_cluster("slurm.sh", work_directory) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def scripts_directory():
    return SCRIPTS


@pytest.fixture(scope="session")
def hubwire_path():
    return Path(os.environ.get("HUBWIRE", ROOT / "build" / "hubwire")).resolve()


@pytest.fixture(scope="session")
def work_directory(hubwire_path, tmp_path_factory):
    """The working directory, which holds graph.txt."""
    directory = tmp_path_factory.mktemp("cluster")
    generate = [hubwire_path, "generate", "kronecker", "graph.txt", "--scale", "11", "--weighted"]
    subprocess.run(generate, cwd=directory, check=True)
    return directory


@pytest.fixture(scope="session")
def make_arguments(work_directory):
    """The arguments that run an algorithm on graph.txt."""
    edges = (work_directory / "graph.txt").read_text().splitlines()
    source = next(line.split()[0] for line in edges if line[0].isdigit())
    extra = {"pagerank": ["--iterations", "10"], "wcc": []}
    return lambda name: ["run", name, "graph.txt", *extra.get(name, ["--source", source])]


@pytest.fixture(scope="session")
def check_result(hubwire_path, work_directory, make_arguments):
    """Asserts that a result's text holds the one-rank result, once."""

    def parse_rows(text):
        return sorted((int(row[0]), float(row[1])) for row in map(str.split, text.splitlines()[1:]))

    def check(algorithm, text):
        command = [hubwire_path, *make_arguments(algorithm), "--ranks", "1", "--quiet"]
        expected = parse_rows(subprocess.check_output(command, cwd=work_directory, text=True))
        actual = parse_rows(text)
        assert [vertex for vertex, _ in actual] == [vertex for vertex, _ in expected]
        assert dict(actual) == pytest.approx(dict(expected), rel=1e-9)

    return check
