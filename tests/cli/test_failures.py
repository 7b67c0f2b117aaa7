"""A failed job exits promptly, prints its cause once, and leaves no process or file."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

EXIT_TIMEOUT_SECONDS = 5
ENDLESS_ARGUMENTS = {
    "sync": ["pagerank", "-", "--iterations", "1000000000"],
    "async": ["bfs", "-", "--source", "0", "--mode", "async", "--repeat", "1000000"],
}


class Job:
    """The command in a session of its own, which holds all the processes that it starts."""

    def __init__(self, command, directory, **options):
        self.directory = directory
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        # An endless job must not outlive an interrupted test.
        command = ["setpriv", "--pdeathsig", "KILL", *command]
        self.process = subprocess.Popen(
            command, cwd=directory, start_new_session=True, **pipes | options
        )

    def find_rank_pids(self):
        """The process id of each rank that is alive."""
        pids = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.getsid(int(process.name)) != self.process.pid:
                    continue
                # A process that has ended has no variables.
                if variables := (process / "environ").read_bytes():
                    rank = variables.partition(b"HUBWIRE_RANK=")[2].partition(b"\0")[0]
                    pids[int(rank or 0)] = int(process.name)
        return pids

    def write_input(self):
        """Writes more than a pipe holds, so the job has formed when this returns."""
        self.process.stdin.write((self.directory / "ring.txt").read_bytes())
        self.process.stdin.flush()

    def wait_until_loaded(self):
        self.write_input()
        self.process.stdin.close()
        self.process.stdin = None
        time.sleep(0.2)
        assert self.process.poll() is None
        return self.find_rank_pids()

    def wait_for_errors(self, status=1):
        """Waits for exit, checks that no process or file remains, and returns the stderr lines."""
        # Every rank holds the pipe, so this returns when the last has exited.
        stderr = self.process.communicate(timeout=EXIT_TIMEOUT_SECONDS)[1].decode()
        assert self.process.returncode == status, stderr
        assert self.find_rank_pids() == {}
        assert sorted(os.listdir(self.directory)) == ["out.tsv", "ring.txt"]
        assert (self.directory / "out.tsv").read_text() == "earlier result\n"
        return stderr.splitlines()


@pytest.fixture
def start_job(hubwire_path, tmp_path):
    size = 20_000
    (tmp_path / "ring.txt").write_text("".join(f"{v} {(v + 1) % size}\n" for v in range(size)))
    (tmp_path / "out.tsv").write_text("earlier result\n")
    jobs = []

    def launch_job(
        *arguments, ranks=3, output=("--output", "out.tsv"), heartbeat_seconds=15, **options
    ):
        command = [
            hubwire_path,
            "run",
            *arguments,
            "--ranks",
            str(ranks),
            "--threads",
            "1",
            *output,
        ]
        variables = os.environ | {"HUBWIRE_HEARTBEAT_SECONDS": str(heartbeat_seconds)}
        jobs.append(Job(command, tmp_path, env=variables, **options))
        return jobs[-1]

    yield launch_job
    for job in jobs:
        for pid in job.find_rank_pids().values():
            os.kill(pid, signal.SIGKILL)
        job.process.wait()


@pytest.mark.parametrize(("mode", "provider"), [("sync", "tcp"), ("async", "shm")])
@pytest.mark.parametrize("killed_rank", [0, 2])
def test_killed_rank_fails_the_job(start_job, mode, provider, killed_rank):
    job = start_job(*ENDLESS_ARGUMENTS[mode], "--provider", provider)
    os.kill(job.wait_until_loaded()[killed_rank], signal.SIGKILL)
    [cause] = job.wait_for_errors(status=1 if killed_rank else -signal.SIGKILL)
    assert cause.startswith(f"hubwire: lost rank {killed_rank} on ")
    assert killed_rank == 0 or "signal 9" in cause


def test_shared_memory_files_are_unlinked_once_mapped(start_job):
    job = start_job(*ENDLESS_ARGUMENTS["sync"], "--provider", "shm")
    maps = Path(f"/proc/{job.wait_until_loaded()[1]}/maps")
    deadline = time.monotonic() + 30
    # The fabric opens in the background.
    while maps.read_text().count("/dev/shm/") < 3 or any(
        "/dev/shm/" in line and not line.endswith("(deleted)")
        for line in maps.read_text().splitlines()
    ):
        assert time.monotonic() < deadline, maps.read_text()
        time.sleep(0.02)


@pytest.mark.parametrize("ranks", [1, 3])
def test_sigint_terminates_job(start_job, ranks):
    job = start_job(*ENDLESS_ARGUMENTS["sync"], ranks=ranks)
    job.wait_until_loaded()
    os.killpg(job.process.pid, signal.SIGINT)
    assert job.wait_for_errors() == ["hubwire: interrupted"]


def test_sigterm_terminates_job_blocked_on_input(start_job):
    job = start_job("wcc", "-")
    job.write_input()
    job.process.terminate()
    job.process.wait(EXIT_TIMEOUT_SECONDS)
    [cause] = job.wait_for_errors()
    assert "rank 0 was stopped by signal 15" in cause


def test_stopped_rank_is_lost_at_the_heartbeat_timeout(start_job):
    job = start_job(*ENDLESS_ARGUMENTS["sync"], heartbeat_seconds=1)
    os.kill(job.wait_until_loaded()[1], signal.SIGSTOP)
    [cause] = job.wait_for_errors()
    assert cause.startswith("hubwire: lost rank 1 on ")
    assert cause.endswith("no heartbeat for 1 s")


def test_slow_input_and_suspension_cause_no_heartbeat_timeout(start_job, tmp_path):
    job = start_job("wcc", "-", heartbeat_seconds=1)
    job.write_input()
    time.sleep(1.5)
    os.killpg(job.process.pid, signal.SIGSTOP)
    time.sleep(1.5)
    os.killpg(job.process.pid, signal.SIGCONT)
    stderr = job.process.communicate(timeout=60)[1]
    assert job.process.returncode == 0, stderr
    assert (tmp_path / "out.tsv").read_text().splitlines().count("19999\t0") == 1


def test_file_size_limit_fails_the_job(start_job):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    job = start_job("pagerank", "ring.txt", "--provider", "tcp", preexec_fn=limit_file_size)
    cause = job.wait_for_errors()[-1]
    assert cause.startswith("hubwire: rank 0 on ")
    assert "File too large" in cause


def test_parse_error_on_another_rank_is_printed_once(start_job, tmp_path):
    with (tmp_path / "ring.txt").open("a") as graph:
        graph.write("1 2\n" * 1_000_000 + "7\n")
    [cause] = start_job("wcc", "ring.txt").wait_for_errors(status=2)
    assert cause.startswith("hubwire: ring.txt")
    assert "1020001" in cause


def test_closed_output_pipe_is_not_reported_as_a_lost_rank(start_job):
    job = start_job("pagerank", "ring.txt", "--quiet", output=(), stdout=subprocess.PIPE)
    job.process.stdout.close()
    assert b"lost" not in job.process.stderr.read()
    assert job.find_rank_pids() == {}


def test_mpirun_without_pmix_is_rejected(hubwire, tmp_path):
    (tmp_path / "edge.txt").write_text("1 2\n")
    variables = os.environ | {"PMI_RANK": "1", "PMI_SIZE": "2"}
    assert "no PMIx" in hubwire("run", "wcc", "edge.txt", env=variables, status=2).stderr


def test_doctor_measures_a_link(hubwire):
    report = hubwire("doctor", "--provider", "tcp", status=None).stdout
    assert "NUMA nodes" in report
    assert "over tcp\n  to rank 1 on " in report
