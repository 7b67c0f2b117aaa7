"""What a job does to a directory that many hosts share, as on NFS or Lustre."""

import ctypes
import fcntl
import os
import signal
import struct
import subprocess
import time

import pytest

IN_ACCESS, IN_CLOSE_NOWRITE, IN_OPEN, IN_DELETE = 0x1, 0x10, 0x20, 0x200
SAVE_EVERY_ROUND = ["--checkpoint", "saved", "--checkpoint-every", "0", "--output", "none"]
PAGERANK = ["run", "pagerank", "graph.txt"]


@pytest.fixture(autouse=True)
def graph_file(tmp_path):
    (tmp_path / "graph.txt").write_text("1 2\n2 3\n3 1\n3 4\n")
    (tmp_path / "saved").mkdir()


@pytest.fixture
def watch_directory():
    """Starts an inotify watch. Returns a function that reads the (mask, name) of each event."""
    libc = ctypes.CDLL(None)
    descriptor = libc.inotify_init1(os.O_NONBLOCK)

    def read_events():
        data, events = os.read(descriptor, 1 << 20), []
        while data:
            _, mask, _, length = struct.unpack_from("iIII", data)
            events.append((mask, data[16 : 16 + length].rstrip(b"\0").decode()))
            data = data[16 + length :]
        return events

    def watch(path, mask):
        assert libc.inotify_add_watch(descriptor, bytes(path), mask) >= 0
        return read_events

    yield watch
    os.close(descriptor)


@pytest.fixture
def start(hubwire_path, tmp_path):
    processes = []

    def start_process(*arguments, **options):
        command = [hubwire_path, *map(str, arguments)]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, **options)
        )
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def saving_job(start, tmp_path):
    """An endless job that has saved a checkpoint."""
    process = start(*PAGERANK, "--iterations", 10**9, *SAVE_EVERY_ROUND, "--ranks", 2)
    while not (tmp_path / "saved" / "hubwire-checkpoint.json").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


def test_rank_waiting_for_rank_0_polls_the_directory_rarely(start, watch_directory, tmp_path):
    read_events = watch_directory(tmp_path / "saved", IN_OPEN | IN_CLOSE_NOWRITE)
    task = {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}
    started = time.monotonic()
    start(*PAGERANK, env=os.environ | task | {"HUBWIRE_RENDEZVOUS_DIR": "saved"})
    time.sleep(1.5)
    open_count = sum(1 for mask, _ in read_events() if mask & IN_OPEN)
    assert 1 <= open_count <= 8 + time.monotonic() - started


def test_checkpoint_lock_is_on_a_regular_file(hubwire, tmp_path):
    with (tmp_path / "saved" / "hubwire-checkpoint.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another job" in hubwire(*PAGERANK, *SAVE_EVERY_ROUND, status=2).stderr


def test_job_stops_when_another_takes_its_directory_despite_the_lock(saving_job, tmp_path):
    lock_path = tmp_path / "saved" / "hubwire-checkpoint.lock"
    # What a job on another host does if the mount's locks are local.
    with lock_path.open("r+") as lock:
        lock.write("process 1 on other\n")
    stderr = saving_job.communicate(timeout=30)[1]
    assert saving_job.returncode == 1
    assert "taken over the checkpoint directory saved: process 1 on other" in stderr
    assert lock_path.exists()


def test_sigusr1_saves_and_stops(saving_job):
    saving_job.send_signal(signal.SIGUSR1)
    assert "the same command resumes" in saving_job.communicate(timeout=30)[1]


def test_saves_do_not_list_the_directory_or_delete_foreign_files(
    hubwire, watch_directory, tmp_path
):
    directory = tmp_path / "saved"
    foreign_names = ["hubwire-checkpoint-1-notes.part", "hubwire-checkpoint-notes.part"]
    for name in [*foreign_names, "hubwire-checkpoint-77-9.part"]:
        (directory / name).write_text("")
    read_events = watch_directory(directory, IN_ACCESS | IN_DELETE)
    hubwire(*PAGERANK, "--iterations", 20, *SAVE_EVERY_ROUND, "--ranks", 3)
    events = read_events()
    assert sum(1 for mask, _ in events if mask & IN_DELETE) >= 3 * 19
    # Two listings, each of which reads the directory twice.
    assert sum(1 for mask, name in events if mask & IN_ACCESS and not name) <= 4
    assert sorted(os.listdir(directory)) == foreign_names
