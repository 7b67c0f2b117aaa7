"""An interrupted job resumes, and gives the result of an uninterrupted one."""

import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

MANIFEST_PATH = "saved/hubwire-checkpoint.json"
CHECKPOINT_OPTIONS = ["--checkpoint", "saved", "--checkpoint-every", "0"]
JOB_ARGUMENTS = {
    "pagerank": ["pagerank", "--iterations", "60"],
    "bfs": ["bfs", "--source", "65", "--mode", "sync"],
    "sssp": ["sssp", "--source", "65", "--mode", "sync"],
    "betweenness": ["betweenness", "--samples", "200"],
    "closeness": ["closeness", "--samples", "200", "--weighted"],
    "async sssp": ["sssp", "--source", "65", "--mode", "async"],
    "async wcc": ["wcc", "--mode", "async", "--placement", "hash"],
}
STORED_CHECKPOINT = Path(__file__).parent / "stored" / "checkpoint-1"


@pytest.fixture
def grid_arguments(hubwire):
    hubwire("generate", "grid", "grid.txt", "--scale", 12, "--weighted")
    return ["grid.txt", "--undirected"]


@pytest.fixture
def start_checkpointed_job(hubwire_path, tmp_path):
    """Starts a job that saves after every step, and returns it once it has saved.

    Its result goes to a small pipe that nothing reads, so it cannot end before it is killed.
    """
    processes = []

    def start_job(*arguments):
        command = [hubwire_path, "run", *map(str, arguments), *CHECKPOINT_OPTIONS]
        job = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, pipesize=4096)
        processes.append(job)
        while not (tmp_path / MANIFEST_PATH).exists() and job.poll() is None:
            time.sleep(0.0005)
        return job

    yield start_job
    for job in processes:
        job.kill()
        job.wait()
        job.stdout.close()


@pytest.fixture
def interrupted_arguments(start_checkpointed_job, grid_arguments):
    """The arguments of an endless job that has been stopped."""
    arguments = ["pagerank", *grid_arguments, "--iterations", 10**8]
    job = start_checkpointed_job(*arguments)
    job.terminate()
    job.wait()
    return ["run", *arguments, *CHECKPOINT_OPTIONS]


def parse_rows(text):
    return {vertex: float(value) for vertex, value in map(str.split, text.splitlines()[1:])}


@pytest.mark.parametrize("job", JOB_ARGUMENTS)
def test_killed_job_resumes_with_different_rank_count(
    hubwire, start_checkpointed_job, grid_arguments, tmp_path, job
):
    """HUBWIRE_TEST_KILLS sets the number of kills of each job."""
    arguments = [*JOB_ARGUMENTS[job], *grid_arguments]
    expected = pytest.approx(parse_rows(hubwire("run", *arguments).stdout), rel=1e-11)
    rng = random.Random(job)
    for _ in range(int(os.environ.get("HUBWIRE_TEST_KILLS", "1"))):
        process = start_checkpointed_job(*arguments, "--ranks", 2)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert (tmp_path / MANIFEST_PATH).exists()
        resumed = hubwire("run", *arguments, "--checkpoint", "saved", "--ranks", 3)
        assert parse_rows(resumed.stdout) == expected
        assert "resumed" in resumed.stderr
        assert not list((tmp_path / "saved").glob("hubwire-*"))


def test_sigterm_saves_and_stops(hubwire_path, grid_arguments, tmp_path):
    arguments = ["pagerank", *grid_arguments, "--iterations", str(10**8), "--checkpoint", "saved"]
    command = [hubwire_path, "run", *arguments, "--ranks", "2", "--output", "out.tsv"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
        while not (tmp_path / "saved").exists() and job.poll() is None:
            time.sleep(0.01)
        job.send_signal(signal.SIGTERM)
        assert "the same command resumes" in job.communicate(timeout=60)[1]
    assert job.returncode == 1
    assert (tmp_path / MANIFEST_PATH).exists()
    assert not (tmp_path / "out.tsv").exists()


@pytest.mark.parametrize("algorithm", ["wcc", "scc", "kcore"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_sigterm_during_load_saves_and_stops(hubwire, hubwire_path, tmp_path, algorithm, ranks):
    edges = "1 2\n2 3\n3 1\n3 4\n5 6\n"
    arguments = ["run", algorithm, "-", "--checkpoint", "saved", "--ranks", str(ranks)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([hubwire_path, *arguments], cwd=tmp_path, text=True, **pipes) as job:
        while not (tmp_path / "saved").exists() and job.poll() is None:
            time.sleep(0.01)
        job.send_signal(signal.SIGTERM)
        stdout, stderr = job.communicate(edges, timeout=60)
    assert (job.returncode, stdout) == (1, "")
    assert "the same command resumes" in stderr
    resumed = hubwire(*arguments, input=edges)
    assert "resumed" in resumed.stderr
    assert resumed.stdout == hubwire("run", algorithm, "-", input=edges).stdout


def test_checkpoint_with_different_key_is_rejected(hubwire, interrupted_arguments, tmp_path):
    assert (
        "different --damping" in hubwire(*interrupted_arguments, "--damping", 0.5, status=2).stderr
    )
    assert "different --weighted" in hubwire(*interrupted_arguments, "--weighted", status=2).stderr
    with (tmp_path / "grid.txt").open("a") as graph:
        graph.write("65 900 1\n")
    assert "different graph" in hubwire(*interrupted_arguments, status=2).stderr
    assert (tmp_path / MANIFEST_PATH).exists()


@pytest.mark.parametrize("pattern", ["*.part", "*.json"])
def test_corrupt_checkpoint_is_rejected(hubwire, interrupted_arguments, tmp_path, pattern):
    (path,) = (tmp_path / "saved").glob(pattern)
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)
    assert "is damaged" in hubwire(*interrupted_arguments, status=2).stderr


def test_locked_checkpoint_directory_is_rejected(hubwire, start_checkpointed_job, grid_arguments):
    arguments = ["pagerank", *grid_arguments, "--iterations", 10**8]
    start_checkpointed_job(*arguments)
    assert "another job" in hubwire("run", *arguments, *CHECKPOINT_OPTIONS, status=2).stderr


def test_checkpoint_of_version_1_resumes(hubwire, tmp_path):
    shutil.copytree(STORED_CHECKPOINT, tmp_path / "saved")
    arguments = ["run", "pagerank", "saved/graph.txt", "--iterations", 2000]
    resumed = hubwire(*arguments, "--checkpoint", "saved")
    assert "resumed" in resumed.stderr
    assert parse_rows(resumed.stdout) == pytest.approx(
        parse_rows(hubwire(*arguments).stdout), rel=1e-11
    )
