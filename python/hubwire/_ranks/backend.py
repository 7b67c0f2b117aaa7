"""A graph's copies on its sessions."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any

from hubwire._directories import TempDirectory
from hubwire._errors import InputError
from hubwire._ranks.config import LaunchConfig
from hubwire._ranks.session import Lineage, MemoryInput, Session, TaskOutput, create_session

#: How many copies for calls with other worker options than the graph's stay resident.
_MAX_REPLICA_COUNT = 2


def _get_file_versions(paths: list[str]) -> list[tuple[str, int, int]]:
    """The size and modification time of each file that `paths` name, contain or match."""
    matches = [Path(m) for path in paths for m in ([path] if os.path.exists(path) else glob(path))]
    files = [file for match in matches for file in (match, *match.rglob("*")) if file.is_file()]
    return sorted((str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files)


class GraphBackend:
    """A graph on the session that loaded it. A call with other worker options gets a replica."""

    def __init__(
        self, session: Session, lineage: Lineage, memory_input: MemoryInput | None = None
    ) -> None:
        session.load_graph(lineage, memory_input)
        self.metadata = lineage.metadata
        self._resident: tuple[Session, Lineage] | None = (session, lineage)
        self._release = weakref.finalize(self, session.release_graph, lineage.graph_id)
        self._release.atexit = False
        self._lock = threading.RLock()
        self._replicas: dict[str, GraphBackend] = {}
        self._graphbuffers: dict[str, TempDirectory] = {}

    @staticmethod
    def load(
        read_options: dict[str, Any], config: LaunchConfig, memory_input: MemoryInput | None = None
    ) -> GraphBackend:
        task = read_options | {"action": "load"}
        if config.is_in_process:
            return GraphBackend(create_session(config), Lineage(task), memory_input)
        if memory_input is not None or task.get("address") == "-":
            local = GraphBackend.load(read_options, config.make_in_process(), memory_input)
            backend = local._replicate(config)
            backend.metadata = local.metadata
            return backend
        paths = [os.path.abspath(task[key]) for key in ("address", "vertices") if key in task]
        lineage = Lineage(task, get_input_version=partial(_get_file_versions, paths))
        return GraphBackend._start_session(config, lambda _: lineage)

    @staticmethod
    def _start_session(
        config: LaunchConfig, make_lineage: Callable[[Session], Lineage]
    ) -> GraphBackend:
        session = create_session(config)
        try:
            return GraphBackend(session, make_lineage(session))
        except BaseException:
            # The traceback would keep the session, and with it the ranks, alive.
            session.stop_ranks()
            raise

    def derive(self, task: dict[str, Any]) -> GraphBackend:
        """The graph that `task` creates from this one, on the same ranks."""
        session, lineage = self._get_resident()
        return GraphBackend(session, Lineage(task, parent=lineage))

    def run_task(self, task: dict[str, Any], config: LaunchConfig | None = None) -> TaskOutput:
        session, lineage = self._select_copy(config)._get_resident()
        return session.run_task(lineage, task, config or session.config)

    def get_rank_environment(self, config: LaunchConfig) -> dict[str, str] | None:
        return self._select_copy(config)._get_resident()[0].environment

    def validate_input(self, read_options: dict[str, Any]) -> None:
        """Reads a graph on this one's ranks, only for the InputError that it may raise."""
        session, _ = self._get_resident()
        GraphBackend(session, Lineage(read_options | {"action": "load"}))._release()

    def store_graphbuffer(self, config: LaunchConfig) -> Path:
        """The graph's records, in a directory that the workers of `config` can read."""
        with self._lock:
            if config.shared_root not in self._graphbuffers:
                directory = TempDirectory(config.shared_root)
                self.run_task({"action": "store_graphbuffer", "path": f"{directory.uri}/graph"})
                self._graphbuffers[config.shared_root] = directory
            return self._graphbuffers[config.shared_root].path / "graph"

    def close(self) -> None:
        with self._lock:
            while self._replicas:
                self._replicas.popitem()[1].close()
            self._graphbuffers.clear()
            if self._resident is not None and self._resident[1].parent is None:
                self._resident[0].stop_ranks()
            self._release()
            self._resident = None

    def _get_resident(self) -> tuple[Session, Lineage]:
        if self._resident is None:
            raise InputError("the graph is closed")
        return self._resident

    def _select_copy(self, config: LaunchConfig | None) -> GraphBackend:
        if config is None or config.session_key == self._get_resident()[0].config.session_key:
            return self
        with self._lock:
            replica = self._replicas.pop(config.session_key, None)
            if len(self._replicas) == _MAX_REPLICA_COUNT:
                del self._replicas[next(iter(self._replicas))]
            self._replicas[config.session_key] = replica or self._replicate(config)
            return self._replicas[config.session_key]

    def _replicate(self, config: LaunchConfig) -> GraphBackend:
        """Copies the graph through a prepared graph, which stays for reloading."""

        def store_snapshot(session: Session) -> Lineage:
            directory = session.create_directory()
            path = f"{directory.uri}/graph"
            self.run_task({"action": "store_prepared", "path": path})
            return Lineage({"action": "load", "address": path}, snapshot=directory)

        return GraphBackend._start_session(config, store_snapshot)
