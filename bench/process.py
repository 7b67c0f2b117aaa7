"""Runs one program of a benchmark: on fixed CPUs, with a timeout, terminating its children."""

import contextlib
import math
import os
import re
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

Command = Sequence[object]

GRACE_SECONDS = 5
"""How long a launcher has to terminate its ranks before it is killed."""

MEASURE_MEMORY: Command = ("time", "--format", "peak KiB %M")
"""As a prefix of a rank's command, makes its peak memory part of `CommandResult.peak_bytes`."""


class CommandError(Exception):
    """A program exited with an error, or printed no result."""


class CommandTimeoutError(CommandError):
    """A program was stopped at its timeout."""


@dataclass(frozen=True)
class CommandResult:
    output: str
    seconds: float

    def parse_numbers(self, pattern: str) -> list[float]:
        """Group 1 of every match of `pattern`. Raises CommandError if there is no match."""
        matches = re.findall(pattern, self.output, re.MULTILINE)
        if not matches:
            raise CommandError(f"no match for {pattern!r} in: {self.output[-500:]}")
        return [float(number) for number in matches]

    @property
    def peak_bytes(self) -> int:
        return int(1024 * sum(self.parse_numbers(r"peak KiB (\d+)")))


@contextlib.contextmanager
def _restrict_affinity(core_count: int | None) -> Iterator[None]:
    """Processes started inside inherit the caller's first `core_count` CPUs."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:core_count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _terminate_process_group(process: "subprocess.Popen[str]") -> None:
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal_number)
                process.wait(GRACE_SECONDS)


def run_command(
    command: Command,
    *,
    timeout: float = math.inf,
    core_count: int | None = None,
    environment: Mapping[str, str] | None = None,
    should_stop: Callable[[str], bool] = lambda line: False,
) -> CommandResult:
    """Runs `command` to completion, or until `should_stop` is true of a line that it prints."""
    arguments = [str(argument) for argument in command]
    with _restrict_affinity(core_count):
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                env={**os.environ, **(environment or {})},
                start_new_session=True,
            )
        except OSError as error:
            raise CommandError(str(error)) from error
    watchdog = threading.Timer(
        min(timeout, threading.TIMEOUT_MAX), _terminate_process_group, [process]
    )
    lines = []
    with process:
        try:
            watchdog.start()
            for line in process.stdout or ():
                lines.append(line)
                if should_stop(line):
                    return CommandResult("".join(lines), time.perf_counter() - start)
            process.wait()
        finally:
            watchdog.cancel()
            _terminate_process_group(process)
    completed = CommandResult("".join(lines), time.perf_counter() - start)
    if completed.seconds >= timeout:
        raise CommandTimeoutError(f"timed out after {timeout:g} s")
    if process.returncode != 0:
        output_tail = completed.output[-500:].strip()
        raise CommandError(
            f"{shlex.join(arguments)} exited with {process.returncode}: {output_tail}"
        )
    return completed
