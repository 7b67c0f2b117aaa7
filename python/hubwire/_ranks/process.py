"""The driver's end of the pipes to resident ranks. job/session/driver_channel.hpp is the other."""

from __future__ import annotations

import json
import os
import queue
import secrets
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from hubwire import _core
from hubwire._errors import InputError, RunError, translate_flags
from hubwire._ranks.config import LaunchConfig

EXECUTABLE = str(Path(_core.__file__).with_name("hubwire"))

_POLL_SECONDS = 0.1
_EXIT_TIMEOUT_SECONDS = 10
_INTERRUPT_TIMEOUT_SECONDS = 30
_CHECKPOINT_TIMEOUT_SECONDS = 600

ProgressCallback: TypeAlias = Callable[[str, int, int], None]

_processes: weakref.WeakSet[RankProcess] = weakref.WeakSet()


def _detach_processes() -> None:
    for process in _processes:
        process.detach()


os.register_at_fork(after_in_child=_detach_processes)


def _build_command(config: LaunchConfig, launch_file: Path, token: str) -> list[str]:
    """Writes `launch_file`, which keeps the token off the command line."""
    settings: dict[str, Any] = config.launch_settings | {"token": token, "driver_pid": os.getpid()}
    settings["job_directory"] = str(launch_file.parent)
    command = [EXECUTABLE, "task", str(launch_file)]
    if config.srun_options is not None:
        # Without --overlap, idle ranks would block every other step of the allocation.
        srun = ["srun", "--cpu-bind=none", "--job-name=hubwire", "--input=0", "--overlap"]
        if "ranks" in settings:
            srun.append(f"--ntasks={settings.pop('ranks')}")
        if hosts := settings.pop("hosts"):
            srun.append(f"--nodelist={','.join(hosts)}")
        command = [*srun, *config.srun_options, *command]
    launch_file.write_text(json.dumps(settings))
    return command


class RankProcess:
    """Rank 0, or the srun or ssh that relays its standard streams. Not thread-safe."""

    def __init__(self, config: LaunchConfig, job_directory: Path, working_directory: str) -> None:
        self._token = secrets.token_hex(16)
        command = _build_command(config, job_directory / "launch.json", self._token)
        environment = os.environ | {"HUBWIRE_LAUNCHER": "none"}
        if config.srun_options is not None:
            del environment["HUBWIRE_LAUNCHER"]
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._stderr_offset = 0
        try:
            # A new session keeps the terminal's Ctrl-C from ending the ranks.
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                cwd=working_directory,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            self._stderr.close()
            raise RunError(f"cannot run {command[0]}: {error.strerror}") from None
        assert self._process.stdin is not None
        self._stdin = self._process.stdin
        self.is_running = True
        self._task_number = 0
        # A thread receives, so that a KeyboardInterrupt cannot lose part of a message.
        self._last_reply = (-1, b"")
        self._progress = ("starting ranks", 0, 0)
        self._has_output_ended = False
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._receiver = threading.Thread(target=self._receive_messages, daemon=True)
        self._receiver.start()
        _processes.add(self)

    def execute(self, task: dict[str, Any], on_progress: ProgressCallback) -> dict[str, Any]:
        """Raises the task's error. `is_running` then says whether the ranks survived it."""
        is_checkpointed = "checkpoint" in task and task["action"].startswith("run_")
        try:
            # Rank 0 sends reply 0 once all ranks have joined.
            if self._wait_for_reply(on_progress):
                self._send_task(task, "checkpointed" if is_checkpointed else "task")
            has_reply = self._wait_for_reply(on_progress)
        except BaseException:
            self._interrupt(should_save=is_checkpointed)
            raise
        if not has_reply:
            raise self._collect_failure()
        if text := self._read_stderr():
            sys.stderr.write(text)
        reply: dict[str, Any] = json.loads(self._last_reply[1])
        if "error" in reply:
            error_class = InputError if reply["is_input_error"] else RunError
            raise error_class(translate_flags(reply["error"]))
        return reply

    def release_graph(self, graph_id: int) -> None:
        self._send_message(f"release {graph_id}")

    def stop(self) -> None:
        if not self.is_running:
            return
        self.is_running = False
        try:
            if self._last_reply[0] == self._task_number:
                self._send_message("close")
                self._stdin.close()
                self._wait_for_exit()
            self._process.terminate()
            self._wait_for_exit()
        finally:
            self._process.kill()
            self._process.wait()
            self._stdin.close()
            self._stderr.close()
        if threading.current_thread() is not self._receiver:
            self._receiver.join(_EXIT_TIMEOUT_SECONDS)

    def detach(self) -> None:
        """Called in a forked child, whose copy of the pipe would hide the driver's death."""
        self.is_running = False
        self._stdin.close()

    def _wait_for_exit(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_SECONDS)

    def _send_task(self, task: dict[str, Any], kind: str = "task") -> None:
        text = json.dumps(task)
        self._task_number += 1
        self._progress = ("starting", 0, 0)
        self._send_message(f"{kind} {self._task_number} {text}")

    def _send_message(self, message: str) -> None:
        # The first newline ends a message that was interrupted, which then lacks the token.
        remaining = memoryview(f"\n{message}{self._token}\n".encode())
        with suppress(BrokenPipeError):
            while remaining:
                remaining = remaining[os.write(self._stdin.fileno(), remaining) :]

    def _receive_messages(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                printed, _, message = line.partition(self._token.encode())
                if printed:
                    print(printed.decode(errors="replace"), end="")
                if message.startswith(b"progress "):
                    _, done, total, stage = message.decode().strip().split(" ", 3)
                    self._progress = (stage, int(done), int(total))
                elif message.endswith(b"\n"):
                    _, number, reply = message.split(b" ", 2)
                    self._last_reply = (int(number), reply)
                    self._wakeups.put(None)
        self._has_output_ended = True
        self._wakeups.put(None)

    def _wait_for_reply(
        self, on_progress: ProgressCallback | None = None, timeout: float = float("inf")
    ) -> bool:
        """False if the ranks ended, or `timeout` seconds passed, before the last task's reply."""
        deadline = time.monotonic() + timeout
        while self._last_reply[0] != self._task_number:
            if self._has_output_ended or time.monotonic() > deadline:
                return self._last_reply[0] == self._task_number
            try:
                self._wakeups.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if on_progress is not None:
                    on_progress(*self._progress)
        return True

    def _interrupt(self, should_save: bool) -> None:
        """Cancels the current task. A timeout or a further Ctrl-C stops the ranks instead."""
        has_recovered = False
        try:
            if self._last_reply[0] >= 0:
                self._send_message("save" if should_save else "interrupt")
                # The interrupted task may never have been sent, so wait for one that follows it.
                self._send_task({"action": "synchronize"})
                timeout = _CHECKPOINT_TIMEOUT_SECONDS if should_save else _INTERRUPT_TIMEOUT_SECONDS
                has_recovered = self._wait_for_reply(timeout=timeout)
        finally:
            if not has_recovered:
                self.stop()

    def _read_stderr(self) -> str:
        descriptor = self._stderr.fileno()
        size = os.fstat(descriptor).st_size - self._stderr_offset
        data = os.pread(descriptor, size, self._stderr_offset)
        self._stderr_offset += len(data)
        return data.decode(errors="replace")

    def _collect_failure(self) -> Exception:
        self._wait_for_exit()
        status, message = self._process.returncode, self._read_stderr().strip()
        self.stop()
        message = message.removeprefix("hubwire: ") or f"the ranks ended with status {status}"
        return (InputError if status == 2 else RunError)(translate_flags(message))
