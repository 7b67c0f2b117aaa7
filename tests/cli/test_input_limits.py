"""Degenerate inputs are read or rejected without a cost for each byte or line."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_runs_of_empty_lines_keep_line_numbers(hubwire, tmp_path, line_end):
    (tmp_path / "g.txt").write_bytes(b"1 2" + line_end * 700_001 + b"3" + line_end)
    assert "g.txt:700002: expected 2 fields" in hubwire("info", "g.txt", status=2).stderr


def test_line_past_the_limit_is_rejected_without_being_loaded(hubwire_path, tmp_path):
    with open(tmp_path / "g.adj", "wb") as file:
        file.write(b"1 2\n2 3\n" + b"3 " * 100_000)
        file.truncate(2**30 + 2**20)  # A sparse file.
    command = [hubwire_path, "info", tmp_path / "g.adj", "--ranks", "1", "--threads", "1"]
    # A process inherits its parent's peak memory, so a small parent measures it.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    run = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True)
    assert "g.adj:3: the line is longer than the limit of 1024 MiB" in run.stderr
    assert int(run.stdout) < 700 * 1024
