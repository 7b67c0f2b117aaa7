"""A set of ranks and the graphs that are resident on them."""

from __future__ import annotations

import json
import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from hubwire import _core
from hubwire._directories import TempDirectory
from hubwire._errors import RunError
from hubwire._ranks.config import LaunchConfig
from hubwire._ranks.process import ProgressCallback, RankProcess
from hubwire._ranks.progress import ProgressDisplay

_ACTIONS_WITH_ROWS = ("run_algorithms", "run_program", "get_edges", "get_vertices", "get_neighbors")


class TaskOutput(NamedTuple):
    reply: dict[str, Any]
    #: The rows, from the in-process rank.
    tables: Sequence[_core.ResultTable] = ()
    program_values: _core.ProgramValues | None = None
    #: The rows, as the files that other ranks wrote.
    directory: TempDirectory | None = None


class MemoryInput(NamedTuple):
    """What the in-process rank loads from this process's memory."""

    #: An Arrow stream, a tuple of index arrays, or None if the edges are in a file.
    edges: Any = None
    vertices: Any = None


@dataclass(eq=False)
class Lineage:
    """The task that created a graph, which is repeated if its ranks were lost."""

    task: dict[str, Any]
    parent: Lineage | None = None
    #: Returns a value that changes if the input does.
    get_input_version: Callable[[], object] = lambda: None
    #: Holds the input, if that is a temporary copy.
    snapshot: TempDirectory | None = None
    graph_id: int = field(default_factory=count(1).__next__)
    #: The reply of the first load, and the input's version before it.
    metadata: dict[str, Any] = field(default_factory=dict)
    input_version: object = None


class Session(ABC):
    """Executes one task at a time."""

    def __init__(self, config: LaunchConfig) -> None:
        self.config = config
        #: What the ranks inherited, or None if they share this process's environment.
        self.environment: dict[str, str] | None = None
        self._lock = threading.Lock()
        self._resident_ids: set[int] = set()
        self._released_ids: deque[int] = deque()

    def load_graph(self, lineage: Lineage, memory_input: MemoryInput | None = None) -> None:
        try:
            with self._lock, ProgressDisplay(self.config.is_quiet) as display:
                self._start()
                self._make_resident(lineage, display.update, memory_input)
        finally:
            self._flush_releases()

    def run_task(self, lineage: Lineage, task: dict[str, Any], config: LaunchConfig) -> TaskOutput:
        task = config.task_settings | task | {"graph": lineage.graph_id}
        try:
            with self._lock, ProgressDisplay(config.is_quiet) as display:
                self._start()
                self._make_resident(lineage, display.update)
                return self._execute(task, config, display.update, None)
        finally:
            self._flush_releases()

    def release_graph(self, graph_id: int) -> None:
        """Never blocks, since the garbage collector may call it in the middle of a task."""
        self._released_ids.append(graph_id)
        self._flush_releases()

    def _flush_releases(self) -> None:
        if self._released_ids and self._lock.acquire(blocking=False):
            try:
                while self._released_ids:
                    graph_id = self._released_ids.popleft()
                    self._resident_ids.discard(graph_id)
                    self._release(graph_id)
            finally:
                self._lock.release()

    def _make_resident(
        self,
        lineage: Lineage,
        on_progress: ProgressCallback,
        memory_input: MemoryInput | None = None,
    ) -> None:
        if lineage.graph_id in self._resident_ids:
            return
        task = self.config.task_settings | lineage.task | {"new_graph": lineage.graph_id}
        if parent := lineage.parent:
            if parent.graph_id not in self._resident_ids:
                self._make_resident(parent, on_progress)
                self._released_ids.append(parent.graph_id)
            task["graph"] = parent.graph_id
        version = lineage.get_input_version()
        try:
            reply = self._execute(task, self.config, on_progress, memory_input).reply
            if lineage.metadata and (lineage.metadata, lineage.input_version) != (reply, version):
                raise RunError(f"cannot reload the graph: {task.get('address')!r} has changed")
        except BaseException:
            self._released_ids.append(lineage.graph_id)
            raise
        lineage.metadata, lineage.input_version = reply, version
        self._resident_ids.add(lineage.graph_id)

    @abstractmethod
    def create_directory(self) -> TempDirectory:
        """A directory that the ranks can read and write."""

    @abstractmethod
    def stop_ranks(self) -> None:
        """A later task starts them again."""

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _release(self, graph_id: int) -> None: ...

    @abstractmethod
    def _execute(
        self,
        task: dict[str, Any],
        config: LaunchConfig,
        on_progress: ProgressCallback,
        memory_input: MemoryInput | None,
    ) -> TaskOutput: ...


class InProcessSession(Session):
    def __init__(self, config: LaunchConfig) -> None:
        super().__init__(config)
        self._rank = _core.InProcessRank()

    def create_directory(self) -> TempDirectory:
        return TempDirectory(self.config.shared_root)

    def stop_ranks(self) -> None:
        """The rank has threads only during a task."""

    def _start(self) -> None:
        pass

    def _release(self, graph_id: int) -> None:
        self._rank.release_graph(graph_id)

    def _execute(
        self,
        task: dict[str, Any],
        config: LaunchConfig,
        on_progress: ProgressCallback,
        memory_input: MemoryInput | None,
    ) -> TaskOutput:
        edges, vertices = memory_input or MemoryInput()
        reply, tables, values = self._rank.execute_task(
            json.dumps(task), config.thread_count, on_progress, edges, vertices
        )
        return TaskOutput(json.loads(reply), tables, values)


class ProcessSession(Session):
    """Ranks that are processes of the command. They stop when this object is dropped."""

    def __init__(self, config: LaunchConfig) -> None:
        super().__init__(config)
        self._working_directory = os.getcwd()
        self._directory = TempDirectory(config.shared_root)
        self._process: RankProcess | None = None
        self._stop_process: Callable[[], object] = lambda: None

    def create_directory(self) -> TempDirectory:
        return TempDirectory(self._directory)

    def stop_ranks(self) -> None:
        with self._lock:
            self._stop_process()

    def _start(self) -> None:
        if self._process is not None and self._process.is_running:
            return
        self._stop_process()
        self._resident_ids.clear()
        if not self._directory.is_owned:
            self._directory = TempDirectory(self.config.shared_root)
        self.environment = dict(os.environ)
        self._process = RankProcess(self.config, self._directory.path, self._working_directory)
        self._stop_process = weakref.finalize(self, self._process.stop)

    def _release(self, graph_id: int) -> None:
        if self._process is not None and self._process.is_running:
            self._process.release_graph(graph_id)

    def _execute(
        self,
        task: dict[str, Any],
        config: LaunchConfig,
        on_progress: ProgressCallback,
        memory_input: MemoryInput | None,
    ) -> TaskOutput:
        assert self._process is not None and memory_input is None
        if task["action"] not in _ACTIONS_WITH_ROWS:
            return TaskOutput(self._process.execute(task, on_progress))
        directory = self.create_directory()
        try:
            task = task | {"result_directory": directory.uri}
            return TaskOutput(self._process.execute(task, on_progress), directory=directory)
        except BaseException:
            directory.remove()
            raise


def create_session(config: LaunchConfig) -> Session:
    return InProcessSession(config) if config.is_in_process else ProcessSession(config)
