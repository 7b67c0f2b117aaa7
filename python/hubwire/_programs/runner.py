"""The runner process, which executes its rank's calls."""

from __future__ import annotations

import json
import os
import signal
import socket
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

from hubwire import _core
from hubwire._pregel import MESSAGE_DIRECTIONS, has_aggregator, has_stop_condition
from hubwire._programs.failures import CompilationFallback, MethodError
from hubwire._programs.fragment import Fragment
from hubwire._programs.interpreted_steps import InterpretedSteps
from hubwire._programs.interpreter import evaluate_stop_condition
from hubwire._programs.program_file import ProgramFile
from hubwire._programs.protocol import (
    CALL_HEADER,
    Method,
    Reply,
    Status,
    Steps,
    decode_frames,
    encode_frames,
)
from hubwire._programs.values import SCHEMA_FILE_NAME, ValueSchema


class Runner:
    def __init__(self, program_path: str, job_directory: Path, is_compiled: bool) -> None:
        memory, *sockets = map(int, os.environ.pop("HUBWIRE_RUNNER_FILES").split(","))
        for descriptor in (memory, *sockets):
            os.set_inheritable(descriptor, False)
        self._memory_descriptor = memory
        self._sockets = [socket.socket(fileno=descriptor) for descriptor in sockets]
        self._index = 0
        self._program_path = program_path
        self._job_directory = job_directory
        self._is_compiled = is_compiled

    def serve_calls(self) -> None:
        while header := self._receive_bytes(CALL_HEADER.size):
            method, first, second, size = CALL_HEADER.unpack(header)
            body = self._receive_bytes(size)
            status, reply = self._handle_call(Method(method), first, second, body)
            sys.stdout.flush()
            header = CALL_HEADER.pack(status, reply.first, reply.second, len(reply.body))
            self._sockets[self._index].sendall(header + reply.body)
            if method == Method.START and status == Status.OK:
                self._fork_runners()

    def _receive_bytes(self, size: int) -> bytes:
        """Empty once the rank has closed the socket."""
        chunks = []
        while size and (chunk := self._sockets[self._index].recv(size, socket.MSG_WAITALL)):
            chunks.append(chunk)
            size -= len(chunk)
        return b"".join(chunks)

    def _handle_call(
        self, method: Method, first: int, second: int, body: bytes
    ) -> tuple[Status, Reply]:
        try:
            return Status.OK, self._dispatch_call(method, first, second, body) or Reply()
        except CompilationFallback as reason:
            return Status.FALLBACK, Reply(body=str(reason).encode(errors="replace"))
        except MethodError as error:
            error.write_error_file(self._job_directory, self._file)
            return Status.FAILED, Reply(body=str(error).encode(errors="replace"))
        except Exception:
            text = f"a Python runner failed in {method.name.lower()}\n{traceback.format_exc()}"
            return Status.FAILED, Reply(body=text.encode(errors="replace"))

    def _dispatch_call(self, method: Method, first: int, second: int, body: bytes) -> Reply | None:
        match method:
            case Method.DESCRIBE_PROGRAM:
                return self._describe_program()
            case Method.LOAD:
                return self._load_fragment(json.loads(body))
            case Method.START:
                self._fragment.map_arrays(json.loads(body))
                self._steps.start()
            case Method.INIT_VERTICES:
                self._steps.init_vertices()
            case Method.COMPUTE:
                return Reply(*self._steps.compute_vertices(first, bool(second)))
            case Method.MERGE:
                self._steps.merge_messages(bool(first), decode_frames(body))
            case Method.AGGREGATE_VALUES:
                return Reply(body=encode_frames(self._steps.aggregate_values()))
            case Method.MERGE_AGGREGATES:
                return Reply(body=encode_frames(self._steps.merge_aggregates(decode_frames(body))))
            case Method.SHOULD_STOP:
                aggregate = self._steps.get_aggregate()
                return Reply(evaluate_stop_condition(self._file.program, aggregate, first))
            case Method.SAVE if isinstance(self._steps, InterpretedSteps):
                return Reply(body=encode_frames(self._steps.interpreter.save_states()))
            case Method.RESTORE if isinstance(self._steps, InterpretedSteps):
                self._steps.interpreter.restore_states(decode_frames(body))
            case Method.LIST_LABELS:
                return Reply(body=self._steps.list_labels())
            case Method.SUMMARIZE_VALUES:
                self._values = self._steps.get_values(body)
                return Reply(body=encode_frames([self._file.dumps(self._values.summarize_types())]))
            case Method.ENCODE_VALUES:
                summaries = map(self._file.loads, decode_frames(body))
                return self._encode_values(ValueSchema.from_summaries(summaries))
        return None

    def _describe_program(self) -> Reply:
        self._file = ProgramFile.load(self._program_path)
        program = self._file.program
        traits = {
            "direction": MESSAGE_DIRECTIONS.index(program.message_direction),
            "has_aggregator": has_aggregator(program),
            "has_stop_condition": has_stop_condition(program),
        }
        return Reply(body=json.dumps(traits).encode())

    def _load_fragment(self, metadata: dict[str, Any]) -> Reply:
        self._fragment = Fragment(self._memory_descriptor, metadata, self._file.originals)
        self._steps: Steps
        if self._is_compiled:
            from hubwire._programs.compiled.steps import CompiledSteps

            self._steps = CompiledSteps(self._file, self._fragment)
        else:
            self._steps = InterpretedSteps(self._file, self._fragment)
        return Reply(body=self._steps.plan_layout())

    def _encode_values(self, value_schema: ValueSchema) -> Reply:
        fragment, owned = self._fragment, self._owned
        if fragment.metadata["rank"] == self._index == 0:
            (self._job_directory / SCHEMA_FILE_NAME).write_bytes(self._file.dumps(value_schema))
        ids = (
            None if fragment.originals is None else fragment.ids[owned.start : owned.stop].tolist()
        )
        columns = self._values.build_columns(value_schema, self._file, ids)
        schema, records = _core.encode_records(columns, len(owned))
        return Reply(len(schema.encode()), 0, schema.encode() + records)

    def _fork_runners(self) -> None:
        """Returns in each child. The children share the loaded program and any machine code."""
        signals = {signal.SIGCHLD, signal.SIGUSR2}
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        children = []
        for index, cpus in enumerate(self._fragment.metadata["cpus"]):
            if child := os.fork():
                children.append(child)
                continue
            _core.become_runner()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)
            if cpus:
                os.sched_setaffinity(0, cpus)
            for other in self._sockets[:index] + self._sockets[index + 1 :]:
                other.close()
            self._index = index
            self._owned = self._steps.assign_shard(index, len(self._sockets))
            return
        _supervise_runners(children, signals)


def _supervise_runners(children: list[int], signals: set[signal.Signals]) -> NoReturn:
    """Kills all runners on SIGUSR2 or when one exits, and then exits with that one's status."""
    exited_pid = status = 0
    while exited_pid not in children and signal.sigwait(signals) == signal.SIGCHLD:
        exited_pid, status = os.waitpid(-1, os.WNOHANG)
    for child in set(children) - {exited_pid}:
        os.kill(child, signal.SIGKILL)
    for child in set(children) - {exited_pid}:
        os.waitpid(child, 0)
    exit_code = os.waitstatus_to_exitcode(status)
    if exit_code < 0:
        os.kill(os.getpid(), -exit_code)
    os._exit(abs(exit_code))


def main(program_path: str, job_directory: str, execution_mode: str) -> NoReturn:
    _core.become_runner()
    # On SIGTERM the rank may first save a checkpoint, for which it needs its runners.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    Runner(program_path, Path(job_directory), execution_mode == "compiled").serve_calls()
    os._exit(0)
