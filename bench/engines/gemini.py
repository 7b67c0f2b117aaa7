"""Gemini. `path` is its directory of built toolkits."""

import re
from pathlib import Path

import numpy as np

from bench import process
from bench.answers import Statistic, Summary
from bench.cases import BenchmarkCase
from bench.engines.base import (
    REPEAT_BUDGET_SECONDS,
    EngineAdapter,
    Measurement,
    Trial,
    get_peer_environment,
    make_mpirun_command,
    make_peer_measurement,
)
from bench.graphs import get_or_create
from bench.kernels import ITERATION_COUNT

_EXEC_TIME = r"exec_time=([\d.]+)"

_PROGRAMS: dict[str, tuple[str, Statistic, str]] = {
    "pagerank": ("pagerank", "highest", r"pr\[\d+\]=(\S+)"),
    "bfs": ("bfs", "reached", r"found_vertices = (\d+)"),
    "sssp": ("sssp", "highest", r"distance\[\d+\]=(\S+)"),
    "wcc": ("cc", "components", r"components = (\d+)"),
}


class Gemini(EngineAdapter):
    name = "Gemini"

    def supports_case(self, case: BenchmarkCase) -> bool:
        return (
            case.kernel.algorithm in _PROGRAMS
            and case.kernel.scope == "compute"
            and not case.kernel.to_tolerance
        )

    def prepare_input(self, case: BenchmarkCase) -> Path:
        """Packed records of two 32-bit ids and perhaps a float."""
        graph, weights = case.graph, case.kernel.weights
        # Only its components program adds the reverse edges itself.
        needs_reverse_edges = not graph.directed and case.kernel.algorithm != "wcc"

        def write_records(path: Path) -> None:
            source, target = graph.load_endpoints()
            weight_columns = []
            if weights != "none":
                weight_columns.append(graph.load_weights(weights).astype(np.float32).view(np.int32))
            with path.open("wb") as file:
                np.column_stack([source, target, *weight_columns]).tofile(file)
                if needs_reverse_edges:
                    np.column_stack([target, source, *weight_columns]).tofile(file)

        return get_or_create(
            graph.directory / "gemini" / f"{weights}-{1 + needs_reverse_edges}-way.bin",
            write_records,
        )

    def run_trial(self, trial: Trial) -> Measurement:
        case = trial.case
        program, statistic, pattern = _PROGRAMS[case.kernel.algorithm]
        is_pagerank = case.kernel.algorithm == "pagerank"
        repeat_seconds: list[float] = []

        def should_stop(line: str) -> bool:
            """Every program computes six times, however slow that is."""
            repeat_seconds.extend(map(float, re.findall(_EXEC_TIME, line)))
            has_answer = re.search(pattern, line) is not None
            return has_answer and (
                len(repeat_seconds) >= case.repeat_count
                or sum(repeat_seconds) > REPEAT_BUDGET_SECONDS
            )

        completed = process.run_command(
            [
                *(*make_mpirun_command(case.shape), self.path / program, self.prepare_input(case)),
                *(case.graph.vertex_count, ITERATION_COUNT if is_pagerank else trial.source),
            ],
            timeout=trial.timeout,
            core_count=case.shape.core_count,
            # Idle OpenMP threads that spin keep its messaging threads off the cores.
            environment=get_peer_environment(case.shape) | {"OMP_WAIT_POLICY": "passive"},
            should_stop=should_stop,
        )
        # Its scores sum to the vertex count, minus the dangling mass.
        value = completed.parse_numbers(pattern)[0] / (
            case.graph.vertex_count if is_pagerank else 1
        )
        answer = (
            None if is_pagerank and case.graph.has_dangling_vertices else Summary(statistic, value)
        )
        return make_peer_measurement(case, completed, repeat_seconds, answer)
