"""Limits of a container or a shell give a fallback or a clear error, never a crash."""

import json
import os
import subprocess
from pathlib import Path

import pytest

WCC = ["run", "wcc", "graph.txt"]
EXPECTED_ROWS = ["1\t1", "2\t1", "3\t1"]


@pytest.fixture
def run_after(hubwire_path, tmp_path):
    """Runs the command after the shell command `setup`, optionally in a new mount namespace."""
    (tmp_path / "graph.txt").write_text("1 2\n2 3\n")

    def run(setup, *arguments, needs_mounts=False):
        if needs_mounts and os.geteuid() != 0:
            pytest.skip("mounting needs root")
        command = ["sh", "-c", setup + ' && exec "$@"', "sh", hubwire_path, *map(str, arguments)]
        prefix = ["unshare", "--mount"] if needs_mounts else []
        return subprocess.run(
            [*prefix, *command], cwd=tmp_path, capture_output=True, text=True, timeout=120
        )

    return run


@pytest.mark.parametrize(
    ("options", "ranks", "provider"),
    [("size=64m", 10, "tcp"), ("size=64m", 3, "shm"), ("ro", 2, "tcp")],
)
def test_auto_uses_shm_only_if_dev_shm_fits_all_ranks(run_after, options, ranks, provider):
    mount = f"mount -t tmpfs -o {options} tmpfs /dev/shm"
    process = run_after(mount, *WCC, "--ranks", ranks, needs_mounts=True)
    assert process.returncode == 0, process.stderr
    assert process.stdout.splitlines()[1:] == EXPECTED_ROWS
    assert f"{ranks} ranks over {provider}" in process.stderr


def test_requested_shm_reports_the_missing_space(run_after):
    mount = "mount -t tmpfs -o size=40m tmpfs /dev/shm"
    process = run_after(mount, *WCC, "--ranks", 3, "--provider", "shm", needs_mounts=True)
    assert process.returncode == 2
    assert "3 ranks need 48 MiB in /dev/shm, but 40 MiB are free" in process.stderr


@pytest.mark.parametrize(
    ("kibibytes", "ranks", "threads"),
    [(100_000, 3, 1), (130_000, 3, 1), (160_000, 3, 1), (200_000, 8, 1), (200_000, 1, 64)],
)
def test_low_address_space_limit_succeeds_or_is_named(run_after, kibibytes, ranks, threads):
    if run_after(f"ulimit -v {kibibytes}", "--version").returncode != 0:
        pytest.skip("this build cannot be loaded under the limit")
    process = run_after(f"ulimit -v {kibibytes}", *WCC, "--ranks", ranks, "--threads", threads)
    if process.returncode == 0:
        assert process.stdout.splitlines()[1:] == EXPECTED_ROWS
    else:
        assert process.returncode == 1
        assert "ulimit -v" in process.stderr


def make_cgroup_setup(cpu_quota, memory_bytes):
    """A command that covers this mount namespace's cgroup file systems with files of limits."""
    return (
        "for point in $(findmnt --raw --noheadings --output TARGET --types cgroup,cgroup2); do"
        ' mount -t tmpfs tmpfs "$point"'
        f' && echo "{cpu_quota * 1000} 1000" >"$point/cpu.max"'
        f' && echo {memory_bytes} >"$point/memory.max"; done'
    )


def test_cgroup_cpu_quota_sets_the_default_thread_count(run_after, tmp_path):
    setup = make_cgroup_setup(3, 1 << 30) + ' && export HWLOC_SYNTHETIC="pack:2 [numa] core:8 pu:1"'
    process = run_after(setup, *WCC, "--stats", "stats.json", needs_mounts=True)
    assert process.returncode == 0, process.stderr
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert (stats["ranks"], stats["threads"]) == (1, 3)
    report = run_after(setup, "doctor", needs_mounts=True).stdout
    assert "3 (cgroup)" in report
    assert "1024 MiB (cgroup)" in report


def test_graph_larger_than_the_cgroup_memory_limit_is_rejected(run_after, hubwire):
    hubwire("generate", "uniform", "large.txt", "--scale", 12)
    process = run_after(make_cgroup_setup(2, 100_000), "run", "wcc", "large.txt", needs_mounts=True)
    assert process.returncode == 2
    assert "memory" in process.stderr


def test_doctor_reports_a_small_dev_shm(run_after):
    process = run_after("mount -t tmpfs -o size=20m tmpfs /dev/shm", "doctor", needs_mounts=True)
    assert process.returncode == 1
    assert "2 ranks need 32 MiB in /dev/shm, but 20 MiB are free" in process.stdout
    process = run_after("mount -t tmpfs tmpfs /dev/shm", "doctor", needs_mounts=True)
    assert "over shm" in process.stdout
    assert "instead of shm" not in process.stdout


def test_job_with_fewer_threads_than_cores_is_not_pinned(hubwire_path):
    command = [hubwire_path, "run", "wcc", "-", "--ranks", "1", "--threads", "1", "-o", "none"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so the thread pool exists when this returns.
        process.stdin.write(b"1 2\n" * 100_000)
        process.stdin.flush()
        affinity = os.sched_getaffinity(process.pid)
    assert affinity == os.sched_getaffinity(0) or len(list_cores(os.sched_getaffinity(0))) == 1


def list_cores(cpus):
    directory = Path("/sys/devices/system/cpu")
    return {(directory / f"cpu{cpu}/topology/thread_siblings_list").read_text() for cpu in cpus}


def test_small_input_stays_on_one_rank_by_default(hubwire, tmp_path):
    environment = os.environ | {"HWLOC_SYNTHETIC": "pack:2 [numa] [numa] core:1 pu:1"}

    def count_ranks(graph, **options):
        hubwire("run", "wcc", graph, "--stats", "stats.json", env=environment, **options)
        return json.loads((tmp_path / "stats.json").read_text())["ranks"]

    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.txt").write_text("1 2\n")
    assert [count_ranks(graph) for graph in ("parts/a.txt", "parts", "parts/*.txt")] == [1, 1, 1]
    assert count_ranks("-", input="1 2\n") == 2
    hubwire("prepare", "parts", "prepared", "--ranks", 2)
    assert count_ranks("prepared") == 2
