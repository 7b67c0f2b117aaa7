import os
import sys
from pathlib import Path

import pytest

from bench import process


def test_command_error_includes_exit_status_and_output():
    with pytest.raises(process.CommandError, match=r"exited with 7: bad input"):
        process.run_command(["sh", "-c", "echo bad input >&2; exit 7"])


def test_timeout_terminates_child_processes():
    # The child holds the pipe open, so the call returns only once it has exited.
    with pytest.raises(process.CommandTimeoutError):
        process.run_command(["sh", "-c", "sleep 1000 & wait"], timeout=0.2)


def test_should_stop_terminates_command():
    completed = process.run_command(
        ["sh", "-c", "echo $$; exec sleep 1000"], should_stop=lambda line: True
    )
    assert not Path("/proc", completed.output.strip()).exists()


def test_core_count_restricts_only_child_affinity():
    before = os.sched_getaffinity(0)
    assert (
        process.run_command(["nproc"], core_count=1, environment={"OMP_NUM_THREADS": ""}).output
        == "1\n"
    )
    assert os.sched_getaffinity(0) == before


def test_measures_peak_memory():
    completed = process.run_command(
        [*process.MEASURE_MEMORY, sys.executable, "-c", "b'x' * 100_000_000"]
    )
    assert 100e6 < completed.peak_bytes < 150e6
