"""Transfers an exception that a user's method raised in any process to the driver."""

from __future__ import annotations

import os
import pickle
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from hubwire._errors import ProgramError
from hubwire._programs.program_file import ProgramFile


class CompilationFallback(Exception):
    """Compiled code cannot preserve Python's semantics, so the program must be interpreted."""


class MethodError(Exception):
    """A user's method raised this exception's `__cause__`."""

    def __init__(self, method: str, vertex: Any = None) -> None:
        super().__init__(f"{method} failed" + ("" if vertex is None else f" at vertex {vertex!r}"))
        self.method = method
        self.vertex = vertex

    def write_error_file(self, job_directory: Path, file: ProgramFile) -> None:
        cause = self.__cause__
        assert cause is not None
        frames = traceback.extract_tb(cause.__traceback__)[1:]
        report = {
            "method": self.method,
            "vertex": file.dumps(self.vertex),
            "frames": [(frame.filename, frame.lineno, frame.name, None) for frame in frames],
            "exception_text": "".join(traceback.format_exception_only(cause)),
            "cause": b"",
        }
        with suppress(Exception):
            report["cause"] = file.dumps(cause)
        temporary_path = job_directory / os.urandom(8).hex()
        temporary_path.write_bytes(pickle.dumps(report))
        temporary_path.replace(job_directory / "failure")


def raise_stored_error(job_directory: Path, file: ProgramFile) -> None:
    """Raises any error in `job_directory`, with source lines that only the driver may have."""
    if not (job_directory / "failure").exists():
        return
    report = pickle.loads((job_directory / "failure").read_bytes())
    method, vertex = report["method"], file.loads(report["vertex"])
    cause = None
    # Not every exception can be unpickled. Its text is in the message either way.
    with suppress(Exception):
        cause = file.loads(report["cause"])
    frames = "".join(traceback.StackSummary.from_list(report["frames"]).format())
    text = f"Traceback (most recent call last):\n{frames}{report['exception_text']}".rstrip()
    raise ProgramError(f"{MethodError(method, vertex)}\n{text}", method, vertex) from cause
