"""Fixtures for end-to-end tests of the command."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def hubwire_path():
    """The executable under test: $HUBWIRE, or build/hubwire."""
    return Path(os.environ.get("HUBWIRE", ROOT / "build" / "hubwire")).resolve()


@pytest.fixture
def hubwire(hubwire_path, tmp_path):
    """Runs the command in `tmp_path` and returns the finished process, its output as text.

    The test fails unless the exit status is `status`; None accepts any. Other keywords, such as
    `input` and `env`, go to subprocess.run.
    """

    def run_command(*arguments, status=0, **options):
        defaults = {"capture_output": True, "text": True, "cwd": tmp_path, "timeout": 120}
        process = subprocess.run([hubwire_path, *map(str, arguments)], **defaults | options)
        assert status in (None, process.returncode), f"exit {process.returncode}: {process.stderr}"
        return process

    return run_command


@pytest.fixture(scope="session")
def shared_data():
    """Third-party graphs with expected results, which are stored outside the checkout."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip(f"{directory} is absent")
    return directory
